// Turns the arguments and buffers of one task into the jobs of its kernels.
#pragma once

#include <functional>

#include <starpu.h>

#include "codelets/arguments.hpp"
#include "codelets/missing.hpp"

namespace windrow::codelets {

// Without buffers all pointers are null, which is enough to ask for sizes.
class Unpacker {
public:
    using Copy = std::function<void(void* to, const void* from, std::size_t bytes)>;

    // Of a panel, it sees the task's series from `series` on.
    Unpacker(const Arguments& arguments, void** buffers, std::int64_t series = 0)
        : arguments_(arguments), buffers_(buffers), series_(series) {}

    template <class T> T* pointer(int buffer, std::int64_t offset = 0) const {
        char* const start = address(buffer, series_);
        return start != nullptr ? reinterpret_cast<T*>(start) + offset : nullptr;
    }

    // The memory for the task's share of the operands that are expressions.
    std::size_t operand_bytes() const;
    // Computes those into `memory`, and has later jobs read them there.
    void compute_operands(char* memory,
                          const std::function<void(const ops::Formula&, ops::Computed)>& compute);
    // The same for the windows of a panel that `as_segments` has made.
    std::size_t window_bytes() const;
    void list_windows(char* memory, const Copy& copy);
    // Whether the task's columns are all matrices whose lines follow each other without padding.
    bool is_dense() const;
    // The longest first part of `rows` for which each input is in one piece.
    ops::Formula formula(const Operand& operand, ops::Span rows) const;

    // What the task writes of one result.
    ops::ResultRows result(int index) const;
    ops::Summary summary(const SummaryBuffer& buffer, const Pass& pass) const;
    ops::Job job(const Pass& pass) const;
    ops::SegmentJob segment_job(const Pass& pass) const;
    ops::Merge merge(const Pass& pass) const;

private:
    struct Windows {
        const ops::Segment* segments = nullptr;
        const std::int64_t* numbers = nullptr;
    };

    const starpu_matrix_interface* matrix(int buffer) const;
    char* address(int buffer, std::int64_t line) const;
    bool lists_windows() const;
    std::int64_t states_before(const Pass& pass) const;
    ops::Piece piece(const VectorBuffers& piece) const;
    std::size_t bytes_before(int operand, int span) const;
    ops::Computed computed(int operand, int span) const;
    ops::Rows rows(int operand) const;
    ops::Rows partner(const Pass& pass) const {
        return pass.partner > 0 ? rows(pass.partner) : ops::Rows{};
    }
    ops::Work work(const Pass& pass) const;

    const Arguments& arguments_;
    void** buffers_;
    std::int64_t series_;
    char* operands_ = nullptr;
    Windows windows_;
};

// The arguments that evaluate `count` series of a dense panel in one job, as its segments.
Arguments as_segments(const Arguments& panel, std::int64_t count);

// Parts of scratch memory start at multiples of this many bytes.
constexpr std::size_t aligned(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

} // namespace windrow::codelets
