// A thin C++17 layer over windrow.h: ownership, exceptions, and checked spans.
#pragma once

#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "windrow.h"

namespace windrow {
inline namespace v1 {

class Error : public std::runtime_error {
public:
    Error(windrow_status status, const std::string& message)
        : std::runtime_error(message), status_(status) {}
    windrow_status status() const { return status_; }

private:
    windrow_status status_;
};

inline void check(windrow_status status) {
    if (status != WINDROW_OK) {
        throw Error(status, windrow_last_error());
    }
}

template <class T> constexpr windrow_type type_of() {
    static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
    if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? WINDROW_F32 : WINDROW_F64;
    } else if constexpr (std::is_signed_v<T>) {
        return sizeof(T) == 4 ? WINDROW_I32 : WINDROW_I64;
    } else {
        return sizeof(T) == 4 ? WINDROW_U32 : WINDROW_U64;
    }
}

template <class T> constexpr windrow_field field(const char* name = nullptr) {
    return {name, type_of<T>()};
}

// Its strings must live until the plan is made.
struct Query : windrow_query {
    explicit Query(const char* names, windrow_window kind = WINDROW_WHOLE)
        : windrow_query WINDROW_QUERY_INIT {
        aggregates = names;
        window = kind;
    }
    static Query whole(const char* aggregates) { return Query(aggregates); }
    static Query rolling(const char* aggregates, std::int64_t width) {
        Query query(aggregates, WINDROW_ROLLING);
        query.width = width;
        return query;
    }
    static Query bucket(const char* aggregates, std::int64_t every) {
        Query query(aggregates, WINDROW_BUCKET);
        query.step = every;
        return query;
    }
    static Query rolling(const char* aggregates, const char* time, const char* duration) {
        Query query(aggregates, WINDROW_ROLLING);
        query.time = time;
        query.duration = duration;
        return query;
    }
    static Query bucket(const char* aggregates, const char* time, const char* every) {
        Query query(aggregates, WINDROW_BUCKET);
        query.time = time;
        query.every = every;
        return query;
    }
};

struct Options : windrow_options {
    Options() : windrow_options WINDROW_OPTIONS_INIT {}
};

// A view of a column: a std::span, a std::vector or any other contiguous range.
template <class Raw, class Flag> struct Column : Raw {
    windrow_type type;
    std::int64_t rows;

    Column(const Raw& raw, windrow_type element, std::int64_t count)
        : Raw(raw), type(element), rows(count) {}
    template <class Range, class T = std::decay_t<decltype(*std::data(std::declval<Range&>()))>>
    Column(Range&& range, Flag* flags = nullptr) // NOLINT(bugprone-forwarding-reference-overload)
        : Column({std::data(range), flags}, type_of<T>(),
                 static_cast<std::int64_t>(std::size(range))) {}

    template <class T> const T* as() const {
        if (type_of<T>() != type) {
            throw Error(WINDROW_INVALID, "a column is read as another type than its own");
        }
        return static_cast<const T*>(this->values);
    }
};
using Input = Column<windrow_input, const std::uint8_t>;
using Output = Column<windrow_output, std::uint8_t>;

// One StarPU vector or matrix handle, or a contiguous range of vectors. It refers to its argument.
struct Handles : windrow_handles {
    using Handle = _starpu_data_state*;

