#include "src/lab/sweep/sweep.hpp"

#include <fmt/ranges.h>

#include "src/core/wire.hpp"
#include "src/lab/sweep/child.hpp"

namespace windrow::lab::sweep {
namespace {

using Purpose = Turn::Purpose;

class Supervisor {
public:
    Supervisor(const Design& design, const Supplies& supplies, const Listener& listener)
        : design_(design), supplies_(supplies), listener_(listener) {}

    std::vector<Point> survey() {
        std::vector<Point> points;
        for (const std::vector<std::string>& values : environments_of(design_)) {
            try {
                start({values});
                for (Setting& setting : ask<std::vector<Setting>>({Purpose::survey, {values}})) {
                    points.push_back({std::move(setting)});
                }
            } catch (const Lost&) {
                throw Failure(Cause::usage, "StarPU refused to start; check {}",
                              values.empty()
                                  ? "the STARPU_ variables in the environment"
                                  : fmt::to_string(fmt::join(assignments(design_, values), " ")));
            }
        }
        child_.reset();
        return points;
    }

    // Nothing if the point is lost.
    std::optional<Outcome> take_turn(Point& point, Purpose purpose, std::int64_t repeats) {
        const Setting& setting = point.setting;
        // Pinned memory outlasts a restart of StarPU, unless that measures the bus, as it may for
        // another number of GPUs.
        if (!child_ || setting.values != started_for_.values ||
            (setting.mix.gpus != started_for_.mix.gpus && !design_.machine)) {
            start(setting);
            subject_ =
                ask<Subject>({subject_.rows == 0 ? Purpose::load : Purpose::reload, setting});
        }
        try {
            return ask<Outcome>({purpose, setting, repeats, point.first.times});
        } catch (const Lost& lost) {
            lose(point, lost.hung ? Status::hung : Status::failed, lost);
        } catch (const Failure& failure) {
            if (failure.cause() != Cause::system && failure.cause() != Cause::memory) {
                throw;
            }
            lose(point, Status::failed, failure);
        }
        return std::nullopt;
    }

    const Subject& subject() const { return subject_; }

private:
    void start(const Setting& setting) {
        started_for_ = setting;
        child_.reset();
        child_.emplace(
            [&](Channel& channel) { serve(channel, design_, setting.values, supplies_); });
    }

    template <class Answer> Answer ask(const Turn& turn) {
        return unpacked<Answer>(child_->ask(packed(turn), design_.timeout));
    }

    void lose(Point& point, Status status, const Failure& failure) {
        child_.reset();
        point.status = status;
        listener_.on_loss(fmt::format("a point {} ({}): {}",
                                      status == Status::hung ? "hung" : "failed",
                                      describe(design_, point.setting), failure.what()));
    }

    const Design& design_;
    const Supplies& supplies_;
    const Listener& listener_;
    std::optional<Child> child_;
    Setting started_for_;
    Subject subject_;
};

template <class Figure>
std::vector<double> of_each(const std::vector<Repeat>& repeats, const Figure& figure) {
    std::vector<double> figures(repeats.size());
    std::ranges::transform(repeats, figures.begin(), figure);
    return figures;
}

} // namespace

Timing Point::timing() const { return Timing::of(of_each(repeats, &Repeat::seconds)); }

const Repeat& Point::typical() const {
    std::vector<std::reference_wrapper<const Repeat>> sorted(repeats.begin(), repeats.end());
    std::ranges::sort(sorted, {}, &Repeat::seconds);
    return sorted.at((sorted.size() - 1) / 2);
}

std::vector<double> Point::scores() const {
    return of_each(repeats, [](const Repeat& repeat) {
        return repeat.latency().value_or(Latency{0, repeat.seconds}).tail;
    });
}

Findings measure(const Design& design, const Supplies& supplies, bool traced,
                 const Listener& listener) {
    Supervisor supervisor(design, supplies, listener);
    Findings findings{{}, supervisor.survey(), {}};
    std::vector<Point>& points = findings.points;
    // Rounds go forth and back, so that a steady drift costs each point the same.
    const std::int64_t count = std::ssize(points);
    const std::int64_t rounds = count > 1 ? design.repeats : 1;
    for (std::int64_t turn = 0; turn < rounds * count; ++turn) {
        listener.on_progress(static_cast<double>(turn) / static_cast<double>(rounds * count),
                             turn * supervisor.subject().rows);
        const std::int64_t round = turn / count;
        Point& point = points[round % 2 == 0 ? turn % count : count - 1 - turn % count];
        if (point.status != Status::ok) {
            continue;
        }
        if (auto outcome = supervisor.take_turn(point, round == 0 ? Purpose::first : Purpose::later,
                                                design.repeats / rounds)) {
            std::ranges::move(std::exchange(outcome->repeats, {}),
                              std::back_inserter(point.repeats));
            if (round == 0) {
                point.first = std::move(*outcome);
            } else {
                point.first.times = std::move(outcome->times);
            }
        }
    }
    for (auto last = points.rbegin(); traced && !findings.schedule && last != points.rend();
         ++last) {
        if (last->status != Status::ok) {
            continue;
        }
        if (auto outcome = supervisor.take_turn(*last, Purpose::trace, 1)) {
            findings.schedule = std::move(outcome->schedule);
        }
    }
    findings.subject = supervisor.subject();
    return findings;
}

} // namespace windrow::lab::sweep
