// One pass over a text table, with several blocks being parsed at any time.
#pragma once

#include "src/io/text/block_parser.hpp"
#include "src/io/text/conventions.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {

// Parses `text` again as long as `conventions` can settle a doubt that `parsed` has met.
void resolve_doubts(ParsedBlock& parsed, std::string_view text, const TextTable& table,
                    Conventions& conventions, std::vector<ColumnPlan>& plans);

// Throws the first thing that is wrong in a block that starts after `lines` lines.
void throw_first_fault(const ParsedBlock& parsed, std::int64_t lines, const TextTable& table,
                       const std::vector<ColumnPlan>& plans);

class TextPass {
public:
    struct Step {
        TextBlock block;
        ParsedBlock parsed;
        std::int64_t lines_before = 0;
    };

    TextPass(const TextTable& table, Conventions& conventions, std::vector<ColumnPlan> plans)
        : table_(table), conventions_(conventions), plans_(std::move(plans)),
          blocks_(table.blocks()), lines_(table.dialect().header_lines) {}

    const Source& source() const { return blocks_.source(); }
    // Their types hold all the numbers so far.
    const std::vector<ColumnPlan>& plans() const { return plans_; }

    // The block may have faults. One with an error is the last.
    Step next();

private:
    void submit();

    const TextTable& table_;
    Conventions& conventions_;
    std::vector<ColumnPlan> plans_;
    TextBlocks blocks_;
    std::int64_t lines_;
    std::size_t in_flight_ = 0;
    bool ended_ = false;
    bool stalled_ = false;
    runtime::OrderedJobs<Step> jobs_{runtime::JobKind::parse};
};

} // namespace windrow::io
