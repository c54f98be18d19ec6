// Audits a file's totals for a reader of some of its columns, or of a part of its rows. Where
// those cannot settle a question, it reads the others.
#pragma once

#include "src/io/text/footer.hpp"
#include "src/io/text/text_pass.hpp"

namespace windrow::io {

class FileAudit {
public:
    // Gives a request for each column of numbers.
    using AllNumbers = std::function<std::vector<Request>()>;

    FileAudit(const TextFile& file, AllNumbers all_numbers)
        : file_(file), layout_(*file.layout()), all_numbers_(std::move(all_numbers)) {}

    // For any pass over the file. They all get one answer.
    TextPass::Judge judge();

    // The reader's own pass, between `cuts`. Questions are TextErrors.
    void begin(Span cuts);
    bool is_cut() const { return !cuts_.holds(TextFile::uncut); }
    // Takes out those of the block's summaries that the rows of other parts show to be data.
    void see(ParsedBlock& block, const std::vector<Request>& requests, std::int64_t lines);
    void finish(const std::vector<Request>& requests);

private:
    void read_from_start(const std::vector<Request>& requests,
                         const std::function<bool(const Audit&)>& enough);
    Audit of_all_columns() const;

    const TextFile& file_;
    const Layout& layout_;
    AllNumbers all_numbers_;
    Span cuts_ = TextFile::uncut;
    std::optional<std::size_t> tail_data_;
    std::optional<Audit> own_;
    std::optional<Audit> whole_;
    std::optional<TextPass> whole_pass_;
};

} // namespace windrow::io
