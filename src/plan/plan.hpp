// A query bound to typed columns. What runs it decides nothing more about the query.
#pragma once

#include "src/plan/rowwise.hpp"
#include "src/plan/then.hpp"

namespace windrow::engine {

struct Plan;
using SharedPlan = std::shared_ptr<const Plan>;

// Gives a table's ordered rows more columns: either by derivations, or by a window for each row.
// Each of the first kind begins a layer, whose windows read nothing that those of its own write.
struct Step {
    std::vector<Derivation> derivations = {};
    SharedPlan windows = {};
    std::vector<std::size_t> results = {}; // the column for each of its results
    // If set, its windows look ahead only as far as the next value of that column.
    std::optional<std::size_t> until = {};
};

// A part of a query that one set of measures cannot answer.
struct Section {
    Rowwise rowwise;
    // Takes those rows, and gives the next section its labels and results. Null in the last.
    SharedPlan table = {};
};

struct Plan {
    Query query = {};
    Columns columns = {};
    // In the order of their results. Each is bound to its columns' types, and then to every wider
    // set of types that they may yet take.
    std::vector<std::vector<Measure>> measures = {};
    Then then = {};
    std::vector<ResultKind> results = {}; // those of each measure in turn, and then those of `then`

    bool needs_rows = false;         // as Query::needs_rows
    bool names_rows = false;         // a result or an error has the number of an input row
    bool ranks = false;              // an aggregate needs each rolling window's own row
    std::int64_t expiry = INT64_MAX; // as Query::expiry

    // A plan with sections has no measures. The last gives the labels, and then the results.
    std::vector<Section> sections = {};
    std::vector<ResultKind> keys = {};   // as it gives them, if it does not roll
    std::vector<std::string> texts = {}; // the first entries of its dictionary
    bool has_coded_keys = false;         // a table knows some keys by their numbers in that
    // With Query::at. From a batch of the other table to its keys and time, and which of its
    // columns follow the first table's results into the next section.
    Rowwise at_rowwise = {};
    std::vector<std::size_t> at_passed = {};
    // The first call whose window holds back every result until the input ends.
    std::optional<Place> unending = {};

    // The table of a section has steps, whose columns follow the others wherever its measures count
    // them. If it rolls, it has no measures, and its results are its `picks` among all columns.
    Columns derived = {};
    std::vector<Step> steps = {};
    std::optional<std::vector<std::size_t>> picks = {};
    // For each of those, whether it is a window's result that no step reads.
    std::vector<bool> only_picked = {};
    // For messages: the column with the input's row numbers, if a filter has dropped some.
    std::optional<std::size_t> input_rows = {};
    bool of_results = false; // and whether its rows are another table's results
    Timing calendar = {};    // of the times among its columns, even if its rows have none
    // With Query::at: the plan of those rows, which have no columns. Its last steps and its own
    // windows are theirs.
    SharedPlan at_rows = {};

    // A batch has the value columns, then the keys that are no expressions, then the time.
    std::size_t key_column(std::size_t key) const { return columns.size() + key; }
    std::size_t time_column() const { return columns.size() + query.keys; }
    std::size_t ordered_values() const { return columns.size() + derived.size(); }
    bool rolls() const { return query.window.shape == Shape::rolling; }
    // Whether it is one column's graph that runs it, with nothing after the aggregates.
    bool is_plain() const { return sections.empty() && !query.on_table() && query.then.empty(); }
};

// What else is known of a query's input.
struct Surroundings {
    Columns keys = {};                   // those that are no expressions; default: integers
    std::vector<std::string> names = {}; // of all its columns, for messages
    // Set if the time comes as positions of this type, and not as ticks.
    std::optional<Type> position = {};
    std::int64_t ticks_per_second = 0; // of the time, if not as the query says
};

// The table at whose times the windows of a query lie. Its batches are laid out as the input's, and
// no key of its is an expression.
struct OtherTable {
    Columns columns;
    Surroundings surroundings;
    std::string time;
};

// Throws a usage Failure for a bad query. The plan's query counts the finer ticks of the two
// tables.
SharedPlan bind_query(Query query, Columns columns, Surroundings surroundings = {},
                      const OtherTable* at = nullptr);

// Whether a result or a message of any of its parts may have the number of an input row.
bool can_name_rows(const Plan& plan);

// For a caller that awaits results while rows still come. Throws a usage Failure with `advice`.
void require_streamable(const Plan& plan, std::string_view advice);

// Adds to `plan` the measures for the aggregates of `query`, of a value as measures_of counts it.
void bind_measures(Plan& plan, const Query& query, const Columns& columns, std::size_t value);

} // namespace windrow::engine
