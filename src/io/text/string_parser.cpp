// Collects a column of text: keys, each of which is stored once, or copies.
#include "src/io/text/column_parser.hpp"
#include "src/io/text/quoting.hpp"
#include "src/runtime/distinct_strings.hpp"

namespace windrow::io {
namespace {

class StringParser final : public ColumnParser {
public:
    using ColumnParser::ColumnParser;

    void add(const ColumnCells& cells) override {
        const bool key = column_.role == Role::key;
        const std::vector<std::string>& markers = options_.missing;
        result_.array.strings = strings_;
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            if (key && markers.empty() && (row = add_known(cells, row)) == cells.rows) {
                break;
            }
            const Cell& cell = cells[row];
            const bool escaped = is_escaped(cell);
            std::uint32_t& position = result_.array.as<std::uint32_t>()[rows_];
            if ((cell.text.empty() && !cell.stored) ||
                (key && std::ranges::find(markers, cell.text) != markers.end())) {
                set_missing();
            } else if (const auto known =
                           key && !escaped ? strings_->find(cell.text) : std::nullopt) {
                position = *known;
            } else if (!is_utf8(cell.text)) {
                refuse(cell.text, not_utf8);
                return;
            } else if (escaped) {
                position = store(unguarded(cell.plain(), layout_.own_quoting), key);
            } else {
                position = store(cell.text, key);
            }
        }
    }

private:
    // Returns the first row that is no known key, or needs more care.
    [[gnu::flatten]] std::int64_t add_known(ColumnCells cells, std::int64_t first) {
        std::uint32_t* const positions = result_.array.as<std::uint32_t>() + rows_;
        const DistinctStrings& strings = *strings_;
        std::int64_t row = first;
        for (; row < cells.rows; ++row) {
            const Cell& cell = cells[row];
            const auto known = strings.find(cell.text);
            if (!known || cell.text.empty() || is_escaped(cell)) {
                break;
            }
            positions[row - first] = *known;
        }
        rows_ += row - first;
        return row;
    }

    static bool is_escaped(const Cell& cell) {
        return cell.quoted && contains_any(cell.text, "\"'");
    }

    std::uint32_t store(std::string_view text, bool key) {
        return key ? strings_->insert(text) : strings_->add(text);
    }

    std::shared_ptr<DistinctStrings> strings_ = std::make_shared<DistinctStrings>();
};

} // namespace

MakeParser& string_parser = make_parser<StringParser>;

} // namespace windrow::io
