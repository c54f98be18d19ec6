// reduce, rolling and bucket: input, through the engine, to output.
#include <unistd.h>

#include "src/cli/commands.hpp"
#include "src/cli/devices.hpp"
#include "src/cli/feed.hpp"
#include "src/cli/idle_clock.hpp"
#include "src/cli/outlet.hpp"
#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/cli/reports.hpp"
#include "src/exec/partitioning.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;

// Whether someone may be waiting for results while the input goes on.
bool is_awaited(const AggregateOptions& options, const io::OutputFile& output) {
    return options.query.window.shape != Shape::whole && !output.is_draft();
}

class Aggregation {
public:
    // With `guessed`, it makes no first pass to learn what is usually so: that times are in order,
    // and that integers stay integers. It sets `*guessed` if it relies on that, and fails if it is
    // wrong.
    Aggregation(const AggregateOptions& options, const io::OutputFile& output, engine::Tally* tally,
                bool* guessed)
        : options_(options), awaited_(is_awaited(options, output)),
          reuse_(engine::Placement{options.device, {}}.allows_cuda(), options.memory / 8),
          // A bar would get in the way of results that stream to the same terminal.
          progress_(options.query.window.shape == Shape::whole || options.output.path != "-" ||
                    isatty(STDOUT_FILENO) == 0),
          feed_(options, false, awaited_, guessed, std::bind_front(&Aggregation::tell, this)),
          at_(options.query.at ? std::make_unique<Feed>(options, true, awaited_, guessed,
                                                        std::bind_front(&Aggregation::tell, this))
                               : nullptr),
          shown_(at_ ? *at_ : feed_),
          plan_(plan_for(options.query, feed_.input, at_ ? &at_->input : nullptr)),
          query_(plan_->query), outlet_(options, *plan_, shown_.input, &output) {
        if (awaited_ && !feed_.input.rereadable()) {
            engine::require_streamable(*plan_, "read a file, or write to one with -o");
        }
        engine::StreamOptions setup = outlet_.stream_options(tally);
        setup.rows = feed_.input.rows();
        setup.open_ended = !feed_.input.rereadable();
        setup.drops_strays = options.drop_late && setup.open_ended;
        setup.on_late = [this](engine::LateRow row) {
            (row.at ? *at_ : feed_).losses.value().see(row);
        };
        setup.on_waiting = std::bind_front(&Aggregation::explain_waiting, this);
        setup.on_spill = [this, spill_outlet = setup.on_spill] {
            spill_outlet();
            if (is_live()) {
                tell(
                    "--memory is used up, so further rows go to temporary files, and their results "
                    "come when the input ends");
            }
        };
        const std::int64_t batch_rows = engine::choose_partition_rows(
            options.partition_rows, plan_->columns.size() + plan_->results.size(), setup.rows,
            setup.placement, setup.memory);
        outlet_.may_reread(shown_.input, batch_rows);
        if (query_.timing && guessed != nullptr) {
            *guessed = true;
        }
        setup.lateness = feed_.begin(query_, batch_rows, guessed != nullptr, progress_);
        setup.at_lateness = at_ ? at_->begin(query_, batch_rows, guessed != nullptr, progress_) : 0;
        if (options.idle && awaited_) {
            idle_.emplace(*options.idle, query_.clock());
        }
        stream_ = engine::make_stream(plan_, setup,
                                      [this](const engine::Results& done) { outlet_.write(done); });
    }

    void run() {
        auto flushed = Clock::now();
        while (Feed* const feed = feed_behind()) {
            const bool stalled = push_next(*feed);
            const bool overdue = is_live() && Clock::now() - flushed > io::pipe_patience;
            if (feed_behind() != nullptr && (stalled || overdue)) {
                flush();
                flushed = Clock::now();
            }
            while (stalled && feed == feed_behind() && !await_input(*feed)) {
                flush();
            }
        }
        stream_->finish();
        outlet_.writer().finish();
        progress_.clear();
        feed_.losses.value().report();
        if (at_) {
            at_->losses.value().report();
        }
        if (was_interrupted()) {
            notice(fmt::format("interrupted after row {}; the last windows are incomplete",
                               stream_->rows()));
        }
    }

