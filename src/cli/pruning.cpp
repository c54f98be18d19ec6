#include "src/cli/pruning.hpp"

#include "src/io/strings.hpp"
#include "src/plan/calendar.hpp"
#include "src/plan/rowwise.hpp"

namespace windrow::cli {
namespace {

using engine::Term;
using io::Extent;

// What a condition may give in some row. Where it is missing, it is neither.
struct Chances {
    bool yes = true;
    bool no = true;

    Chances operator!() const { return {no, yes}; }
    Chances operator&(Chances other) const { return {yes && other.yes, no || other.no}; }
    Chances operator|(Chances other) const { return {yes || other.yes, no && other.no}; }
};

template <class T>
Chances chances_of(std::string_view how, const std::pair<T, T>& left,
                   const std::pair<T, T>& right) {
    const Chances less{left.first < right.second, !(left.second < right.first)};
    const Chances greater{right.first < left.second, !(right.second < left.first)};
    return how == "<"    ? less
           : how == ">"  ? greater
           : how == "<=" ? !greater
           : how == ">=" ? !less
                         : !(less | greater);
}

std::optional<long double> number_of(const Term& term) {
    if (term.symbol == "-" && term.operands.size() == 1) {
        const std::optional<long double> number = number_of(term.operands[0]);
        return number ? std::optional(-*number) : std::nullopt;
    }
    const auto* const whole = std::get_if<std::int64_t>(&term.leaf);
    const auto* const real = std::get_if<double>(&term.leaf);
    return !term.symbol.empty() ? std::nullopt
           : whole != nullptr   ? std::optional<long double>(*whole)
           : real != nullptr    ? std::optional<long double>(*real)
                                : std::nullopt;
}

Extent extent_of_time(const std::string& text) {
    const std::optional<engine::WrittenTime> time = engine::time_written(text, {});
    if (!time || time->ticks == engine::min_time || time->ticks == engine::max_time) {
        return {};
    }
    return {.times = Extent::Numbers(time->ticks, time->ticks),
            .on_wall = time->has_offset != true};
}

struct Judge {
    const AggregateOptions& options;
    const io::ExtentOf& extent_of;

    Chances operator()(const Term& term) const {
        const std::string& how = term.symbol;
        const std::vector<Term>& operands = term.operands;
        if (how == "not") {
            return !(*this)(operands[0]);
        }
        if (how == "and" || how == "or" || how == "in") {
            Chances all{how == "and", how != "and"};
            for (const Term& one : std::span(operands).subspan(how == "in" ? 1 : 0)) {
                const Chances own = how == "in" ? compared("==", operands[0], one) : (*this)(one);
                all = how == "and" ? all & own : all | own;
            }
            return all;
        }
        if (operands.size() != 2) {
            return {};
        }
        if (io::is_among(how, "contains|starts_with|ends_with")) {
            return searched(how, operands[0], operands[1]);
        }
        if (!io::is_among(how, "==|!=|<|<=|>|>=")) {
            return {};
        }
        std::string mirrored = how;
        mirrored[0] = how[0] == '<' ? '>' : how[0] == '>' ? '<' : how[0];
        const Chances one = compared(how, operands[0], operands[1]);
        const Chances other = compared(mirrored, operands[1], operands[0]);
        const Chances both{one.yes && other.yes, one.no && other.no};
        return how == "!=" ? !both : both;
    }

    // Of an input column that the query takes as it is.
    std::optional<Extent> column(const Term& term) const {
        const std::string* const name = term.name();
        const bool has_clock =
            name != nullptr && options.selection.time.value_or("").starts_with(*name + ",");
        return name == nullptr || has_clock || options.query.computes(*name) ? std::nullopt
                                                                             : extent_of(*name);
    }

    // A word in quotes that cannot be the name of a column.
    const std::string* word(const Term& term) const {
        const bool plain =
            term.may_be_text && !extent_of(*term.name()) && !options.query.computes(*term.name());
        return plain ? term.name() : nullptr;
    }

    Chances searched(const std::string& how, const Term& left, const Term& right) const {
        const std::optional<Extent> extent = column(left);
        const std::string* const part = word(right);
        if (!extent || part == nullptr || !extent->texts ||
            extent->texts->first != extent->texts->second) {
            return {};
        }
        const std::string& text = extent->texts->first;
        const bool found = how == "contains"      ? io::contains(text, *part)
                           : how == "starts_with" ? text.starts_with(*part)
                                                  : text.ends_with(*part);
        return {found, !found};
    }

    // Takes != for ==.
    Chances compared(const std::string& how, const Term& left, const Term& right) const {
        const std::optional<Extent> extent = column(left);
        if (!extent || extent->empty) {
            return {!extent, !extent};
        }
        // Beyond this, an integer may be rounded to meet a float.
        if (const std::optional<long double> number = number_of(right);
            number && extent->numbers && std::abs(*number) < 0x1p53L) {
            return chances_of(how, *extent->numbers, {*number, *number});
        }
        const std::string* const text = word(right);
        if (text == nullptr) {
            return {};
        }
        const bool orders = how[0] == '<' || how[0] == '>';
        const Extent time = extent_of_time(*text);
        if (!extent->texts) {
            return compared_times(how, *extent, time);
        }
        // Text may be read as times, which have several spellings.
        const auto& [least, most] = *extent->texts;
        const Chances as_times = least == most && !options.read.text.time_format
                                     ? compared_times(how, extent_of_time(least), time)
                                     : Chances{};
        const Chances as_text = chances_of("==", *extent->texts, {*text, *text});
        const bool may_be_time = engine::time_written(*text, {}).has_value();
        return orders ? as_times
                      : Chances{as_text.yes || (may_be_time && as_times.yes), as_text.no};
    }

    Chances compared_times(const std::string& how, const Extent& own, const Extent& word) const {
        if (!own.times || !word.times) {
            return {};
        }
        // Zones are not looked into, and the word may be rounded to a column's resolution.
        const long double time = word.times->first;
        const bool zoned = (own.zoned || options.times.zone) && (own.on_wall || word.on_wall);
        const long double slack = zoned ? 26 * 3600e9L : std::fmod(time, 1e9L) != 0 ? 1e9L : 0;
        return chances_of(how, *own.times, {time - slack, time + slack});
    }
};

} // namespace

io::RowTest row_test(const AggregateOptions& options) {
    const engine::Query& query = options.query;
    const auto names_row = [](const std::string& name) {
        return io::is_among(name, "argmin|argmax");
    };
    bool counts_rows = std::ranges::any_of(query.aggregates, names_row);
    query.for_each_term([&](const Term& term) { counts_rows |= names_row(term.symbol); });
    if (!query.where || counts_rows || options.read.type) {
        return {};
    }
    return [&options, &filter = *query.where](const io::ExtentOf& extent_of) {
        return Judge{options, extent_of}(filter).yes;
    };
}

} // namespace windrow::cli
