#include "src/exec/stages/derive.hpp"

#include <numeric>
#include <set>

#include <fmt/compile.h>

#include "src/core/decimal.hpp"
#include "src/exec/stages/spelling.hpp"
#include "src/plan/calendar.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

using Kind = Derivation::Kind;

bool is_there(const Array& column, std::int64_t row) {
    return !column.valid || column.validity()[row] != 0;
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

// A float has the digits that it prints with, as in a file.
template <class T> WideTicks ticks_in(T seconds, std::int64_t per_second) {
    if constexpr (std::is_integral_v<T>) {
        return WideTicks{seconds} * per_second;
    } else {
        // Up to 15 digits, a double has only one spelling.
        const auto scale = static_cast<double>(per_second);
        if (const double ticks = std::round(seconds * scale);
            std::is_same_v<T, double> && std::abs(ticks) < 1e15 && ticks / scale == seconds) {
            return static_cast<std::int64_t>(ticks);
        }
        std::array<char, 32> digits{};
        const char* const end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), seconds);
        return scaled_decimal({digits.data(), end}, per_second).value_or(max_time);
    }
}

// Returns the first fault.
std::uint64_t write_ticks(const Array& seconds, Span rows, const Array& to, const Timing& timing) {
    std::uint64_t fault = ops::no_fault;
    ops::visit(seconds.type, [&]<class T>(T /*type*/) {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            const T own = seconds.as<T>()[row];
            const bool there = is_there(seconds, row) && !std::isnan(own);
            const std::int64_t ticks =
                there ? saturated(ticks_in(own, timing.ticks_per_second)) : 0;
            const bool fits = ticks != min_time && ticks != max_time;
            fault = fits ? fault
                         : std::min<std::uint64_t>(fault, row << ops::flaw_bits | ops::overflows);
            to.validity()[row] = there && fits ? 1 : 0;
            to.as<std::int64_t>()[row] = fits ? ticks : 0;
        }
    });
    return fault;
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

Array refined(const Derivation& derivation, const Array& times, std::int64_t rows,
              const std::function<std::string(std::int64_t)>& place_of) {
    const std::int64_t factor = std::stoll(derivation.words[0]);
    Array finer = Array::allocate(Type::i64, rows, true);
    map_rows(times, {0, rows}, finer, [&](std::int64_t row) {
        const std::int64_t time = times.as<std::int64_t>()[row];
        const std::int64_t ticks = saturated(WideTicks{time} * factor);
        if (ticks != time && (ticks == min_time || ticks == max_time)) {
            throw Failure(Cause::data,
                          "'{}' at {} (from 0) is too far from 1970 for the finer unit of the two "
                          "tables' times; nanoseconds reach from 1678 to 2261",
                          derivation.definition.name, place_of(row));
        }
        return ticks;
    });
    return finer;
}

Array tested(const Derivation& test, const Array& text, std::int64_t rows) {
    const std::string& how = test.definition.term.symbol;
    const std::string& word = test.words.front();
    const auto where = [&](const auto& holds) {
        return of_strings(text, rows,
                          [&](std::string_view own, std::int64_t /*row*/) { return holds(own); });
    };
    return how == "in" ? where([&](auto own) { return std::ranges::count(test.words, own) > 0; })
           : how == "starts_with" ? where([&](auto own) { return own.starts_with(word); })
           : how == "ends_with"   ? where([&](auto own) { return own.ends_with(word); })
                                  : where([&](auto own) { return own.find(word) != own.npos; });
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
    if (derivation.kind == Kind::ticks) {
        return write_ticks(columns[derivation.inputs[0]], rows, to, timing);
    }
    ops::Formula formula =
        derivation.formula(derivation.inputs_among(columns, rows.lo), rows.size());
    formula.first_fault = &fault;
    const Array own = to.from(rows.lo);
    ops::compute_on_cpu(formula, {own.as<std::uint64_t>(), own.validity()});
    return fault == ops::no_fault ? fault : fault + (rows.lo << ops::flaw_bits);
}

Deriver::Deriver(const Plan& plan, bool flag_floats)
    : plan_(plan), flag_floats_(flag_floats), has_offsets_(plan.query.clock().has_offsets) {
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
    {
        const std::lock_guard lock(mutex_);
        dictionary_.encode(text, std::span(codes.as<std::uint32_t>(), rows));
    }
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
    const std::lock_guard lock(mutex_);
    for (std::int64_t row = 0; row < rows; ++row) {
        std::uint32_t& code = text.as<std::uint32_t>()[row];
        code = strings->add(is_there(text, row) ? dictionary_.text(code) : "");
    }
    text.strings = strings;
    return text;
}

