// describe: how files are read, and what their columns hold.
#include <filesystem>

#include "src/cli/commands.hpp"
#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/exec/stream.hpp"
#include "src/io/text/line_writer.hpp"
#include "src/io/text/terminal.hpp"

namespace windrow::cli {
namespace {

using io::Kind;
using io::Role;

constexpr std::array headings{"column", "type",   "count", "missing", "min",
                              "p25",    "median", "p75",   "max",     "notes"};
using Line = std::array<std::string, headings.size()>;
enum Heading { type = 1, count, missing, least, median = 6, most = 8, notes };

constexpr std::size_t widest_text = 32;

std::string notes_on(const io::InputColumn& column) {
    std::vector<std::string> all;
    const auto note = [&](bool holds, const std::string& text) {
        all.insert(all.end(), holds && std::ranges::count(all, text) == 0 ? 1 : 0, text);
    };
    const Kind kind = column.type.kind;
    for (const auto& [file, evidence, request] : column.files) {
        const io::Notation& notation = request.notation;
        const io::NumberEvidence& numbers = evidence.numbers;
        const bool dates = evidence.times.unordered && !evidence.times.misfit;
        note(kind == Kind::number && notation.decimal == ',' && ops::is_float(column.type.type),
             "decimal comma");
        note(kind == Kind::number && !notation.unit.empty(), "in " + notation.unit);
        note(kind == Kind::text && numbers.word.empty() && notation.decimal == 0 &&
                 !numbers.open.empty(),
             "numbers in doubt; say --decimal , or --decimal .");
        note(kind == Kind::text && numbers.any && !numbers.word.empty() && all.empty(),
             evidence.not_numeric.empty() ? numbers.word : evidence.not_numeric);
        note(dates, !notation.date_order
                        ? "dates in doubt; say --day-first, --month-first or --year-first"
                        : std::array{"day first", "month first", "year first"}.at(
                              static_cast<std::size_t>(*notation.date_order)));
    }
    const io::TimeStyle& time = column.type.time;
    note(kind == Kind::time && !time.dates,
         time.origin == io::Origin::wall ? "no offset from UTC" : "with an offset from UTC");
    return fmt::format("{}", fmt::join(all, "; "));
}

// One reading of the whole input.
class Description {
public:
    // Without `values`, a column is numeric only if nothing about that is in doubt.
    Description(const DescribeOptions& options, const io::ReadOptions& read, bool values,
                bool quartiles)
        : input_(options.files, read, {.all_values = values, .keep = true, .needs_values = false},
                 {}) {
        engine::Columns numeric;
        for (const io::InputColumn& column : input_.columns()) {
            const std::size_t index = &column - input_.columns().data();
            if (!shown_.try_emplace(column.field, Shown{index}).second ||
                column.type.kind == Kind::text) {
                continue;
            }
            numeric_.push_back(column.field);
            numeric.push_back({std::to_string(index), column.type.type, column.may_widen});
        }
        engine::Query query{.aggregates = {"count", "min", "max", "p25", "median", "p75"}};
        query.aggregates.resize(quartiles ? query.aggregates.size() : 3);
        engine::StreamOptions setup;
        setup.flag_floats = true;
        setup.memory = options.memory;
        setup.placement.device = runtime::Device::cpu;
        const auto stream = numeric.empty()
                                ? nullptr
                                : engine::make_stream(engine::bind_query(query, numeric), setup,
                                                      std::bind_front(&Description::take, this));
        for (io::Delivery delivery; !delivery.last;) {
            delivery = input_.next(1 << 16);
            tally_.see(delivery.bad);
            dropped_ |= delivery.dropped;
            const Batch numbers = see(delivery.batch);
            stream ? stream->push(numbers, true, delivery.last) : void();
        }
        stream ? stream->finish() : void();
    }

