#include "src/exec/resident/resident_table.hpp"

#include <map>

#include "codelets/codelet.hpp"
#include "codelets/cuda/time_ranges.hpp"
#include "codelets/table/bounds.hpp"
#include "config.h"
#include "src/exec/resident/window_list.hpp"

namespace windrow::engine {
namespace {

using runtime::Handle;
using runtime::JobKind;
namespace kernels = ops::table;

// The handles of a kernels::OrderedTable.
struct OrderHandles {
    std::int64_t rows = 0;
    Handle series, offsets, first_numbers, times, numbers, opened, filled;

    kernels::Grouping grouping() const {
        return {local(series), local(offsets), local(first_numbers)};
    }
    kernels::OrderedTable table() const {
        return {rows, grouping(), local(times), local(numbers), local(opened), local<Span>(filled)};
    }
    KernelTask reader(std::int64_t size) const {
        return KernelTask(JobKind::bounds, size)
            .uses(STARPU_R, {series, offsets, first_numbers, times, numbers});
    }
};

// And those of kernels::FrameArrays.
struct FrameHandles {
    Handle segments, ranges, current, numbers, first_keys, second_keys, starts, ends;

    kernels::FrameArrays arrays() const {
        return {local<ops::Segment>(segments),
                local<Span>(ranges),
                local(current),
                local(numbers),
                local(first_keys),
                local(second_keys),
                local(starts),
                local(ends)};
    }
};

Slice column_of(const Handle& words, std::int64_t count) {
    return {words, nullptr, {0, count}, Type::i64};
}

void compute_here(const ops::Formula& formula, ops::Computed to,
                  [[maybe_unused]] ops::Device device) {
#ifdef WINDROW_CUDA
    if (device.stream != nullptr) {
        return ops::compute_on_cuda(formula, to, device);
    }
#endif
    ops::compute_on_cpu(formula, to);
}

void search_here([[maybe_unused]] const ops::TimeSearch& search,
                 [[maybe_unused]] ops::Device device) {
#ifdef WINDROW_CUDA
    ops::search_on_cuda(search, device);
#endif
}

class ResidentTable {
public:
    explicit ResidentTable(TableHandles table)
        : table_(std::move(table)), plan_(*table_.plan), query_(plan_.query), rows_(table_.rows()) {
    }

    void take_step(std::size_t step, Submission& submission) {
        static constexpr std::array steps{&ResidentTable::survey,    &ResidentTable::prepare,
                                          &ResidentTable::order,     &ResidentTable::list,
                                          &ResidentTable::aggregate, &ResidentTable::check};
        if (step < steps.size() && !declined_) {
            submission.nest(std::bind_front(steps.at(step), this),
                            [this, step, &submission](bool succeeded) {
                                succeeded ? take_step(step + 1, submission) : withdraw(submission);
                            });
        }
    }

    std::optional<std::int64_t> result_rows() const {
        return declined_ ? std::nullopt : std::optional(counts_.windows);
    }

private:
    // The keys, and then the time.
    std::span<const Slice> labels() const {
        return std::span(inputs_).subspan(plan_.columns.size());
    }
    bool one_window_a_row() const { return plan_.rolls() && query_.window.step == 1; }

    void survey(Submission& step) {
        for (const ChunkedColumn& input : table_.inputs) {
            inputs_.push_back(joined(input, step));
        }
        if (!query_.on_table()) {
            return;
        }
        extents_ = Shared(std::vector<kernels::Extent>(labels().size()));
        KernelTask(JobKind::group, rows_)
            .uses(STARPU_R, std::vector(labels().begin(), labels().end()))
            .uses(STARPU_W, {extents_.handle})
            .scratch(kernels::primitive_scratch(0))
            .submit(step, [this](ops::Device device) {
                auto* extent = local<kernels::Extent>(extents_.handle);
                for (const Slice& column : labels()) {
                    kernels::survey(local(column), extent++, device);
                }
            });
        step.fetch(extents_.handle);
    }

