#include "src/io/input_files.hpp"

#include <filesystem>

#include "src/io/json/members.hpp"

namespace windrow::io {
namespace {

// Of the files of one task.
constexpr std::int64_t most_task_bytes = 1 << 20;
constexpr std::size_t most_task_files = 64;
// What a compressed or columnar file is taken to hold, for each of its bytes.
constexpr std::int64_t packing = 8;

std::optional<std::int64_t> unpacked_bytes(const std::string& path) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(path, error);
    const bool packed =
        compression_of(path) != Compression::none || format_of_path(path) == Format::parquet;
    return path == "-" || error ? std::nullopt
                                : std::optional<std::int64_t>(bytes * (packed ? packing : 1));
}

Failure unlike() { return {Cause::data, "a file is unlike the first"}; }

bool have_one_type(const Field& a, const Field& b) {
    const auto traits = [](const Field& field) {
        const Evidence& of = field.evidence;
        const ColumnType type = of.stored.value_or(ColumnType{});
        return std::tuple(field.name, of.stored.has_value(), type.kind, type.type,
                          type.time.ticks_per_second, type.time.origin, type.time.dates,
                          type.arrow.spelling, of.zone, of.duration_unit, of.nullable);
    };
    return traits(a) == traits(b);
}

} // namespace

thread_local std::vector<std::string>* held_notices = nullptr;

void InputFile::close() {
    if (bytes && reader) {
        layout = reader->layout();
        reader.reset();
    }
}

InputFiles::InputFiles(std::vector<std::string> paths, ReadOptions options)
    : options_(std::move(options)), path_columns_(paths, options_), guessed_(options_.guessed) {
    options_.guessed = paths.size() > 1 ? nullptr : guessed_; // a reader forgets it when it closes
    options_.notice = [tell = options_.notice](const std::string& text) {
        held_notices != nullptr ? held_notices->push_back(text) : tell(text);
    };
    paths.resize(std::max<std::size_t>(paths.size(), 1), "-");
    if (std::ranges::count(paths, "-") > 1) {
        throw Failure(Cause::usage, "standard input ('-') is named twice");
    }
    // What the columns are can be learnt only from a file, and that should be one that is needed.
    const auto may_match = [&](const std::string& path) {
        return path_columns_.may_match(path, {});
    };
    const auto found = std::ranges::find_if(paths, may_match);
    const std::string& model = found != paths.end() ? *found : paths[0];
    std::unique_ptr<Reader> reader = open_reader(model, options_);
    path_columns_.yield_to(*reader);
    options_.may_match = path_columns_.test_within_files();
    std::optional<std::size_t> opened;
    for (const std::string& path : paths) {
        opened = &path == &model ? files_.size() : opened;
        if (&path == &model || path_columns_.may_match(path, reader->fields())) {
            files_.push_back({path, unpacked_bytes(path)});
        }
    }
    files_[opened.value_or(0)].reader = path_columns_.added_to(std::move(reader), model);
    if (guessed_ != nullptr && size() > 1) {
        *guessed_ = true;
    }
    take_model();
    borrow_members();
    take_model();
    if (open(0).fields().empty()) {
        throw Failure(Cause::data, "{} is empty", open(0).source().name());
    }
}

Reader& InputFiles::open(std::size_t index) {
    InputFile& file = files_[index];
    if (!file.reader) {
        file.reader =
            path_columns_.added_to(open_reader(file.path, options_, file.layout), file.path);
    }
    return *file.reader;
}

// Text is copied to a format with types by what all its cells are.
void InputFiles::take_model() {
    const Reader& first = open(0);
    const std::shared_ptr<Layout> layout = first.layout();
    const bool serves =
        !layout || ((layout->is_json || layout->has_header) && !options_.types_copies);
    model_fields_ = serves && size() > 1 ? first.fields() : std::vector<Field>();
    model_layout_ = layout && size() > 1 ? std::make_shared<Layout>(*layout) : nullptr;
    if (model_layout_) {
        model_layout_->notes_new_members = options_.text.all_members;
    }
}

bool InputFiles::may_be_like_first(std::size_t index) const {
    return index > 0 && !model_fields_.empty() && !files_[index].reader && is_small(index);
}

