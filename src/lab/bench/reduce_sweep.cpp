#include <bit>

#include <fmt/format.h>

#include "src/lab/bench/benchmarks.hpp"
#include "src/lab/bench/host.hpp"
#include "src/lab/bench/machine.hpp"
#include "src/lab/bench/rig.hpp"
#include "src/lab/report.hpp"

namespace windrow::lab::bench {
namespace {

// A line of a workload's table.
struct Contender {
    Way way;
    bool transfers; // the rows start in host memory, and the total ends there
    std::vector<std::string> cells;

    Place place() const {
        return !needs_gpu(way) ? Place::cores : transfers ? Place::gpu : Place::resident;
    }
};

std::vector<Contender> contenders_for(Workload workload, const std::vector<Way>& ways) {
    std::vector<Contender> all;
    for (const bool transfers : {false, true}) {
        for (const Way way : ways) {
            if (applies(way, workload) && (needs_gpu(way) || !transfers)) {
                all.push_back(
                    {way, transfers, {name_among(way_names, way), transfers ? "yes" : "no"}});
            }
        }
    }
    return all;
}

Work work_of(Workload workload, std::int64_t rows) {
    constexpr std::array types{Type::i32, Type::u32, Type::f32, Type::f32};
    const bool abcd = workload == Workload::max_abcd;
    return {{.type = types.at(static_cast<int>(workload)), .rows = rows, .abcd = abcd},
            abcd ? Aggregate::max : Aggregate::sum};
}

// The baselines on one workload at one size.
class Baselines {
public:
    Baselines(Rig& rig, Workload workload, const Work& work)
        : gpu_(rig.gpu()), workload_(workload), data_(work.data), inputs_(rig.inputs_of(work)),
          expected_(recompute(work, inputs_, 0)) {
        // Each addition, in whatever order, may lose 2^-53 of the sum of the magnitudes. That is
        // 1/256 of windrow's tolerance.
        expected_.tolerance *= std::max(static_cast<double>(data_.rows) / 256, 1.0);
        if (data_.rows == 0) {
            expected_.value = data_.abcd ? Greatest::identity() : 0;
        }
    }

    Outcome measure(const Contender& contender, const Repeats& repeats) {
        const Array total = Array::allocate(ops::widened(data_.type), 1);
        std::fill_n(total.values.get(), total_bytes, poison);
        const Timing timing =
            needs_gpu(contender.way)
                ? time_on_gpu(contender, total.values.get(), repeats)
                : repeats.time([&, reduction = reduction_at(host_rows())] {
                      reduce_on_host(contender.way, reduction, total.values.get());
                  });
        return {timing, expected_.fault_in(total, 0)};
    }

private:
    static constexpr std::size_t total_bytes = 8;

    const std::byte* host_rows() const { return inputs_.front().values.get(); }

    Reduction reduction_at(const std::byte* rows) const {
        Reduction reduction{workload_, data_.rows, {}};
        for (int column = 0; column < data_.columns(); ++column) {
            reduction.columns.at(column) = rows + column * data_.rows * ops::size_of(data_.type);
        }
        return reduction;
    }

    Timing time_on_gpu(const Contender& contender, std::byte* total, const Repeats& repeats) {
        const auto send = [&] { gpu_->copy(gpu_rows_.get(), host_rows(), data_.value_bytes()); };
        const auto fetch = [&] { gpu_->copy(total, gpu_total_.get(), total_bytes); };
        if (!gpu_total_) {
            gpu_rows_ = gpu_->allocate(data_.value_bytes());
            gpu_total_ = gpu_->allocate(total_bytes);
            send();
        }
        gpu_->copy(gpu_total_.get(), total, total_bytes);
        const Reduction reduction = reduction_at(gpu_rows_.get());
        const auto reduce = [&] { gpu_->reduce(contender.way, reduction, gpu_total_.get()); };
        if (contender.transfers) {
            return repeats.time([&] {
                send();
                reduce();
                fetch();
            });
        }
        const Timing timing = repeats.time(reduce);
        fetch();
        return timing;
    }

    Gpu* gpu_;
    Workload workload_;
    Data data_;
    std::vector<Array> inputs_;
    Expected expected_;
    runtime::Bytes gpu_rows_;
    runtime::Bytes gpu_total_;
};

std::string table_of(const std::vector<Contender>& contenders,
                     const std::vector<std::int64_t>& sizes) {
    std::vector<Report::Column> columns{{"way", -13}, {"transfers", -9}};
    for (const std::uint64_t rows : sizes) {
        const std::string name = rows >= 1024 && std::has_single_bit(rows)
                                     ? fmt::format("2^{}", std::countr_zero(rows))
                                     : std::to_string(rows);
        columns.push_back({name, std::max(static_cast<int>(name.size()), 7)});
    }
    Report table(columns);
    std::string text = table.heading();
    for (const Contender& contender : contenders) {
        text += table.add(contender.cells);
    }
    return text;
}

} // namespace

Findings run_reduce_sweep(const ReduceSweep& sweep, const Settings& settings) {
    const auto label = [](Workload workload, std::int64_t rows) {
        return fmt::format("{} of {} rows", name_among(workload_names, workload), rows);
    };
    const std::int64_t most_rows = *std::max_element(sweep.rows.begin(), sweep.rows.end());
    for (const Workload workload : sweep.workloads) {
        for (const Contender& contender : contenders_for(workload, sweep.ways)) {
            check_room(
                {label(workload, most_rows), contender.place(), work_of(workload, most_rows)});
        }
    }
    const Repeats repeats = Repeats{.least = 1, .seconds = 0.05}.unless_fixed(settings.repeats);
    Rig rig;
    std::vector<Report::Column> columns;
    for (const char* name : {"workload", "way", "transfers", "rows", "seconds", "least_seconds",
                             "most_seconds", "gb_per_s", "check"}) {
        columns.push_back({name, 0});
    }
    Report all(columns);
    Findings findings;
    settings.print(describe_machine());

    for (const Workload workload : sweep.workloads) {
        const std::string name = name_among(workload_names, workload);
        std::vector<Contender> contenders = contenders_for(workload, sweep.ways);
        if (contenders.empty()) {
            continue;
        }
        for (const std::int64_t rows : sweep.rows) {
            const Work work = work_of(workload, rows);
            Baselines baselines(rig, workload, work);
            for (Contender& contender : contenders) {
                const auto [timing, fault] =
                    contender.way == Way::windrow_cores || contender.way == Way::windrow_gpu
                        ? rig.measure(contender.place(), work, repeats)
                        : baselines.measure(contender, repeats);
                const double speed = gigabytes_per_second(work.data.value_bytes(), timing.median);
                const std::string verdict = findings.note(
                    fmt::format("{} by {}{}", label(workload, rows), contender.cells[0],
                                contender.transfers ? " with transfers" : ""),
                    fault);
                const auto text = [](double number) { return fmt::format("{:.6g}", number); };
                all.add({name, contender.cells[0], contender.cells[1], std::to_string(rows),
                         text(timing.median), text(timing.least), text(timing.most), text(speed),
                         verdict});
                contender.cells.push_back(fault.empty() ? fmt::format("{:.2f}", speed) : verdict);
            }
        }
        settings.print(fmt::format("\n{}: GB/s by number of rows\n{}", name,
                                   table_of(contenders, sweep.rows)));
    }
    findings.csv = all.csv();
    return findings;
}

} // namespace windrow::lab::bench
