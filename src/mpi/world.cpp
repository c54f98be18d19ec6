#include "src/mpi/world.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <numeric>
#include <optional>

#include "src/cli/process.hpp"
#include "src/io/files/output_file.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::mpi {
namespace {

using namespace std::chrono_literals;

// MPI's own waits spin, on a core that another rank may need.
void poll_until(const std::function<bool()>& done) {
    const runtime::Waiting waiting;
    for (auto nap = 10us; !done(); nap = std::min(nap * 9 / 8, 2000us)) {
        std::this_thread::sleep_for(nap);
    }
}

struct Message {
    int tag;
    std::string bytes;
};

std::optional<Message> take_message(int from, MPI_Comm among) {
    int found = 0;
    MPI_Status status{};
    MPI_Iprobe(from, MPI_ANY_TAG, among, &found, &status);
    if (found == 0) {
        return std::nullopt;
    }
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Message message{status.MPI_TAG, std::string(size, '\0')};
    MPI_Recv(message.bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, among,
             MPI_STATUS_IGNORE);
    return message;
}

[[noreturn]] void end_all(const cli::Ending& ending) {
    static std::mutex first;
    first.lock();
    io::remove_drafts();
    cli::notice(ending.message);
    MPI_Abort(MPI_COMM_WORLD, ending.status);
    _exit(ending.status);
}

} // namespace

World::World() {
    // Or Open MPI would add to our message: that we abort, or that the rank whose memory it was
    // reading has gone.
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0);
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
    int threads = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_dup(MPI_COMM_WORLD, &all_);
    MPI_Comm_dup(MPI_COMM_WORLD, &alarms_);
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host_);
    if (leads() && threads < MPI_THREAD_MULTIPLE) {
        end_all({1, "this MPI cannot be called from several threads, which StarPU-MPI needs here"});
    }
    if (leads()) {
        watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    }
}

World::~World() {
    meet();
    watcher_ = {};
    for (MPI_Comm* const group : {&all_, &host_, &alarms_}) {
        MPI_Comm_free(group);
    }
    MPI_Finalize();
}

void World::watch(const std::stop_token& stop) const {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
        if (const std::optional<Message> alarm = take_message(MPI_ANY_SOURCE, alarms_)) {
            end_all({alarm->tag, alarm->bytes});
        }
    }
}

void World::guard(const std::function<void()>& work) const {
    try {
        work();
    } catch (...) {
        const cli::Ending ending = cli::ending_after(std::current_exception());
        if (leads()) {
            end_all(ending);
        }
        complete([&](MPI_Request* request) {
            MPI_Isend(ending.message.data(), static_cast<int>(ending.message.size()), MPI_BYTE, 0,
                      ending.status, alarms_, request);
        });
        for (;;) {
            pause();
        }
    }
}

void World::complete(const std::function<void(MPI_Request*)>& start) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(&request);
    poll_until([&] {
        int done = 0;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        return done != 0;
    });
}

void World::meet() const {
    complete([&](MPI_Request* request) { MPI_Ibarrier(all_, request); });
}

void World::reduce(std::span<std::int64_t> values, MPI_Op operation) const {
    complete([&](MPI_Request* request) {
        MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                       operation, all_, request);
    });
}

std::vector<std::string> World::exchange(const std::vector<std::string>& texts) const {
    std::string out;
    std::vector<int> out_sizes;
    for (const std::string& text : texts) {
        out += text;
        out_sizes.push_back(static_cast<int>(text.size()));
    }
    std::vector<int> in_sizes(size_);
    complete([&](MPI_Request* request) {
        MPI_Ialltoall(out_sizes.data(), 1, MPI_INT, in_sizes.data(), 1, MPI_INT, all_, request);
    });
    const auto starts_of = [](std::vector<int> sizes) {
        std::exclusive_scan(sizes.begin(), sizes.end(), sizes.begin(), 0);
        return sizes;
    };
    const std::vector<int> out_starts = starts_of(out_sizes);
    const std::vector<int> in_starts = starts_of(in_sizes);
    std::string in(in_starts.back() + in_sizes.back(), '\0');
    complete([&](MPI_Request* request) {
        MPI_Ialltoallv(out.data(), out_sizes.data(), out_starts.data(), MPI_BYTE, in.data(),
                       in_sizes.data(), in_starts.data(), MPI_BYTE, all_, request);
    });
    std::vector<std::string> received(size_);
    std::ranges::transform(in_starts, in_sizes, received.begin(),
                           [&](int start, int size) { return in.substr(start, size); });
    return received;
}

void World::send(std::string_view bytes) const {
    complete([&](MPI_Request* request) {
        MPI_Issend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, 0, all_, request);
    });
}

std::string World::receive(int from) const {
    std::optional<Message> message;
    poll_until([&] { return (message = take_message(from, all_)).has_value(); });
    return std::move(message).value_or(Message{}).bytes;
}

} // namespace windrow::mpi
