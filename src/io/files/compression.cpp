// gzip and zstd.
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "src/io/files/source.hpp"

namespace windrow::io {
namespace {

// Both formats allow several members in a row, as `cat a.gz b.gz` makes.
class Decompressor : public Decoder {
public:
    Decompressor(std::string file, std::string_view format)
        : file_(std::move(file)), format_(format) {}
    Decompressor(const Decompressor&) = delete;
    Decompressor& operator=(const Decompressor&) = delete;

    std::size_t finish(std::string_view /*left*/, std::span<char> /*output*/) final {
        if (inside_member_) {
            throw Failure(Cause::data, "{} is truncated: it ends inside its {} data", file_,
                          format_);
        }
        return 0;
    }

protected:
    Failure damaged(const char* reason) const {
        return {Cause::data, "cannot decompress {} as {}: {}", file_, format_, reason};
    }

    bool inside_member_ = false;

private:
    std::string file_;
    std::string_view format_;
};

class Gzip final : public Decompressor {
public:
    explicit Gzip(const std::string& file) : Decompressor(file, "gzip") {
        constexpr int with_gzip_header = 16;
        if (inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    ~Gzip() override { inflateEnd(&stream_); }

    std::size_t convert(std::string_view& input, std::span<char> output) override {
        if (!inside_member_) {
            // Zeros after a member are padding.
            input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
            if (input.empty()) {
                return 0;
            }
            inflateReset(&stream_);
        }
        stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
        stream_.avail_in = input.size();
        stream_.next_out = reinterpret_cast<Bytef*>(output.data());
        stream_.avail_out = output.size();
        const int status = inflate(&stream_, Z_SYNC_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            throw damaged(stream_.msg != nullptr ? stream_.msg : zError(status));
        }
        inside_member_ = status != Z_STREAM_END;
        input.remove_prefix(input.size() - stream_.avail_in);
        return output.size() - stream_.avail_out;
    }

private:
    z_stream stream_{};
};

class Zstd final : public Decompressor {
public:
    explicit Zstd(const std::string& file) : Decompressor(file, "zstd") {
        if (stream_ == nullptr) {
            throw std::bad_alloc();
        }
        // As for 'zstd --long=31'. Only as much of the window is touched as the data fills.
        ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    }
    ~Zstd() override { ZSTD_freeDStream(stream_); }

    std::size_t convert(std::string_view& input, std::span<char> output) override {
        // Calls that achieve nothing count as an error after a while.
        if (input.empty() && !may_hold_more_) {
            return 0;
        }
        ZSTD_inBuffer from{input.data(), input.size(), 0};
        ZSTD_outBuffer to{output.data(), output.size(), 0};
        const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
        if (ZSTD_isError(status) != 0) {
            throw damaged(ZSTD_getErrorName(status));
        }
        inside_member_ = status != 0;
        may_hold_more_ = inside_member_ && to.pos == to.size;
        input.remove_prefix(from.pos);
        return to.pos;
    }

private:
    ZSTD_DStream* stream_ = ZSTD_createDStream();
    bool may_hold_more_ = false;
};

template <class Format> Source through(Source source) {
    auto make = [file = source.name()] { return std::make_unique<Format>(file); };
    return {std::move(source), std::move(make)};
}

} // namespace

Source decompressed(Source source) {
    if (source.starts_with("\x1f\x8b")) {
        return through<Gzip>(std::move(source));
    }
    // The second is a frame to be skipped, with which pzstd starts.
    if (source.starts_with("\x28\xb5\x2f\xfd") || source.starts_with("\x50\x2a\x4d\x18")) {
        return through<Zstd>(std::move(source));
    }
    return source;
}

} // namespace windrow::io
