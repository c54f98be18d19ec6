// bench and bench reduce: their options, and which of their work this machine runs.
#include <bit>

#include "src/cli/bench_cases.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/declare.hpp"
#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/lab/bench/benchmarks.hpp"
#include "src/lab/bench/machine.hpp"

namespace windrow::cli {
namespace {

struct BenchOptions {
    std::vector<std::string> cases;
    std::optional<Suite> suite;
    std::int64_t bytes = 0;
    bool reduces = false;
    lab::bench::ReduceSweep sweep;
    std::int64_t repeats = 0;
    runtime::Device device = runtime::Device::automatic;
    std::optional<std::string> csv;
};

// What both commands do around their measurements.
class BenchRun {
public:
    explicit BenchRun(const BenchOptions& options) : options_(options) {
        check_overwrites({}, "-", {{"--csv", options.csv}});
        if (options.csv) {
            csv_.emplace(*options.csv);
        }
        runtime_ = options.device == runtime::Device::automatic ? start_everything(why_no_gpu_)
                                                                : start_runtime(options.device);
    }

    // Drops the `items` that --device rules out, or that need a GPU when there is none.
    template <class Item>
    void keep_runnable(std::vector<Item>& items, std::string_view kind, const auto& uses_cores,
                       const auto& uses_gpu) const {
        const runtime::Device device = options_.device;
        std::erase_if(items, [&](const Item& item) {
            return (device == runtime::Device::cpu && uses_gpu(item)) ||
                   (device == runtime::Device::cuda && uses_cores(item));
        });
        if (items.empty()) {
            throw Failure(Cause::usage, "--device rules out all of the {}", kind);
        }
        if (runtime::cuda_workers() == 0 && std::erase_if(items, uses_gpu) > 0) {
            if (items.empty()) {
                throw Failure(Cause::system, "{}", why_no_gpu_);
            }
            notice(fmt::format("skipped the {} that need a GPU: {}", kind, why_no_gpu_));
        }
    }

    lab::bench::Settings settings() const {
        return {options_.repeats, [quiet = options_.csv == "-"](const std::string& text) {
                    if (!quiet) {
                        print(text);
                    }
                }};
    }

