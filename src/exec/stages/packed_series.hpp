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

    // These go word by word. A copy of a whole Series that has just been written that way would
    // wait for every earlier store, and many of those miss the cache.
    [[gnu::always_inline]] void get(std::size_t index, Series& to) const {
        const std::byte* const own = &bytes_[index * width_];
#pragma GCC unroll 16
        for (std::size_t w = 0; w < masks_.size(); ++w) {
            const std::uint64_t word = std::rotr(load(own + offsets_[w]) & masks_[w], 1);
            std::memcpy(reinterpret_cast<std::byte*>(&to) + w * sizeof word, &word, sizeof word);
        }
    }

    [[gnu::always_inline]] void set(std::size_t index, const Series& series) {
        std::uint64_t lost = 0;
#pragma GCC unroll 16
        for (std::size_t w = 0; w < masks_.size(); ++w) {
            lost |= word_of(series, w) & ~masks_[w];
        }
        if (lost != 0) {
            widen(series);
        }
        put(index, series);
    }

    [[gnu::always_inline]] Series operator[](std::size_t index) const {
        Series series;
        get(index, series);
        return series;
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

    // The rotation makes min_time small.
    static std::uint64_t word_of(const Series& series, std::size_t w) {
        return std::rotl(
            load(reinterpret_cast<const std::byte*>(&series) + w * sizeof(std::uint64_t)), 1);
    }

    // Each word is written whole, and its unused bytes are then overwritten by what follows it.
    [[gnu::always_inline]] void put(std::size_t index, const Series& series) {
        std::byte* const own = &bytes_[index * width_];
        const std::uint64_t following = load(own + width_);
#pragma GCC unroll 16
        for (std::size_t w = 0; w < masks_.size(); ++w) {
            const std::uint64_t word = word_of(series, w);
            std::memcpy(own + offsets_[w], &word, sizeof word);
        }
        std::memcpy(own + width_, &following, sizeof following);
    }

    [[gnu::noinline]] void widen(const Series& series) {
        const PackedSeries old = std::exchange(*this, {});
        for (std::size_t w = 0; w < masks_.size(); ++w) {
            const std::size_t bytes = (std::bit_width(word_of(series, w) | old.masks_[w]) + 7) / 8;
            masks_[w] = bytes == 0 ? 0 : UINT64_MAX >> (64 - 8 * bytes);
            offsets_[w] = std::exchange(width_, width_ + bytes);
        }
        size_ = old.size_;
        bytes_.resize(size_ * width_ + slack);
        for (std::size_t index = 0; index < size_; ++index) {
            put(index, old[index]);
        }
    }

    std::vector<std::byte> bytes_;
    std::size_t size_ = 0;
    std::size_t width_ = 0; // the bytes of each
    Words offsets_ = {};
    Words masks_ = {};
};

} // namespace windrow::engine
