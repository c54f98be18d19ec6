// Writes NPY and raw files. Their records have one layout, which may show only as the rows come: an
// integer column turns into f64 at its first gap, as NaN marks a missing value, and a text field is
// as wide as its longest text. The rows already written are then converted in place.
#include <cmath>
#include <cstring>

#include "src/io/npy/binary_layout.hpp"
#include "src/io/strings.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t chunk_bytes = 1 << 20;
// Every row pays for the longest text, at four bytes a character.
constexpr std::int64_t max_characters = 16'384;
constexpr std::size_t longest_trusted_header = 10'000;

bool has_gaps(const Array& array, std::int64_t rows) {
    return array.valid && std::memchr(array.validity(), 0, rows) != nullptr;
}

// Into elements of the array's own type, or text that fits. A missing value becomes NaN, NaT or no
// text.
void encode(const Array& from, std::int64_t rows, const Element& element, char* to,
            std::int64_t stride) {
    if (element.kind == 'U') {
        for (std::int64_t i = 0; i < rows; ++i, to += stride) {
            std::memset(to, 0, element.size);
            to_utf32(is_present(from, i) ? text_at(from, i) : "")
                .value_or("")
                .copy(to, element.size);
        }
        return;
    }
    ops::visit(from.type, [&]<class T>(T /*type*/) {
        using Limits = std::numeric_limits<T>;
        const T gap = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::min();
        const T* const values = from.as<T>();
        const std::uint8_t* const present = from.validity();
        for (std::int64_t i = 0; i < rows; ++i) {
            const T value = present == nullptr || present[i] != 0 ? values[i] : gap;
            std::memcpy(to + i * stride, &value, sizeof value);
        }
    });
}

class BinaryWriter final : public Writer {
public:
    BinaryWriter(const OutputFile& output, std::vector<OutputColumn> columns, bool npy,
                 Coauthors coauthors, Notice notice)
        : columns_(std::move(columns)), npy_(npy), notice_(std::move(notice)),
          coauthors_(std::move(coauthors)), only_for_gaps_(columns_.size()),
          characters_(columns_.size(), 1), draft_(output, !settled()) {
        for (const OutputColumn& column : columns_) {
            if (column.kind == Kind::text && !npy_) {
                throw Failure(Cause::usage,
                              "a raw file holds only numbers, but column '{}' is text; write "
                              ".npy, .parquet or .csv instead",
                              shown(column.name));
            }
        }
    }

    void write(Batch batch) override {
        if (batch.columns.empty()) {
            return;
        }
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            make_room(i, batch.columns[i], batch.rows);
            batch.columns[i] = stored(i, batch.columns[i], batch.rows);
        }
        rearrange(layout(rows_ > 0));
        if (settled()) {
            draft_.release();
        }
        if (const Array& only = batch.columns[0];
            columns_.size() == 1 && columns_[0].kind != Kind::text && !has_gaps(only, batch.rows)) {
            append({only.as<char>(), static_cast<std::size_t>(batch.rows * records_.stride)});
            return;
        }
        std::string bytes;
        const std::int64_t step = ops::divide_up(chunk_bytes, records_.stride);
        for (std::int64_t first = 0; first < batch.rows; first += step) {
            const std::int64_t rows = std::min(step, batch.rows - first);
            bytes.resize(rows * records_.stride);
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                const auto& [name, element, offset] = records_.fields[i];
                encode(batch.columns[i].from(first), rows, element, &bytes[offset],
                       records_.stride);
            }
            append(bytes);
        }
    }

    void finish() override {
        agree_on_layout();
        rearrange(layout(false));
        std::int64_t rows = rows_;
        coauthors_.sum({&rows, 1});
        if (npy_ && coauthors_.first()) {
            const std::string header = npy_header(records_.fields, rows);
            draft_.file().write_at(0, header);
            if (header.size() > longest_trusted_header) {
                notice_(fmt::format("{} has so many columns that NumPy loads it only with "
                                    "np.load(..., max_header_size={})",
                                    draft_.name(), header.size()));
            }
        }
        draft_.release();
    }

