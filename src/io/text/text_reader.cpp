// Reads CSV, TSV and JSON Lines. Blocks of whole records are parsed in parallel tasks.
#include "src/io/json/members.hpp"
#include "src/io/reader.hpp"
#include "src/io/text/footer.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/text/text_file.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

// One pass over a text table, with several blocks being parsed at any time.
class TextPass {
public:
    struct Step {
        TextBlock block; // whose tail is what has been left out
        ParsedBlock parsed;
        std::int64_t lines_before = 0;
    };
    // As Audit::data_in. It is asked once all other rows have been taken.
    using Judge = std::function<std::size_t(std::string_view tail, std::int64_t lines)>;

    TextPass(const TextFile& file, std::vector<Request> requests, MakeParser& make, Judge judge,
             Span cuts = TextFile::uncut, std::int64_t lines = 0)
        : requests(std::move(requests)), file_(file), make_(make), judge_(std::move(judge)),
          blocks_(file.blocks(cuts)), lines_(file.layout()->head_lines + lines) {}

    const Source& source() const { return blocks_.source; }

    // The block may have faults. One with an error is the last.
    Step next() {
        if (jobs_.empty() && !end_.tail.empty()) {
            end_.text = end_.tail.substr(0, judge_(end_.tail, lines_));
            end_.tail.remove_prefix(end_.text.size());
            return {end_, parse_block(end_.text, *file_.layout(), requests, make_), lines_};
        }
        // After a stall, deliver what there is before waiting for more.
        while (jobs_.size() < file_.depth() && !end_.last && (!end_.stalled || jobs_.empty()) &&
               (source().raw().is_file() || !jobs_.ready())) {
            submit();
        }
        Step step = jobs_.take();
        step.block.last = (step.block.last && step.block.tail.empty()) || step.parsed.error;
        step.lines_before = std::exchange(lines_, lines_ + step.parsed.lines);
        return step;
    }

    std::vector<Request> requests; // for the blocks that are yet to be submitted

private:
    void submit() try {
        end_ = blocks_.next();
        jobs_.submit(std::ssize(end_.text), [this, block = end_, requests = requests] {
            return Step{block, parse_block(block.text, *file_.layout(), requests, make_)};
        });
    } catch (const TextError& error) {
        end_.last = true; // reported in its turn, when its line is known
        jobs_.submit(0, [error] { return Step{{}, {.error = error}}; });
    }

    const TextFile& file_;
    MakeParser& make_;
    Judge judge_;
    TextBlocks blocks_;
    std::int64_t lines_;
    TextBlock end_; // the latest to be submitted
    runtime::OrderedJobs<Step> jobs_{runtime::JobKind::parse};
};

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
        audit_.emplace(layout_);
        start(pass_, requests, column_parser, cuts_, lines_before_);
    }

    Delivery next() override try {
        TextPass& pass = pass_.value();
        auto [block, parsed, lines] = pass.next();
        const bool learnt = !guessed_ && learn(pass.requests, block.text, parsed);
        const bool is_cut = !cuts_.holds(TextFile::uncut);
        if (learnt && is_cut) {
            throw Indivisible{};
        }
        throw_first_fault(parsed, pass.requests, lines);
        while (is_cut && !parsed.summaries.empty()) {
            const RowLabel row = parsed.summaries.back();
            audit_from_start([&](const Audit& all) { return all.is_settled(row); });
            parsed.summaries.pop_back();
        }
        audit_.value().see(parsed, pass.requests, lines);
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
        if (block.last && !is_cut) {
            finish(audit_.value());
        } else if (block.last && cuts_.hi == TextFile::uncut.hi &&
                   audit_.value().may_end_in_total()) {
            audit_from_start([this](const Audit& /*all*/) { return is_timed_pass(); });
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
        std::optional<TextPass> pass;
        start(pass, requests, evidence_gatherer);
        for (bool last = false, open = true; open && !last;) {
            const auto [block, parsed, lines] = pass.value().next();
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

    void start(std::optional<TextPass>& pass, const std::vector<Request>& requests,
               MakeParser& make, Span cuts = TextFile::uncut, std::int64_t before = 0) {
        pass.emplace(
            file_, requests, make,
            [this](std::string_view tail, std::int64_t lines) {
                if (!tail_data_) {
                    const bool again = file_.repeatable() && !Tail(tail, layout_).summaries.empty();
                    tail_data_ = (again ? audit_all_columns() : audit_.value_or(Audit(layout_)))
                                     .data_in(tail, lines);
                }
                return *tail_data_;
            },
            cuts, before);
    }

    bool is_timed_pass() const {
        return std::ranges::count(pass_.value().requests, Role::time, &Request::role) > 0;
    }

    void finish(const Audit& audit) const {
        if (!is_timed_pass()) {
            audit.finish();
        }
    }

    // Whether a row of one part is a total depends on the rows before that. This reads those, until
    // it has seen `enough`.
    void audit_from_start(const std::function<bool(const Audit&)>& enough) {
        if (!whole_audit_) {
            start(whole_pass_, pass_.value().requests, column_parser);
        }
        Audit& audit = whole_audit_ ? *whole_audit_ : whole_audit_.emplace(layout_);
        while (whole_pass_ && layout_.options.footer != 0 && !enough(audit)) {
            const auto [block, parsed, lines] = whole_pass_->next();
            audit.see(parsed, whole_pass_->requests, lines);
            if (block.last) {
                whole_pass_.reset();
                finish(audit);
            }
        }
    }

    // A total may add up in a column that the query does not use.
    Audit audit_all_columns() {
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
        Audit audit(layout_);
        TextPass pass(file_, requests, column_parser,
                      [](auto /*tail*/, auto /*lines*/) { return 0; });
        for (bool last = false; !last;) {
            const auto [block, parsed, lines] = pass.next();
            audit.see(parsed, requests, lines);
            last = block.last;
        }
        return audit;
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
    std::optional<std::size_t> tail_data_;
    // As for Layout::own_quoting.
    bool quotes_matter_ =
        !layout_.is_json && std::ranges::any_of(layout_.names, [](const std::string& name) {
            return contains(name, "_");
        });
    bool judged_ = false;
    bool guessed_ = false;
    bool remarked_ = false;
    std::optional<Audit> audit_;
    std::optional<TextPass> pass_;
    Span cuts_ = TextFile::uncut;
    std::int64_t lines_before_ = 0;
    std::optional<Audit> whole_audit_;
    std::optional<TextPass> whole_pass_;
};

} // namespace

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options,
                                    const std::shared_ptr<Layout>& known) {
    return std::make_unique<TextReader>(std::move(source), options, known);
}

} // namespace windrow::io
