"""sweep as an instrument: variables, turns, lost points, bounds and streams."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pytest

ONCE = ["--repeats", 1, "--warm-ups", 0]
SUM = ["reduce", "-a", "sum", "--rows", "2^16", "--partition-rows", 4096]

# One policy never hands out a task, and the other aborts at its first.
FAULTY_POLICIES = """
#include <starpu.h>
static void nothing(unsigned context) {}
static int drop(struct starpu_task* task) { return 0; }
static int crash(struct starpu_task* task) { abort(); }
static struct starpu_task* none(unsigned context) { return NULL; }
#define POLICY(name, push) {.init_sched = nothing, .deinit_sched = nothing, .push_task = push, \\
                            .pop_task = none, .policy_name = name, .policy_description = name}
static struct starpu_sched_policy all[] = {POLICY("sleeper", drop), POLICY("crasher", crash)};
struct starpu_sched_policy** starpu_get_sched_lib_policies(void) {
    static struct starpu_sched_policy* list[] = {&all[0], &all[1], NULL};
    return list;
}
struct starpu_sched_policy* starpu_get_sched_lib_policy(const char* name) { return NULL; }
"""


def sweep(windrow, *args, **options):
    return windrow.table("sweep", *args, "--csv", "-", **options)


def rows_of(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text())))


def test_variables_are_axes_and_reach_starpu(windrow):
    axes = ["--env", "STARPU_NCPU=1,2", "--env", "STARPU_SCHED=lws,eager"]
    table = sweep(windrow, *SUM, *axes, *ONCE, env={"STARPU_NCUDA": "0"})
    assert table["STARPU_NCPU"] == ["1", "1", "2", "2"]
    assert table["workers"] == ["1+0", "1+0", "2+0", "2+0"]
    assert table["STARPU_SCHED"] == table["policy"] == ["lws", "eager"] * 2


def test_a_variable_that_only_starpu_reads(windrow):
    query = [*SUM, "--workers", "1+0", "--policies", "dmda", "--repeats", 1]
    sweep(windrow, *query, "--env", "STARPU_PERF_MODEL_DIR=one,two")
    assert all(list(Path(folder).rglob("windrow_*")) for folder in ("one", "two"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--env", "STARPU_PREFETCH"], ["--env", "STARPU_PREFETCH=0,1"]),
        (["--env", "HOME=a,b"], ["StarPU variable", "HOME"]),
        (["--env", "STARPU_PREFETCH=0,maybe"], ["STARPU_PREFETCH", "'maybe'"]),
        (["--env", "STARPU_PREFETCH=-1"], ["STARPU_PREFETCH", "'-1'"]),
        (["--env", "STARPU_PREFETCH=0.5"], ["whole numbers"]),
        (["--env", "STARPU_SCHED_BETA=1,x"], ["STARPU_SCHED_BETA", "'x'"]),
        (["--env", "STARPU_PREFETCH=0,"], ["empty"]),
        (["--env", "STARPU_PREFETCH=0", "--env", "STARPU_PREFETCH=1"], ["twice"]),
        (["--env", "STARPU_SCHED=lws,fastest"], ["'fastest'"]),
        (["--env", "STARPU_NCPU=1,2", "--workers", "1+0"], ["STARPU_NCPU", "--workers"]),
        (["--rate", 0], ["--rate"]),
        (["--rate", 10, "--data", "resident"], ["--rate", "resident"]),
        (["--also", "describe"], ["--also 'describe'"]),
        (["--also", "rolling -a mean"], ["-w"]),
        (["--also", "reduce -a sum --policies lws"], ["--also", "--policies"]),
        (["--machine", "cray"], ["'cray'", "h100x8"]),
        (["--machine", "h100", "--rate", 10], ["--machine", "--rate"]),
        (["--calibrate", "m.txt"], [".json", "m.txt"]),
        (["--graph", "g.png"], [".dot", "g.png"]),
        (["--runs", "r.csv", "--csv", "r.csv"], ["--csv and --runs"]),
    ],
)
def test_bad_values_are_usage_errors(windrow, args, words):
    windrow.fails(2, words, "sweep", *SUM, *args)


def test_a_misspelt_variable_gets_a_warning(windrow):
    done = windrow.run("sweep", *SUM, *ONCE, "--workers", "1+0", "--env", "STARPU_PREFECH=0")
    assert done.returncode == 0
    assert "does not seem to read STARPU_PREFECH" in done.stderr


def test_points_take_turns_and_every_repeat_is_kept(windrow):
    args = [*SUM, "--workers", "1+0", "--policies", "lws,ws,eager", "--repeats", 3]
    table = sweep(windrow, *args, "--runs", "r.csv", env={"STARPU_PREFETCH": "0"})
    runs = rows_of("r.csv")
    forth = ["lws", "ws", "eager"]
    assert [run["policy"] for run in runs] == forth + forth[::-1] + forth
    assert [run["round"] for run in runs] == list("111222333")
    for policy, median in zip(forth, table["median_ms"], strict=True):
        assert sorted(float(run["ms"]) for run in runs if run["policy"] == policy)[1] == float(
            median
        )
    # Three repeats are too few to tell anything apart.
    assert dict(zip(table["rank"], table["tied_with"], strict=True)) == {
        "1": "2..3",
        "2": "1;3",
        "3": "1..2",
    }


def test_a_run_can_be_repeated_from_its_row(windrow):
    args = ["reduce", "-a", "t = sum(value * 2)", "--rows", 999, "--workers", "1+0", *ONCE]
    windrow("sweep", *args, "--runs", "r.csv", env={"STARPU_SCHED": "eager"})
    (run,) = rows_of("r.csv")
    assert run["windrow"] in windrow("--version")
    assert run["starpu"] in windrow("info")
    assert run["machine"]
    env = dict(word.split("=") for word in shlex.split(run["variables"]))
    windrow(*shlex.split(run["command"])[1:], env=env)
    (again,) = rows_of("r.csv")
    assert (again["policy"], again["checksum"]) == ("eager", run["checksum"])


def test_lost_points_leave_the_others(windrow, policy_library):
    env = policy_library(FAULTY_POLICIES, "STARPU_CFLAGS")
    args = [*SUM, "--workers", "1+0", "--policies", "lws,sleeper,crasher,eager", "--timeout", 2]
    files = ["--csv", "s.csv", "--runs", "r.csv", "--chart", "c.svg"]
    done = windrow.run("sweep", *args, *files, "--repeats", 2, env=env)
    assert done.returncode == 1
    assert "2 of 4 points failed or hung" in done.stderr
    points = rows_of("s.csv")
    assert [point["status"] for point in points] == ["ok", "hung", "failed", "ok"]
    assert [bool(point["median_ms"]) for point in points] == [True, False, False, True]
    assert sorted(run["status"] for run in rows_of("r.csv")) == ["failed", "hung", *["ok"] * 4]
    assert "hung" in Path("c.svg").read_text()


def test_a_pipe_serves_every_process(windrow):
    args = ["reduce", "-", "-a", "sum", "--workers", "1+0", "--env", "STARPU_PREFETCH=0,1"]
    table = sweep(windrow, *args, "--repeats", 2, stdin="x\n1\n2\n")
    assert table["status"] == ["ok", "ok"]


@pytest.mark.parametrize(
    "query",
    [
        ["reduce", "-a", "sum", "-c", "v"],
        ["rolling", "-w", 100_000, "-a", "median", "-c", "v"],
        ["rolling", "-w", 5, "-a", "mean", "--by", "k"],
    ],
)
def test_no_run_beats_the_bound(windrow, query):
    rows = np.zeros(300_000, [("k", "i8"), ("v", "f8")])
    rows["k"] = np.arange(len(rows)) % 100
    np.save("x.npy", rows)
    table = sweep(windrow, *query, "x.npy", "--policies", "windrow,dmda", "--repeats", 2)
    for bound, least in zip(table["bound_ms"], table["min_ms"], strict=True):
        assert 0 < float(bound) <= float(least)


def test_a_stream_is_fed_by_the_clock(windrow):
    args = ["rolling", "-w", 10, "-a", "max", "--rows", 20_000, "--workers", "2+0", *ONCE]
    table = sweep(windrow, *args, "--rate", "200000,max")
    assert table["rate"] == ["200000", "max"]
    assert set(table["checksum"]) == set(sweep(windrow, *args)["checksum"])
    assert float(table["min_ms"][0]) >= float(table["bound_ms"][0]) >= 100
    assert float(table["rows_per_s"][0]) <= 200_000
    assert 0 < float(table["latency_p50_ms"][0]) <= float(table["latency_p99_ms"][0])
    assert table["latency_p99_ms"][1] == ""  # rows that never arrive late have no time of arrival


def test_several_queries_at_once(windrow):
    Path("x.csv").write_text("t,k,x\n" + "".join(f"{t},k{t % 7},{t}\n" for t in range(5000)))
    first = ["rolling", "x.csv", "-w", 3, "-c", "x", "-a", "sum", "--workers", "2+0", *ONCE]
    other = "bucket --time t --time-unit s --by k --every 1min -a max"
    table = sweep(windrow, *first, "--rate", "1e6", "--also", f"{other} --rate 50000")
    assert float(table["q2_ms"][0]) >= 100
    tails = [float(table[f"q{q}_p99_ms"][0]) for q in (1, 2)]
    assert float(table["latency_p99_ms"][0]) == max(tails)
    assert table["checksum"] == sweep(windrow, *first, "--also", other)["checksum"]
    assert table["checksum"] != sweep(windrow, *first, "--also", other[:-3] + "min")["checksum"]
