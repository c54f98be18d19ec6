// What only the executable may do: print messages, handle signals and own the runtime.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "src/io/files/output_file.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::cli {

// To standard output.
void print(const std::string& text);

// One line on standard error, after "windrow: ". Nothing for an empty message.
void notice(const std::string& message);
// The same, unless it has been said before: a file may be opened and read more than once.
void notice_once(const std::string& message);
// Makes notice_once() silent, where another process says the same.
void leave_notices_to_others();
// What it has not said since then, or since the last call.
std::vector<std::string> take_unsaid_notices();

struct Ending {
    int status;
    std::string message;
};
// How the process should end, now that this has been thrown.
Ending ending_after(const std::exception_ptr& thrown);

// Turns a closed pipe and a file size limit into errors of write(), and makes an interrupt delete
// unfinished output files.
void handle_signals();

// From now on the first SIGINT or SIGTERM only ends the input, if that is a pipe.
void finish_on_interrupt();
bool was_interrupted();
// Ends the process by that signal, if there was one.
void end_if_interrupted();

// Sends a draft to the disk while it grows, so that little is left for the sync of its commit.
std::jthread write_back(const io::OutputFile& output);
// An interrupt waits until this is done, so that it cannot leave a file half old and half new.
void commit(io::OutputFile& file);

// Keeps the memory that malloc holds in reserve small beside a budget of `bytes`.
void suit_allocator(std::int64_t bytes);

// StarPU aborts on any of its many variables that it cannot parse. Runtime checks the usual ones;
// this ends the process with status 2 for the others, after StarPU's own message. Unless `device`
// or `workers` speak of GPUs, it hides them from the process for good.
std::unique_ptr<runtime::Runtime> start_runtime(runtime::Device device,
                                                const runtime::Workers& workers = {});

// Starts the GPUs too, if there are any that work. Otherwise `why_not` says what is wrong.
std::unique_ptr<runtime::Runtime> start_everything(std::string& why_not);

} // namespace windrow::cli
