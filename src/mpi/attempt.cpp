#include "src/mpi/attempt.hpp"

#include "src/io/reader.hpp"

namespace windrow::mpi {

void Attempt::operator()(const std::function<void()>& work) try {
    if (!has_failed()) {
        work();
    }
} catch (const io::Indivisible&) {
    trouble_ = Trouble::indivisible;
} catch (const Failure& failure) {
    if (failure.cause() == Cause::system) {
        throw;
    }
    trouble_ = Trouble::failure;
    thrown_ = std::current_exception();
}

void Attempt::settle() {
    struct Outcome {
        Trouble trouble;
        bool guessed;
    };
    const std::vector<Outcome> all = world_.gather(Outcome{trouble_, guessed_});
    const auto first =
        std::ranges::find_if(all, [](const Outcome& own) { return own.trouble != Trouble::none; });
    if (first == all.end()) {
        return;
    }
    if (first->trouble == Trouble::indivisible) {
        throw StartOver{{care_.guesses, false}};
    }
    if (std::ranges::any_of(all, &Outcome::guessed)) {
        throw StartOver{{false, care_.divides}};
    }
    if (first - all.begin() == world_.rank()) {
        std::rethrow_exception(thrown_);
    }
    world_.meet(); // which that rank ends
}

} // namespace windrow::mpi
