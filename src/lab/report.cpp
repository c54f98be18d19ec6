#include "src/lab/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "src/io/text/quoting.hpp"

namespace windrow::lab {

Report::Report(std::vector<Column> columns) : columns_(std::move(columns)) { add(names()); }

Report::Report(const std::vector<std::vector<Cell>>& rows) {
    for (const Cell& cell : rows.at(0)) {
        std::size_t width = cell.column.size();
        for (const std::vector<Cell>& row : rows) {
            width = std::max(width, row.at(columns_.size()).text.size());
        }
        columns_.push_back({cell.column, static_cast<int>(width) * (cell.flush_left ? -1 : 1)});
    }
    add(names());
    for (const std::vector<Cell>& row : rows) {
        std::vector<std::string> texts(row.size());
        std::ranges::transform(row, texts.begin(), &Cell::text);
        add(texts);
    }
}

std::string Report::heading() const { return line(names()); }

std::string Report::add(const std::vector<std::string>& cells) {
    for (const std::string& cell : cells) {
        std::string field(io::longest_field(cell), ' ');
        csv_.append(field.data(),
                    cell.empty() ? field.data() : io::write_field(field.data(), cell, ',', false));
        csv_ += &cell == &cells.back() ? '\n' : ',';
    }
    table_ += line(cells);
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
        const std::string cell = cells[i].empty() ? "-" : cells[i];
        text += width < 0 ? fmt::format("{:<{}}  ", cell, -width)
                          : fmt::format("{:>{}}  ", cell, width);
    }
    return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

} // namespace windrow::lab
