#include "src/exec/stages/aggregate.hpp"

#include "codelets/codelet.hpp"
#include "codelets/ops/segments.hpp"
#include "src/exec/stages/carries.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

runtime::Handle part_of(const runtime::Bytes& memory, Span elements, std::size_t size) {
    if (elements.empty() || !memory) {
        return nullptr;
    }
    return runtime::lent_vector({memory, memory.get() + elements.lo * size}, elements.size(), size);
}

template <class T> runtime::Handle all_of(const Buffer<T>& buffer) {
    return part_of(buffer.bytes(), {0, buffer.size()}, sizeof(T));
}

// As a column that begins with the first of `rows`.
Slice slice_of(const Array& array, Span rows) {
    return {part_of(array.values, rows, ops::size_of(array.type)),
            part_of(array.valid, rows, 1),
            {0, rows.size()},
            array.type};
}

// The rows that some windows of a series need, and at least as many as the longest has.
struct RowsNeeded {
    Span hull;
    std::int64_t longest;
};

RowsNeeded extent_of(const Frames& frames, Span outputs) {
    Span hull{ops::endless, 0};
    std::int64_t longest = 0;
    for (const Span range : std::span(&frames.ranges[outputs.lo], outputs.size())) {
        longest = std::max(longest, range.size());
        hull =
            range.empty() ? hull : Span{std::min(hull.lo, range.lo), std::max(hull.hi, range.hi)};
    }
    if (frames.current.size() > 0) {
        hull = {std::min(hull.lo, frames.current[outputs.lo]),
                std::max(hull.hi, frames.current[outputs.hi - 1] + 1)};
    }
    return {hull, longest};
}

RowsNeeded extent_of(ops::RowRanges rule, Span windows, const Series& series, bool with_own_rows) {
    rule.rows = series.rows.hi;
    Span hull = rule.hull(windows);
    const std::int64_t longest = std::min(rule.width, hull.size());
    if (with_own_rows) {
        hull = {std::min(hull.lo, rule.current(windows.lo)),
                std::max(hull.hi, rule.current(windows.hi - 1) + 1)};
    }
    return {hull, longest};
}

} // namespace

std::optional<SegmentTasks::Overflow> SegmentTasks::finish() {
    handles_.clear();
    std::optional<Overflow> overflow;
    for (const auto& [faults, measure, numbers] : std::exchange(watched_, {})) {
        const auto& found = *reinterpret_cast<const codelets::Faults*>(faults.get());
        if (found.fault != ops::no_fault) {
            throw fault_failure(
                found.fault, measure->name(),
                fmt::format("row {}", numbers.as<std::int64_t>()[found.fault >> ops::flaw_bits]));
        }
        if (found.overflow != ops::no_overflow && !overflow) {
            overflow = {measure->name(), static_cast<std::int64_t>(found.overflow)};
        }
    }
    return overflow;
}

// The segments of some tasks: one for each measure.
class Aggregator::Segments {
public:
    Segments(Buffer<Span> ranges, Buffer<std::int64_t> current)
        : ranges_(std::move(ranges)), current_(std::move(current)) {}

