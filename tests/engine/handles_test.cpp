// Plans on another program's handles, in chunks of any sizes, give the bits of a stream.
#include <windrow/windrow.hpp>

#include "src/exec/handles/on_handles.hpp"
#include "src/runtime/arrange.hpp"
#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

// An array, registered in chunks. Unregistering brings its contents home.
class Registered {
public:
    Registered(const Array& array, std::int64_t rows,
               const std::function<std::int64_t()>& chunk_rows) {
        for (std::int64_t row = 0, count = 0; row < rows; row += count) {
            count = std::min(chunk_rows(), rows - row);
            add(column.values, array.from(row).values, count, ops::size_of(array.type));
            add(column.valid, array.from(row).valid, count, 1);
        }
    }
    ~Registered() {
        std::for_each(column.values.begin(), column.values.end(), starpu_data_unregister);
        std::for_each(column.valid.begin(), column.valid.end(), starpu_data_unregister);
    }
    Registered(const Registered&) = delete;
    Registered& operator=(const Registered&) = delete;

    engine::HandleColumn column;

private:
    static void add(std::vector<starpu_data_handle_t>& handles, const runtime::Bytes& memory,
                    std::int64_t count, std::size_t size) {
        if (memory) {
            starpu_vector_data_register(&handles.emplace_back(), STARPU_MAIN_RAM,
                                        reinterpret_cast<std::uintptr_t>(memory.get()), count,
                                        size);
        }
    }
};

std::vector<Column> run_on_handles(Random& random, const engine::Query& query, const Column& column,
                                   runtime::Device device) {
    const auto chunking = [&](std::int64_t rows) {
        const auto most =
            one_of<std::int64_t>(random, {ops::endless, ops::endless, 30'000, 5000, rows / 40 + 1});
        return [&random, most] { return between(random, most / 8, most); };
    };
    const engine::Measure plan(query, {{"x", column.type}}, query.expressions.size());
    const Array array = column.array();
    const Registered input(array, column.rows(), chunking(column.rows()));
    engine::Results results{{0, query.window.output_count(column.rows())}, {}, {}};
    std::list<Registered> registered;
    std::vector<engine::HandleColumn> targets;
    for (const engine::ResultKind& kind : plan.results()) {
        const std::int64_t rows = results.outputs.hi;
        results.arrays.push_back(Array::allocate(kind.type, rows, true));
        targets.push_back(
            registered.emplace_back(results.arrays.back(), rows, chunking(rows)).column);
    }
    engine::Placement placement;
    placement.device = device;
    const auto submission = engine::submit_on_handles(
        {{plan, {{"x", column.type, input.column}}, targets}}, placement, ops::block_rows);
    registered.clear(); // StarPU's dependencies alone must be enough to wait on
    submission->wait();
    EXPECT_FALSE(submission->failure());
    std::vector<Column> columns;
    append(columns, results);
    return columns;
}

WINDROW_ON_EVERY_BACKEND(Handles);

TEST_P(Handles, AnyChunksGiveTheBitsOfAStream) {
    Random random(31);
    for (int round = 0; round < rounds(150); ++round) {
        const Column column =
            random_column(random, one_of(random, all_types), edge_size(random, 100'000), true);
        engine::Query query{random_window(random, column.rows()), {"sum", "std", "argmax"}, 1};
        if (round % 8 == 0) {
            query.aggregates = {"median", "rank", "corr:x"};
        }
        if (round % 3 == 0) {
            query.expressions = engine::parse_definitions("r = if(x > 1, x // 7, 2)");
        }
        ASSERT_TRUE(
            same_bits(run_on_handles(random, query, column, device()), run(query, column, {})))
            << describe(query, column);
    }
}

// As `windrow bench` does for its resident cases.
TEST(PublicHandles, WorkUnderTheExecutablesRuntime) {
    const Array values{Type::f64, bytes_of(std::vector<double>{1, 2, 4}), nullptr};
    const Array sum = Array::allocate(Type::f64, 1);
    {
        const Registered from(values, 3, [] { return 3; });
        const Registered to(sum, 1, [] { return 1; });
        const windrow::Plan plan(windrow::Query::whole("sum"), {field<double>()});
        plan.submit({from.column.values[0]}, {to.column.values[0]}).wait();
    }
    EXPECT_EQ(*sum.as<double>(), 7);
}

} // namespace
} // namespace windrow::test
