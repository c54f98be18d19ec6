// The files of a run, of which few are open at a time. Small ones are opened in tasks.
#pragma once

#include "src/io/path_columns.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {

struct InputFile {
    std::string path;
    std::optional<std::int64_t> bytes;   // null for anything but a regular file with a name
    std::unique_ptr<Reader> reader = {}; // null while a regular file waits for its turn
    std::shared_ptr<Layout> layout = {}; // as that has found it
    std::optional<Span> rows = {};       // among those of all files, if their numbers are known
    // Its place in InputColumn::files. A later file with 0 is read just as the first is.
    std::size_t witness = 0;

    void close();
};

class InputFiles {
public:
    // Leaves out those whose paths cannot match, and opens the first. No `paths` means standard
    // input.
    InputFiles(std::vector<std::string> paths, ReadOptions options);
    InputFiles(const InputFiles&) = delete;
    InputFiles& operator=(const InputFiles&) = delete;

    const ReadOptions& options() const { return options_; }
    std::size_t size() const { return files_.size(); }
    InputFile& operator[](std::size_t index) { return files_[index]; }
    const InputFile& operator[](std::size_t index) const { return files_[index]; }

    // Unless it is open. Threads may call this for different files at once.
    Reader& open(std::size_t index);

    // Finding out how a file is written costs more than reading a small one. So that is first read
    // with the layout and the `requests` of the first file, and surveyed only if anything is amiss.
    // A caller that can start over leaves this trial to the reading itself.
    bool is_like_first(std::size_t index, const std::vector<Request>& requests);
    // For such a file. These throw a Failure if it is unlike the first.
    Reader& open_as_first(std::size_t index);
    static void require_likeness(const Delivery& delivery, const std::vector<Request>& requests);

    bool is_small(std::size_t index) const { return end_of_small(index) > index; }

    template <class Result> class InTurn;

private:
    // The end of some small files from `first` on that are worth a task; `first` if that is large.
    std::size_t end_of_small(std::size_t first) const;
    bool may_be_like_first(std::size_t index) const;
    void borrow_members();
    void take_model();

    ReadOptions options_;
    PathColumns path_columns_;
    std::vector<InputFile> files_;
    bool* guessed_;
    // Of the first file; no fields if no other should be taken for its like.
    std::shared_ptr<Layout> model_layout_;
    std::vector<Field> model_fields_;
};

// Where the notices of this thread's readers go for now; null for straight to the user.
extern thread_local std::vector<std::string>* held_notices;

// Gives what `work` makes of each of some files. Tasks do that ahead for small files, whose
// notices and failures wait for their turn.
template <class Result> class InputFiles::InTurn {
public:
    InTurn(InputFiles& files, Span some, std::function<Result(std::size_t)> work)
        : files_(files), work_(std::move(work)), submitted_(some.lo), end_(some.hi) {}

    // Null for a large file or a pipe, which is the caller's to deal with.
    std::optional<Result> next() {
        for (std::size_t end = 0; !jobs_.full() && (end = std::min(files_.end_of_small(submitted_),
                                                                   end_)) > submitted_;) {
            jobs_.submit(std::int64_t(end - submitted_) << 16,
                         [this, first = std::exchange(submitted_, end), end] {
                             return work_on(first, end);
                         });
        }
        if (done_.empty() && jobs_.empty()) {
            ++submitted_;
            return std::nullopt;
        }
        if (done_.empty()) {
            done_ = jobs_.take();
        }
        Done own = std::move(done_.front());
        done_.pop_front();
        std::ranges::for_each(own.notices, files_.options_.notice);
        if (own.failure) {
            std::rethrow_exception(own.failure);
        }
        return std::move(own.result);
    }

private:
    struct Done {
        std::vector<std::string> notices;
        std::exception_ptr failure;
        Result result;
    };

    std::deque<Done> work_on(std::size_t first, std::size_t end) {
        std::deque<Done> all;
        for (std::size_t index = first; index < end && (all.empty() || !all.back().failure);
             ++index) {
            Done& own = all.emplace_back();
            held_notices = &own.notices;
            try {
                own.result = work_(index);
            } catch (...) {
                own.failure = std::current_exception();
            }
            held_notices = nullptr;
        }
        return all;
    }

    InputFiles& files_;
    std::function<Result(std::size_t)> work_;
    std::size_t submitted_;
    std::size_t end_;
    std::deque<Done> done_;
    runtime::OrderedJobs<std::deque<Done>> jobs_{runtime::JobKind::parse};
};

} // namespace windrow::io
