// Several files, of any formats, read as one table in the way that their survey says.
#pragma once

#include "src/io/bad_tally.hpp"
#include "src/io/survey.hpp"

namespace windrow::io {

// A place between two rows of an input: at the start of a file, or where its Reader can cut it.
struct Cut {
    std::int64_t file = 0;
    std::int64_t position = 0;

    auto operator<=>(const Cut&) const = default; // NOLINT(modernize-use-nullptr)
};

class Input {
public:
    // Surveys every file before any is read.
    Input(std::vector<std::string> paths, ReadOptions options, const Selection& selection,
          const TimeOptions& times)
        : files_(std::move(paths), std::move(options)), ambiguous_(times.ambiguous),
          told_zone_(times.zone), survey_(survey(files_, selection, times)) {
        rewind(false);
    }

    // The values, the keys, the time and the copies.
    const InputColumns& columns() const { return survey_.columns; }
    const std::vector<std::string>& all_names() const { return survey_.names; }
    const auto& manners() const { return survey_.manners; }
    // The positions of those in one role.
    Span with(Role role) const;
    // That of --tz, or else of the time, or without one of another column of times.
    std::optional<Zone> zone() const;
    std::optional<std::int64_t> rows() const {
        const std::optional<Span>& last = files_[files_.size() - 1].rows;
        return last ? std::optional(last->hi) : std::nullopt;
    }

    // Each column of a batch has the widest type that it has had so far.
    Delivery next(std::int64_t batch_rows);

    // Several readers can divide an input among them. Cuts for growing shares need not be in order.
    Cut cut_near(double share);
    Cut end() const { return {std::ssize(files_), 0}; }
    // Of the file that `to` is in, from `from` on.
    std::int64_t count_lines(Cut from, Cut to);
    // Starts over, and from now on reads only this part, whose first file has `lines` before it.
    // Reading may then throw Indivisible.
    void keep_to(Cut from, Cut to, std::int64_t lines);

    bool rereadable() const { return survey_.rereadable; }
    bool can_seek() const { return survey_.can_seek; }
    // Starts over. With `times_only`, a batch's other columns may then be null. Only `rows`
    // are read if they are given, which needs some, and files that can seek.
    void rewind(bool times_only, std::optional<Span> rows = {});

    // True while a pipe is being read, so that someone may be waiting for each result.
    bool is_live() const { return live_; }
    // After a stall, blocks until there is more. Returns false if `deadline` passes first.
    bool wait(Clock::time_point deadline) const {
        return !live_ || files_[current_].reader->source().wait(deadline);
    }

private:
    std::vector<Request> begin(std::size_t file, std::int64_t batch_rows);
    std::deque<Delivery> read_small(std::size_t file, std::int64_t batch_rows);
    std::int64_t end_of_files() const { return to_.file + (to_.position > 0 ? 1 : 0); }
    void conform(Delivery& delivery);
    Span rows_of(std::size_t file) const { return files_[file].rows.value_or(Span{}); }

    InputFiles files_;
    Ambiguous ambiguous_;
    std::optional<Zone> told_zone_;
    Survey survey_;
    Cut from_;
    Cut to_ = end();
    std::int64_t lines_before_ = 0;
    std::optional<Timeline> timeline_;
    Span wanted_; // columns
    std::optional<Span> wanted_rows_;
    std::size_t current_ = 0;
    bool begun_ = false;
    bool live_ = false;
    std::deque<Delivery> read_; // of the current file
    std::optional<InputFiles::InTurn<std::deque<Delivery>>> ahead_;
};

} // namespace windrow::io
