#include "src/mpi/shuffle.hpp"

#include "src/mpi/transport.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::mpi {
namespace {

constexpr std::int64_t most_round_bytes = 32 << 20;

struct Manifest {
    Shuffle::State state = {};
    std::vector<Label> labels;

    auto members() { return std::tie(state, labels); }
};

} // namespace

Shuffle::Shuffle(const Crew& crew, Receive receive)
    : world_(crew.world), quota_(std::min(crew.memory / 32, most_round_bytes) / world_.size()),
      receive_(std::move(receive)), posted_(world_.size()), posted_bytes_(world_.size()) {}

void Shuffle::post(int to, Parcel parcel) {
    parcel.label.from = world_.rank();
    if (to == world_.rank()) {
        return receive_(std::move(parcel));
    }
    posted_bytes_[to] += parcel.label.size;
    posted_[to].push_back(std::move(parcel));
}

void Shuffle::land() {
    {
        const runtime::Waiting waiting;
        travelling_.clear();
    }
    for (Parcel& parcel : std::exchange(arriving_, {})) {
        receive_(std::move(parcel));
    }
}

std::vector<Shuffle::State> Shuffle::step(State own) {
    land();
    std::vector<Manifest> manifests(world_.size(), {own, {}});
    for (int to = 0; to < world_.size(); ++to) {
        std::ranges::transform(posted_[to], std::back_inserter(manifests[to].labels),
                               &Parcel::label);
    }
    manifests = world_.exchange_any(std::move(manifests));

    // Each has been announced, so its other end will come whatever happens here.
    const auto handle_of = [this](const Parcel& parcel) {
        return std::vector{
            travelling_.emplace_back(runtime::host_vector(parcel.bytes, parcel.label.size, 1))};
    };
    std::vector<State> states;
    for (const auto& [state, labels] : manifests) {
        states.push_back(state);
        for (std::size_t i = 0; i < labels.size(); ++i) {
            arriving_.push_back({labels[i], runtime::allocate(labels[i].size)});
            Transport::receive(handle_of(arriving_.back()), labels[i].from, i);
        }
    }
    for (int ahead = 1; ahead < world_.size(); ++ahead) { // so that not all begin with one rank
        const int to = (world_.rank() + ahead) % world_.size();
        for (std::size_t i = 0; i < posted_[to].size(); ++i) {
            Transport::send(handle_of(posted_[to][i]), to, i);
        }
        posted_[to].clear();
        posted_bytes_[to] = 0;
    }
    if (std::ranges::count(states, State::busy) == 0) {
        land();
        world_.meet(); // the next messages may have these tags
    }
    return states;
}

Parcels deliver(Crew& crew, std::vector<Parcels> queues) {
    Parcels all = std::exchange(queues[crew.world.rank()], {});
    std::ranges::for_each(all, [&](Parcel& own) { own.label.from = crew.world.rank(); });
    deliver(crew, std::move(queues),
            [&](Parcel parcel) { all.push_back(crew.depot.keep(std::move(parcel))); });
    std::ranges::stable_sort(all, {}, [](const Parcel& parcel) { return parcel.label.from; });
    return all;
}

void deliver(Crew& crew, std::vector<Parcels> queues, const Shuffle::Receive& receive) {
    using enum Shuffle::State;
    Shuffle shuffle(crew, receive);
    do {
        for (int to = 0; to < crew.world.size(); ++to) {
            for (Parcels& queue = queues[to]; !queue.empty() && !shuffle.is_full(to);
                 queue.pop_front()) {
                shuffle.post(to, {queue.front().label, crew.depot.take(queue.front()).bytes});
            }
        }
    } while (
        std::ranges::count(shuffle.step(std::ranges::all_of(queues, &Parcels::empty) ? done : busy),
                           busy) > 0);
}

} // namespace windrow::mpi
