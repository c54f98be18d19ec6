#include "src/lab/sweep/child.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

namespace windrow::lab::sweep {

Child::Child(const std::function<void(Channel&)>& body) {
    std::array ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    channel_.emplace(File(ends[0], "a socket", "create"));
    Channel other(File(ends[1], "a socket", "create"));
    const pid_t parent = getpid();
    std::signal(SIGCHLD, SIG_DFL); // if it were ignored, no status could be had
    if ((process_ = fork()) < 0) {
        throw Failure(Cause::system, "cannot start a process: {}", std::strerror(errno));
    }
    if (process_ > 0) {
        return;
    }
    // The parent's handlers would remove its unfinished files.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(number, SIG_DFL) == SIG_IGN) {
            std::signal(number, SIG_IGN);
        }
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel_.reset();
    try {
        if (getppid() == parent) {
            body(other);
        }
    } catch (...) { // the parent's destructors must not run here
        _exit(1);
    }
    _exit(0);
}

Child::~Child() {
    if (process_ > 0) {
        kill(process_, SIGKILL);
        ending();
    }
}

std::string Child::ask(const std::string& request, std::chrono::seconds timeout) {
    try {
        channel_->send({Signal::message, request});
    } catch (const OutputClosed&) {
        throw Lost(false, ending());
    }
    for (Signal last = Signal::slow;;) {
        const std::chrono::seconds allowed = last == Signal::slow ? 10 * timeout : timeout;
        Message message =
            channel_->receive(last == Signal::patience ? no_deadline : Clock::now() + allowed);
        switch (last = message.signal) {
        case Signal::message:
            return std::move(message.body);
        case Signal::failure:
            throw Channel::failure_in(message);
        case Signal::silence:
            throw Lost(true, fmt::format("nothing finished for {} s", allowed.count()));
        case Signal::end:
            throw Lost(false, ending());
        default:
            break;
        }
    }
}

std::string Child::ending() {
    int status = 0;
    const pid_t process = std::exchange(process_, 0);
    TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
    return WIFSIGNALED(status)
               ? fmt::format("its process ended by a signal: {}", strsignal(WTERMSIG(status)))
               : fmt::format("its process ended with status {}", WEXITSTATUS(status));
}

} // namespace windrow::lab::sweep
