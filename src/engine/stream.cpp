#include "src/engine/stream.hpp"

#include <algorithm>

#include "src/engine/row_stream.hpp"
#include "src/engine/table/table_stream.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::engine {

std::int64_t default_memory() {
    return static_cast<std::int64_t>(runtime::topology().usable_memory_bytes / 4 * 3);
}

std::unique_ptr<Stream> make_stream(const Query& query, const std::vector<StreamColumn>& columns,
                                    StreamOptions options, Stream::Sink sink) {
    if (query.on_table()) {
        return std::make_unique<TableStream>(query, columns, std::move(options), std::move(sink));
    }
    return std::make_unique<RowStream>(query, columns, std::move(options), std::move(sink));
}

Failure out_of_memory(std::int64_t memory, const std::string& what) {
    return {Cause::memory, "the memory budget of {:.4g} MiB is too small to hold {}",
            static_cast<double>(memory) / (1 << 20), what};
}

std::int64_t ticks_of(const Duration& lateness, const Timing& timing) {
    if (!lateness.zero() && !lateness.positive()) {
        throw Failure(Cause::usage, "the lateness cannot be negative");
    }
    return saturated(Calendar(timing).nominal(lateness));
}

void Disorder::see(const Array& times, std::int64_t rows) {
    for (const std::int64_t time : Places(times.as<std::int64_t>(), rows)) {
        newest_ = std::max(newest_, time);
        ticks_ = std::max(ticks_, saturated(WideTicks{newest_} - time));
    }
}

} // namespace windrow::engine
