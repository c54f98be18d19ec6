#include "src/exec/resident/resident_table.hpp"

#include <map>

#include "src/exec/resident/device_formulas.hpp"
#include "src/exec/resident/device_windows.hpp"

namespace windrow::engine {
namespace {

using runtime::Handle;
using runtime::JobKind;
namespace kernels = ops::table;

std::vector<Slice> chosen(const std::vector<Slice>& columns, std::span<const std::size_t> places) {
    std::vector<Slice> some;
    for (const std::size_t place : places) {
        some.push_back(columns[place]);
    }
    return some;
}

Slice column_of(const Handle& words, std::int64_t count) {
    return {words, nullptr, {0, count}, Type::i64};
}

// Whether a device can run a plan's sections without the host.
bool suits_a_device(const Plan& plan) {
    const auto are_formulas = [](const std::vector<Derivation>& all) {
        return std::ranges::count(all, Derivation::Kind::formula, &Derivation::kind) ==
               std::ssize(all);
    };
    const std::vector<Section>& sections = plan.sections;
    return sections.empty() ||
           (sections.size() == 2 && sections[0].rowwise.derivations.empty() &&
            plan.at_rowwise.derivations.empty() && !sections[1].rowwise.filter &&
            are_formulas(sections[1].rowwise.derivations) &&
            (plan.rolls() ? plan.query.window.step == 1 : plan.query.on_table()) &&
            std::ranges::all_of(sections[0].table->steps,
                                [&](const Step& step) { return are_formulas(step.derivations); }));
}

class ResidentTable {
public:
    explicit ResidentTable(TableHandles table)
        : table_(std::move(table)), sections_(table_.plan->sections),
          plan_(sections_.empty() ? *table_.plan : *sections_[0].table), query_(plan_.query),
          rows_(table_.rows()) {
        using Own = ResidentTable;
        parts_ = {&Own::survey, &Own::order};
        for (const Step& step : plan_.steps) {
            if (step.windows) {
                parts_.insert(parts_.end(), {&Own::prepare, &Own::count, &Own::list, &Own::roll});
            } else {
                parts_.push_back(&Own::derive);
            }
        }
        parts_.insert(parts_.end(),
                      {&Own::prepare, &Own::count, &Own::list, &Own::aggregate, &Own::check});
    }

    void take_step(std::size_t step, Submission& submission) {
        if (step < parts_.size() && !declined_) {
            submission.nest(std::bind_front(parts_[step], this),
                            [this, step, &submission](bool succeeded) {
                                succeeded ? take_step(step + 1, submission) : withdraw(submission);
                            });
        }
    }

    std::optional<std::int64_t> result_rows() const {
        return declined_ ? std::nullopt : std::optional(count_);
    }

private:
    void survey(Submission& step) {
        for (const ChunkedColumn& input : table_.inputs) {
            inputs_.push_back(joined(input, step));
        }
        if (query_.at) {
            const Rowwise& other = table_.plan->at_rowwise;
            at_inputs_.assign(inputs_.end() - static_cast<std::int64_t>(other.given),
                              inputs_.end());
            at_.survey(query_, chosen(at_inputs_, other.outputs), table_.owners(), step);
        }
        inputs_ = sections_.empty() ? inputs_ : chosen(inputs_, sections_[0].rowwise.outputs);
        order_.survey(query_, {inputs_.begin() + std::ssize(plan_.columns), inputs_.end()}, rows_,
                      step);
    }

    void order(Submission& step) { declined_ = !order_.sort(step) || !at_.sort(step); }

    // A value column, one that a step has derived or, one past those, the time.
    const Slice& ordered(std::size_t column, Submission& step) {
        Slice& own = ordered_[column];
        if (!own.values && column < plan_.columns.size()) {
            own = order_.in_order(inputs_[column], step);
        } else if (!own.values) {
            order_.order_times(step);
            own = column_of(order_.times, rows_);
        }
        return own;
    }

    void prepare(Submission& step) {
        const Plan& own = step_ < plan_.steps.size() ? *plan_.steps[step_].windows : plan_;
        if (query_.timing && (own.query.window.over_time() ||
                              own.query.window.shape == Shape::bucket || query_.at)) {
            order_.order_times(step);
        }
        if (query_.at) {
            at_.order_times(step);
        }
        windows_ = std::make_unique<DeviceWindows>(own, order_, at_, plan_.ordered_values());
        windows_->prepare(step);
    }

    void count(Submission& step) {
        declined_ = windows_->declined();
        if (!declined_) {
            windows_->count(step);
        }
    }

