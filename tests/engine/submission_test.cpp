// Groups of tasks that are waited for as one.
#include "src/exec/submission.hpp"

#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

// StarPU crashes if it is stopped while another thread unregisters a handle.
TEST(Submissions, ReleaseTheHandlesOfTheirStepsBeforeTheyEnd) {
    for (const bool throws : {false, true}) {
        runtime::Handle handle = runtime::temporary_vector(1, 1);
        const std::weak_ptr watched = handle;
        const auto submission = engine::Submission::make({});
        std::function<void()> end_step;
        submission->nest([&](engine::Submission& step) { end_step = step.hold(); },
                         [throws, handle = std::move(handle)](bool /*succeeded*/) {
                             if (throws) {
                                 throw std::bad_alloc();
                             }
                         });
        bool released = false;
        submission->seal(
            [&](const engine::Submission& /*ended*/) { released = watched.expired(); });
        EXPECT_FALSE(watched.expired());
        end_step();
        submission->wait();
        EXPECT_TRUE(released);
        EXPECT_EQ(submission->failure().has_value(), throws);
    }
}

} // namespace
} // namespace windrow::test
