// The compute stage of a plan with sections: columns from others of the same rows.
#pragma once

#include <mutex>

#include "src/exec/stages/text_codes.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// Writes some `rows` of a derivation without text into its own column among `columns`.
// Returns the first fault, with its place among all rows.
std::uint64_t derive_in_place(const Derivation& derivation, std::span<const Array> columns,
                              Span rows, const Timing& timing);

// Runs the Rowwise parts of one plan. Several threads may call it at once.
class Deriver {
public:
    // It keeps the reference.
    Deriver(const Plan& plan, bool flag_floats);

    struct Derived {
        Batch batch;
        Buffer<std::int64_t> kept = {}; // the rows that a filter has let through
    };
    static constexpr std::size_t at_section = SIZE_MAX; // stands for Plan::at_rowwise
    // For the section `index`. `first` is the number of the batch's first row, unless it has
    // `numbers` for all.
    Derived run(std::size_t index, Batch batch, std::int64_t first, const Array& numbers = {});
    // Only the keys and the time that the first table or the other would get, with text as text.
    Derived place(bool at, Batch batch, std::int64_t first);

    std::int64_t bytes() const { return static_cast<std::int64_t>(dictionary_.bytes()); }
    // For when nothing runs.
    TextCodes& codes() { return dictionary_; }

private:
    Derived run(std::size_t index, const Rowwise& rowwise, Batch batch, std::int64_t first,
                const Array& numbers);
    Array encoded(const Array& text, std::int64_t rows);
    Array decoded(const Array& codes, std::int64_t rows) const;
    Array times_in(const Derivation& derivation, const Array& text, std::int64_t rows,
                   const std::function<std::string(std::int64_t)>& place_of);

    const Plan& plan_;
    bool flag_floats_;
    mutable std::mutex mutex_;        // for the next two
    std::optional<bool> has_offsets_; // of all times so far
    TextCodes dictionary_;
};

} // namespace windrow::engine
