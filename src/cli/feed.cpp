#include "src/cli/feed.hpp"

#include <filesystem>

#include "src/cli/layout.hpp"
#include "src/cli/process.hpp"
#include "src/io/strings.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::cli {
namespace {

using io::Role;

// A question about how files are written is easier to answer after a look at them. And a reader
// knows only the input's options.
template <class Read> auto reading(const AggregateOptions& options, bool at, const Read& read) try {
    return read();
} catch (const Failure& failure) {
    const auto says = [&](std::string_view words) { return io::contains(failure.what(), words); };
    const bool of_options =
        says(" has no column ") ||
        (says(" --") && !says("--tz") && !says("--ambiguous") && !says("--bad-rows")) ||
        says("--time");
    const char* const advice =
        at && of_options ? "for --at, the options are --at-time, --at-by, --at-time-unit and, "
                           "around any others, --at-options"
        : failure.cause() == Cause::data && says("say --") && reads_only_files(options)
            ? "'windrow describe' shows how a file is read"
            : nullptr;
    if (advice == nullptr) {
        throw;
    }
    throw Failure(failure.cause(), "{} ({})", failure.what(), advice);
}

} // namespace

bool reads_only_files(const AggregateOptions& options) {
    const auto is_file = [](const std::string& path) {
        std::error_code error;
        return path != "-" && std::filesystem::is_regular_file(path, error);
    };
    return !options.files.empty() && std::ranges::all_of(options.files, is_file) &&
           std::ranges::all_of(options.at.files, is_file);
}

Feed::Feed(const AggregateOptions& options, bool at, bool awaited, bool* guessed, io::Notice tell)
    : input(reading(options, at,
                    [&] { return (at ? open_at : open_input)(options, awaited, guessed); })),
      options_(options), at_(at), tell_(std::move(tell)) {}

std::int64_t Feed::begin(const engine::Query& query, std::int64_t batch_rows, bool guesses,
                         Progress& progress) {
    losses.emplace(options_, query, !input.rereadable(), tell_);
    batch_rows_ = batch_rows;
    if (!query.timing || guesses) {
        return 0;
    }
    if (!input.rereadable()) {
        return engine::ticks_of(options_.lateness, *query.timing);
    }
    const io::TimeStyle& own = input.columns()[input.with(Role::time).lo].type.time;
    return engine::saturated(engine::WideTicks{survey_times(progress)} *
                             (query.timing->ticks_per_second / own.ticks_per_second));
}

// A file's rows may come in any order, so they are given the lateness that they need. That
// takes a first pass. A small input is kept from it, and of a large one it reads only the
// times.
std::int64_t Feed::survey_times(Progress& progress) {
    const std::int64_t room =
        std::min<std::int64_t>(options_.memory / (options_.query.at ? 8 : 4), 512 << 20);
    const std::int64_t time = input.with(Role::time).lo;
    engine::Disorder disorder;
    bool keeping = true;
    for (std::int64_t rows = 0, bytes = 0;;) {
        io::Delivery delivery = read();
        const bool last = delivery.last;
        if (delivery.batch.rows > 0) {
            disorder.see(delivery.batch.columns[time], delivery.batch.rows);
        }
        progress.show(keeping ? "reading" : "checking the order", rows += delivery.batch.rows,
                      delivery.share);
        bytes += keeping ? bytes_in(delivery.batch) : 0;
        if (keeping && !last &&
            static_cast<double>(bytes) >
                static_cast<double>(room) * std::max(delivery.share.value_or(1), 0.01)) {
            keeping = false;
            kept_.clear();
            input.rewind(true);
            disorder = {};
            rows = 0;
        } else if (keeping) {
            kept_.push_back(std::move(delivery));
        }
        if (last) {
            break;
        }
    }
    if (!keeping) {
        input.rewind(false);
    }
    return disorder.ticks();
}

io::Delivery Feed::read() try {
    return reading(options_, at_, [&] { return input.next(batch_rows_); });
} catch (const Failure& failure) {
    if (!was_interrupted()) {
        throw;
    }
    tell_(failure.what()); // such as that a binary record is cut short
    return {{.last = true}};
}

io::Delivery Feed::next() {
    if (kept_.empty()) {
        kept_.push_back(read());
    }
    io::Delivery delivery = std::move(kept_.front());
    kept_.pop_front();
    losses.value().see(delivery, std::exchange(rows_, rows_ + delivery.batch.rows));
    ended_ = delivery.last;
    return delivery;
}

} // namespace windrow::cli
