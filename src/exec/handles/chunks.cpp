#include "src/exec/handles/chunks.hpp"

#include <algorithm>

namespace windrow::engine {
namespace {

using runtime::borrowed;
using runtime::Handle;

struct Dimensions {
    std::int64_t rows = 0;
    std::int64_t series = 0; // of a matrix

    bool operator==(const Dimensions&) const = default;
};

Dimensions inspect(starpu_data_handle_t handle, std::size_t element_bytes, const std::string& what,
                   Accept accept) {
    const auto refuse = [&](std::string_view why) {
        return Failure(Cause::handle, "{} {}", what, why);
    };
    if (handle == nullptr) {
        throw refuse("is a null handle");
    }
    const bool matrix = starpu_data_get_interface_id(handle) == STARPU_MATRIX_INTERFACE_ID;
    if (matrix && accept == Accept::vectors) {
        throw refuse("is not a vector handle: a matrix must be a column's only handle, in a "
                     "windrow_submit without keys, a time or `then`");
    }
    if (!matrix && starpu_data_get_interface_id(handle) != STARPU_VECTOR_INTERFACE_ID) {
        throw refuse("is not a vector handle, nor a matrix");
    }
    if (const std::size_t size =
            matrix ? starpu_matrix_get_elemsize(handle) : starpu_vector_get_elemsize(handle);
        size != element_bytes) {
        throw refuse(fmt::format("has elements of {} bytes, not {}", size, element_bytes));
    }
    check_usable(handle, what);
    if (!matrix) {
        return {static_cast<std::int64_t>(starpu_vector_get_nx(handle))};
    }
    const Dimensions found{static_cast<std::int64_t>(starpu_matrix_get_nx(handle)),
                           static_cast<std::int64_t>(starpu_matrix_get_ny(handle))};
    if (found.rows == 0 || found.series == 0) {
        throw refuse("is an empty matrix");
    }
    return found;
}

bool has_host_home(const Handle& handle) {
    const int home = handle ? starpu_data_get_home_node(handle.get()) : STARPU_MAIN_RAM;
    return home >= 0 && starpu_node_get_kind(home) == STARPU_CPU_RAM;
}

template <class Interface>
void point_into(const Interface& parent, std::size_t skipped, Interface& child) {
    if (parent.dev_handle != 0) {
        child.ptr = parent.ptr != 0 ? parent.ptr + skipped : 0;
        child.dev_handle = parent.dev_handle;
        child.offset = parent.offset + skipped;
    }
}

// A filter for any (offset, length) pairs. StarPU's own cannot overlap, or split unaligned.
void filter_spans(void* whole, void* part, starpu_data_filter* filter, unsigned index,
                  unsigned /*count*/) {
    const auto& parent = *static_cast<starpu_vector_interface*>(whole);
    auto& child = *static_cast<starpu_vector_interface*>(part);
    const Span span = static_cast<const Span*>(filter->filter_arg_ptr)[index];
    child.id = parent.id;
    child.nx = static_cast<std::uint32_t>(span.size());
    child.elemsize = parent.elemsize;
    child.allocsize = child.nx * child.elemsize;
    point_into(parent, span.lo * parent.elemsize, child);
}

// The same for lines of a matrix.
void filter_lines(void* whole, void* part, starpu_data_filter* filter, unsigned index,
                  unsigned /*count*/) {
    const auto& parent = *static_cast<starpu_matrix_interface*>(whole);
    auto& child = *static_cast<starpu_matrix_interface*>(part);
    const Span lines = static_cast<const Span*>(filter->filter_arg_ptr)[index];
    child.id = parent.id;
    child.nx = parent.nx;
    child.ny = static_cast<std::uint32_t>(lines.size());
    child.ld = parent.ld;
    child.elemsize = parent.elemsize;
    child.allocsize = child.elemsize * child.nx * child.ny;
    point_into(parent, lines.lo * parent.ld * parent.elemsize, child);
}

// The children of a partition plan. They share its ownership.
std::vector<Handle> plan_children(const Handle& parent, std::vector<Span> spans) {
    struct Plan {
        starpu_data_handle_t parent;
        std::vector<starpu_data_handle_t> children;

        ~Plan() { starpu_data_partition_clean(parent, children.size(), children.data()); }
    };
    std::vector<Handle> children(spans.size());
    if (parent) {
        starpu_data_filter filter{};
        const bool matrix =
            starpu_data_get_interface_id(parent.get()) == STARPU_MATRIX_INTERFACE_ID;
        filter.filter_func = matrix ? filter_lines : filter_spans;
        filter.nchildren = spans.size();
        filter.filter_arg_ptr = spans.data();
        const std::shared_ptr<Plan> plan(
            new Plan{parent.get(), std::vector<starpu_data_handle_t>(spans.size())});
        starpu_data_partition_plan(parent.get(), &filter, plan->children.data());
        std::transform(plan->children.begin(), plan->children.end(), children.begin(),
                       [&](starpu_data_handle_t child) { return Handle(plan, child); });
    }
    return children;
}

// The handles of a job, and whether it writes them.
class Uses {
public:
    void add(const HandleColumn& column, bool written) {
        for (const auto* const handles : {&column.values, &column.valid}) {
            for (starpu_data_handle_t handle : *handles) {
                all_.emplace_back(handle, written);
            }
        }
    }

