#include "src/exec/handles/chunks.hpp"

#include <algorithm>
#include <set>

namespace windrow::engine {
namespace {

using runtime::Handle;

// Returns the handle's length.
std::int64_t inspect(starpu_data_handle_t handle, std::size_t element_bytes,
                     const std::string& what) {
    const auto refuse = [&](std::string_view why) {
        return Failure(Cause::handle, "{} {}", what, why);
    };
    if (handle == nullptr) {
        throw refuse("is a null handle");
    }
    if (starpu_data_get_interface_id(handle) != STARPU_VECTOR_INTERFACE_ID) {
        throw refuse("is not a vector handle");
    }
    if (starpu_vector_get_elemsize(handle) != element_bytes) {
        throw refuse(fmt::format("has elements of {} bytes, not {}",
                                 starpu_vector_get_elemsize(handle), element_bytes));
    }
    if (starpu_data_get_nb_children(handle) > 0) {
        throw refuse("is partitioned; pass its children as chunks, or unpartition it");
    }
    if (starpu_data_get_sequential_consistency_flag(handle) == 0) {
        throw refuse("lacks sequential consistency, which orders windrow's tasks");
    }
    return starpu_vector_get_nx(handle);
}

Handle borrowed(starpu_data_handle_t handle) {
    return {handle, [](starpu_data_handle_t /*the owner's to unregister*/) {}};
}

bool has_host_home(const Handle& handle) {
    const int home = handle ? starpu_data_get_home_node(handle.get()) : STARPU_MAIN_RAM;
    return home >= 0 && starpu_node_get_kind(home) == STARPU_CPU_RAM;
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
    if (parent.dev_handle != 0) {
        const std::size_t skipped = span.lo * parent.elemsize;
        child.ptr = parent.ptr != 0 ? parent.ptr + skipped : 0;
        child.dev_handle = parent.dev_handle;
        child.offset = parent.offset + skipped;
    }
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
        filter.filter_func = filter_spans;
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

} // namespace

Chunks::Chunks(const HandleColumn& column, Type type, const std::string& what) {
    for (std::size_t i = 0; i < column.values.size(); ++i) {
        const std::string name =
            column.values.size() > 1 ? fmt::format("chunk {} of {}", i, what) : what;
        const std::int64_t count = inspect(column.values[i], ops::size_of(type), name);
        const bool flags = !column.valid.empty();
        if (flags && inspect(column.valid.at(i), 1, "the validity of " + name) != count) {
            throw Failure(Cause::handle, "{} and its validity differ in length", name);
        }
        if (count > 0) {
            chunks_.push_back({borrowed(column.values[i]),
                               flags ? borrowed(column.valid[i]) : nullptr,
                               {rows(), rows() + count},
                               type});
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

void check_distinct(const std::vector<HandleColumn>& inputs,
                    const std::vector<HandleColumn>& results) {
    std::set<starpu_data_handle_t> seen;
    for (const HandleColumn& input : inputs) {
        seen.insert(input.values.begin(), input.values.end());
        seen.insert(input.valid.begin(), input.valid.end());
    }
    const auto claim = [&](starpu_data_handle_t handle) {
        if (!seen.insert(handle).second) {
            throw Failure(Cause::handle, "a result's handle is also given for something else");
        }
    };
    for (const HandleColumn& result : results) {
        std::for_each(result.values.begin(), result.values.end(), claim);
        std::for_each(result.valid.begin(), result.valid.end(), claim);
    }
}

std::vector<CheckedWork> check(const std::vector<HandleWork>& work) {
    std::vector<HandleColumn> read;
    std::vector<HandleColumn> written;
    std::vector<CheckedWork> all;
    for (const HandleWork& column : work) {
        const Measure& measure = column.measure;
        written.insert(written.end(), column.results.begin(), column.results.end());
        auto& [inputs, results] = all.emplace_back();
        for (const auto& [name, type, handles] : column.inputs) {
            read.push_back(handles);
            const std::int64_t rows =
                inputs.emplace_back(handles, type, "the input '" + name + "'").rows();
            if (rows != all.front().rows()) {
                throw Failure(Cause::handle, "the input '{}' has {} rows, but '{}' has {}", name,
                              rows, work.front().inputs.front().name, all.front().rows());
            }
        }
        const std::int64_t outputs = measure.window().output_count(all.back().rows());
        for (const ResultKind& kind : measure.results()) {
            const std::string what = "the result '" + kind.name + "'";
            if (results.emplace_back(column.results.at(results.size()), kind.type, what).rows() !=
                outputs) {
                throw Failure(Cause::handle, "{} needs {} elements, not {}", what, outputs,
                              results.back().rows());
            }
        }
    }
    check_distinct(read, written);
    return all;
}

} // namespace windrow::engine
