// The StarPU variables that a sweep varies.
#include <dlfcn.h>
#include <fnmatch.h>

#include <charconv>
#include <cmath>

#include <starpu.h>

#include "src/cli/process.hpp"
#include "src/cli/sweep.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {
namespace {

// StarPU takes a number for all others.
constexpr std::array text_variables{
    "STARPU_SCHED", "*_LIB",         "*_HOME",      "*_HOSTNAME*", "*_DIR",
    "*_FILE",       "*_PATH",        "*ID",         "*_DISK_SWAP", "*_DISK_SWAP_BACKEND",
    "STARPU_FXT_*", "*_INPUT",       "*NAME",       "*_PUSH",      "*_OPTIONS",
    "*_PROF_TOOL",  "*_PAPI_EVENTS", "*_MS_MASTER", "STARPU_SINK"};

// And these have a fraction.
constexpr std::array real_variables{"*_ALPHA",       "*_BETA",          "*_GAMMA",
                                    "*_IDLE_POWER",  "*_LEN_THRESHOLD", "*_OFFSET",
                                    "*_SELECTIVITY", "*_MULTIPLIER",    "*_TIME_SIZE"};

bool matches_any(std::span<const char* const> patterns, const std::string& name) {
    return std::ranges::any_of(
        patterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

template <class Number> bool is_amount(std::string_view text) {
    Number number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() && number >= 0 && std::isfinite(number);
}

// Its name would be among the library's strings, unless it has a device's number in it.
bool starpu_reads(const std::string& name) {
    Dl_info library{};
    std::string code;
    if (dladdr(dlsym(RTLD_DEFAULT, "starpu_init"), &library) != 0) {
        File::open(library.dli_fname).read_all([&](std::string_view piece) { code += piece; });
    }
    return code.empty() || name.find_first_of("0123456789") != name.npos ||
           code.find(name + '\0') != code.npos;
}

} // namespace

lab::sweep::Variable parse_variable(const std::string& text) {
    const std::size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    if (equals == text.npos || !name.starts_with("STARPU_") ||
        name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != name.npos) {
        throw Failure(Cause::usage,
                      "--env needs a StarPU variable and its values, such as STARPU_PREFETCH=0,1, "
                      "not '{}'",
                      text);
    }
    lab::sweep::Variable variable{name, split_list("--env " + name, {text.substr(equals + 1)})};
    const bool is_real = matches_any(real_variables, name);
    for (const std::string& value : variable.values) {
        if (!matches_any(text_variables, name) &&
            !(is_real ? is_amount<double>(value) : is_amount<std::int64_t>(value))) {
            throw Failure(Cause::usage, "--env {} needs {}numbers, 0 or more, not '{}'", name,
                          is_real ? "" : "whole ", value);
        }
    }
    return variable;
}

void check_variables(const SweepOptions& options) {
    const std::vector<lab::sweep::Variable>& variables = options.design.variables;
    double environments = 1;
    for (const auto& [name, values] : variables) {
        if (std::ranges::count(variables, name, &lab::sweep::Variable::name) > 1) {
            throw Failure(Cause::usage, "--env {} is given twice; list its values in one", name);
        }
        const bool counts =
            name == "STARPU_NCPU" || name == "STARPU_NCPUS" || name == "STARPU_NCUDA";
        if ((counts && !options.mixes.empty()) ||
            (name == "STARPU_SCHED" && !options.policies.empty())) {
            throw Failure(Cause::usage, "--env {} does not go with {}, which overrides it", name,
                          counts ? "--workers" : "--policies");
        }
        if (!counts && name != "STARPU_SCHED_LIB" && !options.design.machine &&
            !starpu_reads(name)) {
            notice(fmt::format("warning: this StarPU does not seem to read {}", name));
        }
        environments *= static_cast<double>(values.size());
    }
    if (constexpr int most = 10'000; environments > most) {
        throw Failure(Cause::usage, "--env makes more than {} combinations", most);
    }
}

} // namespace windrow::cli