    void prepare(Submission& step) {
        times_ = query_.timing ? extents_.values().back() : kernels::Extent{0, 0};
        if (times_.gaps || times_.least == min_time || times_.most == max_time) {
            declined_ = true;
            return;
        }
        const auto work = [this] {
            const std::optional<WindowList> list = list_window(query_, times_, rows_);
            declined_ = !list;
            windows_ = list.value_or(WindowList{});
        };
        const bool zoned = query_.timing && query_.timing->zone;
        zoned ? step.run(JobKind::bounds, rows_ / 16, work) : work();
    }

    void sort(Submission& step) {
        for (Handle* const array : {&order_.series, &order_.offsets, &order_.first_numbers}) {
            *array = query_.keys > 0 ? temporary(rows_ + 1) : nullptr;
        }
        order_.numbers = temporary(rows_);
        KernelTask(JobKind::order, rows_)
            .uses(STARPU_R, std::vector(labels().begin(), labels().end()))
            .uses(STARPU_W, {order_.numbers, order_.series, order_.offsets, order_.first_numbers})
            .scratch(kernels::sort_scratch(rows_))
            .submit(step, [this, order = order_](ops::Device device) {
                std::vector<kernels::SortColumn> columns;
                while (columns.size() < query_.keys + (times_.steps_back ? 1 : 0)) {
                    columns.push_back(
                        {local(labels()[columns.size()]), extents_.values()[columns.size()]});
                }
                kernels::sort_rows(columns, query_.keys, rows_, local(order.numbers),
                                   order.grouping(), device);
            });
    }

    // A value column or, one past those, the time.
    const Slice& ordered(std::size_t column, Submission& step) {
        const Slice& input = column < plan_.columns.size() ? inputs_[column] : inputs_.back();
        Slice& own = ordered_[column];
        if (!own.values) {
            own = order_.numbers ? gathered(input, order_.numbers, rows_, JobKind::order, step)
                                 : input;
        }
        return own;
    }

    void order(Submission& step) {
        order_.rows = rows_;
        if (query_.keys > 0 || times_.steps_back) {
            sort(step);
        }
        counts_.windows = query_.window.output_count(rows_);
        if (!query_.on_table()) {
            return;
        }
        if (query_.timing && (query_.window.over_time() || query_.window.shape == Shape::bucket)) {
            order_.times = ordered(plan_.columns.size(), step).values;
        }
        if (one_window_a_row() && query_.keys == 0) {
            return;
        }
        order_.opened = one_window_a_row() ? nullptr : temporary(rows_);
        order_.filled =
            query_.window.fill ? temporary(query_.keys > 0 ? rows_ : 1, sizeof(Span)) : nullptr;
        counted_ = Shared(std::vector<kernels::Counts>(1));
        order_.reader(rows_)
            .uses(STARPU_R, {windows_.handle()})
            .uses(STARPU_W, {order_.opened, order_.filled, counted_.handle})
            .scratch(kernels::primitive_scratch(rows_))
            .submit(step, [this](ops::Device device) {
                kernels::count_windows(order_.table(), windows_.local_kind(),
                                       local<kernels::Counts>(counted_.handle), device);
            });
        step.fetch(counted_.handle);
    }

    void allocate_frames() {
        const auto words = [&](bool needed) {
            return needed ? temporary(counts_.windows) : nullptr;
        };
        const bool by_keys = query_.keys > 0 && !plan_.rolls();
        const bool buckets = query_.window.shape == Shape::bucket;
        const bool ruled = one_window_a_row() && !query_.window.over_time() && !plan_.needs_rows;
        frames_ = {temporary(counts_.series, sizeof(ops::Segment)),
                   ruled ? nullptr : temporary(counts_.windows, sizeof(Span)),
                   words(plan_.ranks),
                   words(by_keys || (plan_.rolls() && !one_window_a_row())),
                   words(by_keys),
                   words(by_keys),
                   words(buckets),
                   words(buckets)};
    }

