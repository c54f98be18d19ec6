#include "src/io/text/text_file.hpp"

#include <bit>

#include "src/io/json/members.hpp"
#include "src/io/text/footer.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t sample_bytes = std::size_t{1} << 20;
constexpr std::int64_t most_sample_cells = 1 << 18;

constexpr std::size_t largest_block = std::size_t{1} << 20;
constexpr std::size_t smallest_block = std::size_t{32} << 10;
// A block of one-digit cells, with its arrays, takes this many times its length.
constexpr std::size_t growth = 16;
// Each column of a block costs time and a few hundred bytes, however few rows it has.
constexpr std::size_t least_column_bytes = 64;

TextError too_long(std::int64_t line, bool json) {
    return {line, ": a record{} is longer than {} MiB{}", json ? "" : " or a footer",
            max_record_bytes >> 20,
            json ? ", which is the limit"
                 : "; is a quote left open, or is this no text? If it is data, say --no-footer"};
}

// Of some text that has been read. An interrupt may have cut its last line short.
std::size_t whole_lines(std::string_view text, const Source& source, bool last) {
    return last && !source.was_cut() ? text.size() : complete_lines(text);
}

std::size_t whole_records(std::string_view text, const Layout& layout) {
    text = text.substr(0, complete_lines(text));
    std::size_t whole = complete_records(text, layout.separator);
    while (swallows_rows(text.substr(whole), layout)) {
        whole += first_line(text.substr(whole));
        whole += complete_records(text.substr(whole), layout.separator);
    }
    return whole;
}

// Whether they have the table's width, and are more than its footer.
bool begins_rows(std::string_view text, const Layout& layout) {
    text = text.substr(0, whole_records(text, layout));
    std::string_view rest = text;
    for (int row = 0; row < 8 && !rest.empty() && contains(text, "\""); ++row) {
        const Record record = first_record(rest, layout.separator);
        if (trimmed_row(record.cells, layout).size() != layout.width()) {
            return false;
        }
        rest.remove_prefix(record.text.size());
    }
    return !text.empty() && Tail(text, layout).start > 0;
}

// But for its last byte, which only tells what a CR before it is.
std::int64_t lines_ending_in(std::string_view text) {
    std::int64_t lines = 0;
    for (std::size_t i = 0; i + 1 < text.size(); ++i) {
        lines += int{text[i] == '\n'} | (int{text[i] == '\r'} & int{text[i + 1] != '\n'});
    }
    return lines;
}

} // namespace

TextPiece ReadAhead::next(std::string_view carried) {
    while (!unread_.empty() && jobs_.size() < depth_) {
        const auto size =
            std::min<std::int64_t>(unread_.size(), std::int64_t(block_bytes_ - most_carried));
        jobs_.submit(size, [this, offset = std::exchange(unread_.lo, unread_.lo + size), size] {
            const runtime::Bytes memory = runtime::allocate(block_bytes_);
            char* const start = reinterpret_cast<char*>(memory.get()) + most_carried;
            file_.read_at(offset, start, size);
            const std::string_view text(start, size);
            return TextPiece{memory, text, contains(text, "\"")};
        });
    }
    const TextPiece piece = jobs_.take();
    char* const start = reinterpret_cast<char*>(piece.memory.get()) + most_carried - carried.size();
    std::ranges::copy(carried, start);
    return {piece.memory, {start, piece.text.end()}, piece.has_quote || contains(carried, "\"")};
}

TextPiece TextBlocks::read(Reach& reach) {
    if (ahead && carried.size() <= ReadAhead::most_carried) {
        TextPiece piece = ahead->next(carried);
        source.skip(piece.text.size() - carried.size());
        reach.last = source.bytes_left() == 0;
        return piece;
    }
    ahead.reset();
    // A record longer than a block doubles the next one, which keeps the scanning linear.
    std::size_t capacity =
        std::clamp(2 * carried.size(), block_bytes, max_record_bytes + block_bytes);
    if (source.is_file()) {
        capacity = std::min<std::size_t>(capacity, carried.size() + source.bytes_left() + 1);
    }
    const runtime::Bytes memory = runtime::allocate(capacity);
    char* const start = reinterpret_cast<char*>(memory.get());
    std::size_t size = carried.copy(start, capacity);
    size += source.read(start + size, capacity - size, Clock::now() + pipe_patience / 2);
    reach.last = source.ended();
    reach.stalled = size < capacity && !reach.last;
    return {memory, {start, size}};
}

TextBlock TextBlocks::next() {
    TextBlock block;
    auto [memory, text, has_quote] = read(block);
    block.memory = std::move(memory);
    block.share = source.share();
    if (after_cr && !text.empty()) {
        consume(text, "\n");
        after_cr = false;
    }
    if (block.last && goes_on) {
        block.text = has_quote && !layout.is_json && whole_records(text, layout) < text.size()
                         ? throw Indivisible{}
                         : text;
        return block;
    }
    // What looks like a footer waits until a real row follows it, or the end.
    const bool quotes =
        has_quote && !layout.is_json &&
        (!block.last || (source.was_cut() && layout.options.bad_rows == BadRows::error));
    block.text = text.substr(0, quotes ? whole_records(text, layout)
                                       : whole_lines(text, source, block.last));
    text = block.last ? block.text : text;
    block.text = block.text.substr(0, layout.is_json ? text.npos : Tail(block.text, layout).start);
    if (text.size() - block.text.size() > max_record_bytes) {
        throw too_long(0, layout.is_json);
    }
    block.tail = text.substr(block.last ? block.text.size() : text.size());
    carried = text.substr(block.text.size());
    after_cr |= carried.empty() && block.text.ends_with('\r');
    return block;
}

