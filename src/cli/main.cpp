#include "src/cli/commands.hpp"
#include "src/cli/process.hpp"
#include "src/io/output_file.hpp"

namespace windrow::cli {

void run(const Text& text) { io::OutputFile("-").file().write(text.text); }

} // namespace windrow::cli

int main(int argc, char** argv) {
    using namespace windrow;
    cli::handle_signals();
    try {
        cli::parse_command_line(argc, argv)();
        return 0;
    } catch (const io::OutputClosed&) {
        return 0;
    } catch (const Failure& failure) {
        cli::notice(failure.what() +
                    std::string(failure.cause() == Cause::memory ? "; raise --memory" : ""));
        return failure.cause() == Cause::usage ? 2 : 1;
    } catch (const std::bad_alloc&) {
        cli::notice("out of memory");
    } catch (const std::exception& error) {
        cli::notice(error.what());
    }
    return 1;
}
