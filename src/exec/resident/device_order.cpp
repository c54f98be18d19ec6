#include "src/exec/resident/device_order.hpp"

namespace windrow::engine {

using runtime::JobKind;
namespace kernels = ops::table;

void DeviceOrder::survey(const Query& query, std::vector<Slice> labels, std::int64_t count,
                         Submission& step) {
    keys_ = query.keys;
    labels_ = std::move(labels);
    rows = count;
    if (labels_.empty()) {
        return;
    }
    extents_ = Shared(std::vector<kernels::Extent>(labels_.size()));
    KernelTask(JobKind::group, rows)
        .uses(STARPU_R, labels_)
        .uses(STARPU_W, {extents_.handle})
        .scratch(kernels::primitive_scratch(0))
        .submit(step, [this](ops::Device device) {
            auto* extent = local<kernels::Extent>(extents_.handle);
            for (const Slice& column : labels_) {
                kernels::survey(local(column), extent++, device);
            }
        });
    step.fetch(extents_.handle);
}

bool DeviceOrder::sort(Submission& step) {
    time_extent = labels_.size() > keys_ ? extents_.values().back() : time_extent;
    if (time_extent.gaps || time_extent.least == ops::min_time ||
        time_extent.most == ops::max_time) {
        return false;
    }
    if (keys_ == 0 && !time_extent.steps_back) {
        return true;
    }
    for (runtime::Handle* const array : {&series, &offsets, &first_numbers}) {
        *array = keys_ > 0 ? temporary(rows + 1) : nullptr;
    }
    numbers = temporary(rows);
    KernelTask(JobKind::order, rows)
        .uses(STARPU_R, labels_)
        .uses(STARPU_W, {numbers, series, offsets, first_numbers})
        .scratch(kernels::sort_scratch(rows))
        .submit(step, [this](ops::Device device) {
            std::vector<kernels::SortColumn> columns;
            while (columns.size() < keys_ + (time_extent.steps_back ? 1 : 0)) {
                columns.push_back(
                    {local(labels_[columns.size()]), extents_.values()[columns.size()]});
            }
            kernels::sort_rows(columns, keys_, rows, local(numbers),
                               {local(series), local(offsets), local(first_numbers)}, device);
        });
    return true;
}

Slice DeviceOrder::in_order(const Slice& column, Submission& step) const {
    return numbers ? gathered(column, numbers, rows, JobKind::order, step) : column;
}

void DeviceOrder::order_times(Submission& step) {
    times = times ? times : in_order(labels_.back(), step).values;
}

KernelTask& DeviceOrder::read_by(KernelTask& task) const {
    return task.uses(STARPU_R, {series, offsets, first_numbers, times, numbers});
}

kernels::OrderedTable DeviceOrder::table() const {
    return {
        rows, {local(series), local(offsets), local(first_numbers)}, local(times), local(numbers)};
}

} // namespace windrow::engine