    std::vector<std::string> remarks() const {
        std::vector<std::string> all;
        for (const auto& [manner, files] : input_.manners()) {
            const bool alone = input_.manners().size() == 1 && files == 1;
            all.push_back(fmt::format(
                "{}read as {}",
                alone ? "" : fmt::format("{} file{} ", files, files == 1 ? "" : "s"), manner));
        }
        all.push_back(fmt::format("{} row{}{}", rows_, rows_ == 1 ? "" : "s",
                                  dropped_ ? ", besides titles, comments or totals" : ""));
        tally_.report([&](const std::string& text) { all.push_back(text); });
        return all;
    }

    std::vector<Line> lines() const {
        std::vector<Line> all;
        for (const auto& [field, own] : shown_) {
            const io::InputColumn& column = input_.columns()[own.index];
            Line& line = all.emplace_back(own.line);
            line[0] = column.name;
            line[type] = column.type.kind == Kind::number ? name_of(column.type.type)
                         : column.type.kind == Kind::text ? "text"
                         : column.type.time.dates         ? "date"
                                                          : "time";
            line[count] = std::to_string(own.count);
            line[missing] = std::to_string(rows_ - own.count);
            line[notes] = notes_on(column);
            for (const Heading end : {least, most}) {
                line[end] = column.type.kind == Kind::text
                                ? io::displayed(line[end], widest_text).text
                                : line[end];
            }
        }
        return all;
    }

private:
    struct Shown {
        std::size_t index; // among the input's columns
        std::int64_t count = 0;
        Line line = {};
    };

    // Returns the columns that are for the engine.
    Batch see(const Batch& batch) {
        rows_ += batch.rows;
        for (auto& [field, own] : shown_) {
            const Array& column = batch.columns[own.index];
            for (std::int64_t row = 0; column.strings && row < batch.rows; ++row) {
                if (io::is_present(column, row)) {
                    const std::string_view text = io::text_at(column, row);
                    if (own.count == 0 || text < own.line[least]) {
                        own.line[least] = text;
                    }
                    if (own.count++ == 0 || text > own.line[most]) {
                        own.line[most] = text;
                    }
                }
            }
        }
        Batch numbers{batch.rows, {}};
        for (const std::size_t field : numeric_) {
            numbers.columns.push_back(batch.columns[shown_.at(field).index]);
        }
        return numbers;
    }

    void take(const engine::Results& results) {
        constexpr std::array<int, 6> places{count, least, most, median - 1, median, median + 1};
        const std::size_t each = results.arrays.size() / numeric_.size();
        for (std::size_t i = 0; i < results.arrays.size() && !results.outputs.empty(); ++i) {
            Shown& own = shown_.at(numeric_[i / each]);
            const Array& result = results.arrays[i];
            if (i % each == 0) {
                own.count = *result.as<std::int64_t>();
            } else if (io::is_present(result, 0)) {
                own.line.at(places.at(i % each)) =
                    text_of(result, input_.columns()[own.index].type, i % each > 2);
            }
        }
    }

    // A quartile lies between two values, and more digits of it would say nothing.
    static std::string text_of(const Array& result, const io::ColumnType& of, bool quartile) {
        std::array<char, io::IsoTime::longest + io::shortest_room> text{};
        if (of.kind != Kind::time) {
            return quartile ? fmt::format("{:.12g}", *result.as<double>())
                            : std::string(text.data(), io::write_number(text.data(), result, 0));
        }
        const std::int64_t second = of.time.ticks_per_second;
        const std::int64_t ticks =
            quartile ? std::llround(*result.as<double>() / static_cast<double>(second)) * second
                     : *result.as<std::int64_t>();
        const std::string time(text.data(), io::IsoTime(of.time).write(text.data(), ticks));
        return time.substr(0, of.time.dates ? time.find('T') : time.npos);
    }

