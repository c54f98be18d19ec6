// A progress bar on standard error, for runs that take a while when that is a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace windrow::cli {

class Progress {
public:
    explicit Progress(bool wanted);
    ~Progress() { clear(); }
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    // `share` is from 0 to 1, where the input's size is known.
    void show(std::string_view activity, std::int64_t rows, std::optional<double> share);
    // Call before anything else is written to the terminal.
    void clear();

private:
    using Clock = std::chrono::steady_clock;

    bool enabled_;
    bool drawn_ = false;
    Clock::time_point started_ = Clock::now();
    Clock::time_point due_ = started_ + std::chrono::milliseconds(700);
};

} // namespace windrow::cli