    // The times in the window of a row at time 0, if the tuned search can find all windows.
    std::optional<Span> searched_reach() const {
        const auto* const rolling = std::get_if<kernels::RollingTimes>(&windows_.kind);
        const auto reads_time = [&](const std::vector<Measure>& own) {
            return std::ranges::count(own.front().inputs(), plan_.columns.size()) > 0;
        };
        if (rolling == nullptr || rolling->ends.varies() || !one_window_a_row() || order_.numbers ||
            plan_.needs_rows || !query_.custom.empty() || rows_ > ops::most_searched_rows ||
            std::ranges::any_of(plan_.measures, reads_time)) {
            return std::nullopt;
        }
        const Span near{-ops::farthest_time + 1, ops::farthest_time};
        const Span reach = rolling->ends.around(rolling->clock, 0);
        return near.holds(reach) && near.holds(Span{times_.least, times_.most + 1})
                   ? std::optional(reach)
                   : std::nullopt;
    }

    void search(Span reach, Submission& step) {
        searched_ = temporary(rows_, sizeof(ops::ListedRange));
        order_.reader(rows_)
            .uses(STARPU_W, {searched_})
            .submit(step, [this, reach](ops::Device device) {
                search_here({local(order_.times), rows_, reach, local<ops::ListedRange>(searched_)},
                            device);
            });
    }

    void list(Submission& step) {
        counts_ = counted_.handle ? counted_.values().front() : counts_;
        const std::int64_t count = counts_.windows;
        declined_ = count > table_.room() || (query_.window.fill && count > most_buckets);
        if (declined_ || count == 0 || !query_.on_table()) {
            return;
        }
        if (const auto reach = searched_reach(); reach && step.placement().stay_on_gpu) {
            return search(*reach, step);
        }
        allocate_frames();
        // Order statistics choose their method by the longest window.
        sizes_ = Shared(std::vector<kernels::Extent>(plan_.needs_rows ? 1 : 0));
        const auto& [segments, ranges, current, numbers, firsts, seconds, starts, ends] = frames_;
        order_.reader(count)
            .uses(STARPU_R, {windows_.handle(), order_.opened, order_.filled})
            .uses(STARPU_W, {segments, ranges, current, numbers, firsts, seconds, starts, ends,
                             sizes_.handle})
            .scratch(kernels::primitive_scratch(0))
            .submit(step, [this](ops::Device device) {
                kernels::list_windows(order_.table(), windows_.local_kind(), counts_,
                                      frames_.arrays(), device);
                if (sizes_.handle) {
                    kernels::survey_ranges(frames_.arrays().ranges, counts_.windows,
                                           local<kernels::Extent>(sizes_.handle), device);
                }
            });
        step.fetch(sizes_.handle);
    }

    Handle numbered(std::int64_t count, std::int64_t stride, Submission& step) const {
        Handle numbers = temporary(count);
        KernelTask(JobKind::order, count)
            .uses(STARPU_W, {numbers})
            .submit(step, [=](ops::Device device) {
                kernels::fill_steps(local(numbers), count, 0, stride, device);
            });
        return numbers;
    }

    const Handle& watched() {
        return faults_.emplace_back(std::vector<codelets::Faults>(1)).handle;
    }

    void list_ranges(Task& task, Submission& step) {
        const std::int64_t longest = sizes_.handle
                                         ? sizes_.values().front().most
                                         : std::min(query_.window.ranges(rows_).width, rows_);
        codelets::SegmentBuffers& table = task.arguments.table;
        task.arguments.stage = codelets::Stage::segments;
        table.shape = {rows_, counts_.series, 0, counts_.windows, longest};
        table.segments = task.add(frames_.segments, STARPU_R);
        table.ranges = task.add(frames_.ranges, STARPU_R);
        table.current = task.add(frames_.current, STARPU_R);
        if (codelets::names_rows(task.arguments)) {
            table.numbers =
                task.add(order_.numbers ? order_.numbers : numbered(rows_, 1, step), STARPU_R);
        }
    }

    // Results that are in their order already, and that nothing reads, go straight to their handle.
    Slice room_for_result(const ResultKind& kind) const {
        const std::vector<Slice>& own = table_.results[results_.size()];
        const bool read = !query_.then.empty();
        return !order_.numbers && !read && own.size() == 1 && table_.room() == counts_.windows
                   ? own.front()
                   : temporary_column(kind.type, counts_.windows, read || own.front().valid);
    }

