// Brings the times of all files to one unit, and from the wall of a zone to UTC.
#pragma once

#include <map>
#include <span>

#include "src/io/reader.hpp"

namespace windrow::io {

// What a wall time means when clocks show it twice.
// Whoever reads rows here and there cannot infer it, and finds the input Indivisible.
enum class Ambiguous { infer, earlier, later, refuse };

// The delivery's `dates`, at the times of day in `clocks`. `style` becomes that of the result.
Array at_times_of_day(const Delivery& delivery, const Array& dates, TimeStyle& style,
                      const Array& clocks, const TimeStyle& clock_style);

// For wall times other than the rows' own, in the zone of `style`. One that clocks show twice is
// the earlier, and one that they skip is the moment of the change.
Array as_instants(const Array& walls, std::int64_t rows, const TimeStyle& style);

class Timeline {
public:
    // `style` is that of the times that it gives. It `begins` the input, or only a part of that.
    Timeline(TimeStyle style, Ambiguous ambiguous, bool begins = true)
        : style_(std::move(style)), ambiguous_(ambiguous), begins_(begins) {}

    // Converts the delivery's `times`, which are in the style `from`. Each of the `keys` has its
    // own order of rows.
    Array convert(const Delivery& delivery, const Array& times, const TimeStyle& from,
                  std::span<const Array> keys);
    // Says that no more rows come, though another part of the input may follow.
    void finish(bool ends = true) const;

private:
    // One key's way through an hour that clocks repeat.
    struct Repeat {
        std::int64_t latest;
        bool newest_first;
        bool sparse; // rows may be as far apart as the clocks go back, so the next can look equal
        bool switched;
        std::string place;
    };
    struct Row {
        const Delivery& delivery;
        std::span<const Array> keys;
        std::int64_t index;

        std::string key() const;
        std::string place() const { return delivery.place(index); }
    };

    std::int64_t instant_of(std::int64_t wall, const Row& row);
    bool is_later(std::int64_t wall, std::int64_t shift, const Row& row);
    void leave(const std::string& key);
    [[noreturn]] void refuse_repeat(const std::string& place, std::int64_t wall) const;
    std::string shown_wall(std::int64_t wall) const;

    TimeStyle style_;
    Ambiguous ambiguous_;
    bool begins_;
    std::optional<std::int64_t> previous_; // the latest wall time that clocks showed once
    std::map<std::string, Repeat> repeats_;
};

} // namespace windrow::io
