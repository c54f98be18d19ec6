#include "src/engine/table/segment_graph.hpp"

#include <algorithm>

#include "codelets/codelet.hpp"
#include "codelets/ops/segments.hpp"
#include "src/engine/expression/compiler.hpp"
#include "src/engine/row_store.hpp"
#include "src/engine/table/carries.hpp"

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

void SegmentStep::finish() {
    submission->wait();
    handles.clear();
    if (const std::optional<Failure> failure = submission->failure()) {
        throw Failure(*failure);
    }
    for (const Watched& task : watched) {
        if (const std::uint64_t fault = task.found().fault; fault != ops::no_fault) {
            throw fault_failure(
                fault, task.name,
                fmt::format("row {}", task.numbers.as<std::int64_t>()[fault >> ops::flaw_bits]));
        }
    }
}

// The segments of one task, which every column's task then shares.
class SegmentGraph::Share {
public:
    Share(const HeldRows& held, const Listing& listing, std::int64_t first)
        : first_output(first), held_(&held), listing_(&listing) {}

    std::int64_t first_output;

    // Adds the listing's next `count` ranges. They are of one series, and hold no rows beyond
    // `rows`, and no more than `longest`.
    void add(const Series& series, Span rows, std::int64_t output, std::int64_t count,
             std::int64_t longest) {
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
        shape_.outputs += count;
        shape_.longest = std::max(shape_.longest, longest);
    }

    bool empty() const { return segments_.empty(); }
    std::int64_t outputs() const { return shape_.outputs; }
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
            if (shape_.rows > UINT32_MAX) {
                throw Failure(Cause::data, "a window over keys or times holds more than 2^32 rows");
            }
            const Span own{first_output, first_output + shape_.outputs};
            current_handle_ = part_of(listing_->current.bytes(),
                                      listing_->with_current ? own : Span{}, sizeof(std::int64_t));
            segment_handle_ =
                part_of(bytes_of(std::move(segments_)), {0, shape_.segments}, sizeof(ops::Segment));
            range_handle_ = part_of(listing_->ranges.bytes(), own, sizeof(Span));
        }
        codelets::SegmentBuffers& table = task.arguments.table;
        table.shape = shape_;
        table.segments = task.add(segment_handle_, STARPU_R);
        table.current = task.add(current_handle_, STARPU_R);
        table.ranges = task.add(range_handle_, STARPU_R);
        if (codelets::names_rows(task.arguments)) {
            table.numbers =
                task.add(part_of(held_->numbers().values, places_, sizeof(std::int64_t)), STARPU_R);
        }
    }

private:
    const HeldRows* held_;
    const Listing* listing_;
    std::vector<ops::Segment> segments_;
    ops::SegmentShape shape_;
    Span places_;
    Span carry_;
    bool sealed_ = false;
    runtime::Handle segment_handle_;
    runtime::Handle range_handle_;
    runtime::Handle current_handle_;
};

SegmentGraph::SegmentGraph(const Query& query, const std::vector<StreamColumn>& columns,
                           bool flag_floats)
    : flag_floats_(flag_floats) {
    for_each_plan(query, columns, [&](const Plan& narrowest) {
        measures_.emplace_back(query, columns, narrowest,
                               [](const Plan& plan) { return Variant{plan}; });
    });
}

bool SegmentGraph::names_rows() const {
    return std::any_of(measures_.begin(), measures_.end(), [](const Variants<Variant>& measure) {
        const Plan& plan = measure.present().plan();
        return codelets::names_rows(plan.arguments()) || plan.can_fault();
    });
}

std::size_t SegmentGraph::node_bytes() const {
    std::size_t bytes = 0;
    for (const Variants<Variant>& measure : measures_) {
        for (const Variant& variant : measure) {
            bytes += codelets::node_bytes(variant.plan().arguments());
        }
    }
    return bytes;
}

