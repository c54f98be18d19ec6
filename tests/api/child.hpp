// Tests that would hang or abort if they failed, and those that change the process for good.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <gtest/gtest.h>

// Whether `checks` hold in a forked child, and that then exits in good time.
template <class Checks> testing::AssertionResult holds_in_a_child(const Checks& checks) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        EXPECT_NO_THROW(checks());
        const int status = testing::Test::HasFailure() ? 1 : 0;
#ifdef __SANITIZE_ADDRESS__
        std::fflush(nullptr);
        _exit(status); // what the parent's other threads held would count as leaks
#endif
        std::exit(status);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return testing::AssertionResult(status == 0)
           << "the child ended with signal " << WTERMSIG(status) << ", status "
           << WEXITSTATUS(status);
}
