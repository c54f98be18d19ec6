// The parts of a round that give its ordered rows more columns, by the steps of its plan.
//
// Those columns are held with the rows, so each step computes each row once. A step's windows are
// listed and aggregated as the table's own are, on a view of the series in which only the rows that
// the earlier layers have finished are settled.
#include "src/exec/stages/derive.hpp"
#include "src/exec/table_round.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

// Derived floats need validity only to tell a missing result from an undefined one.
void give_type(Array& column, std::int64_t rows, Type type, bool flag_floats) {
    if (column.type != type) {
        const Array wider = ResultKind{{}, type}.allocate(rows, flag_floats);
        copy_rows(std::exchange(column, wider), rows, wider);
    }
}

// The end of the rows from `first` up to `end` that have a value.
std::int64_t after_last_value(const Array& column, const Series& series, Span rows) {
    const auto lacks = [&](std::int64_t place) {
        return (column.valid && column.validity()[place] == 0) ||
               (column.type == Type::f64 && std::isnan(column.as<double>()[place])) ||
               (column.type == Type::f32 && std::isnan(column.as<float>()[place]));
    };
    while (!rows.empty() && lacks(series.place_of(rows.hi - 1))) {
        --rows.hi;
    }
    return rows.hi;
}

} // namespace

const Step* TableGraph::step_in_hand() const {
    return round_->step < plan_->steps.size() ? &plan_->steps[round_->step] : nullptr;
}

void TableGraph::retype(std::size_t column, Type type) {
    latest_types_[column].type = type;
    if (Array& own = round_->rows.columns[column]; own.values) {
        give_type(own, round_->places, type, flag_floats_);
    }
}

void TableGraph::begin_layer(Submission& step) {
    Round& round = *round_;
    const std::vector<Derivation>& derivations = step_in_hand()->derivations;
    for (const Derivation& derivation : derivations) {
        retype(derivation.output, derivation.type(derivation.inputs_among(round.rows.columns)));
    }
    if (round.step == 0) {
        round.rows.waits.resize(round.rows.series.size());
        round.view.series.resize(round.rows.series.size());
        round.view.waits.resize(round.rows.series.size());
    }
    // Rows that are not ready yet are computed too, and again when they are.
    std::vector<Span> pieces;
    for (const Round::Chunk& chunk : round.chunks) {
        const Span places = round.rows.places_of(chunk.series);
        for (std::int64_t first = places.lo; first < places.hi && !derivations.empty();
             first += 2 * task_rows_) {
            pieces.push_back(places.overlap({first, first + 2 * task_rows_}));
        }
    }
    const bool is_first = round.step++ == 0;
    spread(
        step, runtime::JobKind::bounds, round.chunks.size(),
        [&](std::size_t c) { return round.chunks[c].series.size(); },
        [&round, is_first](std::size_t c) {
            for (std::int64_t s = round.chunks[c].series.lo; s < round.chunks[c].series.hi; ++s) {
                if (is_first) {
                    round.rows.waits[s] = {
                        SeriesView(round.rows, s, round.horizon.watermark).settled};
                }
                round.view.waits[s] = {round.rows.waits[s].ready};
            }
        });
    round.pieces = std::move(pieces);
}

void TableGraph::derive(Submission& step) {
    const Round& round = *round_;
    const auto work = [this, &round](std::size_t piece) {
        for (const Derivation& derivation : plan_->steps[round.step - 1].derivations) {
            derive_piece(derivation, round.pieces[piece]);
        }
    };
    spread(
        step, runtime::JobKind::compute, round.pieces.size(),
        [&](std::size_t piece) { return round.pieces[piece].size(); }, work);
}

// A fault counts only in a row that is ready, and no earlier layer has yet to write.
void TableGraph::derive_piece(const Derivation& derivation, Span places) const {
    const OrderedRows& rows = round_->rows;
    const Timing& timing = plan_->calendar;
    if (derive_in_place(derivation, rows.columns, places, timing) == ops::no_fault) {
        return;
    }
    const auto* series = std::ranges::partition_point(
        rows.series, [&](const ActiveSeries& own) { return own.first + own.held() <= places.lo; });
    for (; series != rows.series.end() && series->first < places.hi; ++series) {
        const std::int64_t ready = rows.waits[series - rows.series.begin()].ready;
        const Span own = places.overlap({series->first, series->place_of(ready)});
        const std::uint64_t fault =
            own.empty() ? ops::no_fault : derive_in_place(derivation, rows.columns, own, timing);
        if (fault != ops::no_fault) {
            const Array& numbers =
                plan_->input_rows ? rows.columns[*plan_->input_rows] : rows.numbers;
            throw fault_failure(fault, derivation.definition.name,
                                fmt::format("{}row {}", plan_->of_results ? "result " : "",
                                            numbers.as<std::int64_t>()[fault >> ops::flaw_bits]));
        }
    }
}

// Makes the round's view that of the step in hand, but for its series.
void TableGraph::begin_windows() {
    Round& round = *round_;
    const Step& own = *step_in_hand();
    aggregators_[round.step].adapt(round.rows);
    const std::vector<Array> like = aggregators_[round.step].allocate_results(0);
    for (std::size_t i = 0; i < like.size(); ++i) {
        retype(own.results[i], like[i].type);
    }
    round.view.columns = round.rows.columns;
    round.view.numbers = own.windows->names_rows ? round.rows.numbers : Array{};
    round.view.timed = round.rows.timed;
    round.view.ended = round.rows.ended;
    round.view.at = round.rows.at;
}

