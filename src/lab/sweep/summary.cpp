#include "src/lab/sweep/summary.hpp"

#include <map>

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "config.h"
#include "src/lab/sweep/ranking.hpp"

namespace windrow::lab::sweep {
namespace {

using Cells = std::vector<Report::Cell>;

std::string milliseconds(double seconds) { return fmt::format("{:.3f}", seconds * 1e3); }

std::string status_name(Status status) {
    return status == Status::ok ? "ok" : status == Status::hung ? "hung" : "failed";
}

// The columns that both tables have.
class SharedColumns {
public:
    SharedColumns(const Design& design, const Subject& subject)
        : design_(design), subject_(subject) {}

    Cells setting(const Point& point) const {
        const Setting& setting = point.setting;
        const std::int64_t rows = point.repeats.empty()
                                      ? setting.partition_rows
                                      : point.repeats.front().queries.front().partition_rows;
        Cells cells{{"data", setting.data_name(), true},
                    {"workers", setting.mix_name(), true},
                    {"policy", setting.policy, true},
                    {"partition", rows > 0 ? std::to_string(rows) : "auto"}};
        for (std::size_t v = 0; v < setting.values.size(); ++v) {
            cells.push_back({design_.variables[v].name, setting.values[v], true});
        }
        if (setting.rate != all_at_once) {
            cells.push_back({"rate", setting.rate_name()});
        }
        if (design_.machine) {
            cells.push_back({"simulated", design_.machine->name, true});
        }
        return cells;
    }

    static void add_placement(const Repeat& repeat, Cells& to) {
        const auto megabytes = [](std::int64_t bytes) {
            return fmt::format("{:.1f}", static_cast<double>(bytes) / 1e6);
        };
        to.insert(to.end(), {{"cpu_tasks", std::to_string(repeat.cpu_tasks)},
                             {"cuda_tasks", std::to_string(repeat.cuda_tasks)},
                             {"to_gpu_MB", megabytes(repeat.traffic.to_gpu)},
                             {"from_gpu_MB", megabytes(repeat.traffic.from_gpu)}});
    }

