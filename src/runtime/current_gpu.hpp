// The calling thread's current GPU, which is the host program's to choose.
#pragma once

#include <cstddef>

namespace windrow::runtime {

// Puts it back when it goes.
class KeepCurrentGpu {
public:
    KeepCurrentGpu();
    ~KeepCurrentGpu();
    KeepCurrentGpu(const KeepCurrentGpu&) = delete;
    KeepCurrentGpu& operator=(const KeepCurrentGpu&) = delete;

private:
    int before_;
};

// The bytes on a GPU's memory node that StarPU has or can still get. Its own count leaves out what
// the host program and other processes have taken.
std::size_t obtainable_memory(unsigned node);

// Waits for the work in a cudaStream_t of that GPU.
void wait_for_stream(int gpu, void* stream);

} // namespace windrow::runtime
