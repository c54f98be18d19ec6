#include "src/exec/handles/chunk_source.hpp"

#include <algorithm>
#include <bit>

namespace windrow::engine {
namespace {

// Each partition is planned three times: its first `halo` rows, its last ones, and all of it.
constexpr std::size_t views_per_partition = 3;

// Hands a graph the slices that it is given.
struct Given final : RowSource {
    std::vector<Slice> given;

    void slice(Span /*rows*/, std::vector<Slice>& slices) override { slices = given; }
};

} // namespace

ChunkSource::ChunkSource(const Chunks& chunks, Partitioning partitioning,
                         std::optional<std::int64_t> halo, Submission& submission)
    : chunks_(chunks), partitioning_(partitioning), halo_(halo), submission_(submission) {}

void ChunkSource::slice(Span rows, std::vector<Slice>& slices) {
    const std::vector<Slice> views = views_of(rows);
    if (views.size() > ops::max_pieces / 2) {
        slices.push_back(gather(rows, views));
    } else {
        slices.insert(slices.end(), views.begin(), views.end());
    }
}

std::vector<Slice> ChunkSource::views_of(Span rows) {
    std::vector<Slice> views;
    const Span indices = chunks_.overlapping(rows);
    for (std::int64_t index = indices.lo; index < indices.hi; ++index) {
        const Slice& chunk = chunks_.all()[index];
        if (!halo_ || chunk.span.size() <= partitioning_.rows) {
            views.push_back(chunk);
            continue;
        }
        const std::int64_t size = partitioning_.rows;
        for (Span rest = rows.overlap(chunk.span); !rest.empty(); rest.lo = views.back().span.hi) {
            const auto first =
                partitions_of(index).begin() + static_cast<std::ptrdiff_t>(views_per_partition) *
                                                   (rest.lo / size - chunk.span.lo / size);
            const Span wanted = rest.overlap(first[views_per_partition - 1].span);
            views.push_back(
                *std::find_if(first, first + views_per_partition,
                              [&](const Slice& view) { return view.span.holds(wanted); }));
        }
    }
    return views;
}

const std::vector<Slice>& ChunkSource::partitions_of(std::size_t index) {
    std::vector<Slice>& views = partitions_[index];
    if (views.empty()) {
        const Span chunk = chunks_.all()[index].span;
        const std::int64_t size = partitioning_.rows;
        std::vector<Span> spans;
        for (std::int64_t start = chunk.lo / size * size; start < chunk.hi; start += size) {
            const Span all = chunk.overlap({start, start + size});
            const std::int64_t edge = std::clamp<std::int64_t>(*halo_, 1, all.size());
            spans.insert(spans.end(), {{all.lo, all.lo + edge}, {all.hi - edge, all.hi}, all});
        }
        views = chunks_.partition(index, spans);
    }
    return views;
}

// Copies more pieces than a task can take into one. A window of one row is a copy, so this needs
// no kernel of its own.
Slice ChunkSource::gather(Span rows, const std::vector<Slice>& views) {
    const Type type = views.front().type;
    const bool flags = !ops::is_float(type) && std::ranges::any_of(views, [](const Slice& view) {
        return view.valid != nullptr;
    });
    // With few sizes, StarPU can reuse their memory.
    const std::int64_t grain = std::bit_floor<std::uint64_t>(rows.size() / 8 + 1);
    const std::int64_t room = ops::divide_up(rows.size(), grain) * grain;
    Slice whole{runtime::temporary_vector(room, sizeof(std::uint64_t)),
                flags ? runtime::temporary_vector(room, 1) : nullptr, rows, ops::widened(type)};
    Query copy;
    copy.window = {Shape::rolling, 1};
    copy.aggregates = {"last"};
    Given source;
    const Measure measure(copy, {{"value", type}}, 0);
    Graph graph(measure, partitioning_, {&source});
    for (auto next = views.begin(); next != views.end();) {
        const auto end = next + std::min<std::ptrdiff_t>(views.end() - next, ops::max_pieces);
        source.given.assign(next, end);
        graph.evaluate(copy.window.ranges(chunks_.rows()),
                       rows.overlap({next->span.lo, std::prev(end)->span.hi}), {whole},
                       submission_);
        next = end;
    }
    return whole;
}

} // namespace windrow::engine
