// The lists of a sweep, and the points that they make.
#pragma once

#include <chrono>

#include "src/lab/simulation/machine.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::lab::sweep {

// Where the rows are before a run, and the results after it.
enum class Data { host, resident };

// Rates are rows a second, or one of these.
constexpr std::int64_t all_at_once = 0;
constexpr std::int64_t highest_rate = -1; // a stream that is fed as fast as it takes rows

struct Variable {
    std::string name;
    std::vector<std::string> values;
};

// Which workers and policies there are depends on the variables, so those lists are not here.
struct Design {
    std::vector<Variable> variables;
    std::vector<Data> data{Data::host};          // resident is skipped for a mix without a GPU
    std::vector<std::int64_t> partition_rows{0}; // 0 lets windrow choose
    std::vector<std::int64_t> rates{all_at_once};
    std::int64_t repeats = 5;
    std::optional<std::int64_t> warm_ups; // default: as many as the policy needs
    std::chrono::seconds timeout{30};
    std::optional<simulation::Machine> machine; // that is simulated
};

struct Setting {
    std::vector<std::string> values; // of the variables
    runtime::Mix mix = {};
    std::string policy = {};
    Data data = Data::host;
    std::int64_t partition_rows = 0;
    std::int64_t rate = all_at_once;

    std::string data_name() const { return data == Data::host ? "host" : "resident"; }
    std::string mix_name() const;
    std::string rate_name() const { return rate == highest_rate ? "max" : std::to_string(rate); }
    auto members() { return std::tie(values, mix, policy, data, partition_rows, rate); }
};

// Every combination of the variables' values.
std::vector<std::vector<std::string>> environments_of(const Design& design);
// Each as NAME=VALUE.
std::vector<std::string> assignments(const Design& design, const std::vector<std::string>& values);

std::vector<Setting> settings_of(const Design& design, const std::vector<std::string>& values,
                                 const std::vector<runtime::Mix>& mixes,
                                 const std::vector<std::string>& policies);
// In words, for a message.
std::string describe(const Design& design, const Setting& setting);

// The Device that uses all workers of a mix.
runtime::Device device_of(runtime::Mix mix);

} // namespace windrow::lab::sweep
