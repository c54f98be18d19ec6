// Settles for each column of a text table whether 1,234 is a fraction and 01/02 is in January.
#pragma once

#include "src/io/text/column_parser.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/text/text_table.hpp"

namespace windrow::io {

class Conventions {
public:
    // Starts from the options and the sample.
    explicit Conventions(const TextTable& table);

    const Convention& operator[](std::size_t field) const { return columns_[field].known; }

    // Consults `text`, a block of the table, and then all the table if that can be read again.
    // Returns false if the doubt remains.
    bool settle(std::size_t field, Doubt doubt, std::string_view text);

private:
    struct Column {
        Convention known;
        Doubt hopeless = Doubt::none; // all the table has been consulted in vain
    };

    char decimal_by(const DecimalEvidence& evidence) const;
    template <class Evidence, class Decide>
    Evidence consult(std::size_t field, Doubt doubt, std::string_view text, Decide decided);

    const TextTable& table_;
    std::vector<Column> columns_;
    // What columns of numbers in the sample have shown.
    bool points_ = false;
    bool commas_ = false;
};

} // namespace windrow::io
