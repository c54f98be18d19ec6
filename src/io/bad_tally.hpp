// Adds up the bad rows of one reading of the input.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

class BadTally {
public:
    // `name` hears of the first few as they come.
    explicit BadTally(Notice name) : name_(std::move(name)) {}

    void see(const BadCount& more) {
        const std::size_t told = all_.named.size();
        all_.add(more);
        for (const std::string& text : std::span(all_.named).subspan(told)) {
            name_("bad row: " + text);
        }
    }

    void report(const Notice& tell) const {
        if (all_.skipped > 0) {
            tell(fmt::format("skipped {} bad row{}", all_.skipped, all_.skipped == 1 ? "" : "s"));
        }
        if (all_.mended > 0) {
            tell(fmt::format("took the bad cells of {} row{} as missing", all_.mended,
                             all_.mended == 1 ? "" : "s"));
        }
    }

private:
    Notice name_;
    BadCount all_;
};

} // namespace windrow::io