    Handles() : windrow_handles{nullptr, nullptr, 0} {} // no rows
    Handles(const Handle& handle, const Handle* flags = nullptr)
        : windrow_handles{&handle, flags, 1} {}
    template <class Range, class = decltype(std::data(std::declval<const Range&>()))>
    Handles(const Range& chunks, const Handle* flags = nullptr)
        : windrow_handles{std::data(chunks), flags, std::size(chunks)} {}
};

namespace detail {

template <auto destroy> struct Destroy {
    template <class T> void operator()(T* object) const { destroy(object); }
};
template <class T, auto destroy> using Owner = std::unique_ptr<T, Destroy<destroy>>;

template <class T, class Create> T* created(const Create& create) {
    T* object = nullptr;
    check(create(&object));
    return object;
}

// The C structs of `columns`, which must be as many as `fields`.
template <class Raw, class T>
std::vector<Raw> raw(const std::vector<T>& columns, const std::vector<windrow_field>& fields) {
    if (columns.size() != fields.size()) {
        throw Error(WINDROW_INVALID, "the plan needs " + std::to_string(fields.size()) +
                                         " columns here, not " + std::to_string(columns.size()));
    }
    return {columns.begin(), columns.end()};
}

// The same, if they also have the fields' types and `rows` rows. The last `others` have a length
// of their own.
template <class Raw, class Flag>
std::vector<Raw> raw(const std::vector<Column<Raw, Flag>>& columns,
                     const std::vector<windrow_field>& fields, std::int64_t rows,
                     std::size_t others = 0) {
    std::vector<Raw> all = raw<Raw>(columns, fields);
    for (std::size_t i = 0; i < all.size(); ++i) {
        rows = i + others == all.size() ? columns[i].rows : rows;
        if (columns[i].type != fields[i].type || columns[i].rows != rows) {
            throw Error(WINDROW_INVALID, std::string(fields[i].name) + " needs " +
                                             std::to_string(rows) +
                                             " rows of the type that the plan gives it");
        }
    }
    return all;
}

template <class T> std::int64_t rows_of(const std::vector<T>& columns) {
    return columns.empty() ? 0 : columns.front().rows;
}

} // namespace detail

class Session {
public:
    explicit Session(const Options& options = {})
        : session_(detail::created<windrow_session>(
              [&](auto made) { return windrow_session_create(made, &options); })) {}

private:
    detail::Owner<windrow_session, windrow_session_destroy> session_;
};

// Destroying a job does not wait for it.
class Job {
public:
    explicit Job(windrow_job* job) : job_(job) {}
    void wait() const { check(windrow_job_wait(job_.get())); }
    bool is_done() const { return windrow_job_is_done(job_.get()) != 0; }
    std::int64_t result_rows() const { return windrow_job_result_rows(job_.get()); }

private:
    detail::Owner<windrow_job, windrow_job_destroy> job_;
};

class Plan {
public:
    Plan(const windrow_query& query, const std::vector<windrow_field>& inputs)
        : Plan(detail::created<windrow_plan>([&](auto made) {
              return windrow_plan_create(made, &query, inputs.data(), inputs.size());
          })) {}
    // For windows at the times of another table, whose inputs then follow the others.
    Plan(const windrow_query& query, const std::vector<windrow_field>& inputs,
         const std::vector<windrow_field>& at)
        : Plan(detail::created<windrow_plan>([&](auto made) {
              return windrow_plan_create_at(made, &query, inputs.data(), inputs.size(), at.data(),
                                            at.size());
          })) {
        at_inputs_ = at.size();
    }
    static Plan of_arrow(const windrow_query& query, const ArrowSchema& table,
                         const ArrowSchema& at) {
        return Plan(detail::created<windrow_plan>(
            [&](auto made) { return windrow_plan_create_arrow_at(made, &query, &table, &at); }));
    }
    static Plan of_arrow(const windrow_query& query, const ArrowSchema& table) {
        return Plan(detail::created<windrow_plan>(
            [&](auto made) { return windrow_plan_create_arrow(made, &query, &table); }));
    }

    const windrow_plan* get() const { return plan_.get(); }
    std::vector<windrow_field> inputs() const { return fields(windrow_plan_inputs); }
    std::vector<windrow_field> results() const { return fields(windrow_plan_results); }
    std::int64_t result_rows(std::int64_t input_rows) const {
        return windrow_plan_result_rows(get(), input_rows);
    }

    // Returns the number of rows written. All of `to` must have one length.
    std::int64_t compute(const std::vector<Input>& from, const std::vector<Output>& to,
                         Options options = {}) const {
        const std::int64_t rows = detail::rows_of(from);
        options.result_rows = detail::rows_of(to);
        std::int64_t written = 0;
        const auto given = detail::raw(from, inputs(), rows, at_inputs_);
        const auto room = detail::raw(to, results(), options.result_rows);
        check(at_inputs_ > 0
                  ? windrow_compute_at(get(), given.data(), rows, from.back().rows, room.data(),
                                       &written, &options)
                  : windrow_compute(get(), given.data(), rows, room.data(), &written, &options));
        return written;
    }

    // The caller releases what these three fill in.
    void result_schema(ArrowSchema& to) const { check(windrow_plan_result_schema(get(), &to)); }
    void compute_arrow(const std::vector<const ArrowArray*>& from, ArrowArray& to,
                       const Options& options = {}) const {
        check(windrow_compute_arrow(get(), from.data(), from.size(), &to, &options));
    }
    void compute_arrow(const std::vector<const ArrowArray*>& from,
                       const std::vector<const ArrowArray*>& at, ArrowArray& to,
                       const Options& options = {}) const {
        check(windrow_compute_arrow_at(get(), from.data(), from.size(), at.data(), at.size(), &to,
                                       &options));
    }

    Job submit(const std::vector<Handles>& from, const std::vector<Handles>& to,
               const Options& options = {}) const {
        return Job(detail::created<windrow_job>([&](auto made) {
            return windrow_submit(get(), detail::raw<windrow_handles>(from, inputs()).data(),
                                  detail::raw<windrow_handles>(to, results()).data(), &options,
                                  made);
        }));
    }

private:
    explicit Plan(windrow_plan* plan) : plan_(plan, windrow_plan_destroy) {}

    std::vector<windrow_field> fields(const windrow_field* (*list)(const windrow_plan*,
                                                                   std::size_t*)) const {
        std::size_t count = 0;
        const windrow_field* const first = list(get(), &count);
        return {first, first + count};
    }

