#include "src/cli/text_options.hpp"

#include <cctype>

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

void add_text_options(Options& options, io::ReadOptions& to) {
    to.notice = notice_once;
    io::TextOptions& text = to.text;
    options.group("Text input (all detected by default)");
    options.value("--delimiter", "SIGN",
                  "Between fields: a sign, 'tab', or 'space' for aligned columns",
                  [&](const std::string& given) { text.delimiter = parse_delimiter(given); });
    options.value("--decimal", "SIGN",
                  "The decimal mark, '.' or ','; the other one groups thousands",
                  [&](const std::string& given) { text.decimal = parse_decimal(given); });
    options.list("--na", "A,B", "More markers of missing values and keys, such as -999",
                 text.missing);
    options.value("--skip", "N",
                  "Lines before the header, or before the first row if there is none",
                  [&](const std::string& given) { text.skip = parse_count("--skip", given, 0); });
    auto* const header =
        options.flag("--header", "The first row names the columns", [&] { text.header = true; });
    options.flag("--no-header", "The first row is data", [&] { text.header = false; })
        ->excludes(header);
    options.flag("--no-footer", "The last rows are data, even if they look like totals or notes",
                 [&] { text.footer = false; });
    options.value("--time-format", "FORMAT", "As for strptime, such as '%d.%m.%Y %H:%M'",
                  [&](const std::string& given) { text.time_format = given; });
    auto* const day =
        options.flag("--day-first", "01/02/2031 is 1 February", [&] { text.day_first = true; });
    options.flag("--month-first", "01/02/2031 is 2 January", [&] { text.day_first = false; })
        ->excludes(day);
}

} // namespace windrow::cli
