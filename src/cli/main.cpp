#include "codelets/environment.hpp"
#include "src/cli/options.hpp"
#include "src/cli/process.hpp"
#include "src/runtime/affinity.hpp"

int main(int argc, char** argv) {
    using namespace windrow;
    const codelets::StandardEnvironment standard;
    runtime::untie_from_openmp();
    cli::handle_signals();
    try {
        cli::parse_command_line(argc, argv).run();
        cli::end_if_interrupted();
        return 0;
    } catch (...) {
        const cli::Ending ending = cli::ending_after(std::current_exception());
        cli::notice(ending.message);
        cli::end_if_interrupted();
        return ending.status;
    }
}
