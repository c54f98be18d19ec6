// What a user asks for, before any data is seen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codelets/registry.hpp"
#include "src/core/zone.hpp"
#include "src/plan/duration.hpp"
#include "src/plan/expression/syntax.hpp"

namespace windrow::engine {

using ops::Span;

enum class Shape { whole, rolling, bucket };

struct Window {
    Shape shape = Shape::whole;
    std::int64_t width = ops::endless; // rows; `endless` or more makes it expanding
    std::int64_t step = 1;             // a rolling window's stride, or the rows between buckets
    Anchor anchor = Anchor::trailing;
    Closed closed = Closed::right; // of a rolling window

    // A window over time leaves `width` as it is. Its buckets expand if they have no `span`.
    std::optional<Duration> span = {};
    std::optional<Duration> every = {};
    std::optional<Duration> gap = {}; // that ends a session, which is a kind of bucket
    Duration offset = {};
    bool fill = false;
    std::optional<Closed> bucket_closed = {}; // left, unless it is given
    std::int64_t shift = 0;                   // moves a rolling window of rows ahead

    // Each shape has its own default. Set the shape first.
    void close(Closed side);
    bool over_time() const { return span || every || gap; }
    bool expanding() const { return width >= ops::endless && !span && !gap; }
    // The fewest ticks per second that measure all its durations.
    std::int64_t resolution() const;
    // The windows over a series of `rows` rows; `endless` while its length is unknown.
    ops::RowRanges ranges(std::int64_t rows) const;
    std::int64_t output_count(std::int64_t rows) const;
    // How many of those have all their rows, in a series that may go on unless it has `ended`.
    std::int64_t complete_count(std::int64_t rows, bool ended) const;
};

// What the ticks of a time column are. With a zone, they count from 1970 in UTC.
struct Timing {
    std::int64_t ticks_per_second = nanoseconds_per_second;
    std::optional<Zone> zone = {};
    std::int64_t ticks_per_number = 1; // where a time is used as a number
    // It is a position, of which a unit counts as a second, and widths are plain numbers.
    bool along = false;
    std::optional<bool> has_offsets = {}; // whether its times were written as instants
};

// Sets the width to `text`: a number of rows, a duration, `all` or `inf`. `what` is for messages.
void set_width(Window& window, std::string_view what, const std::string& text, bool along);
// A duration or, `along` a position, a plain number.
Duration parse_length(std::string_view what, const std::string& text, bool along);

// An aggregate that is not built in.
struct CustomAggregate {
    std::string name;
    ops::Domain domain;
    codelets::Aggregate aggregate;
};

// Before a name, it means the other table's column, whatever else has that name.
constexpr std::string_view at_prefix = "at.";

struct Query {
    Window window = {};
    std::vector<std::string> aggregates = {};
    std::optional<std::int64_t> min_count = {};
    std::int64_t ddof = 1;
    bool precise = false;
    std::vector<CustomAggregate> custom = {}; // these hide built-in ones of the same name
    std::size_t keys = 0;                     // columns
    std::optional<Timing> timing = {};
    // Of the times among its columns, if its rows have none.
    Timing untimed = {.ticks_per_number = nanoseconds_per_second};
    std::vector<Definition> expressions = {}; // these hide columns of the same name
    std::vector<Definition> then = {};
    std::vector<Definition> definitions = {}; // results, after those of `aggregates`
    std::optional<Term> where = {};
    std::optional<Term> having = {};
    std::vector<std::string> by = {}; // the keys' names, where expressions may use or define them
    std::string time = {};            // likewise
    // For a rolling window that was given no width, or several: those, each with its name. The
    // query's own window then has one row.
    std::optional<std::vector<std::pair<std::string, Window>>> widths = {};
    std::optional<Duration> expire = {}; // a key without a row for longer than this begins anew
    bool at = false; // its rolling windows lie at the times of another table's rows
    // Its rows are some of an input's, which all pass `where` and come with their numbers.
    bool numbered = false;
    bool in_rounds = false; // whatever it is like

    // Of a rolling window: none, one, or several with their names.
    void use_widths(std::vector<std::pair<std::string, Window>> all);

    const Timing& clock() const { return timing ? *timing : untimed; }
    bool on_table() const { return keys > 0 || timing; }
    // Whether it needs the graph for tables, and not that for a plain column.
    bool runs_in_rounds() const;
    // How many columns come before its results in arrays or handles, to say which windows those are
    // of: the keys and a bucket's start and end, or the row of a rolling window with a step.
    std::size_t label_count() const;
    // Throws a usage Failure unless the query makes sense.
    void check() const;
    std::int64_t least_values() const;
    // Whether it has order statistics, which need every row of a window.
    bool needs_rows() const;
    // Whether it has any expression.
    bool has_terms() const;
    // Passes on every term of its expressions, with all inside them.
    void for_each_term(const std::function<void(const Term&)>& visit) const;
    // The names in its expressions and its aggregates' arguments, any of which may be an input's.
    std::vector<std::string> named_columns() const;
    // Likewise for that other table: the names outside aggregates, with and without `at_prefix`.
    std::vector<std::string> at_columns() const;
    // The names in `then` that may be input columns, also by way of an expression.
    std::vector<std::string> then_columns() const;
    // Whether a key of that name is an expression.
    bool computes(const std::string& name) const;
    // Whether the inputs that nothing names are aggregated, unless the user chooses some.
    bool takes_all_columns() const;
    // `expire` in ticks, or `max_time`. No bucket or session is cut in two.
    std::int64_t expiry() const;
    // Those of all its windows, and `expire`.
    std::vector<Duration> durations() const;
};

// The window and the min_count of an `over` in a query. Throws a usage Failure.
Query window_of(const Query& query, const Term& term);

} // namespace windrow::engine
