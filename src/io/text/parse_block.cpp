// Takes the rows of a block of text through the parsers of their columns.
#include "src/io/json/json_rows.hpp"
#include "src/io/text/column_parser.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::io {
namespace {

// Rows are split this many cells at a time, which then go column by column while they are in cache.
constexpr std::int64_t cells_per_round = 1024;

// What --bad-rows does to a block.
class Mender {
public:
    Mender(ParsedBlock& block, const Layout& layout) : block_(block), layout_(layout) {}

    // Whether the reading can go on after it.
    bool forgives(const TextError& error) {
        if (!error.is_bad_row || layout_.options.bad_rows == BadRows::error) {
            return false;
        }
        ++block_.bad.skipped;
        note(error);
        return true;
    }

    // The first of `cells` is in row `first`.
    void add(ColumnParser& parser, const Request& request, ColumnCells cells, std::int64_t first) {
        for (parser.add(cells); layout_.options.bad_rows != BadRows::error; parser.add(cells)) {
            const std::optional<Refusal>& refusal = parser.result().refusal;
            if (!refusal || refusal->open) {
                return;
            }
            const std::int64_t row = refusal->row;
            note(refusal_error(*refusal, block_.row_lines[row], layout_.names[request.field]));
            fates_.resize(block_.row_lines.size());
            const bool goes = layout_.options.bad_rows == BadRows::skip || is_timed(request.role);
            fates_[row] = std::max(fates_[row], goes ? Fate::skipped : Fate::mended);
            parser.pass_over();
            cells = cells.from(row + 1 - std::exchange(first, row + 1));
        }
    }

    // Takes the rows out that are skipped.
    void finish(const std::vector<Request>& requests) {
        block_.bad.mended = std::ranges::count(fates_, Fate::mended);
        if (std::ranges::count(fates_, Fate::skipped) == 0 ||
            std::ranges::any_of(block_.columns,
                                [](const auto& of) { return of.refusal.has_value(); })) {
            return;
        }
        fates_.resize(block_.rows);
        std::vector<std::int64_t> kept;
        for (std::int64_t row = 0; row < block_.rows; ++row) {
            block_.row_lines[kept.size()] = block_.row_lines[row];
            kept.insert(kept.end(), fates_[row] != Fate::skipped ? 1 : 0, row);
        }
        block_.bad.skipped += block_.rows - std::ssize(kept);
        block_.row_lines.resize(block_.rows = std::ssize(kept));
        std::erase_if(block_.summaries,
                      [&](const SummaryRow& of) { return fates_[of.row] == Fate::skipped; });
        for (SummaryRow& summary : block_.summaries) {
            summary.row = std::ranges::lower_bound(kept, summary.row) - kept.begin();
        }
        for (std::size_t i = 0; i < requests.size(); ++i) {
            ParsedColumn& column = block_.columns[i];
            if (is_timed(requests[i].role)) { // whose only gaps are gone
                column.array.valid = column.had_offset;
            }
            column.array = gathered(column.array, kept);
            if (is_timed(requests[i].role)) {
                column.had_offset = std::exchange(column.array.valid, nullptr);
            }
        }
    }

private:
    enum class Fate : std::uint8_t { kept, mended, skipped };

    void note(const TextError& flaw) {
        std::vector<TextError>& flaws = block_.flaws;
        const auto place = std::ranges::lower_bound(flaws, flaw.line, {}, &TextError::line);
        if (place == flaws.end() || place->line != flaw.line) {
            flaws.insert(place, flaw);
        }
        if (flaws.size() > BadCount::most_named) {
            flaws.pop_back();
        }
    }

