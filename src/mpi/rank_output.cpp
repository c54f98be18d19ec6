#include "src/mpi/rank_output.hpp"

#include "src/cli/process.hpp"
#include "src/io/arrow/arrow_files.hpp"

namespace windrow::mpi {
namespace {

// In place of a lane, for the values that Arrow holds of a column of the next batch.
constexpr int arrows_own = -1;

// Whether the file is its stretches, one after the other.
bool can_be_joined(const cli::AggregateOptions& options) {
    using enum io::Format;
    const auto [path, format, named] = options.output;
    return format != table && format != json && !io::needs_arrow(format) &&
           io::compression_of(path) == io::Compression::none;
}

} // namespace

RankOutput::RankOutput(Crew& crew, const cli::AggregateOptions& options, bool to_folder,
                       const engine::Plan& plan, const io::Input& input,
                       std::optional<std::int64_t> first_row)
    : crew_(crew), options_(options) {
    const World& world = crew.world;
    const io::OutputFile* output = nullptr;
    io::Coauthors coauthors;
    if (to_folder) {
        output = &folder_.emplace(world, options).own();
        coauthors.most = std::bind_front(&World::most, &world); // so that the parts have one type
    } else if (can_be_joined(options)) {
        output = &shared_.emplace(world, options.output.path, first_row).own();
        coauthors = shared_->coauthors();
    } else if (world.leads()) {
        output = &leaders_.emplace(options.output.path);
    }
    if (output != nullptr && !shared_) {
        writing_back_ = cli::write_back(*output);
    }
    outlet_ = std::make_unique<cli::Outlet>(options, plan, input, output, coauthors);
    if (!world.leads() && (output == nullptr || options.plot)) {
        outlet_->forward_to(std::bind_front(&RankOutput::forward, this));
    }
}

void RankOutput::forward(const Batch& batch) {
    for (std::size_t c = 0; c < batch.columns.size(); ++c) {
        const Array& column = batch.columns[c];
        if (const std::string bytes = column.strings ? column.strings->carried() : "";
            !bytes.empty()) {
            const auto strings = std::make_shared<Strings>();
            const Array text{Type::u32, bytes_of(std::vector{strings->add(bytes)}), nullptr,
                             strings};
            forwarded_.push_back(
                crew_.depot.keep(parcel_of(arrows_own, std::int64_t(c), {1, {text}})));
        }
    }
    forwarded_.push_back(crew_.depot.keep(parcel_of(0, 0, batch)));
}

void RankOutput::take_forwarded() {
    std::map<std::int64_t, std::shared_ptr<const Strings>> kept;
    const auto take = [&](const Parcel& parcel) {
        Batch batch = crew_.depot.open(parcel);
        if (parcel.label.lane == arrows_own) {
            kept[parcel.label.first] =
                io::arrow_module(options_.output.path).kept(io::text_at(batch.columns[0], 0));
            return;
        }
        for (const auto& [column, strings] : std::exchange(kept, {})) {
            batch.columns[column].strings = strings;
        }
        outlet_->emit(std::move(batch), leaders_.has_value());
    };
    for (int rank = 1; rank < crew_.world.size(); ++rank) {
        std::vector<Parcels> queues(crew_.world.size());
        queues[0] = rank == crew_.world.rank() ? std::move(forwarded_) : Parcels();
        deliver(crew_, std::move(queues), take);
    }
}

void RankOutput::finish() {
    crew_.world.meet(); // a run that fails prints not even a header
    if (options_.plot || !(folder_ || shared_)) {
        take_forwarded();
    }
    outlet_->writer().finish();
    if (folder_) {
        folder_->complete();
    } else if (shared_) {
        shared_->complete();
    }
}

void RankOutput::commit() {
    if (folder_) {
        folder_->commit();
    } else if (shared_) {
        shared_->commit();
    } else if (leaders_) {
        cli::commit(*leaders_);
    }
}

} // namespace windrow::mpi
