#include "src/exec/resident/device_windows.hpp"

#include "codelets/codelet.hpp"
#include "codelets/cuda/time_ranges.hpp"
#include "config.h"

namespace windrow::engine {
namespace {

using runtime::Handle;
using runtime::JobKind;
namespace kernels = ops::table;

void search_here([[maybe_unused]] const ops::TimeSearch& search,
                 [[maybe_unused]] ops::Device device) {
#ifdef WINDROW_CUDA
    ops::search_on_cuda(search, device);
#endif
}

} // namespace

Handle numbered(std::int64_t count, std::int64_t stride, Submission& step) {
    Handle numbers = temporary(count);
    KernelTask(JobKind::order, count)
        .uses(STARPU_W, {numbers})
        .submit(step, [=](ops::Device device) {
            kernels::fill_steps(local(numbers), count, 0, stride, device);
        });
    return numbers;
}

kernels::FrameArrays FrameHandles::arrays() const {
    return {local<ops::Segment>(segments),
            local<Span>(ranges),
            local(current),
            local(numbers),
            local(first_keys),
            local(second_keys),
            local(starts),
            local(ends)};
}

kernels::OrderedTable DeviceWindows::table() const {
    kernels::OrderedTable own = owners_.table();
    own.opened = local(opened_);
    own.filled = local<Span>(filled_);
    return own;
}

KernelTask DeviceWindows::reader(std::int64_t size) const {
    KernelTask task(JobKind::bounds, size);
    return owners_.read_by(task);
}

// Whether its operators have the kernels of a plain column.
bool DeviceWindows::slides() const {
    return std::ranges::all_of(plan_.measures, [](const std::vector<Measure>& own) {
        return std::ranges::all_of(
            passes_of(own.front().arguments()),
            [](const codelets::Pass& pass) { return pass.op.cpu.evaluate != nullptr; });
    });
}

void DeviceWindows::prepare(Submission& step) {
    const auto work = [this] { windows_ = list_window(query_, owners_.time_extent, order_.rows); };
    const bool zoned = query_.timing && query_.timing->zone;
    zoned ? step.run(JobKind::bounds, order_.rows / 16, work) : work();
}

void DeviceWindows::count(Submission& step) {
    const std::int64_t rows = owners_.rows;
    counts_.windows = query_.window.output_count(rows);
    if (!query_.on_table() || (one_a_row() && query_.keys == 0)) {
        return;
    }
    opened_ = one_a_row() ? nullptr : temporary(rows);
    filled_ = query_.window.fill ? temporary(query_.keys > 0 ? rows : 1, sizeof(Span)) : nullptr;
    counted_ = Shared(std::vector<kernels::Counts>(1));
    const WindowList& list = windows_.value();
    reader(rows)
        .uses(STARPU_R, {list.handle()})
        .uses(STARPU_W, {opened_, filled_, counted_.handle})
        .scratch(kernels::primitive_scratch(rows))
        .submit(step, [this, &list](ops::Device device) {
            kernels::count_windows(table(), list.local_kind(),
                                   local<kernels::Counts>(counted_.handle), device);
        });
    step.fetch(counted_.handle);
}

std::int64_t DeviceWindows::counted() {
    counts_ = counted_.handle ? counted_.values().front() : counts_;
    return counts_.windows;
}

void DeviceWindows::allocate_frames() {
    const auto words = [&](bool needed) { return needed ? temporary(counts_.windows) : nullptr; };
    const bool by_keys = query_.keys > 0 && !plan_.rolls();
    const bool buckets = query_.window.shape == Shape::bucket;
    const bool ruled = one_a_row() && !query_.window.over_time() && !plan_.needs_rows && !query_.at;
    frames_ = {temporary(counts_.series, sizeof(ops::Segment)),
               ruled ? nullptr : temporary(counts_.windows, sizeof(Span)),
               words(plan_.ranks),
               words(by_keys || (plan_.rolls() && !one_a_row())),
               words(by_keys),
               words(by_keys),
               words(buckets),
               words(buckets)};
}

// The times in the window of a row at time 0, if the tuned search can find all windows.
std::optional<Span> DeviceWindows::searched_reach() const {
    const auto* const rolling = std::get_if<kernels::RollingTimes>(&windows_.value().kind);
    const auto reads_time = [&](const std::vector<Measure>& own) {
        return std::ranges::count(own.front().inputs(), time_input_) > 0;
    };
    if (rolling == nullptr || query_.at || rolling->ends.varies() || !one_a_row() ||
        order_.numbers || plan_.needs_rows || !query_.custom.empty() ||
        order_.rows > ops::most_searched_rows || !slides() ||
        std::ranges::any_of(plan_.measures, reads_time)) {
        return std::nullopt;
    }
    const Span near{-ops::farthest_time + 1, ops::farthest_time};
    const Span reach = rolling->ends.around(rolling->clock, 0);
    return near.holds(reach) &&
                   near.holds(Span{owners_.time_extent.least, owners_.time_extent.most + 1})
               ? std::optional(reach)
               : std::nullopt;
}

void DeviceWindows::search(Span reach, Submission& step) {
    searched_ = temporary(order_.rows, sizeof(ops::ListedRange));
    reader(order_.rows).uses(STARPU_W, {searched_}).submit(step, [this, reach](ops::Device device) {
        search_here({local(order_.times), order_.rows, reach, local<ops::ListedRange>(searched_)},
                    device);
    });
}

void DeviceWindows::list_at(ops::Device device) const {
    const auto keys_of = [](const DeviceOrder& table) {
        std::vector<ops::Piece> keys;
        std::ranges::transform(table.keys(), std::back_inserter(keys),
                               [](const Slice& key) { return local(key); });
        return keys;
    };
    const kernels::Windows kind = windows_.value().local_kind();
    const auto* const rolling = std::get_if<kernels::RollingTimes>(&kind);
    kernels::list_windows_at(order_.table(), {table(), keys_of(owners_), keys_of(order_)},
                             Calendar(query_.clock()).window_at(query_.window),
                             rolling != nullptr ? rolling->clock
                                                : ops::Clock<kernels::ListedZone>{},
                             counts_, frames_.arrays(), device);
}

void DeviceWindows::list(Submission& step) {
    if (counted() == 0 || plan_.picks || (!query_.on_table() && slides())) {
        return;
    }
    if (const auto reach = searched_reach(); reach && step.placement().stay_on_gpu) {
        return search(*reach, step);
    }
    allocate_frames();
    // Order statistics choose their method by the longest window.
    sizes_ = Shared(std::vector<kernels::Extent>(plan_.needs_rows ? 1 : 0));
    const WindowList& list = windows_.value();
    const auto& [segments, ranges, current, numbers, firsts, seconds, starts, ends] = frames_;
    KernelTask task = reader(counts_.windows);
    if (query_.at) {
        order_.read_by(task);
        for (const DeviceOrder* const of : {&order_, &owners_}) {
            task.uses(STARPU_R, std::vector(of->keys().begin(), of->keys().end()));
        }
    }
    task.uses(STARPU_R, {list.handle(), opened_, filled_})
        .uses(STARPU_W,
              {segments, ranges, current, numbers, firsts, seconds, starts, ends, sizes_.handle})
        .scratch(kernels::primitive_scratch(0))
        .submit(step, [this, &list](ops::Device device) {
            query_.at ? list_at(device)
                      : kernels::list_windows(table(), list.local_kind(), counts_, frames_.arrays(),
                                              device);
            if (sizes_.handle) {
                kernels::survey_ranges(frames_.arrays().ranges, counts_.windows,
                                       local<kernels::Extent>(sizes_.handle), device);
            }
        });
    step.fetch(sizes_.handle);
}

Task DeviceWindows::evaluate(const Measure& measure, const std::vector<Slice>& inputs,
                             const std::vector<Slice>& results, Submission& step) const {
    const std::int64_t rows = order_.rows;
    Task task{measure.arguments(), {}};
    task.arguments.spans[0] = {0, rows};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        task.read(i, {inputs[i]});
    }
    task.write(query_.window.ranges(rows), {0, counts_.windows}, results);
    if (searched_) {
        // For all that is known here, each window may hold any rows.
        task.arguments.ranges = {-ops::endless / 2, 1, ops::endless, rows};
        task.arguments.listed = task.add(searched_, STARPU_R);
    } else if (frames_.segments) {
        const std::int64_t longest = sizes_.handle
                                         ? sizes_.values().front().most
                                         : std::min(query_.window.ranges(rows).width, rows);
        codelets::SegmentBuffers& table = task.arguments.table;
        task.arguments.stage = codelets::Stage::segments;
        table.shape = {rows, counts_.series, 0, counts_.windows, longest};
        table.segments = task.add(frames_.segments, STARPU_R);
        table.ranges = task.add(frames_.ranges, STARPU_R);
        table.current = task.add(frames_.current, STARPU_R);
        if (codelets::names_rows(task.arguments)) {
            table.numbers =
                task.add(order_.numbers ? order_.numbers : numbered(rows, 1, step), STARPU_R);
        }
    }
    return task;
}

} // namespace windrow::engine
