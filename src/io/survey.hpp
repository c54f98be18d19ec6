// The one step that works out how a run's input is written, over all its files.
#pragma once

#include "src/io/selection.hpp"
#include "src/io/settle.hpp"
#include "src/io/time/timeline.hpp"

namespace windrow::io {

struct TimeOptions {
    std::optional<Zone> zone;
    Ambiguous ambiguous = Ambiguous::infer;
    std::int64_t least_ticks_per_second = 1;
    bool within_days = false; // the query measures time in less than days
};

struct InputFile {
    std::string path;
    std::unique_ptr<Reader> reader;     // null while a regular file waits for its turn
    std::vector<Request> requests = {}; // for the columns, and then for a time of day
    std::optional<Span> rows = {};      // among those of all files, if their numbers are known

    void close();
};

struct Survey {
    std::vector<InputColumn> columns; // the values, the keys, the time and the copies
    std::vector<InputFile> files;
    bool rereadable = true;
};

// No `paths` means standard input. Throws a Failure for what it can neither read nor decide.
Survey survey(std::vector<std::string> paths, const ReadOptions& options,
              const Selection& selection, const TimeOptions& times);

} // namespace windrow::io
