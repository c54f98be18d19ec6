#include "src/cli/losses.hpp"

#include "src/exec/strays.hpp"

namespace windrow::cli {

void Losses::see(const io::Delivery& delivery, std::int64_t first) {
    bad_.see(delivery.bad);
    if (delivery.batch.rows > 0) {
        places_.emplace_front(first, delivery.place);
        places_.resize(
            std::min(places_.size(), from_pipe_ ? engine::Strays::most_undecided + 1 : 1));
    }
}

std::string Losses::place_of(std::int64_t row) const {
    const auto found =
        std::ranges::find_if(places_, [&](const auto& of) { return of.first <= row; });
    return found != places_.end() ? found->second(row - found->first)
                                  : fmt::format("row {}", row + 1);
}

void Losses::see(engine::LateRow row) {
    if (!options_.drop_late || !from_pipe_) {
        throw Failure(
            Cause::data,
            "{}: this row is late: its time is {} s before that of an earlier row{}; allow "
            "for that with --lateness, or give --late drop",
            place_of(row.number),
            static_cast<double>(row.ticks) / static_cast<double>(query_.clock().ticks_per_second),
            options_.idle ? ", or where --idle has taken the time" : "");
    }
    if ((row.stray ? strays_ : late_)++ == 0) {
        tell_(fmt::format("dropping {}, from {}",
                          row.stray ? "rows whose time is far ahead" : "late rows",
                          place_of(row.number)));
    }
}

void Losses::report() const {
    bad_.report(tell_);
    if (late_ > 0) {
        tell_(fmt::format("dropped {} late row{}", late_, late_ == 1 ? "" : "s"));
    }
    if (strays_ > 0) {
        tell_(fmt::format("dropped {} row{} whose time is far ahead", strays_,
                          strays_ == 1 ? "" : "s"));
    }
}

} // namespace windrow::cli