Array Deriver::times_in(const Derivation& derivation, const Array& text, std::int64_t rows,
                        const std::function<std::string(std::int64_t)>& place_of) {
    const Timing timing = plan_.query.clock();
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
        const std::lock_guard lock(mutex_);
        has_offsets_ = has_offsets_ ? has_offsets_ : time->has_offset;
        if (!timing.zone && time->has_offset && time->has_offset != has_offsets_) {
            throw Failure(Cause::data,
                          "'{}' at {} (from 0) has {} offset from UTC, unlike other times; give "
                          "--tz to say where those without one are",
                          name, place_of(row), *time->has_offset ? "an" : "no");
        }
        return time->ticks;
    });
    for (std::int64_t row = 0; row < rows; ++row) {
        times.validity()[row] &= times.as<std::int64_t>()[row] != min_time ? 1 : 0;
    }
    return times;
}

Deriver::Derived Deriver::run(std::size_t index, Batch batch, std::int64_t first,
                              const Array& numbers) {
    return run(index, index == at_section ? plan_.at_rowwise : plan_.sections[index].rowwise,
               std::move(batch), first, numbers);
}

Deriver::Derived Deriver::place(bool at, Batch batch, std::int64_t first) {
    Rowwise rowwise = at ? plan_.at_rowwise : plan_.sections[0].rowwise;
    const std::size_t values = at ? 0 : plan_.sections[0].table->columns.size();
    rowwise.outputs.erase(rowwise.outputs.begin(),
                          rowwise.outputs.begin() + std::ptrdiff_t(values));
    std::set<std::size_t> needed(rowwise.outputs.begin(), rowwise.outputs.end());
    if (rowwise.filter) {
        needed.insert(*rowwise.filter);
    }
    for (std::size_t i = rowwise.derivations.size(); i-- > 0;) {
        if (const Derivation& own = rowwise.derivations[i]; needed.contains(own.output)) {
            needed.insert(own.inputs.begin(), own.inputs.end());
        } else {
            rowwise.derivations.erase(rowwise.derivations.begin() + std::ptrdiff_t(i));
            rowwise.before_filter -= i < rowwise.before_filter ? 1 : 0;
        }
    }
    for (std::size_t c = 0; c < batch.columns.size(); ++c) {
        batch.columns[c] = needed.contains(c) ? batch.columns[c] : Array{};
    }
    Derived done = run(at ? at_section : 0, rowwise, std::move(batch), first, {});
    for (std::size_t k = 0; k < plan_.query.keys; ++k) {
        Array& key = done.batch.columns[k];
        if (rowwise.meanings[values + k] == Meaning::text && !key.strings) {
            key = decoded(key, done.batch.rows);
        }
    }
    return done;
}

Deriver::Derived Deriver::run(std::size_t index, const Rowwise& rowwise, Batch batch,
                              std::int64_t first, const Array& numbers) {
    const Timing timing = plan_.query.clock();
    std::vector<Array>& columns = batch.columns;
    columns.resize(rowwise.given);
    Derived done;
    bool filtered = false;
    const auto place_of = [&](std::int64_t row) {
        const bool of_some = plan_.query.numbered;
        const bool labelled = index == 1 && plan_.rolls() && !plan_.query.where && !of_some;
        const std::int64_t given = filtered ? done.kept[row] : row;
        return labelled ? fmt::format("row {}", columns[0].as<std::int64_t>()[row])
                        : fmt::format("{}row {}",
                                      index == at_section ? "the other table's "
                                      : index == 0        ? ""
                                      : of_some           ? "one rank's result "
                                                          : "result ",
                                      numbers.values ? numbers.as<std::int64_t>()[given]
                                                     : first + given);
    };
    const auto add = [&](const Derivation& derivation) {
        const std::int64_t rows = batch.rows;
        const std::vector<Array> inputs = derivation.inputs_among(columns);
        columns.resize(derivation.output);
        Array& own = columns.emplace_back();
        switch (derivation.kind) {
        case Kind::row_number:
            if (numbers.values) {
                return void(own = numbers);
            }
            own = Array::allocate(Type::i64, rows);
            return std::iota(own.as<std::int64_t>(), own.as<std::int64_t>() + rows, first);
        case Kind::encode:
            return void(own = encoded(inputs[0], rows));
        case Kind::decode:
            return void(own = decoded(inputs[0], rows));
        case Kind::spell:
            return void(own = spelt(inputs[0], rows, derivation.definition.term.symbol,
                                    std::stoll(derivation.words[0])));
        case Kind::refine:
            return void(own = refined(derivation, inputs[0], rows, place_of));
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
