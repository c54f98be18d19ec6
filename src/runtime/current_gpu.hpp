// The calling thread's current GPU, which is the host program's to choose.
#pragma once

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

// Waits for the work in a cudaStream_t of that GPU.
void wait_for_stream(int gpu, void* stream);

} // namespace windrow::runtime
