// Matrix handles, each line of which is a series.
#include <deque>

#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

using cases::Cells;

class GuestPanel : public GuestOnDevice {
protected:
    struct Shape {
        std::size_t length;
        std::size_t series;
        std::size_t padding;
    };

    // The first input is a panel, and any other a vector. Results have the same padding.
    std::vector<Cells> run(const Plan& made, std::vector<Cells> inputs, Shape shape) {
        const std::size_t outputs = made.result_rows(static_cast<std::int64_t>(shape.length));
        const std::size_t ld = outputs + shape.padding;
        std::vector<Cells> results(made.results().size(), Cells(ld * shape.series));
        std::deque<Registered> all;
        std::vector<Handles> from{
            all.emplace_back(inputs[0], shape.length, shape.series, shape.length + shape.padding)
                .placed()};
        for (std::size_t i = 1; i < inputs.size(); ++i) {
            from.push_back(all.emplace_back(inputs[i], 0, shape.length).placed());
        }
        std::vector<Handles> to;
        to.reserve(results.size());
        for (Cells& result : results) {
            to.push_back(all.emplace_back(result, outputs, shape.series, ld).handles());
        }
        const Job job = made.submit(from, to, options);
        status = error_of(job);
        EXPECT_EQ(job.result_rows(), outputs);
        // A single window may have no rows, and so no reason to be computed on a GPU.
        for (std::size_t i = 0; i < (shape.length > 1 ? all.size() : inputs.size()); ++i) {
            expect_in_place(all[i].values);
            expect_in_place(all[i].valid);
        }
        all.clear();
        return results;
    }

    void compare(const Plan& made, const std::vector<Cells>& inputs, Shape shape) {
        const std::vector<Cells> results = run(made, inputs, shape);
        ASSERT_EQ(status, "");
        for (const std::size_t s : {std::size_t{0}, shape.series / 2, shape.series - 1}) {
            std::vector<Cells> own = inputs;
            own[0] = inputs[0].part(s * (shape.length + shape.padding), shape.length);
            const std::vector<Cells> alone = cases::computed(made, own);
            for (std::size_t i = 0; i < alone.size(); ++i) {
                const std::size_t outputs = alone[i].values.size();
                const std::size_t first = s * (outputs + shape.padding);
                EXPECT_TRUE(results[i].part(first, outputs) == alone[i]) << s << ", " << i;
                EXPECT_TRUE(results[i].part(first + outputs, shape.padding) ==
                            Cells(shape.padding));
            }
        }
    }

    Cells panel(Shape shape, windrow_type type) {
        return cases::random_cells((shape.length + shape.padding) * shape.series, type, random);
    }

    std::string status;

private:
    static std::string error_of(const Job& job) try {
        job.wait();
        return "";
    } catch (const Error& error) {
        return error.what();
    }
};

