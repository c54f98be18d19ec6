// The arguments of tasks in flight.
#pragma once

#include <memory>

#include "codelets/arguments.hpp"

namespace windrow::engine {

class Submission;

// What a task keeps until its callback. They are reused: they are large, and for workers to free
// what another thread allocates makes all of them queue for that thread's heap.
struct Packet {
    struct GiveBack {
        void operator()(Packet* packet) const;
    };
    using Owner = std::unique_ptr<Packet, GiveBack>;

    static Owner take();

    codelets::Arguments arguments;
    std::shared_ptr<Submission> submission;
    Packet* next = nullptr;
};

// Leaves out the unused ends of the large arrays, which are most of the bytes. A worker has had
// this memory last, so each cache line that is written has to come from its core.
void copy_used(const codelets::Arguments& from, codelets::Arguments& to);

} // namespace windrow::engine
