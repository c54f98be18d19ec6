#include "src/runtime/pricing.hpp"

#include <algorithm>
#include <cmath>

#include "codelets/environment.hpp"
#include "src/runtime/guess.hpp"
#include "src/runtime/nodes.hpp"

namespace windrow::runtime {
namespace {

// What a task reads and writes, as seen from one device.
struct Movement {
    std::size_t read = 0;
    std::size_t read_here = 0;
    double fetch = 0; // seconds
    double write_back = 0;
};

// From StarPU's own measure of the bus, which it takes at its first start, one way at a time. Its
// prediction would multiply that by twice the number of GPUs.
double link_seconds(unsigned from, unsigned to, std::size_t bytes) {
    constexpr double with_traffic_both_ways = 1.3;
    const double micros = from == to ? 0
                                     : starpu_transfer_latency(from, to) +
                                           with_traffic_both_ways * static_cast<double>(bytes) /
                                               starpu_transfer_bandwidth(from, to);
    return std::isfinite(micros) ? micros * 1e-6 : 0;
}

Movement movement_to(starpu_task* task, unsigned node) {
    Movement movement;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); ++i) {
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        const starpu_data_access_mode mode = STARPU_TASK_GET_MODE(task, i);
        const std::size_t bytes = starpu_data_get_size(handle);
        if ((mode & STARPU_W) != 0 && starpu_data_get_home_node(handle) == STARPU_MAIN_RAM) {
            movement.write_back += link_seconds(node, STARPU_MAIN_RAM, bytes);
        }
        if ((mode & STARPU_R) == 0) {
            continue;
        }
        movement.read += bytes;
        unsigned from = valid_on(handle, node) ? node : STARPU_MAIN_RAM;
        while (from + 1 < starpu_memory_nodes_get_count() && !valid_on(handle, from)) {
            ++from;
        }
        movement.read_here += from == node ? bytes : 0;
        movement.fetch += link_seconds(from, node, bytes);
    }
    return movement;
}

} // namespace

int device_of(int worker) {
    return starpu_worker_get_type(worker) == STARPU_CPU_WORKER
               ? cores_device
               : static_cast<int>(starpu_worker_get_memory_node(worker));
}

bool can_run(int worker, starpu_task* task, unsigned* implementation) {
    const auto ask = [&] {
        return starpu_worker_can_execute_task_first_impl(worker, task, implementation) != 0;
    };
    return task->cl->can_execute != nullptr ? codelets::as_host(ask) : ask();
}

Ticket price(starpu_task* task, const std::vector<std::vector<int>>& workers) {
    Ticket ticket{task, task->priority, 0, std::vector<Cost>(workers.size()), {}};
    if (workers.size() == 1) {
        ticket.costs[cores_device].busy = 0; // there is nothing to weigh
        return ticket;
    }
    const std::optional<Guess> ours = guess_for(*task);
    const auto theirs = [&] {
        const starpu_perfmodel* const model = task->cl->model;
        return model != nullptr && model->footprint != nullptr ? model->footprint(task)
                                                               : starpu_task_data_footprint(task);
    };
    ticket.kind = (reinterpret_cast<std::uintptr_t>(task->cl) << 16) ^
                  (ours ? ours->footprint : codelets::as_host(theirs));
    std::vector<int> able;
    std::vector<int> holders; // of most of its input
    for (int device = 0; device < std::ssize(workers); ++device) {
        if (std::none_of(workers[device].begin(), workers[device].end(),
                         [&](int worker) { return can_run(worker, task); })) {
            continue;
        }
        able.push_back(device);
        const Movement movement = movement_to(task, device);
        const codelets::Effort effort =
            ours ? ours->effort : codelets::effort_to_read(movement.read);
        Cost& cost = ticket.costs[device];
        if (device == cores_device) {
            cost.busy = movement.fetch + effort.on_core;
            continue;
        }
        cost = {std::max(movement.fetch, effort.on_gpu), movement.write_back};
        if (2 * movement.read_here > movement.read) {
            holders.push_back(device);
            cost.write_back = 0; // its results stay there too
        }
    }
    ticket.kind = 2 * ticket.kind + (holders.empty() ? 0 : 1);
    if (able.size() == 1) {
        ticket.bound = able[0];
    } else if (holders.size() == 1) {
        // Many of a host's tasks may read one table, of which the first GPU merely has a copy.
        const Movement home = movement_to(task, STARPU_MAIN_RAM);
        if (ours || 2 * home.read_here < home.read) {
            ticket.bound = holders[0];
        }
    }
    return ticket;
}

} // namespace windrow::runtime
