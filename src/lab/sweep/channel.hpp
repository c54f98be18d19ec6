// One end of a socket over which a process asks another, and hears that it is still at work.
#pragma once

#include <atomic>

#include "src/core/file.hpp"

namespace windrow::lab::sweep {

enum class Signal : char {
    message,  // a request, or its reply
    failure,  // in place of a reply
    progress, // the next sign of life comes within the timeout
    slow,     // it may take ten times as long
    patience, // it may take any time
    silence,  // what `receive` says when the deadline has passed
    end,      // and when the other end is closed
};

struct Message {
    Signal signal;
    std::string body = {};
};

class Channel {
public:
    explicit Channel(File socket) : socket_(std::move(socket)) {}

    int descriptor() const { return socket_.descriptor(); }

    // Thread-safe, if the body is empty.
    void send(const Message& message) const;
    Message receive(Clock::time_point deadline = no_deadline) const;

    // Thread-safe. Sends `progress` a few times a second at most.
    void beat();

    // Replies with what `answer` returns, or with the Failure that it throws.
    void reply(const std::function<std::string()>& answer) const;
    // The Failure in such a reply.
    static Failure failure_in(const Message& message);

private:
    bool read_fully(void* to, std::size_t size) const;

    File socket_;
    std::atomic<Clock::time_point> next_beat_{};
};

} // namespace windrow::lab::sweep
