#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "src/lab/bench/benchmarks.hpp"
#include "src/lab/bench/ceilings.hpp"
#include "src/lab/bench/machine.hpp"
#include "src/lab/report.hpp"

namespace windrow::lab::bench {
namespace {

using Speeds = std::map<Ceiling, double>; // GB/s

// No case is divided by the link's way out alone, but it explains the speed of both ways at once.
Speeds ceilings_to_measure(const std::vector<Case>& cases) {
    Speeds all;
    for (const Case& test : cases) {
        for (const Ceiling& ceiling : ceilings_of(test)) {
            all.try_emplace(ceiling);
            if (ceiling.kind == Ceiling::Kind::link_both_ways) {
                all.try_emplace({ceiling.bytes, Ceiling::Kind::link_out});
            }
        }
    }
    return all;
}

Report report_for(const std::vector<Case>& cases) {
    int name_width = 14;
    int ceiling_width = 14;
    for (const Case& test : cases) {
        name_width = std::max(name_width, static_cast<int>(test.name.size()));
        ceiling_width = test.place == Place::both ? 26 : ceiling_width;
    }
    return Report({{"case", -name_width},
                   {"bytes", 11},
                   {"ms", 9},
                   {"spread", 6},
                   {"gb_per_s", 8},
                   {"mrows_per_s", 11},
                   {"ratio", 5},
                   {"ceiling", -ceiling_width},
                   {"check", -5}});
}

std::vector<std::string> first_cells(const std::string& name, std::int64_t bytes,
                                     const Timing& timing, double speed) {
    return {name, std::to_string(bytes), fmt::format("{:.3f}", timing.median * 1e3),
            fmt::format("{:.2f}", (timing.most - timing.least) / timing.median),
            fmt::format("{:.2f}", speed)};
}

} // namespace

Findings run_beside_ceilings(const std::vector<Case>& cases, const Settings& settings) {
    std::for_each(cases.begin(), cases.end(), check_room);
    const Repeats repeats = Repeats{.least = 3, .seconds = 0.3}.unless_fixed(settings.repeats);
    Rig rig;
    Report report = report_for(cases);
    settings.print(describe_machine() + "\n" + report.heading());

    Speeds speeds = ceilings_to_measure(cases);
    for (auto& [ceiling, speed] : speeds) {
        const Timing timing = ceiling.measure(rig, repeats);
        speed = gigabytes_per_second(ceiling.traffic(), timing.median);
        std::vector<std::string> cells = first_cells(ceiling.name(), ceiling.bytes, timing, speed);
        cells.insert(cells.end(), 4, "");
        settings.print(report.add(cells));
    }
    settings.print("\n");

    Findings findings;
    for (const Case& test : cases) {
        const auto [timing, fault] = rig.measure(test.place, test.work, repeats);
        const double speed = gigabytes_per_second(test.work.traffic(), timing.median);
        double limit = 0;
        std::vector<std::string> names;
        for (const Ceiling& ceiling : ceilings_of(test)) {
            limit += speeds.at(ceiling);
            names.push_back(ceiling.name());
        }
        const Data& data = test.work.data;
        std::vector<std::string> cells = first_cells(test.name, data.value_bytes(), timing, speed);
        cells.insert(cells.end(),
                     {fmt::format("{:.1f}", static_cast<double>(data.rows) / timing.median / 1e6),
                      fmt::format("{:.3f}", speed / limit),
                      fmt::format("{}", fmt::join(names, " + ")), findings.note(test.name, fault)});
        settings.print(report.add(cells));
    }
    findings.csv = report.csv();
    return findings;
}

} // namespace windrow::lab::bench
