#include "src/lab/sweep/summary.hpp"

#include "src/lab/sweep/chart.hpp"

namespace windrow::lab::sweep {
namespace {

std::vector<Report::Column> columns_for(const Design& design) {
    std::size_t policy_width = std::string_view("policy").size();
    for (const std::string& policy : design.policies) {
        policy_width = std::max(policy_width, policy.size());
    }
    return {{"data", -8},        {"workers", -7},  {"policy", -static_cast<int>(policy_width)},
            {"partition", 10},   {"median_ms", 9}, {"min_ms", 9},
            {"max_ms", 9},       {"gb_per_s", 8},  {"cpu_tasks", 9},
            {"cuda_tasks", 10},  {"to_gpu_MB", 9}, {"from_gpu_MB", 11},
            {"calibrated", -10}, {"checksum", -16}};
}

std::string place_of(const Point& point) {
    const Setting& setting = point.setting;
    return fmt::format("{:016x} for {} data, workers {}, policy {} and partitions of {} rows",
                       point.checksum, setting.data_name(), setting.mix_name(), setting.policy,
                       point.typical.partition_rows);
}

} // namespace

Summary::Summary(const Workload& workload, const Design& design)
    : workload_(workload), design_(design), report_(columns_for(design)) {}

std::string Summary::add(const Point& point) {
    points_.push_back(point);
    const auto& [setting, timing, typical, calibrated, checksum] = point;
    const auto milliseconds = [](double seconds) { return fmt::format("{:.3f}", seconds * 1e3); };
    const auto megabytes = [](std::int64_t bytes) {
        return fmt::format("{:.1f}", static_cast<double>(bytes) / 1e6);
    };
    return report_.add({std::string(setting.data_name()), setting.mix_name(), setting.policy,
                        std::to_string(typical.partition_rows), milliseconds(timing.median),
                        milliseconds(timing.least), milliseconds(timing.most),
                        fmt::format("{:.2f}", workload_.rate(timing.median)),
                        std::to_string(typical.cpu_tasks), std::to_string(typical.cuda_tasks),
                        megabytes(typical.traffic.to_gpu), megabytes(typical.traffic.from_gpu),
                        !calibrated   ? "unused"
                        : *calibrated ? "yes"
                                      : "no",
                        fmt::format("{:016x}", checksum)});
}

std::string Summary::chart() const { return chart_svg(workload_, design_, points_); }

void Summary::check_agreement() const {
    for (const Point& point : points_) {
        if (point.checksum != points_.front().checksum) {
            throw Failure(Cause::system, "the results differ: their checksum is {}, but {}",
                          place_of(points_.front()), place_of(point));
        }
    }
}

} // namespace windrow::lab::sweep
