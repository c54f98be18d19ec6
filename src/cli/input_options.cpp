#include "src/cli/input_options.hpp"

#include <cctype>
#include <filesystem>

#include "src/cli/process.hpp"
#include "src/cli/values.hpp"
#include "src/io/folder.hpp"
#include "src/io/strings.hpp"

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

void add_text_options(Options& options, io::ReadOptions& to) {
    io::TextOptions& text = to.text;
    options.group("Text input (all detected by default)");
    options.flag("--strict",
                 "Guess nothing: a header, then rows; commas, decimal points and ISO 8601",
                 [&] { text.strict = true; });
    options.value("--encoding", "NAME",
                  "Any that iconv knows; default: UTF-8, or by the byte order mark",
                  [&](const std::string& name) {
                      const io::Converter known(name, "UTF-8");
                      text.encoding = name;
                  });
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
    auto* const footer = options.value(
        "--footer", "N", "The last N rows are not data; blank lines do not count",
        [&](const std::string& given) { text.footer = parse_count("--footer", given, 0); });
    options
        .flag("--no-footer", "All rows are data, even if they look like totals or notes",
              [&] { text.footer = 0; })
        ->excludes(footer);
    options.flag("--skip-totals", "Leave out every row that is labelled as a total or an average",
                 [&] { text.skip_totals = true; });
    options.value("--comment", "SIGN", "Lines that start with this are not data; 'none' if all are",
                  [&](const std::string& given) { text.comment = given == "none" ? "" : given; });
    options.value("--blank-lines", "WHAT",
                  "In a file of one column: skip, or missing for a missing value",
                  [&](const std::string& given) {
                      text.blank_lines =
                          parse_choice<io::BlankLines>("--blank-lines", given, {"skip", "missing"});
                  });
    options.value("--time-format", "FORMAT", "As for strptime, such as '%d.%m.%Y %H:%M'",
                  [&](const std::string& given) { text.time_format = given; });
    auto* const day = options.flag("--day-first", "01/02/03 is 1 February 2003",
                                   [&] { text.date_order = io::DateOrder::day_first; });
    auto* const month = options
                            .flag("--month-first", "01/02/03 is 2 January 2003",
                                  [&] { text.date_order = io::DateOrder::month_first; })
                            ->excludes(day);
    options
        .flag("--year-first", "01/02/03 is 3 February 2001",
              [&] { text.date_order = io::DateOrder::year_first; })
        ->excludes(day)
        ->excludes(month);
}

} // namespace

void add_input(Options& options, std::vector<std::string>& files, io::ReadOptions& to) {
    to.notice = notice_once;
    options.command()
        .add_option(
            "FILE", files,
            "CSV, JSON Lines, NPY, Parquet, Arrow or raw files, or folders of them, read as "
            "one table; default: standard input")
        ->option_text("...");
    options.group("Input");
    options.value("--from", "FORMAT",
                  "csv, tsv, jsonl, npy, bin, parquet or arrow; default: by extension and content",
                  [&](const std::string& name) {
                      to.format = io::format_named(name);
                      if (to.format == io::Format::table) {
                          throw Failure(Cause::usage,
                                        "a table is read as text; say --delimiter space");
                      }
                  });
    options.value("--type", "TYPE",
                  "i32, u32, i64, u64, f32 or f64: of a raw file, or forced on text",
                  [&](const std::string& text) { to.type = parse_type(text); });
    options.value(
        "--bad-rows", "ACTION",
        "For a row that cannot be read: error (default), skip, or missing for its bad cells",
        [&](const std::string& text) {
            to.text.bad_rows =
                parse_choice<io::BadRows>("--bad-rows", text, {"error", "skip", "missing"});
        });
    options.value("--file-column", "NAME", "A text column that holds each row's file",
                  [&](const std::string& name) { to.file_column = name; });
    add_text_options(options, to);
}

void list_folders(std::vector<std::string>& files, io::ReadOptions& to) {
    for (const std::string& path : std::exchange(files, {})) {
        std::error_code error; // opening it says more
        const bool folder = path != "-" && std::filesystem::is_directory(path, error);
        std::ranges::move(folder ? io::data_files(path, to.notice) : std::vector{path},
                          std::back_inserter(files));
        to.has_folders |= folder;
    }
}

} // namespace windrow::cli
