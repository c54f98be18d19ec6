#include "src/mpi/shared_output.hpp"

#include <unistd.h>

#include <numeric>

#include "src/cli/process.hpp"

namespace windrow::mpi {

using io::OutputFile;

SharedOutput::SharedOutput(const World& world, const std::string& path,
                           std::optional<std::int64_t> first_row)
    : world_(world) {
    if (world.leads()) {
        whole_ = std::make_unique<OutputFile>(path, OutputFile::Shared{});
    }
    // Without locks, ranks' caches of a network's file could undo each other's writes.
    const bool shares = whole_ && whole_->is_draft() && whole_->lock_each_access();
    const std::string draft = world.leaders(shares ? whole_->draft_name() : "");
    is_draft_ = !draft.empty();
    coauthors_ = {world.rank(), is_draft_ ? first_row : std::nullopt,
                  [&](std::span<std::int64_t> values) { world.most(values); },
                  [&](std::span<std::int64_t> values) { world.sum(values); }};
    if (!world.leads() && is_draft_) {
        whole_ = std::make_unique<OutputFile>(path, OutputFile::Shared{draft});
        whole_->file().check(whole_->lock_each_access(), "lock");
    }
    if (whole_) {
        writing_back_ = cli::write_back(*whole_);
    }
    if (!world.leads() && !coauthors_.first_row) {
        // A draft that is never committed lies where the output has room.
        aside_ = is_draft_ ? std::make_unique<OutputFile>(path)
                           : std::make_unique<OutputFile>(File::scratch());
    }
}

void SharedOutput::complete() {
    if (!coauthors_.first_row) {
        is_draft_ ? append_to_draft() : append_to_stream();
    }
    if (!world_.leads() && whole_) {
        whole_->commit();
    }
}

void SharedOutput::commit() {
    world_.meet();
    if (world_.leads()) {
        cli::commit(*whole_);
    }
    world_.meet(); // until then, whoever lets go of the draft would delete it
}

void SharedOutput::append_to_draft() const {
    const std::vector<std::int64_t> sizes = world_.gather(own().file().size().value_or(0));
    std::int64_t offset = std::reduce(sizes.begin(), sizes.begin() + world_.rank());
    if (aside_) {
        aside_->file().read_all([&](std::string_view bytes) {
            whole_->file().write_at(std::exchange(offset, offset + std::ssize(bytes)), bytes);
        });
    }
}

// A launcher would mix the ranks' standard outputs in any order.
void SharedOutput::append_to_stream() const {
    if (aside_) {
        aside_->file().read_all([&](std::string_view bytes) { world_.send(bytes); });
        world_.send({});
        return;
    }
    if (whole_->is_draft()) { // of the leader alone
        lseek(whole_->file().descriptor(), 0, SEEK_END);
    }
    for (int rank = 1; rank < world_.size(); ++rank) {
        for (std::string bytes; !(bytes = world_.receive(rank)).empty();) {
            whole_->file().write(bytes);
        }
    }
}

} // namespace windrow::mpi
