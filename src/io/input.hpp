// Several files, of any formats, as one table.
#pragma once

#include "src/io/selection.hpp"
#include "src/io/survey.hpp"
#include "src/io/time/timeline.hpp"

namespace windrow::io {

struct TimeOptions {
    std::optional<Zone> zone;
    Ambiguous ambiguous = Ambiguous::infer;
    std::int64_t least_ticks_per_second = 1;
    bool within_days = false; // the query measures time in less than days
};

class Input {
public:
    // No `paths` means standard input. Surveys every file, and settles how the columns are written,
    // before any is read.
    Input(std::vector<std::string> paths, ReadOptions options, const Selection& selection,
          const TimeOptions& times);

    // The values, the keys, the time and the copies.
    const std::vector<InputColumn>& columns() const { return columns_; }
    // The positions of those in one role.
    Span with(Role role) const;
    std::optional<std::int64_t> rows() const { return rows_; }

    // Each column of a batch has the widest type that it has had so far.
    Delivery next(std::int64_t batch_rows);

    bool rereadable() const { return rereadable_; }
    // Starts over. With `times_only`, a batch's other columns may then be null. Only `rows`
    // are read if they are given, which needs some, and files that can seek.
    void rewind(bool times_only, std::optional<Span> rows = {});

    // True while a pipe is being read, so that someone may be waiting for each result.
    bool is_live() const { return begun_ && !parts_.at(current_).reader->rereadable(); }
    // After a stall, blocks until there is more.
    void wait() const;

private:
    struct Part {
        std::string path;
        std::unique_ptr<Reader> reader; // a file is closed until its turn
        std::string name = {};
        std::vector<Request> requests = {}; // for the columns, and then for a time of day
        std::vector<Evidence> evidence = {};
        Span rows = {}; // among those of all files, if their numbers are known
    };

    void survey(Part& part, const std::vector<Choice>& choices, const TimeOptions& times);
    void drop(std::vector<Choice>& choices, std::ptrdiff_t column);
    void keep_numeric(std::vector<Choice>& choices, std::vector<std::string>& skipped,
                      bool by_default);
    void settle_columns(std::vector<Choice>& choices, const TimeOptions& times, bool may_meet);
    void conform(Delivery& delivery, const Part& part);
    void begin(Part& part, std::int64_t batch_rows);
    static void close(Part& part);

    ReadOptions options_;
    Ambiguous ambiguous_;
    std::vector<Part> parts_;
    std::vector<InputColumn> columns_;
    std::optional<Timeline> timeline_;
    std::optional<std::int64_t> rows_ = 0;
    bool rereadable_ = true;
    Span wanted_; // columns
    std::optional<Span> wanted_rows_;
    std::size_t current_ = 0;
    bool begun_ = false;
};

} // namespace windrow::io
