// Measurements as a table for people, line by line, and as CSV.
#pragma once

#include <string>
#include <vector>

namespace windrow::lab {

class Report {
public:
    struct Column {
        std::string name;
        int width; // in the table; negative for text that is flush left
    };

    struct Cell {
        std::string column;
        std::string text;
        bool flush_left = false;
    };

    explicit Report(std::vector<Column> columns);
    // With all its rows, of which there must be one. Each column is as wide as it needs.
    explicit Report(const std::vector<std::vector<Cell>>& rows);

    std::string heading() const;
    // Keeps a row for the CSV, and returns its line of the table.
    std::string add(const std::vector<std::string>& cells);
    const std::string& table() const { return table_; }
    const std::string& csv() const { return csv_; }

private:
    std::vector<std::string> names() const;
    std::string line(const std::vector<std::string>& cells) const;

    std::vector<Column> columns_;
    std::string table_;
    std::string csv_;
};

} // namespace windrow::lab