TEST_P(GuestPanel, EachSeriesHasTheBitsThatItHasAlone) {
    for (const Shape shape :
         {Shape{101, 300, 0}, {1, 3, 0}, {2520, 11, 0}, {150, 70, 3}, {70'000, 2, 1}}) {
        for (const char* const aggregates : {cases::operators, cases::order_statistics}) {
            for (const Query& query : cases::windows(aggregates, shape.length / 3 + 1)) {
                SCOPED_TRACE(cases::described(query) + ", length " + std::to_string(shape.length));
                const windrow_type type = random() % 2 == 0 ? WINDROW_F64 : WINDROW_I64;
                compare(Plan(query, {{"x", type}}), {panel(shape, type)}, shape);
            }
        }
    }
}

TEST_P(GuestPanel, MoreSeriesThanOneJobOfAKernelTakes) {
    const Shape shape{200, 22'000, 0};
    compare(Plan(Query::rolling("argmin", 20), {field<double>()}), {panel(shape, WINDROW_F64)},
            shape);
}

TEST_P(GuestPanel, HasExpressionsAndAVectorForAllSeries) {
    const Shape shape{200, 90, 0};
    Query query = Query::rolling("mean,max", 20);
    query.expressions = "y=x*x+1";
    compare(Plan(query, {field<std::int64_t>("x")}), {panel(shape, WINDROW_I64)}, shape);
    query = Query::rolling("corr:market", 20);
    query.columns = "x";
    query.min_count = 2;
    compare(Plan(query, {field<double>("x"), field<double>("market")}),
            {panel(shape, WINDROW_F64), cases::random_cells(shape.length, WINDROW_F64, random)},
            shape);
}

TEST_P(GuestPanel, AnOverflowLeavesNoWrongRow) {
    for (const Shape shape : {Shape{100, 200, 0}, {1000, 20, 2}}) {
        const std::size_t ld = shape.length + shape.padding;
        Cells ones(ld * shape.series);
        ones.values[7 * ld + 50] = INT64_MAX;
        Query query = Query::rolling("sum", 2);
        query.min_count = 1;
        const Cells sums = run(Plan(query, {field<std::int64_t>("x")}), {ones}, shape)[0];
        EXPECT_NE(status.find("rows 49 to 50 (from 0) of a series"), std::string::npos) << status;
        EXPECT_EQ(std::count(sums.valid.begin(), sums.valid.end(), 0), 2);
        EXPECT_EQ(sums.valid[7 * ld + 50], 0);

        query.expressions = "y=x*x";
        const Cells squares = run(Plan(query, {field<std::int64_t>("x")}), {ones}, shape)[0];
        EXPECT_NE(status.find("row 50 of a series"), std::string::npos) << status;
        EXPECT_EQ(std::count(squares.valid.begin(), squares.valid.end(), 0),
                  shape.length * shape.series);
    }
}

TEST_P(GuestPanel, NeedsNoHome) {
    Cells ramps(10 * 4);
    std::transform(ramp.begin(), ramp.begin() + 40, ramps.values.begin(),
                   [](double x) { return std::bit_cast<std::uint64_t>(x); });
    const Registered input(ramps, 10, 4, 10);
    Handle result = nullptr;
    starpu_matrix_data_register(&result, -1, 0, 10, 10, 4, sizeof(double));
    plan.submit({input.placed()}, {result}, options).wait();
    expect_in_place(result);
    starpu_data_acquire(result, STARPU_R);
    const auto* const found =
        static_cast<double*>(starpu_data_handle_to_pointer(result, STARPU_MAIN_RAM));
    for (int i = 0; i < 40; ++i) {
        EXPECT_TRUE(i % 10 < 2 ? std::isnan(found[i]) : found[i] == 3 * (i - 1)) << i;
    }
    starpu_data_release(result);
    starpu_data_unregister(result);
}

TEST_P(GuestPanel, RefusesWhatIsNoPanel) {
    std::array<Cells, 4> words{Cells(100), Cells(100), Cells(100), Cells(100)};
    const Registered input(words[0], 10, 4, 10);
    const Registered result(words[1], 10, 4, 10);
    const Registered fewer(words[2], 10, 3, 10);
    const Registered shorter(words[3], 9, 4, 10);
    const auto refuses = [&](const char* message, const Handles& from, const Handles& to) {
        return refused(WINDROW_BAD_HANDLE, message, [&] { plan.submit({from}, {to}); });
    };
    EXPECT_TRUE(refuses("a matrix of 4 lines", input.values, fewer.values));
    EXPECT_TRUE(refuses("a matrix of 4 lines", input.values, vector(nullptr, 10)));
    EXPECT_TRUE(refuses("must be a vector", vector(ramp.data(), 10), result.values));
    EXPECT_TRUE(refuses("10 elements in each line", input.values, shorter.values));
    EXPECT_TRUE(refuses("shape", {input.values, &fewer.valid}, result.values));
    EXPECT_TRUE(refuses("only handle", std::array{input.values, fewer.values}, result.values));
    EXPECT_TRUE(refused(WINDROW_BAD_HANDLE, "windrow_submit",
                        [&] { Task(plan, {input.values}, {result.values}); }));
    EXPECT_TRUE(refused(WINDROW_BAD_HANDLE, "windrow_submit",
                        [&] { Series(plan).submit({input.values}, {result.values}); }));
}

WINDROW_ON_CORES_AND_GPU(GuestPanel);

} // namespace
} // namespace windrow::guest
