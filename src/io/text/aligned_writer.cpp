// Writes a table for people: text flush left, and numbers with their points in line. Columns are as
// wide as the rows so far need, and the header comes again whenever they grow.
#include "src/io/text/line_writer.hpp"
#include "src/io/text/terminal.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_held_cells = 1 << 16;
// A longer text pushes the rest of its own row aside, and not that of every row.
constexpr std::size_t widest_column = 100;

class AlignedWriter final : public Writer {
public:
    AlignedWriter(const File& file, std::vector<OutputColumn> columns)
        : file_(file), columns_(std::move(columns)), widths_(columns_.size()) {}

    void write(Batch batch) override {
        std::vector<IsoTime> clocks;
        for (const OutputColumn& column : columns_) {
            clocks.emplace_back(column.time);
        }
        for (std::int64_t row = 0; row < batch.rows; ++row) {
            for (std::size_t c = 0; c < columns_.size(); ++c) {
                cells_.push_back(cell_of(batch.columns[c], row, columns_[c].kind, clocks[c]));
            }
            if (cells_.size() >= most_held_cells) {
                flush();
            }
        }
    }

    void flush() override {
        if (!cells_.empty()) {
            print();
        }
    }
    void finish() override { print(); }

private:
    // Of what lies before the point of a number, and of the rest.
    struct Width {
        std::size_t left = 0;
        std::size_t right = 0;
    };

    static Displayed cell_of(const Array& column, std::int64_t row, Kind kind, IsoTime& clock) {
        if (!is_present(column, row)) {
            return {};
        }
        if (kind == Kind::text) {
            return displayed(text_at(column, row).empty() ? "\"\"" : text_at(column, row));
        }
        std::array<char, IsoTime::longest + shortest_room> text{};
        return displayed(
            {text.data(), kind == Kind::time
                              ? clock.write(text.data(), column.as<std::int64_t>()[row])
                              : write_number(text.data(), column, row)});
    }

    Width width_of(const Displayed& cell, std::size_t c) const {
        const std::size_t left =
            columns_[c].kind == Kind::number ? std::min(cell.text.find('.'), cell.width) : 0;
        return {left, cell.width - left};
    }

    static void add_cell(std::string& text, const Displayed& cell, std::size_t indent,
                         std::size_t width, bool last) {
        text.append(indent, ' ').append(cell.text);
        text.append(std::max(width, indent + cell.width) - indent - cell.width + 2, ' ');
        if (last) {
            text.erase(text.find_last_not_of(' ') + 1) += '\n';
        }
    }

    void print() {
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            Width& most = widths_[i % columns_.size()];
            const auto [left, right] = width_of(cells_[i], i % columns_.size());
            most = {std::max(most.left, left),
                    std::max(most.right, std::min(right, widest_column))};
        }
        std::string header;
        for (std::size_t c = 0; c < columns_.size(); ++c) {
            const Displayed name = displayed(columns_[c].name);
            const bool number = columns_[c].kind == Kind::number;
            auto& [left, right] = widths_[c];
            (number ? left : right) += std::max(name.width, left + right) - left - right;
            add_cell(header, name, number ? left + right - name.width : 0, left + right,
                     c + 1 == columns_.size());
        }
        std::string text = std::exchange(header_, header) != header ? header : "";
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            const std::size_t c = i % columns_.size();
            const auto [left, right] = widths_[c];
            add_cell(text, cells_[i], left - width_of(cells_[i], c).left, left + right,
                     c + 1 == columns_.size());
        }
        cells_.clear();
        file_.write(text);
    }

    const File& file_;
    std::vector<OutputColumn> columns_;
    std::vector<Width> widths_;
    std::string header_;           // as it was last printed
    std::vector<Displayed> cells_; // row by row
};

} // namespace

std::unique_ptr<Writer> aligned_writer(const OutputFile& output,
                                       std::vector<OutputColumn> columns) {
    return std::make_unique<AlignedWriter>(output.file(), std::move(columns));
}

} // namespace windrow::io
