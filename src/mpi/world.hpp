// The ranks of a run: how they agree on a few numbers, and how they end. Rows and totals do not
// pass through here, but through StarPU-MPI.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include <mpi.h>

#include "src/core/wire.hpp"

namespace windrow::mpi {

// All ranks must make the same calls, but for send() and receive().
class World {
public:
    World();
    ~World();
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    int rank() const { return rank_; }
    int size() const { return size_; }
    bool leads() const { return rank_ == 0; }

    // If `work` throws, this does not return: the leader prints the first message that reaches it,
    // deletes the drafts and ends all ranks. Nothing outside `work` is destroyed, so it may still
    // be waiting for others.
    void guard(const std::function<void()>& work) const;

    void meet() const;
    void sum(std::span<std::int64_t> values) const { reduce(values, MPI_SUM); }
    void most(std::span<std::int64_t> values) const { reduce(values, MPI_MAX); }
    // Everyone's, by rank; or only those of the ranks on this host.
    template <class T> std::vector<T> gather(const T& own) const { return gather(own, all_); }
    template <class T> std::vector<T> gather_on_host(const T& own) const {
        return gather(own, host_);
    }
    // The same, for values of any size.
    template <class T> std::vector<T> gather_any(const T& own) const {
        return exchange_any(std::vector<T>(size_, own));
    }
    // Likewise, but only the leader gets the others'.
    template <class T> std::vector<T> to_leader(const T& own) const {
        std::vector<T> values(size_);
        values.front() = own;
        return exchange_any(std::move(values));
    }
    // From one for each rank, to one from each.
    template <class T> std::vector<T> exchange_any(std::vector<T> values) const {
        std::vector<std::string> texts(size_);
        std::ranges::transform(values, texts.begin(),
                               [](T& one) { return packed(std::move(one)); });
        std::ranges::transform(exchange(texts), values.begin(), unpacked<T>);
        return values;
    }
    std::string leaders(const std::string& text) const { return gather_any(text).front(); }

    void send(std::string_view bytes) const; // to the leader
    std::string receive(int from) const;

private:
    template <class T> static std::vector<T> gather(const T& own, MPI_Comm among) {
        static_assert(std::is_trivially_copyable_v<T>);
        int count = 0;
        MPI_Comm_size(among, &count);
        std::vector<T> all(count);
        complete([&](MPI_Request* request) {
            MPI_Iallgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, among,
                           request);
        });
        return all;
    }
    static void complete(const std::function<void(MPI_Request*)>& start);
    std::vector<std::string> exchange(const std::vector<std::string>& texts) const;
    void reduce(std::span<std::int64_t> values, MPI_Op operation) const;
    void watch(const std::stop_token& stop) const;

    int rank_ = 0;
    int size_ = 1;
    MPI_Comm all_ = MPI_COMM_NULL;
    MPI_Comm host_ = MPI_COMM_NULL;
    MPI_Comm alarms_ = MPI_COMM_NULL; // a message's tag is the exit status
    std::jthread watcher_;            // the leader's
};

} // namespace windrow::mpi
