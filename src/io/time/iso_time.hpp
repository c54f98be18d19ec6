// Writes times in ISO 8601.
#pragma once

#include <array>

#include "src/io/column.hpp"

namespace windrow::io {

// Remembers the last date that it wrote, so give each thread its own.
class IsoTime {
public:
    // "+292277026596-12-04T15:30:07.123456789+00:53:28" and some to spare.
    static constexpr std::size_t longest = 48;

    explicit IsoTime(TimeStyle style) : style_(std::move(style)) {}

    // `to` must have room for `longest` bytes. Returns the end of the text.
    char* write(char* to, std::int64_t ticks);

private:
    TimeStyle style_;
    std::int64_t day_ = ops::endless;
    std::array<char, 24> date_{};
    std::size_t date_size_ = 0;
};

} // namespace windrow::io
