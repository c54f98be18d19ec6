// Finds the columns that the user means among a file's.
#include <charconv>
#include <numeric>

#include "src/io/strings.hpp"
#include "src/io/survey.hpp"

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

bool has_field(const Reader& reader, std::string_view name) {
    return std::ranges::any_of(reader.fields(),
                               [&](const Field& field) { return are_alike(field.name, name); });
}

// From 1, or else 0.
std::size_t position_in(const Reader& reader, const std::string& name) {
    std::size_t position = 0;
    const char* const end = name.data() + name.size();
    return std::from_chars(name.data(), end, position).ptr == end &&
                   position <= reader.fields().size()
               ? position
               : 0;
}

// By exact name, then by position, then ignoring case and surrounding spaces.
std::size_t find_field(const Reader& reader, const std::string& name, Cause blame) {
    const std::vector<Field>& fields = reader.fields();
    for (const bool exact : {true, false}) {
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < fields.size(); ++i) {
            if (exact ? fields[i].name == name : are_alike(fields[i].name, name)) {
                found.resize(fields[i].in_path && exact ? 0 : found.size());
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
        if (const std::size_t position = position_in(reader, name); position > 0) {
            return position - 1;
        }
    }
    const bool readable =
        std::ranges::all_of(fields, [](const Field& field) { return is_utf8(field.name); });
    throw Failure(blame, "{} has no column '{}'; its columns are {}{}", reader.source().name(),
                  shown(name), listed(fields),
                  readable ? "" : fmt::format(". Its header {}", not_utf8));
}

// The fields that have not been chosen.
std::vector<std::size_t> other_fields(const Reader& reader, const InputColumns& choices) {
    std::vector<std::size_t> found(reader.fields().size());
    std::iota(found.begin(), found.end(), 0);
    std::ranges::for_each(choices,
                          [&](const InputColumn& choice) { found[choice.field] = SIZE_MAX; });
    std::erase(found, SIZE_MAX);
    return found;
}

const std::string& why_no_value(const Field& field) {
    return field.evidence.not_numeric.empty() ? field.aside : field.evidence.not_numeric;
}

InputColumn named(const Reader& reader, const std::string& name, Role role) {
    const std::size_t field = find_field(reader, name, Cause::usage);
    const std::string& real = reader.fields()[field].name;
    return {field, role, are_alike(real, name) ? name : real, name};
}

bool has_exactly(const Reader& reader, const std::string& name) {
    return std::ranges::count(reader.fields(), name, &Field::name) > 0;
}

// Why a column that could be numbers is text to this query. A word that is compared with numbers
// is more likely a misspelt name, unless it is a number too.
std::string why_used_as_text(const Reader& reader, const Selection& selection,
                             const InputColumn& choice) {
    const Evidence& evidence = reader.fields()[choice.field].evidence;
    const NumberEvidence& numbers = evidence.numbers;
    if (evidence.stored) {
        return "";
    }
    for (const auto& [name, word] : selection.tested) {
        if (name == choice.name &&
            (!word || (!has_exactly(reader, *word) &&
                       (!numbers.any || numbers.may_be_words ||
                        word->find_first_not_of("+-.0123456789") == word->npos)))) {
            return "it is tested against a word in quotes, so it is text";
        }
    }
    const bool told_apart = selection.identifiers.contains(choice.name);
    if ((told_apart || selection.counted.contains(choice.name)) &&
        (reader.fields()[choice.field].blank || numbers.may_be_words)) {
        return "its cells may be words";
    }
    const bool plain_digits = numbers.mark == 0 && numbers.open.empty() && numbers.unit.empty();
    return told_apart && plain_digits && numbers.lose_as_numbers('.')
               ? "its cells would lose digits as numbers"
               : "";
}

InputColumn text_or_numbers(const Reader& reader, const Selection& selection, InputColumn choice) {
    const Evidence& evidence = reader.fields()[choice.field].evidence;
    std::string why = evidence.not_numeric;
    why = why.empty() ? why_used_as_text(reader, selection, choice) : why;
    if (!why.empty() && !evidence.nested) {
        choice.why_text =
            fmt::format("{}, column '{}': {}", reader.source().name(), shown(choice.name), why);
    }
    return choice;
}

// A time that is not numeric has no other reading. With no column at all, the first counts the
// rows.
void add_named(const Reader& reader, const Selection& selection, const InputColumns& labels,
               InputColumns& choices) {
    for (const std::string& name : selection.named) {
        const bool known = selection.words.contains(name)
                               ? has_exactly(reader, name)
                               : has_field(reader, name) || position_in(reader, name) > 0;
        if (!known || std::ranges::count(choices, name, &InputColumn::name) > 0) {
            continue;
        }
        const InputColumn choice = text_or_numbers(
            reader, selection,
            {find_field(reader, name, Cause::usage), Role::value, name, name, false, true});
        if (choice.why_text.empty() || std::ranges::none_of(labels, [&](const InputColumn& label) {
                return label.role == Role::time && label.name == name;
            })) {
            choices.push_back(choice);
        }
    }
    if (choices.empty() && labels.empty() && !selection.all_values) {
        choices.push_back(text_or_numbers(
            reader, selection, {0, Role::value, reader.fields().at(0).name, "1", false, true}));
    }
}

InputColumn unnamed(const Reader& reader, std::size_t field, Role role) {
    return {field, role, reader.fields()[field].name, reader.fields()[field].name, true};
}

// The keys, the time and the time of day.
InputColumns choose_labels(const Reader& reader, const Selection& selection) {
    InputColumns labels;
    for (const std::string& key : selection.keys) {
        const InputColumn choice = named(reader, key, Role::key);
        if (std::ranges::any_of(
                labels, [&](const InputColumn& other) { return other.field == choice.field; })) {
            throw Failure(Cause::usage, "the key '{}' is given twice", shown(choice.name));
        }
        labels.push_back(choice);
    }
    if (selection.time) {
        const std::size_t comma =
            has_field(reader, *selection.time) ? std::string::npos : selection.time->find(',');
        labels.push_back(named(reader, selection.time->substr(0, comma), Role::time));
        if (comma != std::string::npos) {
            labels.push_back(named(reader, selection.time->substr(comma + 1), Role::clock));
        }
    }
    return labels;
}

} // namespace

