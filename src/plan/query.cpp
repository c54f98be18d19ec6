#include "src/plan/query.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "src/core/failure.hpp"
#include "src/plan/aggregates.hpp"
#include "src/plan/calendar.hpp"
#include "src/plan/expression/functions.hpp"

namespace windrow::engine {
namespace {

void require(bool holds, std::string_view message) {
    if (!holds) {
        throw Failure(Cause::usage, "{}", message);
    }
}

void check_durations(const Window& window, const Timing& timing) {
    for (const auto& length : {window.span, window.every, window.gap}) {
        require(!length || length->positive(), "a width, step or gap must be longer than zero");
    }
    require(window.resolution() <= timing.ticks_per_second,
            "a duration is not a whole number of the time column's unit");
    require(window.anchor != Anchor::centred || window.span.value_or(Duration{}).months % 2 == 0,
            "a centred window cannot be an odd number of months; give its width in days");
    if (window.gap) {
        require(window.shape == Shape::bucket && !window.span && !window.every &&
                    window.width >= ops::endless && window.step == 1,
                "sessions have a gap, and neither a width nor a step");
    } else if (window.shape == Shape::bucket) {
        require(window.every && window.width >= ops::endless && window.step == 1,
                "a bucket's step and width must both be rows, or both be durations");
    } else {
        require(window.shape == Shape::rolling && !window.every && window.width >= ops::endless,
                "a rolling window has one width, and its stride is in rows");
    }
    if (const std::optional<Duration>& every = window.every) {
        require(every->months == 0 || (every->days == 0 && every->nanoseconds == 0),
                "a step cannot mix months or years with shorter units");
        require(window.offset.months == 0 || every->months != 0,
                "only buckets of months or years can have an offset in those");
        const Calendar calendar(timing);
        if (calendar.nominal(window.span.value_or(*every)) / calendar.nominal(*every) >
            most_buckets) {
            throw Failure(Cause::usage, "a bucket's width can be at most {} steps", most_buckets);
        }
    }
}

// Replaces the names that `definitions` define by the columns that those use, from the last on.
void resolve(std::vector<std::string>& names, const std::vector<Definition>& definitions,
             bool all) {
    for (auto definition = definitions.rbegin(); definition != definitions.rend(); ++definition) {
        if (std::erase(names, definition->name) > 0 || all) {
            collect_columns(definition->term, names);
        }
    }
}

// Sorts a definition's names by whether an aggregate holds them.
void split_columns(const Term& term, std::vector<std::string>& inside,
                   std::vector<std::string>& outside) {
    if (term.symbol.empty() || (term.is_call && function_of(term) == nullptr)) {
        return collect_columns(term, term.is_call ? inside : outside);
    }
    for (const Term& operand : term.operands) {
        split_columns(operand, inside, outside);
    }
}

void check_at(const Query& query) {
    require(query.window.shape == Shape::rolling,
            "only rolling windows can lie at another table's times");
    require(query.timing.has_value(), "windows at another table's times need a time column");
    require(query.window.step == 1, "windows at another table's times have no stride");
    require(!query.expire, "keys cannot expire in windows at another table's times; give the "
                           "windows a width instead");
}

void check_names(const Query& query) {
    std::set<std::string_view> asked;
    for (const std::string& name : query.aggregates) {
        if (!asked.insert(name).second) {
            throw Failure(Cause::usage, "the aggregate '{}' is asked for twice", name);
        }
        look_up(query, name, Type::i64);
    }
    std::set<std::string> defined;
    for (const auto* const definitions : {&query.expressions, &query.definitions, &query.then}) {
        for (const Definition& definition : *definitions) {
            if (!defined.insert(definition.name).second) {
                throw Failure(Cause::usage, "'{}' is defined twice", definition.name);
            }
        }
    }
    query.for_each_term([&](const Term& term) {
        if (term.is_call && function_of(term) == nullptr) {
            check_call(query, term);
        }
    });
}

} // namespace

Duration parse_length(std::string_view what, const std::string& text, bool along) {
    if (along && (text.empty() || text.find_first_not_of("-.0123456789") != std::string::npos)) {
        throw Failure(Cause::usage, "{} cannot be '{}': along a position, it is a plain number",
                      what, text);
    }
    return parse_duration(what, along ? text + "s" : text);
}

void set_width(Window& window, std::string_view what, const std::string& text, bool along) {
    window.width = ops::endless;
    const char* const end = text.data() + text.size();
    if (text == "inf" && window.shape == Shape::rolling) {
        window.span = Duration{.endless = 1};
    } else if (text != "all" && text != "inf" &&
               (along || std::from_chars(text.data(), end, window.width).ptr != end)) {
        window.width = ops::endless;
        window.span = parse_length(what, text, along);
    }
}

void Query::use_widths(std::vector<std::pair<std::string, Window>> all) {
    window = all.size() == 1 ? all[0].second : Window{Shape::rolling, 1, window.step};
    widths = all.size() == 1 ? std::nullopt : std::optional(std::move(all));
}

bool Query::needs_rows() const {
    return std::any_of(aggregates.begin(), aggregates.end(), [&](const std::string& text) {
        return look_up(*this, text, Type::i64).aggregate.op.needs_rows;
    });
}

// Order statistics need partitions as large as a window. Where that has no useful bound, tasks must
// grow with the input, as a table's do.
bool Query::runs_in_rounds() const {
    constexpr std::int64_t widest = 1 << 26;
    return on_table() || in_rounds || (window.width > widest && needs_rows());
}

std::size_t Query::label_count() const {
    if (window.shape == Shape::rolling) {
        return (on_table() && window.step > 1) || (where && !at) || having ? 1 : 0;
    }
    return keys + (on_table() && window.shape == Shape::bucket ? 2 : 0);
}

bool Query::has_terms() const {
    return !expressions.empty() || !definitions.empty() || !then.empty() || where || having;
}

void Query::for_each_term(const std::function<void(const Term&)>& visit) const {
    for (const auto* const all : {&expressions, &definitions, &then}) {
        for (const Definition& definition : *all) {
            engine::for_each_term(definition.term, visit);
        }
    }
    for (const auto* const filter : {&where, &having}) {
        if (*filter) {
            engine::for_each_term(**filter, visit);
        }
    }
}

std::vector<std::string> Query::named_columns() const {
    std::vector<std::string> names;
    for (const std::string& text : aggregates) {
        if (const Named named = look_up(*this, text, Type::i64); named.partner) {
            collect_columns({{}, {}, *named.partner}, names);
        }
    }
    if (window.shape == Shape::rolling && !at) {
        if (having) {
            collect_columns(*having, names);
        }
        for (const Definition& definition : then) {
            collect_columns(definition.term, names);
        }
    }
    for (std::vector<std::string> others; const Definition& definition : definitions) {
        split_columns(definition.term, names, at ? others : names);
    }
    if (where) {
        collect_columns(*where, names);
    }
    resolve(names, expressions, true);
    return names;
}

std::vector<std::string> Query::at_columns() const {
    std::vector<std::string> names;
    for (std::vector<std::string> others; const Definition& definition : definitions) {
        split_columns(definition.term, others, names);
    }
    for (const Definition& definition : then) {
        collect_columns(definition.term, names);
    }
    if (having) {
        collect_columns(*having, names);
    }
    for (const std::string& name : std::vector(names)) {
        if (name.starts_with(at_prefix)) {
            collect_columns({.leaf = name.substr(at_prefix.size())}, names);
        }
    }
    return names;
}

bool Query::computes(const std::string& name) const {
    return std::ranges::count(expressions, name, &Definition::name) > 0;
}

bool Query::takes_all_columns() const {
    return !aggregates.empty() && std::ranges::all_of(expressions, [&](const Definition& one) {
        return std::ranges::count(by, one.name) > 0;
    });
}

std::int64_t Query::expiry() const {
    if (!expire) {
        return max_time;
    }
    const Calendar calendar(clock());
    WideTicks ticks = calendar.nominal(*expire);
    for (const auto& length : {window.span, window.every, window.gap}) {
        if (length && window.shape == Shape::bucket) {
            const int change = clock().zone ? 1 : 0; // of clocks, which lengthens a bucket
            ticks = std::max(ticks, calendar.nominal(*length) +
                                        WideTicks{change} * 7200 * clock().ticks_per_second);
        }
    }
    return saturated(ticks);
}

std::vector<Duration> Query::durations() const {
    std::vector<Duration> all{window.offset, expire.value_or(Duration{})};
    const auto add = [&](const Window& one) {
        for (const auto& length : {one.span, one.every, one.gap}) {
            all.push_back(length.value_or(Duration{}));
        }
    };
    add(window);
    for (const auto& [name, one] : widths.value_or(decltype(widths)::value_type())) {
        add(one);
    }
    for_each_term([&](const Term& term) {
        if (term.symbol == "over") {
            add(window_of(*this, term).window);
        }
    });
    return all;
}

std::vector<std::string> Query::then_columns() const {
    std::vector<std::string> names;
    if (window.shape == Shape::rolling) {
        resolve(names, then, true);
        resolve(names, expressions, false);
    }
    return names;
}

void Window::close(Closed side) {
    if (shape == Shape::rolling) {
        closed = side;
    } else {
        bucket_closed = side;
    }
}

std::int64_t Window::resolution() const {
    std::int64_t ticks = offset.resolution();
    for (const auto& length : {span, every, gap}) {
        ticks = std::max(ticks, length ? length->resolution() : 1);
    }
    return ticks;
}

ops::RowRanges Window::ranges(std::int64_t rows) const {
    ops::RowRanges all{0, std::min(step, ops::endless), std::min(width, ops::endless), rows};
    if (shape == Shape::whole) {
        return {0, ops::endless, ops::endless, rows};
    }
    if (shape == Shape::bucket) {
        all.first = expanding() ? all.step - all.width : 0;
        return all;
    }
    // `closed` adds the row beyond the far end, and drops the one at the near end. The near end is
    // the current row's, so a forward window mirrors a trailing one.
    const std::int64_t far = closed == Closed::left || closed == Closed::both ? 1 : 0;
    const std::int64_t near = closed == Closed::left || closed == Closed::neither ? 1 : 0;
    if (anchor == Anchor::forward) {
        all.first = near;
    } else {
        all.first = (anchor == Anchor::centred ? -(all.width / 2) : 1 - all.width) - far;
    }
    all.first += shift;
    all.width += far - near;
    all.rolling = true;
    return all;
}

std::int64_t Window::output_count(std::int64_t rows) const {
    return shape == Shape::whole ? 1 : ops::divide_up(rows, ranges(rows).step);
}

std::int64_t Window::complete_count(std::int64_t rows, bool ended) const {
    return std::min(output_count(rows),
                    ended ? ops::endless : ranges(ops::endless).ending_by(rows));
}

void Query::check() const {
    if (window.width < 1) {
        throw Failure(Cause::usage, "a window's width must be at least 1, not {}", window.width);
    }
    if (window.step < 1) {
        throw Failure(Cause::usage, "the step between windows must be at least 1, not {}",
                      window.step);
    }
    require(window.shape == Shape::rolling || window.anchor == Anchor::trailing,
            "only a rolling window can be centred or forward");
    require(window.every || !window.bucket_closed,
            "only a rolling window, or a bucket whose step is a duration, has a choice of closed "
            "ends");
    require(window.bucket_closed != Closed::both && window.bucket_closed != Closed::neither,
            "a bucket is closed left or right, so that a row on a boundary counts once");
    require(window.every || (window.offset.zero() && !window.fill),
            "only buckets over time can have an offset, or be filled");
    if (window.over_time()) {
        require(timing.has_value(), "a window over time needs a time column");
        check_durations(window, timing.value_or(Timing{}));
    }
    if (at) {
        check_at(*this);
    }
    if (expire) {
        require(timing.has_value(), "keys can expire only with a time column");
        require(expire->positive(), "the time after which keys expire must be longer than zero");
        require(window.shape == Shape::rolling || window.over_time(),
                "keys can expire only in rolling windows and in buckets over time; sessions give a "
                "row for each stretch of a key's rows");
    }
    if (ddof < 0 || min_count.value_or(0) < 0) {
        throw Failure(Cause::usage, "{} cannot be negative", ddof < 0 ? "ddof" : "min-count");
    }
    if (const std::int64_t most = std::max(window.width, window.ranges(0).width);
        window.shape == Shape::rolling && !widths && min_count.value_or(0) > most) {
        throw Failure(Cause::usage, "a min-count of {} can never be met by a window of {} rows",
                      *min_count, most);
    }
    std::set<std::string> width_names;
    for (const auto& [name, one] : widths.value_or(decltype(widths)::value_type())) {
        require(width_names.insert(name).second, fmt::format("the width {} is given twice", name));
        Query{.window = one, .aggregates = {"count"}, .min_count = min_count, .timing = timing}
            .check();
    }
    require(!aggregates.empty() || !definitions.empty(), "no aggregate is asked for");
    require(aggregates.empty() || !widths || !widths->empty(),
            "a list of aggregates needs a window: --width is required");
    check_names(*this);
    static_cast<void>(durations());
}

Query window_of(const Query& query, const Term& term) try {
    const auto& over = std::get<Over>(term.leaf);
    Query own{.window = {.shape = Shape::rolling, .anchor = over.anchor, .closed = over.closed},
              .aggregates = {"count"},
              .min_count = over.min_count,
              .timing = query.timing};
    set_width(own.window, "a width", over.width, query.timing && query.timing->along);
    own.check();
    if (!own.min_count && query.min_count) {
        own.min_count = std::min(*query.min_count, own.window.width);
    }
    return own;
} catch (const Failure& failure) {
    term.place.refuse(failure.what());
}

std::int64_t Query::least_values() const {
    const bool full = window.shape == Shape::rolling && window.width < ops::endless;
    return min_count.value_or(full ? window.width : 1);
}

} // namespace windrow::engine