    // Adds the next `count` ranges. They are of one series, and hold no rows beyond `rows`, and no
    // more than `longest`. By a rule, the first is the series' `window`.
    void add(const Series& series, Span rows, std::int64_t output, std::int64_t count,
             std::int64_t longest, std::int64_t window = 0) {
        ops::Segment segment{rows, {}, places_.size(), 0, output, shape_.holes, window};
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

    Span places() const { return places_; }
    Span carry() const { return carry_; }

    void attach(Task& task) {
        if (!segment_handle_) {
            shape_.rows = places_.size();
            shape_.segments = segments_.size();
            if (shape_.rows > UINT32_MAX) {
                throw Failure(Cause::data, "a window over keys or times holds more than 2^32 rows");
            }
            segment_handle_ = all_of(segments_);
            range_handle_ = all_of(ranges_);
            current_handle_ = all_of(current_);
        }
        codelets::SegmentBuffers& table = task.arguments.table;
        table.shape = shape_;
        table.segments = task.add(segment_handle_, STARPU_R);
        table.current = task.add(current_handle_, STARPU_R);
        table.ranges = task.add(range_handle_, STARPU_R);
    }

private:
    Buffer<Span> ranges_;
    Buffer<std::int64_t> current_;
    Buffer<ops::Segment> segments_;
    ops::SegmentShape shape_;
    Span places_;
    Span carry_;
    runtime::Handle segment_handle_;
    runtime::Handle range_handle_;
    runtime::Handle current_handle_;
};

Aggregator::Aggregator(const Plan& plan, bool flag_floats)
    : flag_floats_(flag_floats), ranks_(plan.ranks) {
    for (const std::vector<Measure>& measures : plan.measures) {
        measures_.emplace_back(measures, [](const Measure& measure) { return Variant{&measure}; });
    }
}

std::size_t Aggregator::node_bytes() const {
    std::size_t bytes = 0;
    for (const Variants<Variant>& variants : measures_) {
        for (const Variant& variant : variants) {
            bytes += codelets::node_bytes(variant.measure().arguments());
        }
    }
    return bytes;
}

void Aggregator::adapt(const OrderedRows& rows) {
    for (Variants<Variant>& variants : measures_) {
        variants.become([&](std::size_t c) { return rows.columns[c].type; });
    }
}

void Aggregator::begin(const OrderedRows& rows, std::int64_t nodes, bool keeps) {
    adapt(rows);
    for (Variants<Variant>& variants : measures_) {
        for (Variant& variant : variants) {
            const std::size_t size = codelets::node_bytes(variant.measure().arguments());
            variant.carry = variant.folded;
            variant.folded = keeps ? runtime::allocate(nodes * size) : variant.carry;
            variant.folded_words =
                keeps ? nodes * std::int64_t(size / sizeof(std::uint64_t)) : variant.folded_words;
        }
    }
}

void Aggregator::list_carries(const TextCodes::Visit& visit) const {
    for (const Variants<Variant>& variants : measures_) {
        for (const Variant& variant : variants) {
            for (const Type type : {Type::i64, Type::f64}) {
                visit({type, variant.folded, nullptr}, variant.folded_words);
            }
        }
    }
}

std::vector<Array> Aggregator::allocate_results(std::int64_t count) const {
    std::vector<Array> arrays;
    for (const Variants<Variant>& variants : measures_) {
        for (const ResultKind& kind : variants.present().measure().results()) {
            arrays.push_back(kind.allocate(count, flag_floats_));
        }
    }
    return arrays;
}

Task Aggregator::start_task(const Variant& variant, const OrderedRows& rows, Segments& segments,
                            SegmentTasks& tasks) {
    const Measure& measure = variant.measure();
    Task task{measure.arguments(), {}};
    codelets::SegmentBuffers& table = task.arguments.table;
    segments.attach(task);
    const Span places = segments.places();
    task.arguments.spans[0] = {0, places.size()};
    for (std::size_t i = 0; i < measure.inputs().size() && !places.empty(); ++i) {
        task.read(i, {slice_of(rows.columns[measure.inputs()[i]], places)});
    }
    if (codelets::names_rows(task.arguments)) {
        table.numbers = task.add(slice_of(rows.numbers, places).values, STARPU_R);
    }
    table.carry = task.add(
        part_of(variant.carry, segments.carry(), codelets::node_bytes(task.arguments)), STARPU_R);
    if (measure.can_fail(table.shape.longest)) {
        const runtime::Bytes faults = bytes_of(std::vector<codelets::Faults>(1));
        tasks.watched_.push_back(
            {faults, &measure, measure.can_fault() ? rows.numbers.from(places.lo) : Array{}});
        task.arguments.faults =
            task.add(part_of(faults, {0, 1}, sizeof(codelets::Faults)), STARPU_W);
    }
    return task;
}

void Aggregator::submit(Task& task, SegmentTasks& tasks, Submission& submission) {
    const Buffers buffers = task.buffers;
    for (const auto& [handle, mode] : buffers) {
        tasks.handles_.push_back(handle);
    }
    if (submission.allows_cuda()) {
        const std::lock_guard lock(scratch_mutex_);
        scratch_.attach(task);
    }
    submission.submit(task);
    for (const auto& [handle, mode] : buffers) {
        submission.fetch(mode == STARPU_W ? handle : nullptr);
    }
}

void Aggregator::evaluate(const OrderedRows& rows, const Frames& frames, SegmentTasks& tasks,
                          Submission& submission) {
    Segments segments(frames.ranges, frames.current);
    std::int64_t first = 0;
    for (const Frames::Group& group : frames.groups) {
        const Series& series = rows.series[group.series];
        const Span windows{group.next - (group.end - first), group.next};
        const auto [hull, longest] = frames.rule ? extent_of(*frames.rule, windows, series, ranks_)
                                                 : extent_of(frames, {first, group.end});
        segments.add(series, hull.empty() ? Span{} : hull, first, windows.size(), longest,
                     windows.lo);
        first = group.end;
    }

    const Span outputs{0, frames.count};
    if (tasks.results.empty()) {
        tasks.results = allocate_results(frames.count);
    }
    auto result = tasks.results.begin();
    for (const Variants<Variant>& variants : measures_) {
        Task task = start_task(variants.present(), rows, segments, tasks);
        task.arguments.stage = codelets::Stage::segments;
        std::vector<Slice> slices;
        while (std::ssize(slices) < task.arguments.result_count) {
            slices.push_back(slice_of(*result++, outputs));
        }
        task.write(frames.rule.value_or(ops::RowRanges{}), outputs, slices);
        submit(task, tasks, submission);
    }
}

void Aggregator::fold(const OrderedRows& rows, Span series, std::int64_t first_node,
                      SegmentTasks& tasks, Submission& submission) {
    const std::span all(&rows.series[series.lo], series.size());
    const auto has_hole = [](const ActiveSeries& own) { return !own.kept.hole.empty(); };
    const Buffer<Span> holes(std::ranges::count_if(all, has_hole));
    Segments segments(holes, {});
    Span* hole = holes.begin();
    Span nodes{first_node, first_node};
    for (ActiveSeries& own : all) {
        if (has_hole(own)) {
            *hole++ = own.kept.hole;
            segments.add(own, own.kept.hole, nodes.size(), 1, own.kept.hole.size());
            own.kept.carry = std::exchange(nodes.hi, nodes.hi + ops::carry_size(own.kept.hole));
        }
    }
    for (const Variants<Variant>& variants : measures_) {
        for (const Variant& variant : variants) {
            Task task = start_task(variant, rows, segments, tasks);
            task.arguments.stage = codelets::Stage::fold;
            task.arguments.table.folded = task.add(
                part_of(variant.folded, nodes, codelets::node_bytes(task.arguments)), STARPU_W);
            submit(task, tasks, submission);
        }
    }
}

std::vector<runtime::Bytes> Aggregator::carries() const {
    std::vector<runtime::Bytes> all;
    all.reserve(measures_.size());
    for (const Variants<Variant>& variants : measures_) {
        all.push_back(variants.present().folded);
    }
    return all;
}

void Aggregator::adopt(const Totals& totals) {
    for (std::size_t m = 0; m < measures_.size(); ++m) {
        Variant& variant = measures_[m].present();
        variant.folded =
            carry_of_summary(variant.measure().arguments(), totals.rows, totals.summaries[m]);
    }
}

} // namespace windrow::engine
