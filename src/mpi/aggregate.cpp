#include "src/mpi/aggregate.hpp"

#include <filesystem>

#include "src/cli/devices.hpp"
#include "src/cli/process.hpp"
#include "src/cli/reports.hpp"
#include "src/exec/partitioning.hpp"
#include "src/mpi/lane_runs.hpp"
#include "src/mpi/rank_output.hpp"
#include "src/mpi/series.hpp"
#include "src/mpi/transport.hpp"

namespace windrow::mpi {
namespace {

using cli::AggregateOptions;

// A pipe would give each rank other rows, and so would files of one name on different hosts.
void check_files(const World& world, const AggregateOptions& options) {
    namespace fs = std::filesystem;
    std::size_t hash = 0;
    for (const auto* const paths : {&options.files, &options.at.files}) {
        for (const std::string& path : *paths) {
            std::error_code error; // opening it says more
            if (path == "-" || fs::is_other(fs::status(path, error))) {
                throw Failure(Cause::usage,
                              "several ranks cannot read {}, but only files; run windrow",
                              path == "-" ? "standard input" : path);
            }
            hash = 31 * hash + std::hash<std::string>()(path) + fs::file_size(path, error);
        }
    }
    if (std::ranges::count(world.gather(hash), hash) < world.size() && world.leads()) {
        throw Failure(Cause::data, "the ranks do not see the same input files, as all must");
    }
    world.meet();
}

// How the input is written must not depend on a rank's own means.
void agree_on_limits(const World& world, AggregateOptions& options) {
    std::array limits{-options.memory, static_cast<std::int64_t>(runtime::pipeline_depth())};
    world.most(limits);
    options.memory = -limits[0];
    options.read.tasks = options.at.read.tasks = limits[1];
}

// Those of a query without keys are in order already.
class PassingCollector final : public Collector {
public:
    explicit PassingCollector(engine::Stream::Sink write) : write_(std::move(write)) {}

    void add(int /*lane*/, std::span<const std::int64_t> /*starts*/,
             const engine::Results& results) override {
        write_(results);
    }
    void finish() override {}

private:
    engine::Stream::Sink write_;
};

// One rank's work, from the input to a finished draft.
class RankRun {
public:
    RankRun(const World& world, const AggregateOptions& options, bool to_folder, Care care,
            engine::Tally* tally)
        : world_(world), options_(options), to_folder_(to_folder), tally_(tally),
          reuse_(engine::Placement{options.device, {}}.allows_cuda(), options.memory / 8),
          attempt_(world, care), crew_{world, options.memory} {}

    // Throws StartOver.
    void run() {
        attempt_([this] { open(); });
        attempt_.settle();
        if (!run_in_place()) {
            run_in_lanes();
        }
        output().finish();
        tell_all();
    }

    RankOutput& output() { return output_.value(); }
    std::int64_t rows = 0;
    std::int64_t partition_rows = 0;

private:
    io::Input& input() const { return feeds_[0]->input; }
    engine::SharedPlan bound(const engine::Query& query) const {
        return cli::plan_for(query, input(), options_.query.at ? &feeds_[1]->input : nullptr);
    }

    void open() {
        for (int table = 0; table < (options_.query.at ? 2 : 1); ++table) {
            feeds_.push_back(
                std::make_unique<cli::Feed>(options_, table == 1, false, attempt_.guessed(),
                                            [](const std::string& /*told for all*/) {}));
        }
        plan_ = bound(options_.query);
        cli::output_columns(options_, *plan_, feeds_.back()->input); // which a wrong guess may fail
    }

    cli::Outlet& open_output(std::optional<std::int64_t> first_row) {
        return output_.emplace(crew_, options_, to_folder_, *plan_, feeds_.back()->input, first_row)
            .outlet();
    }

    // One series in files that can seek needs no parcels: each rank reads the rows that it wants.
    bool run_in_place() {
        if (options_.query.keys > 0 || !plan_->sections.empty() || !input().can_seek() ||
            !can_share(*plan_)) {
            return false;
        }
        // Ranks may differ in their caches and GPUs, and take the smallest that any would choose.
        const engine::Placement placement{options_.device, {}, STARPU_DEFAULT_PRIO, tally_};
        rows = input().rows().value_or(0);
        partition_rows = std::ranges::min(world_.gather(engine::choose_partition_rows(
            options_.partition_rows, plan_->columns.size() + plan_->results.size(),
            rows / world_.size(), placement, options_.memory)));
        const Owners owners = Owners::evenly(rows, partition_rows, world_.size());
        const PartReader reader = PartReader::of(input(), partition_rows);
        SharedSeries series(world_, plan_, owners, reader, placement);
        if (!series.divide(options_.memory)) {
            return false;
        }
        cli::Outlet& outlet =
            open_output(has_records_alike() ? std::optional(series.first_output()) : std::nullopt);
        series.run(outlet.stream_options(tally_), std::bind_front(&cli::Outlet::keep, &outlet),
                   std::bind_front(&cli::Outlet::write, &outlet));
        return true;
    }

