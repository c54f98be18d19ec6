// One window at a time on the CPU, without sorting all of it.
#pragma once

#include <span>
#include <vector>

#include "key_reader.hpp"

namespace windrow::ops::ranks {

class Selection {
public:
    Selection(const Work& work, const KeyReader& reader) : work_(work), reader_(reader) {}

    void evaluate(Window window, std::int64_t output);

private:
    template <class Visitor> void each_chunk(Span rows, const Visitor& visitor);
    Standing standing(Window window);

    const Work& work_;
    KeyReader reader_;
    Span loaded_; // the rows that `chunk_` is of
    std::span<Key> chunk_;
    std::vector<Key> keys_;
    std::vector<std::uint32_t> offsets_;
};

} // namespace windrow::ops::ranks
