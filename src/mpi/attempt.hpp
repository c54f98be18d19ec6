// Ranks read at first in the quickest way, and start over with more care if that goes wrong.
#pragma once

#include <exception>

#include "src/mpi/world.hpp"

namespace windrow::mpi {

struct Care {
    bool guesses = true; // as io::ReadOptions::guessed allows
    bool divides = true; // or else the first rank reads all
};

// All ranks throw this at once.
struct StartOver {
    Care care;
};

class Attempt {
public:
    Attempt(const World& world, Care care) : world_(world), care_(care) {}

    const Care& care() const { return care_; }
    // For io::ReadOptions.
    bool* guessed() { return care_.guesses ? &guessed_ : nullptr; }

    // Runs `work` unless something has failed, and keeps what it says of the input.
    void operator()(const std::function<void()>& work);
    bool has_failed() const { return trouble_ != Trouble::none; }
    // All ranks call this. Only the first that has failed counts, since a later one may have begun
    // in the middle of a row. Throws StartOver, or on that rank its failure.
    void settle();

private:
    enum class Trouble { none, failure, indivisible };

    const World& world_;
    Care care_;
    bool guessed_ = false;
    Trouble trouble_ = Trouble::none;
    std::exception_ptr thrown_;
};

} // namespace windrow::mpi
