#include "src/runtime/model_files.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iterator>
#include <sstream>
#include <vector>

namespace windrow::runtime {
namespace {

template <class Number, class... Base>
bool spells(const std::string& word, Number& number, Base... base) {
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, number, base...);
    return stop == end && error == std::errc();
}

// The lines of a file that hold more than a comment, read one after another.
class NumberLines {
public:
    explicit NumberLines(const std::string& text) : sound_(text.ends_with('\n')) {
        std::istringstream file(text);
        for (std::string line; std::getline(file, line);) {
            std::istringstream words(line.substr(0, line.find('#')));
            if (std::vector<std::string> all{std::istream_iterator<std::string>(words), {}};
                !all.empty()) {
                lines_.push_back(std::move(all));
            }
        }
    }

    // False for good once a line was not what was asked for.
    bool sound() const { return sound_; }
    std::size_t left() const { return lines_.size() - next_; }
    std::size_t width() const { return left() > 0 ? lines_[next_].size() : 0; }

    // Takes a line with a word for each of `kinds`: u is a whole number, x a hexadecimal one, r a
    // real one, and p a real one that is not negative. Returns the last whole number.
    std::uint64_t take(std::string_view kinds = "u") {
        sound_ = sound_ && left() > 0 && width() == kinds.size();
        std::uint64_t whole = 0;
        for (std::size_t i = 0; sound_ && i < kinds.size(); ++i) {
            const std::string& word = lines_[next_][i];
            double real = 0;
            sound_ = kinds[i] == 'u' || kinds[i] == 'x'
                         ? spells(word, whole, kinds[i] == 'x' ? 16 : 10)
                         : spells(word, real) && (kinds[i] == 'r' || real >= 0);
        }
        next_ += sound_ ? 1 : 0;
        return sound_ ? whole : 0;
    }

    // Takes a count, and calls `part` that often.
    template <class Part> void repeat(const Part& part) {
        for (std::uint64_t count = take(); count > 0 && sound_; --count) {
            part();
        }
    }

private:
    std::vector<std::vector<std::string>> lines_;
    std::size_t next_ = 0;
    bool sound_;
};

} // namespace

bool is_bus_file(const std::string& extension, const std::string& text) {
    NumberLines lines(text);
    const std::size_t width = lines.width();
    if (extension == ".latency" || extension == ".bandwidth") {
        // From each memory node to each.
        for (std::size_t node = 0; node < std::max<std::size_t>(width, 1); ++node) {
            lines.take(std::string(width, 'r'));
        }
    } else if (extension == ".affinity") {
        // Each GPU, and the NUMA nodes from the nearest on.
        while (lines.sound() && lines.left() > 0) {
            lines.take(std::string(width, 'u'));
        }
        return lines.sound() && text.starts_with("# GPU\t");
    } else if (extension == ".config") {
        // The numbers of cores, of NUMA nodes, and of four or more kinds of device.
        for (int line = 0; line < 6; ++line) {
            lines.take();
        }
    } else {
        return true;
    }
    return lines.sound();
}

bool is_model_file(const std::string& version, const std::string& text) {
    NumberLines lines(text);
    const bool current = std::to_string(lines.take()) == version;
    const auto device = [&] {
        for (int line = 0; line < 3; ++line) { // its kind, its number and its cores
            lines.take();
        }
    };
    const auto implementation = [&] {
        std::uint64_t entries = lines.take();
        for (const char* const regression : {"rrrrrruuu", "rrr", "u"}) {
            lines.take(regression);
        }
        for (; entries > 0 && lines.sound(); --entries) {
            lines.take("xurppppu");
        }
    };
    lines.repeat([&] {
        lines.repeat(device);
        lines.repeat(implementation);
    });
    return current && lines.sound();
}

} // namespace windrow::runtime
