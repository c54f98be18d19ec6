// One output that all ranks write, each its own stretch. It takes its name once all have finished.
#pragma once

#include <thread>

#include "src/io/writer.hpp"
#include "src/mpi/world.hpp"

namespace windrow::mpi {

class SharedOutput {
public:
    // `first_row` is the number of this rank's first result, if all ranks know theirs and every row
    // has the same size. Otherwise, and for a stream or a file without locks, only the leader
    // writes in place, and the others keep their bytes in a scratch file until the end.
    SharedOutput(const World& world, const std::string& path,
                 std::optional<std::int64_t> first_row);

    const io::OutputFile& own() const { return aside_ ? *aside_ : *whole_; }
    const io::Coauthors& coauthors() const { return coauthors_; }

    // Call once the writer has finished.
    void complete();
    void commit();

private:
    void append_to_draft() const;
    void append_to_stream() const;

    const World& world_;
    bool is_draft_ = false;
    io::Coauthors coauthors_;
    std::unique_ptr<io::OutputFile> whole_; // of a stream, only the leader has one
    std::unique_ptr<io::OutputFile> aside_;
    std::jthread writing_back_;
};

} // namespace windrow::mpi