Task SegmentGraph::start_task(const Variant& variant, const HeldRows& held, Share& share,
                              SegmentStep& step) {
    const Plan& plan = variant.plan();
    Task task{plan.arguments(), {}};
    share.attach(task);
    const Span places = share.places();
    task.arguments.spans[0] = {0, places.size()};
    for (std::size_t i = 0; i < plan.inputs().size() && !places.empty(); ++i) {
        task.read(
            i, {register_slice(held.values(plan.inputs()[i]).from(places.lo), {0, places.size()})});
    }
    task.arguments.table.carry = task.add(
        part_of(variant.carry, share.carry(), codelets::node_bytes(task.arguments)), STARPU_R);
    if (plan.can_fail(task.arguments.table.shape.longest)) {
        const runtime::Bytes mishaps = bytes_of(std::vector<codelets::Mishaps>(1));
        step.watched.push_back({mishaps, plan.name(), share.first_output,
                                plan.can_fault() ? held.numbers().from(places.lo) : Array{}});
        task.arguments.mishaps =
            task.add(part_of(mishaps, {0, 1}, sizeof(codelets::Mishaps)), STARPU_W);
    }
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
    for (Variants<Variant>& measure : measures_) {
        measure.become([&](std::size_t c) { return held.values(c).type; });
        for (const ResultKind& kind : measure.present().plan().results()) {
            step.results.push_back(kind.allocate(listing.ranges.size(), flag_floats_));
        }
    }

    Share share(held, listing, 0);
    const auto submit_share = [&] {
        const Span outputs{0, share.outputs()};
        auto result = step.results.begin();
        for (const Variants<Variant>& measure : measures_) {
            Task task = start_task(measure.present(), held, share, step);
            task.arguments.stage = Stage::segments;
            std::vector<Slice> slices;
            while (std::ssize(slices) < task.arguments.result_count) {
                slices.push_back(register_slice((result++)->from(share.first_output), outputs));
            }
            task.write({}, outputs, slices);
            submit(task, step);
        }
        share = Share(held, listing, share.first_output + outputs.size());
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
            std::int64_t longest = 0;
            do {
                const Span range = listing.ranges[output++];
                longest = std::max(longest, range.size());
                hull = range.empty()
                           ? hull
                           : Span{std::min(hull.lo, range.lo), std::max(hull.hi, range.hi)};
            } while (output < group.end && output - begin + in_memory(hull) < enough);
            if (listing.with_current) {
                hull = {std::min(hull.lo, listing.current[begin]),
                        std::max(hull.hi, listing.current[output - 1] + 1)};
            }
            share.add(series, hull.empty() ? Span{} : hull, share.outputs(), output - begin,
                      longest);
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
    Listing holes;
    std::vector<Share> shares;
    std::vector<std::int64_t> starts; // of each share's nodes
    std::int64_t nodes = 0;
    for (std::size_t s = 0; s < kept.size(); ++s) {
        const Series& series = held.series()[s];
        if (const Span hole = kept[s].hole; !hole.empty()) {
            if (shares.empty() || shares.back().full(partition_rows, series)) {
                shares.emplace_back(held, holes, holes.ranges.size());
                starts.push_back(nodes);
            }
            holes.ranges.push_back(hole);
            shares.back().add(series, hole, nodes - starts.back(), 1, hole.size());
            kept[s].carry = std::exchange(nodes, nodes + ops::carry_size(hole));
        }
    }
    starts.push_back(nodes);

    for (Variants<Variant>& measure : measures_) {
        for (Variant& variant : measure) {
            const std::size_t size = codelets::node_bytes(variant.plan().arguments());
            const runtime::Bytes carry = runtime::allocate(nodes * size);
            for (std::size_t i = 0; i < shares.size(); ++i) {
                Task task = start_task(variant, held, shares[i], step);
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

std::vector<runtime::Bytes> SegmentGraph::carries() const {
    std::vector<runtime::Bytes> all;
    all.reserve(measures_.size());
    for (const Variants<Variant>& measure : measures_) {
        all.push_back(measure.present().carry);
    }
    return all;
}

void SegmentGraph::adopt(const Totals& totals) {
    for (std::size_t m = 0; m < measures_.size(); ++m) {
        Variant& variant = measures_[m].present();
        variant.carry =
            carry_of_summary(variant.plan().arguments(), totals.rows, totals.summaries[m]);
    }
}

} // namespace windrow::engine
