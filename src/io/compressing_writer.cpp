// Compresses what another writer puts into a temporary file. Tasks make a gzip member or a zstd
// frame of each piece, and those in a row are one valid file.
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t piece_bytes = 2 << 20;

std::string gzip_member(const std::string& bytes) {
    constexpr int with_gzip_header = 16;
    constexpr int memory_level = 8;
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + with_gzip_header,
                     memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
    const std::unique_ptr<z_stream, decltype(&deflateEnd)> ending(&stream, deflateEnd);
    std::string member(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = bytes.size();
    stream.next_out = reinterpret_cast<Bytef*>(member.data());
    stream.avail_out = member.size();
    deflate(&stream, Z_FINISH); // which cannot fail with that much room
    return member.erase(stream.total_out);
}

std::string zstd_frame(const std::string& bytes) {
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const std::size_t size =
        ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
    return ZSTD_isError(size) != 0 ? throw std::bad_alloc() : frame.erase(size);
}

class CompressingWriter final : public Writer {
public:
    CompressingWriter(const File& file, Compression how, bool appends, const MakeWriter& make)
        : file_(file), compress_(how == Compression::gzip ? gzip_member : zstd_frame),
          appends_(appends), writer_(make(plain_)) {}

    void write(Batch batch) override {
        writer_->write(std::move(batch));
        if (appends_ && plain_.file().size() >= piece_bytes) {
            compress(false);
        }
    }

    void flush() override {
        writer_->flush();
        if (appends_ && plain_.file().size() > 0) {
            compress(true);
            drain(0);
        }
    }

    void finish() override {
        writer_->finish();
        compress(true);
        drain(0);
    }

private:
    // Pieces have one length, so that the bytes do not depend on how the rows came.
    void compress(bool all) {
        const File& plain = plain_.file();
        const std::int64_t size = plain.size().value_or(0);
        for (std::int64_t done = 0;; done += piece_bytes) {
            std::string piece(std::min(piece_bytes, size - done), '\0');
            plain.read_at(done, piece.data(), piece.size());
            const bool last = std::ssize(piece) < piece_bytes;
            if (last) {
                plain_.start_over();
            }
            if (last && !all) {
                return plain.write(piece);
            }
            drain(runtime::pipeline_depth() - 1);
            jobs_.submit(piece_bytes, std::bind_front(compress_, std::move(piece)));
            if (last) {
                return;
            }
        }
    }

    void drain(std::size_t left) {
        while (jobs_.size() > left) {
            file_.write(jobs_.take());
        }
    }

    const File& file_;
    std::string (*compress_)(const std::string&);
    bool appends_;
    OutputFile plain_{File::scratch()};
    std::unique_ptr<Writer> writer_;
    runtime::OrderedJobs<std::string> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> compressing_writer(const OutputFile& output, Compression how, bool appends,
                                           const MakeWriter& make) {
    return std::make_unique<CompressingWriter>(output.file(), how, appends, make);
}

} // namespace windrow::io
