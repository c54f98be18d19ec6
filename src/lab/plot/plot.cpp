#include "src/lab/plot/plot.hpp"

#include "src/core/failure.hpp"
#include "src/io/strings.hpp"
#include "src/io/text/line_writer.hpp"
#include "src/io/text/terminal.hpp"

namespace windrow::lab::plot {
namespace {

constexpr std::int64_t most_bins = 4096;
constexpr std::size_t widest_key = 28;

long double number_at(const Array& column, std::int64_t row) {
    return !io::is_present(column, row)
               ? NAN
               : ops::visit(column.type, [&]<class T>(T /*type*/) -> long double {
                     return column.as<T>()[row];
                 });
}

} // namespace

void Curve::Bin::add(Point point) {
    if (!std::exchange(used, true)) {
        low.x = high.x = point.x;
    }
    if (std::isfinite(point.y)) {
        low = point.y >= low.y ? low : point;
        high = point.y <= high.y ? high : point;
    }
}

void Curve::add(Point point) {
    origin_ = bins_.empty() ? point.x : origin_;
    const auto offset = static_cast<double>(point.x - origin_);
    width_ = width_ > 0 ? width_ : std::abs(offset) / 16;
    const auto bin_of = [&] { return width_ > 0 ? std::floor(offset / width_) : 0; };
    const auto first = [&] { return static_cast<double>(first_); };
    while (std::max(bin_of(), first() + static_cast<double>(bins_.size())) -
               std::min(bin_of(), first()) >
           most_bins) {
        std::deque<Bin> wider((bins_.size() + (first_ & 1) + 1) / 2);
        for (std::size_t i = 0; i < bins_.size(); ++i) {
            if (bins_[i].used) {
                wider[(i + (first_ & 1)) / 2].add(bins_[i].low);
                wider[(i + (first_ & 1)) / 2].add(bins_[i].high);
            }
        }
        bins_ = std::move(wider);
        first_ >>= 1;
        width_ *= 2;
    }
    const auto bin = static_cast<std::int64_t>(bin_of());
    for (; bin < first_; --first_) {
        bins_.emplace_front();
    }
    if (bin - first_ >= std::ssize(bins_)) {
        bins_.resize(bin - first_ + 1);
    }
    bins_[bin - first_].add(point);
}

std::vector<Point> Curve::points(long double left, long double right, int columns) const {
    std::vector<Bin> coarse(columns + 1);
    for (const Bin& bin : bins_) {
        for (const Point& point : {bin.low, bin.high}) {
            if (bin.used) {
                coarse
                    .at(right > left ? std::size_t((point.x - left) / (right - left) * columns) : 0)
                    .add(point);
            }
        }
    }
    std::vector<Point> all;
    for (const auto& [used, low, high] : coarse) {
        all.insert(all.end(), used ? 1 : 0, low.x <= high.x ? low : high);
        all.insert(all.end(), low.y < high.y ? 1 : 0, low.x <= high.x ? high : low);
    }
    return all;
}

Plot::Plot(const std::vector<io::OutputColumn>& columns, const std::vector<std::size_t>& keys,
           std::optional<std::size_t> x_column, std::size_t results, const io::Notice& notice)
    : x_column_(x_column) {
    std::ranges::for_each(keys, [&](std::size_t c) { keys_.emplace_back(c, columns[c]); });
    x = x_column ? columns[*x_column] : x;
    for (std::size_t c = columns.size() - results; c < columns.size(); ++c) {
        if (columns[c].kind == io::Kind::number && std::ranges::count(keys, c) == 0) {
            panels.push_back({io::displayed(columns[c].name, 60).text, c});
        }
    }
    if (panels.empty()) {
        throw Failure(Cause::usage, "--plot needs a result that is a number");
    }
    if (panels.size() > most_panels) {
        notice(fmt::format("--plot draws the first {} of {} results", most_panels, panels.size()));
        panels.resize(most_panels);
    }
}

std::size_t Plot::key_of(const Batch& batch, std::int64_t row) {
    key_.clear();
    for (const auto& [c, key] : keys_) {
        const Array& column = batch.columns[c];
        std::array<char, io::IsoTime::longest + io::shortest_room> text;
        key_ += c != keys_[0].first ? ", " : "";
        if (!io::is_present(column, row)) {
            key_ += "(missing)";
        } else if (key.kind == io::Kind::text) {
            key_ += io::text_at(column, row);
        } else {
            key_.append(text.data(), key.kind == io::Kind::time
                                         ? io::IsoTime(key.time).write(
                                               text.data(), column.as<std::int64_t>()[row])
                                         : io::write_number(text.data(), column, row));
        }
    }
    if (const auto known = known_keys_.find(key_); known != known_keys_.end()) {
        return known->second;
    }
    if (known_keys_.size() == most_keys) {
        legend.resize(most_keys + 1, "other keys");
        return most_keys;
    }
    legend.push_back(io::displayed(key_, widest_key).text);
    return known_keys_.emplace(key_, known_keys_.size()).first->second;
}

void Plot::add(const Batch& batch) {
    for (std::int64_t row = 0; row < batch.rows; ++row, ++rows_) {
        const long double place = x_column_ ? number_at(batch.columns[*x_column_], row) : rows_;
        const std::size_t key = keys_.empty() ? 0 : key_of(batch, row);
        left = std::min(left, place);
        right = std::max(right, place);
        for (Panel& panel : panels) {
            const auto y = static_cast<double>(number_at(batch.columns[panel.column], row));
            panel.curves.resize(std::max(panel.curves.size(), key + 1));
            panel.curves[key].add({place, y});
            panel.least = std::isfinite(y) ? std::min(panel.least, y) : panel.least;
            panel.most = std::isfinite(y) ? std::max(panel.most, y) : panel.most;
        }
    }
}

std::string Plot::title() const {
    std::vector<std::string_view> names(panels.size());
    std::ranges::transform(panels, names.begin(), &Panel::name);
    std::vector<std::string_view> keys(keys_.size());
    std::ranges::transform(keys_, keys.begin(),
                           [](const auto& key) -> std::string_view { return key.second.name; });
    return io::displayed(fmt::format("{}{}{}", fmt::join(names, ", "), keys.empty() ? "" : " by ",
                                     fmt::join(keys, ", ")),
                         90)
        .text;
}

std::string Plot::subtitle() const {
    std::array<std::string, 2> ends;
    for (std::size_t i = 0; i < ends.size() && rows_ > 0; ++i) {
        const long double end = i == 0 ? left : right;
        std::array<char, io::IsoTime::longest> text{};
        ends.at(i) = x.kind == io::Kind::time
                         ? std::string(text.data(),
                                       io::IsoTime(x.time).write(text.data(), std::int64_t(end)))
                         : fmt::to_string(static_cast<double>(end));
    }
    return rows_ == 0 ? "no rows"
                      : fmt::format("{} row{}, with {} from {} to {}", rows_, rows_ == 1 ? "" : "s",
                                    io::displayed(x.name, 30).text, ends[0], ends[1]);
}

} // namespace windrow::lab::plot
