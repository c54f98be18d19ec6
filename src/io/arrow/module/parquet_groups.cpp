#include "src/io/arrow/module/parquet_groups.hpp"

#include <arrow/util/compression.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

namespace windrow::io {
namespace {

constexpr std::string_view magic = "PAR1";
// It divides the rows of a full group, whose last page is then compressed before its turn too.
constexpr std::int64_t page_rows = 1 << 14;

// Hardly any of their values repeat, and looking for those that do is half the cost of a file.
bool is_measured(const arrow::DataType& type) {
    return arrow::is_floating(type.id()) || type.id() == Id::TIMESTAMP;
}

} // namespace

struct ParquetGroups::Group {
    std::shared_ptr<Outbox> outbox = std::make_shared<Outbox>();
    std::unique_ptr<parquet::arrow::FileWriter> writer;
};

ParquetGroups::ParquetGroups(std::shared_ptr<arrow::Schema> schema,
                             const std::vector<OutputColumn>& columns, ByteSink sink)
    : schema_(std::move(schema)), sink_(std::move(sink)) {
    parquet::WriterProperties::Builder pages;
    pages.memory_pool(arrow_pool())->enable_page_checksum()->disable_dictionary();
    // Readers expect the indexes of all groups' pages in one place.
    pages.disable_write_page_index()->max_rows_per_page(page_rows);
    if (arrow::util::Codec::IsAvailable(arrow::Compression::SNAPPY)) {
        pages.compression(arrow::Compression::SNAPPY);
    }
    for (int c = 0; c < schema_->num_fields(); ++c) {
        const Kind kind = columns[c].kind;
        if (kind == Kind::text ||
            (kind == Kind::arrow && !is_measured(*schema_->field(c)->type()))) {
            pages.enable_dictionary(schema_->field(c)->name());
        }
    }
    pages_ = pages.build();
}

// The Arrow schema keeps the names of the zones.
std::shared_ptr<ParquetGroups::Group> ParquetGroups::open() const {
    const auto group = std::make_shared<Group>();
    group->writer = checked(parquet::arrow::FileWriter::Open(
        *schema_, arrow_pool(), group->outbox, pages_,
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    return group;
}

Encoder::Ready ParquetGroups::encode(const arrow::RecordBatch& group) {
    const std::shared_ptr<Group> own = open();
    check(own->writer->WriteRecordBatch(group));
    return [this, own] { place(*own); };
}

void ParquetGroups::pass_on(std::string_view bytes) {
    sink_(bytes);
    size_ += std::ssize(bytes);
}

// A file ends in its metadata, the length of that, and the magic.
void ParquetGroups::place(Group& group) {
    if (!metadata_) {
        pass_on(magic);
    }
    group.outbox->bytes.clear();
    group.outbox->position = size_;
    check(group.writer->Close());
    const std::string_view file = group.outbox->bytes;
    std::uint32_t footer = 0;
    const std::size_t end = file.size() - magic.size() - sizeof footer;
    std::memcpy(&footer, &file[end], sizeof footer);
    pass_on(file.substr(0, end - footer));
    if (metadata_) {
        metadata_->AppendRowGroups(*group.writer->metadata());
    } else {
        metadata_ = group.writer->metadata();
    }
}

void ParquetGroups::finish() {
    if (!metadata_) {
        place(*open());
    }
    Outbox footer;
    parquet::WriteFileMetaData(*metadata_, &footer);
    pass_on(footer.bytes);
}

} // namespace windrow::io