    void list(Submission& step) {
        count_ = windows_->counted();
        declined_ = step_ == plan_.steps.size() &&
                    (count_ > table_.room() || (query_.window.fill && count_ > most_buckets));
        if (!declined_) {
            windows_->list(step);
        }
    }

    void derive(Submission& step) {
        for (const Derivation& derivation : plan_.steps[step_++].derivations) {
            std::vector<Slice> inputs;
            for (const std::size_t input : derivation.inputs) {
                inputs.push_back(ordered(input, step));
            }
            ordered_[derivation.output] = formulas_.derived(derivation, inputs, rows_, step);
        }
    }

    void roll(Submission& step) {
        const Step& own = plan_.steps[step_++];
        auto column = own.results.begin();
        for (const std::vector<Measure>& measures : own.windows->measures) {
            std::vector<Slice> results;
            for (const ResultKind& kind : measures.front().results()) {
                results.push_back(ordered_[*column++] = temporary_column(kind.type, count_, true));
            }
            evaluate(measures.front(), results, step);
        }
    }

    // Results that are in their order already, and that nothing reads, go straight to their handle.
    Slice room_for_result(const ResultKind& kind) const {
        if (!query_.then.empty() || !sections_.empty()) {
            return temporary_column(kind.type, count_, true);
        }
        const std::vector<Slice>& own = table_.results[results_.size()];
        return !order_.numbers && own.size() == 1 && table_.room() == count_
                   ? own.front()
                   : temporary_column(kind.type, count_, own.front().valid != nullptr);
    }

    void evaluate(const Measure& measure, const std::vector<Slice>& results, Submission& step) {
        std::vector<Slice> inputs;
        for (const std::size_t input : measure.inputs()) {
            inputs.push_back(ordered(input, step));
        }
        Task task = windows_->evaluate(measure, inputs, results, step);
        const Handle faults = measure.can_fail(rows_) ? formulas_.watched() : nullptr;
        task.arguments.faults = task.add(faults, STARPU_W);
        if (step.allows_cuda()) {
            scratch_.attach(task);
        }
        step.submit(task);
        step.fetch(faults);
    }

    void add_labels(Submission& step) {
        const std::int64_t count = count_;
        for (const Slice& key : order_.keys().first(plan_.rolls() ? 0 : query_.keys)) {
            const Slice to = temporary_column(ops::widened(key.type), count, true);
            KernelTask(JobKind::place, count)
                .uses(STARPU_R, {key.values, key.valid, windows_->frames().numbers})
                .uses(STARPU_W, {to})
                .submit(step, [this, key, to](ops::Device device) {
                    kernels::gather_keys(local(key), local(windows_->frames().numbers),
                                         local_target(to), device);
                });
            results_.push_back(to);
        }
        for (const Handle& label : {plan_.rolls() ? windows_->frames().numbers : nullptr,
                                    windows_->frames().starts, windows_->frames().ends}) {
            results_.insert(results_.end(), label ? 1 : 0, column_of(label, count));
        }
    }

    // The inputs of `then` that are not results: each rolling window's own row.
    std::vector<Slice> passed_inputs(Submission& step) {
        std::vector<Slice> passed;
        for (const std::size_t c : plan_.then.passed) {
            const std::int64_t count = count_;
            passed.push_back(windows_->one_a_row()
                                 ? ordered(c, step)
                                 : gathered(inputs_[c],
                                            windows_->frames().numbers
                                                ? windows_->frames().numbers
                                                : numbered(count, query_.window.step, step),
                                            count, JobKind::order, step));
        }
        return passed;
    }

    void compute_then(Submission& step) {
        std::vector<Slice> known = passed_inputs(step);
        known.insert(known.end(),
                     results_.end() + std::ssize(query_.then) - std::ssize(plan_.results),
                     results_.end());
        for (std::size_t index = 0; index < query_.then.size(); ++index) {
            const Type type = std::span(plan_.results).last(query_.then.size())[index].type;
            const auto bind = [this, index](const auto& arrays) {
                return plan_.then.formula(index, arrays, count_);
            };
            known.push_back(
                results_.emplace_back(formulas_.computed(known, type, count_, bind, step)));
        }
    }

    // The rows of a rolling window have a label there, which is not among its results.
    void compute_last_section(Submission& step) {
        results_.resize(plan_.rolls() ? 1 : results_.size());
        for (const std::size_t column : plan_.picks.value_or(std::vector<std::size_t>())) {
            Slice own = ordered(column, step);
            if (column < plan_.columns.size() && own.valid && ops::is_float(own.type)) {
                const Slice plain = temporary_column(own.type, rows_, false); // NaN is missing
                gather_into(std::exchange(own, plain), nullptr, rows_, plain, JobKind::place, step);
            }
            results_.push_back(own);
        }
        for (const std::size_t column : table_.plan->at_passed) {
            results_.push_back(at_.in_order(at_inputs_[column], step));
        }
        const Rowwise& last = sections_.back().rowwise;
        for (const Derivation& derivation : last.derivations) {
            results_.push_back(
                formulas_.derived(derivation, chosen(results_, derivation.inputs), count_, step));
        }
        results_ = chosen(results_, std::span(last.outputs).last(table_.results.size()));
    }

