// Where results go: a stream, or a file that takes its name only once it is complete.
#pragma once

#include <filesystem>

#include "src/io/file.hpp"

namespace windrow::io {

class OutputFile {
public:
    // "-" is standard output. Devices and pipes are written directly.
    explicit OutputFile(const std::string& path);
    // Without a commit, whatever had the name before keeps it.
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    const File& file() const { return file_; }
    // True for a draft that nobody sees yet, so that it can be read back and changed.
    bool is_draft() const { return !target_.empty(); }

    // Empties a draft.
    void start_over() const;
    void commit();

private:
    File open(const std::string& path);

    std::filesystem::path target_;
    std::string draft_name_; // empty while the draft has no name
    File file_;
};

// Writes all of the regular file `from`.
void copy_file(const File& from, const File& to);
void truncate_file(const File& file, std::int64_t size);

// Deletes the drafts that have a name. Safe in a signal handler.
void remove_drafts();

} // namespace windrow::io
