// The compute stage of a table that one device holds, and the faults of all its tasks.
#pragma once

#include "src/exec/resident/device_column.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

class DeviceFormulas {
public:
    using Bind = std::function<ops::Formula(const std::vector<Array>&)>;

    // A column of `type` from the formula that `bind` makes for the arrays of `inputs`.
    Slice computed(const std::vector<Slice>& inputs, Type type, std::int64_t rows, const Bind& bind,
                   Submission& step);
    // The derivation must outlive its task.
    Slice derived(const Derivation& derivation, const std::vector<Slice>& inputs, std::int64_t rows,
                  Submission& step);

    // For another task's codelets::Faults, which the caller fetches.
    const runtime::Handle& watched();
    // Once all tasks are done.
    bool any_fault() const;

private:
    std::vector<Shared<codelets::Faults>> faults_;
};

} // namespace windrow::engine
