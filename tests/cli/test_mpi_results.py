"""windrow-mpi writes the bytes of windrow, whose results other tests check."""

import os
import random
from pathlib import Path

import numpy as np
import pytest

BLOCK = 4096
SMALL = ["--partition-rows", BLOCK]
OPERATORS = "count,sum,mean,min,max,var,first,last,argmin,skew,kurt,corr:n,wmean:n,ewma:900"
SEEDS = int(os.environ.get("MPI_TEST_SEEDS", 12))


def table(rows, seed=1):
    """Sorted times with ties and leaps; floats with gaps and of many sizes; integers."""
    rng = np.random.default_rng(seed)
    data = np.zeros(rows, [("t", "M8[s]"), ("x", "f8"), ("n", "i4")])
    leaps = (rng.random(rows) < 2e-4) * rng.integers(0, 400_000, rows)
    data["t"] = np.datetime64("2031-01-20T07:11:13") + np.cumsum(rng.integers(0, 90, rows) + leaps)
    data["x"] = rng.normal(size=rows) * 10.0 ** rng.integers(-3, 6, rows)
    data["x"][rng.random(rows) < 0.02] = np.nan
    data["n"] = rng.integers(-1000, 10**6, rows)
    return data


def assert_same(windrow, runner, query, output="out.npy", files=("in.npy",)):
    arguments = [*query.split(), *files]
    if output.startswith("--"):
        arguments += output.split()
        assert runner.bytes(*arguments, *SMALL) == windrow.bytes(*arguments), query
        return
    windrow(*arguments, "-o", f"one-{output}")
    assert runner.bytes(*arguments, *SMALL, "-o", output) == b""
    assert Path(output).read_bytes() == Path(f"one-{output}").read_bytes(), query
    assert not list(Path().glob(".windrow*"))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    "query",
    [
        f"reduce -c x,n -a {OPERATORS}",
        "rolling -c x -w 100 -a mean,std,median,rank",
        f"rolling -c x -w 45000 --min-count 1 -a {OPERATORS}",
        "rolling --time t -w all -c x -a sum,argmax,ewma:3h",
        "bucket --time t --every 1mo -c x,n -a count,sum,std,last",
    ],
)
def test_one_two_and_three_ranks(windrow, ranks, count, query):
    np.save("in.npy", table(16 * BLOCK + 77))
    assert_same(windrow, ranks(count), query)


@pytest.mark.parametrize(
    "query",
    [
        "rolling -w all --forward -a sum,var",
        "rolling -w 70001 --center --closed both --min-count 1 -a mean,max",
        "rolling -w 30000 --stride 9000 -a mean,p90",
        "rolling -w 40000 -e r=x*n -a mean --then z=r-r_mean",
        "bucket --every 30000 -a sum,first",
        "bucket --every 8192 -w 40960 -a sum",
        "bucket --every 25000 -w all -a mean",
        "bucket --time t --every 50000 -a sum,ewma:1d",
        "rolling --time t -w 1h -a count,median",
        "rolling --time t -w 30d --keep -c x -a mean,ewma:2h",
        "rolling --time t -w 1mo --forward --closed left --stride 7 -a sum",
        "bucket --time t --every 1h --fill -a count,max",
        "bucket --time t --every 1d -w 1s --fill -a count",
        "bucket --time t --every 1w -w 40d --tz Asia/Tokyo -a mean",
        "bucket --time t --every 3d -w all -a sum",
        "bucket --time t --gap 1h -a count,p50",
        "bucket --time t --gap 30d -a sum",
    ],
)
def test_windows_that_span_ranks(windrow, ranks, query):
    np.save("in.npy", table(16 * BLOCK + 77))
    assert_same(windrow, ranks(3), query, "out.csv")


@pytest.mark.parametrize(
    ("rows", "query"),
    [
        (0, "reduce -a count,sum"),
        (0, "rolling --time t -w 1h -a sum"),
        (5, "rolling -w 3 -a sum"),
        (BLOCK + 1, "bucket --time t --gap 1d -a sum"),
        (2 * BLOCK, "rolling -w all -a max"),
    ],
)
def test_more_ranks_than_partitions(windrow, ranks, rows, query):
    np.save("in.npy", table(rows))
    assert_same(windrow, ranks(3), query)