    void finish(const lab::bench::Findings& findings) {
        if (csv_) {
            csv_->file().write(findings.csv);
            commit(*csv_);
        }
        std::for_each(findings.faults.begin(), findings.faults.end(), notice);
        if (!findings.faults.empty()) {
            throw Failure(Cause::data, "measurements with a wrong result: {}",
                          findings.faults.size());
        }
    }

private:
    const BenchOptions& options_;
    std::optional<io::OutputFile> csv_;
    std::string why_no_gpu_;
    std::unique_ptr<runtime::Runtime> runtime_;
};

// 4 GiB, or what leaves room for results, and a second copy of those.
std::int64_t usual_bench_bytes() {
    return std::bit_floor(std::min<std::uint64_t>(lab::bench::least_memory() / 12, 4ULL << 30));
}

void run_bench_cases(const BenchOptions& options) {
    using lab::bench::Place;
    std::vector<std::string> texts;
    if (options.suite || options.cases.empty()) {
        texts = cases_in(options.suite.value_or(Suite::basic));
    }
    texts.insert(texts.end(), options.cases.begin(), options.cases.end());

    BenchRun bench(options);
    auto cases = parse_cases(texts, options.bytes > 0 ? options.bytes : usual_bench_bytes());
    bench.keep_runnable(
        cases, "cases",
        [](const auto& test) { return test.place == Place::cores || test.place == Place::both; },
        [](const auto& test) { return test.place != Place::cores; });
    bench.finish(lab::bench::run_beside_ceilings(cases, bench.settings()));
}

void run_bench_reduce(const BenchOptions& options) {
    BenchRun bench(options);
    lab::bench::ReduceSweep sweep = options.sweep;
    if (sweep.rows.empty()) {
        constexpr std::int64_t widest_row = 4 * sizeof(float);
        for (std::int64_t rows = 1 << 10; rows * widest_row <= usual_bench_bytes(); rows *= 8) {
            sweep.rows.push_back(rows);
        }
    }
    bench.keep_runnable(sweep.ways, "ways", std::not_fn(lab::bench::needs_gpu),
                        lab::bench::needs_gpu);
    if (sweep.ways == std::vector{lab::bench::Way::snapshot} &&
        std::ranges::count(sweep.workloads, lab::bench::Workload::max_abcd) == 0) {
        throw Failure(Cause::usage, "the way snapshot applies only to the workload max-abcd");
    }
    bench.finish(lab::bench::run_reduce_sweep(sweep, bench.settings()));
}

void add_measuring_options(const Options& options, BenchOptions& to) {
    options.count("--repeats",
                  "Timed runs of each measurement; default: 21, or fewer if it is slow", 1,
                  to.repeats);
    add_device(options, to.device);
    options.value("--csv", "FILE", "Also write the measurements here; - replaces the table",
                  [&](const std::string& path) {
                      if (path.empty()) {
                          throw Failure(Cause::usage, "--csv needs a file name");
                      }
                      to.csv = path;
                  });
}

// An option that picks some of `names`, which are those of the enumerators. The default is all.
template <class Enum>
void add_subset(const Options& options, const std::string& name,
                const std::initializer_list<std::string_view>& names, std::vector<Enum>& to) {
    for (std::size_t i = 0; i < names.size(); ++i) {
        to.push_back(static_cast<Enum>(i));
    }
    options.repeated(name, "A,B", fmt::format("Default: all of {}", fmt::join(names, ", ")),
                     [name, &names, &to](const std::vector<std::string>& lists) {
                         to.clear();
                         for (const std::string& text : split_list(name, lists)) {
                             to.push_back(parse_choice<Enum>(name, text, names));
                         }
                     });
}

void add_bench_reduce(CLI::App& bench, BenchOptions& to) {
    const Options options(bench, "reduce", "Compare the classic ways to reduce with windrow's",
                          "Example: windrow bench reduce --rows 1e6,2^28 --ways openmp,cub");
    options.repeated("--rows", "N,M", "Default: 2^10, 2^13, ..., 2^28, as far as memory allows",
                     [&](const std::vector<std::string>& lists) {
                         for (const std::string& text : split_list("--rows", lists)) {
                             to.sweep.rows.push_back(parse_count("--rows", text, 0));
                         }
                     });
    add_subset(options, "--ways", lab::bench::way_names, to.sweep.ways);
    add_subset(options, "--workloads", lab::bench::workload_names, to.sweep.workloads);
    add_measuring_options(options, to);
    options.command().callback([&] { to.reduces = true; });
}

} // namespace

Command add_bench(CLI::App& app) {
    const auto chosen = std::make_shared<BenchOptions>();
    BenchOptions& to = *chosen;
    const Options options(
        app, "bench", "Measure the machine's ceilings, and windrow beside them",
        fmt::format("A case is PLACE:AGGREGATE[:TYPE][:w=WIDTH|:every=ROWS][:missing][:abcd]"
                    "[:size=SIZE].\nPlaces: {}. Aggregates: {}.\n"
                    "Example: windrow bench cores,resident:mean,std:w=16,1000 --size 1G",
                    fmt::join(lab::bench::place_names, ", "),
                    fmt::join(lab::bench::aggregate_names, ", ")));
    options.command().add_option("CASE", to.cases, "What to time; default: the basic suite");
    options.value("--suite", "NAME", "basic or full", [&](const std::string& text) {
        to.suite = parse_choice<Suite>("--suite", text, {"basic", "full"});
    });
    options.value("--size", "SIZE", "Of a case's values; default: 4G, or less to suit the memory",
                  [&](const std::string& text) { to.bytes = parse_case_size("--size", text); });
    add_measuring_options(options, to);
    add_bench_reduce(options.command(), to);

    return [chosen] {
        if (!chosen->reduces) {
            run_bench_cases(*chosen);
        } else if (chosen->cases.empty() && !chosen->suite && chosen->bytes == 0) {
            run_bench_reduce(*chosen);
        } else {
            throw Failure(Cause::usage, "bench reduce takes no case, --suite or --size; see "
                                        "'windrow bench reduce --help'");
        }
    };
}

} // namespace windrow::cli
