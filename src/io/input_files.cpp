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

} // namespace

thread_local std::vector<std::string>* held_notices = nullptr;

void InputFile::close() {
    if (bytes && reader) {
        layout = reader->layout();
        reader.reset();
    }
}

InputFiles::InputFiles(std::vector<std::string> paths, ReadOptions options)
    : options_(std::move(options)), path_columns_(paths, options_) {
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
    std::optional<std::size_t> opened;
    for (const std::string& path : paths) {
        opened = &path == &model ? files_.size() : opened;
        if (&path == &model || path_columns_.may_match(path, reader->fields())) {
            files_.push_back({path, unpacked_bytes(path)});
        }
    }
    files_[opened.value_or(0)].reader = path_columns_.added_to(std::move(reader), model);
    borrow_members();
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

std::size_t InputFiles::end_of_small(std::size_t first) const {
    const auto tasks = static_cast<std::int64_t>(runtime::pipeline_depth());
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
    const auto members_of = [this](std::size_t index) {
        const std::shared_ptr<Layout> own = open(index).layout();
        std::vector<Field> fields = open(index).fields();
        fields.resize(own ? own->width() : fields.size());
        files_[index].close();
        return fields;
    };
    std::vector<std::string> open_names = lacking();
    {
        InTurn<std::vector<Field>> later(*this, 1, members_of);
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
