#include "src/lab/report.hpp"

#include <fmt/format.h>

#include "src/io/text/quoting.hpp"

namespace windrow::lab {

Report::Report(std::vector<Column> columns) : columns_(std::move(columns)) { add(names()); }

std::string Report::heading() const { return line(names()); }

std::string Report::add(const std::vector<std::string>& cells) {
    for (const std::string& cell : cells) {
        std::string field(io::longest_field(cell), ' ');
        csv_.append(field.data(), io::write_field(field.data(), cell, ',', false));
        csv_ += &cell == &cells.back() ? '\n' : ',';
    }
    return line(cells);
}

std::vector<std::string> Report::names() const {
    std::vector<std::string> all;
    all.reserve(columns_.size());
    for (const Column& column : columns_) {
        all.push_back(column.name);
    }
    return all;
}

std::string Report::line(const std::vector<std::string>& cells) const {
    std::string text;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const int width = columns_.at(i).width;
        text += width < 0 ? fmt::format("{:<{}}  ", cells[i], -width)
                          : fmt::format("{:>{}}  ", cells[i], width);
    }
    return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

} // namespace windrow::lab
