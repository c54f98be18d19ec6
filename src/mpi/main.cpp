#include "codelets/environment.hpp"
#include "src/cli/process.hpp"
#include "src/mpi/aggregate.hpp"
#include "src/mpi/host.hpp"
#include "src/runtime/affinity.hpp"

int main(int argc, char** argv) {
    using namespace windrow;
    const codelets::StandardEnvironment standard;
    runtime::untie_from_openmp();
    mpi::undo_default_binding();
    const mpi::World world;
    cli::handle_signals();
    if (!world.leads()) {
        cli::leave_notices_to_others();
    }
    world.guard([&] {
        mpi::share_host(world);
        const cli::CommandLine line = cli::parse_command_line(argc, argv, cli::Program::on_ranks);
        if (line.aggregate) {
            mpi::run(world, *line.aggregate);
        } else if (world.leads()) {
            line.run();
        }
    });
    return 0;
}
