// Hosts with a floating-point environment or a locale of their own.
#include <cfenv>
#include <clocale>
#include <cmath>
#include <cstring>
#include <fstream>
#include <locale>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "tests/api/child.hpp"
#include "tests/api/guest.hpp"

namespace windrow::guest {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::uint64_t>;

// The modes, traps and flags of this thread.
std::array<int, 4> floating_point_state() {
    std::array<int, 4> state{std::fegetround(), fegetexcept(), std::fetestexcept(FE_ALL_EXCEPT)};
#ifdef __SSE__
    state[3] = static_cast<int>(_mm_getcsr());
#endif
    return state;
}

// Rounds up, flushes to zero and traps.
void upset_floating_point(void* /*unused*/ = nullptr) {
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
#ifdef __SSE__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

bool is_upset() { return std::fegetround() == FE_UPWARD; }

// Queries whose constants, kernels and host steps all round, overflow and meet tiny numbers.
struct Delicate {
    std::vector<double> values;
    std::vector<std::int64_t> keys;
    Options options;

    Delicate() {
        for (std::size_t i = 0; i < rows; ++i) {
            const double scale = std::array{1.0, 1e-310, 1e300, 0.0}[i / 1000 % 4];
            values.push_back(i % 977 == 0 ? NAN : scale * std::sin(static_cast<double>(i)));
            keys.push_back(static_cast<std::int64_t>(i / 7 % 5));
        }
        options.partition_rows = 32768;
    }

    static Plan plan(bool keyed) {
        Query query = Query::rolling("mean,std,skew,ewma:0.7,p90", 20);
        query.min_count = 1;
        query.expressions = "y=x*0.3/1.1";
        query.by = keyed ? "k" : nullptr;
        query.then = keyed ? "z=y_mean/y_std+0.7" : nullptr;
        return {query, {field<double>("x"), field<std::int64_t>("k")}};
    }

    // Calls `run` with a plan and room for its results, and returns their bits.
    template <class Run> static Words bits(const Run& run) {
        Words all;
        for (const bool keyed : {false, true}) {
            const Plan made = plan(keyed);
            Words words(made.results().size() * rows);
            std::vector<Output> results;
            for (std::size_t i = 0; i < words.size(); i += rows) {
                results.emplace_back(windrow_output{&words[i], nullptr}, WINDROW_F64, rows);
            }
            run(made, results);
            all.insert(all.end(), words.begin(), words.end());
        }
        return all;
    }

    Words on_arrays() const {
        return bits([&](const Plan& made, const std::vector<Output>& results) {
            made.compute({values, keys}, results, options);
        });
    }

    Words on_handles() {
        return bits([&](const Plan& made, const std::vector<Output>& results) {
            std::vector<Handle> handles;
            const auto add = [&](void* memory) {
                starpu_vector_data_register(&handles.emplace_back(), STARPU_MAIN_RAM,
                                            reinterpret_cast<std::uintptr_t>(memory), rows, 8);
            };
            add(values.data());
            add(keys.data());
            for (const Output& result : results) {
                add(result.values);
            }
            made.submit({handles[0], handles[1]}, {handles.begin() + 2, handles.end()}, options)
                .wait();
            std::for_each(handles.begin(), handles.end(), starpu_data_unregister);
        });
    }
};

void start_own_starpu(const std::string& policy, const fs::path& models) {
    setenv("STARPU_SILENT", "1", 1);
    setenv("STARPU_PERF_MODEL_DIR", models.c_str(), 1);
    unsetenv("STARPU_SCHED");
    starpu_conf conf{};
    starpu_conf_init(&conf);
    conf.ncpus = 3;
    conf.ncuda = 0;
    conf.catch_signals = 0;
    conf.sched_policy_name = policy == "windrow" ? nullptr : policy.c_str();
    conf.sched_policy = policy == "windrow" ? windrow_sched_policy() : nullptr;
    ASSERT_EQ(starpu_init(&conf), 0);
}

class Surroundings : public testing::Test {
protected:
    Surroundings() {
        std::string name = fs::temp_directory_path() / "windrow-XXXXXX";
        scratch = mkdtemp(name.data());
        // This also measures the bus to any GPU, which a child could not.
        setenv("STARPU_PERF_MODEL_DIR", (scratch / "ours").c_str(), 1);
        expected = delicate.on_arrays();
    }
    ~Surroundings() override {
        unsetenv("STARPU_PERF_MODEL_DIR");
        fs::remove_all(scratch);
    }

    fs::path scratch;
    Delicate delicate;
    Words expected;
};

TEST_F(Surroundings, ArraysAndStreamsIgnoreTheFloatingPointEnvironment) {
    EXPECT_TRUE(holds_in_a_child([&] {
        setenv("STARPU_SCHED", "dmda", 1); // which computes with NaN
        upset_floating_point();
        feenableexcept(FE_INEXACT);
        const auto before = floating_point_state();
        EXPECT_TRUE(delicate.on_arrays() == expected);
        int deliveries = 0;
        {
            const Session session;
            Stream stream(Delicate::plan(false), [&](std::int64_t first, const auto& results) {
                EXPECT_EQ(floating_point_state(), before);
                EXPECT_EQ(std::memcmp(results[0].values, &expected[first], results[0].rows * 8), 0);
                ++deliveries;
            });
            stream.push({delicate.values, delicate.keys});
            stream.finish();
        }
        EXPECT_GT(deliveries, 0);
        EXPECT_EQ(floating_point_state(), before);
    }));
}

TEST_F(Surroundings, TasksIgnoreTheEnvironmentOfTheHostsWorkers) {
    for (const char* const policy : {"lws", "windrow", "peager"}) {
        EXPECT_TRUE(holds_in_a_child([&] {
            start_own_starpu(policy, scratch / "hosts");
            starpu_execute_on_each_worker(upset_floating_point, nullptr, STARPU_CPU);
            upset_floating_point();
            std::atomic<int> upset = 0;
            delicate.options.user = &upset;
            delicate.options.callback = [](void* count, windrow_status, const char*) {
                *static_cast<std::atomic<int>*>(count) += is_upset() ? 1 : 0;
            };
            EXPECT_TRUE(delicate.on_handles() == expected);
            EXPECT_EQ(upset, 2);
            starpu_execute_on_each_worker(
                [](void* /*unused*/) {
                    EXPECT_TRUE(is_upset());
                    EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW), 0);
                },
                nullptr, STARPU_CPU);
            starpu_shutdown();
        })) << policy;
    }
}

