#include "src/cli/bench_cases.hpp"

#include <set>
#include <sstream>

#include "src/cli/values.hpp"
#include "src/plan/duration.hpp"

namespace windrow::cli {
namespace {

using lab::bench::Case;
using CaseShape = lab::bench::Shape;
using CaseParts = std::vector<std::string>;

// Earlier parts vary faster, so that cases with the same data and results follow each other.
std::vector<CaseParts> combinations_in(const std::string& text) {
    std::vector<CaseParts> all{{}};
    std::istringstream parts(text + ":");
    for (std::string part; std::getline(parts, part, ':');) {
        const std::size_t key_length = part.find('=') + 1;
        std::vector<CaseParts> longer;
        for (const std::string& choice : split_list("a part", {part.substr(key_length)})) {
            for (const CaseParts& start : all) {
                longer.push_back(start);
                longer.back().push_back(part.substr(0, key_length) + choice);
            }
        }
        all = std::move(longer);
    }
    return all;
}

void set_case_width(lab::bench::Work& work, const std::string& text) {
    work.shape = CaseShape::rolling;
    if (text == "all") {
        work.width = ops::endless;
    } else if (std::isalpha(static_cast<unsigned char>(text.back())) == 0) {
        work.width = parse_count("w", text, 1);
    } else {
        const engine::Duration duration = engine::parse_duration("w", text);
        if (duration.months != 0 || duration.days != 0 || !duration.positive()) {
            throw Failure(Cause::usage, "w needs a positive time in hours or less, not '{}'", text);
        }
        work.shape = CaseShape::timed;
        work.width = duration.nanoseconds;
    }
}

// Returns what the part has set.
std::string_view apply_case_part(const std::string& part, lab::bench::Work& work,
                                 std::int64_t& bytes) {
    const std::string value = part.substr(part.find('=') + 1);
    if (const std::optional<Type> type = type_named(part)) {
        work.data.type = *type;
        return "the type";
    }
    if (part.starts_with("w=")) {
        set_case_width(work, value);
        return "the window";
    }
    if (part.starts_with("every=")) {
        work.shape = CaseShape::tumbling;
        work.width = parse_count("every", value, 1);
        return "the window";
    }
    if (part.starts_with("size=")) {
        bytes = parse_case_size("size", value);
        return "the size";
    }
    if (part == "missing" || part == "abcd") {
        (part == "abcd" ? work.data.abcd : work.data.missing) = true;
        return part;
    }
    throw Failure(Cause::usage,
                  "unknown part '{}'; choose from a type, w=WIDTH, every=ROWS, missing, abcd, "
                  "size=SIZE",
                  part);
}

Case case_from(const CaseParts& parts, std::int64_t bytes) {
    if (parts.size() < 2) {
        throw Failure(Cause::usage, "it needs a place and an aggregate, as in cores:sum");
    }
    Case made{fmt::format("{}", fmt::join(parts, ":")),
              parse_choice<lab::bench::Place>("place", parts[0], lab::bench::place_names),
              {}};
    made.work.aggregate =
        parse_choice<lab::bench::Aggregate>("aggregate", parts[1], lab::bench::aggregate_names);
    std::set<std::string_view> given;
    for (std::size_t i = 2; i < parts.size(); ++i) {
        const std::string_view what = apply_case_part(parts[i], made.work, bytes);
        if (!given.insert(what).second) {
            throw Failure(Cause::usage, "it gives {} twice", what);
        }
    }
    lab::bench::Data& data = made.work.data;
    if (data.abcd && !ops::is_float(data.type)) {
        throw Failure(Cause::usage, "abcd needs f32 or f64");
    }
    data.rows = bytes / (data.columns() * ops::size_of(data.type));
    return made;
}

} // namespace

std::vector<std::string> cases_in(Suite suite) {
    if (suite == Suite::basic) {
        return {"cores,gpu,both,resident:sum", "cores,gpu,both,resident:mean,median:w=1000"};
    }
    std::vector<std::string> all;
    for (const char* gaps : {"", ":missing"}) {
        for (const char* text :
             {"cores:sum", "cores:mean:w=1000", "resident:sum,mean,min,max:w=2,32,1024,1e4,1e7,all",
              "resident:mean,max,std:w=1000", "resident:mean:every=10,1e6",
              "resident:sum,min,max:f64,f32,u32", "resident:max:abcd",
              "resident:mean:w=1s:size=1G"}) {
            all.push_back(std::string(text) + gaps);
        }
    }
    return all;
}

std::vector<Case> parse_cases(const std::vector<std::string>& texts, std::int64_t bytes) {
    std::vector<Case> cases;
    for (const std::string& text : texts) {
        try {
            for (const CaseParts& parts : combinations_in(text)) {
                cases.push_back(case_from(parts, bytes));
            }
        } catch (const Failure& failure) {
            throw Failure(Cause::usage, "bad case '{}': {}", text, failure.what());
        }
    }
    return cases;
}

std::int64_t parse_case_size(std::string_view option, const std::string& text) {
    const std::int64_t bytes = parse_size(option, text);
    if (bytes < 1024) {
        throw Failure(Cause::usage, "{} must be at least 1K, not '{}'", option, text);
    }
    return bytes;
}

} // namespace windrow::cli
