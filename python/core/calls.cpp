#include "python/core/calls.hpp"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <optional>
#include <thread>
#include <vector>

namespace windrow::python {
namespace {

using namespace std::chrono_literals;

// The GIL guards these.
windrow_session* session = nullptr;
std::vector<CancelFlag*> in_flight;
std::optional<std::thread::id> exiting_thread;

// The message belongs to the thread that made the call.
struct Outcome {
    windrow_status status;
    std::string message = status != WINDROW_OK ? windrow_last_error() : "";

    void check() const {
        if (status == WINDROW_OK) {
            return;
        }
        PyObject* const kind = status == WINDROW_OVERFLOW    ? PyExc_OverflowError
                               : status == WINDROW_NO_MEMORY ? PyExc_MemoryError
                               : status == WINDROW_SYSTEM || status == WINDROW_CANCELLED
                                   ? PyExc_RuntimeError
                                   : PyExc_ValueError;
        PyErr_Format(kind, "%s", message.c_str()); // which allows for bytes that are not UTF-8
        throw nb::python_error();
    }
};

// Late in its exit, Python ends a thread that asks for the GIL in a way that C++ answers with an
// abort. So no thread may be inside a call by then. SystemExit ends a thread silently.
void end_thread_at_exit() {
    if (exiting_thread && exiting_thread != std::this_thread::get_id()) {
        PyErr_SetNone(PyExc_SystemExit);
        throw nb::python_error();
    }
}

class InFlight {
public:
    explicit InFlight(CancelFlag& cancel) : cancel_(&cancel) { in_flight.push_back(cancel_); }
    ~InFlight() {
        if (const auto own = std::ranges::find(in_flight, cancel_); own != in_flight.end()) {
            in_flight.erase(own);
        }
    }
    InFlight(const InFlight&) = delete;
    InFlight& operator=(const InFlight&) = delete;

private:
    CancelFlag* cancel_;
};

template <class Work> auto without_gil(const Work& work) {
    const nb::gil_scoped_release release;
    return work();
}

// The call has a thread of its own, which never needs the GIL. If it did, it could not end while
// another thread holds the GIL in `fork`, which waits for it.
Outcome heeding_signals(CancelFlag& cancel, const std::function<windrow_status()>& call) {
    auto ended = std::async(std::launch::async, [&] { return Outcome{call()}; });
    while (without_gil([&] { return ended.wait_for(20ms); }) != std::future_status::ready) {
        if (PyErr_CheckSignals() != 0) {
            __atomic_store_n(&cancel, 1, __ATOMIC_RELEASE);
            without_gil([&] { ended.wait(); });
            throw nb::python_error();
        }
    }
    return ended.get();
}

} // namespace

void check(windrow_status status) { Outcome{status}.check(); }

void call_blocking(CancelFlag& cancel, bool may_last, const std::function<windrow_status()>& call) {
    end_thread_at_exit();
    const InFlight listed(cancel);
    const Outcome outcome =
        may_last ? heeding_signals(cancel, call) : without_gil([&] { return Outcome{call()}; });
    end_thread_at_exit();
    outcome.check();
}

void open_session() {
    Options options;
    options.lazy = 1;
    options.memory = std::int64_t{4} << 30; // it keeps an eighth of that between calls
    check(windrow_session_create(&session, &options));
    pthread_atfork(nullptr, nullptr, [] { in_flight.clear(); });
}

void close_session() {
    exiting_thread = std::this_thread::get_id();
    for (CancelFlag* const cancel : in_flight) {
        __atomic_store_n(cancel, 1, __ATOMIC_RELEASE);
    }
    while (!in_flight.empty()) {
        without_gil([] { std::this_thread::sleep_for(1ms); });
    }
    windrow_session_destroy(std::exchange(session, nullptr));
}

} // namespace windrow::python
