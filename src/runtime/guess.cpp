#include "src/runtime/guess.hpp"

#include "codelets/codelet.hpp"

namespace windrow::runtime {

std::optional<Guess> guess_for(starpu_task& task) {
    if (!codelets::takes_arguments(*task.cl)) {
        return std::nullopt;
    }
    return Guess{codelets::footprint_of(&task),
                 codelets::effort_of(*static_cast<const codelets::Arguments*>(task.cl_arg))};
}

} // namespace windrow::runtime
