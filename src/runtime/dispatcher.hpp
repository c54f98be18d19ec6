// Decides which device gets which ready task. It knows neither StarPU, nor threads, nor a clock.
//
// Workers ask for tasks, so each device gets as many as it can take. Of those with the highest
// priority it gets the oldest, unless another kind suits it much better. Three rules hold it back:
//
// - A task whose input is on a GPU waits for that GPU.
// - A GPU gets no task with data in host memory while its link is busy with earlier results.
//   The link's speed was measured only once, so this does not apply while all others are idle.
// - A worker leaves a task if the other devices would finish all that wait before it finished that
//   one. Estimates can be wrong, so it waits for them no longer than it would have worked.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace windrow::runtime {

// Device 0 is all the cores. Any other is a GPU, which works on its tasks one after the other.
constexpr int cores_device = 0;

// Times are in seconds.
struct Cost {
    double busy = std::numeric_limits<double>::infinity(); // infinite if it cannot run there
    double write_back = 0; // of the link, for results that belong in host memory
};

struct Ticket {
    void* task = nullptr;
    int priority = 0;
    std::uint64_t kind = 0;   // tasks of one kind take about equally long
    std::vector<Cost> costs;  // for each device: a guess, until the kind has been timed there
    std::optional<int> bound; // the only device that may have it
};

class Dispatcher {
public:
    using Filter = std::function<bool(void* task)>;

    // `workers` may be 0, which sets the tasks that are bound to `device` free.
    void set_workers(int device, int workers);

    void add(Ticket ticket, double now);
    // The next task for a worker of `device` that can run those that pass `filter`, or null.
    // `ahead` asks for one whose data should start to move while the GPU has others to do.
    void* take(int device, double now, const Filter& filter, bool ahead = false);
    // Ignores a task that it did not hand out. Need not be called for every one that it did.
    void finish(int device, void* task, double now);

    bool has_waiting(int device) const;

private:
    struct Place {
        int priority;
        std::uint64_t arrival;

        bool operator<(const Place& other) const {
            return priority != other.priority ? priority > other.priority : arrival < other.arrival;
        }
    };
    using Queue = std::map<Place, Ticket>;

    struct Running {
        Ticket ticket;
        double since;
    };

    struct Device {
        int workers = 0;
        Queue bound;
        std::list<Running> running; // oldest first
        double last_finish = 0;
        double link_free = 0;
        std::unordered_map<std::uint64_t, double> timed; // by kind
    };

    void share(Place place, Ticket ticket);
    std::optional<Queue::iterator> choose_shared(int device, const Filter& filter);
    double handicap(int device, const Ticket& ticket) const;
    double busy(int device, const Ticket& ticket) const;
    std::vector<double> free_times(int device, double now) const;
    bool should_take(int device, const Ticket& ticket, double now) const;
    bool others_are_working(int device) const;
    bool others_finish_by(int device, double deadline, double now) const;

    std::vector<Device> devices_{1};
    std::map<std::uint64_t, Queue> shared_; // by kind; none is empty
    std::uint64_t arrivals_ = 0;
    double shared_moved_ = 0; // when a shared task was last taken, or the first came
};

} // namespace windrow::runtime
