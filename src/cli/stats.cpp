#include "src/cli/stats.hpp"

#include <cstdio>

#include <nlohmann/json.hpp>

#include "codelets/cpu/kernels.hpp"
#include "src/cli/process.hpp"
#include "src/runtime/profile.hpp"

namespace windrow::cli {
namespace {

using Json = nlohmann::ordered_json;

void print_table(const Json& values, const std::string& prefix) {
    for (const auto& item : values.items()) {
        const Json& value = item.value();
        if (value.is_object()) {
            print_table(value, prefix + item.key() + ".");
            continue;
        }
        const std::string text = value.is_string() ? value.get<std::string>()
                                 : value.is_number_float()
                                     ? fmt::format("{:.6f}", value.get<double>())
                                     : value.dump();
        std::fputs(fmt::format("{:<27} {}\n", prefix + item.key(), text).c_str(), stderr);
    }
}

} // namespace

Stats::Stats(const std::string& path) {
    if (path != "-") {
        file_.emplace(path);
    }
}

engine::Tally* Stats::begin() {
    begun_ = Clock::now();
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    return &tally_;
}

void Stats::report(std::int64_t rows, std::int64_t partition_rows,
                   const std::optional<Ranks>& ranks) {
    using Seconds = std::chrono::duration<double>;
    const auto of_all = [&](std::int64_t own) {
        if (ranks) {
            ranks->sum({&own, 1});
        }
        return own;
    };
    const runtime::Traffic traffic = runtime::take_traffic();
    const bool calibrated = of_all(tally_.all_predicted() ? 0 : 1) == 0;
    Json values = {
        {"rows", rows},
        {"policy", runtime::running_policy()},
        {"simd", ops::simd_target()},
        {"partition_rows", partition_rows},
        {"workers",
         {{"cpu", of_all(runtime::cpu_workers())}, {"cuda", of_all(runtime::cuda_workers())}}},
        {"tasks", {{"cpu", of_all(tally_.cpu_tasks)}, {"cuda", of_all(tally_.cuda_tasks)}}},
        {"seconds",
         {{"total", Seconds(Clock::now() - started_).count()},
          {"startup", Seconds(begun_ - started_).count()},
          {"kernels", static_cast<double>(of_all(tally_.nanoseconds)) * 1e-9}}},
        {"bytes_transferred",
         {{"to_gpu", of_all(traffic.to_gpu)}, {"from_gpu", of_all(traffic.from_gpu)}}},
        {"calibration", !runtime::policy_predicts() ? "not used by this policy"
                        : calibrated                ? "calibrated"
                                                    : "calibrating"},
    };
    if (ranks) {
        values["ranks"] = ranks->count;
        values["bytes_transferred"]["between_ranks"] = of_all(ranks->bytes_sent);
        if (!ranks->first) {
            return;
        }
    }
    if (file_) {
        file_->file().write(values.dump(2) + "\n");
    } else {
        print_table(values, "");
    }
}

void Stats::commit() {
    if (file_) {
        cli::commit(*file_);
    }
}

} // namespace windrow::cli