    void evaluate(const Measure& measure, Submission& step) {
        Task task{measure.arguments(), {}};
        task.arguments.spans[0] = {0, rows_};
        for (std::size_t i = 0; i < measure.inputs().size(); ++i) {
            task.read(i, {ordered(measure.inputs()[i], step)});
        }
        for (const ResultKind& kind : measure.results()) {
            results_.push_back(room_for_result(kind));
        }
        task.write(query_.window.ranges(rows_), {0, counts_.windows},
                   {results_.end() - std::ssize(measure.results()), results_.end()});
        if (searched_) {
            // For all that is known here, each window may hold any rows.
            task.arguments.ranges = {-ops::endless / 2, 1, ops::endless, rows_};
            task.arguments.listed = task.add(searched_, STARPU_R);
        } else if (query_.on_table()) {
            list_ranges(task, step);
        }
        const Handle faults = measure.can_fail(rows_) ? watched() : nullptr;
        task.arguments.faults = task.add(faults, STARPU_W);
        if (step.allows_cuda()) {
            scratch_.attach(task);
        }
        step.submit(task);
        step.fetch(faults);
    }

    void add_labels(Submission& step) {
        const std::int64_t count = counts_.windows;
        for (const Slice& key : labels().first(plan_.rolls() ? 0 : query_.keys)) {
            const Slice to = temporary_column(ops::widened(key.type), count, true);
            KernelTask(JobKind::place, count)
                .uses(STARPU_R, {key.values, key.valid, frames_.numbers})
                .uses(STARPU_W, {to})
                .submit(step, [this, key, to](ops::Device device) {
                    kernels::gather_keys(local(key), local(frames_.numbers), local_target(to),
                                         device);
                });
            results_.push_back(to);
        }
        for (const Handle& label :
             {plan_.rolls() ? frames_.numbers : nullptr, frames_.starts, frames_.ends}) {
            results_.insert(results_.end(), label ? 1 : 0, column_of(label, count));
        }
    }

    // The inputs of `then` that are not results: each rolling window's own row.
    std::vector<Slice> passed_inputs(Submission& step) {
        std::vector<Slice> passed;
        for (const std::size_t c : plan_.then.passed) {
            const std::int64_t count = counts_.windows;
            passed.push_back(one_window_a_row()
                                 ? ordered(c, step)
                                 : gathered(inputs_[c],
                                            frames_.numbers
                                                ? frames_.numbers
                                                : numbered(count, query_.window.step, step),
                                            count, JobKind::order, step));
        }
        return passed;
    }

    void compute(Submission& step) {
        std::vector<Slice> known = passed_inputs(step);
        known.insert(known.end(),
                     results_.end() + std::ssize(query_.then) - std::ssize(plan_.results),
                     results_.end());
        for (const ResultKind& kind : std::span(plan_.results).last(query_.then.size())) {
            const std::size_t index = results_.size() + query_.then.size() - table_.results.size();
            const Slice to = temporary_column(kind.type, counts_.windows, true);
            const Handle faults = watched();
            KernelTask(JobKind::compute, counts_.windows)
                .uses(STARPU_R, known)
                .uses(STARPU_W, {to.values, to.valid, faults})
                .submit(step, [=, this](ops::Device device) {
                    std::vector<Array> arrays;
                    for (const Slice& column : known) {
                        const ops::Piece own = local(column);
                        arrays.push_back(Array::borrow(own.type, own.values, own.valid));
                    }
                    ops::Formula formula = plan_.then.formula(index, arrays, to.span.hi);
                    kernels::fill_steps(local(faults), sizeof(codelets::Faults) / sizeof index, -1,
                                        0, device);
                    formula.first_fault = &local<codelets::Faults>(faults)->fault;
                    compute_here(formula,
                                 {local<std::uint64_t>(to.values), local<std::uint8_t>(to.valid)},
                                 device);
                });
            step.fetch(faults);
            known.push_back(results_.emplace_back(to));
        }
    }

