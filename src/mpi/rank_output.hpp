// Where one rank's stretch of the results goes: to its part of a folder, to its place in one file,
// or to the first rank, if only one writer can make the file.
#pragma once

#include "src/cli/outlet.hpp"
#include "src/mpi/part_folder.hpp"
#include "src/mpi/shared_output.hpp"
#include "src/mpi/shuffle.hpp"

namespace windrow::mpi {

// All ranks make the same calls.
class RankOutput {
public:
    // `input` is as for an Outlet, and `first_row` as for a SharedOutput.
    RankOutput(Crew& crew, const cli::AggregateOptions& options, bool to_folder,
               const engine::Plan& plan, const io::Input& input,
               std::optional<std::int64_t> first_row);

    cli::Outlet& outlet() { return *outlet_; }
    // Leaves a complete draft.
    void finish();
    void commit();

private:
    void forward(const Batch& batch);
    void take_forwarded();

    Crew& crew_;
    const cli::AggregateOptions& options_;
    std::optional<PartFolder> folder_;
    std::optional<SharedOutput> shared_;
    std::optional<io::OutputFile> leaders_;
    std::jthread writing_back_;
    std::unique_ptr<cli::Outlet> outlet_;
    Parcels forwarded_;
};

} // namespace windrow::mpi
