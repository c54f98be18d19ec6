// Short series share tasks, or need none. Long ones have all workers, one series after another.
#include "src/api/tables.hpp"
#include "src/api/tensors/calls.hpp"
#include "src/exec/column/panel.hpp"

namespace windrow::api {
namespace {

// Some neighbouring series, with a dense copy of each part that is not dense where it is.
class SeriesGroup {
public:
    // A cache line has that many values.
    static constexpr std::int64_t most = 8;

    SeriesGroup(const TensorCall& call, Span series) : call_(call), series_(series) {
        for_each_part([&](std::size_t index, const Strided& part) {
            if (!part.has_dense_series()) {
                copies_.resize(index + 1);
                copies_[index] = runtime::allocate(series.size() * part.series_bytes());
            }
        });
    }

    bool has_copies() const { return !copies_.empty(); }

    void gather(Span rows) const {
        for_each_part([&](std::size_t index, const Strided& part) {
            const Span own = rows.overlap({0, call_.inputs[call_.plan.order[index / 2]].rows});
            if (std::byte* const copy = own.empty() ? nullptr : copy_of(index)) {
                part.gather(series_, own, copy);
            }
        });
    }

    // Those of one table, in the plan's order.
    Batch inputs_of(std::int64_t number, bool at = false) const {
        const auto place = [&](std::size_t index, const Strided& part) {
            const std::byte* const copy = copy_of(index);
            return copy != nullptr ? copy + (number - series_.lo) * part.series_bytes()
                                   : part.series(number);
        };
        const std::span order = call_.plan.order_of(at);
        Batch batch;
        batch.columns.reserve(order.size());
        for (const std::size_t& input : order) {
            const auto& [type, rows, values, valid] = call_.inputs[input];
            const auto index = static_cast<std::size_t>(2 * (&input - call_.plan.order.data()));
            batch.rows = rows;
            batch.columns.push_back(
                Array::borrow(type, place(index, values), place(index + 1, valid)));
        }
        return batch;
    }

private:
    template <class Visit> void for_each_part(const Visit& visit) const {
        std::size_t index = 0;
        for (const std::size_t input : call_.plan.order) {
            visit(index++, call_.inputs[input].values);
            visit(index++, call_.inputs[input].valid);
        }
    }
    std::byte* copy_of(std::size_t index) const {
        return index < copies_.size() ? copies_[index].get() : nullptr;
    }

    const TensorCall& call_;
    Span series_;
    std::vector<runtime::Bytes> copies_;
};

template <class Visit> void for_each_stretch(Span all, std::int64_t length, const Visit& visit) {
    for (std::int64_t first = all.lo; first < all.hi; first += length) {
        visit(Span{first, std::min(first + length, all.hi)});
    }
}

void compute_series_here(const TensorCall& call, Span all) {
    for_each_stretch(all, SeriesGroup::most, [&](Span series) {
        const SeriesGroup group(call, series);
        group.gather({0, call.rows});
        for (std::int64_t s = series.lo; s < series.hi; ++s) {
            engine::compute_here(*call.plan.bound, group.inputs_of(s), call.results_of(s));
        }
    });
}

void compute_as_panel(const TensorCall& call, const engine::Placement& placement) {
    // No more than can be cancelled within a moment.
    constexpr std::int64_t most_task_rows = 1 << 22;
    const std::int64_t share =
        std::min(static_cast<std::int64_t>(engine::panel_share(call.series, call.rows)),
                 ops::divide_up(most_task_rows, call.rows));
    run_tasks(placement, [&](engine::Submission& submission) {
        for_each_stretch({0, call.series}, share, [&](Span series) {
            submission.run(
                runtime::JobKind::panel, series.size() * call.rows,
                [&call, series] { compute_series_here(call, series); }, series.lo);
        });
    });
}

void compute_in_turn(const TensorCall& call, const engine::StreamOptions& setup,
                     std::int64_t& result_rows) {
    constexpr std::int64_t gathered_values = 1 << 18; // by a task
    for_each_stretch({0, call.series}, SeriesGroup::most, [&](Span series) {
        const SeriesGroup group(call, series);
        run_tasks(setup.placement, [&](engine::Submission& submission) {
            for_each_stretch(
                {0, group.has_copies() ? std::max(call.rows, call.inputs.back().rows) : 0},
                gathered_values / series.size(), [&](Span rows) {
                    submission.run(runtime::JobKind::order, series.size() * rows.size(),
                                   [&group, rows] { group.gather(rows); });
                });
        });
        for (std::int64_t s = series.lo; s < series.hi; ++s) {
            compute_into(call.plan, {{group.inputs_of(s)}, {group.inputs_of(s, true)}},
                         call.results_of(s), setup, result_rows);
        }
    });
}

} // namespace

void compute_on_host(const TensorCall& call, std::int64_t& result_rows) {
    if (call.options.leaves_placement() &&
        engine::is_small_call(*call.plan.bound, call.rows, call.series)) {
        [[maybe_unused]] static const bool chose = (runtime::choose_simd(), true);
        return compute_series_here(call, {0, call.series});
    }
    runtime::Session session(call.options.device, runtime::Session::Use::call);
    session.set_busy(true);
    const engine::StreamOptions setup = call.options.stream();
    !call.plan.has_stages() && engine::is_panel(call.series, call.rows, setup)
        ? compute_as_panel(call, setup.placement)
        : compute_in_turn(call, setup, result_rows);
}

} // namespace windrow::api
