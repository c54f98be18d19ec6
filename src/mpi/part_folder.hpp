// An output folder with a file from each rank. It takes its name once all have finished.
#pragma once

#include "src/cli/options.hpp"
#include "src/io/files/output_file.hpp"
#include "src/mpi/world.hpp"

namespace windrow::mpi {

// If the output is a folder, gives it the format that its name asks for, and returns true.
bool suit_to_folder(cli::Destination& output);

class PartFolder {
public:
    // Throws a usage Failure if it would replace anything but an earlier run's parts.
    PartFolder(const World& world, const cli::AggregateOptions& options);

    const io::OutputFile& own() const { return part_; }
    // Call once the writer has finished.
    void complete();
    void commit();

private:
    std::string make_draft(const cli::AggregateOptions& options) const;

    const World& world_;
    std::filesystem::path target_;
    io::DraftName draft_;
    io::DraftName part_name_;
    io::OutputFile part_;
};

} // namespace windrow::mpi