bool InputFiles::is_like_first(std::size_t index, const std::vector<Request>& requests) {
    if (guessed_ != nullptr || !model_layout_ || !may_be_like_first(index)) {
        return guessed_ != nullptr && may_be_like_first(index);
    }
    std::vector<std::string> unheard;
    std::vector<std::string>* const notices = std::exchange(held_notices, &unheard);
    bool like = true;
    try {
        Reader& reader = open_as_first(index);
        reader.select(requests, 0, {});
        for (Delivery delivery; !delivery.last;) {
            require_likeness(delivery = reader.next(), requests);
        }
    } catch (const Failure&) {
        like = false;
    }
    held_notices = notices;
    files_[index].reader.reset();
    return like;
}

Reader& InputFiles::open_as_first(std::size_t index) {
    InputFile& file = files_[index];
    file.reader =
        path_columns_.added_to(open_reader(file.path, options_, model_layout_), file.path);
    if (file.reader->layout() != model_layout_ ||
        (!model_layout_ &&
         !std::ranges::equal(file.reader->fields(), model_fields_, have_one_type))) {
        throw unlike();
    }
    return *file.reader;
}

void InputFiles::require_likeness(const Delivery& delivery, const std::vector<Request>& requests) {
    bool irregular = delivery.irregular || delivery.had_offset;
    for (std::size_t i = 0; i < requests.size() && delivery.batch.rows > 0; ++i) {
        const ColumnType& type = requests[i].notation.type;
        const std::int64_t day = seconds_per_day * type.time.ticks_per_second;
        irregular |= type.kind == Kind::time && type.time.dates &&
                     std::any_of(delivery.batch.columns[i].as<std::int64_t>(),
                                 delivery.batch.columns[i].as<std::int64_t>() + delivery.batch.rows,
                                 [day](std::int64_t time) { return time % day != 0; });
    }
    if (irregular) {
        throw unlike();
    }
}

std::size_t InputFiles::end_of_small(std::size_t first) const {
    const auto tasks =
        static_cast<std::int64_t>(options_.tasks > 0 ? options_.tasks : runtime::pipeline_depth());
    std::int64_t room = options_.memory > 0 ? std::min(most_task_bytes, options_.memory / 8 / tasks)
                                            : most_task_bytes;
    std::size_t end = first;
    while (files_.size() > 1 && end < std::min(first + most_task_files, files_.size()) &&
           (room -= files_[end].bytes.value_or(ops::endless)) >= 0) {
        ++end;
    }
    return end;
}

// The first file chooses the columns, but a member of JSON objects may appear only in a later one,
// or later in a pipe.
void InputFiles::borrow_members() {
    Reader& first = open(0);
    const std::shared_ptr<Layout> layout = first.layout();
    const auto lacking = [&] {
        std::vector<std::string> names = lacking_members(*layout);
        std::erase_if(names, [&](const std::string& name) {
            return !layout->members.contains(name) &&
                   std::ranges::any_of(first.fields(), [&](const Field& field) {
                       return are_alike(field.name, name);
                   });
        });
        return names;
    };
    if (!layout || !layout->is_json) {
        return;
    }
    // A member that has had no value may get one.
    const bool complete = lacking().empty() && std::ranges::none_of(first.fields(), &Field::blank);
    const auto members_of = [this, complete](std::size_t index) {
        if (complete && is_like_first(index, {})) {
            return std::vector<Field>();
        }
        const std::shared_ptr<Layout> own = open(index).layout();
        std::vector<Field> fields = open(index).fields();
        fields.resize(own ? own->width() : fields.size());
        files_[index].close();
        return fields;
    };
    std::vector<std::string> open_names = lacking();
    {
        InTurn<std::vector<Field>> later(*this, {1, std::ssize(files_)}, members_of);
        for (std::size_t index = 1;
             index < size() && (options_.text.all_members || !open_names.empty()); ++index) {
            std::optional<std::vector<Field>> fields = later.next();
            for (const Field& field : fields ? *fields : members_of(index)) {
                first.borrow(field);
            }
            open_names = lacking();
        }
    }
    for (const std::string& name : layout->is_partial ? open_names : std::vector<std::string>()) {
        if (!layout->members.contains(name)) {
            first.borrow({.name = name, .blank = true});
            options_.notice(fmt::format("{} has no member '{}' so far, which is taken as missing",
                                        first.source().name(), shown(name)));
        }
    }
}

} // namespace windrow::io
