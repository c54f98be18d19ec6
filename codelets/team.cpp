#include "codelets/team.hpp"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "codelets/environment.hpp"
#include "codelets/formula/formula.hpp"
#include "codelets/ops/summary.hpp"
#include "codelets/stretches.hpp"

namespace windrow::codelets {
namespace {

using ops::Span;

// Up to `threads` consecutive parts of `all`. All but the last are whole `grain`s.
std::vector<Span> shares_of(Span all, int threads, std::int64_t grain) {
    const std::int64_t size =
        ops::divide_up(ops::divide_up(all.size(), std::max(threads, 1)), grain) * grain;
    std::vector<Span> shares;
    for (std::int64_t first = all.lo; first < all.hi; first += size) {
        shares.push_back({first, std::min(first + size, all.hi)});
    }
    return shares;
}

// Calls `work(i, word)` for each share, a thread to each. Kernels lower `lowest` without a lock, so
// each thread has a word of its own in its place.
template <class Work>
void in_team(const std::vector<Span>& shares, std::uint64_t* lowest, const Work& work) {
    const int count = static_cast<int>(shares.size());
    if (count == 1) {
        work(0, lowest);
        return;
    }
    // StarPU has moved this thread to the team's cores, but OpenMP's threads outlive the task.
    cpu_set_t cores;
    const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
    std::vector<std::uint64_t> words(count, ~std::uint64_t{0});
    std::vector<std::exception_ptr> errors(count);
    const HostEnvironment host; // for new threads to inherit, since the host's tasks get them too
#pragma omp parallel for num_threads(std::max(count, 1))
    for (int i = 0; i < count; ++i) {
        const StandardEnvironment standard;
        if (known) {
            sched_setaffinity(0, sizeof cores, &cores);
        }
        try {
            work(i, &words[i]);
        } catch (...) {
            errors[i] = std::current_exception();
        }
    }
    for (int i = 0; i < count; ++i) {
        ops::lower(lowest, words[i]);
        if (errors[i]) {
            std::rethrow_exception(errors[i]);
        }
    }
}

} // namespace

void TeamKernels::evaluate(const ops::Job& job, ops::Device device) const {
    const std::vector<Span> shares =
        shares_of(job.outputs, threads, ops::divide_up(ops::block_rows, job.ranges.step));
    in_team(shares, job.first_overflow, [&](int i, std::uint64_t* overflow) {
        ops::Job part = ops::narrowed(job, shares[i]);
        part.first_overflow = overflow;
        op.cpu.evaluate(part, device);
    });
}

void TeamKernels::summarise(const ops::Job& job, ops::Summary summary, ops::Device device) const {
    const std::vector<Span> shares = shares_of(summary.rows, threads, ops::block_rows);
    if (shares.size() == 1) {
        return op.cpu.summarise(job, summary, device);
    }
    std::vector<std::vector<std::uint64_t>> memory;
    const auto blank = [&](Span rows) {
        const std::size_t bytes = op.state_bytes * ops::summary_slots(rows);
        return ops::Summary{memory.emplace_back(bytes / sizeof(std::uint64_t)).data(), rows};
    };
    std::vector<ops::Summary> parts(shares.size());
    std::transform(shares.begin(), shares.end(), parts.begin(), blank);
    in_team(shares, nullptr,
            [&](int i, std::uint64_t* /*unused*/) { op.cpu.summarise(job, parts[i], device); });

    while (parts.size() > 1) {
        ops::Merge last;
        last.parameters = job.parameters;
        last.count = std::min(static_cast<int>(parts.size()), ops::max_merged);
        const auto first = parts.end() - last.count;
        std::copy(first, parts.end(), last.parts);
        last.whole = first == parts.begin() ? summary : blank({first->rows.lo, summary.rows.hi});
        merge(last, device);
        *first = last.whole;
        parts.erase(first + 1, parts.end());
    }
}

void TeamKernels::segments(const ops::SegmentJob& job, ops::Device /*unused*/) const {
    const std::vector<Span> shares =
        shares_of({0, job.shape.segments}, job.folded != nullptr ? 1 : threads, 1);
    in_team(shares, job.first_overflow, [&](int i, std::uint64_t* overflow) {
        ops::SegmentJob part = with_segments(job, shares[i]);
        part.first_overflow = overflow;
        segments_by_stretches(op, part);
    });
}

void compute_in_team(int threads, const ops::Formula& formula, ops::Computed to) {
    const std::vector<Span> shares = shares_of(formula.rows, threads, ops::block_rows);
    in_team(shares, formula.first_fault, [&](int i, std::uint64_t* fault) {
        ops::Formula part = formula;
        part.rows = shares[i];
        part.first_fault = fault;
        const std::int64_t done = part.rows.lo - formula.rows.lo;
        ops::compute_on_cpu(part,
                            {to.values + done, to.valid != nullptr ? to.valid + done : nullptr});
    });
}

} // namespace windrow::codelets