    ParsedBlock& block_;
    const Layout& layout_;
    std::vector<Fate> fates_;
};

// Column by column, as hardly any cell passes the first test.
void note_summaries(std::span<const Cell> cells, const Layout& layout, ParsedBlock& block) {
    const std::size_t width = layout.width();
    for (const std::size_t column : layout.label_columns) {
        const bool words = layout.kinds[column] == CellKind::word;
        const std::size_t end = layout.kinds[column] == CellKind::time ? 0 : cells.size();
        for (std::size_t at = column; at < end; at += width) {
            const bool blank = words && cells[at].text.empty();
            if (!blank && !may_be_label(cells[at].text)) {
                continue;
            }
            const Row row = cells.subspan(at - column, width);
            const RowLabel found = blank ? RowLabel{Label::blank, column} : label_in(row, layout);
            if (found.label != Label::none &&
                std::ranges::none_of(block.summaries,
                                     [&](const RowLabel& old) { return old == found; })) {
                block.summaries.push_back(
                    {found, block.rows + std::int64_t(at / width), {row.begin(), row.end()}});
            }
        }
    }
}

} // namespace

TextError refusal_error(const Refusal& refusal, std::int64_t line, const std::string& column) {
    TextError error(line, ", column '{}': {}", shown(column), refusal.why);
    error.is_bad_row = !refusal.open;
    return error;
}

ParsedBlock parse_block(std::string_view text, const Layout& layout,
                        const std::vector<Request>& requests, MakeParser& make) {
    // No row is shorter than its separators.
    const std::int64_t capacity =
        std::min(count_line_ends(text),
                 std::ssize(text) / (layout.is_json ? 2 : std::ssize(layout.names)) + 1);
    std::vector<std::unique_ptr<ColumnParser>> parsers;
    bool timed = false;
    for (const Request& request : requests) {
        parsers.push_back(make(request, layout, capacity));
        timed |= request.role == Role::time;
    }

    ParsedBlock block;
    block.row_lines.reserve(capacity);
    Mender mender(block, layout);
    const std::unique_ptr<RowSplitter> rows = layout.is_json
                                                  ? json_rows(text, layout, requests)
                                                  : std::make_unique<DataRows>(text, layout, timed);
    const std::size_t width = rows->width();
    std::vector<Cell> room(
        std::min(ops::divide_up(cells_per_round, std::int64_t(width)), capacity) * width);
    std::string_view last; // the last row's first cell
    for (bool more = true; more; block.rows = std::ssize(block.row_lines)) {
        try {
            more = rows->fill(room, block.row_lines);
        } catch (const TextError& error) {
            more = mender.forgives(error);
            block.error = more ? std::nullopt : std::optional(error);
        }
        const std::span cells(room.data(), (block.row_lines.size() - block.rows) * width);
        note_summaries(cells, layout, block);
        for (std::size_t i = 0; i < requests.size(); ++i) {
            ColumnCells own(cells, width, rows->column_of(i, requests[i].field));
            own.padded = rows->is_padded();
            if (&make == &evidence_gatherer) {
                parsers[i]->add(own);
            } else if (!parsers[i]->result().refusal) {
                mender.add(*parsers[i], requests[i], own, block.rows);
            }
        }
        last = cells.empty() ? last : cells[cells.size() - width].text;
    }
    block.last_unlabelled = width > 1 && !layout.is_json &&
                            (last.empty() || (is_typed(layout.kinds[0]) && !is_digit(last[0]) &&
                                              kind_of(last, layout.options) == CellKind::word));
    std::ranges::sort(block.summaries, {}, &SummaryRow::row);
    block.dropped = rows->dropped();
    block.lines = rows->lines_read();
    block.remark = rows->remark();
    for (const std::unique_ptr<ColumnParser>& parser : parsers) {
        block.columns.push_back(std::move(parser->result()));
    }
    mender.finish(requests);
    for (std::size_t i = 0; i < requests.size(); ++i) {
        ParsedColumn& column = block.columns[i];
        if (requests[i].role == Role::value && layout.options.footer != 0 && !column.refusal &&
            !column.evidence) {
            column.totals = totals_of(column.array, block.rows);
        }
    }
    return block;
}

} // namespace windrow::io