// An expanding window's hole is rows that the table may hold all the same.
void TableGraph::view_series(Span series) const {
    const Round& round = *round_;
    const std::optional<std::size_t> until = step_in_hand()->until;
    for (std::int64_t s = series.lo; s < series.hi; ++s) {
        const ActiveSeries& all = round.rows.series[s];
        const Progress& progress = round.rows.progress_of(s, round.step);
        ActiveSeries& own = round.view.series[s] = all;
        own.hole = progress.hole_end > 0 ? Span{0, progress.hole_end} : Span{};
        own.rows.lo = progress.from;
        own.first = all.place_of(std::max(progress.from, progress.hole_end));
        own.carry = progress.carry;
        own.next = progress.next;
        Wait& wait = round.view.waits[s];
        wait.until = until && !round.input.last
                         ? after_last_value(round.rows.columns[*until], all, {own.next, wait.ready})
                         : max_time;
    }
}

// In step, a round's windows are those of its new rows in every step.
bool TableGraph::writes_results() { return round_->horizon.in_step || pass().plan.query.at; }

void TableGraph::allocate_picked(std::int64_t count) {
    const std::vector<Array> like = aggregators_[round_->step].allocate_results(0);
    round_->in_step.resize(plan_->results.size());
    for (std::size_t i = 0; i < like.size(); ++i) {
        if (const std::optional<std::size_t> result = unheld_[step_in_hand()->results[i]]) {
            round_->in_step[*result] =
                Array::allocate(like[i].type, count, like[i].valid != nullptr);
        }
    }
}

std::vector<Array> TableGraph::room_for(Span windows) const {
    const Step* const step = step_in_hand();
    if (step == nullptr) {
        return rows_in({0, round_->in_step}, windows).columns;
    }
    std::vector<Array> arrays = aggregators_[round_->step].allocate_results(0);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        const std::optional<std::size_t> result = unheld_[step->results[i]];
        arrays[i] =
            result ? round_->in_step[*result].from(windows.lo)
                   : Array::allocate(arrays[i].type, windows.size(), arrays[i].valid != nullptr);
    }
    return arrays;
}

void TableGraph::keep_results(const Frames& frames, const std::vector<Array>& results) const {
    Moves moves;
    std::int64_t first = 0;
    for (const Frames::Group& group : frames.groups) {
        const std::int64_t count = group.end - first;
        moves.add({std::exchange(first, group.end),
                   round_->rows.series[group.series].place_of(group.next - count), count});
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        moves.apply(results[i], round_->rows.columns[step_in_hand()->results[i]]);
    }
}

void TableGraph::end_windows(Submission& step) {
    Round& round = *round_;
    round.shares.clear();
    round.next_share = 0;
    const bool at = step_in_hand()->windows->query.at;
    const auto note = [&round, at, index = round.step++](std::size_t c) {
        Round::Chunk& chunk = round.chunks[c];
        chunk = {chunk.series, chunk.weight};
        for (std::int64_t s = chunk.series.lo; s < chunk.series.hi; ++s) {
            const ActiveSeries& own = round.view.series[s];
            const auto& [from, hole, carry, outlook] = own.kept;
            const std::int64_t next = std::max<std::int64_t>(own.next, 0);
            round.rows.progress_of(s, index) = {next, from, hole.hi, carry};
            Wait& wait = round.rows.waits[s];
            wait.ready = at ? wait.ready : std::min(wait.ready, next);
            wait.needed = std::min(wait.needed, std::max(from, hole.hi));
            wait.due = std::min(wait.due, outlook.due);
        }
    };
    spread(
        step, runtime::JobKind::bounds, round.chunks.size(),
        [&](std::size_t c) { return round.chunks[c].series.size(); }, note);
}

std::vector<Array> TableGraph::allocate_results(std::int64_t count) const {
    if (!plan_->picks) {
        return aggregators_.back().allocate_results(count);
    }
    std::vector<Array> arrays;
    for (const std::size_t column : *plan_->picks) {
        const bool flags = flag_floats_ && column >= plan_->columns.size();
        const Type type = latest_types_[column].type;
        arrays.push_back(unheld_[column] && arrays.size() < round_->in_step.size()
                             ? round_->in_step[arrays.size()]
                             : Array::allocate(type, count, flags || !ops::is_float(type)));
    }
    return arrays;
}

void TableGraph::pick(const Frames& frames, std::vector<Array>& results) const {
    results = results.empty() ? allocate_results(frames.count) : results;
    const std::int64_t stride = std::min(plan_->query.window.step, ops::endless);
    Moves moves;
    std::int64_t output = 0;
    for (const Frames::Group& group : frames.groups) {
        const Series& series = round_->rows.series[group.series];
        for (std::int64_t count = 0; output < group.end; output += count) {
            count = stride == 1 ? group.end - output : 1;
            moves.add(
                {series.place_of((group.next - (group.end - output)) * stride), output, count});
        }
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        moves.apply(round_->rows.columns[plan_->picks.value()[i]], results[i]);
    }
}

} // namespace windrow::engine
