// Collects a column of the narrowest type that holds its cells, or of a forced type.
#include <cmath>

#include "src/io/text/column_parser.hpp"
#include "src/io/text/number_spelling.hpp"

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

class NumberParser final : public ColumnParser {
public:
    NumberParser(const ColumnPlan& plan, const TextOptions& options, std::int64_t capacity)
        : markers_(options.missing), decimal_(plan.convention.decimal), forced_(plan.forced),
          negative_(plan.values.negative), capacity_(capacity) {
        result_.array = Array::allocate(plan.values.type, capacity);
    }

    void add(const ColumnCells& cells) override {
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            row = ops::visit(result_.array.type,
                             [&]<class T>(T /*type*/) { return add_ordinary<T>(cells, row); });
            if (row == cells.rows || !add_otherwise(cells.bare(row))) {
                break;
            }
        }
        result_.values = {result_.array.type, negative_};
        result_.has_numbers = rows_ > missing_;
    }

private:
    // Returns the first row that needs more care.
    template <class T> std::int64_t add_ordinary(const ColumnCells& cells, std::int64_t first) {
        if (!markers_.empty()) {
            return first;
        }
        T* const values = result_.array.as<T>() + rows_;
        const char decimal = decimal_;
        bool negative = false;
        std::int64_t row = first;
        for (; row < cells.rows; ++row) {
            const std::string_view cell = cells[row].text;
            T& value = values[row - first];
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
        negative_ |= negative;
        rows_ += row - first;
        return row;
    }

    bool add_otherwise(std::string_view cell) {
        const char decimal = decimal_ != 0 ? decimal_ : '.';
        if (!cell.empty() && !is_marked(cell, markers_, decimal)) {
            const std::optional<std::string> plain = plain_number(cell, decimal);
            if (decimal_ == 0 && contains_any(cell, ".,") && plain != plain_number(cell, ',')) {
                return refuse_for_decimal(cell);
            }
            if (plain) {
                return add_plain(*plain) || refuse(cell, fmt::format("does not fit the type {}",
                                                                     name_of(result_.array.type)));
            }
            if (double nan = 0;
                !is_missing(cell) && !(parse_number(cell, nan) && std::isnan(nan))) {
                return refuse(cell, plain_number(cell, decimal == '.' ? ',' : '.')
                                        ? fmt::format("is not a number where the decimal mark is "
                                                      "'{}'; see --decimal",
                                                      decimal)
                                        : "is not a number");
            }
        }
        set_missing(capacity_);
        ++missing_;
        return true;
    }

    bool add_plain(std::string_view plain) {
        Array& array = result_.array;
        if (ops::visit(array.type, [&]<class T>(T /*type*/) { return add_as<T>(plain); })) {
            return true;
        }
        if (forced_ || ops::is_float(array.type)) {
            return false;
        }
        if (std::uint64_t huge = 0; !negative_ && parse_number(plain, huge)) {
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
            const bool fits = (parse_number(plain, value) && (value != 0 || plain[0] != '-')) ||
                              (forced_ && parse_whole(plain, value));
            negative_ |= fits && plain[0] == '-';
            return fits;
        } else {
            double wide = 0;
            return parse_number(plain, value) &&
                   (!std::isinf(value) || (parse_number(plain, wide) && std::isinf(wide)));
        }
    }

    const std::vector<std::string>& markers_;
    char decimal_;
    bool forced_;
    bool negative_;
    std::int64_t capacity_;
    std::int64_t missing_ = 0;
};

} // namespace

std::unique_ptr<ColumnParser> number_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity) {
    return std::make_unique<NumberParser>(plan, options, capacity);
}

} // namespace windrow::io