    std::shared_ptr<windrow_plan> plan_;
    std::size_t at_inputs_ = 0;
};

class Stream {
public:
    // Gets the results from row `first` on. What it throws comes out of push, flush or finish.
    using Sink = std::function<void(std::int64_t first, const std::vector<Input>& results)>;

    Stream(const Plan& plan, Sink sink, const Options& options = {})
        : state_(std::make_unique<State>(State{plan, std::move(sink), nullptr, nullptr})),
          stream_(detail::created<windrow_stream>([&](auto made) {
              return windrow_stream_create(made, plan.get(), deliver, state_.get(), &options);
          })) {}

    // For a plan that is made from an Arrow schema. The sink may move the results away.
    using ArrowSink = std::function<void(std::int64_t first, ArrowArray& results)>;
    static Stream of_arrow(const Plan& plan, ArrowSink sink, const Options& options = {}) {
        return {std::make_unique<State>(State{plan, nullptr, std::move(sink), nullptr}), options};
    }
    void push_arrow(const ArrowArray& batch) {
        settle(windrow_stream_push_arrow(stream_.get(), &batch));
    }

    void push(const std::vector<Input>& batch) {
        const std::int64_t rows = detail::rows_of(batch);
        settle(windrow_stream_push(stream_.get(),
                                   detail::raw(batch, state_->plan.inputs(), rows).data(), rows));
    }
    void flush() { settle(windrow_stream_flush(stream_.get())); }
    void advance(std::int64_t watermark) {
        settle(windrow_stream_advance(stream_.get(), watermark));
    }
    void finish() { settle(windrow_stream_finish(stream_.get())); }
    std::int64_t late_rows() const { return windrow_stream_late_rows(stream_.get()); }

private:
    struct State {
        Plan plan;
        Sink sink;
        ArrowSink arrow_sink;
        std::exception_ptr thrown;

        template <class Call> int attempt(const Call& call) {
            try {
                call();
                return 0;
            } catch (...) {
                thrown = std::current_exception();
                return 1;
            }
        }
    };

    Stream(std::unique_ptr<State> state, const Options& options)
        : state_(std::move(state)), stream_(detail::created<windrow_stream>([&](auto made) {
              return windrow_stream_create_arrow(made, state_->plan.get(), deliver_arrow,
                                                 state_.get(), &options);
          })) {}

    static int deliver(void* user, std::int64_t first, std::int64_t rows,
                       const windrow_input* arrays) {
        State& state = *static_cast<State*>(user);
        return state.attempt([&] {
            std::vector<Input> results;
            for (const windrow_field& result : state.plan.results()) {
                results.emplace_back(*arrays++, result.type, rows);
            }
            state.sink(first, results);
        });
    }

    static int deliver_arrow(void* user, std::int64_t first, ArrowArray* results) {
        State& state = *static_cast<State*>(user);
        return state.attempt([&] { state.arrow_sink(first, *results); });
    }

    void settle(windrow_status status) const {
        if (status == WINDROW_CANCELLED) {
            std::rethrow_exception(state_->thrown);
        }
        check(status);
    }

    std::unique_ptr<State> state_;
    detail::Owner<windrow_stream, windrow_stream_destroy> stream_;
};

// A series that goes on from job to job. Destroy it before starpu_shutdown.
class Series {
public:
    explicit Series(const Plan& plan)
        : plan_(plan), series_(detail::created<windrow_series>(
                           [&](auto made) { return windrow_series_create(made, plan.get()); })) {}

    std::int64_t result_rows(std::int64_t input_rows, bool last = false) const {
        return windrow_series_result_rows(series_.get(), input_rows, last ? 1 : 0);
    }

    Job submit(const std::vector<Handles>& from, const std::vector<Handles>& to,
               const Options& options = {}, bool last = false) {
        return Job(detail::created<windrow_job>([&](auto made) {
            return windrow_series_submit(series_.get(),
                                         detail::raw<windrow_handles>(from, plan_.inputs()).data(),
                                         detail::raw<windrow_handles>(to, plan_.results()).data(),
                                         last ? 1 : 0, &options, made);
        }));
    }
    // Ends it without more rows.
    Job finish(const std::vector<Handles>& to, const Options& options = {}) {
        return submit(std::vector<Handles>(plan_.inputs().size()), to, options, true);
    }

private:
    Plan plan_;
    detail::Owner<windrow_series, windrow_series_destroy> series_;
};

// `task->codelet` and its other members are those of windrow_task.
class Task {
public:
    Task(const Plan& plan, const std::vector<Handles>& from, const std::vector<Handles>& to)
        : task_(detail::created<windrow_task>([&](auto made) {
              return windrow_task_create(made, plan.get(),
                                         detail::raw<windrow_handles>(from, plan.inputs()).data(),
                                         detail::raw<windrow_handles>(to, plan.results()).data());
          })) {}

    const windrow_task* operator->() const { return task_.get(); }
    void wait() const { check(windrow_task_wait(task_.get())); }

private:
    detail::Owner<windrow_task, windrow_task_destroy> task_;
};

} // namespace v1
} // namespace windrow
