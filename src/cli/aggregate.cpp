// reduce, rolling and bucket: input, through the engine, to output.
#include <unistd.h>

#include <filesystem>

#include "src/cli/commands.hpp"
#include "src/cli/devices.hpp"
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

bool can_start_over(const AggregateOptions& options, const io::OutputFile& output) {
    const auto is_file = [](const std::string& path) {
        std::error_code error;
        return path != "-" && std::filesystem::is_regular_file(path, error);
    };
    return output.is_draft() && !options.files.empty() &&
           std::all_of(options.files.begin(), options.files.end(), is_file);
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
          input_(open_input(options, awaited_, guessed)), plan_(plan_for(options.query, input_)),
          query_(plan_->query),
          // A bar would get in the way of results that stream to the same terminal.
          progress_(query_.window.shape == Shape::whole || options.output.path != "-" ||
                    isatty(STDOUT_FILENO) == 0),
          outlet_(options, *plan_, input_, output) {
        if (awaited_ && !input_.rereadable()) {
            engine::require_streamable(*plan_, "read a file, or write to one with -o");
        }
        engine::StreamOptions setup = outlet_.stream_options(tally);
        setup.rows = input_.rows();
        setup.on_late = [this](engine::LateRow row) { refuse_or_count(row); };
        setup.on_spill = [this, spill_outlet = setup.on_spill] {
            spill_outlet();
            explain_silence();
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
            if (!last && stalled) {
                const runtime::Pause idle;
                input_.wait();
            }
        }
        stream_->finish();
        outlet_.writer().finish();
        progress_.clear();
        if (dropped_ > 0) {
            notice(fmt::format("dropped {} late row{}", dropped_, dropped_ == 1 ? "" : "s"));
        }
    }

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
            io::Delivery delivery = input_.next(batch_rows_);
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

    // Returns true if a pipe has no more for now.
    bool push_next(bool& last) {
        if (kept_.empty()) {
            latest_ = input_.next(batch_rows_);
        } else {
            latest_ = std::move(kept_.front());
            kept_.pop_front();
        }
        if (latest_.dropped && !std::exchange(dropped_lines_, true)) {
            refuse_replacing_first(options_);
        }
        const Batch& batch = latest_.batch;
        latest_first_ = stream_->rows();
        outlet_.keep(latest_first_, batch);
        last = latest_.last;
        stream_->push(batch, true, last);
        progress_.show("aggregating", stream_->rows(), latest_.share);
        latest_.batch = {};
        return latest_.stalled;
    }

    void flush() {
        stream_->flush();
        outlet_.writer().flush();
    }

    void explain_silence() {
        if (input_.is_live() && awaited_) {
            progress_.clear();
            notice("--memory is used up, so further rows go to temporary files, and their results "
                   "come when the input ends");
        }
    }

    void refuse_or_count(engine::LateRow row) {
        if (options_.drop_late && !input_.rereadable()) {
            if (dropped_++ == 0 && input_.is_live()) {
                progress_.clear();
                notice(fmt::format("dropping late rows, from {}",
                                   latest_.place(row.number - latest_first_)));
            }
            return;
        }
        throw Failure(
            Cause::data,
            "{}: this row is late: its time is {} s before that of an earlier row; allow "
            "for that with --lateness, or give --late drop",
            latest_.place(row.number - latest_first_),
            static_cast<double>(row.ticks) /
                static_cast<double>(query_.timing.value_or(engine::Timing{}).ticks_per_second));
    }

    const AggregateOptions& options_;
    bool awaited_;
    runtime::ReuseBuffers reuse_;
    io::Input input_;
    engine::SharedPlan plan_;
    const engine::Query& query_;
    Progress progress_;
    Outlet outlet_;
    std::int64_t batch_rows_ = 0;
    std::deque<io::Delivery> kept_;
    io::Delivery latest_;
    std::int64_t latest_first_ = 0; // the number of its first row
    std::int64_t dropped_ = 0;
    bool dropped_lines_ = false;
    std::unique_ptr<engine::Stream> stream_;
};

} // namespace

void run(const AggregateOptions& options) {
    options.query.check();
    Reports reports(options);
    io::OutputFile output(options.output.path);
    const std::jthread writing_back = write_back(output);
    suit_allocator(options.memory);
    const auto runtime = start_runtime(options.device, workers_for(options));
    engine::Tally* const tally = reports.begin();
    const auto aggregate = [&](bool* guessed) {
        Aggregation aggregation(options, output, tally, guessed);
        aggregation.run();
        reports.write(aggregation.stream().rows(), aggregation.stream().partition_rows());
    };
    bool guessed = false;
    try {
        aggregate(can_start_over(options, output) ? &guessed : nullptr);
    } catch (const Failure& failure) {
        // A wrong guess can show as another failure first: a sum overflows only as an integer.
        if (!guessed || failure.cause() == Cause::system) {
            throw;
        }
        output.start_over();
        aggregate(nullptr);
    }
    commit(output);
    reports.commit();
}

} // namespace windrow::cli
