// Sorts rows into lanes by their keys. Lane r holds the keys that hash to rank r. Each further lane
// holds one key that is common enough for that to matter: the ranks share it, or give it to
// whichever has the least to do.
#pragma once

#include "src/mpi/shuffle.hpp"
#include "src/plan/plan.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::mpi {

// Where the rows of a batch have gone, for when their results come back.
struct Receipt {
    std::int64_t first = 0;         // among the rows that this rank has read
    std::vector<std::int64_t> rows; // in each lane
    Parcel lanes;                   // of each row; one after the last if a filter has dropped it
};

class Lanes {
public:
    // It keeps the reference. The input's rows take their numbers along if they are `numbered`.
    Lanes(const engine::Plan& plan, int ranks, bool numbered);

    // Keys of the first rows that a rank has read, each with its share of those.
    std::string sample(const Batch& rows) const;
    // From every rank's sample.
    void choose_common(const std::vector<std::string>& samples);

    int count() const { return ranks_ + static_cast<int>(common_.rows); }
    // Of one of the further lanes, as a table gives it.
    Batch key_of(int lane) const;

    struct Dealt {
        std::vector<Parcel> parcels;
        std::optional<Receipt> receipt;
    };
    // For any thread. The rows are of the other table if they are `at`.
    Dealt deal(const Batch& rows, std::int64_t first, bool at) const;

private:
    struct Placed;

    Placed place(const Batch& rows, std::int64_t first, bool at) const;
    Buffer<std::uint32_t> lanes_of(const Placed& placed) const;

    const engine::Plan& plan_;
    int ranks_;
    bool numbered_;
    Batch common_;
};

} // namespace windrow::mpi