    // Of a known number and size; see SharedOutput.
    bool has_records_alike() const {
        const engine::Window& window = options_.query.window;
        const auto is_text = [](const io::InputColumn& of) {
            return of.type.kind == io::Kind::text;
        };
        return options_.output.format >= io::Format::npy &&
               std::ranges::none_of(input().columns(), is_text) &&
               !(window.shape == engine::Shape::bucket && window.over_time());
    }

    void run_in_lanes() {
        cli::Outlet& outlet = open_output({});
        const engine::Query& query = options_.query;
        const bool has_all_rows = query.keys == 0 && !query.where;
        const bool numbered = !has_all_rows && (!plan_->rolls() || engine::can_name_rows(*plan_));
        engine::Query own = query;
        own.numbered = numbered && engine::can_name_rows(*plan_);
        const engine::SharedPlan plan = own.numbered ? bound(own) : plan_;

        Lanes lanes(*plan_, world_.size(), numbered);
        std::array<Hand, 2> hands;
        for (std::size_t table = 0; table < feeds_.size(); ++table) {
            const bool shown = table + 1 == feeds_.size();
            hands.at(table) = deal_table(
                crew_, {options_, *plan_, *feeds_[table], table == 1, shown ? &outlet : nullptr},
                lanes, attempt_);
            bad_rows_.push_back(hands.at(table).bad);
        }
        rows = hands[0].starts.back();

        const engine::Stream::Sink write = std::bind_front(&cli::Outlet::write, &outlet);
        const std::unique_ptr<Collector> collector =
            plan_->rolls()
                ? returning_collector(crew_, std::move(hands.at(feeds_.size() - 1).receipts), write)
            : query.keys > 0 ? sorting_collector(crew_, plan_->results.size(), write)
                             : std::make_unique<PassingCollector>(write);
        engine::StreamOptions setup = outlet.stream_options(tally_);
        setup.numbered = numbered;
        setup.labelled |= plan_->rolls();
        setup.memory /= 2;
        setup.held_elsewhere = [] { return 0; }; // the outlet has a share of its own
        setup.on_spill = [] {};
        try {
            partition_rows = run_lanes(crew_, {plan, setup, lanes, hands[0], hands[1]}, *collector);
        } catch (const Failure& failure) {
            if (failure.cause() != Cause::memory) {
                throw;
            }
            throw Failure(Cause::memory,
                          "{} (that is the half of a rank's budget that windows get)",
                          failure.what());
        }
        collector->finish();
    }

    // What each rank has noticed of its part.
    void tell_all() const {
        for (const std::vector<std::string>& notices :
             world_.gather_any(cli::take_unsaid_notices())) {
            std::ranges::for_each(notices, cli::notice_once);
        }
        for (const io::BadCount& own : bad_rows_) {
            io::BadTally tally(cli::notice_once);
            std::ranges::for_each(world_.gather_any(own),
                                  std::bind_front(&io::BadTally::see, &tally));
            tally.report(cli::notice_once);
        }
    }

    const World& world_;
    const AggregateOptions& options_;
    bool to_folder_;
    engine::Tally* tally_;
    runtime::ReuseBuffers reuse_;
    Attempt attempt_;
    Crew crew_;
    std::vector<std::unique_ptr<cli::Feed>> feeds_; // the input, and any other table
    engine::SharedPlan plan_;
    std::optional<RankOutput> output_;
    std::vector<io::BadCount> bad_rows_;
};

} // namespace

void run(const World& world, AggregateOptions options) {
    options.query.check();
    const bool to_folder = suit_to_folder(options.output);
    check_files(world, options);
    cli::Reports reports(options, world.leads());
    cli::suit_allocator(options.memory);
    const auto runtime =
        cli::start_runtime(options.device, cli::workers_for(options, world.size()));
    const Transport transport(world.size(), options.stats.has_value());
    std::optional<RankRun> work;
    world.guard([&] {
        agree_on_limits(world, options); // after which the ranks' traces begin together
        engine::Tally* const tally = reports.begin();
        for (std::optional<Care> care = Care{}; care;) {
            try {
                work.emplace(world, options, to_folder, *std::exchange(care, std::nullopt), tally)
                    .run();
            } catch (const StartOver& again) {
                care = again.care;
            }
        }
        RankRun& done = work.value();
        if (const auto& plot = done.output().outlet().plot(); plot && world.leads()) {
            reports.draw(*plot, true);
        }
        reports.write(
            done.rows, done.partition_rows,
            cli::Ranks{world.size(), world.leads(), transport.bytes_sent(),
                       std::bind_front(&World::sum, &world),
                       [&](const runtime::Schedule& own) { return world.to_leader(own); }});
        done.output().commit();
        reports.commit();
    });
}

} // namespace windrow::mpi
