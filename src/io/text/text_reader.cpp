// Reads CSV, TSV and JSON Lines. Blocks of whole records are parsed in parallel tasks.
#include "src/io/json/members.hpp"
#include "src/io/reader.hpp"
#include "src/io/text/file_audit.hpp"
#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

class TextReader final : public Reader {
public:
    TextReader(Source source, ReadOptions options, const std::shared_ptr<Layout>& known)
        : options_(std::move(options)), file_(std::move(source), options_, known),
          layout_(*file_.layout()) {
        for (const std::string& name : layout_.names) {
            fields_.push_back({name});
        }
        if (known) { // it is seldom asked about them again
            return;
        }
        judge_fields();
        for (const TextError& remark : layout_.remarks) {
            options_.notice(file_.failure(remark).what());
        }
    }

    std::shared_ptr<Layout> layout() const override { return file_.layout(); }

    std::string manner() const override {
        if (layout_.is_json) {
            return options_.format == Format::json ? "JSON, with an object for each row"
                                                   : "JSON Lines";
        }
        const char mark = layout_.separator.mark;
        const std::int64_t above = layout_.head_lines - (layout_.has_header ? 1 : 0);
        return fmt::format("text; separator: {}; header: {}{}",
                           mark == Separator::none     ? "none"
                           : mark == Separator::blanks ? "spaces"
                           : mark == '\t'              ? "tab"
                                                       : fmt::format("'{}'", mark),
                           layout_.has_header ? "yes" : "no",
                           above > 0 ? fmt::format("; lines left out above the rows: {}", above)
                                     : "");
    }

    void borrow(const Field& field) override {
        if (!layout_.is_json) {
            return;
        }
        const bool first_value = add_member(
            *file_.layout(), {field.name, field.blank ? CellKind::empty : CellKind::missing});
        if (layout_.width() > fields_.size()) {
            fields_.push_back(field);
        } else if (first_value) {
            fields_[layout_.members.at(field.name)] = field;
        }
    }

    const Source& source() const override {
        return (pass_ ? pass_->source() : file_.source()).raw();
    }

    std::vector<Evidence> survey(const std::vector<Request>& requests) override try {
        judge_fields();
        std::vector<Evidence> found = see_sample(requests);
        // All that have come so far may be bad rows.
        for (std::size_t i = 0; i < requests.size(); ++i) {
            while (is_timed(requests[i].role) && !found[i].times.origin &&
                   layout_.options.bad_rows != BadRows::error && file_.await_longer_sample()) {
                found = see_sample(requests);
            }
        }
        for (std::size_t i = 0; i < requests.size(); ++i) {
            found[i].verbatim =
                requests[i].role == Role::copy && layout_.is_json && is_json(options_.copies_to);
        }
        std::vector<Request> open;
        std::vector<Evidence*> growing;
        for (std::size_t i = 0; i < requests.size() && !file_.sampled_all(); ++i) {
            const Role role = requests[i].role;
            const NumberEvidence& numbers = found[i].numbers;
            found[i].unseen = file_.repeatable() ? Unseen::not_needed : Unseen::to_come;
            if (!file_.repeatable() || role == Role::key || found[i].verbatim ||
                (role == Role::copy && is_text(options_.copies_to)) ||
                !is_open(found[i], requests[i])) {
                continue;
            }
            // A cell that proves the guess wrong would pass for a bad one.
            if (options_.guessed != nullptr && layout_.options.bad_rows == BadRows::error &&
                role == Role::value && numbers.any && numbers.open.empty()) {
                guessed_ = *options_.guessed = true;
                found[i].unseen = Unseen::none;
            } else {
                open.push_back(requests[i]);
                growing.push_back(&(found[i] = {around_}));
            }
        }
        if (!open.empty()) {
            read_on(open, growing);
        }
        return found;
    } catch (const TextError& error) {
        throw file_.failure(error);
    }

    std::optional<std::int64_t> cut_near(double share) const override {
        return file_.cut_near(share);
    }
    std::int64_t count_lines(Span cuts) const override { return file_.count_lines(cuts); }
    void keep_to(Span cuts, std::int64_t lines) override {
        cuts_ = cuts;
        lines_before_ = lines;
    }

    void select(const std::vector<Request>& requests, std::int64_t /*batch_rows*/,
                std::optional<Span> /*rows*/) override {
        audit_.begin(cuts_);
        pass_.emplace(file_, requests, column_parser, audit_.judge(), cuts_, lines_before_);
    }

