// Many Series in little memory. Most of their words are the same in all of them, and which those
// are depends on the window. So only the 32-bit words that have ever left their defaults are
// stored.
#pragma once

#include <array>
#include <bit>

#include "src/exec/stages/series.hpp"

namespace windrow::engine {

class PackedSeries {
public:
    std::size_t size() const { return size_; }
    std::size_t bytes() const { return words_.size() * sizeof(std::uint32_t); }

    Series operator[](std::size_t index) const {
        Words words = defaults;
        const std::uint32_t* const own = words_.data() + index * width_;
        for (std::size_t i = 0; i < width_; ++i) {
            words[stored_[i]] = own[i];
        }
        return std::bit_cast<Series>(words);
    }

    void set(std::size_t index, const Series& series) {
        const auto words = std::bit_cast<Words>(series);
        std::uint32_t lost = 0;
        for (std::size_t w = 0; w < words.size(); ++w) {
            lost |= (words[w] ^ defaults[w]) & ~masks_[w];
        }
        if (lost != 0) {
            widen(words);
        }
        std::uint32_t* const own = words_.data() + index * width_;
        for (std::size_t i = 0; i < width_; ++i) {
            own[i] = words[stored_[i]];
        }
    }

    void push_back(const Series& series) {
        words_.resize(++size_ * width_);
        set(size_ - 1, series);
    }

private:
    using Words = std::array<std::uint32_t, sizeof(Series) / sizeof(std::uint32_t)>;
    static constexpr Words defaults = std::bit_cast<Words>(Series{});

    [[gnu::noinline]] void widen(const Words& words) {
        const std::size_t before = width_;
        for (std::uint32_t w = 0; w < words.size(); ++w) {
            if (words[w] != defaults[w] && std::exchange(masks_[w], UINT32_MAX) == 0) {
                stored_[width_++] = w;
            }
        }
        std::vector<std::uint32_t> wider(size_ * width_);
        for (std::size_t index = 0; index < size_; ++index) {
            for (std::size_t i = 0; i < width_; ++i) {
                wider[index * width_ + i] =
                    i < before ? words_[index * before + i] : defaults[stored_[i]];
            }
        }
        words_ = std::move(wider);
    }

    std::vector<std::uint32_t> words_;
    std::size_t size_ = 0;
    std::size_t width_ = 0; // the words of each
    Words stored_ = {};     // which those are
    Words masks_ = {};      // all ones for those
};

} // namespace windrow::engine
