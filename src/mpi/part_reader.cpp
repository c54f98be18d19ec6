#include "src/mpi/part_reader.hpp"

namespace windrow::mpi {

PartReader PartReader::of(io::Input& input, std::int64_t partition_rows) {
    std::vector<Column> columns;
    for (const io::InputColumn& column : input.columns()) {
        const Type type = column.type.type;
        if (column.role == io::Role::value) {
            columns.push_back({type, column.nullable && !ops::is_float(type)});
        } else if (column.role == io::Role::time) {
            columns.push_back({Type::i64, false});
        }
    }
    const auto read = [&input, partition_rows](Span rows, bool times_only, const Visitor& visit) {
        input.rewind(times_only, rows);
        for (io::Delivery delivery; !delivery.last; rows.lo += delivery.batch.rows) {
            delivery = input.next(partition_rows);
            if (delivery.batch.rows > 0) {
                visit(rows.lo, delivery.batch);
            }
        }
    };
    return {std::move(columns), partition_rows, read};
}

void PartReader::read(Span rows, bool times_only, const Visitor& visit) const {
    if (!rows.empty()) {
        read_(rows, times_only, visit);
    }
}

void PartReader::read_partitions(
    Span rows, const std::function<void(Span, const std::vector<Array>&)>& visit) const {
    std::vector<ArrayBuilder> builders(columns_.size());
    std::vector<Array> arrays(columns_.size());
    read(rows, [&](std::int64_t first, const Batch& batch) {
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

void PartReader::read_times(Span rows,
                            const std::function<void(std::int64_t, Places)>& visit) const {
    read(rows, true, [&](std::int64_t first, const Batch& batch) {
        visit(first, Places(batch.columns[columns_.size() - 1].as<std::int64_t>(), batch.rows));
    });
}

} // namespace windrow::mpi
