// A forked process that answers requests, and may crash or hang without harm to this one.
#pragma once

#include <sys/types.h>

#include "src/lab/sweep/channel.hpp"

namespace windrow::lab::sweep {

// Thrown when no answer will come.
struct Lost : Failure {
    Lost(bool hung, const std::string& how) : Failure(Cause::system, "{}", how), hung(hung) {}

    bool hung;
};

class Child {
public:
    // Runs `body` in a copy of this process, which ends with it, and with this one.
    explicit Child(const std::function<void(Channel&)>& body);
    // Kills it.
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    // Throws the Failure that it replies with, or Lost.
    std::string ask(const std::string& request, std::chrono::seconds timeout);

private:
    std::string ending();

    pid_t process_ = 0;
    std::optional<Channel> channel_;
};

} // namespace windrow::lab::sweep