TextFile::TextFile(Source source, const ReadOptions& options, const std::shared_ptr<Layout>& known)
    : source_(std::move(source)),
      place_(source_.name() + (options.format == Format::json ? " item " : " line ")),
      layout_(known ? known : std::make_shared<Layout>()), block_bytes_(largest_block),
      depth_(runtime::pipeline_depth()) {
    Layout& layout = *layout_;
    try {
        known ? void() : read_start(options);
    } catch (const TextError& error) {
        throw failure(error);
    }
    const std::size_t hash =
        std::hash<std::string_view>()(source_.peek(layout.head_bytes).substr(0, layout.head_bytes));
    if (known && hash != layout.head_hash) {
        throw Failure(Cause::data, "{} changed while it was waiting to be read", source_.name());
    }
    if (!known) {
        layout.head_hash = hash;
    }
    source_.skip(layout.head_bytes);
    if (options.memory > 0) {
        const std::size_t text = options.memory / growth;
        const std::size_t least = std::clamp(std::bit_ceil(layout.width() * least_column_bytes),
                                             smallest_block, largest_block);
        block_bytes_ = std::clamp(std::bit_floor(text / depth_), least, largest_block);
        depth_ = std::clamp<std::size_t>(text / block_bytes_, 1, depth_);
    }
    if (!known && layout.is_json) {
        find_later_members(options.guessed);
    }
}

Failure TextFile::failure(const TextError& error, std::int64_t lines) const {
    return {Cause::data,
            "{}{}{}{}{}",
            place_,
            lines + error.line + 1,
            error.what,
            error.is_bad_row ? "; " : "",
            error.is_bad_row ? bad_rows_advice : ""};
}

TextBlocks TextFile::blocks(Span cuts) const {
    const Source own = cuts.holds(uncut) ? source_.fork() : source_.part(cuts.overlap(data()));
    const bool large = own.is_file() && std::cmp_greater(own.bytes_left(), 2 * largest_block);
    return {own, *layout_, block_bytes_,
            large ? std::make_unique<ReadAhead>(own, block_bytes_, depth_) : nullptr,
            cuts.hi < uncut.hi};
}

// Whether a line lies inside quotes is only a guess here, which the part before it checks.
std::optional<std::int64_t> TextFile::cut_near(double share) const {
    if (!source_.is_file()) {
        return std::nullopt;
    }
    const std::int64_t near = data().lo + std::llround(share * double(data().size() - 1));
    Source after = source_.part({near, data().hi});
    const std::string_view window = after.peek(sample_bytes / 4);
    std::string_view text = window.substr(0, complete_lines(window));
    constexpr int most_lines = 200;
    for (int line = 0; line < most_lines && !text.empty(); ++line) {
        text.remove_prefix(first_line(text));
        if (layout_->is_json ? !text.empty() : begins_rows(text, *layout_)) {
            return near + (text.data() - window.data());
        }
    }
    return std::nullopt;
}

std::int64_t TextFile::count_lines(Span cuts) const {
    runtime::OrderedJobs<std::int64_t> jobs(runtime::JobKind::read);
    std::int64_t lines = 0;
    for (Span left = cuts.overlap(data()); !left.empty() || !jobs.empty(); lines += jobs.take()) {
        while (!left.empty() && jobs.size() < depth_) {
            const std::int64_t size = std::min(left.size(), std::int64_t(block_bytes_) - 1);
            jobs.submit(size, [this, size, offset = std::exchange(left.lo, left.lo + size)] {
                const runtime::Bytes memory = runtime::allocate(size + 1);
                char* const start = reinterpret_cast<char*>(memory.get());
                source_.file().read_at(offset, start, size + 1); // a row follows every cut
                return lines_ending_in({start, std::size_t(size + 1)});
            });
        }
    }
    return lines;
}