    // For each result row, which window it is. Null if they are in order.
    Handle result_order(Submission& step) const {
        const std::int64_t count = count_;
        const Handle numbers = (query_.at ? at_ : order_).numbers;
        if (plan_.rolls() ? !numbers : query_.keys == 0) {
            return nullptr;
        }
        Handle sources = temporary(count);
        KernelTask task(JobKind::place, count);
        task.uses(STARPU_W, {sources});
        if (windows_->one_a_row()) {
            task.uses(STARPU_R, {numbers}).submit(step, [=](ops::Device device) {
                kernels::invert(local(numbers), count, local(sources), device);
            });
            return sources;
        }
        std::vector keys{column_of(
            plan_.rolls() ? windows_->frames().numbers : windows_->frames().first_keys, count)};
        keys.insert(keys.end(), plan_.rolls() ? 0 : 1,
                    column_of(windows_->frames().second_keys, count));
        task.uses(STARPU_R, keys).scratch(kernels::sort_scratch(count));
        task.submit(step, [=](ops::Device device) {
            std::vector<kernels::SortColumn> columns;
            columns.reserve(keys.size());
            for (const Slice& key : keys) {
                columns.push_back({local(key), {INT64_MIN, INT64_MAX}});
            }
            kernels::sort_rows(columns, 0, count, local(sources), {}, device);
        });
        return sources;
    }

    void aggregate(Submission& step) {
        if (count_ == 0) {
            return withdraw(step);
        }
        add_labels(step);
        for (const std::vector<Measure>& measures : plan_.measures) {
            const std::vector<ResultKind>& kinds = measures.front().results();
            for (const ResultKind& kind : kinds) {
                results_.push_back(room_for_result(kind));
            }
            evaluate(measures.front(), {results_.end() - std::ssize(kinds), results_.end()}, step);
        }
        sections_.empty() ? compute_then(step) : compute_last_section(step);
        const Handle sources = result_order(step);
        for (std::size_t i = 0; i < results_.size(); ++i) {
            for (const Slice& chunk : table_.results[i]) {
                if (chunk.values != results_[i].values) {
                    gather_into(results_[i], sources, count_, chunk, JobKind::place, step);
                }
            }
        }
    }

    void check(Submission& /*step*/) { declined_ = formulas_.any_fault(); }

    // Makes all results missing.
    void withdraw(Submission& step) {
        count_ = 0;
        for (const ChunkedColumn& result : table_.results) {
            for (const Slice& chunk : result) {
                gather_into({nullptr, nullptr, {}, chunk.type}, nullptr, 0, chunk, JobKind::place,
                            step);
            }
        }
    }

    const TableHandles table_;
    const std::vector<Section>& sections_;
    const Plan& plan_; // of the table
    const Query& query_;
    const std::int64_t rows_;
    std::vector<void (ResidentTable::*)(Submission&)> parts_;
    bool declined_ = false;

    std::vector<Slice> inputs_;
    std::vector<Slice> at_inputs_;
    DeviceOrder order_;
    DeviceOrder at_;
    std::map<std::size_t, Slice> ordered_;
    std::size_t step_ = 0;                   // of the plan
    std::unique_ptr<DeviceWindows> windows_; // of that, or after the last of the table
    std::int64_t count_ = 0;                 // of those
    Scratch scratch_;
    std::vector<Slice> results_; // as the table's, series by series
    DeviceFormulas formulas_;
};

} // namespace

bool TableHandles::can_reside() const {
    return !plan->query.expire && suits_a_device(*plan) &&
           std::min({rows(), owners(), room()}) > 0 &&
           std::max({rows(), owners(), room()}) < kernels::most_rows;
}

std::size_t TableHandles::resident_bytes() const {
    constexpr std::size_t value = sizeof(double) + 1;
    const std::size_t besides = plan->query.keys > 0 ? 112 : 48; // for each row
    const std::size_t derived =
        plan->sections.empty() ? 0 : plan->sections[0].table->derived.size();
    const std::size_t other = plan->at_rowwise.given;
    return 2 * value *
               (rows() * (inputs.size() - other) + std::max(rows(), owners()) * derived +
                owners() * other + room() * results.size()) +
           besides * (std::max(rows(), room()) + (other > 0 ? owners() : 0));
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
