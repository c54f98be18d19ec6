#include "src/io/path_columns.hpp"

#include <filesystem>
#include <map>

#include "src/io/text/column_parser.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::io {
namespace {

using Partitions = std::vector<std::pair<std::string, std::optional<std::string>>>;

std::string percent_decoded(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        std::uint8_t byte = text[0];
        const bool coded = text.size() > 2 && text[0] == '%' &&
                           std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
        plain += coded ? static_cast<char>(byte) : text[0];
        text.remove_prefix(coded ? 3 : 1);
    }
    return plain;
}

Partitions partitions_in(const std::string& path) {
    Partitions found;
    for (const std::filesystem::path& folder : std::filesystem::path(path).parent_path()) {
        const std::string_view name = folder.native();
        if (const std::size_t sign = name.find('='); sign != name.npos && sign > 0) {
            const std::string_view value = name.substr(sign + 1);
            found.emplace_back(percent_decoded(name.substr(0, sign)),
                               value == "__HIVE_DEFAULT_PARTITION__"
                                   ? std::nullopt
                                   : std::optional(percent_decoded(value)));
        }
    }
    return found;
}

class PathReader final : public Reader {
public:
    PathReader(std::unique_ptr<Reader> own, std::vector<Field> added,
               std::vector<std::optional<std::string>> values, const Layout& layout)
        : own_(std::move(own)), added_(std::move(added)), values_(std::move(values)),
          layout_(layout) {
        list_fields();
    }

    std::optional<std::int64_t> rows() const override { return own_->rows(); }
    bool can_seek() const override { return own_->can_seek(); }
    std::optional<std::int64_t> cut_near(double share) const override {
        return own_->cut_near(share);
    }
    std::int64_t count_lines(Span cuts) const override { return own_->count_lines(cuts); }
    void keep_to(Span cuts, std::int64_t lines) override { own_->keep_to(cuts, lines); }
    const Source& source() const override { return own_->source(); }
    std::string manner() const override { return own_->manner(); }
    std::shared_ptr<Layout> layout() const override { return own_->layout(); }
    void borrow(const Field& field) override {
        if (std::ranges::count(added_, field.name, &Field::name) == 0) {
            own_->borrow(field);
            list_fields();
        }
    }

    std::vector<Evidence> survey(const std::vector<Request>& requests) override {
        std::vector<Evidence> found = own_->survey(own_among(requests));
        for (std::size_t i = 0; i < requests.size(); ++i) {
            if (requests[i].field >= first_added()) {
                Request request = requests[i];
                request.notation.decimal = '.';
                Evidence evidence = fields_[request.field].evidence;
                evidence.add(*parsed(request, evidence_gatherer).evidence);
                found.insert(found.begin() + static_cast<std::ptrdiff_t>(i), evidence);
            }
        }
        return found;
    }

    void select(const std::vector<Request>& requests, std::int64_t batch_rows,
                std::optional<Span> rows) override {
        constants_.clear();
        for (std::size_t i = 0; i < requests.size(); ++i) {
            if (Request request = requests[i]; request.field >= first_added()) {
                request.notation.decimal = '.';
                const ParsedColumn column = parsed(request, column_parser);
                if (column.refusal) {
                    throw Failure(Cause::data, "the path of {}, column '{}': {}", source().name(),
                                  shown(fields_[request.field].name), column.refusal->why);
                }
                constants_.emplace_back(i, column.array);
            }
        }
        own_->select(own_among(requests), batch_rows, rows);
    }

    Delivery next() override {
        Delivery delivery = own_->next();
        std::vector<Array>& columns = delivery.batch.columns;
        const std::vector<std::int64_t> firsts(delivery.batch.rows);
        for (std::size_t i = 0; i < constants_.size() && !firsts.empty(); ++i) {
            columns.insert(columns.begin() + constants_[i].first,
                           gathered(constants_[i].second, firsts));
        }
        return delivery;
    }

private:
    std::size_t first_added() const { return own_->fields().size(); }

    void list_fields() {
        fields_ = own_->fields();
        fields_.insert(fields_.end(), added_.begin(), added_.end());
    }

    std::vector<Request> own_among(std::vector<Request> requests) const {
        std::erase_if(requests, [&](const Request& of) { return of.field >= first_added(); });
        return requests;
    }

