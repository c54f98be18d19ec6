#include "src/io/reader.hpp"

namespace windrow::io {

ValueType ValueType::joined(ValueType other) const {
    const bool any_negative = negative || other.negative;
    if (type == other.type) {
        return {type, any_negative};
    }
    const bool huge = type == Type::u64 || other.type == Type::u64;
    if (ops::is_float(type) || ops::is_float(other.type) || (huge && any_negative)) {
        return {Type::f64, any_negative};
    }
    return {huge ? Type::u64 : Type::i64, any_negative};
}

} // namespace windrow::io
