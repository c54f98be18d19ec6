// Many Series in little memory. Most of their numbers are small or unused, and which those are
// depends on the window. So each number has as many bytes as the largest in its place has needed.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "src/exec/stages/series.hpp"

namespace windrow::engine {

class PackedSeries {
public:
    std::size_t size() const { return size_; }
    std::size_t bytes() const { return bytes_.size(); }
    void prefetch(std::size_t index) const { __builtin_prefetch(&bytes_[index * width_]); }

    [[gnu::always_inline]] Series operator[](std::size_t index) const {
        Words words;
#pragma GCC unroll 16
        for (std::size_t w = 0; w < words.size(); ++w) {
            words[w] = std::rotr(load(&bytes_[index * width_ + offsets_[w]]) & masks_[w], 1);
        }
        return std::bit_cast<Series>(words);
    }

    [[gnu::always_inline]] void set(std::size_t index, const Series& series) {
        auto words = std::bit_cast<Words>(series);
        std::uint64_t lost = 0;
#pragma GCC unroll 16
        for (std::size_t w = 0; w < words.size(); ++w) {
            words[w] = std::rotl(words[w], 1); // which makes min_time small
            lost |= words[w] & ~masks_[w];
        }
        if (lost != 0) {
            widen(words);
        }
        put(index, words);
    }

    void push_back(const Series& series) {
        bytes_.resize(++size_ * width_ + slack);
        set(size_ - 1, series);
    }

private:
    static_assert(std::endian::native == std::endian::little);
    using Words = std::array<std::uint64_t, sizeof(Series) / sizeof(std::uint64_t)>;
    static constexpr std::size_t slack = sizeof(std::uint64_t); // after the last

    static std::uint64_t load(const std::byte* from) {
        std::uint64_t word = 0;
        std::memcpy(&word, from, sizeof word);
        return word;
    }

    // Each word is written whole, and its unused bytes are then overwritten by what follows it.
    [[gnu::always_inline]] void put(std::size_t index, const Words& words) {
        std::byte* const own = &bytes_[index * width_];
        const std::uint64_t following = load(own + width_);
#pragma GCC unroll 16
        for (std::size_t w = 0; w < words.size(); ++w) {
            std::memcpy(own + offsets_[w], &words[w], sizeof words[w]);
        }
        std::memcpy(own + width_, &following, sizeof following);
    }

    [[gnu::noinline]] void widen(Words words) {
        const PackedSeries old = std::exchange(*this, {});
        for (std::size_t w = 0; w < words.size(); ++w) {
            const std::size_t bytes = (std::bit_width(words[w] | old.masks_[w]) + 7) / 8;
            masks_[w] = bytes == 0 ? 0 : UINT64_MAX >> (64 - 8 * bytes);
            offsets_[w] = std::exchange(width_, width_ + bytes);
        }
        size_ = old.size_;
        bytes_.resize(size_ * width_ + slack);
        for (std::size_t index = 0; index < size_; ++index) {
            for (std::size_t w = 0; w < words.size(); ++w) {
                words[w] = load(&old.bytes_[index * old.width_ + old.offsets_[w]]) & old.masks_[w];
            }
            put(index, words);
        }
    }

    std::vector<std::byte> bytes_;
    std::size_t size_ = 0;
    std::size_t width_ = 0; // the bytes of each
    Words offsets_ = {};
    Words masks_ = {};
};

} // namespace windrow::engine