    Delivery next() override try {
        TextPass& pass = pass_.value();
        auto [block, parsed, lines] = pass.next();
        const bool learnt = !guessed_ && learn(pass.requests, block.text, parsed);
        if (learnt && audit_.is_cut()) {
            throw Indivisible{};
        }
        throw_first_fault(parsed, pass.requests, lines);
        audit_.see(parsed, pass.requests, lines);
        Delivery delivery{block, {parsed.rows, {}}};
        const bool has_tail =
            block.last && block.tail.find_first_not_of("\r\n \x1a") != block.tail.npos;
        delivery.irregular = learnt || has_tail || parsed.dropped || !parsed.summaries.empty() ||
                             !parsed.flaws.empty() ||
                             (quotes_matter_ && contains(block.text, "\""));
        for (std::size_t i = 0; i < pass.requests.size(); ++i) {
            Notation& notation = pass.requests[i].notation;
            const ParsedColumn& column = parsed.columns[i];
            delivery.irregular |= column.had_offset || (column.negative && !notation.negative &&
                                                        !ops::is_float(column.array.type));
            const ValueType values = ValueType{notation.type.type, notation.negative}.joined(
                {column.array.type, column.negative});
            notation.type.type = values.type;
            notation.negative = values.negative;
            delivery.batch.columns.push_back(converted(column.array, parsed.rows, values.type));
            delivery.had_offset = column.had_offset ? column.had_offset : delivery.had_offset;
        }
        delivery.dropped = layout_.drops_head || parsed.dropped || has_tail;
        delivery.place = [place = file_.place(), first = lines + 1,
                          rows = std::move(parsed.row_lines)](std::int64_t row) {
            return fmt::format("{}{}", place, first + rows.at(row));
        };
        delivery.flattened = layout_.is_json;
        delivery.bad = parsed.bad;
        for (TextError& flaw : parsed.flaws) {
            flaw.is_bad_row = false;
            // Its advice is for someone who has yet to choose.
            flaw.what = flaw.what.substr(0, flaw.what.find("; if "));
            delivery.bad.named.emplace_back(file_.failure(flaw, lines).what());
        }
        if (parsed.remark && layout_.is_json && !layout_.is_partial) {
            throw file_.failure(*parsed.remark, lines); // it was a guess that there is none
        }
        if (parsed.remark && !std::exchange(remarked_, true)) {
            options_.notice(file_.failure(*parsed.remark, lines).what());
        }
        if (const Tail tail(block.last ? block.tail : "", layout_); !tail.rows.empty()) {
            options_.notice(fmt::format("{} ends in a footer, '{}', which is skipped{}",
                                        source().name(), shown(tail.rows[0]),
                                        layout_.options.footer ? "" : " (--no-footer overrides)"));
        }
        if (block.last) {
            audit_.finish(pass.requests);
        }
        return delivery;
    } catch (const TextError& error) {
        throw file_.failure(error);
    }

private:
    void judge_fields() {
        if (std::exchange(judged_, true)) {
            return;
        }
        for (std::size_t field = 0; field < layout_.width(); ++field) {
            as_values_.push_back({field, Role::value, told_notation(Role::value, options_)});
        }
        const std::vector<Evidence> found = see_sample(as_values_);
        for (std::size_t field = 0; field < found.size(); ++field) {
            const NumberEvidence& numbers = found[field].numbers;
            const bool codes = numbers.unit.size() == 1 && is_letter(numbers.unit[0]);
            const bool blank = layout_.is_json && layout_.kinds[field] == CellKind::empty;
            fields_[field] = {layout_.names[field], found[field],
                              field == 0 && layout_.row_names ? "it names the rows"
                              : codes                         ? "it may hold codes"
                                                              : "",
                              false, blank};
            // Advice on missing values is of no use for a column of words.
            std::string& why = fields_[field].evidence.not_numeric;
            why = why.substr(0,
                             layout_.kinds[field] == CellKind::word ? why.rfind("; if") : why.npos);
            if (numbers.word.empty() && !layout_.keys[field]) {
                Weight& weight = numbers.mark == ',' ? around_.commas : around_.points;
                weight = std::max(weight, numbers.weight);
            }
        }
        std::ranges::for_each(fields_, [&](Field& field) { field.evidence.around = around_; });
    }

    // A word makes a column text if it comes among the first rows, or before any number does. A
    // broken cell among numbers is left for the parser to refuse.
    void add(Evidence& to, const ParsedBlock& parsed, std::size_t i, std::size_t field,
             std::int64_t lines, bool sample) const {
        const std::optional<Refusal> word =
            to.numbers.word.empty() ? parsed.columns[i].refusal : std::nullopt;
        to.add(*parsed.columns[i].evidence);
        const bool broken = to.numbers.broken && (layout_.kinds[field] == CellKind::number ||
                                                  contains(to.numbers.word, not_utf8));
        if (word && (sample || !to.numbers.any) && !broken) {
            const std::int64_t line = parsed.row_lines[word->row];
            to.not_numeric =
                fmt::format("on line {}, {}",
                            (sample ? file_.line_of_sample(line) : lines + line) + 1, word->why);
        }
    }

