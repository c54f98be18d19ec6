#include "src/exec/stages/text_codes.hpp"

#include <numeric>

namespace windrow::engine {

void TextCodes::encode(const Array& text, std::span<std::uint32_t> codes) {
    dictionary_.encode(text, codes);
    while (codes_.size() < dictionary_.size()) {
        if (unused_.empty()) {
            unused_.push_back(places_.size());
            places_.emplace_back();
        }
        places_[unused_.back()] = codes_.size();
        codes_.push_back(unused_.back());
        unused_.pop_back();
    }
    std::ranges::for_each(codes, [&](std::uint32_t& code) { code = codes_[code]; });
}

std::int64_t TextCodes::keep_only(std::size_t constants,
                                  const std::function<void(const Visit&)>& list) {
    std::vector<bool> used(places_.size());
    std::fill_n(used.begin(), constants, true);
    std::int64_t seen = 0;
    list([&](const Array& numbers, std::int64_t rows) {
        seen += rows;
        ops::visit(numbers.type, [&]<class T>(T /*type*/) {
            for (const T number : std::span(numbers.as<T>(), numbers.values ? rows : 0)) {
                if (const auto code = static_cast<double>(number);
                    code >= 0 && code < static_cast<double>(used.size())) {
                    used[static_cast<std::size_t>(code)] = true;
                }
            }
        });
    });
    const auto kept = std::make_shared<Strings>();
    std::vector<std::uint32_t> codes;
    for (std::uint32_t place = 0; place < codes_.size(); ++place) {
        const bool stays = used[codes_[place]] && !dictionary_.is_missing(place);
        if (stays) {
            places_[codes_[place]] = kept->add(dictionary_.text(place));
        }
        (stays ? codes : unused_).push_back(codes_[place]);
    }
    codes_ = std::move(codes);
    std::vector<std::uint32_t> places(codes_.size());
    std::iota(places.begin(), places.end(), 0);
    dictionary_ = Dictionary(false);
    dictionary_.encode(Array{Type::u32, bytes_of(places), nullptr, kept}, places);
    return seen;
}

} // namespace windrow::engine
