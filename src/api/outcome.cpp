#include "src/api/outcome.hpp"

namespace windrow::api {

void check_outcome(starpu_data_handle_t outcome, const std::vector<engine::HandleColumn>& columns) {
    const starpu_data_interface_id kind = starpu_data_get_interface_id(outcome);
    if ((kind != STARPU_VARIABLE_INTERFACE_ID && kind != STARPU_VECTOR_INTERFACE_ID) ||
        starpu_data_get_size(outcome) != sizeof(windrow_outcome)) {
        throw Failure(Cause::handle, "the outcome is not a variable or vector handle of {} bytes",
                      sizeof(windrow_outcome));
    }
    engine::check_usable(outcome, "the outcome");
    engine::check_distinct(columns, {{{outcome}, {}}});
}

std::shared_ptr<engine::Submission>
submit_with_outcome(const SubmitJob& submit, starpu_data_handle_t outcome,
                    const std::shared_ptr<std::int64_t>& result_rows,
                    const engine::Placement& placement, engine::Submission::Callback when_done) {
    auto whole = engine::Submission::make(placement);
    submit([&whole = *whole, done = whole->hold()](const engine::Submission& job) {
        if (const std::optional<Failure> failure = job.failure()) {
            whole.record(*failure, 0);
        }
        done();
    });
    const engine::Buffers written{{runtime::borrowed(outcome), STARPU_W}};
    whole->acquire(written, STARPU_MAIN_RAM);
    whole->show_to_starpu();
    whole->seal([=, when_done = std::move(when_done)](const engine::Submission& ended) {
        const windrow_outcome found{status_of(ended.failure()), *result_rows};
        std::memcpy(starpu_data_handle_to_pointer(outcome, STARPU_MAIN_RAM), &found, sizeof found);
        engine::Submission::release(written, STARPU_MAIN_RAM);
        if (when_done) {
            when_done(ended);
        }
    });
    return whole;
}

} // namespace windrow::api
