#include "src/io/text/column_parser.hpp"

#include "src/io/files/encoding.hpp"

namespace windrow::io {

bool ColumnParser::refuse(std::string_view cell, std::string_view why, Doubt doubt) {
    result_.refusal = {rows_, fmt::format("'{}' {}", shown(as_utf8(cell)), why), doubt};
    return false;
}

bool ColumnParser::refuse_for_decimal(std::string_view cell) {
    return refuse(
        cell, "may have a decimal mark or a thousands separator; say --decimal , or --decimal .",
        Doubt::decimal);
}

void ColumnParser::set_missing(std::int64_t capacity) {
    Array& array = result_.array;
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        array.as<T>()[rows_] = std::numeric_limits<T>::quiet_NaN(); // 0 for integers
    });
    if (!ops::is_float(array.type)) {
        array.add_validity(capacity, capacity);
        array.validity()[rows_] = 0;
    }
}

std::unique_ptr<ColumnParser> column_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity) {
    switch (plan.form) {
    case ColumnPlan::Form::number:
        return number_parser(plan, options, capacity);
    case ColumnPlan::Form::time:
        return time_parser(plan, options, capacity);
    default:
        return string_parser(plan, options, capacity);
    }
}

} // namespace windrow::io
