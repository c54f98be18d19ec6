// Something for each plan that some aggregates have, or may yet need when a column widens.
#pragma once

#include <list>

#include "src/engine/stream.hpp"

namespace windrow::engine {

// Those for the wider types keep their own summaries, because the rows behind a summary are gone
// by the time that a column widens. A Variant is made from a plan, and has `plan()`.
template <class Variant> class Variants {
public:
    template <class Make>
    Variants(const Query& query, const Columns& columns, const Plan& plan, const Make& make) {
        all_.push_back(make(plan));
        for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
            if (!all_.back().plan().suits(
                    [&](std::size_t c) { return columns[c].widened_to(wider); })) {
                all_.push_back(make(plan.widened(query, columns, wider)));
            }
        }
    }

    void become(const std::function<Type(std::size_t column)>& type_of) {
        while (!all_.front().plan().suits(type_of)) {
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
