#include "src/exec/stages/derive.hpp"

#include <numeric>

#include "src/plan/calendar.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

using Kind = Derivation::Kind;

bool is_there(const Array& column, std::int64_t row) {
    return !column.valid || column.validity()[row] != 0;
}

std::vector<Array> inputs_from(const Derivation& derivation, std::span<const Array> columns,
                               std::int64_t first) {
    std::vector<Array> inputs;
    inputs.reserve(derivation.inputs.size());
    for (const std::size_t input : derivation.inputs) {
        inputs.push_back(columns[input].from(first));
    }
    return inputs;
}

// Makes each row of `to` what `number_of` gives for it, or missing where `from` is.
template <class Number>
void map_rows(const Array& from, Span rows, const Array& to, const Number& number_of) {
    for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
        to.validity()[row] = is_there(from, row) ? 1 : 0;
        to.as<std::int64_t>()[row] = is_there(from, row) ? number_of(row) : 0;
    }
}

void write_field(std::string_view name, const Array& times, Span rows, const Array& to,
                 const Timing& timing) {
    constexpr std::array names{"minute", "hour", "day", "month", "year", "weekday", "dayofyear"};
    const auto field = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    const Calendar calendar(timing);
    std::array<std::int64_t, names.size()> fields{};
    std::int64_t known_day = min_time;
    map_rows(times, rows, to, [&](std::int64_t row) {
        const std::int64_t minutes = ops::quotient(calendar.wall_of(times.as<std::int64_t>()[row]),
                                                   WideTicks{60} * timing.ticks_per_second);
        const std::int64_t day = divide_down(minutes, std::int64_t{24} * 60);
        if (std::exchange(known_day, day) != day) {
            const cctz::civil_day date = cctz::civil_day() + day;
            fields = {0,
                      0,
                      date.day(),
                      date.month(),
                      date.year(),
                      static_cast<int>(cctz::get_weekday(date)) + 1,
                      cctz::get_yearday(date)};
        }
        fields[0] = (minutes - day * 24 * 60) % 60;
        fields[1] = (minutes - day * 24 * 60) / 60;
        return fields[field];
    });
}

// Asks `number_of` once for each string that a row has.
template <class Number>
Array of_strings(const Array& text, std::int64_t rows, const Number& number_of) {
    std::vector<std::optional<std::int64_t>> known(text.strings->size());
    Array numbers = Array::allocate(Type::i64, rows, true);
    map_rows(text, {0, rows}, numbers, [&](std::int64_t row) {
        const std::uint32_t position = text.as<std::uint32_t>()[row];
        std::optional<std::int64_t>& number = known[position];
        return number ? *number : number.emplace(number_of((*text.strings)[position], row));
    });
    return numbers;
}

Array tested(const Derivation& test, const Array& text, std::int64_t rows) {
    const std::string& how = test.definition.term.symbol;
    const std::string& word = test.words.front();
    return of_strings(text, rows, [&](std::string_view own, std::int64_t /*row*/) {
        return how == "in"            ? std::ranges::find(test.words, own) != test.words.end()
               : how == "starts_with" ? own.starts_with(word)
               : how == "ends_with"   ? own.ends_with(word)
                                      : own.find(word) != std::string_view::npos;
    });
}

} // namespace

std::uint64_t derive_in_place(const Derivation& derivation, std::span<const Array> columns,
                              Span rows, const Timing& timing) {
    const Array& to = columns[derivation.output];
    std::uint64_t fault = ops::no_fault;
    if (derivation.kind == Kind::calendar) {
        write_field(derivation.definition.term.symbol, columns[derivation.inputs[0]], rows, to,
                    timing);
        return fault;
    }
    ops::Formula formula =
        derivation.formula(inputs_from(derivation, columns, rows.lo), rows.size());
    formula.first_fault = &fault;
    const Array own = to.from(rows.lo);
    ops::compute_on_cpu(formula, {own.as<std::uint64_t>(), own.validity()});
    return fault == ops::no_fault ? fault : fault + (rows.lo << ops::flaw_bits);
}

Deriver::Deriver(const Plan& plan, bool flag_floats)
    : plan_(plan), flag_floats_(flag_floats),
      has_offsets_(plan.query.timing.value_or(Timing{}).has_offsets) {
    const auto words = std::make_shared<Strings>();
    std::vector<std::uint32_t> positions;
    positions.reserve(plan.texts.size());
    for (const std::string& text : plan.texts) {
        positions.push_back(words->add(text));
    }
    encoded({Type::u32, bytes_of(std::move(positions)), nullptr, words}, std::ssize(plan.texts));
}

Array Deriver::encoded(const Array& text, std::int64_t rows) {
    Array codes = Array::allocate(Type::u32, rows, true);
    dictionary_.encode(text, std::span(codes.as<std::uint32_t>(), rows));
    for (std::int64_t row = 0; row < rows; ++row) {
        codes.validity()[row] = is_there(text, row) ? 1 : 0;
    }
    return codes;
}

