// Something for each type that a streamed column has, or may yet become.
#pragma once

#include <list>

#include "src/engine/stream.hpp"

namespace windrow::engine {

// Those for the wider types keep their own summaries, because the rows behind a summary are gone
// by the time that the column widens.
template <class Variant> class Variants {
public:
    template <class Make> Variants(const StreamColumn& column, const Make& make) {
        all_.emplace_back(column.type, make(column.type));
        for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
            if (column.may_widen && wider > column.type) {
                all_.emplace_back(wider, make(wider));
            }
        }
    }

    void become(Type type) {
        while (all_.front().first != type) {
            if (all_.size() == 1) {
                throw Failure(Cause::data, "a column changed its type while it was being read");
            }
            all_.pop_front();
        }
    }

    Variant& present() { return all_.front().second; }
    const Variant& present() const { return all_.front().second; }
    auto begin() { return all_.begin(); }
    auto end() { return all_.end(); }
    auto begin() const { return all_.begin(); }
    auto end() const { return all_.end(); }

private:
    std::list<std::pair<Type, Variant>> all_;
};

} // namespace windrow::engine
