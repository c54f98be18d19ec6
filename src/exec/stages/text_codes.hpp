// Numbers the texts that pass through a plan's tables.
#pragma once

#include <functional>

#include "src/exec/stages/keys.hpp"

namespace windrow::engine {

class TextCodes {
public:
    // Codes count from 0, until some have been forgotten.
    void encode(const Array& text, std::span<std::uint32_t> codes);
    std::string_view text(std::uint32_t code) const { return dictionary_.text(places_[code]); }

    std::int64_t size() const { return std::ssize(codes_); }
    std::size_t bytes() const {
        return dictionary_.bytes() +
               (codes_.size() + places_.size() + unused_.size()) * sizeof(std::uint32_t);
    }

    // Gets an array and its length.
    using Visit = std::function<void(const Array&, std::int64_t)>;
    // Forgets the texts but for the first `constants`, and those whose codes are among the numbers
    // that `list` passes on. A number that is no code only keeps a text for longer. Returns how
    // many numbers there were.
    std::int64_t keep_only(std::size_t constants, const std::function<void(const Visit&)>& list);

private:
    Dictionary dictionary_{false};
    std::vector<std::uint32_t> codes_;  // by place in the dictionary
    std::vector<std::uint32_t> places_; // by code
    std::vector<std::uint32_t> unused_;
};

} // namespace windrow::engine
