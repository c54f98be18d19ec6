// Several files, of any formats, as one table of value columns.
#pragma once

#include <functional>

#include "src/io/reader.hpp"

namespace windrow::io {

class Input {
public:
    using Notice = std::function<void(const std::string&)>;

    // No `paths` means standard input. `columns` are names or positions from 1; none means every
    // numeric column, and `notice` then hears of the others. Checks every file before any is read.
    Input(std::vector<std::string> paths, ReadOptions options,
          const std::vector<std::string>& columns, const Notice& notice);

    // Named as they were asked for.
    const std::vector<Field>& columns() const { return columns_; }
    std::optional<std::int64_t> rows() const { return rows_; }

    // Each column of a batch has the widest type that it has had so far.
    Delivery next(std::int64_t batch_rows);
    // True while a pipe is being read, so that someone may be waiting for each result.
    bool is_live() const;
    // After a stall, blocks until there is more.
    void wait() const;

private:
    struct Part {
        std::string path;
        std::unique_ptr<Reader> reader; // a file is closed until its turn
        std::vector<std::size_t> fields;
    };

    void add(Part& part);

    ReadOptions options_;
    std::vector<Part> parts_;
    std::vector<Field> columns_;
    std::optional<std::int64_t> rows_ = 0;
    std::size_t current_ = 0;
    bool begun_ = false;
};

} // namespace windrow::io
