// Where results go: a stream, or a file that takes its name only once it is complete.
#pragma once

#include <filesystem>

#include "src/core/file.hpp"

namespace windrow::io {

// While one lives, remove_drafts() deletes this file or folder too.
class DraftName {
public:
    explicit DraftName(std::string path);
    // Deletes it, unless it has been renamed or is a folder with files.
    ~DraftName();
    DraftName(const DraftName&) = delete;
    DraftName& operator=(const DraftName&) = delete;

    const std::string path;
};
// A hidden name beside `target`.
std::string unused_name(const std::filesystem::path& target);

class OutputFile {
public:
    // A draft that several processes write has a hidden name. One makes it, and commits it after
    // the others have.
    struct Shared {
        std::string draft_name = {}; // to join; empty to make one
    };

    // "-" is standard output. Descriptors, devices and pipes are written directly.
    explicit OutputFile(const std::string& path, const std::optional<Shared>& shared = {})
        : file_(open(path, shared)) {}
    // A draft of nothing.
    explicit OutputFile(File scratch) : is_draft_(true), file_(std::move(scratch)) {}
    // Without a commit, whatever had the name before keeps it.
    ~OutputFile() = default;
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    const File& file() const { return file_; }
    // True for a draft that nobody sees yet, so that it can be read back and changed.
    bool is_draft() const { return is_draft_; }
    std::string draft_name() const { return name_ ? name_->path : ""; }

    // As a File's.
    bool lock_each_access() { return file_.lock_each_access(); }

    // Empties a draft.
    void start_over() const { file_.truncate(0); }
    // Returns once the draft is on the disk. Where a new file cannot stand in for the old one, it
    // copies the draft into that, and should then not be interrupted.
    void commit();

private:
    File open(const std::string& path, const std::optional<Shared>& shared);
    bool take_name();
    void copy_into_target() const;

    bool is_draft_ = false;
    std::filesystem::path target_;  // that commit() replaces
    std::optional<DraftName> name_; // null while the draft has none
    bool beside_target_ = true;     // else the draft is a temporary file
    File file_;
};

// Bytes that a writer may have to change. They lie in the output if that is a draft. A stream gets
// them once they are released, and until then they wait in a temporary file.
class Draft {
public:
    Draft(const OutputFile& output, bool may_change)
        : output_(output),
          spool_(may_change && !output.is_draft() ? std::optional(File::scratch()) : std::nullopt) {
    }

    const std::string& name() const { return output_.file().name(); }
    // To read back and change what has been written.
    const File& file() const;
    // `offset` is where the bytes so far end.
    void append(std::int64_t offset, std::string_view bytes) const;
    // Nothing that has been written, or will be, changes any more.
    void release();

private:
    const OutputFile& output_;
    std::optional<File> spool_;
};

// The file that writing to `name` changes, which need not exist yet.
std::filesystem::path follow_links(const std::string& name);
// Whether `path` is "-", or leads to an open descriptor as /dev/stdout does.
bool is_descriptor(const std::string& path);

// Deletes the drafts that have a name. Safe in a signal handler.
WINDROW_FOR_MODULES void remove_drafts();

} // namespace windrow::io
