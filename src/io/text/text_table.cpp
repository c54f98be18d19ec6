#include "src/io/text/text_table.hpp"

#include <bit>

#include "src/io/files/encoding.hpp"
#include "src/io/text/footer.hpp"
#include "src/runtime/jobs.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t sample_bytes = std::size_t{1} << 20;
constexpr std::int64_t most_sample_rows = 1000;
constexpr std::size_t most_sample_cells = std::size_t{1} << 18;

constexpr std::size_t largest_block = std::size_t{1} << 20;
constexpr std::size_t smallest_block = std::size_t{32} << 10;
// A block of one-digit cells, with its arrays, takes this many times its length.
constexpr std::size_t growth = 16;

} // namespace

TextTable::TextTable(Source source, const ReadOptions& options)
    : source_(narrowed(std::move(source))), block_bytes_(largest_block),
      depth_(runtime::pipeline_depth()) {
    if (options.memory > 0) {
        const std::size_t text = options.memory / growth;
        block_bytes_ = std::clamp(std::bit_floor(text / depth_), smallest_block, largest_block);
        depth_ = std::clamp<std::size_t>(text / block_bytes_, 1, depth_);
    }
    std::string_view text;
    try {
        text = find_dialect(options);
    } catch (const TextError& error) {
        throw failure(error, 0);
    }
    if (dialect_.names.empty()) {
        throw Failure(Cause::data, "{} is empty{}", source_.name(),
                      text.empty()        ? ""
                      : options.text.skip ? " after the lines of --skip"
                                          : " but for blank lines and comments");
    }
    try {
        keep_sample(text.substr(dialect_.header_bytes));
    } catch (const TextError& error) {
        throw failure(error, dialect_.header_lines);
    }
    source_.skip(dialect_.header_bytes);
}

// Returns the text that it was found from.
std::string_view TextTable::find_dialect(const ReadOptions& options) {
    for (std::size_t wanted = sample_bytes;;) {
        std::string_view text = source_.peek(wanted, Clock::now() + pipe_patience / 4);
        require_text(text, source_.name());
        const bool full = text.size() >= wanted;
        text = text.substr(0, source_.drained() ? text.size() : complete_lines(text));
        // Unless someone is waiting, the sample must not depend on how the input arrives.
        const bool plenty =
            full || count_line_ends(text) > 2 * most_sample_rows + options.text.skip.value_or(0);
        if (source_.drained() || plenty || options.awaited) {
            dialect_ = detect_dialect(text, options);
            const std::string_view rest = text.substr(dialect_.header_bytes);
            if (source_.drained() || dialect_.has_data ||
                (plenty && !dialect_.names.empty() && count_line_ends(rest) > 2)) {
                return text;
            }
        }
        // Lines that --skip passes over cost little; each of the others is looked at many times.
        const std::size_t most = options.text.skip ? max_record_bytes : sample_bytes;
        if (dialect_.names.empty() && text.size() >= most) {
            throw Failure(Cause::data, "{} has no table in its first {} MiB", source_.name(),
                          most >> 20);
        }
        if (full && wanted > max_record_bytes) {
            throw TextError{dialect_.header_lines, record_too_long().what};
        }
        if (full) {
            wanted = std::min(2 * wanted, max_record_bytes + sample_bytes);
        } else {
            const runtime::Pause idle;
            source_.wait_for_more();
        }
    }
}

void TextTable::keep_sample(std::string_view text) {
    text = text.substr(0, source_.drained() ? text.size()
                                            : complete_records(text, dialect_.separator));
    sample_ = text.substr(0, find_footer(text, dialect_).start);
    DataRows rows(sample_, dialect_, false);
    for (std::int64_t row = 0; row < most_sample_rows && sample_cells_.size() < most_sample_cells &&
                               rows.next(sample_cells_);
         ++row) {
    }
    sample_.resize(sample_.size() - rows.rest().size());
}

std::string TextTable::place(std::int64_t line) const {
    return fmt::format("{} line {}", source_.name(), line + 1);
}

Failure TextTable::failure(const TextError& error, std::int64_t lines) const {
    return {Cause::data, "{}{}", place(lines + error.line), error.what};
}

} // namespace windrow::io