    std::vector<Evidence> see_sample(const std::vector<Request>& requests) {
        const ParsedBlock parsed =
            parse_block(file_.sample(), layout_, requests, evidence_gatherer);
        std::vector<Evidence> found(requests.size(), Evidence{around_});
        for (std::size_t i = 0; i < requests.size(); ++i) {
            const CellKind kind = layout_.kinds[requests[i].field];
            found[i].no_times = kind == CellKind::word || kind == CellKind::number;
        }
        for (std::size_t i = 0; i < requests.size(); ++i) {
            add(found[i], parsed, i, requests[i].field, layout_.head_lines, true);
        }
        return found;
    }

    // From the first row again, until no question is open.
    void read_on(const std::vector<Request>& requests, const std::vector<Evidence*>& found) {
        TextPass pass(file_, requests, evidence_gatherer, audit_.judge());
        for (bool last = false, open = true; open && !last;) {
            const auto [block, parsed, lines] = pass.next();
            if (parsed.error) {
                throw file_.failure(*parsed.error, lines);
            }
            last = block.last;
            open = false;
            for (std::size_t i = 0; i < requests.size(); ++i) {
                add(*found[i], parsed, i, requests[i].field, lines, false);
                found[i]->unseen = last ? Unseen::none : Unseen::not_needed;
                open |= is_open(*found[i], requests[i]);
            }
        }
    }

    std::vector<Request> all_numbers() {
        judge_fields();
        std::vector<Request> requests;
        for (Request request : as_values_) {
            const Evidence& evidence = fields_[request.field].evidence;
            complete(request.notation, evidence);
            char& decimal = request.notation.decimal;
            decimal = decimal != 0 ? decimal : layout_.separator.mark == ';' ? ',' : '.';
            request.notation.unit = evidence.numbers.unit;
            requests.insert(requests.end(), evidence.numbers.word.empty() ? 1 : 0, request);
        }
        return requests;
    }

    // A question that no surveyed cell has raised, as in a pipe's later rows, goes to the evidence
    // of the block that does. Returns whether there was one.
    bool learn(std::vector<Request>& requests, std::string_view text, ParsedBlock& parsed) {
        const auto asks = [](const ParsedColumn& of) { return of.refusal && of.refusal->open; };
        if (std::ranges::none_of(parsed.columns, asks)) {
            return false;
        }
        judge_fields();
        const ParsedBlock seen = parse_block(text, layout_, requests, evidence_gatherer);
        for (std::size_t i = 0; i < requests.size(); ++i) {
            Evidence evidence = fields_[requests[i].field].evidence;
            evidence.add(*seen.columns[i].evidence);
            complete(requests[i].notation, evidence);
        }
        parsed = parse_block(text, layout_, requests, column_parser);
        return true;
    }

    void throw_first_fault(const ParsedBlock& parsed, const std::vector<Request>& requests,
                           std::int64_t lines) const {
        std::optional<TextError> first = parsed.error;
        for (std::size_t i = 0; i < parsed.columns.size(); ++i) {
            const std::optional<Refusal>& refusal = parsed.columns[i].refusal;
            if (refusal && (!first || parsed.row_lines[refusal->row] < first->line)) {
                first = refusal_error(*refusal, parsed.row_lines[refusal->row],
                                      layout_.names[requests[i].field]);
            }
        }
        if (first) {
            throw file_.failure(*first, lines);
        }
    }

    ReadOptions options_;
    TextFile file_;
    const Layout& layout_;
    std::vector<Request> as_values_; // for every field
    Surroundings around_{.separator = layout_.separator.mark, .own_output = layout_.own_quoting};
    // As for Layout::own_quoting.
    bool quotes_matter_ =
        !layout_.is_json && std::ranges::any_of(layout_.names, [](const std::string& name) {
            return contains(name, "_");
        });
    bool judged_ = false;
    bool guessed_ = false;
    bool remarked_ = false;
    FileAudit audit_{file_, [this] { return all_numbers(); }};
    std::optional<TextPass> pass_;
    Span cuts_ = TextFile::uncut;
    std::int64_t lines_before_ = 0;
};

} // namespace

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options,
                                    const std::shared_ptr<Layout>& known) {
    return std::make_unique<TextReader>(std::move(source), options, known);
}

} // namespace windrow::io
