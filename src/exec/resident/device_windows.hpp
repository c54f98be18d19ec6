// The bounds and aggregate stages of a table that one device holds whole, for one kind of window.
// Each call but `evaluate` must wait for the tasks of the one before.
#pragma once

#include "src/exec/resident/device_order.hpp"
#include "src/exec/resident/window_list.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// The handles of ops::table::FrameArrays.
struct FrameHandles {
    runtime::Handle segments, ranges, current, numbers, first_keys, second_keys, starts, ends;

    ops::table::FrameArrays arrays() const;
};

class DeviceWindows {
public:
    // It keeps the references. `time_input` is the column that stands for the time in measures.
    // `at` counts only if the plan's windows lie at its rows.
    DeviceWindows(const Plan& plan, const DeviceOrder& order, const DeviceOrder& at,
                  std::size_t time_input)
        : plan_(plan), query_(plan.query), order_(order), owners_(query_.at ? at : order),
          time_input_(time_input) {}

    bool one_a_row() const { return plan_.rolls() && query_.window.step == 1; }

    void prepare(Submission& step);
    // Whether only a TableGraph can list them.
    bool declined() const { return !windows_; }
    void count(Submission& step);
    std::int64_t counted();
    void list(Submission& step);
    const FrameHandles& frames() const { return frames_; }

    // The task of a measure, but for its faults and its scratch.
    Task evaluate(const Measure& measure, const std::vector<Slice>& inputs,
                  const std::vector<Slice>& results, Submission& step) const;

private:
    bool slides() const;
    ops::table::OrderedTable table() const;
    KernelTask reader(std::int64_t size) const;
    void allocate_frames();
    void list_at(ops::Device device) const;
    std::optional<Span> searched_reach() const;
    void search(Span reach, Submission& step);

    const Plan& plan_;
    const Query& query_;
    const DeviceOrder& order_;
    const DeviceOrder& owners_; // the rows that open the windows
    std::size_t time_input_;
    std::optional<WindowList> windows_;
    runtime::Handle opened_;
    runtime::Handle filled_;
    Shared<ops::table::Counts> counted_;
    ops::table::Counts counts_;
    FrameHandles frames_;
    runtime::Handle searched_; // instead of those
    Shared<ops::table::Extent> sizes_;
};

// `count` multiples of `stride`, from 0.
runtime::Handle numbered(std::int64_t count, std::int64_t stride, Submission& step);

} // namespace windrow::engine
