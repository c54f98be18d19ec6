#include "src/cli/overwrites.hpp"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "src/io/files/output_file.hpp"

namespace windrow::cli {
namespace {

// How each kind of report begins, as a shell pattern. One that changes gets another line, since
// users still have the earlier ones.
constexpr std::array report_heads{
    // --stats
    "{\n  \"rows\": [0-9]*,\n  \"policy\": \"*\",\n  \"simd\": \"*\",\n  \"partition_rows\": *",
    // --trace, for Perfetto
    R"({"displayTimeUnit":"ns","traceEvents":\[)"
    "\n"
    R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"windrow, policy *)",
    // --graph
    "digraph windrow {\n  label=\"windrow, policy *",
    // every chart
    R"(<svg xmlns="http://www.w3.org/2000/svg" width="960" height="*" viewBox="0 0 960 *" )"
    R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#24292f">)"
    "\n<rect *>\n"
    R"(<text x="20" y="28" font-size="16" font-weight="bold">*)",
    // --csv of sweep, bench and bench reduce
    "data,workers,policy,partition,*median_ms,min_ms,max_ms,gb_per_s,cpu_tasks,cuda_tasks,"
    "to_gpu_MB,from_gpu_MB,calibrated,checksum[\n,]*",
    // --calibrate
    "{\n  \"windrow_machine\": *",
    // --runs
    "data,workers,policy,partition,*round,status,ms,*",
    "case,bytes,ms,spread,gb_per_s,mrows_per_s,ratio,ceiling,check\n*",
    "workload,way,transfers,rows,seconds,least_seconds,most_seconds,gb_per_s,check\n*",
};

bool holds_report(const std::string& path) {
    std::array<char, 512> head{};
    std::ifstream(path).read(head.data(), head.size() - 1);
    return std::ranges::any_of(
        report_heads, [&](const char* pattern) { return fnmatch(pattern, head.data(), 0) == 0; });
}

// A file that a run reads or writes.
class Named {
public:
    // `standard` is the descriptor that "-" stands for.
    Named(std::string_view role, const std::string& path, int standard)
        : role(role), path(path), replaced(standard != STDIN_FILENO && !io::is_descriptor(path)),
          exists_((path == "-" ? fstat(standard, &status_) : stat(path.c_str(), &status_)) == 0) {}

    bool has_content() const { return S_ISREG(status_.st_mode) && status_.st_size > 0; }

    // Terminals, pipes and devices keep nothing that could be lost.
    bool is_same_file(const Named& other) const {
        if (exists_ || other.exists_) {
            return S_ISREG(status_.st_mode) && status_.st_dev == other.status_.st_dev &&
                   status_.st_ino == other.status_.st_ino;
        }
        return io::follow_links(path) == io::follow_links(other.path);
    }

    // For a message about two that are the same file.
    std::string shared_name(const Named& other) const {
        return path != "-" ? path : other.path != "-" ? other.path : "the file on standard input";
    }

    std::string_view role;
    std::string path;
    bool replaced; // when it is written; a descriptor's file is added to

private:
    struct stat status_ {};
    bool exists_;
};

void check_output(const Named& output, const std::vector<Named>& inputs, bool has_first) {
    if (has_first && output.replaced && output.is_same_file(inputs.front())) {
        return;
    }
    for (const Named& input : inputs) {
        if (!input.is_same_file(output)) {
            continue;
        }
        if (!output.replaced) {
            throw Failure(Cause::usage,
                          "the output goes into an input, {}; send it to another file",
                          input.shared_name(output));
        }
        throw Failure(Cause::usage,
                      "-o would replace the input {} and lose some of it; name another file. Only "
                      "rolling --keep may replace its first input, if it leaves out no line and "
                      "that is not JSON",
                      output.path);
    }
}

void check_apart(const Named& other, const Named& report) {
    if (other.is_same_file(report)) {
        throw Failure(Cause::usage, "{} and {} both name {}", other.role, report.role, report.path);
    }
}

} // namespace

bool copies_first_input(const AggregateOptions& options) {
    const bool from_standard_input = options.files.empty() || options.files.front() == "-";
    const bool leaves_lines_out = options.query.window.step > 1 || options.query.where ||
                                  options.query.having || options.drop_late ||
                                  options.read.text.bad_rows != io::BadRows::error ||
                                  !options.read.text.comment.value_or("").empty() ||
                                  (from_standard_input && lseek(STDIN_FILENO, 0, SEEK_CUR) > 0);
    return options.selection.keep && !leaves_lines_out;
}

void refuse_replacing_first(const AggregateOptions& options) {
    const Named first("the input", options.files.empty() ? "-" : options.files.front(),
                      STDIN_FILENO);
    check_output({"-o", options.output.path, STDOUT_FILENO}, {first}, false);
}

void check_overwrites(const std::vector<std::string>& inputs, const std::string& output,
                      const std::vector<ReportOption>& reports, bool has_first) {
    std::vector<Named> read;
    read.reserve(inputs.size());
    for (const std::string& path : inputs) {
        read.emplace_back("the input", path, STDIN_FILENO);
    }
    std::vector<Named> written{{output == "-" ? "standard output" : "-o", output, STDOUT_FILENO}};
    check_output(written.front(), read, has_first);
    for (const auto& [option, path] : reports) {
        if (!path || *path == "-") {
            continue;
        }
        const Named report(option, *path, STDOUT_FILENO);
        for (const Named& input : read) {
            check_apart(input, report);
        }
        for (const Named& other : written) {
            if (other.replaced || report.replaced) {
                check_apart(other, report);
            }
        }
        if (report.replaced && report.has_content() && !holds_report(*path)) {
            throw Failure(Cause::usage,
                          "{} would replace {}, which is not a report of windrow's; name another "
                          "file, or remove that one",
                          option, *path);
        }
        written.push_back(report);
    }
}

} // namespace windrow::cli
