#include "src/io/text/cell_kind.hpp"

#include "src/io/strings.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view totals =
    "total|totals|grand total|subtotal|sub-total|sum|summe|zwischensumme|gesamt|gesamtsumme|"
    "gesamtergebnis|insgesamt|totale|totaal|totalt|total général|total general|summa|suma|razem|"
    "celkem|toplam|yhteensä|Итого|ИТОГО|Всего|合计|合計|总计|總計|합계";
constexpr std::string_view means = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio";
constexpr std::string_view statistics =
    "median|min|minimum|max|maximum|count|std|stdev|all|25%|50%|75%";

} // namespace

const std::array<bool, 4096> label_starts = [] {
    std::array<bool, 4096> found{};
    for (const std::string_view words : {totals, means, statistics}) {
        for (std::size_t at = 0; at < words.size();
             at = std::min(words.find('|', at), words.size()) + 1) {
            found.at(label_slot(words.substr(at))) = true;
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
    constexpr std::string_view ending = " total";
    if (cell.size() > ending.size() &&
        equal_ignoring_case(cell.substr(cell.size() - ending.size()), ending)) {
        return is_among(cell, totals) ? Label::total : Label::phrase;
    }
    if (cell.size() < 3 || !label_starts.at(label_slot(cell))) {
        return Label::none;
    }
    cell = trimmed(cell.substr(0, cell.size() - (cell.ends_with(':') ? 1 : 0)));
    const std::string_view word = cell.substr(0, cell.find(' '));
    return is_among(cell, totals)                            ? Label::total
           : is_among(cell, means)                           ? Label::mean
           : is_among(word, totals) || is_among(word, means) ? Label::phrase
           : is_among(cell, statistics)                      ? Label::statistic
                                                             : Label::none;
}

} // namespace windrow::io
