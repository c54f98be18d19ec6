// A kept array goes to another process as an IPC stream of one column.
#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {

std::string KeptArray::carried() const {
    const auto schema = arrow::schema({arrow::field("", array->type())});
    Outbox outbox;
    const auto writer = checked(arrow::ipc::MakeStreamWriter(&outbox, schema));
    check(writer->WriteRecordBatch(*arrow::RecordBatch::Make(schema, array->length(), {array})));
    check(writer->Close());
    return std::move(outbox.bytes);
}

std::shared_ptr<const Strings> KeptArray::from(std::string_view carried) {
    const auto bytes = arrow::Buffer::FromString(std::string(carried));
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    const auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(
        std::make_shared<arrow::io::BufferReader>(bytes), options));
    const auto kept = std::make_shared<KeptArray>();
    kept->array = checked(reader->Next())->column(0);
    kept->size = carried.size();
    return kept;
}

} // namespace windrow::io
