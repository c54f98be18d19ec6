#include "src/lab/sweep/channel.hpp"

#include <unistd.h>

#include "src/core/wire.hpp"

namespace windrow::lab::sweep {
namespace {

struct MessageHead {
    std::uint64_t signal;
    std::uint64_t size;
};

} // namespace

void Channel::send(const Message& message) const {
    socket_.write(
        packed(MessageHead{static_cast<std::uint64_t>(message.signal), message.body.size()}));
    socket_.write(message.body);
}

Message Channel::receive(Clock::time_point deadline) const {
    while (!socket_.wait_readable(deadline)) {
        if (Clock::now() >= deadline) {
            return {Signal::silence};
        }
    }
    MessageHead head{};
    if (!read_fully(&head, sizeof head)) {
        return {Signal::end};
    }
    Message message{static_cast<Signal>(head.signal), std::string(head.size, '\0')};
    return read_fully(message.body.data(), head.size) ? message : Message{Signal::end};
}

// A process that dies with a request unread resets the socket, which is an end like any other.
bool Channel::read_fully(void* to, std::size_t size) const {
    for (auto* at = static_cast<char*>(to); size > 0;) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor(), at, size));
        if (count <= 0) {
            return false;
        }
        at += count;
        size -= count;
    }
    return true;
}

void Channel::beat() {
    const Clock::time_point now = Clock::now();
    if (Clock::time_point due = next_beat_;
        now >= due &&
        next_beat_.compare_exchange_strong(due, now + std::chrono::milliseconds(200))) {
        send({Signal::progress});
    }
}

void Channel::reply(const std::function<std::string()>& answer) const {
    const auto fail = [&](Cause cause, const char* what) {
        send({Signal::failure, static_cast<char>(cause) + std::string(what)});
    };
    try {
        send({Signal::message, answer()});
    } catch (const Failure& failure) {
        fail(failure.cause(), failure.what());
    } catch (const std::bad_alloc&) {
        fail(Cause::system, "out of memory");
    } catch (const std::exception& error) {
        fail(Cause::system, error.what());
    }
}

Failure Channel::failure_in(const Message& message) {
    return {static_cast<Cause>(message.body.at(0)), "{}", message.body.substr(1)};
}

} // namespace windrow::lab::sweep
