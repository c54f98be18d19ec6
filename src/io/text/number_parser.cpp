// Collects a column of the narrowest type that holds its cells, or of a forced type.
#include <array>
#include <bit>
#include <cmath>

#include "src/io/text/column_parser.hpp"

namespace windrow::io {
namespace {

// A whole number that is written as a float: 3.0 or 1e6.
template <class T> bool parse_whole(std::string_view plain, T& value) {
    if (const std::size_t point = plain.find('.');
        point != plain.npos && plain.find_first_not_of('0', point + 1) == plain.npos &&
        parse_number(plain.substr(0, point), value)) {
        return true;
    }
    double real = 0;
    return parse_number(plain, real) && std::abs(real) < 0x1p53 && real == std::trunc(real) &&
           parse_number(std::to_string(static_cast<std::int64_t>(real)), value);
}

// A cell of up to eight bytes, such as -12.5, all of which can be read. Measurements vary in sign
// and length, and on those fast_float's branches take twice as long.
bool parse_short(std::string_view cell, char decimal, double& value) {
    constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
    static constexpr std::array powers{1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    std::uint64_t digits = 0;
    std::memcpy(&digits, cell.data(), sizeof digits);
    const std::uint64_t negative = cell[0] == '-' ? 1 : 0;
    const std::size_t length = cell.size() - negative;
    digits = ((digits >> 8 * negative) ^ '0' * ones) << (8 * (8 - length) % 64);
    // The digits before the first decimal mark move up into its byte.
    const std::uint64_t others = digits ^ (decimal ^ '0') * ones;
    const std::uint64_t marks = (others - ones) & ~others & 0x80 * ones;
    const std::uint64_t mark = (marks & (0 - marks)) >> 7;
    const std::uint64_t marked = mark != 0 ? 1 : 0;
    const std::uint64_t before = mark - marked;
    digits = (digits & ~(before | mark * 0xff)) | (digits & before) << 8;
    const bool plain = (((digits + 0x76 * ones) | digits) & 0x80 * ones) == 0;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff'00ff'00ff'00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000'ffff'0000'ffff;
    const auto whole = static_cast<std::int32_t>((digits * 10'000 + (digits >> 32)) & 0xffff'ffff);
    // Both are exact, so their quotient is rounded correctly.
    const double size = whole / powers[std::countl_zero(mark | 1) / 8 * marked];
    value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | negative << 63);
    return plain && length > marked && std::endian::native == std::endian::little;
}

class NumberParser final : public ColumnParser {
public:
    using ColumnParser::ColumnParser;

    void add(const ColumnCells& all) override {
        ColumnCells cells = all;
        if (column_.role == Role::copy && notation_.fit == Notation::Fit::widens) {
            cells.rows = copyable_rows(cells);
        }
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            row = ops::visit(result_.array.type,
                             [&]<class T>(T /*type*/) { return add_ordinary<T>(cells, row); });
            if (row == cells.rows || !add_otherwise(cells[row].bare())) {
                break;
            }
        }
        if (cells.rows < all.rows && !result_.refusal) {
            refuse(all[cells.rows].text, no_copy);
        }
    }

private:
    // For the rows of a pipe that the survey has not seen.
    std::int64_t copyable_rows(const ColumnCells& cells) const {
        for (std::int64_t row = 0; row < cells.rows; ++row) {
            NumberEvidence alone;
            alone.types.fill({result_.array.type});
            alone.see(cells[row].bare(), notation_, options_);
            if (!alone.word.empty() || alone.lose_as_numbers('.') ||
                (layout_.is_json && cells[row].stored)) {
                return row;
            }
        }
        return cells.rows;
    }

    // Returns the first row that needs more care.
    template <class T>
    [[gnu::flatten]] std::int64_t add_ordinary(ColumnCells cells, std::int64_t first) {
        if (!options_.missing.empty() || !notation_.unit.empty()) {
            return first;
        }
        T* const values = result_.array.as<T>() + rows_;
        const char decimal = notation_.decimal;
        bool negative = false;
        std::int64_t row = first;
        for (; row < cells.rows; ++row) {
            const std::string_view cell = cells[row].text;
            T& value = values[row - first];
            if constexpr (std::is_same_v<T, double>) {
                if (cell.size() - 1 < sizeof value && cells.padded && decimal != 0 &&
                    parse_short(cell, decimal, value)) {
                    continue;
                }
            }
            if constexpr (std::is_integral_v<T>) {
                // "-0" is a float: as an integer it would lose its sign.
                if (!parse_number(cell, value) || (value == 0 && cell[0] == '-')) {
                    break;
                }
                negative |= cell[0] == '-';
            } else if (!parse_number(cell, value, decimal != 0 ? decimal : '.') ||
                       !std::isfinite(value) || (decimal == 0 && contains(cell, "."))) {
                break;
            }
        }
        result_.negative |= negative;
        rows_ += row - first;
        return row;
    }

    bool add_otherwise(std::string_view cell) {
        if (cell.empty() || is_marked(cell, options_.missing, notation_.decimal)) {
            return set_missing();
        }
        const std::optional<SpelledNumber> number = spelled(cell);
        if (number && !(*number && number->suits(notation_.unit))) {
            return is_missing(cell)
                       ? set_missing()
                       : refuse(cell, why_no_number(cell, notation_.decimal, notation_.unit));
        }
        return number && (add_plain(number->plain) ||
                          refuse(cell, fmt::format("does not fit the type {}; see --type",
                                                   name_of(result_.array.type))));
    }

    bool add_plain(std::string_view plain) {
        Array& array = result_.array;
        if (ops::visit(array.type, [&]<class T>(T /*type*/) { return add_as<T>(plain); })) {
            return true;
        }
        if (notation_.fit != Notation::Fit::widens || ops::is_float(array.type)) {
            return false;
        }
        if (std::uint64_t huge = 0; !result_.negative && parse_number(plain, huge)) {
            array.type = Type::u64; // the same bits
        } else {
            const Array reals = Array::allocate(Type::f64, capacity_);
            copy_rows(array, rows_, reals);
            array = reals;
        }
        return add_plain(plain);
    }

    template <class T> bool add_as(std::string_view plain) {
        T& value = result_.array.as<T>()[rows_];
        if constexpr (std::is_integral_v<T>) {
            const bool fits =
                (parse_number(plain, value) && (value != 0 || plain[0] != '-')) ||
                (notation_.fit == Notation::Fit::is_forced && parse_whole(plain, value));
            result_.negative |= fits && plain[0] == '-';
            return fits;
        } else {
            double wide = 0;
            return parse_number(plain, value) &&
                   (!std::isinf(value) || (parse_number(plain, wide) && std::isinf(wide)));
        }
    }
};

} // namespace

MakeParser& number_parser = make_parser<NumberParser>;

} // namespace windrow::io
