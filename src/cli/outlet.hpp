// The way from a stream's results, and the input columns that go beside them, to the output.
#pragma once

#include "src/cli/layout.hpp"
#include "src/exec/passthrough.hpp"
#include "src/lab/plot/plot.hpp"

namespace windrow::cli {

class Outlet {
public:
    // `input` is the table whose rows the results are of. Without an `output`, nothing is written.
    Outlet(const AggregateOptions& options, const engine::Plan& plan, const io::Input& input,
           const io::OutputFile* output, const io::Coauthors& coauthors = {});
    Outlet(const Outlet&) = delete;
    Outlet& operator=(const Outlet&) = delete;

    // What the options and the output ask of the stream that feeds this.
    engine::StreamOptions stream_options(engine::Tally* tally);

    // Columns that Arrow holds cannot go to a temporary file. So if the stream spills, they are let
    // go of, and `input` is read again when their results come. It keeps the reference.
    void may_reread(io::Input& input, std::int64_t batch_rows);

    // Give it each batch of the input before the stream. `first` is the number of its first row.
    void keep(std::int64_t first, const Batch& batch);
    std::int64_t held_bytes() const { return passthrough_.bytes(); }
    // Lets go of those, or moves them to a temporary file.
    void spill();
    void write(const engine::Results& results);
    // Of several ranks, one plots, or writes, what the others forward. It takes their batches in
    // order, after its own.
    void forward_to(std::function<void(const Batch&)> take) { forward_ = std::move(take); }
    void emit(Batch batch, bool writes = true);
    io::Writer& writer() const { return *writer_; }
    // Of the results so far, for --plot.
    const std::optional<lab::plot::Plot>& plot() const { return plot_; }

private:
    struct Rereading {
        io::Input& input;
        std::int64_t batch_rows;
        bool begun = false;
        std::int64_t rows = 0; // so far
    };

    void hold(std::int64_t first, const Batch& batch);
    void reread_to(std::int64_t row, Rereading& rereading);
    void join(const engine::Results& results);
    void join_reread(const engine::Results& results, Rereading& rereading);

    const AggregateOptions& options_;
    std::int64_t skipped_; // the first columns of the input, which do not go out
    bool labelled_;
    bool passes_through_;
    // The columns of --along, which the engine has as times, and their ticks in a unit.
    std::vector<std::pair<std::size_t, double>> positions_;
    std::vector<std::size_t> order_; // of the columns of --at, which go out as their file has them
    std::unique_ptr<io::Writer> writer_;
    std::function<void(const Batch&)> forward_;
    std::optional<lab::plot::Plot> plot_;
    engine::Passthrough passthrough_;
    std::optional<Rereading> rereading_;
};

} // namespace windrow::cli
