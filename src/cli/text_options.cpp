#include "src/cli/text_options.hpp"

#include <cctype>
#include <set>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "src/cli/process.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {
namespace {

char parse_delimiter(const std::string& text) {
    for (const auto& [name, mark] : {std::pair{"tab", '\t'},
                                     {"\\t", '\t'},
                                     {"space", ' '},
                                     {"comma", ','},
                                     {"semicolon", ';'},
                                     {"pipe", '|'}}) {
        if (text == name) {
            return mark;
        }
    }
    if (text.size() != 1 || static_cast<unsigned char>(text[0]) > 0x7f ||
        std::isalnum(text[0]) != 0 || text.find_first_of("\"\r\n") != std::string::npos) {
        throw Failure(Cause::usage,
                      "--delimiter must be 'tab', 'space' or one ASCII sign other than a quote, "
                      "not '{}'",
                      text);
    }
    return text[0];
}

char parse_decimal(const std::string& text) {
    if (text == "," || text == "comma") {
        return ',';
    }
    if (text == "." || text == "point" || text == "dot") {
        return '.';
    }
    throw Failure(Cause::usage, "--decimal must be '.' or ',', not '{}'", text);
}

} // namespace

void add_text_options(CLI::App& command, io::ReadOptions& to) {
    const std::string group = "Text input (all detected by default)";
    // A file may be opened and read more than once.
    to.notice = [told = std::make_shared<std::set<std::string>>()](const std::string& message) {
        if (told->insert(message).second) {
            notice(message);
        }
    };
    io::TextOptions& text = to.text;
    const auto value = [&](const char* name, const char* shape, const char* help,
                           const std::function<void(const std::string&)>& set) {
        return command.add_option_function(name, set, help)->option_text(shape)->group(group);
    };
    const auto flag = [&](const char* name, const char* help, std::optional<bool>& target,
                          bool meaning) {
        const auto set = [&target, meaning] { target = meaning; };
        return command.add_flag_callback(name, set, help)->group(group);
    };

    value("--delimiter", "SIGN", "Between fields: a sign, 'tab', or 'space' for aligned columns",
          [&](const std::string& given) { text.delimiter = parse_delimiter(given); });
    value("--decimal", "SIGN", "The decimal mark, '.' or ','; the other one groups thousands",
          [&](const std::string& given) { text.decimal = parse_decimal(given); });
    command
        .add_option_function<std::vector<std::string>>(
            "--na",
            [&](const std::vector<std::string>& lists) {
                text.missing = split_list("--na", lists);
            },
            "More markers of missing values and keys, such as -999")
        ->allow_extra_args(false)
        ->option_text("A,B")
        ->group(group);
    value("--skip", "N", "Lines before the header, or before the first row if there is none",
          [&](const std::string& given) { text.skip = parse_count("--skip", given, 0); });
    auto* const header = flag("--header", "The first row names the columns", text.header, true);
    flag("--no-header", "The first row is data", text.header, false)->excludes(header);
    command
        .add_flag_callback(
            "--no-footer", [&] { text.footer = false; },
            "The last rows are data, even if they look like totals or notes")
        ->group(group);
    value("--time-format", "FORMAT", "As for strptime, such as '%d.%m.%Y %H:%M'",
          [&](const std::string& given) { text.time_format = given; });
    auto* const day = flag("--day-first", "01/02/2031 is 1 February", text.day_first, true);
    flag("--month-first", "01/02/2031 is 2 January", text.day_first, false)->excludes(day);
}

} // namespace windrow::cli
