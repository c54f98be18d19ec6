// gzip, zstd and character encodings. Both compressed formats allow several members in a row, as
// `cat a.gz b.gz` makes.
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "src/io/files/source.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using namespace std::string_view_literals;

Decoder gzip_decoder(const std::string& file) {
    const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* ended) {
        inflateEnd(ended);
        delete ended;
    });
    constexpr int with_gzip_header = 16;
    if (inflateInit2(stream.get(), MAX_WBITS + with_gzip_header) != Z_OK) {
        throw std::bad_alloc();
    }
    return [stream, file](std::string_view& input, std::span<char>& output, bool /*last*/) {
        if (stream->total_in == 0) { // zeros after a member are padding
            input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
        }
        stream->next_in = reinterpret_cast<const Bytef*>(input.data());
        stream->avail_in = input.size();
        stream->next_out = reinterpret_cast<Bytef*>(output.data());
        stream->avail_out = output.size();
        const int status = inflate(stream.get(), Z_SYNC_FLUSH);
        input.remove_prefix(input.size() - stream->avail_in);
        output = output.last(stream->avail_out);
        if (status == Z_STREAM_END) {
            inflateReset(stream.get());
        } else if (status != Z_OK && status != Z_BUF_ERROR) {
            throw Failure(Cause::data, "cannot decompress {} as gzip: {}", file,
                          stream->msg != nullptr ? stream->msg : zError(status));
        }
        return stream->total_in > 0;
    };
}

Decoder zstd_decoder(const std::string& file) {
    const std::shared_ptr<ZSTD_DStream> stream(ZSTD_createDStream(), ZSTD_freeDStream);
    if (!stream) {
        throw std::bad_alloc();
    }
    // As for 'zstd --long=31'. Only as much of the window is touched as the data fills.
    ZSTD_DCtx_setParameter(stream.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return [stream, file](std::string_view& input, std::span<char>& output, bool /*last*/) {
        ZSTD_inBuffer from{input.data(), input.size(), 0};
        ZSTD_outBuffer to{output.data(), output.size(), 0};
        const std::size_t status = ZSTD_decompressStream(stream.get(), &to, &from);
        if (ZSTD_isError(status) != 0) {
            throw Failure(Cause::data, "cannot decompress {} as zstd: {}", file,
                          ZSTD_getErrorName(status));
        }
        input.remove_prefix(from.pos);
        output = output.subspan(to.pos);
        return status != 0;
    };
}

Decoder utf8_decoder(const std::string& file, const std::string& encoding) {
    return [file, encoding, converter = std::make_shared<Converter>(encoding, "UTF-8"),
            line = std::int64_t{1}](std::string_view& input, std::span<char>& output,
                                    bool last) mutable {
        char* const start = output.data();
        const bool valid = converter->advance(input, output, last);
        line += std::count(start, output.data(), '\n');
        if (!valid) {
            throw Failure(Cause::data, "{} line {} is not valid {}; check --encoding", file, line,
                          encoding);
        }
        return false; // it leaves a part of a character in the input
    };
}

} // namespace

Source decompressed(Source source) {
    if (source.starts_with("\x1f\x8b")) {
        return {source, {"its gzip data", std::bind_front(gzip_decoder, source.name())}};
    }
    // The second is a frame to be skipped, with which pzstd starts.
    if (source.starts_with("\x28\xb5\x2f\xfd") || source.starts_with("\x50\x2a\x4d\x18")) {
        return {source, {"its zstd data", std::bind_front(zstd_decoder, source.name())}};
    }
    return source;
}

Source decoded(Source source, const std::optional<std::string>& encoding) {
    std::string name = encoding.value_or("UTF-8");
    for (const auto& [mark, declared] : {std::pair{byte_order_mark, "UTF-8"},
                                         {"\xff\xfe"sv, "UTF-16LE"},
                                         {"\xfe\xff"sv, "UTF-16BE"},
                                         {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                         {"\0\0\xfe\xff"sv, "UTF-32BE"}}) {
        name = source.starts_with(mark) ? declared : name;
    }
    if (!is_among(name, "utf-8|utf8")) {
        source = Source(source, {"a " + name + " character",
                                 std::bind_front(utf8_decoder, source.name(), name)});
    }
    while (source.starts_with(byte_order_mark)) {
        source.skip(byte_order_mark.size());
    }
    return source;
}

void require_text(std::string_view start, const std::string& file) {
    for (const auto& [magic, what] :
         {std::pair{"PK\x03\x04"sv, "a zip archive or a workbook; unpack it or save it as CSV"},
          {"\xd0\xcf\x11\xe0"sv, "an Excel workbook; save it as CSV"},
          {"\xfd\x37zXZ"sv, "compressed with xz; pipe it through xzcat"},
          {"\x93NUMPY"sv, "an NPY file, not text; say --from npy"},
          {"BZh91AY"sv, "compressed with bzip2; pipe it through bzcat"}}) {
        if (start.starts_with(magic)) {
            throw Failure(Cause::data, "{} is {}", file, what);
        }
    }
    // Some exports pad their fields with zeros, but none does so in the first line.
    start = start.substr(0, 4096);
    const std::size_t controls =
        std::ranges::count_if(start, [](unsigned char c) { return c > 0 && c < '\t'; });
    if (start.find('\0') < start.find_first_of("\r\n") ||
        (contains(start, "\0"sv) && 100 * controls > start.size())) {
        throw Failure(Cause::data,
                      "{} is not text; for UTF-16 without a byte order mark, say --encoding "
                      "utf-16le or utf-16be, and for raw numbers --from bin and their --type",
                      file);
    }
}

} // namespace windrow::io
