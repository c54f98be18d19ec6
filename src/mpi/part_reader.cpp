#include "src/mpi/part_reader.hpp"

namespace windrow::mpi {

PartReader::PartReader(io::Input& input, std::int64_t partition_rows)
    : input_(input), partition_rows_(partition_rows) {
    for (const io::InputColumn& column : input.columns()) {
        const Type type = column.type.type;
        if (column.role == io::Role::value) {
            columns_.push_back({type, column.nullable && !ops::is_float(type)});
        } else if (column.role == io::Role::time) {
            columns_.push_back({Type::i64, false});
        }
    }
}

void PartReader::read(Span rows, bool times_only, const Visitor& visit) const {
    if (rows.empty()) {
        return;
    }
    input_.rewind(times_only, rows);
    for (io::Delivery delivery; !delivery.last; rows.lo += delivery.batch.rows) {
        delivery = input_.next(partition_rows_);
        if (delivery.batch.rows > 0) {
            visit(rows.lo, delivery);
        }
    }
}

void PartReader::read_partitions(
    Span rows, const std::function<void(Span, const std::vector<Array>&)>& visit) const {
    std::vector<ArrayBuilder> builders(columns_.size());
    std::vector<Array> arrays(columns_.size());
    read(rows, [&](std::int64_t first, const io::Delivery& delivery) {
        const Batch& batch = delivery.batch;
        for (Span rest{first, first + batch.rows}; !rest.empty();) {
            const std::int64_t start = rest.lo / partition_rows_ * partition_rows_;
            const Span wanted = rows.overlap({start, start + partition_rows_});
            const Span here = wanted.overlap(rest);
            for (std::size_t c = 0; c < arrays.size(); ++c) {
                arrays[c] = batch.columns[c].from(here.lo - first);
                if (columns_[c].nullable) {
                    arrays[c].add_validity(here.size(), here.size());
                }
                if (here.size() < wanted.size()) {
                    builders[c].expect(wanted.size());
                    builders[c].append(arrays[c], here.size());
                    arrays[c] = builders[c].array();
                }
            }
            if (here.hi == wanted.hi) {
                std::ranges::for_each(builders, &ArrayBuilder::clear);
                visit(wanted, arrays);
            }
            rest.lo = here.hi;
        }
    });
}

void PartReader::read_times(
    Span rows, const std::function<void(std::int64_t, Places, const io::Delivery&)>& visit) const {
    read(rows, true, [&](std::int64_t first, const io::Delivery& delivery) {
        const Array& times = delivery.batch.columns[columns_.size() - 1];
        visit(first, Places(times.as<std::int64_t>(), delivery.batch.rows), delivery);
    });
}

} // namespace windrow::mpi
