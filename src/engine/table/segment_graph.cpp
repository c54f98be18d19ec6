#include "src/engine/table/segment_graph.hpp"

#include <algorithm>

#include "codelets/codelet.hpp"
#include "codelets/ops/segments.hpp"
#include "src/engine/row_store.hpp"

namespace windrow::engine {
namespace {

using codelets::Stage;

runtime::Handle part_of(const runtime::Bytes& memory, Span elements, std::size_t size) {
    if (elements.empty()) {
        return nullptr;
    }
    return runtime::host_vector({memory, memory.get() + elements.lo * size}, elements.size(), size);
}

} // namespace

// The segments of one task, which every column's task then shares.
class SegmentGraph::Share {
public:
    explicit Share(const HeldRows& held) : held_(&held) {}

    // Adds the ranges of one series, which hold no rows beyond `rows`.
    void add(const Series& series, Span rows, std::int64_t output, std::span<const Span> ranges) {
        ops::Segment segment{rows, {}, places_.size(), 0, output, shape_.holes};
        if (!rows.empty()) {
            places_.lo = places_.empty() ? series.place_of(rows.lo) : places_.lo;
            segment.first = series.place_of(rows.lo) - places_.lo;
            if (!series.hole.empty() && rows.holds(series.hole)) {
                segment.hole = series.hole;
                carry_.lo = shape_.holes++ == 0 ? series.carry : carry_.lo;
                carry_.hi = series.carry + ops::carry_size(series.hole);
                segment.carry = series.carry - carry_.lo;
            }
            places_.hi = places_.lo + segment.first + rows.size() - segment.hole.size();
        }
        segments_.push_back(segment);
        ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
        for (const Span range : ranges) {
            shape_.longest = std::max(shape_.longest, range.size());
        }
    }

    bool empty() const { return segments_.empty(); }
    std::int64_t outputs() const { return sealed_ ? shape_.outputs : std::ssize(ranges_); }
    Span places() const { return places_; }
    Span carry() const { return carry_; }

    // Whether it has enough work, or would read too many rows for nothing to reach `series`.
    bool full(std::int64_t rows, const Series& series) const {
        return outputs() + (places_.empty() ? 0 : series.first - places_.lo) >= rows;
    }

    void attach(Task& task) {
        if (!std::exchange(sealed_, true)) {
            shape_.rows = places_.size();
            shape_.segments = std::ssize(segments_);
            shape_.outputs = std::ssize(ranges_);
            if (shape_.rows > UINT32_MAX) {
                throw Failure(Cause::data, "a window over keys or times holds more than 2^32 rows");
            }
            segment_handle_ =
                part_of(bytes_of(std::move(segments_)), {0, shape_.segments}, sizeof(ops::Segment));
            range_handle_ =
                part_of(bytes_of(std::move(ranges_)), {0, shape_.outputs}, sizeof(Span));
        }
        codelets::SegmentBuffers& table = task.arguments.table;
        table.shape = shape_;
        table.segments = task.add(segment_handle_, STARPU_R);
        table.ranges = task.add(range_handle_, STARPU_R);
        if (codelets::names_rows(task.arguments)) {
            table.numbers =
                task.add(part_of(held_->numbers().values, places_, sizeof(std::int64_t)), STARPU_R);
        }
    }

private:
    const HeldRows* held_;
    std::vector<ops::Segment> segments_;
    std::vector<Span> ranges_;
    ops::SegmentShape shape_;
    Span places_;
    Span carry_;
    bool sealed_ = false;
    runtime::Handle segment_handle_;
    runtime::Handle range_handle_;
};

SegmentGraph::SegmentGraph(const Query& query, const std::vector<StreamColumn>& columns,
                           bool flag_floats)
    : flag_floats_(flag_floats) {
    for (const StreamColumn& column : columns) {
        columns_.emplace_back(column, [&](Type type) { return Variant{Plan(query, type)}; });
    }
}

bool SegmentGraph::names_rows() const {
    return codelets::names_rows(columns_.front().present().plan.arguments());
}

std::size_t SegmentGraph::node_bytes() const {
    std::size_t bytes = 0;
    for (const auto& column : columns_) {
        for (const auto& [type, variant] : column) {
            bytes += codelets::node_bytes(variant.plan.arguments());
        }
    }
    return bytes;
}

Task SegmentGraph::start_task(const Variant& variant, const Array& values, Share& share) {
    Task task{variant.plan.arguments(), {}};
    share.attach(task);
    if (const Span places = share.places(); !places.empty()) {
        task.read({register_slice(values.from(places.lo), {0, places.size()})});
    }
    task.arguments.table.carry = task.add(
        part_of(variant.carry, share.carry(), codelets::node_bytes(task.arguments)), STARPU_R);
    return task;
}

void SegmentGraph::submit(Task& task, SegmentStep& step) {
    for (const auto& [handle, mode] : task.buffers) {
        step.handles.push_back(handle);
    }
    const auto buffers = task.buffers;
    if (step.submission->allows_cuda()) {
        scratch_.attach(task);
    }
    step.submission->submit(task);
    for (const auto& [handle, mode] : buffers) {
        step.submission->fetch(mode == STARPU_W ? handle : nullptr);
    }
}

void SegmentGraph::evaluate(const HeldRows& held, const Listing& listing,
                            std::int64_t partition_rows, SegmentStep& step) {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        columns_[c].become(held.values(c).type);
        for (const ResultKind& kind : columns_[c].present().plan.results()) {
            step.results.push_back(kind.allocate(std::ssize(listing.ranges), flag_floats_));
        }
    }