InputColumns choose(const Reader& reader, const Selection& selection, bool to_arrow,
                    std::vector<std::string>& skipped) {
    const InputColumns labels = choose_labels(reader, selection);
    const std::vector<std::size_t> others = other_fields(reader, labels);
    if (selection.all_values && others.empty()) {
        throw Failure(Cause::data, "{} has no column besides its keys and time; choose one with -c",
                      reader.source().name());
    }

    InputColumns choices;
    for (const std::string& name : selection.values) {
        const InputColumn choice = named(reader, name, Role::value);
        choices.push_back(selection.takes_text ? text_or_numbers(reader, selection, choice)
                                               : choice);
    }
    for (std::size_t i = 0; selection.all_values && i < others.size(); ++i) {
        const InputColumn choice = unnamed(reader, others[i], Role::value);
        std::string why = why_no_value(reader.fields()[others[i]]);
        why = why.empty() ? why_used_as_text(reader, selection, choice) : why;
        if (why.empty()) {
            choices.push_back(choice);
        } else if (!reader.fields()[others[i]].in_path) {
            skipped.push_back(fmt::format("'{}' ({})", shown(choice.name), why));
        }
    }
    add_named(reader, selection, labels, choices);
    choices.insert(choices.end(), labels.begin(), labels.end());
    const std::optional<ColumnType>& stored = reader.fields().at(0).evidence.stored;
    const bool copy_labels =
        selection.keep && !selection.decodes_labels && to_arrow && stored && stored->arrow.field;
    for (std::size_t i = 0; copy_labels && i < labels.size(); ++i) {
        choices.emplace_back(labels[i]).role = Role::copy;
    }
    for (std::size_t i = 0; selection.keep && i < others.size(); ++i) {
        choices.push_back(unnamed(reader, others[i], Role::copy));
    }
    std::stable_partition(choices.begin(), choices.end(),
                          [](const InputColumn& choice) { return choice.role != Role::clock; });
    return choices;
}

void find_again(Reader& reader, InputColumns& choices, bool copies, const Notice& notice) {
    // In JSON, a position would mean another member in each file.
    const bool json = reader.layout() && reader.layout()->is_json;
    for (InputColumn& choice : choices) {
        choice.sought = json ? choice.name : choice.sought;
        if (!has_field(reader, choice.sought)) {
            reader.borrow({.name = choice.sought, .blank = true});
        }
    }
    for (InputColumn& choice : choices) {
        choice.field = find_field(reader, choice.sought, Cause::data);
    }
    std::vector<Field> extra;
    for (const std::size_t i : other_fields(reader, choices)) {
        if (copies || (!choices.empty() && choices.front().by_default &&
                       why_no_value(reader.fields()[i]).empty())) {
            extra.push_back(reader.fields()[i]);
        }
    }
    if (!extra.empty() && (!json || copies)) {
        notice(fmt::format("skipped in {}, as the first file has no such {}column: {}",
                           reader.source().name(), copies ? "" : "numeric ", listed(extra)));
    }
}

} // namespace windrow::io
