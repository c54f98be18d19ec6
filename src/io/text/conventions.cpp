#include "src/io/text/conventions.hpp"

#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

bool holds_only_numbers(const ColumnCells& cells, char decimal) {
    for (std::int64_t row = 0; row < cells.rows; ++row) {
        if (!plain_number(cells.bare(row), decimal) && !is_missing(cells.bare(row))) {
            return false;
        }
    }
    return true;
}

template <class Evidence>
void show(Evidence& evidence, std::string_view text, const Dialect& dialect, std::size_t field) {
    DataRows rows(text, dialect, false);
    for (std::vector<Cell> cells; rows.next(cells); cells.clear()) {
        evidence.see(trimmed(cells[field].text));
    }
}

} // namespace

Conventions::Conventions(const TextTable& table) : table_(table) {
    const TextOptions& options = table.dialect().options;
    columns_.assign(table.width(), {{options.decimal.value_or(0), options.day_first}});
    if (options.decimal) {
        return;
    }
    std::vector<DecimalEvidence> evidence(table.width());
    for (std::size_t field = 0; field < table.width(); ++field) {
        const ColumnCells cells = table.sample(field);
        for (std::int64_t row = 0; row < cells.rows; ++row) {
            evidence[field].see(cells.bare(row));
        }
        if (const char mark = evidence[field].mark(); mark != 0) {
            bool& shown = mark == '.' ? points_ : commas_;
            shown = shown || holds_only_numbers(cells, mark);
        }
    }
    // Columns follow each other's mark, unless it is the unusual one for this separator.
    const char separator = table.dialect().separator.mark;
    const char common = points_ == commas_ ? '\0'
                        : points_          ? (separator == ';' ? '\0' : '.')
                                           : (separator == ',' ? '\0' : ',');
    for (std::size_t field = 0; field < table.width(); ++field) {
        const char own = decimal_by(evidence[field]);
        columns_[field].known.decimal = own != 0 ? own : common;
    }
}

// 1.234 is a fraction unless something speaks for decimal commas.
char Conventions::decimal_by(const DecimalEvidence& evidence) const {
    if (evidence.mark() != 0 || commas_) {
        return evidence.mark();
    }
    const char separator = table_.dialect().separator.mark;
    if (!evidence.only_points()) {
        return separator == ',' && evidence.hints_at_thousands() ? '.' : '\0';
    }
    return points_ || separator == ',' || (separator != ';' && !evidence.hints_at_thousands())
               ? '.'
               : '\0';
}

template <class Evidence, class Decide>
Evidence Conventions::consult(std::size_t field, Doubt doubt, std::string_view text,
                              Decide decided) {
    Evidence evidence;
    try {
        show(evidence, text, table_.dialect(), field);
        if (!decided(evidence) && table_.repeatable() && columns_[field].hopeless != doubt) {
            columns_[field].hopeless = doubt;
            TextBlocks blocks = table_.blocks();
            for (bool last = false; !last && !decided(evidence);) {
                const TextBlock block = blocks.next();
                show(evidence, block.text, table_.dialect(), field);
                last = block.last;
            }
        }
    } catch (const TextError&) {
        return evidence; // the error is reported when its line is reached
    }
    return evidence;
}

bool Conventions::settle(std::size_t field, Doubt doubt, std::string_view text) {
    Convention& known = columns_[field].known;
    if (doubt == Doubt::decimal && known.decimal == 0) {
        known.decimal = decimal_by(consult<DecimalEvidence>(
            field, doubt, text, [&](const auto& seen) { return decimal_by(seen) != 0; }));
    }
    if (doubt == Doubt::date_order && !known.day_first) {
        const auto evidence = consult<DateOrderEvidence>(
            field, doubt, text, [](const auto& seen) { return seen.day_first().has_value(); });
        known.day_first = evidence.day_first();
        if (!known.day_first && evidence.suggests_day_first()) {
            known.day_first = true;
        }
    }
    return doubt == Doubt::decimal ? known.decimal != 0
                                   : doubt == Doubt::date_order && known.day_first.has_value();
}

} // namespace windrow::io