    Share share(held);
    std::int64_t first = 0; // of the share's outputs
    const auto submit_share = [&] {
        const Span outputs{0, share.outputs()};
        auto result = step.results.begin();
        for (std::size_t c = 0; c < columns_.size(); ++c) {
            const Variant& variant = columns_[c].present();
            Task task = start_task(variant, held.values(c), share);
            task.arguments.stage = Stage::segments;
            std::vector<Slice> slices;
            while (slices.size() < variant.plan.results().size()) {
                slices.push_back(register_slice((result++)->from(first), outputs));
            }
            task.write({}, outputs, slices);
            if (variant.plan.can_overflow(task.arguments.table.shape.longest)) {
                const Array word = Array::allocate(Type::u64, 1);
                step.overflows.push_back({word, first, c});
                task.arguments.overflow = task.add(register_slice(word, {0, 1}).values, STARPU_W);
            }
            submit(task, step);
        }
        first += outputs.size();
        share = Share(held);
    };

    std::int64_t output = 0;
    for (const Listing::Group& group : listing.groups) {
        const Series& series = held.series()[group.series];
        while (output < group.end) {
            if (!share.empty() && share.full(partition_rows, series)) {
                submit_share();
            }
            // Reading the first window is the price of a task, so it should do as much again.
            const auto in_memory = [&](Span rows) {
                return rows.size() - (rows.holds(series.hole) ? series.hole.size() : 0);
            };
            const std::int64_t begin = output;
            const std::int64_t first_size = in_memory(listing.ranges[output]);
            const std::int64_t enough = std::max(partition_rows, 2 * first_size);
            Span hull{ops::endless, 0};
            do {
                const Span range = listing.ranges[output++];
                hull = range.empty()
                           ? hull
                           : Span{std::min(hull.lo, range.lo), std::max(hull.hi, range.hi)};
            } while (output < group.end && output - begin + in_memory(hull) < enough);
            share.add(series, hull.empty() ? Span{} : hull, share.outputs(),
                      {&listing.ranges[begin], static_cast<std::size_t>(output - begin)});
            if (output < group.end) {
                submit_share();
            }
        }
    }
    if (!share.empty()) {
        submit_share();
    }
}

std::int64_t SegmentGraph::fold(const HeldRows& held, std::vector<Kept>& kept,
                                std::int64_t partition_rows, SegmentStep& step) {
    std::vector<Share> shares;
    std::vector<std::int64_t> starts; // of each share's nodes
    std::int64_t nodes = 0;
    for (std::size_t s = 0; s < kept.size(); ++s) {
        const Series& series = held.series()[s];
        if (const Span hole = kept[s].hole; !hole.empty()) {
            if (shares.empty() || shares.back().full(partition_rows, series)) {
                shares.emplace_back(held);
                starts.push_back(nodes);
            }
            shares.back().add(series, hole, nodes - starts.back(), {&hole, 1});
            kept[s].carry = std::exchange(nodes, nodes + ops::carry_size(hole));
        }
    }
    starts.push_back(nodes);

    for (std::size_t c = 0; c < columns_.size(); ++c) {
        for (auto& [type, variant] : columns_[c]) {
            const std::size_t size = codelets::node_bytes(variant.plan.arguments());
            const runtime::Bytes carry = runtime::allocate(nodes * size);
            for (std::size_t i = 0; i < shares.size(); ++i) {
                Task task = start_task(variant, held.values(c), shares[i]);
                task.arguments.stage = Stage::fold;
                task.arguments.table.folded =
                    task.add(part_of(carry, {starts[i], starts[i + 1]}, size), STARPU_W);
                submit(task, step);
            }
            variant.carry = carry;
        }
    }
    return nodes;
}

} // namespace windrow::engine
