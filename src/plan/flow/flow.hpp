// A query as the columns that it computes, each once, and what they are computed from.
#pragma once

#include <map>

#include "src/plan/rowwise.hpp"

namespace windrow::engine {

// The rows of a query pass through these in turn. The second table is for windows over the results
// of the first, where those are not one for each input row. The rows of an OtherTable have a
// phase apart, on their way to the first table.
enum Phase { before_first, in_first, before_second, in_second, after_second, of_other };

// The window of an aggregate.
struct Frame {
    Window window;
    std::int64_t min_count = 1;
    Phase phase = in_first;
    bool until_value = false; // see Step::until
    bool at = false;          // as Query::at

    bool rolls() const { return window.shape == Shape::rolling; }
    // Whether it looks ahead to the series' last row.
    bool never_ends() const {
        return rolls() && window.anchor != Anchor::trailing &&
               (window.span ? window.span->endless != 0 : window.width >= ops::endless);
    }
    std::string key() const;
};

using Slot = std::size_t; // a place among a Flow's columns

struct FlowColumn {
    StreamColumn column = {};
    // Where it comes into being. That of a derivation may be open, and is then as late as can be.
    std::optional<Phase> phase = {};
    std::optional<Derivation> derivation = {}; // whose inputs are slots
    // Or else an aggregate of `operands`, or else it is given: an input, or a label of the first
    // table's results.
    std::optional<Frame> frame = {};
    std::string aggregate = {};
    std::string length = {};
    std::vector<Slot> operands = {};
    std::size_t position = 0; // if it is given
    bool counts = false;
    int depth = 0; // of the windows behind it

    const std::vector<Slot>& inputs() const { return derivation ? derivation->inputs : operands; }
};

// Every column comes after those that it is computed from.
class Flow {
public:
    // It keeps the reference.
    explicit Flow(const Query& query) : query_(query) {}

    Slot add_given(StreamColumn column, Phase phase, std::size_t position);
    // `name` is for messages. Of those that are `of_results`, none is the same as one of input
    // rows.
    Slot add_formula(const Term& term, Meaning meaning, const std::string& name, bool of_results);
    Slot add_derived(Derivation::Kind kind, std::vector<Slot> inputs, Meaning meaning,
                     const std::string& symbol = {}, std::vector<std::string> words = {});
    Slot add_aggregate(const std::string& name, std::vector<Slot> operands,
                       const std::string& length, const Frame& frame);
    // The number of some text in the dictionary.
    std::int64_t code_of(const std::string& text);

    const FlowColumn& operator[](Slot slot) const { return columns_[slot]; }
    std::size_t size() const { return columns_.size(); }
    const std::vector<std::string>& texts() const { return texts_; }

    // What a table groups and orders its rows by.
    struct Order {
        std::vector<Slot> keys;
        std::optional<Slot> time;

        std::vector<Slot> all() const {
            std::vector<Slot> slots = keys;
            slots.insert(slots.end(), time ? 1 : 0, time.value_or(0));
            return slots;
        }
    };
    std::array<Order, 2> orders;
    Order at_order;
    // The columns in a batch of the input, and of an OtherTable. Those of that are also given with
    // the first table's results, after its label.
    std::size_t width = 0;
    std::size_t at_width = 0;
    std::optional<Slot> where;
    std::optional<Slot> having;
    std::optional<Place> unending; // see Plan
    std::vector<Slot> labels;
    std::vector<std::pair<std::string, Slot>> results;

private:
    Slot add(const std::string& key, FlowColumn column);

    const Query& query_;
    std::vector<FlowColumn> columns_;
    std::map<std::string, Slot> known_;
    std::vector<std::string> texts_;
};

// How a formula of a Flow refers to a column.
Term term_of(Slot slot);
// As a list of aggregates would have it, if its second operand were called `partner`.
std::string aggregate_text(const FlowColumn& column, const std::string& partner);

} // namespace windrow::engine
