#pragma once

#include <gtest/gtest.h>
#include <windrow/windrow.hpp>

// Whether `call` fails with `status`, and a message that holds `words`.
template <class Call>
testing::AssertionResult refused(windrow_status status, const std::string& words,
                                 const Call& call) {
    try {
        call();
    } catch (const windrow::Error& error) {
        if (error.status() == status &&
            std::string(error.what()).find(words) != std::string::npos) {
            return testing::AssertionSuccess();
        }
        return testing::AssertionFailure() << "status " << error.status() << ": " << error.what();
    }
    return testing::AssertionFailure() << "no error";
}

inline testing::AssertionResult a_gpu_is_refused() {
    windrow::Options options;
    options.device = WINDROW_DEVICE_CUDA;
    return refused(WINDROW_SYSTEM, "no CUDA GPU", [&] { const windrow::Session session(options); });
}
