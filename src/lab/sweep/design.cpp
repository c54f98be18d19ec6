#include "src/lab/sweep/design.hpp"

#include <fmt/ranges.h>

namespace windrow::lab::sweep {

std::string Setting::mix_name() const { return fmt::format("{}+{}", mix.cpus, mix.gpus); }

std::vector<std::vector<std::string>> environments_of(const Design& design) {
    std::vector<std::vector<std::string>> all{{}};
    for (const Variable& variable : design.variables) {
        std::vector<std::vector<std::string>> longer;
        for (const std::vector<std::string>& values : all) {
            for (const std::string& value : variable.values) {
                longer.emplace_back(values).push_back(value);
            }
        }
        all = std::move(longer);
    }
    return all;
}

std::vector<std::string> assignments(const Design& design, const std::vector<std::string>& values) {
    std::vector<std::string> all;
    all.reserve(values.size());
    for (const Variable& variable : design.variables) {
        all.push_back(variable.name + "=" + values.at(all.size()));
    }
    return all;
}

std::vector<Setting> settings_of(const Design& design, const std::vector<std::string>& values,
                                 const std::vector<runtime::Mix>& mixes,
                                 const std::vector<std::string>& policies) {
    std::vector<Setting> settings;
    for (const runtime::Mix mix : mixes) {
        for (const std::string& policy : policies) {
            for (const Data data : design.data) {
                for (const std::int64_t rows : design.partition_rows) {
                    for (const std::int64_t rate : design.rates) {
                        settings.push_back({values, mix, policy, data, rows, rate});
                    }
                }
            }
        }
    }
    std::erase_if(settings,
                  [](const Setting& one) { return one.data != Data::host && one.mix.gpus == 0; });
    return settings;
}

std::string describe(const Design& design, const Setting& setting) {
    std::vector<std::string> parts = assignments(design, setting.values);
    parts.insert(parts.begin(), {setting.data_name() + " data", "workers " + setting.mix_name(),
                                 "policy " + setting.policy});
    if (setting.partition_rows > 0) {
        parts.push_back(fmt::format("partitions of {} rows", setting.partition_rows));
    }
    if (setting.rate != all_at_once) {
        parts.push_back("rate " + setting.rate_name());
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

runtime::Device device_of(runtime::Mix mix) {
    using runtime::Device;
    return mix.gpus == 0 ? Device::cpu : mix.cpus == 0 ? Device::cuda : Device::all;
}

} // namespace windrow::lab::sweep
