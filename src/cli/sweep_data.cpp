// The rows of a sweep, from files or generated.
#include <unistd.h>

#include <filesystem>

#include "src/cli/layout.hpp"
#include "src/cli/process.hpp"
#include "src/cli/progress.hpp"
#include "src/cli/sweep.hpp"
#include "src/exec/passthrough.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::cli {
namespace {

void check_room_for_rows(double bytes, std::int64_t memory) {
    if (bytes > static_cast<double>(memory)) {
        throw engine::out_of_memory(memory, "all rows of a sweep");
    }
}

// The position of a generated column, by name or by position from 1.
std::size_t generated_column(const std::string& name, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        if (name == default_name(i, count) || name == std::to_string(i + 1)) {
            return i;
        }
    }
    throw Failure(Cause::usage, "no generated column is named '{}'; there {}; see --column-count",
                  name, count == 1 ? "is only 'value'" : fmt::format("are c1 to c{}", count));
}

// Which generated columns a query reads, as a stream takes them. Adds the values to `columns`.
std::vector<std::size_t> choose_generated(const io::Selection& selection, const lab::Sample& sample,
                                          engine::Columns& columns) {
    const auto count = static_cast<std::size_t>(sample.columns);
    std::vector<std::size_t> keys;
    keys.reserve(selection.keys.size());
    for (const std::string& name : selection.keys) {
        keys.push_back(generated_column(name, count));
    }
    std::vector<std::size_t> chosen;
    const auto add = [&](std::size_t i, bool aggregated) {
        if (std::find(chosen.begin(), chosen.end(), i) == chosen.end()) {
            chosen.push_back(i);
            columns.push_back({default_name(i, count), sample.type, false, aggregated});
        }
    };
    for (std::size_t i = 0; selection.all_values && i < count; ++i) {
        if (std::find(keys.begin(), keys.end(), i) == keys.end()) {
            add(i, true);
        }
    }
    for (const std::string& name : selection.values) {
        add(generated_column(name, count), true);
    }
    for (std::size_t i = 0; i < count; ++i) {
        const auto& names = selection.named;
        if (std::find(names.begin(), names.end(), default_name(i, count)) != names.end()) {
            add(i, false);
        }
    }
    if (chosen.empty()) {
        throw Failure(Cause::usage, "no generated column is left to aggregate; see --column-count");
    }
    chosen.insert(chosen.end(), keys.begin(), keys.end());
    return chosen;
}

lab::sweep::Workload generate_workload(const AggregateOptions& aggregate, lab::Sample sample) {
    sample.type = aggregate.read.type.value_or(sample.type);
    engine::Columns columns;
    const std::vector<std::size_t> chosen = choose_generated(aggregate.selection, sample, columns);
    lab::sweep::Workload workload{
        engine::bind_query(
            aggregate.query, columns,
            {engine::Columns(aggregate.selection.keys.size(), {"key", sample.type})}),
        {{sample.rows, {}}},
        aggregate.memory};
    check_room_for_rows(static_cast<double>(sample.rows) *
                            static_cast<double>(sample.columns * ops::size_of(sample.type)),
                        aggregate.memory);
    const Batch all = lab::make_all(sample);
    for (const std::size_t column : chosen) {
        workload.batches.front().columns.push_back(all.columns[column]);
    }
    return workload;
}

lab::sweep::Workload read_workload(const AggregateOptions& options) {
    constexpr std::int64_t batch_rows = 1 << 18;
    const runtime::ReuseBuffers reuse(false, options.memory / 8);
    io::Input input = open_input(options, false);
    lab::sweep::Workload workload{plan_for(options.query, input), {}, options.memory};

    // A table's batches stay apart, since each has strings of its own.
    const bool joined = !options.query.on_table() && workload.plan->sections.empty();
    std::vector<ArrayBuilder> builders(joined ? workload.plan->columns.size() : 0);
    Progress progress(true);
    io::BadTally bad(notice_once);
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
    for (io::Delivery delivery; !delivery.last;) {
        delivery = input.next(batch_rows);
        bad.see(delivery.bad);
        if (const Batch& batch = delivery.batch; batch.rows > 0) {
            check_room_for_rows(static_cast<double>(bytes += bytes_in(batch)), options.memory);
            for (std::size_t c = 0; c < builders.size(); ++c) {
                builders[c].expect(input.rows().value_or(0));
                builders[c].append(batch.columns[c], batch.rows);
            }
            if (!joined) {
                workload.batches.push_back(batch);
            }
            progress.show("loading", rows += batch.rows, delivery.share);
        }
        if (delivery.stalled && !delivery.last) {
            input.wait(no_deadline);
        }
    }
    bad.report(notice_once);
    if (rows == 0) {
        throw Failure(Cause::data, "the input has no rows, so there is nothing to measure");
    }
    if (joined) {
        Batch& all = workload.batches.emplace_back(Batch{rows, {}});
        std::ranges::transform(builders, std::back_inserter(all.columns), &ArrayBuilder::array);
        workload.plan = lab::sweep::bound_to(*workload.plan, all);
    }
    return workload;
}

// Text takes more room than its rows will, but a pipe without end must not fill the disk.
File copy_of(const File& pipe, std::int64_t memory) {
    const std::int64_t most =
        std::clamp(engine::default_memory(), memory, std::min(memory, INT64_MAX / 16) * 16);
    File copy = File::scratch();
    std::string piece(1 << 20, '\0');
    std::int64_t bytes = 0;
    while (const std::size_t count = pipe.read_some(piece.data(), piece.size())) {
        if ((bytes += static_cast<std::int64_t>(count)) > most) {
            throw engine::out_of_memory(memory, "all rows of a sweep");
        }
        copy.write({piece.data(), count});
    }
    return copy;
}

} // namespace

void Rereadable::keep(AggregateOptions& options) {
    for (std::string& path : options.files) {
        if (path == "-" && !start_of_standard_input_) {
            if (const File input = File::open(path); !input.size()) {
                dup2(copy_of(input, options.memory).descriptor(), STDIN_FILENO);
                lseek(STDIN_FILENO, 0, SEEK_SET);
            }
            start_of_standard_input_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
        } else if (std::error_code error; path != "-" && std::filesystem::is_other(path, error)) {
            if (!copies_.contains(path)) {
                copies_.emplace(path, copy_of(File::open(path), options.memory));
            }
            options.read.format =
                options.read.format ? options.read.format : io::format_of_path(path);
            path = fmt::format("/dev/fd/{}", copies_.at(path).descriptor());
        }
    }
}

void Rereadable::rewind() const {
    if (start_of_standard_input_) {
        lseek(STDIN_FILENO, *start_of_standard_input_, SEEK_SET);
    }
}

lab::sweep::Workload load_workload(const SweptQuery& query) {
    lab::sweep::Workload workload = query.aggregate.files.empty()
                                        ? generate_workload(query.aggregate, query.sample)
                                        : read_workload(query.aggregate);
    workload.rate = query.rate;
    return workload;
}

} // namespace windrow::cli
