#include "src/runtime/dispatcher.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace windrow::runtime {
namespace {

template <class Queue> auto first_in(Queue& queue, const Dispatcher::Filter& filter) {
    return std::ranges::find_if(queue,
                                [&](const auto& entry) { return filter(entry.second.task); });
}

} // namespace

void Dispatcher::set_workers(int device, int workers) {
    devices_.resize(std::max<std::size_t>(devices_.size(), device + 1));
    devices_[device].workers = workers;
    if (workers == 0) {
        for (auto& [place, ticket] : std::exchange(devices_[device].bound, {})) {
            share(place, std::move(ticket));
        }
    }
}

void Dispatcher::add(Ticket ticket, double now) {
    shared_moved_ = shared_.empty() ? now : shared_moved_;
    const Place place{ticket.priority, arrivals_++};
    if (const std::optional<int> device = ticket.bound) {
        devices_.at(*device).bound.emplace(place, std::move(ticket));
    } else {
        share(place, std::move(ticket));
    }
}

void Dispatcher::share(Place place, Ticket ticket) {
    Queue& alike = shared_[ticket.kind];
    alike.emplace(place, std::move(ticket));
}

// Age decides among kinds that suit a device about equally, since results leave in order.
std::optional<Dispatcher::Queue::iterator> Dispatcher::choose_shared(int device,
                                                                     const Filter& filter) {
    constexpr double much = 2;
    std::vector<std::pair<Queue::iterator, double>> firsts;
    for (auto& [kind, queue] : shared_) {
        if (const auto first = first_in(queue, filter); first != queue.end()) {
            firsts.emplace_back(first, shared_.size() > 1 ? handicap(device, first->second) : 0);
        }
    }
    std::ranges::sort(firsts,
                      [](const auto& a, const auto& b) { return a.first->first < b.first->first; });
    std::optional<Queue::iterator> chosen;
    double its_handicap = 0;
    for (const auto& [first, own] : firsts) {
        if (!chosen ||
            (first->first.priority == (*chosen)->first.priority && much * own < its_handicap)) {
            chosen = first;
            its_handicap = own;
        }
    }
    return chosen;
}

// How many times as long as on a core it takes on this GPU, or as on the best GPU on a core.
double Dispatcher::handicap(int device, const Ticket& ticket) const {
    double rival = std::numeric_limits<double>::infinity();
    for (int other = 0; other < std::ssize(devices_); ++other) {
        if ((other == cores_device) != (device == cores_device) && devices_[other].workers > 0) {
            rival = std::min(rival, busy(other, ticket));
        }
    }
    const double own = busy(device, ticket);
    return std::isfinite(own) && rival > 0 ? own / rival : 0;
}

void* Dispatcher::take(int device, double now, const Filter& filter, bool ahead) {
    Device& own = devices_.at(device);
    const auto bound = first_in(own.bound, filter);
    const std::optional<Queue::iterator> shared = choose_shared(device, filter);
    const bool has_bound = bound != own.bound.end();
    Ticket ticket;
    if (shared && (!has_bound || (*shared)->first < bound->first) &&
        should_take(device, (*shared)->second, now)) {
        const auto alike = shared_.find((*shared)->second.kind);
        ticket = std::move(alike->second.extract(*shared).mapped());
        if (alike->second.empty()) {
            shared_.erase(alike);
        }
        shared_moved_ = now;
    } else if (has_bound && !ahead) {
        ticket = std::move(own.bound.extract(bound).mapped());
    } else {
        return nullptr;
    }
    if (device < std::ssize(ticket.costs)) {
        own.link_free = std::max(own.link_free, now) + ticket.costs[device].write_back;
    }
    constexpr int most_per_gpu_worker = 8;
    if (const int room = own.workers * (device == cores_device ? 1 : most_per_gpu_worker);
        std::ssize(own.running) >= std::max(room, 1)) {
        own.running.pop_front(); // its end was not reported
    }
    return own.running.emplace_back(Running{std::move(ticket), now}).ticket.task;
}

