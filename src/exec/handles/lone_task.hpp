// A whole query as one task, which another program inserts itself.
#pragma once

#include "src/exec/handles/chunks.hpp"

namespace windrow::engine {

// Destroying it waits for the tasks that were made from it.
class LoneTask final : private codelets::FailureSink {
public:
    explicit LoneTask(const std::vector<HandleWork>& work);
    ~LoneTask();
    LoneTask(const LoneTask&) = delete;
    LoneTask& operator=(const LoneTask&) = delete;

    starpu_codelet& codelet() const;
    std::span<codelets::Arguments> arguments() { return arguments_; }
    std::vector<starpu_data_descr>& buffers() { return buffers_; }

    // Waits for those tasks, and throws if a kernel failed or the last one overflowed.
    void wait() const;

private:
    void fail(const char* reason) noexcept override;

    std::string name_;
    Buffers handles_;
    std::vector<codelets::Arguments> arguments_; // for each measure
    std::vector<starpu_data_descr> buffers_;
    runtime::Handle faults_; // every task writes it, so waiting on it waits for them
    mutable std::mutex mutex_;
    mutable std::optional<Failure> failure_; // since the last wait
};

} // namespace windrow::engine
