#include "src/io/text/separators.hpp"

#include <tuple>

namespace windrow::io {
namespace {

// A reading, with the measures by which it is compared.
struct Candidate : Reading {
    Candidate(std::string_view sample, Separator guess, const TextOptions& options)
        : Reading{guess, sample_rows(sample, guess, options), {}} {
        if (rows.empty()) {
            return;
        }
        table = find_table_start(rows, options);
        width = rows[table.first_typed.value_or(table.top)].cells.size();
        for (std::size_t i = table.data; i < rows.size(); ++i) {
            const SampleRow& row = rows[i];
            data_rows += row.used > 0 ? 1 : 0;
            if (row.cells.size() != width) {
                continue;
            }
            typed_rows += row.typed == width ? 1 : 0;
            for (std::size_t k = 0; k < width; ++k) {
                typed_bytes += is_typed(row.kinds[k]) ? row.cells[k].text.size() + 1 : 0;
            }
        }
    }

    bool has_names() const { return table.fits && width > 1; }
    bool mostly_typed() const { return 2 * typed_rows > data_rows; }
    auto rank() const { return std::tuple(has_names(), typed_bytes, width); }

    std::size_t width = 0;
    std::size_t data_rows = 0;
    std::size_t typed_rows = 0;  // with nothing but numbers and times
    std::size_t typed_bytes = 0; // the right separator breaks none of them, and joins none
};

Candidate best_aligned(std::string_view sample, const TextOptions& options) {
    using Joins = Separator::Joins;
    Candidate best(sample, {Separator::blanks, Joins::date_and_clock}, options);
    for (const Joins joins : {Joins::nothing, Joins::everything}) {
        Candidate other(sample, {Separator::blanks, joins}, options);
        if (other.width > 1 && std::tuple(other.has_names(), other.typed_bytes) >
                                   std::tuple(best.has_names(), best.typed_bytes)) {
            best = std::move(other);
        }
    }
    return best;
}

Candidate best_delimited(std::string_view sample, const TextOptions& options) {
    Candidate best(sample, {','}, options);
    for (const char mark : {'\t', ';', '|'}) {
        if (!contains(sample, {&mark, 1})) {
            continue;
        }
        Candidate other(sample, {mark}, options);
        if (other.width > 1 && (best.width < 2 || other.rank() > best.rank())) {
            best = std::move(other);
        }
    }
    return best;
}

// Spaces also occur inside fields, so it takes more to believe in them.
bool is_better(const Candidate& aligned, const Candidate& delimited) {
    if (aligned.width < 2 || aligned.typed_bytes == 0) {
        return false;
    }
    const bool convincing = aligned.has_names() || aligned.mostly_typed();
    const bool single = delimited.width == 1;
    if (single && delimited.table.fits && delimited.mostly_typed()) {
        return aligned.has_names() && aligned.typed_bytes >= delimited.typed_bytes;
    }
    return delimited.typed_bytes == 0 ||
           (convincing && aligned.typed_bytes + (single ? 1 : 0) > delimited.typed_bytes);
}

// One name above numbers such as 1,5 or 1,002.5, whose commas separate nothing.
bool is_one_column(const Candidate& single, const Candidate& commas, const TextOptions& options) {
    if (single.rows.empty() || !single.mostly_typed()) {
        return false;
    }
    const SampleRow& top = single.rows[single.table.top];
    if (!single.table.has_header) {
        return options.decimal == ',';
    }
    if (contains_any(top.cells[0].text, ",;|\t") && !top.cells[0].quoted) {
        return false;
    }
    const bool two_columns = commas.width == 2 && commas.typed_rows == commas.data_rows;
    if (two_columns && !options.decimal && !options.header && !options.skip) {
        if (single.rows[single.table.data].after_gap) {
            return false;
        }
        if (contains(top.cells[0].text, " ")) {
            throw TextError{top.lines.lo,
                            fmt::format(" may name one column with decimal commas, or be a title "
                                        "above two columns; say --decimal , or --skip {}",
                                        top.lines.hi)};
        }
    }
    return true;
}

} // namespace

Reading best_reading(std::string_view sample, std::optional<char> given,
                     const TextOptions& options) {
    if (given) {
        return *given == Separator::blanks ? best_aligned(sample, options)
                                           : Candidate(sample, {*given}, options);
    }
    Candidate best = best_delimited(sample, options);
    if (best.has_names()) {
        return best;
    }
    if (Candidate aligned = best_aligned(sample, options); is_better(aligned, best)) {
        return aligned;
    }
    if (best.separator.mark == ',') {
        if (Candidate single(sample, {Separator::none}, options);
            is_one_column(single, best, options)) {
            return single;
        }
    }
    return best;
}

} // namespace windrow::io
