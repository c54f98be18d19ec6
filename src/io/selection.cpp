#include "src/io/selection.hpp"

#include <charconv>

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

std::string listed(const std::vector<Field>& fields) {
    constexpr std::size_t most = 40;
    std::string text;
    for (std::size_t i = 0; i < std::min(fields.size(), most); ++i) {
        text += (i > 0 ? ", " : "") + shown(fields[i].name);
    }
    return fields.size() > most ? fmt::format("{} and {} more", text, fields.size() - most) : text;
}

// By exact name, then by position, then ignoring case and surrounding spaces.
std::size_t find_field(const Reader& reader, const std::string& name, Cause blame) {
    const std::vector<Field>& fields = reader.fields();
    std::size_t position = 0;
    const bool numbered = std::from_chars(name.data(), name.data() + name.size(), position).ptr ==
                          name.data() + name.size();
    for (const bool exact : {true, false}) {
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < fields.size(); ++i) {
            if (exact ? fields[i].name == name
                      : equal_ignoring_case(trimmed(fields[i].name), trimmed(name))) {
                found.push_back(i);
            }
        }
        if (found.size() > 1) {
            throw Failure(blame,
                          "columns {} and {} of {} are both named '{}'; give a position instead",
                          found[0] + 1, found[1] + 1, reader.source().name(), shown(name));
        }
        if (!found.empty()) {
            return found[0];
        }
        if (numbered && position >= 1 && position <= fields.size()) {
            return position - 1;
        }
    }
    throw Failure(blame, "{} has no column '{}'; its columns are {}", reader.source().name(),
                  shown(name), listed(fields));
}

// The fields that `used` has in no role.
std::vector<std::size_t> other_fields(const Reader& reader, const std::vector<Request>& used) {
    std::vector<bool> taken(reader.fields().size());
    for (const Request& request : used) {
        taken[request.field] = true;
    }
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < taken.size(); ++i) {
        if (!taken[i]) {
            found.push_back(i);
        }
    }
    return found;
}

std::vector<std::size_t> numeric_among(const Reader& reader, std::vector<std::size_t> fields) {
    std::erase_if(fields, [&](std::size_t i) { return !reader.fields()[i].not_numeric.empty(); });
    return fields;
}

std::vector<std::size_t> default_fields(Reader& reader, const std::vector<std::size_t>& candidates,
                                        const Notice& notice) {
    reader.survey(numeric_among(reader, candidates));
    std::vector<std::string> skipped;
    for (const std::size_t i : candidates) {
        if (const Field& field = reader.fields()[i]; !field.not_numeric.empty()) {
            skipped.push_back(fmt::format("'{}' ({})", shown(field.name), field.not_numeric));
        }
    }
    if (candidates.empty()) {
        throw Failure(Cause::data, "{} has no column besides its keys and time; choose one with -c",
                      reader.source().name());
    }
    if (skipped.size() == candidates.size()) {
        throw Failure(Cause::data, "{} has no numeric column: {}", reader.source().name(),
                      fmt::join(skipped, ", "));
    }
    if (!skipped.empty()) {
        notice(fmt::format("skipped as not numeric: {}", fmt::join(skipped, ", ")));
    }
    return numeric_among(reader, candidates);
}

Choice named(const Reader& reader, const std::string& name, Role role) {
    const std::size_t field = find_field(reader, name, Cause::usage);
    const std::string& real = reader.fields()[field].name;
    return {{field, role}, equal_ignoring_case(trimmed(real), trimmed(name)) ? name : real, name};
}

Choice unnamed(const Reader& reader, std::size_t field, Role role) {
    return {{field, role}, reader.fields()[field].name, reader.fields()[field].name, true};
}

} // namespace

std::vector<Choice> choose(Reader& reader, const Selection& selection, const Notice& notice) {
    std::vector<Choice> labels;
    for (const std::string& key : selection.keys) {
        labels.push_back(named(reader, key, Role::key));
    }
    if (selection.time) {
        labels.push_back(named(reader, *selection.time, Role::time));
    }
    std::vector<Request> used;
    for (const Choice& label : labels) {
        if (label.request.role == Role::key &&
            std::any_of(used.begin(), used.end(),
                        [&](Request other) { return other.field == label.request.field; })) {
            throw Failure(Cause::usage, "the key '{}' is given twice", shown(label.name));
        }
        used.push_back(label.request);
    }
    const std::vector<std::size_t> others = other_fields(reader, used);

    std::vector<Choice> choices;
    for (const std::string& name : selection.values) {
        choices.push_back(named(reader, name, Role::value));
    }
    if (selection.all_values) {
        for (const std::size_t field : default_fields(reader, others, notice)) {
            choices.push_back(unnamed(reader, field, Role::value));
        }
    }
    for (const auto* const names : {&selection.named, &selection.perhaps_named}) {
        for (const std::string& name : *names) {
            const auto is_it = [&](const Field& field) {
                return equal_ignoring_case(trimmed(field.name), trimmed(name));
            };
            if (std::none_of(choices.begin(), choices.end(),
                             [&](const Choice& other) { return other.name == name; }) &&
                (names == &selection.named ||
                 std::any_of(reader.fields().begin(), reader.fields().end(), is_it))) {
                choices.push_back(
                    {{find_field(reader, name, Cause::usage)}, name, name, false, true});
            }
        }
    }
    if (choices.empty() && labels.empty()) {
        throw Failure(Cause::usage, "the expressions use no column, so they have no rows");
    }
    choices.insert(choices.end(), labels.begin(), labels.end());
    for (std::size_t i = 0; selection.keep && i < others.size(); ++i) {
        choices.push_back(unnamed(reader, others[i], Role::copy));
    }
    return choices;
}

std::vector<Request> find_again(const Reader& reader, const std::vector<Choice>& choices,
                                const Notice& notice) {
    std::vector<Request> requests;
    requests.reserve(choices.size());
    for (const Choice& choice : choices) {
        requests.push_back({find_field(reader, choice.sought, Cause::data), choice.request.role});
    }
    const bool copies = choices.back().request.role == Role::copy;
    if (copies || choices.front().by_default) {
        const std::vector<std::size_t> others = other_fields(reader, requests);
        std::vector<Field> extra;
        for (const std::size_t i : copies ? others : numeric_among(reader, others)) {
            extra.push_back(reader.fields()[i]);
        }
        if (!extra.empty()) {
            notice(fmt::format("skipped in {}, as the first file has no such {}column: {}",
                               reader.source().name(), copies ? "" : "numeric ", listed(extra)));
        }
    }
    return requests;
}

} // namespace windrow::io