    io::Input input_;
    std::map<std::size_t, Shown> shown_; // by field
    std::vector<std::size_t> numeric_;   // fields
    io::BadTally tally_{[](const std::string& /*named*/) {}};
    std::int64_t rows_ = 0;
    bool dropped_ = false;
};

void write_lines(const std::vector<Line>& lines, const io::OutputFile& output, io::Format format) {
    std::vector<io::OutputColumn> columns;
    Batch batch{std::ssize(lines), {}};
    for (std::size_t c = 0; c < headings.size(); ++c) {
        const bool number = c == count || c == missing;
        columns.push_back({headings.at(c), number ? Type::i64 : Type::u32, false,
                           number ? Kind::number : Kind::text});
        Array& array =
            batch.columns.emplace_back(Array::allocate(columns[c].type, batch.rows, !number));
        const auto strings = number ? nullptr : std::make_shared<Strings>();
        array.strings = strings;
        for (std::size_t row = 0; row < lines.size(); ++row) {
            if (number) {
                array.as<std::int64_t>()[row] = std::stoll(lines[row].at(c));
            } else {
                array.as<std::uint32_t>()[row] = strings->add(lines[row].at(c));
                array.validity()[row] = lines[row].at(c).empty() ? 0 : 1;
            }
        }
    }
    const auto writer = io::make_writer(output, format, columns, notice);
    writer->write(batch);
    writer->finish();
}

// For a file that cannot be read at all.
void show_start(const std::string& path, const io::ReadOptions& read) {
    constexpr int shown_lines = 10;
    io::Source source =
        io::decoded(io::decompressed(io::Source(File::open(path))), read.text.encoding);
    std::string_view text = source.peek(1 << 16);
    io::require_text(text, path);
    for (int line = 1; line <= shown_lines && !text.empty(); ++line) {
        const std::string_view own = text.substr(0, text.find_first_of("\r\n"));
        print(fmt::format("{:4}  {}\n", line, io::displayed(own, 100).text));
        text.remove_prefix(io::first_line(text));
    }
}

} // namespace

void run(const DescribeOptions& options) {
    check_overwrites(options.files.empty() ? std::vector<std::string>{"-"} : options.files,
                     options.output.path, {});
    io::OutputFile output(options.output.path);
    const auto runtime = start_runtime(runtime::Device::cpu);
    const runtime::ReuseBuffers reuse(false, options.memory / 8);
    std::vector<std::string> remarks;
    io::ReadOptions read = options.read;
    read.copies_to = io::Format::npy;
    read.types_copies = read.spools = read.text.all_members = true;
    read.memory = options.memory / 8;
    read.notice = [&](const std::string& text) {
        remarks.insert(remarks.end(), std::ranges::count(remarks, text) == 0 ? 1 : 0, text);
    };
    const bool again = std::ranges::all_of(options.files,
                                           [](const std::string& path) {
                                               return std::filesystem::is_regular_file(path);
                                           }) &&
                       !options.files.empty();

    // What stops a query is the very thing to describe, so each attempt asks for less.
    std::optional<Description> found;
    std::optional<Failure> first;
    for (bool values = true, quartiles = true; !found;) {
        try {
            found.emplace(options, read, values, quartiles);
        } catch (const Failure& failure) {
            const bool crowded =
                failure.cause() == Cause::memory && std::exchange(quartiles, false);
            if (!crowded && !first) {
                first = failure;
                remarks.push_back(fmt::format("a query would stop: {}", failure.what()));
            }
            if (!again || (!crowded && failure.cause() != Cause::data)) {
                throw;
            }
            if (crowded) {
                remarks.emplace_back("the quartiles need more than --memory");
            } else if (read.text.bad_rows == io::BadRows::error) {
                read.text.bad_rows = io::BadRows::missing;
            } else if (!std::exchange(values, false)) {
                show_start(options.files[0], read);
                throw Failure(first.value_or(failure));
            }
        }
    }
    const std::vector<std::string> own = found->remarks();
    remarks.insert(remarks.begin(), own.begin(), own.end());
    const io::Format format = options.output.named ? options.output.format : io::Format::table;
    for (const std::string& remark : remarks) {
        format == io::Format::table ? output.file().write(io::displayed(remark).text + "\n")
                                    : notice(remark);
    }
    output.file().write(format == io::Format::table ? "\n" : "");
    write_lines(found->lines(), output, format);
    commit(output);
}

} // namespace windrow::cli
