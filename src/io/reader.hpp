// What every input format provides.
#pragma once

#include "src/io/evidence.hpp"
#include "src/io/files/source.hpp"

namespace windrow::io {

// How far the input has been read.
struct Reach {
    bool last = false;
    bool stalled = false; // a pipe had no more for now: what is complete should be passed on
    std::optional<double> share = {}; // from 0 to 1
};

// What a reader has for its caller. A batch without rows may lack its columns.
struct Delivery : Reach {
    Batch batch = {};
    // Null if all rows of the time column have its origin. Else a byte for each: 1 if it had an
    // offset, and 0 if it is a wall time.
    runtime::Bytes had_offset = {};
    // Where a row of the batch is, for messages: "data.csv line 12" or "data.npy row 11".
    std::function<std::string(std::int64_t row)> place = {};
    bool dropped = false; // the file has a title, a comment or a footer that is left out
};

// A column, by its type or its first rows.
struct Field {
    std::string name;
    Evidence evidence = {};
    std::string aside = {}; // why it is aggregated only if it is asked for
};

class Reader {
public:
    virtual ~Reader() = default;

    const std::vector<Field>& fields() const { return fields_; }
    virtual std::optional<std::int64_t> rows() const { return std::nullopt; }

    // What the file shows about these columns, whose notations hold what the user has said. It
    // reads on for as long as a question is open, if it can read again.
    virtual std::vector<Evidence> survey(const std::vector<Request>& requests) = 0;

    // Batches will hold these columns; a field may come in several roles. Formats that can will
    // give batches `batch_rows` rows. If the reader is rereadable, this may be called again at any
    // point, and starts over. One that can seek keeps to `rows`, without reading the others.
    virtual void select(const std::vector<Request>& requests, std::int64_t batch_rows,
                        std::optional<Span> rows) = 0;
    virtual bool can_seek() const { return false; }
    // True for a regular file, compressed or not.
    bool rereadable() const { return source().is_file(); }
    virtual Delivery next() = 0;

    virtual const Source& source() const = 0;

protected:
    std::vector<Field> fields_;
};

// How long rows from a pipe may wait for company before they are passed on.
constexpr std::chrono::milliseconds pipe_patience{200};

// "-" is standard input. `options.format` decides, then the extension, then the first bytes.
std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options);

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options);

} // namespace windrow::io
