// Something for each plan that a measure has, or may yet need when a column widens.
#pragma once

#include <list>

#include "src/engine/stream.hpp"

namespace windrow::engine {

// Those for the wider types keep their own summaries, because the rows behind a summary are gone
// by the time that a column widens. A Variant is made from a plan, and has `plan()`.
template <class Variant> class Variants {
public:
    template <class Make>
    Variants(const Query& query, Columns columns, std::size_t measure, const Make& make) {
        all_.push_back(make(Plan(query, columns, measure)));
        for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
            std::vector<Type> types;
            for (StreamColumn& column : columns) {
                types.push_back(column.type =
                                    column.may_widen ? std::max(column.type, wider) : column.type);
            }
            if (!all_.back().plan().suits(types)) {
                all_.push_back(make(Plan(query, columns, measure)));
            }
        }
    }

    void become(const std::vector<Type>& types) {
        while (!all_.front().plan().suits(types)) {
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