class DecimalComma : public Surroundings {
protected:
    void SetUp() override {
        if (!fs::exists("/usr/share/i18n/locales/de_DE")) {
            GTEST_SKIP() << "needs the locales' sources (Debian package locales)";
        }
        const std::string command =
            "localedef -i de_DE -f ISO-8859-1 '" + (scratch / "de_DE").native() + "'";
        ASSERT_EQ(std::system(command.c_str()), 0);
    }

    void speak_german() const {
        setenv("LOCPATH", scratch.c_str(), 1);
        std::locale::global(std::locale("de_DE"));
        ASSERT_STREQ(std::localeconv()->decimal_point, ",");
    }

    // The text of each of our performance models.
    std::vector<std::string> models() const {
        std::vector<std::string> texts;
        for (const auto& entry : fs::recursive_directory_iterator(scratch)) {
            if (entry.path().filename().native().starts_with("windrow_")) {
                std::getline(std::ifstream(entry.path()), texts.emplace_back(), '\0');
            }
        }
        return texts;
    }
};

TEST_F(DecimalComma, OurStarpuSharesItsCalibrationWithOtherLocales) {
    for (const bool german : {true, false, true}) {
        EXPECT_TRUE(holds_in_a_child([&] {
            setenv("STARPU_SCHED", "dmda", 1);
            if (german) {
                speak_german();
            }
            EXPECT_TRUE(delicate.on_arrays() == expected);
            Stream stream(Delicate::plan(false), [&](std::int64_t, const std::vector<Input>&) {
                EXPECT_STREQ(std::localeconv()->decimal_point, german ? "," : ".");
            });
            stream.push({delicate.values, delicate.keys});
            stream.finish();
            EXPECT_STREQ(std::localeconv()->decimal_point, german ? "," : ".");
        })) << german;
        ASSERT_FALSE(models().empty());
        for (const std::string& text : models()) {
            EXPECT_EQ(text.find(",000000e"), std::string::npos);
        }
    }
}

TEST_F(DecimalComma, TheHostsStarpuWritesNoneOfOurModels) {
    for (int run = 0; run < 2; ++run) {
        EXPECT_TRUE(holds_in_a_child([&] {
            speak_german();
            start_own_starpu("dmda", scratch / "hosts");
            EXPECT_TRUE(delicate.on_handles() == expected);
            starpu_shutdown();
        }));
        EXPECT_TRUE(models().empty());
    }
}

} // namespace
} // namespace windrow::guest
