#include "src/io/input.hpp"

#include <charconv>
#include <filesystem>
#include <utility>

#include "src/io/open.hpp"
#include "src/io/text.hpp"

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

std::vector<std::size_t> numeric_fields(const Reader& reader) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < reader.fields().size(); ++i) {
        if (reader.fields()[i].not_numeric.empty()) {
            found.push_back(i);
        }
    }
    return found;
}

std::vector<std::size_t> default_fields(Reader& reader, const Input::Notice& notice) {
    reader.survey(numeric_fields(reader));
    std::vector<std::string> skipped;
    for (const Field& field : reader.fields()) {
        if (!field.not_numeric.empty()) {
            skipped.push_back(fmt::format("'{}' ({})", shown(field.name), field.not_numeric));
        }
    }
    if (skipped.size() == reader.fields().size()) {
        throw Failure(Cause::data, "{} has no numeric column: {}", reader.source().name(),
                      fmt::join(skipped, ", "));
    }
    if (!skipped.empty()) {
        notice(fmt::format("skipped as not numeric: {}", fmt::join(skipped, ", ")));
    }
    return numeric_fields(reader);
}

void name_extra_fields(const Reader& reader, const std::vector<std::size_t>& used,
                       const Input::Notice& notice) {
    std::vector<Field> extra;
    for (const std::size_t i : numeric_fields(reader)) {
        if (std::find(used.begin(), used.end(), i) == used.end()) {
            extra.push_back(reader.fields()[i]);
        }
    }
    if (!extra.empty()) {
        notice(fmt::format("skipped in {}, as the first file has no such numeric column: {}",
                           reader.source().name(), listed(extra)));
    }
}

} // namespace

Input::Input(std::vector<std::string> paths, ReadOptions options,
             const std::vector<std::string>& columns, const Notice& notice)
    : options_(options) {
    if (paths.empty()) {
        paths.emplace_back("-");
    }
    if (std::count(paths.begin(), paths.end(), "-") > 1) {
        throw Failure(Cause::usage, "standard input ('-') is named twice");
    }
    for (const std::string& path : paths) {
        Part& part = parts_.emplace_back(Part{path, open_reader(path, options_), {}});
        const std::vector<Field>& fields = part.reader->fields();
        if (parts_.size() > 1) {
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                const std::string& name = columns.empty() ? columns_[i].name : columns[i];
                part.fields.push_back(find_field(*part.reader, name, Cause::data));
            }
            if (columns.empty()) {
                name_extra_fields(*part.reader, part.fields, notice);
            }
        } else if (columns.empty()) {
            part.fields = default_fields(*part.reader, notice);
        } else {
            for (const std::string& name : columns) {
                part.fields.push_back(find_field(*part.reader, name, Cause::usage));
            }
        }
        part.reader->survey(part.fields);
        for (std::size_t i = columns_.size(); i < part.fields.size(); ++i) {
            Field& column = columns_.emplace_back(fields[part.fields[i]]);
            if (!columns.empty() &&
                equal_ignoring_case(trimmed(column.name), trimmed(columns[i]))) {
                column.name = columns[i];
            }
        }
        add(part);
    }
}

// Widens the columns so that they also hold the values of `part`.
void Input::add(Part& part) {
    const Reader& reader = *part.reader;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        const Field& field = reader.fields()[part.fields[i]];
        if (!field.not_numeric.empty()) {
            throw Failure(Cause::data, "{}, column '{}': {}", reader.source().name(),
                          shown(field.name), field.not_numeric);
        }
        Field& column = columns_[i];
        column.values = column.values.joined(field.values);
        column.may_widen =
            (column.may_widen || field.may_widen) && !ops::is_float(column.values.type);
        column.nullable |= field.nullable;
    }
    rows_ = rows_ && reader.rows() ? std::optional(*rows_ + *reader.rows()) : std::nullopt;
    if (parts_.size() > 1 && part.path != "-" && std::filesystem::is_regular_file(part.path)) {
        part.reader.reset();
    }
}

Delivery Input::next(std::int64_t batch_rows) {
    Part& part = parts_.at(current_);
    if (!std::exchange(begun_, true)) {
        part.reader = part.reader ? std::move(part.reader) : open_reader(part.path, options_);
        if (*std::max_element(part.fields.begin(), part.fields.end()) >=
            part.reader->fields().size()) {
            throw Failure(Cause::data, "{} changed while it was waiting to be read", part.path);
        }
        std::vector<Request> requests;
        for (const std::size_t field : part.fields) {
            requests.push_back({field});
        }
        part.reader->select(requests, batch_rows);
    }
    Delivery delivery = part.reader->next();
    for (std::size_t i = 0; i < delivery.batch.columns.size(); ++i) {
        Array& array = delivery.batch.columns[i];
        ValueType& values = columns_[i].values;
        values = values.joined(part.reader->fields()[part.fields[i]].values);
        array = converted(array, delivery.batch.rows, values.type);
    }
    if (delivery.last && current_ + 1 < parts_.size()) {
        part.reader.reset();
        ++current_;
        begun_ = delivery.last = false;
    }
    return delivery;
}

bool Input::is_live() const { return begun_ && !parts_.at(current_).reader->source().is_file(); }

void Input::wait() const {
    if (is_live()) {
        parts_.at(current_).reader->source().wait();
    }
}

} // namespace windrow::io
