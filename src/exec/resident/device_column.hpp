// Columns in handles of their own, and the tasks that run a table's kernels on them, wherever they
// are.
#pragma once

#include "codelets/table/order.hpp"
#include "src/exec/submission.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// Room for `count` elements or a few more: with few sizes, StarPU can reuse their memory.
runtime::Handle temporary(std::int64_t count, std::size_t element_bytes = sizeof(std::int64_t));
Slice temporary_column(Type type, std::int64_t rows, bool with_validity);

// Inside a task that has it, where its memory is. Null for a null handle.
template <class T = std::int64_t> T* local(const runtime::Handle& handle) {
    return handle ? static_cast<T*>(starpu_data_get_local_ptr(handle.get())) : nullptr;
}
ops::Piece local(const Slice& column);
ops::table::Target local_target(const Slice& column);

// A few values that pass between the host and tasks.
template <class T> class Shared {
public:
    Shared() = default;
    explicit Shared(std::vector<T> values)
        : count_(std::ssize(values)), memory_(bytes_of(std::move(values))),
          handle(count_ > 0 ? runtime::lent_vector(memory_, count_, sizeof(T)) : nullptr) {}

    // What a task has written is here once the submission that fetches the handle is done.
    std::span<const T> values() const {
        return {reinterpret_cast<const T*>(memory_.get()), static_cast<std::size_t>(count_)};
    }

private:
    std::int64_t count_ = 0;
    runtime::Bytes memory_;

public:
    runtime::Handle handle;
};

// One task of a stage, being put together. Null handles are left out.
class KernelTask {
public:
    // Its cost grows with `rows`.
    KernelTask(runtime::JobKind kind, std::int64_t rows) : kind_(kind), rows_(rows) {}

    KernelTask& uses(starpu_data_access_mode mode, std::initializer_list<runtime::Handle> handles);
    KernelTask& uses(starpu_data_access_mode mode, const std::vector<Slice>& columns);
    KernelTask& scratch(std::size_t bytes);
    // `kernels` run on a GPU if the submission stays there, and else on a core.
    void submit(Submission& submission, std::function<void(ops::Device)> kernels) const;

private:
    runtime::JobKind kind_;
    std::int64_t rows_;
    Buffers buffers_;
    runtime::Handle scratch_;
};

// Row i of the result is row `sources[i]` of `from`.
Slice gathered(const Slice& from, const runtime::Handle& sources, std::int64_t count,
               runtime::JobKind kind, Submission& submission);
// As ops::table::gather.
void gather_into(const Slice& from, const runtime::Handle& sources, std::int64_t count,
                 const Slice& to, runtime::JobKind kind, Submission& submission);
// To its rows in `whole`, whose chunks must come in order.
void copy_into(const Slice& chunk, const Slice& whole, Submission& submission);
// The only chunk, or else a copy of all.
Slice joined(const std::vector<Slice>& chunks, Submission& submission);

} // namespace windrow::engine
