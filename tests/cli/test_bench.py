"""bench and bench reduce, at sizes too small to say anything about speed."""

import csv
import itertools

import pytest

AGGREGATES = "sum,mean,min,max,count,var,std,median"
WORKLOADS = ["sum-i32", "sum-u32", "sum-f32", "max-abcd"]
CPU_WAYS = ["serial", "openmp", "windrow-cores"]
GPU_WAYS = [
    *("thrust", "cub", "atomic", "snapshot", "shared-tree", "shared-atomic", "global-tree"),
    *("global-tree-2", "relaunch", "two-pass", "two-pass-warp", "windrow-gpu"),
]
# Around a warp, a block, two blocks, and the lengths at which a relaunch needs another pass.
AWKWARD_ROWS = "0,1,2,33,255,256,257,513,65537,262145"
NO_GPU = {"STARPU_NCUDA": "0"}


def measured(windrow, *args):
    """The rows of the CSV that have a check. Each must be right."""
    text = windrow("bench", *args, "--repeats", 1, "--csv", "-")
    rows = [row for row in csv.DictReader(text.splitlines()) if row["check"]]
    assert {row["check"] for row in rows} == {"ok"}
    return rows


def test_the_default_run_divides_each_case_by_its_ceiling(windrow):
    done = windrow.run("bench", "--size", "1M", "--repeats", 2, "--csv", "out.csv", env=NO_GPU)
    assert done.returncode == 0, done.stderr
    assert "skipped the cases that need a GPU" in done.stderr
    with open("out.csv") as file:
        rows = {row["case"]: row for row in csv.DictReader(file)}
    cases = {
        "cores:sum": "host read",
        "cores:mean:w=1000": "host copy",
        "cores:median:w=1000": "host copy",
    }
    assert list(rows) == ["host read", "host copy", *cases]
    for name, ceiling in cases.items():
        row = rows[name]
        assert name in done.stdout.decode()
        assert (row["bytes"], row["ceiling"], row["check"]) == ("1048576", ceiling, "ok")
        # Within the rounding of the printed figures.
        ours, limit = float(row["gb_per_s"]), float(rows[ceiling]["gb_per_s"])
        ratio = float(row["ratio"])
        assert abs(ratio * limit - ours) <= 0.01 * (1 + ratio) + 0.001 * limit


def every_kind_of_case(places):
    return [
        f"{places}:{AGGREGATES}:w=1,100,all,20ms:missing",
        f"{places}:{AGGREGATES}:u32:every=7:missing",
        f"{places}:sum,max:i32,i64,u64,f32",
        f"{places}:max,mean:f32,f64:abcd:missing",
    ]


def test_every_kind_of_case_on_the_cores(windrow):
    rows = measured(windrow, *every_kind_of_case("cores"), "--size", "9K", "--device", "cpu")
    assert len(rows) == 32 + 8 + 8 + 4


def test_every_kind_of_case_on_a_gpu(windrow, gpu):
    rows = measured(windrow, *every_kind_of_case("gpu,both,resident"), "--size", "1001K")
    assert len(rows) == 3 * (32 + 8 + 8 + 4)


def test_a_suite_and_further_cases_with_sizes_of_their_own(windrow):
    rows = measured(
        windrow, "--suite", "full", "cores:min:size=1K,2K", "--size", "8K", "--device", "cpu"
    )
    assert [(row["case"], row["bytes"]) for row in rows[-3:]] == [
        ("cores:mean:w=1000:missing", "8192"),
        ("cores:min:size=1K", "1024"),
        ("cores:min:size=2K", "2048"),
    ]


def test_the_full_suite_on_a_gpu(windrow, gpu):
    rows = measured(windrow, "--suite", "full", "--size", "1M", "--device", "cuda")
    assert {row["ceiling"] for row in rows} >= {"GPU copy", "CUB sum u32", "CUB min f32"}


def points(rows):
    return sorted((row["workload"], row["way"], row["transfers"], row["rows"]) for row in rows)


def test_reduce_on_the_cores_at_awkward_lengths(windrow):
    rows = measured(windrow, "reduce", "--rows", AWKWARD_ROWS, "--device", "cpu")
    assert points(rows) == sorted(
        itertools.product(WORKLOADS, CPU_WAYS, ["no"], AWKWARD_ROWS.split(","))
    )


def test_reduce_on_a_gpu_at_awkward_lengths(windrow, gpu):
    rows = measured(windrow, "reduce", "--rows", AWKWARD_ROWS, "--device", "cuda")
    every = itertools.product(WORKLOADS, GPU_WAYS, ["no", "yes"], AWKWARD_ROWS.split(","))
    assert points(rows) == sorted(p for p in every if p[1] != "snapshot" or p[0] == "max-abcd")


def test_reduce_prints_ways_by_sizes_and_says_what_it_skipped(windrow):
    args = ["--workloads", "max-abcd", "--ways", "openmp,cub", "--rows", "100,4096"]
    done = windrow.run("bench", "reduce", *args, "--repeats", 1, env=NO_GPU)
    assert done.returncode == 0, done.stderr
    assert "skipped the ways that need a GPU" in done.stderr
    title, heading, line = done.stdout.decode().splitlines()[-3:]
    assert title.startswith("max-abcd")
    assert heading.split() == ["way", "transfers", "100", "2^12"]
    assert line.split()[:2] == ["openmp", "no"]


@pytest.mark.parametrize(
    ("status", "words", "args"),
    [
        (2, ["cores", "a place and an aggregate"], "cores"),
        (2, ["unknown place 'disk'", "resident"], "disk:sum"),
        (2, ["unknown aggregate 'skew'", "median"], "cores:skew"),
        (2, ["unknown part 'f16'"], "cores:sum:f16"),
        (2, ["empty"], "cores:sum:w="),
        (2, ["the window twice"], "cores:sum:w=2:every=2"),
        (2, ["hours or less"], "cores:sum:w=1mo"),
        (2, ["abcd needs f32 or f64"], "cores:max:u32:abcd"),
        (2, ["--size", "1K"], "--size 7"),
        (2, ["--device rules out"], "gpu:sum --device cpu"),
        (2, ["unknown --ways 'fast'", "two-pass-warp"], "reduce --ways fast"),
        (2, ["takes no case"], "--size 1M reduce"),
        (1, ["no CUDA GPU"], "resident:sum"),
        (1, ["cores:sum needs", "smaller size"], "cores:sum --size 1000T"),
        (1, ["sum-i32", "smaller size"], "reduce --rows 2^59 --device cpu"),
    ],
)
def test_refusals(windrow, status, words, args):
    windrow.fails(status, words, "bench", *args.split(), env=NO_GPU)
