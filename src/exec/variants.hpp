// Something for a measure, and for each that takes its place when a column widens.
#pragma once

#include <list>

#include "src/exec/stream.hpp"

namespace windrow::engine {

// Those for the wider types keep their own summaries, because the rows behind a summary are gone
// by the time that a column widens. A Variant is made from a measure, and has `measure()`.
template <class Variant> class Variants {
public:
    template <class Make> Variants(const std::vector<Measure>& measures, const Make& make) {
        std::ranges::transform(measures, std::back_inserter(all_), make);
    }

    void become(const std::function<Type(std::size_t column)>& type_of) {
        while (!all_.front().measure().suits(type_of)) {
            if (all_.size() == 1) {
                throw Failure(Cause::data, "a column changed its type while it was being read");
            }
            all_.pop_front();
        }
    }

    Variant& present() { return all_.front(); }
    const Variant& present() const { return all_.front(); }
    auto begin() { return all_.begin(); }
    auto end() { return all_.end(); }
    auto begin() const { return all_.begin(); }
    auto end() const { return all_.end(); }

private:
    std::list<Variant> all_;
};

} // namespace windrow::engine
