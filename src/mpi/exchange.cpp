#include "src/mpi/exchange.hpp"

#include <set>

#include "src/exec/column/row_store.hpp"
#include "src/mpi/transport.hpp"

namespace windrow::mpi {
namespace {

std::vector<runtime::Handle> handles_of(const std::vector<Array>& arrays, std::int64_t offset,
                                        Span rows) {
    std::vector<runtime::Handle> handles;
    for (const Array& array : arrays) {
        const engine::Slice slice = engine::register_slice(array.from(offset), rows);
        handles.insert(handles.end(), {slice.values, slice.valid});
    }
    return handles;
}

// Adds `rows` to spans that are in order and apart. None of them may start after it.
void cover(std::vector<Span>& spans, Span rows) {
    if (spans.empty() || spans.back().hi < rows.lo) {
        spans.push_back(rows);
    }
    spans.back().hi = std::max(spans.back().hi, rows.hi);
}

} // namespace

Exchange::Exchange(const Division& division, int rank, const PartReader& reader,
                   engine::Totaller& totaller)
    : division_(division), rank_(rank), reader_(reader), totaller_(totaller) {
    for (int other = 0; other < division.owners().ranks; ++other) {
        for (const Shipment& shipment : shipments(other, rank)) {
            incoming_.push_back(shipment);
            bytes_ += other != rank && !shipment.totalled ? bytes_of(shipment.rows) : 0;
        }
        std::ranges::copy_if(
            shipments(rank, other), std::back_inserter(outgoing_),
            [&](const Shipment& shipment) { return other != rank || shipment.totalled; });
    }
    std::ranges::stable_sort(outgoing_, {},
                             [](const Shipment& shipment) { return shipment.rows.lo; });
}

std::vector<Exchange::Shipment> Exchange::shipments(int owner, int reader) const {
    std::vector<Shipment> all;
    for (const Stretch& stretch : division_.stretches(owner, reader)) {
        all.push_back({stretch, owner == rank_ ? reader : owner, all.size()});
    }
    return all;
}

std::int64_t Exchange::bytes_of(Span rows) const {
    std::int64_t bytes = 0;
    for (const auto& [type, nullable] : reader_.columns()) {
        bytes += rows.size() * static_cast<std::int64_t>(ops::size_of(type) + (nullable ? 1 : 0));
    }
    return bytes;
}

void Exchange::run() {
    await_halos();
    // StarPU spins while it awaits anything, so it is told of the totals only once they are due.
    exchange_totals(first_pass());
}

void Exchange::await_halos() {
    for (Shipment& shipment : incoming_) {
        if (shipment.other != rank_ && !shipment.totalled) {
            for (const auto& [type, nullable] : reader_.columns()) {
                shipment.arrays.push_back(Array::allocate(type, shipment.rows.size(), nullable));
            }
            shipment.handles = handles_of(shipment.arrays, 0, shipment.rows);
            Transport::receive(shipment.handles, shipment.other, shipment.number);
        }
    }
}

// Several ranks may want totals that overlap. So this returns those between any two of their ends,
// by first row.
Exchange::Cuts Exchange::first_pass() {
    std::vector<Span> wanted;
    std::vector<Span> totalled;
    std::set<std::int64_t> ends;
    for (const Shipment& shipment : outgoing_) {
        cover(wanted, shipment.rows);
        if (shipment.totalled) {
            cover(totalled, shipment.rows);
            ends.insert({shipment.rows.lo, shipment.rows.hi});
        }
    }
    Cuts cuts;
    auto shipment = outgoing_.begin();
    auto total = totalled.begin();
    const auto visit = [&](Span rows, const std::vector<Array>& arrays) {
        for (; shipment != outgoing_.end() && shipment->rows.lo < rows.hi; ++shipment) {
            if (!shipment->totalled) {
                send_halo(*shipment, rows.lo, arrays);
            }
        }
        while (total != totalled.end() && total->lo < rows.hi) {
            const std::int64_t end = *ends.upper_bound(total->lo);
            const Span part{total->lo, std::min(end, rows.hi)};
            std::vector<Array> own = arrays;
            for (Array& array : own) {
                array = array.from(part.lo - rows.lo);
            }
            totaller_.add(part, own);
            if (part.hi == end) {
                engine::Totals taken = totaller_.take();
                cuts[taken.rows.lo] = taken;
            }
            total->lo = part.hi;
            total += total->empty() ? 1 : 0;
        }
    };
    for (const Span rows : wanted) {
        reader_.read_partitions(rows, visit);
    }
    return cuts;
}

// `arrays` begin at row `first`.
void Exchange::send_halo(const Shipment& shipment, std::int64_t first,
                         const std::vector<Array>& arrays) {
    if (sending_.size() >= runtime::pipeline_depth()) {
        sending_.pop_front();
    }
    Transport::send(
        sending_.emplace_back(handles_of(arrays, shipment.rows.lo - first, shipment.rows)),
        shipment.other, shipment.number);
}

void Exchange::exchange_totals(const Cuts& cuts) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::vector<runtime::Handle>> joined;
    const auto totals_of = [&](Span rows) {
        std::vector<runtime::Handle>& summaries = joined[{rows.lo, rows.hi}];
        if (summaries.empty()) {
            std::vector<engine::Totals> parts;
            for (auto cut = cuts.find(rows.lo); cut != cuts.lower_bound(rows.hi); ++cut) {
                parts.push_back(cut->second);
            }
            summaries = totaller_.join(parts).summaries;
        }
        return summaries;
    };
    for (Shipment& shipment : outgoing_) {
        if (shipment.totalled && shipment.other != rank_) {
            shipment.handles = totals_of(shipment.rows);
            Transport::send(shipment.handles, shipment.other, shipment.number);
        }
    }
    for (Shipment& shipment : incoming_) {
        if (shipment.totalled && shipment.other == rank_) {
            shipment.handles = totals_of(shipment.rows);
        } else if (shipment.totalled) {
            shipment.handles = totaller_.blank(shipment.rows).summaries;
            Transport::receive(shipment.handles, shipment.other, shipment.number);
        }
    }
    sending_.clear();
}

void Exchange::feed(engine::Stream& stream, const std::function<void(Span)>& push_own) {
    std::vector<engine::Totals> parts;
    for (auto shipment = incoming_.begin(); shipment != incoming_.end(); ++shipment) {
        if (shipment->totalled) {
            parts.push_back({shipment->rows, std::move(shipment->handles)});
            if (const auto next = shipment + 1; next == incoming_.end() || !next->continues) {
                stream.skip(totaller_.join(std::exchange(parts, {})));
            }
        } else if (shipment->other == rank_) {
            push_own(shipment->rows);
        } else {
            shipment->handles.clear(); // waits for the rows
            bytes_ -= bytes_of(shipment->rows);
            stream.push({shipment->rows.size(), std::move(shipment->arrays)}, true, false);
        }
    }
}

} // namespace windrow::mpi
