#include "src/lab/bench/rig.hpp"

#include <omp.h>

#include <windrow/windrow.hpp>

#include "src/core/failure.hpp"
#include "src/lab/bench/machine.hpp"
#include "src/lab/samples.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::lab::bench {
namespace {

windrow_type public_type(Type type) {
    return ops::visit(type, []<class T>(T /*type*/) { return windrow::type_of<T>(); });
}

Plan plan_for(const Work& work) {
    const std::string aggregate = name_among(aggregate_names, work.aggregate);
    const std::string duration = fmt::format("{}ns", work.width);
    std::vector<windrow_field> fields;
    for (const char* name : {"a", "b", "c", "d"}) {
        fields.push_back({name, public_type(work.data.type)});
    }
    fields.resize(work.data.columns());

    Query query = Query::whole(aggregate.c_str());
    if (work.shape == Shape::rolling) {
        query = Query::rolling(query.aggregates, work.width);
    } else if (work.shape == Shape::tumbling) {
        query = Query::bucket(query.aggregates, work.width);
    } else if (work.shape == Shape::timed) {
        query = Query::rolling(query.aggregates, "time", duration.c_str());
        fields.push_back(field<std::int64_t>(query.time));
    }
    query.min_count = 1;
    query.expressions = work.data.abcd ? "r=a*b/c+d" : nullptr;
    return {query, fields};
}

runtime::Handle copy_on_gpu(const runtime::Bytes& memory, std::int64_t rows, std::size_t each) {
    runtime::Handle handle = runtime::host_vector(memory, rows, each);
    runtime::bring_to(runtime::gpu_nodes().front(), handle);
    return handle;
}

} // namespace

struct Rig::Run {
    const Work& work;
    std::vector<Array> inputs;
    Plan plan = plan_for(work);

    Array results_in(Buffer& buffer) const {
        return {static_cast<Type>(plan.results().front().type - WINDROW_I32),
                buffer.poisoned(work.outputs() * sizeof(double)), nullptr};
    }

    void compute(Place place, const Array& results) const {
        std::vector<Input> from;
        for (const Array& input : inputs) {
            from.emplace_back(windrow_input{input.values.get(), input.validity()},
                              public_type(input.type), work.data.rows);
        }
        const Output to({results.values.get(), nullptr}, public_type(results.type), work.outputs());
        windrow::Options options;
        options.device = place == Place::cores ? WINDROW_DEVICE_CPU
                         : place == Place::gpu ? WINDROW_DEVICE_CUDA
                                               : WINDROW_DEVICE_ALL;
        plan.compute(from, {to}, options);
    }
};

Rig::Rig() : gpu_(open_gpu()) {
    if (runtime::cpu_workers() == 0) {
        throw Failure(Cause::usage, "the benchmarks need a CPU worker, to check a GPU's results");
    }
    omp_set_dynamic(0);
    omp_set_num_threads(runtime::topology().usable_cores);
    pause_.emplace();
}

void Rig::with_starpu(const std::function<void()>& action) {
    omp_pause_resource_all(omp_pause_soft);
    pause_.reset();
    action();
    pause_.emplace();
}

void Rig::generate(const Data& data) {
    with_starpu([&] { resident_.clear(); });
    columns_.clear();
    time_column_.reset();
    const Array all{data.type, values_.room_for(data.value_bytes()),
                    data.has_validity() ? validity_.room_for(data.rows * data.columns()) : nullptr};
    for (int column = 0; column < data.columns(); ++column) {
        columns_.push_back(all.from(column * data.rows));
    }
    fill_all({.rows = data.rows,
              .columns = data.columns(),
              .type = data.type,
              .missing = data.missing ? 0.01 : 0},
             {data.rows, columns_});
    data_ = data;
}

std::vector<Array> Rig::inputs_of(const Work& work) {
    const std::int64_t rows = work.data.rows;
    if (data_ != work.data) {
        generate(work.data);
    }
    std::vector<Array> inputs = columns_;
    if (work.shape != Shape::timed) {
        return inputs;
    }
    if (!time_column_) {
        time_column_ = Array{Type::i64, times_.room_for(rows * sizeof(std::int64_t)), nullptr};
        fill_all({.rows = rows, .type = Type::i64, .seed = 2}, {rows, {*time_column_}});
        std::int64_t* const times = time_column_->as<std::int64_t>();
#pragma omp parallel for
        for (std::int64_t row = 0; row < rows; ++row) {
            times[row] = row * row_interval + times[row] * (row_interval / 1000); // thousandths
        }
    }
    inputs.push_back(*time_column_);
    return inputs;
}

Timing Rig::time_resident(const Run& run, const Array& results, const Repeats& repeats) {
    const std::int64_t rows = run.work.data.rows;
    for (std::size_t i = resident_.size(); i < run.inputs.size(); ++i) {
        const Array& input = run.inputs[i];
        resident_.push_back({copy_on_gpu(input.values, rows, ops::size_of(input.type)),
                             input.valid ? copy_on_gpu(input.valid, rows, 1) : nullptr});
    }
    std::vector<std::array<starpu_data_handle_t, 2>> raw(run.inputs.size());
    std::vector<Handles> from;
    for (std::size_t i = 0; i < raw.size(); ++i) {
        raw[i] = {resident_[i].values.get(), resident_[i].valid.get()};
        from.emplace_back(raw[i][0], resident_[i].valid ? &raw[i][1] : nullptr);
    }
    // The copy takes the poison along.
    const runtime::Handle to = copy_on_gpu(results.values, run.work.outputs(), sizeof(double));
    const Timing timing = repeats.time([&] { run.plan.submit(from, {to.get()}).wait(); });
    runtime::bring_to(STARPU_MAIN_RAM, to);
    return timing;
}

// The cores' results are recomputed. A GPU's must then have their bits.
Outcome Rig::measure(Place place, const Work& work, const Repeats& repeats) {
    const Run run{work, inputs_of(work)};
    Timing timing;
    const auto time_into = [&](const Array& results) {
        with_starpu([&] {
            timing = place == Place::resident ? time_resident(run, results, repeats)
                                              : repeats.time([&] { run.compute(place, results); });
        });
    };
    if (place == Place::cores || !from_cores_ || from_cores_->work != work) {
        from_cores_.reset();
        const Array results = run.results_in(cores_results_);
        if (place == Place::cores) {
            time_into(results);
        } else {
            with_starpu([&] { run.compute(Place::cores, results); });
        }
        from_cores_ = {work, results, check_results(work, run.inputs, results)};
    }
    if (place == Place::cores) {
        return {timing, from_cores_->fault};
    }
    const Array results = run.results_in(results_);
    time_into(results);
    const Fault differs = check_same_bits(results, from_cores_->results, work.outputs());
    return {timing, differs.empty() ? from_cores_->fault : differs};
}

} // namespace windrow::lab::bench
