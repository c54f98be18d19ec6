#include "src/cli/process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "src/io/files/source.hpp"

namespace windrow::cli {
namespace {

bool others_give_notices = false;
std::vector<std::string> unsaid_notices;

// Zero during a commit, until a signal leaves its number here. Any thread may get that signal.
constexpr int not_committing = -1;
std::atomic<int> held_signal = not_committing;

// Zero while an interrupt would only end the input, and then its number.
constexpr int not_finishing = -1;
std::atomic<int> interrupt = not_finishing;

void end_by_signal(int number) {
    if (int none = 0;
        number != SIGHUP && interrupt.compare_exchange_strong(none, number) && io::cut_pipes()) {
        return;
    }
    if (int held = 0; held_signal.compare_exchange_strong(held, number) || held > 0) {
        return;
    }
    io::remove_drafts();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void end_after_refusal(int /*number*/) {
    constexpr std::string_view message =
        "windrow: StarPU refused to start; check the STARPU_ variables in the environment\n";
    io::remove_drafts();
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
    _exit(2);
}

} // namespace

void print(const std::string& text) { io::OutputFile("-").file().write(text); }

void notice(const std::string& message) {
    if (!message.empty()) {
        std::fputs(("windrow: " + message + "\n").c_str(), stderr);
    }
}

void notice_once(const std::string& message) {
    static std::set<std::string> told;
    if (told.insert(message).second) {
        others_give_notices ? unsaid_notices.push_back(message) : notice(message);
    }
}

void leave_notices_to_others() { others_give_notices = true; }

std::vector<std::string> take_unsaid_notices() { return std::exchange(unsaid_notices, {}); }

Ending ending_after(const std::exception_ptr& thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (const OutputClosed&) {
        return {0, ""};
    } catch (const Failure& failure) {
        return {failure.cause() == Cause::usage ? 2 : 1,
                failure.what() +
                    std::string(failure.cause() == Cause::memory ? "; raise --memory" : "")};
    } catch (const std::bad_alloc&) {
        return {1, "out of memory"};
    } catch (const std::exception& error) {
        return {1, error.what()};
    }
}

void handle_signals() {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(number, end_by_signal) == SIG_IGN) {
            std::signal(number, SIG_IGN); // as nohup asked
        }
    }
}

void finish_on_interrupt() { interrupt = 0; }

bool was_interrupted() { return interrupt > 0; }

void end_if_interrupted() {
    if (const int number = interrupt.exchange(not_finishing); number > 0) {
        std::raise(number);
    }
}

// sync_file_range() would stop at the disk's own cache, which can take as long again to flush.
std::jthread write_back(const io::OutputFile& output) {
    // Opened anew, since a failed write is reported once for each opening, and the commit must
    // hear.
    const std::string path = fmt::format("/proc/self/fd/{}", output.file().descriptor());
    const int descriptor = output.is_draft() ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return {};
    }
    return std::jthread([draft = File(descriptor, path)](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds pause(5);
        constexpr std::int64_t least_bytes = 2 << 20;
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any stopped;
        std::int64_t synced = 0;
        while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
            // A draft shrinks when its run starts over.
            if (const std::int64_t size = draft.size().value_or(0);
                std::abs(size - synced) >= least_bytes) {
                synced = size;
                fdatasync(draft.descriptor());
            }
        }
    });
}

void commit(io::OutputFile& file) {
    struct Hold {
        Hold() { held_signal = 0; }
        ~Hold() {
            if (const int number = held_signal.exchange(not_committing); number > 0) {
                std::raise(number);
            }
        }
    } const hold;
    file.commit();
}

// Otherwise each worker gets an arena of its own, and keeps the most that it ever used.
void suit_allocator([[maybe_unused]] std::int64_t bytes) {
#ifdef M_ARENA_MAX
    constexpr std::int64_t bytes_per_arena = 256 << 20;
    mallopt(M_ARENA_MAX,
            static_cast<int>(std::min<std::int64_t>(bytes / bytes_per_arena + 1, 256)));
#endif
}

std::unique_ptr<runtime::Runtime> start_runtime(runtime::Device device,
                                                const runtime::Workers& workers) {
    if (!workers.gpus && !runtime::may_use_gpu(device)) {
        setenv("CUDA_VISIBLE_DEVICES", "", 1); // or StarPU would start the driver to count them
    }
    const auto before = std::signal(SIGABRT, end_after_refusal);
    auto runtime = std::make_unique<runtime::Runtime>(device, workers);
    std::signal(SIGABRT, before);
    return runtime;
}

std::unique_ptr<runtime::Runtime> start_everything(std::string& why_not) {
    try {
        return start_runtime(runtime::Device::all);
    } catch (const Failure& failure) {
        why_not = failure.what();
        return start_runtime(runtime::Device::automatic);
    }
}

} // namespace windrow::cli