// With strings of its own, since the dictionary goes on growing while others read those.
Array Deriver::decoded(const Array& codes, std::int64_t rows) const {
    const auto strings = std::make_shared<Strings>();
    Array text = Array::allocate(Type::u32, rows, true);
    copy_rows(codes, rows, text);
    for (std::int64_t row = 0; row < rows; ++row) {
        std::uint32_t& code = text.as<std::uint32_t>()[row];
        code = strings->add(is_there(text, row) ? dictionary_.text(code) : "");
    }
    text.strings = strings;
    return text;
}

Array Deriver::times_in(const Derivation& derivation, const Array& text, std::int64_t rows,
                        const std::function<std::string(std::int64_t)>& place_of) {
    const Timing timing = plan_.query.timing.value_or(Timing{});
    const std::string& name = derivation.definition.name;
    Array times = of_strings(text, rows, [&](std::string_view cell, std::int64_t row) {
        const std::optional<WrittenTime> time = time_written(cell, timing);
        if (!time && derivation.kind == Kind::try_time) {
            return min_time;
        }
        if (!time) {
            throw Failure(Cause::data,
                          "'{}' is used as a time, but at {} (from 0) it has {:?}, which is not "
                          "one in ISO 8601",
                          name, place_of(row), cell.substr(0, 40));
        }
        has_offsets_ = has_offsets_ ? has_offsets_ : time->has_offset;
        if (!timing.zone && time->has_offset && time->has_offset != has_offsets_) {
            throw Failure(Cause::data,
                          "'{}' at {} (from 0) has {} offset from UTC, unlike other times; give "
                          "--time and --tz to say where those without one are",
                          name, place_of(row), *time->has_offset ? "an" : "no");
        }
        return time->ticks;
    });
    for (std::int64_t row = 0; row < rows; ++row) {
        times.validity()[row] &= times.as<std::int64_t>()[row] != min_time ? 1 : 0;
    }
    return times;
}

Deriver::Derived Deriver::run(std::size_t index, Batch batch, std::int64_t first) {
    const Rowwise& rowwise = plan_.sections[index].rowwise;
    const Timing timing = plan_.query.timing.value_or(Timing{});
    std::vector<Array>& columns = batch.columns;
    columns.resize(rowwise.given);
    Derived done;
    bool filtered = false;
    const auto place_of = [&](std::int64_t row) {
        const bool labelled = index == 1 && plan_.rolls() && !plan_.query.where;
        return labelled ? fmt::format("row {}", columns[0].as<std::int64_t>()[row])
                        : fmt::format("{}row {}", index > 0 ? "result " : "",
                                      first + (filtered ? done.kept[row] : row));
    };
    const auto add = [&](const Derivation& derivation) {
        const std::int64_t rows = batch.rows;
        const std::vector<Array> inputs = inputs_from(derivation, columns, 0);
        Array& own = columns.emplace_back();
        switch (derivation.kind) {
        case Kind::row_number:
            own = Array::allocate(Type::i64, rows);
            return std::iota(own.as<std::int64_t>(), own.as<std::int64_t>() + rows, first);
        case Kind::encode:
            return void(own = encoded(inputs[0], rows));
        case Kind::decode:
            return void(own = decoded(inputs[0], rows));
        case Kind::test:
            return void(own = tested(derivation, inputs[0], rows));
        case Kind::read_time:
        case Kind::try_time:
            return void(own = times_in(derivation, inputs[0], rows, place_of));
        default:
            own = ResultKind{{}, derivation.type(inputs)}.allocate(rows, flag_floats_);
        }
        if (const std::uint64_t fault = derive_in_place(derivation, columns, {0, rows}, timing);
            fault != ops::no_fault) {
            throw fault_failure(fault, derivation.definition.name,
                                place_of(static_cast<std::int64_t>(fault >> ops::flaw_bits)));
        }
    };

    const std::span all(rowwise.derivations);
    std::ranges::for_each(all.first(rowwise.before_filter), add);
    if (rowwise.filter) {
        const Array& keeps = columns[*rowwise.filter];
        done.kept.resize(batch.rows);
        std::int64_t count = 0;
        for (std::int64_t row = 0; row < batch.rows; ++row) {
            done.kept[count] = row;
            count += keeps.as<std::int64_t>()[row] != 0 ? 1 : 0; // as it is for a missing one
        }
        done.kept.resize(count);
        batch = count < batch.rows ? gathered(batch, done.kept) : batch;
        filtered = true;
    }
    std::ranges::for_each(all.subspan(rowwise.before_filter), add);
    done.batch.rows = batch.rows;
    for (const std::size_t output : rowwise.outputs) {
        done.batch.columns.push_back(columns[output]);
    }
    return done;
}

} // namespace windrow::engine
