#include "src/io/text/column_parser.hpp"

namespace windrow::io {
namespace {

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
            // A string stays one, whatever it spells.
            evidence.numbers.decorated |=
                layout_.is_json && role == Role::copy && cells[row].stored;
            evidence.numbers.may_be_words |= layout_.is_json && cells[row].stored;
            filled_ += cells[row].text.empty() ? 0 : 1;
            if (!evidence.numbers.word.empty() && !result_.refusal) {
                result_.refusal = {rows_, evidence.numbers.word};
            }
            if (!evidence.numbers.word.empty() && role != Role::copy &&
                options_.bad_rows != BadRows::error) {
                evidence.numbers.word.clear();
                evidence.numbers.broken = false;
                evidence.numbers.may_be_words = true;
                ++words_;
            }
        }
    }

    // Where rows may be bad, a few words do not make a column text.
    ParsedColumn& result() override {
        if (result_.refusal && 2 * words_ > filled_) {
            result_.evidence->numbers.word = result_.refusal->why;
        } else if (words_ > 0) {
            result_.refusal.reset();
        }
        return result_;
    }

private:
    std::int64_t filled_ = 0;
    std::int64_t words_ = 0;
};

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

void ColumnParser::pass_over() {
    result_.refusal.reset();
    set_missing();
    ++rows_;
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

} // namespace windrow::io
