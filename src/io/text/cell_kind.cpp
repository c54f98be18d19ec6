#include "src/io/text/cell_kind.hpp"

#include "src/io/text/number_spelling.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view totals =
    "total|totals|grand total|subtotal|sub-total|sum|summe|zwischensumme|gesamt|gesamtsumme|"
    "gesamtergebnis|insgesamt|totale|totaal|totalt|total général|total general|summa|suma|razem|"
    "celkem|toplam|yhteensä|Итого|ИТОГО|Всего|合计|合計|总计|總計|합계";
constexpr std::string_view wholes = "all|overall";
constexpr std::string_view means = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio";
constexpr std::string_view statistics =
    "median|min|minimum|max|maximum|count|std|stdev|std dev|25%|50%|75%|rows|records|source:|note:";

} // namespace

const std::array<std::uint32_t, 4096> label_lengths = [] {
    std::array<std::uint32_t, 4096> found{};
    for (std::string_view words : {totals, wholes, means, statistics}) {
        for (std::string_view word; !words.empty(); consume(words, word), consume(words, "|")) {
            word = words.substr(0, words.find('|'));
            found.at(label_slot(word)) |= label_length(word);
        }
    }
    return found;
}();

CellKind kind_of(std::string_view cell, const TextOptions& options) {
    if (cell.empty()) {
        return CellKind::empty;
    }
    if (options.time_format && formatted_time(cell, *options.time_format)) {
        return CellKind::time;
    }
    if (is_missing(cell)) {
        return CellKind::missing;
    }
    for (const char decimal : {'.', ','}) {
        if (const SpelledNumber number = spelled_number(cell, decimal)) {
            return number.unit.empty() || is_currency(number.unit) ? CellKind::number
                                                                   : CellKind::quantity;
        }
    }
    if (is_marked(cell, options.missing, '.')) {
        return CellKind::missing;
    }
    const bool time = spelled_time(cell) || (contains(cell, ":") && spelled_clock(cell));
    return time ? CellKind::time : CellKind::word;
}

Label label_of(std::string_view cell) {
    if (!may_be_label(cell)) {
        return Label::none;
    }
    consume(cell, "**");
    cell = cell.substr(0, cell.find_last_not_of(":.* ") + 1);
    const std::string_view first = cell.substr(0, cell.find(' '));
    const bool phrase = is_among(first, totals) || is_among(first, means) ||
                        is_among(cell.substr(cell.rfind(' ') + 1), "total");
    const bool note = first.ends_with(':') && is_among(first, statistics);
    return is_among(cell, totals)               ? Label::total
           : is_among(cell, wholes)             ? Label::whole
           : is_among(cell, means)              ? Label::mean
           : phrase                             ? Label::phrase
           : note || is_among(cell, statistics) ? Label::statistic
                                                : Label::none;
}

} // namespace windrow::io
