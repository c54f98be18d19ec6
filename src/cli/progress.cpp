#include "src/cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

namespace windrow::cli {
namespace {

bool can_draw() {
    const char* const terminal = std::getenv("TERM");
    return isatty(STDERR_FILENO) != 0 &&
           (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void draw(std::string_view line) { std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr); }

} // namespace

Progress::Progress(bool wanted) : enabled_(wanted && can_draw()) {}

void Progress::show(std::string_view activity, std::int64_t rows, std::optional<double> share) {
    if (!enabled_ || Clock::now() < due_) {
        return;
    }
    due_ = Clock::now() + std::chrono::milliseconds(100);
    std::string line(activity);
    if (share) {
        constexpr int width = 24;
        const double done = std::clamp(*share, 0.0, 1.0);
        line += fmt::format(" [{:<{}}] {:3.0f}%", std::string(static_cast<int>(done * width), '#'),
                            width, done * 100);
    }
    line += rows < 1'000'000 ? fmt::format(" {} rows", rows)
                             : fmt::format(" {:.1f}M rows", static_cast<double>(rows) / 1e6);
    line +=
        fmt::format(", {:.0f} s", std::chrono::duration<double>(Clock::now() - started_).count());
    draw(line.substr(0, terminal_width() - 1));
    drawn_ = true;
}

void Progress::clear() {
    if (std::exchange(drawn_, false)) {
        draw("");
    }
}

} // namespace windrow::cli
