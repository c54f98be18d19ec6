#include "src/mpi/aggregate.hpp"

#include <filesystem>

#include "src/cli/devices.hpp"
#include "src/cli/outlet.hpp"
#include "src/cli/process.hpp"
#include "src/cli/reports.hpp"
#include "src/mpi/exchange.hpp"
#include "src/mpi/scope.hpp"
#include "src/mpi/shared_output.hpp"
#include "src/mpi/time_division.hpp"
#include "src/mpi/transport.hpp"

namespace windrow::mpi {
namespace {

using cli::AggregateOptions;

// Ranks may differ in their caches and GPUs, and take the smallest partition that any would choose.
Owners agree_on_owners(const World& world, const AggregateOptions& options,
                       const engine::Plan& plan, const io::Input& input) {
    const std::int64_t rows = input.rows().value_or(0);
    const std::int64_t own_choice = engine::choose_partition_rows(
        options.partition_rows, plan.columns.size() + plan.results.size(), rows / world.size(),
        {options.device, {}}, options.memory);
    Owners owners{rows, own_choice, world.size()};
    for (const Owners& other : world.gather(owners)) {
        if (other.rows != rows) {
            throw Failure(Cause::data,
                          "one rank finds {} rows in the input and another {}; all must see the "
                          "same files",
                          rows, other.rows);
        }
        owners.partition_rows = std::min(owners.partition_rows, other.partition_rows);
    }
    return owners;
}

Division divide(const World& world, const engine::Query& query, const Owners& owners,
                const PartReader& reader) {
    if (query.timing) {
        const TimeSurvey survey(world, query, owners, reader);
        if (query.window.over_time()) {
            return {query, owners, assign_times(query, owners, survey)};
        }
    }
    std::vector<Assignment> all;
    all.reserve(owners.ranks);
    for (int rank = 0; rank < owners.ranks; ++rank) {
        all.push_back(assign_rows(query, owners, rank));
    }
    return {query, owners, std::move(all)};
}

// See SharedOutput.
std::optional<std::int64_t> first_result(const AggregateOptions& options, const io::Input& input,
                                         const Assignment& work) {
    const engine::Window& window = options.query.window;
    const bool varies = io::is_text(options.output.format) ||
                        std::ranges::any_of(input.columns(), [](const io::InputColumn& column) {
                            return column.type.kind == io::Kind::text;
                        });
    return varies || (window.shape == engine::Shape::bucket && window.over_time())
               ? std::nullopt
               : std::optional(work.portion.outputs.lo);
}

// One rank's work, from the input to a finished draft.
class RankRun {
public:
    RankRun(const World& world, const AggregateOptions& options, engine::Tally* tally)
        : world_(world),
          reuse_(engine::Placement{options.device, {}}.allows_cuda(), options.memory / 8),
          input_(cli::open_input(options, false)),
          plan_(checked(cli::plan_for(options.query, input_))),
          owners_(agree_on_owners(world, options, *plan_, input_)),
          reader_(input_, owners_.partition_rows),
          division_(divide(world, plan_->query, owners_, reader_)),
          output_(world, options.output.path, first_result(options, input_, work())),
          outlet_(options, *plan_, input_, output_.own(), output_.coauthors()),
          setup_(outlet_.stream_options(tally)), totaller_(plan_, setup_.placement),
          exchange_(division_, world.rank(), reader_, totaller_, options.memory) {}

    void run() {
        exchange_.run();
        if (!work().idle) {
            stream();
        }
        totaller_.finish();
        world_.meet(); // a run that fails prints not even a header
        outlet_.writer().finish();
        output_.complete();
    }

    const Owners& owners() const { return owners_; }
    SharedOutput& output() { return output_; }

private:
    const Assignment& work() const { return division_.of(world_.rank()); }

    void stream() {
        setup_.portion = work().portion;
        setup_.rows = work().rows.size();
        if (!plan_->query.runs_in_rounds() && !plan_->needs_rows) {
            setup_.partition_rows = owners_.partition_rows; // totals are of whole ones
        }
        setup_.held_elsewhere = [this, others = setup_.held_elsewhere] {
            return others() + exchange_.bytes();
        };
        setup_.on_late = [](engine::LateRow row) {
            throw Failure(Cause::data, "row {} (from 0) changed during the run", row.number);
        };
        stream_ = engine::make_stream(plan_, setup_,
                                      [this](const engine::Results& done) { outlet_.write(done); });
        exchange_.feed(*stream_, [&](Span rows) {
            reader_.read(rows, [&](std::int64_t first, const io::Delivery& delivery) {
                outlet_.keep(first, delivery.batch);
                stream_->push(delivery.batch, true, false);
            });
        });
        stream_->finish();
    }

    const World& world_;
    runtime::ReuseBuffers reuse_;
    io::Input input_;
    engine::SharedPlan plan_;
    Owners owners_;
    PartReader reader_;
    Division division_;
    SharedOutput output_;
    cli::Outlet outlet_;
    engine::StreamOptions setup_;
    engine::Totaller totaller_;
    Exchange exchange_;
    std::unique_ptr<engine::Stream> stream_;
};

// The leader's keeps the name, and the others' have their rank before the extension.
std::optional<std::string> trace_path(const World& world, const std::optional<std::string>& path) {
    if (!path || world.leads()) {
        return path;
    }
    std::filesystem::path own = *path;
    return own.replace_extension(fmt::format("{}{}", world.rank(), own.extension().string()));
}

} // namespace

void run(const World& world, AggregateOptions options) {
    check_query(options);
    options.trace = trace_path(world, options.trace);
    options.graph = trace_path(world, options.graph);
    if (options.times.ambiguous == io::Ambiguous::infer) {
        options.times.ambiguous = io::Ambiguous::refuse;
    }
    cli::Reports reports(options, world.leads());
    cli::suit_allocator(options.memory);
    const auto runtime =
        cli::start_runtime(options.device, cli::workers_for(options, world.size()));
    const Transport transport(world.size(), options.stats.has_value());
    std::optional<RankRun> work;
    world.guard([&] {
        check_files(options);
        RankRun& own = work.emplace(world, options, reports.begin());
        own.run();
        reports.write(own.owners().rows, own.owners().partition_rows, [&] {
            return cli::Ranks{world.size(), world.leads(), transport.bytes_sent(),
                              own.output().coauthors().sum};
        });
        own.output().commit();
        reports.commit();
    });
}

} // namespace windrow::mpi
