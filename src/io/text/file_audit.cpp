#include "src/io/text/file_audit.hpp"

namespace windrow::io {
namespace {

bool has_times(const std::vector<Request>& requests) {
    return std::ranges::count(requests, Role::time, &Request::role) > 0;
}

void finish_untimed(const Audit& audit, const std::vector<Request>& requests) {
    if (!has_times(requests)) {
        audit.finish();
    }
}

} // namespace

TextPass::Judge FileAudit::judge() {
    return [this](std::string_view tail, std::int64_t lines) {
        if (!tail_data_) {
            const bool again = file_.repeatable() && !Tail(tail, layout_).summaries.empty();
            tail_data_ =
                (again ? of_all_columns() : own_.value_or(Audit(layout_))).data_in(tail, lines);
        }
        return *tail_data_;
    };
}

void FileAudit::begin(Span cuts) {
    cuts_ = cuts;
    own_.emplace(layout_);
}

void FileAudit::see(ParsedBlock& block, const std::vector<Request>& requests, std::int64_t lines) {
    while (is_cut() && !block.summaries.empty()) {
        const RowLabel row = block.summaries.back();
        read_from_start(requests, [&](const Audit& all) { return all.is_settled(row); });
        block.summaries.pop_back();
    }
    own_.value().see(block, requests, lines);
}

void FileAudit::finish(const std::vector<Request>& requests) {
    if (!is_cut()) {
        finish_untimed(own_.value(), requests);
    } else if (cuts_.hi == TextFile::uncut.hi && own_.value().may_end_in_total()) {
        read_from_start(requests, [&](const Audit& /*all*/) { return has_times(requests); });
    }
}

// Whether a row of one part is a total depends on the rows before that. This reads those, until
// it has seen `enough`.
void FileAudit::read_from_start(const std::vector<Request>& requests,
                                const std::function<bool(const Audit&)>& enough) {
    if (!whole_) {
        whole_pass_.emplace(file_, requests, column_parser, judge());
    }
    Audit& audit = whole_ ? *whole_ : whole_.emplace(layout_);
    while (whole_pass_ && layout_.options.footer != 0 && !enough(audit)) {
        const auto [block, parsed, lines] = whole_pass_->next();
        audit.see(parsed, whole_pass_->requests, lines);
        if (block.last) {
            whole_pass_.reset();
            finish_untimed(audit, requests);
        }
    }
}

// A total may add up in a column that the query does not use.
Audit FileAudit::of_all_columns() const {
    Audit audit(layout_);
    TextPass pass(file_, all_numbers_(), column_parser,
                  [](auto /*tail*/, auto /*lines*/) { return 0; });
    for (bool last = false; !last;) {
        const auto [block, parsed, lines] = pass.next();
        audit.see(parsed, pass.requests, lines);
        last = block.last;
    }
    return audit;
}

} // namespace windrow::io
