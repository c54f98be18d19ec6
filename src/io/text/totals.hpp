// What a row of totals might say about the rows above it.
#pragma once

#include <cmath>

#include "src/io/column.hpp"

namespace windrow::io {

struct Totals {
    double sum = 0;
    double size = 0; // the sum of the absolute values
    double count = 0;
    double first = NAN;
    double last = NAN;
    double least = INFINITY;
    double most = -INFINITY;
    char decimal = 0;

    void add(double value) {
        last = value;
        if (!std::isnan(value)) {
            add({value, std::abs(value), 1, value, value, value, value});
        }
    }

    // Of one row or more.
    void add(const Totals& later) {
        first = count == 0 ? later.first : first;
        last = later.last;
        sum += later.sum;
        size += later.size;
        count += later.count;
        least = std::min(least, later.least);
        most = std::max(most, later.most);
    }
};

inline Totals totals_of(const Array& array, std::int64_t rows) {
    return ops::visit(array.type, [&]<class T>(T /*type*/) {
        Totals totals;
        for (std::int64_t row = 0; row < rows; ++row) {
            totals.add(is_present(array, row) ? static_cast<double>(array.as<T>()[row]) : NAN);
        }
        return Totals(totals); // or they would be added up in memory
    });
}

} // namespace windrow::io