    ParsedColumn parsed(const Request& request, MakeParser& make) const {
        const std::optional<std::string>& value = values_[request.field - first_added()];
        const Cell cell = value ? Cell{*value, false, !value->empty()} : Cell{};
        const std::unique_ptr<ColumnParser> parser = make(request, layout_, 1);
        parser->add({{&cell, 1}, 1, 0});
        return parser->result();
    }

    std::unique_ptr<Reader> own_;
    std::vector<Field> added_;
    std::vector<std::optional<std::string>> values_;
    const Layout& layout_;
    std::vector<std::pair<std::ptrdiff_t, Array>> constants_; // by their place among the columns
};

} // namespace

PathColumns::PathColumns(const std::vector<std::string>& paths, const ReadOptions& options)
    : file_column_(options.file_column), may_match_(options.may_match) {
    layout_.options.missing = options.text.missing;
    const std::vector<std::string>& named = options.text.named;
    const Notation told{.decimal = '.'};
    for (const std::string& path : paths) {
        for (const auto& [name, value] : partitions_in(path)) {
            if ((!options.has_folders && std::ranges::count(named, name) == 0) ||
                name == file_column_) {
                continue;
            }
            const auto known = std::ranges::find(fields_, name, &Field::name);
            Field& field = known != fields_.end()
                               ? *known
                               : fields_.emplace_back(Field{name, {}, "it names a folder", true});
            field.evidence.numbers.see(value.value_or(""), told, layout_.options);
            field.evidence.not_numeric = field.evidence.numbers.word;
        }
    }
    if (file_column_) {
        Evidence& evidence = fields_.emplace_back(Field{*file_column_, {}, "", true}).evidence;
        evidence.not_numeric = evidence.numbers.word = "it names the file";
        evidence.no_times = evidence.times.misfit = true;
    }
}

void PathColumns::yield_to(const Reader& reader) {
    std::erase_if(fields_, [&](const Field& field) {
        const bool has = std::ranges::count(reader.fields(), field.name, &Field::name) > 0;
        if (has && field.name == file_column_) {
            throw Failure(Cause::usage,
                          "{} has a column '{}' already; give --file-column another name",
                          reader.source().name(), shown(field.name));
        }
        return has;
    });
}

std::vector<std::optional<std::string>> PathColumns::values_in(const std::string& path) const {
    std::vector<std::optional<std::string>> values(fields_.size());
    for (const auto& [name, value] : partitions_in(path)) {
        if (const auto field = std::ranges::find(fields_, name, &Field::name);
            field != fields_.end()) {
            values[field - fields_.begin()] = value;
        }
    }
    if (file_column_) {
        values.back() = path;
    }
    return values;
}

bool PathColumns::may_match(const std::string& path, const std::vector<Field>& own) const {
    if (!may_match_ || fields_.empty()) {
        return true;
    }
    const std::vector<std::optional<std::string>> values = values_in(path);
    return may_match_([&](const std::string& name) -> std::optional<Extent> {
        const auto field = std::ranges::find(fields_, name, &Field::name);
        if (field == fields_.end()) {
            return std::ranges::count(own, name, &Field::name) > 0 ? std::optional(Extent{})
                                                                   : std::nullopt;
        }
        const std::optional<std::string>& value = values[field - fields_.begin()];
        Extent extent{.empty = !value};
        extent.texts.emplace(value.value_or(""), value.value_or(""));
        if (double number = 0; parse_number(value.value_or(""), number)) {
            extent.numbers.emplace(number, number);
        }
        return extent;
    });
}

RowTest PathColumns::test_within_files() const {
    if (!may_match_) {
        return {};
    }
    return [this](const ExtentOf& extent_of) {
        return may_match_([&](const std::string& name) {
            return std::ranges::count(fields_, name, &Field::name) > 0 ? Extent{} : extent_of(name);
        });
    };
}

std::unique_ptr<Reader> PathColumns::added_to(std::unique_ptr<Reader> reader,
                                              const std::string& path) const {
    if (fields_.empty()) {
        return reader;
    }
    return std::make_unique<PathReader>(std::move(reader), fields_, values_in(path), layout_);
}

} // namespace windrow::io
