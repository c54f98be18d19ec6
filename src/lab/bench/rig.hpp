// Times windrow through its public API, and keeps data and buffers from one case to the next.
#pragma once

#include "src/lab/bench/buffer.hpp"
#include "src/lab/bench/gpu.hpp"
#include "src/lab/bench/reference.hpp"
#include "src/lab/bench/repeats.hpp"
#include "src/runtime/handle.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::lab::bench {

struct Outcome {
    Timing timing;
    Fault fault;
};

// Needs a StarPU that we own. It keeps that paused except while windrow runs, and then OpenMP has
// no threads, so that neither takes cores from the other.
class Rig {
public:
    Rig();

    // The first of StarPU's; null without one.
    Gpu* gpu() const { return gpu_.get(); }

    // The value columns, back to back in pinned memory, and then any times. They last until the
    // next call of this or of `measure` with other data.
    std::vector<Array> inputs_of(const Work& work);
    // Pinned memory, until the next call of this or of `measure`.
    std::byte* spare(std::int64_t bytes) { return results_.poisoned(bytes).get(); }

    Outcome measure(Place place, const Work& work, const Repeats& repeats);

private:
    struct Run;
    struct OnGpu {
        runtime::Handle values;
        runtime::Handle valid; // may be null
    };
    struct FromCores {
        Work work;
        Array results;
        Fault fault;
    };

    void with_starpu(const std::function<void()>& action);
    void generate(const Data& data);
    Timing time_resident(const Run& run, const Array& results, const Repeats& repeats);

    std::unique_ptr<Gpu> gpu_;
    Buffer values_, validity_, times_, results_;
    Buffer cores_results_{false};
    std::optional<Data> data_;
    std::vector<Array> columns_;
    std::optional<Array> time_column_;
    std::vector<OnGpu> resident_; // the inputs so far needed there
    std::optional<FromCores> from_cores_;
    std::optional<runtime::Pause> pause_; // last, since handles need workers to be released
};

} // namespace windrow::lab::bench