void TextFile::read_start(const ReadOptions& options) {
    Layout& layout = *layout_;
    const bool json = is_json(options.format.value_or(Format::csv));
    for (std::size_t wanted = sample_bytes;;) {
        std::string_view text = source_.peek(wanted, Clock::now() + pipe_patience / 4);
        require_text(text, source_.name());
        const bool full = text.size() >= wanted;
        const bool drained = source_.drained();
        text = text.substr(0, whole_lines(text, source_, drained));
        // Unless someone is waiting, the sample must not depend on how the input arrives.
        const bool plenty =
            full || count_line_ends(text) > 2 * sample_rows + options.text.skip.value_or(0);
        if (drained || plenty || options.awaited) {
            layout = json ? json_layout(text, options) : find_layout(text, drained, options);
            layout.separator.comment = // which must outlive `options`
                layout.separator.comment.empty() ? ""
                                                 : std::string_view(layout.options.comment.value());
            if (drained && layout.names.empty() && !json) {
                throw Failure(Cause::data, "{} is empty{}", source_.name(),
                              text.empty() ? ""
                              : options.text.skip
                                  ? " after the lines of --skip"
                                  : " but for blank lines and comments (see --comment)");
            }
            if (drained || layout.has_data ||
                (plenty && (json || !layout.names.empty()) &&
                 count_line_ends(text.substr(layout.head_bytes)) > 2)) {
                return;
            }
        }
        // Lines that --skip passes over cost little; each of the others is looked at many times.
        const std::size_t most = options.text.skip ? max_record_bytes : sample_bytes;
        if (layout.names.empty() && text.size() >= most && !json) {
            throw Failure(Cause::data, "{} has no table in its first {} MiB; see --skip",
                          source_.name(), most >> 20);
        }
        if (full && wanted > max_record_bytes) {
            throw too_long(layout.head_lines, json);
        }
        if (full) {
            wanted = std::min(2 * wanted, max_record_bytes + sample_bytes);
        } else {
            const runtime::Pause idle;
            source_.wait_for_more();
        }
    }
}

std::string_view TextFile::sample() {
    if (!sample_) {
        keep_sample();
    }
    return sample_.value();
}

bool TextFile::await_longer_sample() {
    if (repeatable() || source_.peek(0).size() >= sample_bytes ||
        count_line_ends(source_.peek(0)) > sample_rows) {
        return false;
    }
    const runtime::Pause idle;
    source_.wait_for_more();
    source_.peek(sample_bytes, Clock::now() + pipe_patience / 4);
    sample_.reset();
    return true;
}

void TextFile::keep_sample() {
    const Layout& layout = *layout_;
    std::string_view text = source_.peek(source_.raw().is_file() ? sample_bytes : 0);
    const bool drained = source_.drained() && !source_.was_cut();
    if (layout.is_json) {
        const std::size_t all = text.size();
        text = text.substr(0, whole_lines(text, source_, drained));
        text = sample_.emplace(text.substr(0, first_lines(text, sample_rows)));
        sampled_all_ = drained && text.size() == all;
        return;
    }
    const Tail tail(drained ? text : text.substr(0, whole_records(text, layout)), layout);
    DataRows rows(text.substr(0, tail.start), layout, false);
    std::vector<Cell> cells;
    const auto most = std::min<std::int64_t>(
        sample_rows, ops::divide_up(most_sample_cells, std::ssize(layout.names)));
    for (std::int64_t row = 0; row < most && !rows.rest().empty(); ++row, cells.clear()) {
        try {
            rows.next(cells);
        } catch (const TextError& error) {
            if (!error.is_bad_row || layout.options.bad_rows == BadRows::error) {
                throw failure(error, layout.head_lines);
            }
        }
    }
    text = sample_.emplace(text.substr(0, tail.start - rows.rest().size()));
    sampled_all_ = drained && text.size() == tail.start && tail.summaries.empty();
}

std::int64_t TextFile::line_of_sample(std::int64_t line) const {
    return line < first_lines_ ? layout_->head_lines + line : later_lines_.at(line - first_lines_);
}

void TextFile::find_later_members(bool* guessed) {
    Layout& layout = *layout_;
    std::string rows(sample());
    layout.is_partial = !sampled_all_ && !repeatable();
    layout.notes_new_members = layout.is_partial && layout.options.all_members;
    const auto goes_on = [&] {
        return layout.options.all_members || !lacking_members(layout).empty();
    };
    if (sampled_all_ || layout.is_partial || !goes_on()) {
        return;
    }
    if (guessed != nullptr && lacking_members(layout).empty()) {
        *guessed = layout.notes_new_members = true;
        return;
    }
    first_lines_ = members_in(rows, layout).lines;
    const Layout plain = layout; // for the tasks, while that grows
    TextBlocks all = blocks();
    runtime::OrderedJobs<std::pair<TextBlock, FoundMembers>> jobs(runtime::JobKind::parse);
    std::int64_t lines = layout.head_lines;
    try {
        for (bool last = false; goes_on() && (!last || !jobs.empty());) {
            while (!last && jobs.size() < depth_) {
                const TextBlock block = all.next();
                last = block.last;
                jobs.submit(std::ssize(block.text), [block, &plain] {
                    return std::pair(block, members_in(block.text, plain));
                });
            }
            const auto [block, found] = jobs.take();
            for (const FoundMember& member : found.members) {
                if (add_member(layout, member) &&
                    (later_lines_.empty() || later_lines_.back() != lines + member.line)) {
                    later_lines_.push_back(lines + member.line);
                    rows.append(member.object) += '\n';
                }
            }
            lines += found.lines;
        }
    } catch (const TextError& error) {
        while (error.line == 0 && !jobs.empty()) { // it lies after those
            lines += jobs.take().second.lines;
        }
        throw failure(error, lines);
    }
    sample_ = std::move(rows);
}

} // namespace windrow::io