@pytest.mark.parametrize("output", ["out.npy", "out.bin", "--to npy", "--to bin", "--to tsv"])
def test_a_gap_on_one_rank_makes_floats_of_all_integers(windrow, ranks, output):
    np.arange(9 * BLOCK, dtype="u4").tofile("in.bin")
    assert_same(windrow, ranks(3), "rolling --type u32 -w 3 -a sum,count", output, ["in.bin"])


def test_kept_text_is_as_wide_as_on_any_rank(windrow, ranks):
    data = np.zeros(9 * BLOCK, [("x", "f4"), ("name", "U30"), ("wait", "m8[s]")])
    data["x"] = data["wait"] = np.arange(len(data))
    data["wait"][::1000] = np.timedelta64("NaT", "s")
    data["name"] = "a"
    data["name"][5 * BLOCK] = "the longest of the names"
    np.save("in.npy", data)
    assert_same(windrow, ranks(3), "rolling -w 20000 --min-count 1 --keep -c x,wait -a sum")


def test_several_files_are_one_series(windrow, ranks):
    values = np.random.default_rng(3).integers(0, 1000, (50_000, 2))
    pieces = np.split(values, [1, 1, 9001, 30_000])
    for i, (piece, kind) in enumerate(zip(pieces, ["i4", "f4", "u2", ">i8", "i4"], strict=True)):
        np.save(f"{i}.npy", piece.astype(kind, order="F" if i == 3 else "C"))
    files = [f"{i}.npy" for i in range(len(pieces))]
    assert_same(windrow, ranks(3), "rolling -w 22222 -a mean,min", files=files)


def random_query(rng):
    def rows():
        return rng.choice([1, 7, 100, BLOCK, 5000, 3 * BLOCK, 20_000, 41_111, 10**7])

    times = ["1s", "7min", "5h", "2d", "9d", "2w", "2mo", "2y"]
    timed = rng.random() < 0.6
    over_time = timed and rng.random() < 0.7
    width = rng.choice(times) if over_time else rng.choice([rows(), rows(), rows(), "all"])
    shape = rng.choice(["rolling", "rolling", "bucket", "bucket", "other"])
    if shape == "rolling":
        window = f"rolling -w {width} --min-count 1 {rng.choice(['', '--center', '--forward'])}"
        window += rng.choice(["", "", " --closed left", " --closed both", " --closed neither"])
        window += rng.choice(["", "", f" --stride {rows()}"])
    elif shape == "bucket":
        width = rng.choice([width, width, None, None, "all"])
        window = f"bucket --every {rng.choice(times[2:]) if over_time else rows()}"
        window += f" -w {width}" * bool(width) + " --fill" * (over_time and rng.random() < 0.5)
    else:
        width = "all"
        window = f"bucket --gap {rng.choice(times)}" if over_time else "reduce"
    aggregates = (
        OPERATORS.split(",") + ["ewma:2h"] * 4 * timed + ["median", "rank"] * (width != "all")
    )
    chosen = ",".join(dict.fromkeys(rng.sample(aggregates, 3)))
    zone = rng.choice(["", " --tz Asia/Kolkata"])
    return f"{window} -c x,n -a {chosen}" + f" --time t{zone}" * timed


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_queries(windrow, ranks, seed):
    rng = random.Random(seed)
    rows = rng.choice([3, 12, 20]) * BLOCK + rng.choice([0, rng.randrange(BLOCK)])
    np.save("in.npy", table(rows, seed))
    output = rng.choice(["out.npy", "out.csv", "--to csv"])
    assert_same(windrow, ranks(rng.choice([2, 3, 3, 5])), random_query(rng), output)


@pytest.mark.parametrize(
    "query",
    [
        f"reduce -c x,n -a {OPERATORS}",
        "rolling -c x -w 45000 -a mean,std,median",
        "rolling -c x -w 45000 -a sum,max",
        "rolling --time t -w all -c x -a sum,ewma:3h",
        "bucket --time t --every 1mo -c x,n -a sum,std",
    ],
)
def test_on_gpus(windrow, ranks, gpu, query):
    np.save("in.npy", table(16 * BLOCK + 77))
    expected = windrow.bytes(*query.split(), "in.npy", "--device", "cpu")
    done = ranks(3).run(*query.split(), "in.npy", *SMALL, "--device", "cuda", "--stats", "-")
    assert done.stdout == expected, done.stderr
    stats = dict(line.split(None, 1) for line in done.stderr.splitlines())
    assert (stats["tasks.cpu"], stats["workers.cuda"]) == ("0", "3")
