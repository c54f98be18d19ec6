// One pass over a text table, with several blocks being parsed at any time.
#pragma once

#include "src/io/text/column_parser.hpp"
#include "src/io/text/text_file.hpp"

namespace windrow::io {

class TextPass {
public:
    struct Step {
        TextBlock block; // whose tail is what has been left out
        ParsedBlock parsed;
        std::int64_t lines_before = 0;
    };
    // As Audit::data_in. It is asked once all other rows have been taken.
    using Judge = std::function<std::size_t(std::string_view tail, std::int64_t lines)>;

    TextPass(const TextFile& file, std::vector<Request> requests, MakeParser& make, Judge judge,
             Span cuts = TextFile::uncut, std::int64_t lines = 0)
        : requests(std::move(requests)), file_(file), make_(make), judge_(std::move(judge)),
          blocks_(file.blocks(cuts)), lines_(file.layout()->head_lines + lines) {}

    const Source& source() const { return blocks_.source; }

    // The block may have faults. One with an error is the last.
    Step next();

    std::vector<Request> requests; // for the blocks that are yet to be submitted

private:
    void submit();

    const TextFile& file_;
    MakeParser& make_;
    Judge judge_;
    TextBlocks blocks_;
    std::int64_t lines_;
    TextBlock end_; // the latest to be submitted
    runtime::OrderedJobs<Step> jobs_{runtime::JobKind::parse};
};

} // namespace windrow::io