    // Each figure is the median of those repeats that have it.
    void add_particulars(std::span<const Repeat> repeats, Cells& to) const {
        const auto add = [&](const std::string& name, double unit, const auto& figure_of) {
            std::vector<double> figures;
            for (const Repeat& repeat : repeats) {
                if (const std::optional<double> figure = figure_of(repeat)) {
                    figures.push_back(*figure * unit);
                }
            }
            to.push_back({name, figures.empty() ? ""
                                                : fmt::format("{:.{}f}", Timing::of(figures).median,
                                                              unit == 1 ? 0 : 3)});
        };
        const auto part = [](const std::optional<Latency>& latency, double Latency::*member) {
            return latency ? std::optional((*latency).*member) : std::nullopt;
        };
        const bool streams = design_.rates.front() != all_at_once || subject_.any_paced;
        if (streams) {
            add("rows_per_s", 1,
                [&](const Repeat& r) { return static_cast<double>(subject_.rows) / r.seconds; });
            add("latency_p50_ms", 1e3,
                [&](const Repeat& r) { return part(r.latency(), &Latency::median); });
            add("latency_p99_ms", 1e3,
                [&](const Repeat& r) { return part(r.latency(), &Latency::tail); });
        }
        for (std::size_t q = 0; q < subject_.queries && subject_.queries > 1; ++q) {
            if (streams) {
                add(fmt::format("q{}_p99_ms", q + 1), 1e3,
                    [&](const Repeat& r) { return part(r.queries[q].latency, &Latency::tail); });
            }
            if (!design_.machine) {
                add(fmt::format("q{}_ms", q + 1), 1e3,
                    [&](const Repeat& r) { return r.queries[q].seconds; });
            }
        }
        if (design_.machine) {
            add("assumed_percent", 1, [](const Repeat& r) { return 100 * r.assumed; });
        }
    }

private:
    const Design& design_;
    const Subject& subject_;
};

void blank_from(std::size_t first, Cells& cells) {
    for (Report::Cell& cell : std::span(cells).subspan(first)) {
        cell.text.clear();
    }
}

// Streams compete only with those of the same rate.
Rank rank_of(const Findings& findings, const Point& point) {
    std::vector<std::vector<double>> scores;
    std::size_t own = 0;
    for (const Point& other : findings.points) {
        if (other.status == Status::ok && other.setting.rate == point.setting.rate) {
            own = &other == &point ? scores.size() : own;
            scores.push_back(other.scores());
        }
    }
    return rank_among(scores, own);
}

std::string calibration_of(const std::vector<Repeat>& repeats) {
    const auto all_are = [&](std::optional<bool> state) {
        return std::ranges::all_of(repeats,
                                   [&](const Repeat& one) { return one.calibrated == state; });
    };
    return all_are(std::nullopt) ? "unused" : all_are(true) ? "yes" : "no";
}

} // namespace

double shared_bound(const Findings& findings, const Point& point) {
    const auto work_of = [](const Setting& setting) {
        return std::tie(setting.data, setting.mix, setting.partition_rows, setting.rate);
    };
    double bound = INFINITY;
    for (const Point& other : findings.points) {
        for (const Repeat& repeat : other.repeats) {
            if (work_of(other.setting) == work_of(point.setting)) {
                bound = std::min(bound, repeat.bound);
            }
        }
    }
    return bound;
}

Report summary_of(const Design& design, const Findings& findings) {
    const SharedColumns columns(design, findings.subject);
    std::vector<Cells> rows;
    for (const Point& point : findings.points) {
        const bool ok = point.status == Status::ok;
        const Timing timing = ok ? point.timing() : Timing{};
        const Rank rank = ok ? rank_of(findings, point) : Rank{};
        Cells& cells = rows.emplace_back(columns.setting(point));
        const std::size_t figures = cells.size();
        cells.insert(
            cells.end(),
            {{"median_ms", milliseconds(timing.median)},
             {"min_ms", milliseconds(timing.least)},
             {"max_ms", milliseconds(timing.most)},
             {"gb_per_s",
              fmt::format("{:.2f}", gigabytes_per_second(findings.subject.bytes, timing.median))}});
        SharedColumns::add_placement(ok ? point.typical() : Repeat{}, cells);
        cells.insert(cells.end(), {{"calibrated",
                                    design.machine ? "exact" : calibration_of(point.repeats), true},
                                   {"checksum", fmt::format("{:016x}", point.first.checksum), true},
                                   {"bound_ms", milliseconds(shared_bound(findings, point))}});
        columns.add_particulars(point.repeats, cells);
        cells.insert(cells.end(),
                     {{"rank", std::to_string(rank.place)}, {"tied_with", rank.tied_with, true}});
        blank_from(ok ? cells.size() : figures, cells);
        cells.push_back({"status", status_name(point.status), true});
    }
    return Report(rows);
}

Report runs_of(const Design& design, const Findings& findings, const Provenance& provenance) {
    const SharedColumns columns(design, findings.subject);
    std::multimap<double, Cells> by_start;
    for (const Point& point : findings.points) {
        std::vector<std::string> variables = assignments(design, point.setting.values);
        variables.insert(variables.end(), provenance.variables.begin(), provenance.variables.end());
        const std::size_t count = point.repeats.size();
        for (std::size_t round = 0; round < count + (point.status == Status::ok ? 0 : 1); ++round) {
            const bool ran = round < count;
            const Repeat repeat = ran ? point.repeats[round] : Repeat{.started = INFINITY};
            Cells cells = columns.setting(point);
            cells.insert(cells.end(), {{"round", std::to_string(round + 1)},
                                       {"status", status_name(ran ? Status::ok : point.status)}});
            const std::size_t figures = cells.size();
            cells.push_back({"ms", milliseconds(repeat.seconds)});
            SharedColumns::add_placement(repeat, cells);
            columns.add_particulars({&repeat, ran ? 1U : 0U}, cells);
            const auto started = static_cast<std::time_t>(ran ? repeat.started : 0);
            cells.insert(cells.end(),
                         {{"checksum", fmt::format("{:016x}", point.first.checksum)},
                          {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(started))}});
            blank_from(ran ? cells.size() : figures, cells);
            cells.insert(cells.end(), {{"windrow", PACKAGE_VERSION},
                                       {"starpu", runtime::starpu_build().version},
                                       {"machine", point.first.machine.description},
                                       {"variables", fmt::to_string(fmt::join(variables, " "))},
                                       {"command", provenance.command}});
            by_start.emplace(repeat.started, std::move(cells));
        }
    }
    std::vector<Cells> rows;
    for (auto& [started, cells] : by_start) {
        rows.push_back(std::move(cells));
    }
    return Report(rows);
}

void check_agreement(const Design& design, const Findings& findings) {
    const Point* first = nullptr;
    for (const Point& point : findings.points) {
        if (point.repeats.empty()) {
            continue;
        }
        first = first != nullptr ? first : &point;
        if (point.first.checksum != first->first.checksum) {
            throw Failure(
                Cause::system,
                "the results differ: their checksum is {:016x} for {}, but {:016x} for {}",
                first->first.checksum, describe(design, first->setting), point.first.checksum,
                describe(design, point.setting));
        }
    }
}

} // namespace windrow::lab::sweep