    void check() {
        std::ranges::sort(all_);
        const auto clash = [](const auto& a, const auto& b) {
            return a.first == b.first && b.second;
        };
        if (std::ranges::adjacent_find(all_, clash) != all_.end()) {
            throw Failure(Cause::handle, "a result's handle is also given for something else");
        }
    }

private:
    std::vector<std::pair<starpu_data_handle_t, bool>> all_;
};

// The columns of a measure that are panels must have as many series each. If an input is one, all
// results are.
void check_series(const HandleWork& work, const CheckedWork& checked) {
    const auto widest = std::ranges::max_element(checked.inputs, {}, &Chunks::series);
    const std::string& name = work.inputs[widest - checked.inputs.begin()].name;
    for (std::size_t i = 0; i < checked.inputs.size(); ++i) {
        if (const std::int64_t own = checked.inputs[i].series();
            own > 0 && own != widest->series()) {
            throw Failure(Cause::handle, "the input '{}' has {} series, but '{}' has {}",
                          work.inputs[i].name, own, name, widest->series());
        }
    }
    for (std::size_t i = 0; i < checked.results.size(); ++i) {
        if (checked.results[i].series() != widest->series()) {
            throw Failure(Cause::handle, "the result '{}' must be {}, as '{}' is",
                          work.measure.results()[i].name,
                          widest->series() > 0
                              ? fmt::format("a matrix of {} lines", widest->series())
                              : "a vector",
                          name);
        }
    }
}

} // namespace

Chunks::Chunks(const HandleColumn& column, Type type, const std::string& what, Accept accept) {
    accept = column.values.size() == 1 ? accept : Accept::vectors;
    for (std::size_t i = 0; i < column.values.size(); ++i) {
        const std::string numbered =
            column.values.size() > 1 ? fmt::format("chunk {} of {}", i, what) : "";
        const std::string& name = numbered.empty() ? what : numbered;
        const Dimensions found = inspect(column.values[i], ops::size_of(type), name, accept);
        const bool flags = !column.valid.empty();
        if (flags && inspect(column.valid.at(i), 1, "the validity of " + name, accept) != found) {
            throw Failure(Cause::handle, "{} and its validity differ in length or shape", name);
        }
        if (found.rows > 0) {
            chunks_.push_back({borrowed(column.values[i]),
                               flags ? borrowed(column.valid[i]) : nullptr,
                               {rows(), rows() + found.rows},
                               type,
                               found.series});
        }
    }
}

Span Chunks::overlapping(Span rows) const {
    const auto count_if = [&](const auto& before) {
        return std::partition_point(chunks_.begin(), chunks_.end(), before) - chunks_.begin();
    };
    return {count_if([&](const Slice& chunk) { return chunk.span.hi <= rows.lo; }),
            count_if([&](const Slice& chunk) { return chunk.span.lo < rows.hi; })};
}

Chunks Chunks::after(std::vector<Slice> earlier, std::int64_t first) const {
    Chunks all;
    all.chunks_ = std::move(earlier);
    for (Slice chunk : chunks_) {
        chunk.span = {first + chunk.span.lo, first + chunk.span.hi};
        all.chunks_.push_back(chunk);
    }
    return all;
}

bool Chunks::can_partition(std::size_t index) const {
    return has_host_home(chunks_[index].values) && has_host_home(chunks_[index].valid);
}

bool Chunks::settled_on_host() const {
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
        starpu_data_handle_t handle = chunks_[i].values.get();
        if (runtime::on_worker() || !can_partition(i) || runtime::valid_on_gpu(handle) ||
            starpu_data_acquire_on_node_try(handle, STARPU_ACQUIRE_NO_NODE, STARPU_R) != 0) {
            return false;
        }
        starpu_data_release_on_node(handle, STARPU_ACQUIRE_NO_NODE);
    }
    return true;
}