    const Outlet& outlet() const { return outlet_; }
    const engine::Stream& stream() const { return *stream_; }

private:
    // Whether someone waits for the results of a pipe's rows.
    bool is_live() const { return awaited_ && (feed_.input.is_live() || shown_.input.is_live()); }

    // The table to read from next; null at the end.
    Feed* feed_behind() {
        const bool at = at_ && !at_->ended() &&
                        (feed_.ended() || stream_->at_watermark() < stream_->watermark());
        return at ? at_.get() : feed_.ended() ? nullptr : &feed_;
    }

    // Returns true if a pipe has no more for now.
    bool push_next(Feed& feed) {
        const bool at = &feed != &feed_;
        const io::Delivery delivery = feed.next();
        if ((delivery.dropped || delivery.flattened) && !std::exchange(dropped_lines_, true)) {
            refuse_replacing_first(options_);
        }
        const Batch& batch = delivery.batch;
        if (&feed == &shown_) {
            outlet_.keep(feed.rows() - batch.rows, batch);
        }
        if (!batch.columns.empty()) {
            at ? stream_->push_at(batch) : stream_->push(batch, true, delivery.last);
        }
        if (at_ && delivery.last) {
            stream_->end_table(at);
        }
        if (idle_) {
            idle_->see(stream_->kept_rows());
        }
        if (!at) {
            progress_.show("aggregating", stream_->rows(), delivery.share);
        }
        return delivery.stalled;
    }

    bool await_input(const Feed& feed) const {
        const runtime::Pause asleep;
        const runtime::Waiting waiting;
        return feed.input.wait(idle_ && &feed == &feed_ ? idle_->due() : no_deadline);
    }

    void flush() {
        // The input may have rows that are not read yet, while the other table catches up.
        if (idle_ && feed_behind() == &feed_ && feed_.input.is_live()) {
            idle_->tick(*stream_);
        }
        stream_->flush();
        outlet_.writer().flush();
    }

    void tell(const std::string& text) {
        progress_.clear();
        notice_once(text);
    }

    void explain_waiting(std::int64_t results) {
        constexpr std::chrono::seconds patience(3);
        if (results == 0 || !query_.window.fill || query_.expire || !is_live()) {
            free_since_ = Clock::now();
        } else if (Clock::now() - free_since_ > patience) {
            tell("buckets wait for a silent key, whose gap --fill would list first; --expire says "
                 "how long to wait");
        }
    }

    const AggregateOptions& options_;
    bool awaited_;
    runtime::ReuseBuffers reuse_;
    Progress progress_;
    Feed feed_;
    std::unique_ptr<Feed> at_;
    Feed& shown_; // whose rows the results are of
    engine::SharedPlan plan_;
    const engine::Query& query_;
    Outlet outlet_;
    std::optional<IdleClock> idle_;
    Clock::time_point free_since_ = Clock::now(); // when no result last waited
    bool dropped_lines_ = false;
    std::unique_ptr<engine::Stream> stream_;
};

} // namespace

void run(AggregateOptions options) {
    options.output = options.output.for_people();
    options.query.check();
    Reports reports(options);
    io::OutputFile output(options.output.path);
    if (!output.is_draft() && !reads_only_files(options)) {
        finish_on_interrupt();
    }
    const std::jthread writing_back = write_back(output);
    suit_allocator(options.memory);
    const auto runtime = start_runtime(options.device, workers_for(options));
    engine::Tally* const tally = reports.begin();
    const auto aggregate = [&](bool* guessed) {
        Aggregation aggregation(options, output, tally, guessed);
        aggregation.run();
        if (const auto& plot = aggregation.outlet().plot()) {
            reports.draw(*plot);
        }
        reports.write(aggregation.stream().rows(), aggregation.stream().partition_rows());
    };
    bool guessed = false;
    try {
        aggregate(output.is_draft() && reads_only_files(options) ? &guessed : nullptr);
    } catch (const Failure& failure) {
        // A wrong guess can show as another failure first: a sum overflows only as an integer.
        if (!guessed || failure.cause() == Cause::system) {
            throw;
        }
        output.start_over();
        aggregate(nullptr);
    }
    end_if_interrupted();
    commit(output);
    reports.commit();
}

} // namespace windrow::cli
