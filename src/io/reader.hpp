// What every input format provides.
#pragma once

#include "src/io/evidence.hpp"
#include "src/io/files/source.hpp"
#include "src/io/text/layout.hpp"

namespace windrow::io {

// How far the input has been read.
struct Reach {
    bool last = false;
    bool stalled = false; // a pipe had no more for now: what is complete should be passed on
    std::optional<double> share = {}; // from 0 to 1
};

// The rows that --bad-rows has let pass.
struct BadCount {
    static constexpr std::size_t most_named = 5;

    std::int64_t skipped = 0;
    std::int64_t mended = 0;             // by making a cell missing
    std::vector<std::string> named = {}; // what is wrong with the first few, and where

    void add(const BadCount& later) {
        skipped += later.skipped;
        mended += later.mended;
        named.insert(named.end(), later.named.begin(), later.named.end());
        named.resize(std::min(named.size(), most_named));
    }
    auto members() { return std::tie(skipped, mended, named); }
};
constexpr std::string_view bad_rows_advice = "--bad-rows skip leaves such rows out";

// What a reader has for its caller. A batch without rows may lack its columns.
struct Delivery : Reach {
    Batch batch = {};
    // Null if all rows of the time column have its origin. Else a byte for each: 1 if it had an
    // offset, and 0 if it is a wall time.
    runtime::Bytes had_offset = {};
    // Where a row of the batch is, for messages: "data.csv line 12" or "data.npy row 11".
    std::function<std::string(std::int64_t row)> place = {};
    bool dropped = false;   // the file has a title, a comment or a footer that is left out
    bool flattened = false; // its rows may have had a structure that a table lacks
    BadCount bad = {};
    bool irregular =
        false; // its text has something that another layout or survey might judge otherwise
};

// A column, by its type or its first rows.
struct Field {
    std::string name;
    Evidence evidence = {};
    std::string aside = {}; // why it is aggregated only if it is asked for
    bool in_path = false;   // see path_columns.hpp
    bool blank = false;     // a member of JSON objects that has had no value
};

// Thrown where a part of the input cannot be read without the rows before or after it.
struct Indivisible {};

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

    // A place near that `share` of the file at which it can be cut, in a unit of the format's own.
    // It begins at 0, and ends before `endless`.
    virtual std::optional<std::int64_t> cut_near(double share) const = 0;
    // Between two such places, if its messages count those.
    virtual std::int64_t count_lines(Span /*cuts*/) const { return 0; }
    // From the next select() on, it gives only the rows between them, which follow so many `lines`.
    virtual void keep_to(Span cuts, std::int64_t lines) = 0;

    // True for a regular file, compressed or not.
    bool rereadable() const { return source().is_file(); }
    virtual Delivery next() = 0;

    virtual const Source& source() const = 0;
    // How it is read, for people: "csv, with ';' between fields".
    virtual std::string manner() const = 0;
    // Null unless it is text.
    virtual std::shared_ptr<Layout> layout() const { return nullptr; }
    // JSON takes on a member that it has shown no value of, with what another file knows of it.
    virtual void borrow(const Field& /*field*/) {}

protected:
    std::vector<Field> fields_;
};

// How long rows from a pipe may wait for company before they are passed on.
constexpr std::chrono::milliseconds pipe_patience{200};

// "-" is standard input. `options.format` decides, then the extension, then the first bytes. A
// layout that is `known` from an earlier opening spares the work of finding it.
std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options,
                                    const std::shared_ptr<Layout>& known = {});

// Of UTF-8. Format::json stands for the item_lines() of an array.
std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options,
                                    const std::shared_ptr<Layout>& known = {});

} // namespace windrow::io