void Dispatcher::finish(int device, void* task, double now) {
    Device& own = devices_.at(device);
    const auto done = std::find_if(own.running.begin(), own.running.end(),
                                   [&](const Running& one) { return one.ticket.task == task; });
    if (done == own.running.end()) {
        return;
    }
    // What a task costs a GPU is how much later the next one can end, since transfers and kernels
    // overlap. So this times the link too, whether the memory is pinned or not.
    const double took = now - std::max(done->since, device == cores_device ? 0 : own.last_finish);
    if (const double before = busy(device, done->ticket); std::isfinite(before)) {
        // One slow task, such as a GPU's first, must not put a device out of work.
        own.timed[done->ticket.kind] = (before + std::min(took, 3 * before)) / 2;
    }
    own.last_finish = now;
    own.running.erase(done);
}

bool Dispatcher::has_waiting(int device) const {
    return !shared_.empty() || !devices_.at(device).bound.empty();
}

double Dispatcher::busy(int device, const Ticket& ticket) const {
    const Cost guess = device < std::ssize(ticket.costs) ? ticket.costs[device] : Cost{};
    const auto& timed = devices_[device].timed;
    const auto found = std::isfinite(guess.busy) ? timed.find(ticket.kind) : timed.end();
    return std::max(found != timed.end() ? found->second : guess.busy, guess.write_back);
}

// When each core, or the GPU, can begin another task.
std::vector<double> Dispatcher::free_times(int device, double now) const {
    const Device& own = devices_[device];
    if (device == cores_device) {
        std::vector<double> times;
        for (const Running& running : own.running) {
            times.push_back(std::max(running.since + busy(device, running.ticket), now));
        }
        times.resize(own.workers, now);
        return times;
    }
    double time = own.last_finish;
    for (const Running& running : own.running) {
        time = std::max(std::max(time, running.since) + busy(device, running.ticket), now);
    }
    time = std::max(time, now);
    for (const auto& [place, ticket] : own.bound) {
        time += busy(device, ticket);
    }
    std::vector<double> times(own.workers > 0 ? 1 : 0, time);
    return times;
}

bool Dispatcher::should_take(int device, const Ticket& ticket, double now) const {
    const double cost = busy(device, ticket);
    if (!std::isfinite(cost)) {
        return true; // its worker joined after it was priced
    }
    const double write_back = ticket.costs[device].write_back;
    constexpr double results_in_flight = 5;
    if (write_back > 0 && devices_[device].link_free - now > results_in_flight * write_back &&
        others_are_working(device)) {
        return false;
    }
    const double start = device == cores_device ? now : free_times(device, now).at(0);
    const double end = start + cost + write_back;
    return now - shared_moved_ > end - now || !others_finish_by(device, end, now);
}

bool Dispatcher::others_are_working(int device) const {
    return std::any_of(devices_.begin(), devices_.end(), [&](const Device& other) {
        return &other != &devices_[device] && !other.running.empty();
    });
}

// Whether the other devices can finish all shared tasks before `deadline`.
bool Dispatcher::others_finish_by(int device, double deadline, double now) const {
    struct Lane {
        int device;
        double free;
    };
    std::vector<Lane> lanes;
    for (int other = 0; other < std::ssize(devices_); ++other) {
        for (const double time : other != device ? free_times(other, now) : std::vector<double>()) {
            lanes.push_back({other, time});
        }
    }
    std::vector<double> costs(devices_.size());
    const auto fits = [&](const Ticket& ticket) {
        for (int other = 0; other < std::ssize(devices_); ++other) {
            costs[other] = busy(other, ticket);
        }
        const auto end_on = [&](const Lane& lane) { return lane.free + costs[lane.device]; };
        const auto best = std::min_element(lanes.begin(), lanes.end(),
                                           [&](Lane a, Lane b) { return end_on(a) < end_on(b); });
        if (best == lanes.end() || !(end_on(*best) < deadline) ||
            !(end_on(*best) + ticket.costs[best->device].write_back < deadline)) {
            return false;
        }
        best->free = end_on(*best);
        return true;
    };
    return std::ranges::all_of(shared_, [&](const auto& alike) {
        return std::ranges::all_of(alike.second, [&](const auto& one) { return fits(one.second); });
    });
}

} // namespace windrow::runtime
