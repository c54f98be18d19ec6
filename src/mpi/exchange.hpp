// The halos and totals that one rank gives and gets.
#pragma once

#include <map>

#include "src/exec/totaller.hpp"
#include "src/mpi/division.hpp"
#include "src/mpi/part_reader.hpp"

namespace windrow::mpi {

// Destruction waits for the other ranks, so it must not happen because of an error.
class Exchange {
public:
    Exchange(const Division& division, int rank, const PartReader& reader,
             engine::Totaller& totaller);

    // A first pass over those of its own rows that others need, or that are to be totalled.
    void run();

    // Gives the stream all that it needs, in order. Its own rows go through `push_own`.
    void feed(engine::Stream& stream, const std::function<void(Span)>& push_own);
    // Of the halos that the stream has not been given yet.
    std::int64_t bytes() const { return bytes_; }

private:
    // A stretch on its way to or from another rank.
    struct Shipment : Stretch {
        int other = 0;
        std::size_t number = 0;
        std::vector<Array> arrays = {};
        std::vector<runtime::Handle> handles = {};
    };
    using Cuts = std::map<std::int64_t, engine::Totals>;

    std::vector<Shipment> shipments(int owner, int reader) const;
    void await_halos();
    Cuts first_pass();
    void send_halo(const Shipment& shipment, std::int64_t first, const std::vector<Array>& arrays);
    void exchange_totals(const Cuts& cuts);
    std::int64_t bytes_of(Span rows) const;

    const Division& division_;
    int rank_;
    const PartReader& reader_;
    engine::Totaller& totaller_;
    std::vector<Shipment> outgoing_; // by their first rows; with its own totals
    std::vector<Shipment> incoming_;
    std::deque<std::vector<runtime::Handle>> sending_;
    std::int64_t bytes_ = 0;
};

} // namespace windrow::mpi
