#include "src/io/text/column_parser.hpp"

namespace windrow::io {
namespace {

// Rows are split this many cells at a time, which then go column by column while they are in cache.
constexpr std::int64_t cells_per_round = 1024;

class EvidenceGatherer final : public ColumnParser {
public:
    EvidenceGatherer(const Request& column, const Layout& layout, std::int64_t /*capacity*/)
        : ColumnParser(column, layout, 0) {
        result_.evidence = std::make_shared<Evidence>();
    }

    void add(const ColumnCells& cells) override {
        Evidence& evidence = *result_.evidence;
        const Role role = column_.role;
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            if (!is_timed(role) || notation_.time_unit) {
                evidence.numbers.see(cells[row].bare(), notation_, options_);
            }
            if (is_timed(role) || (role == Role::copy && !evidence.times.misfit)) {
                evidence.times.see(cells[row].bare(), column_, options_);
            }
            if (!evidence.numbers.word.empty() && !result_.refusal) {
                result_.refusal = {rows_, evidence.numbers.word};
            }
        }
    }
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

bool ColumnParser::refuse(std::string_view cell, std::string_view why, bool open) {
    result_.refusal = {rows_, fmt::format("'{}' {}", shown(cell), is_utf8(cell) ? why : not_utf8),
                       open};
    return false;
}

std::optional<SpelledNumber> ColumnParser::spelled(std::string_view cell) {
    const SpelledNumber number = spelled_number(cell, notation_.decimal);
    if (notation_.decimal == 0 && number.plain != spelled_number(cell, ',').plain) {
        refuse(cell,
               "may have a decimal mark or a thousands separator; say --decimal , or --decimal .",
               true);
        return std::nullopt;
    }
    return number;
}

bool ColumnParser::set_missing() {
    Array& array = result_.array;
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        array.as<T>()[rows_] = std::numeric_limits<T>::quiet_NaN(); // 0 for integers
    });
    if (!ops::is_float(array.type)) {
        array.add_validity(capacity_, capacity_);
        array.validity()[rows_] = 0;
    }
    return true;
}

std::unique_ptr<ColumnParser> column_parser(const Request& column, const Layout& layout,
                                            std::int64_t capacity) {
    const Kind kind = column.notation.type.kind;
    return (kind == Kind::number ? number_parser
            : kind == Kind::time ? time_parser
                                 : string_parser)(column, layout, capacity);
}

MakeParser& evidence_gatherer = make_parser<EvidenceGatherer>;

ParsedBlock parse_block(std::string_view text, const Layout& layout,
                        const std::vector<Request>& requests, MakeParser& make) {
    const std::size_t width = layout.width();
    // No row is shorter than its separators.
    const std::int64_t capacity =
        std::min(count_line_ends(text), std::ssize(text) / std::ssize(layout.names) + 1);
    std::vector<std::unique_ptr<ColumnParser>> parsers;
    bool timed = false;
    for (const Request& request : requests) {
        parsers.push_back(make(request, layout, capacity));
        timed |= request.role == Role::time;
    }

    ParsedBlock block;
    block.row_lines.reserve(capacity);
    DataRows rows(text, layout, timed);
    std::vector<Cell> room(ops::divide_up(cells_per_round, std::ssize(layout.names)) * width);
    std::string_view last; // the last row's first cell
    for (bool more = true; more; block.rows = std::ssize(block.row_lines)) {
        try {
            more = rows.fill(room, block.row_lines);
        } catch (const TextError& error) {
            block.error = error;
            more = false;
        }
        const std::span cells(room.data(), (block.row_lines.size() - block.rows) * width);
        note_summaries(cells, layout, block);
        for (std::size_t i = 0; i < requests.size(); ++i) {
            ColumnCells own(cells, width, requests[i].field);
            own.padded = rows.records().rest().size() >= sizeof(std::uint64_t);
            if (!parsers[i]->result().refusal || parsers[i]->result().evidence) {
                parsers[i]->add(own);
            }
        }
        last = cells.empty() ? last : cells[cells.size() - width].text;
    }
    block.last_unlabelled =
        width > 1 && (last.empty() || (is_typed(layout.kinds[0]) && !is_digit(last[0]) &&
                                       kind_of(last, layout.options) == CellKind::word));
    std::ranges::sort(block.summaries, {}, &SummaryRow::row);
    block.dropped = rows.dropped();
    block.lines = rows.records().lines_read();
    block.remark = rows.remark();
    for (std::size_t i = 0; i < requests.size(); ++i) {
        ParsedColumn& column = block.columns.emplace_back(std::move(parsers[i]->result()));
        if (requests[i].role == Role::value && layout.options.footer != 0 && !column.refusal &&
            !column.evidence) {
            column.totals = totals_of(column.array, block.rows);
        }
    }
    return block;
}

} // namespace windrow::io
