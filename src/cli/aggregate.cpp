// reduce, rolling and bucket: input, through the engine, to output.
#include <unistd.h>

#include <filesystem>

#include "src/cli/commands.hpp"
#include "src/cli/devices.hpp"
#include "src/cli/idle_clock.hpp"
#include "src/cli/losses.hpp"
#include "src/cli/outlet.hpp"
#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/cli/progress.hpp"
#include "src/cli/reports.hpp"
#include "src/exec/partitioning.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;
using io::Role;

// Whether someone may be waiting for results while the input goes on.
bool is_awaited(const AggregateOptions& options, const io::OutputFile& output) {
    return options.query.window.shape != Shape::whole && !output.is_draft();
}

bool reads_only_files(const AggregateOptions& options) {
    const auto is_file = [](const std::string& path) {
        std::error_code error;
        return path != "-" && std::filesystem::is_regular_file(path, error);
    };
    return !options.files.empty() && std::ranges::all_of(options.files, is_file);
}

// A question about how files are written is easier to answer after a look at them.
template <class Read> auto reading(const AggregateOptions& options, const Read& read) try {
    return read();
} catch (const Failure& failure) {
    if (failure.cause() != Cause::data || !io::contains(failure.what(), "say --") ||
        !reads_only_files(options)) {
        throw;
    }
    throw Failure(Cause::data, "{} ('windrow describe' shows how a file is read)", failure.what());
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
          input_(reading(options, [&] { return open_input(options, awaited_, guessed); })),
          plan_(plan_for(options.query, input_)), query_(plan_->query),
          // A bar would get in the way of results that stream to the same terminal.
          progress_(query_.window.shape == Shape::whole || options.output.path != "-" ||
                    isatty(STDOUT_FILENO) == 0),
          outlet_(options, *plan_, input_, output),
          losses_(options, query_, !input_.rereadable(),
                  [this](const std::string& text) { tell(text); }) {
        if (awaited_ && !input_.rereadable()) {
            engine::require_streamable(*plan_, "read a file, or write to one with -o");
        }
        engine::StreamOptions setup = outlet_.stream_options(tally);
        setup.rows = input_.rows();
        setup.open_ended = !input_.rereadable();
        setup.drops_strays = options.drop_late && setup.open_ended;
        setup.on_late = [this](engine::LateRow row) { losses_.see(row); };
        setup.on_waiting = std::bind_front(&Aggregation::explain_waiting, this);
        setup.on_spill = [this, spill_outlet = setup.on_spill] {
            spill_outlet();
            if (input_.is_live() && awaited_) {
                tell(
                    "--memory is used up, so further rows go to temporary files, and their results "
                    "come when the input ends");
            }
        };
        batch_rows_ = engine::choose_partition_rows(options.partition_rows,
                                                    plan_->columns.size() + plan_->results.size(),
                                                    setup.rows, setup.placement, setup.memory);
        outlet_.may_reread(input_, batch_rows_);
        if (query_.timing && guessed != nullptr) {
            *guessed = true;
        } else if (query_.timing) {
            setup.lateness = input_.rereadable()
                                 ? survey_times()
                                 : engine::ticks_of(options.lateness, *query_.timing);
        }
        if (options.idle && awaited_) {
            idle_.emplace(*options.idle, query_.clock());
        }
        stream_ = engine::make_stream(plan_, setup,
                                      [this](const engine::Results& done) { outlet_.write(done); });
    }

    void run() {
        auto flushed = Clock::now();
        for (bool last = false; !last;) {
            const bool stalled = push_next(last);
            const bool overdue =
                input_.is_live() && awaited_ && Clock::now() - flushed > io::pipe_patience;
            if (!last && (stalled || overdue)) {
                flush();
                flushed = Clock::now();
            }
            while (!last && stalled && !await_input()) {
                flush();
            }
        }
        stream_->finish();
        outlet_.writer().finish();
        progress_.clear();
        losses_.report();
        if (was_interrupted()) {
            notice(fmt::format("interrupted after row {}; the last windows are incomplete",
                               stream_->rows()));
        }
    }

    const Outlet& outlet() const { return outlet_; }
    const engine::Stream& stream() const { return *stream_; }

private:
    // A file's rows may come in any order, so they are given the lateness that they need. That
    // takes a first pass. A small input is kept from it, and of a large one it reads only the
    // times.
    std::int64_t survey_times() {
        const std::int64_t room = std::min<std::int64_t>(options_.memory / 4, 512 << 20);
        const std::int64_t time = input_.with(Role::time).lo;
        engine::Disorder disorder;
        bool keeping = true;
        for (std::int64_t rows = 0, bytes = 0;;) {
            io::Delivery delivery = read();
            const bool last = delivery.last;
            if (delivery.batch.rows > 0) {
                disorder.see(delivery.batch.columns[time], delivery.batch.rows);
            }
            progress_.show(keeping ? "reading" : "checking the order", rows += delivery.batch.rows,
                           delivery.share);
            bytes += keeping ? bytes_in(delivery.batch) : 0;
            if (keeping && !last &&
                static_cast<double>(bytes) >
                    static_cast<double>(room) * std::max(delivery.share.value_or(1), 0.01)) {
                keeping = false;
                kept_.clear();
                input_.rewind(true);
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
            input_.rewind(false);
        }
        return disorder.ticks();
    }

    io::Delivery read() try {
        return reading(options_, [&] { return input_.next(batch_rows_); });
    } catch (const Failure& failure) {
        if (!was_interrupted()) {
            throw;
        }
        tell(failure.what()); // such as that a binary record is cut short
        return {{.last = true}};
    }

    // Returns true if a pipe has no more for now.
    bool push_next(bool& last) {
        const io::Delivery delivery = kept_.empty() ? read() : std::move(kept_.front());
        kept_.erase(kept_.begin(), kept_.begin() + (kept_.empty() ? 0 : 1));
        if ((delivery.dropped || delivery.flattened) && !std::exchange(dropped_lines_, true)) {
            refuse_replacing_first(options_);
        }
        const Batch& batch = delivery.batch;
        losses_.see(delivery, stream_->rows());
        outlet_.keep(stream_->rows(), batch);
        last = delivery.last;
        if (!batch.columns.empty()) {
            stream_->push(batch, true, last);
        }
        if (idle_) {
            idle_->see(stream_->kept_rows());
        }
        progress_.show("aggregating", stream_->rows(), delivery.share);
        return delivery.stalled;
    }

    bool await_input() const {
        const runtime::Pause asleep;
        return input_.wait(idle_ ? idle_->due() : no_deadline);
    }

    void flush() {
        if (idle_) {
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
        if (results == 0 || !query_.window.fill || query_.expire || !awaited_ ||
            !input_.is_live()) {
            free_since_ = Clock::now();
        } else if (Clock::now() - free_since_ > patience) {
            tell("buckets wait for a silent key, whose gap --fill would list first; --expire says "
                 "how long to wait");
        }
    }

    const AggregateOptions& options_;
    bool awaited_;
    runtime::ReuseBuffers reuse_;
    io::Input input_;
    engine::SharedPlan plan_;
    const engine::Query& query_;
    Progress progress_;
    Outlet outlet_;
    Losses losses_;
    std::optional<IdleClock> idle_;
    Clock::time_point free_since_ = Clock::now(); // when no result last waited
    std::int64_t batch_rows_ = 0;
    std::deque<io::Delivery> kept_;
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