private:
    // True once nothing that is written can change any more.
    bool settled() const {
        return !npy_ && std::ranges::none_of(columns_, &OutputColumn::may_widen);
    }

    void append(std::string_view bytes) {
        draft_.append(records_.offset(rows_), bytes);
        rows_ += std::ssize(bytes) / records_.stride;
    }

    // Widens the column's type, or its count of characters, so that it holds `array`.
    void make_room(std::size_t index, const Array& array, std::int64_t rows) {
        OutputColumn& column = columns_[index];
        for (std::int64_t i = 0; column.kind == Kind::text && i < rows; ++i) {
            const std::int64_t length = std::ranges::count_if(
                is_present(array, i) ? text_at(array, i) : "", starts_character);
            characters_[index] = std::max(characters_[index], length);
        }
        if (characters_[index] > max_characters) {
            throw Failure(Cause::data,
                          "column '{}' has a text of {} characters, and the limit in NPY is {}; "
                          "write .parquet or .csv instead",
                          shown(column.name), characters_[index], max_characters);
        }
        column.widen(array.type);
        if (ops::is_float(array.type)) {
            only_for_gaps_[index] = false;
        } else if (has_gaps(array, rows) && !ops::is_float(column.type)) {
            only_for_gaps_[index] = column.widen(Type::f64);
        }
    }

    // Types only widen, and f64 is the last of them.
    void agree_on_layout() {
        std::vector<std::int64_t> types;
        for (const OutputColumn& column : columns_) {
            types.push_back(static_cast<std::int64_t>(column.type));
        }
        coauthors_.most(types);
        coauthors_.most(characters_);
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            only_for_gaps_[i] = columns_[i].widen(static_cast<Type>(types[i]));
        }
    }

    // With `spare`, a text field that has to grow at least doubles, so that it seldom does.
    BinaryLayout layout(bool spare) const {
        BinaryLayout records;
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            const OutputColumn& column = columns_[i];
            Element element = Element::of(column.type);
            if (column.kind == Kind::time) {
                const int digits = std::lround(std::log10(column.time.ticks_per_second));
                element = {'M', 8, false, std::array{"s", "ms", "us", "ns"}[digits / 3]};
            } else if (column.kind == Kind::text) {
                const std::int64_t needed = 4 * characters_[i];
                const std::int64_t had = spare ? records_.fields[i].element.size : 0;
                element = {'U', needed <= had ? had : std::max(needed, 2 * had)};
            }
            records.add(column.name, element);
        }
        const bool after_header = npy_ && (coauthors_.first() || coauthors_.first_row);
        records.start = (after_header ? std::ssize(npy_header(records.fields, 0)) : 0) +
                        coauthors_.first_row.value_or(0) * records.stride;
        return records;
    }

    // `array` in the type that the column is written in.
    Array stored(std::size_t index, const Array& array, std::int64_t rows) const {
        ops::visit(array.type, [&]<class T>(T /*type*/) {
            for (std::int64_t i = 0; only_for_gaps_[index] && i < rows; ++i) {
                const T x = array.as<T>()[i];
                if (is_present(array, i) && static_cast<long double>(static_cast<double>(x)) != x) {
                    throw Failure(Cause::data,
                                  "{} has missing results, so {} must hold it as f64, which cannot "
                                  "represent {} exactly; write CSV or Parquet instead, avoid the "
                                  "gaps with --min-count, or read text with --type f64",
                                  shown(columns_[index].name), draft_.name(), x);
                }
            }
        });
        return columns_[index].kind == Kind::number ? converted(array, rows, columns_[index].type)
                                                    : array;
    }

    // Moves the rows written so far into a layout whose fields are all no smaller, or all no
    // larger.
    void rearrange(BinaryLayout next) {
        const BinaryLayout old = std::exchange(records_, std::move(next));
        if (old.fields == records_.fields || rows_ == 0) {
            return;
        }
        const File& file = draft_.file();
        const std::int64_t step =
            ops::divide_up(chunk_bytes, std::max(old.stride, records_.stride));
        const std::int64_t chunks = ops::divide_up(rows_, step);
        std::string before;
        std::string after;
        for (std::int64_t n = 0; n < chunks; ++n) {
            // Growing records overwrite later ones, which must have moved by then.
            const std::int64_t first = step * (records_.stride > old.stride ? chunks - 1 - n : n);
            const std::int64_t rows = std::min(step, rows_ - first);
            before.resize(rows * old.stride);
            file.read_at(old.offset(first), before.data(), before.size());
            after.assign(rows * records_.stride, '\0');
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                move_field(i, old, &before[old.fields[i].offset], rows,
                           &after[records_.fields[i].offset]);
            }
            file.write_at(records_.offset(first), after);
        }
        if (records_.offset(rows_) < old.offset(rows_)) {
            file.truncate(records_.offset(rows_));
        }
    }

    void move_field(std::size_t index, const BinaryLayout& old, const char* from, std::int64_t rows,
                    char* to) const {
        const Element& before = old.fields[index].element;
        const Element& after = records_.fields[index].element;
        if (before != after && after.kind != 'U') {
            const Array values = decode(before, from, old.stride, rows);
            encode(stored(index, values, rows), rows, after, to, records_.stride);
            return;
        }
        for (std::int64_t i = 0; i < rows; ++i) {
            std::memcpy(to + i * records_.stride, from + i * old.stride,
                        std::min(before.size, after.size));
        }
    }

    std::vector<OutputColumn> columns_;
    bool npy_;
    Notice notice_;
    Coauthors coauthors_;
    std::vector<bool> only_for_gaps_;      // integers, held as f64
    std::vector<std::int64_t> characters_; // of the longest text
    BinaryLayout records_;
    std::int64_t rows_ = 0;
    Draft draft_;
};

} // namespace

std::unique_ptr<Writer> binary_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                      bool npy, Coauthors coauthors, const Notice& notice) {
    return std::make_unique<BinaryWriter>(output, std::move(columns), npy, std::move(coauthors),
                                          notice);
}

} // namespace windrow::io