bool Chunks::is_on_gpu() const {
    return std::all_of(chunks_.begin(), chunks_.end(), [](const Slice& chunk) {
        return runtime::valid_on_gpu(chunk.values.get());
    });
}

std::vector<Slice> Chunks::partition(std::size_t index, const std::vector<Span>& spans) const {
    const Slice& chunk = chunks_[index];
    std::vector<Span> offsets;
    offsets.reserve(spans.size());
    for (const Span span : spans) {
        offsets.push_back({span.lo - chunk.span.lo, span.hi - chunk.span.lo});
    }
    const std::vector<Handle> values = plan_children(chunk.values, offsets);
    const std::vector<Handle> valid = plan_children(chunk.valid, offsets);
    std::vector<Slice> views;
    for (std::size_t i = 0; i < spans.size(); ++i) {
        views.push_back({values[i], valid[i], spans[i], chunk.type});
    }
    return views;
}

std::vector<Slice> Chunks::partition_panel(const std::vector<Span>& series) const {
    const Slice& panel = chunks_.front();
    const std::vector<Handle> values = plan_children(panel.values, series);
    const std::vector<Handle> valid = plan_children(panel.valid, series);
    std::vector<Slice> views;
    for (std::size_t i = 0; i < series.size(); ++i) {
        views.push_back({values[i], valid[i], panel.span, panel.type, series[i].size()});
    }
    return views;
}

void check_usable(starpu_data_handle_t handle, const std::string& what) {
    if (starpu_data_get_nb_children(handle) > 0) {
        throw Failure(Cause::handle,
                      "{} is partitioned; pass its children as chunks, or unpartition it", what);
    }
    if (starpu_data_get_sequential_consistency_flag(handle) == 0) {
        throw Failure(Cause::handle,
                      "{} lacks sequential consistency, which orders windrow's tasks", what);
    }
}

void check_distinct(const std::vector<HandleColumn>& inputs,
                    const std::vector<HandleColumn>& results) {
    Uses uses;
    for (const HandleColumn& input : inputs) {
        uses.add(input, false);
    }
    for (const HandleColumn& result : results) {
        uses.add(result, true);
    }
    uses.check();
}

std::vector<CheckedWork> check(const std::vector<HandleWork>& work, Accept accept) {
    Uses uses;
    std::vector<CheckedWork> all;
    for (const HandleWork& column : work) {
        auto& [inputs, results] = all.emplace_back();
        for (const auto& [name, type, handles] : column.inputs) {
            uses.add(handles, false);
            const std::int64_t rows =
                inputs.emplace_back(handles, type, "the input '" + name + "'", accept).rows();
            if (rows != all.front().rows()) {
                throw Failure(Cause::handle, "the input '{}' has {} rows, but '{}' has {}", name,
                              rows, work.front().inputs.front().name, all.front().rows());
            }
        }
        for (const ResultKind& kind : column.measure.results()) {
            const HandleColumn& handles = column.results.at(results.size());
            uses.add(handles, true);
            results.emplace_back(handles, kind.type, "the result '" + kind.name + "'", accept);
        }
        check_series(column, all.back());
    }
    uses.check();
    return all;
}

void check_results(const std::vector<HandleWork>& work, const std::vector<CheckedWork>& checked,
                   std::optional<Span> lengths) {
    const std::int64_t windows = work.front().measure.window().output_count(checked.front().rows());
    const Span allowed = lengths.value_or(Span{windows, windows + 1});
    for (std::size_t m = 0; m < work.size(); ++m) {
        for (std::size_t i = 0; i < checked[m].results.size(); ++i) {
            if (const std::int64_t length = checked[m].results[i].rows(); !allowed.holds(length)) {
                throw Failure(Cause::handle, "the result '{}' needs {} elements{}, not {}",
                              work[m].measure.results()[i].name, allowed.lo,
                              checked[m].series() > 0 ? " in each line" : "", length);
            }
        }
    }
}

} // namespace windrow::engine
