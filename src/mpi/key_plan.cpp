#include "src/mpi/key_plan.hpp"

#include "src/exec/sections/section_stream.hpp"
#include "src/mpi/series.hpp"

namespace windrow::mpi {
namespace {

// Codes of text, and positions in place of the input's row numbers, would differ from rank to rank.
bool suits_one_key(const engine::Plan& plan, const engine::Plan& table) {
    const engine::Query& query = plan.query;
    const auto encodes = [](const engine::Derivation& own) {
        return own.kind == engine::Derivation::Kind::encode;
    };
    const bool has_all_rows = query.keys == 0 && !query.where && table.steps.empty();
    return !query.expire && !plan.has_coded_keys && plan.sections.size() <= 2 &&
           (plan.sections.empty() ||
            std::ranges::none_of(plan.sections[0].rowwise.derivations, encodes)) &&
           !table.picks && !table.input_rows &&
           std::ranges::none_of(table.steps,
                                [](const engine::Step& step) { return step.windows != nullptr; }) &&
           (has_all_rows || !(table.names_rows || plan.then.can_fault)) &&
           (query.keys == 0 || !engine::lists_row_buckets(query.window));
}

Array all_of(std::int64_t number, std::int64_t rows) {
    return {Type::i64, bytes_of(std::vector(rows, number)), nullptr};
}

} // namespace

KeyPlan::KeyPlan(const engine::Plan& plan, bool flag_floats)
    : plan_(plan), table_(plan.sections.empty() ? plan : *plan.sections[0].table) {
    if (!suits_one_key(plan, table_) || !can_share(table_)) {
        return;
    }
    engine::Plan series = table_;
    series.query.keys = 0;
    series.query.in_rounds = true;
    std::ranges::move(std::exchange(series.derived, {}), std::back_inserter(series.columns));
    series.steps.clear();
    if (series.columns.empty() && !series.query.timing) {
        series.columns.push_back({"", Type::i64}); // a series needs one
    }
    series_ = std::make_shared<const engine::Plan>(std::move(series));
    if (!plan.sections.empty()) {
        deriver_.emplace(plan, flag_floats);
    }
}

std::vector<PartReader::Column> KeyPlan::columns() const {
    std::vector<PartReader::Column> all;
    for (const engine::StreamColumn& column : series_->columns) {
        all.push_back({column.type, !ops::is_float(column.type)});
    }
    all.insert(all.end(), series_->query.timing ? 1 : 0, {Type::i64, false});
    return all;
}

Batch KeyPlan::rows_for_series(const Batch& rows, bool numbered) {
    const Batch given =
        deriver_ ? deriver_->run(0, rows, 0, numbered ? rows.columns.back() : Array{}).batch : rows;
    Batch own{rows.rows,
              {given.columns.begin(), given.columns.begin() + std::ssize(table_.columns)}};
    for (const engine::StreamColumn& column : table_.derived) {
        own.columns.push_back(engine::ResultKind{{}, column.type}.allocate(own.rows, false));
    }
    for (const engine::Step& step : table_.steps) {
        for (const engine::Derivation& derivation : step.derivations) {
            derive_in_place(derivation, own.columns, {0, own.rows}, table_.calendar);
        }
    }
    for (Array& column : own.columns) {
        if (column.valid && ops::is_float(column.type)) {
            const Array flagged = std::exchange(column, Array::allocate(column.type, own.rows));
            copy_rows(flagged, own.rows, column);
        }
    }
    if (table_.query.timing) {
        own.columns.push_back({Type::i64, given.columns[table_.time_column()].values, nullptr});
    } else if (own.columns.empty()) {
        own.columns.push_back(all_of(0, own.rows));
    }
    return own;
}

engine::Results KeyPlan::results_of_plan(engine::Results results, const Batch& key,
                                         std::int64_t first_number) {
    const std::int64_t count = results.outputs.size();
    if (plan_.rolls() || count == 0) {
        return results;
    }
    const std::vector<Array> keys = gathered(key, std::vector<std::int64_t>(count)).columns;
    results.labels.insert(results.labels.begin(), keys.begin(), keys.end());
    results.order[1] = all_of(first_number, count);
    if (!deriver_) {
        return results;
    }
    const auto [batch, kept] = deriver_->run(1, engine::batch_of(results), results.outputs.lo);
    const Batch order{count, results.order};
    results = engine::results_in(plan_, batch, results.outputs.lo);
    results.order = (batch.rows < count ? gathered(order, kept) : order).columns;
    return results;
}

} // namespace windrow::mpi
