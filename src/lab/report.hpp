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

    explicit Report(std::vector<Column> columns);

    std::string heading() const;
    // Keeps a row for the CSV, and returns its line of the table.
    std::string add(const std::vector<std::string>& cells);
    const std::string& csv() const { return csv_; }

private:
    std::vector<std::string> names() const;
    std::string line(const std::vector<std::string>& cells) const;

    std::vector<Column> columns_;
    std::string csv_;
};

} // namespace windrow::lab
