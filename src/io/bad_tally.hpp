// Adds up the bad rows of one reading of the input.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

class BadTally {
public:
    // `name` hears of the first few as they come.
    explicit BadTally(Notice name) : name_(std::move(name)) {}

    void see(const Delivery& delivery) {
        skipped_ += delivery.bad.skipped;
        mended_ += delivery.bad.mended;
        for (const std::string& text : delivery.bad.named) {
            if (named_++ < BadCount::most_named) {
                name_("bad row: " + text);
            }
        }
    }

    void report(const Notice& tell) const {
        if (skipped_ > 0) {
            tell(fmt::format("skipped {} bad row{}", skipped_, skipped_ == 1 ? "" : "s"));
        }
        if (mended_ > 0) {
            tell(fmt::format("took the bad cells of {} row{} as missing", mended_,
                             mended_ == 1 ? "" : "s"));
        }
    }

private:
    Notice name_;
    std::int64_t skipped_ = 0;
    std::int64_t mended_ = 0;
    std::size_t named_ = 0;
};

} // namespace windrow::io
