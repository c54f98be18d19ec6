#include "src/io/text/text_pass.hpp"

namespace windrow::io {

TextPass::Step TextPass::next() {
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

void TextPass::submit() try {
    end_ = blocks_.next();
    jobs_.submit(std::ssize(end_.text), [this, block = end_, requests = requests] {
        return Step{block, parse_block(block.text, *file_.layout(), requests, make_)};
    });
} catch (const TextError& error) {
    end_.last = true; // reported in its turn, when its line is known
    jobs_.submit(0, [error] { return Step{{}, {.error = error}}; });
}

} // namespace windrow::io