    // For each result row, which window it is. Null if they are in order.
    Handle result_order(Submission& step) const {
        const std::int64_t count = counts_.windows;
        if (plan_.rolls() ? !order_.numbers : query_.keys == 0) {
            return nullptr;
        }
        Handle sources = temporary(count);
        KernelTask task(JobKind::place, count);
        task.uses(STARPU_W, {sources});
        if (one_window_a_row()) {
            task.uses(STARPU_R, {order_.numbers}).submit(step, [=, this](ops::Device device) {
                kernels::invert(local(order_.numbers), count, local(sources), device);
            });
            return sources;
        }
        std::vector keys{column_of(plan_.rolls() ? frames_.numbers : frames_.first_keys, count)};
        keys.insert(keys.end(), plan_.rolls() ? 0 : 1, column_of(frames_.second_keys, count));
        task.uses(STARPU_R, keys).scratch(kernels::sort_scratch(count));
        task.submit(step, [=](ops::Device device) {
            std::vector<kernels::SortColumn> columns;
            for (const Slice& key : keys) {
                columns.push_back({local(key), {INT64_MIN, INT64_MAX}});
            }
            kernels::sort_rows(columns, 0, count, local(sources), {}, device);
        });
        return sources;
    }

    void aggregate(Submission& step) {
        if (counts_.windows == 0) {
            return withdraw(step);
        }
        add_labels(step);
        for (const std::vector<Measure>& measures : plan_.measures) {
            evaluate(measures.front(), step);
        }
        compute(step);
        const Handle sources = result_order(step);
        for (std::size_t i = 0; i < results_.size(); ++i) {
            for (const Slice& chunk : table_.results[i]) {
                if (chunk.values != results_[i].values) {
                    gather_into(results_[i], sources, counts_.windows, chunk, JobKind::place, step);
                }
            }
        }
    }

    void check(Submission& /*step*/) {
        declined_ = std::ranges::any_of(faults_, [](const Shared<codelets::Faults>& faults) {
            return failure_in(faults.values().front(), {}, "").has_value();
        });
    }

    // Makes all results missing.
    void withdraw(Submission& step) {
        counts_.windows = 0;
        for (const ChunkedColumn& result : table_.results) {
            for (const Slice& chunk : result) {
                gather_into({nullptr, nullptr, {}, chunk.type}, nullptr, 0, chunk, JobKind::place,
                            step);
            }
        }
    }

    const TableHandles table_;
    const Plan& plan_;
    const Query& query_;
    const std::int64_t rows_;
    bool declined_ = false;

    std::vector<Slice> inputs_;
    Shared<kernels::Extent> extents_;
    kernels::Extent times_;
    WindowList windows_;
    OrderHandles order_;
    std::map<std::size_t, Slice> ordered_;
    Shared<kernels::Counts> counted_;
    kernels::Counts counts_;
    FrameHandles frames_;
    Handle searched_; // instead of those
    Shared<kernels::Extent> sizes_;
    Scratch scratch_;
    std::vector<Slice> results_; // as the table's, series by series
    std::vector<Shared<codelets::Faults>> faults_;
};

} // namespace

bool TableHandles::can_reside() const {
    return plan->sections.empty() && std::min(rows(), room()) > 0 &&
           std::max(rows(), room()) < kernels::most_rows;
}

std::size_t TableHandles::resident_bytes() const {
    constexpr std::size_t value = sizeof(double) + 1;
    const std::size_t besides = plan->query.keys > 0 ? 112 : 48; // for each row
    return 2 * value * (rows() * inputs.size() + room() * results.size()) +
           besides * std::max(rows(), room());
}

void submit_resident_table(const TableHandles& table, Submission& submission,
                           std::function<void(std::optional<std::int64_t>)> then) {
    auto graph = std::make_shared<std::optional<ResidentTable>>(table);
    submission.nest([&](Submission& own) { graph->value().take_step(0, own); },
                    [graph, then = std::move(then)](bool /*succeeded*/) {
                        const std::optional<std::int64_t> rows = graph->value().result_rows();
                        graph->reset();
                        then(rows);
                    });
}

} // namespace windrow::engine
