// Who owns Arrow structs, and damaged ones. tests/cli/test_arrow_api.py checks them with pyarrow.
#include <array>

#include <windrow/arrow_abi.h>

#include "tests/api/refused.hpp"

namespace windrow::arrow_structs {
namespace {

template <class Struct> void never_released(Struct* /*ours*/) {
    ADD_FAILURE() << "windrow has released what it was lent";
}

// A key that is text, and a value.
class ArrowCalls : public testing::Test {
protected:
    static ArrowSchema schema_of(const char* format, const char* name) {
        return {format, name, nullptr, 0, 0, nullptr, nullptr, never_released, nullptr};
    }
    static ArrowArray array_of(std::int64_t count, const void** buffers) {
        return {3, 0, 0, count, 0, buffers, nullptr, nullptr, never_released, nullptr};
    }

    ArrowCalls() {
        schema.n_children = batch.n_children = 2;
        schema.children = fields.data();
        batch.children = columns.data();
    }

    Plan sums() const {
        Query query("sum");
        query.by = "k";
        return Plan::of_arrow(query, schema);
    }

    static std::string text_in(const ArrowArray& array) {
        const auto* const ends = static_cast<const std::int64_t*>(array.buffers[1]);
        return {static_cast<const char*>(array.buffers[2]),
                static_cast<std::size_t>(ends[array.length])};
    }

    std::array<std::int32_t, 4> offsets{0, 3, 5, 8};
    std::array<double, 3> values{1, 10, 2};
    std::array<const void*, 3> key_buffers{nullptr, offsets.data(), "annboann"};
    std::array<const void*, 2> value_buffers{nullptr, values.data()};
    ArrowSchema key_field = schema_of("u", "k");
    ArrowSchema value_field = schema_of("g", "x");
    std::array<ArrowSchema*, 2> fields{&key_field, &value_field};
    ArrowSchema schema = schema_of("+s", "");
    ArrowArray keys = array_of(3, key_buffers.data());
    ArrowArray numbers = array_of(2, value_buffers.data());
    std::array<ArrowArray*, 2> columns{&keys, &numbers};
    ArrowArray batch = array_of(1, value_buffers.data());
    ArrowArray results{};
};

TEST_F(ArrowCalls, AChildOfTheResultsOutlivesItsParentAndThePlan) {
    ArrowSchema described{};
    sums().result_schema(described);
    sums().compute_arrow({&batch, &batch}, results);
    EXPECT_STREQ(described.children[0]->format, "U");
    EXPECT_STREQ(described.children[1]->name, "x_sum");
    EXPECT_EQ(sums().results()[0].type, WINDROW_TEXT);
    EXPECT_EQ(text_in(*results.children[0]), "annbo");
    ArrowArray moved = std::exchange(*results.children[1], {});
    described.release(&described);
    results.release(&results);
    EXPECT_EQ(results.release, nullptr);
    EXPECT_EQ(static_cast<const double*>(moved.buffers[1])[0], 6);
    moved.release(&moved);
}

TEST_F(ArrowCalls, AStreamKeepsNothingOfABatch) {
    std::vector<double> found;
    Stream stream = Stream::of_arrow(sums(), [&](std::int64_t /*first*/, const ArrowArray& some) {
        const auto* const first = static_cast<const double*>(some.children[1]->buffers[1]);
        found.insert(found.end(), first, first + some.length);
    });
    stream.push_arrow(batch);
    values = {100, 200, 300};
    stream.push_arrow(batch);
    values = {};
    offsets = {};
    stream.finish();
    EXPECT_EQ(found, (std::vector<double>{403, 210}));
}

TEST_F(ArrowCalls, ArraysThatDoNotFitAreRefused) {
    const Plan plan = sums();
    const auto compute = [&] { plan.compute_arrow({&batch}, results); };
    offsets[1] = 9;
    EXPECT_TRUE(refused(WINDROW_BAD_DATA, "'k' has text that lies outside", compute));
    numbers.length = 2;
    EXPECT_TRUE(refused(WINDROW_INVALID, "'x' does not fit", compute));
    batch.n_children = 1;
    EXPECT_TRUE(refused(WINDROW_INVALID, "2 columns", compute));
    EXPECT_EQ(results.release, nullptr);
    EXPECT_TRUE(refused(WINDROW_INVALID, "only Arrow arrays", [&] { const Series series(plan); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "windrow_plan_create_arrow", [&] {
        Plan(Query("sum"), {field<double>()}).compute_arrow({&batch}, results);
    }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "not that of a struct",
                        [&] { Plan::of_arrow(Query("sum"), key_field); }));
}

} // namespace
} // namespace windrow::arrow_structs
