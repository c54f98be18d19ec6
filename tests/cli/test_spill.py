"""Tables that outgrow --memory, and go through temporary files."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROWS = 60_000
TIMED = ["--time", "t", "--time-unit", "s"]
SMALL = ["--memory", "1M"]
NOWHERE = {"TMPDIR": "/no/such/folder"}


def table(kind, rows=ROWS):
    random = np.random.default_rng(1)
    i = np.arange(rows)
    few, many = random.integers(0, 5, rows), random.integers(0, rows // 2, rows)
    skewed = np.where(random.random(rows) < 0.1, np.where(i < rows // 2, 0, -1), many)
    k, t = {
        "newest first": (few, (rows - i) // 2),
        "by key": (i * 40 // rows, i % (rows // 40) * 3),
        "many keys": (many, i // 3),
        "skewed and shuffled": (skewed, random.integers(0, rows, rows)),
    }[kind]
    made = np.zeros(rows, [("t", "i8"), ("k", "i4"), ("name", "U12"), ("v", "f8"), ("n", "i8")])
    made["t"], made["k"], made["name"] = t, k, np.char.add("key ", k.astype(str))
    made["v"] = np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows))
    made["n"] = random.integers(-99, 99, rows)
    return made


@pytest.fixture(autouse=True)
def scratch(windrow, monkeypatch):
    folder = Path("scratch").absolute()
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


def spilled(windrow, *args, **options):
    """The output under a budget that needs the disk, which is also that of one which does not."""
    refused = windrow.run(*args, *SMALL, env=NOWHERE, **options)
    assert refused.returncode == 1
    assert f"cannot create the temporary file {NOWHERE['TMPDIR']}/" in refused.stderr
    got = windrow.bytes(*args, *SMALL, **options)
    assert got == windrow.bytes(*args, env=NOWHERE, **options)
    return got


def wide_ones(times, columns, keys=1):
    header = ",".join(["t", "k", *(f"c{c}" for c in range(columns))])
    lines = (f"{t},{t % keys}" + ",1" * columns for t in times)
    Path("wide.csv").write_text("\n".join([header, *lines]) + "\n")


def test_kept_columns_may_fill_the_budget_before_the_first_round(windrow):
    wide_ones(range(2999, -1, -1), 200)
    query = ["rolling", "wide.csv", *TIMED, "-w", "5s", "-a", "count", "-c", "c0", "--keep"]
    counts = [line.rsplit(b",", 1)[1] for line in spilled(windrow, *query).splitlines()[1:]]
    assert counts == [b"5"] * 2996 + [b"4", b"3", b"2", b"1"]


def test_rounds_of_wide_rows_leave_room_to_spill(windrow):
    wide_ones(range(6000), 40, keys=2000)
    spilled(windrow, "rolling", "wide.csv", *TIMED, "--by", "k", "-w", "1h", "-a", "count")


@pytest.mark.parametrize("kind", ["newest first", "by key", "many keys", "skewed and shuffled"])
@pytest.mark.parametrize(
    "query",
    [
        "reduce --by name -a mean,std,first,argmin",
        "reduce --by k,name -a sum --then twice=2*v_sum",
        "rolling --by k -w 90s -a median,argmax --keep --then above=v>v_median",
        "rolling --by name -w 7 --center --stride 3 -a mean,rank",
        "rolling --by k -w all -a sum,ewma:9",
        "bucket --by name --every 5min -a mean,last",
        "bucket --by k --every 7 -a sum",
        "bucket --by k --gap 4s -a count,max",
    ],
)
def test_spilling_changes_no_byte(windrow, kind, query):
    np.save("in.npy", table(kind))
    spilled(windrow, *query.split(), "in.npy", "-c", "v", *TIMED)


@pytest.mark.parametrize(
    "query", ["reduce", "rolling -w 1h", "bucket --every 1s --fill", "bucket --every 1h -w all"]
)
def test_one_series_newest_first(windrow, query):
    rows = table("by key")[::-1]
    rows["t"] *= 20
    np.save("in.npy", rows)
    spilled(windrow, *query.split(), "in.npy", "-c", "v", "-a", "last,sum", *TIMED)


def test_keys_in_the_order_of_their_first_rows(windrow):
    rows = table("skewed and shuffled")
    np.save("in.npy", rows)
    windrow(
        "reduce", "in.npy", "--by", "k", "-c", "n", "-a", "sum", *TIMED, *SMALL, "-o", "out.npy"
    )
    keys, first, series = np.unique(rows["k"], return_index=True, return_inverse=True)
    got = np.load("out.npy")
    np.testing.assert_array_equal(got["k"], keys[first.argsort()])
    np.testing.assert_array_equal(got["n_sum"], np.bincount(series, rows["n"])[first.argsort()])


@pytest.mark.parametrize("kind", ["newest first", "skewed and shuffled"])
def test_rolling_sums_in_the_order_of_the_input(windrow, kind):
    rows = table(kind)
    np.save("in.npy", rows)
    query = ["--by", "k", "-w", "1h", "-c", "n", "-a", "sum", *TIMED]
    windrow("rolling", "in.npy", *query, *SMALL, "-o", "out.npy")
    places = rows["k"].astype("i8") * 10**7 + rows["t"]
    order = places.argsort()
    totals = np.concatenate([[0], rows["n"][order].cumsum()])
    lo, hi = np.searchsorted(places[order], [places - 3600, places], "right")
    np.testing.assert_array_equal(np.load("out.npy")["n_sum"], totals[hi] - totals[lo])


def test_keys_whose_rows_were_folded_go_on(windrow):
    rows = table("many keys", 2 * ROWS)
    rows["k"][:ROWS] %= 20
    rows["k"][-ROWS // 4 :] %= 10
    np.save("in.npy", rows)
    spilled(windrow, "reduce", "in.npy", "--by", "k", "-c", "v,n", "-a", "sum,std,argmax")
    # This budget holds the keys, but their results come in slices.
    query = ["reduce", "in.npy", "--by", "k", "-c", "v", "-a", "sum,std"]
    assert windrow(*query, "--memory", "16M", env=NOWHERE) == windrow(*query)


@pytest.mark.parametrize("lateness", ["0s", "10s"])
@pytest.mark.parametrize("query", ["reduce", "rolling -w 2 --forward", "bucket --gap 1h"])
def test_a_pipe_with_late_rows_missing_keys_and_a_column_that_widens(windrow, query, lateness):
    rows = table("many keys")
    lines = [
        f"{t - n % 20},{name if n else ''},{n if t < ROWS // 4 else n / 2}\n"
        for t, name, n in rows[["t", "name", "n"]].tolist()
    ]
    args = ["--by", "name", "-a", "sum,max", *TIMED, "--late", "drop", "--lateness", lateness]
    spilled(windrow, *query.split(), *args, stdin="".join(["t,name,n\n", *lines]))


def test_a_live_stream_says_why_it_falls_silent(windrow):
    text = "k,v\n" + "".join(f"key{i},1\n" for i in range(ROWS))
    done = windrow.run("rolling", "--by", "k", "-w", 1, "-a", "sum", *SMALL, stdin=text)
    assert "temporary files" in done.stderr
    assert done.stdout.count(b"\n") == ROWS + 1


@pytest.mark.parametrize(
    "where", [["-e", "big=n*n", "-c", "big"], ["-c", "n", "--then", "big=n*n"]]
)
def test_an_error_names_the_row_of_the_input(windrow, where):
    rows = table("skewed and shuffled")
    rows["n"][54_321] = 2**40
    np.save("in.npy", rows)
    query = ["--by", "k", "-w", 1, "-a", "max", *where, *TIMED]
    windrow.fails(1, ["row 54321"], "rolling", "in.npy", *query, *SMALL)


def test_one_window_must_still_fit(windrow):
    rows = table("newest first", 4 * ROWS)
    np.save("in.npy", rows)
    query = ["--by", "k", "-c", "v", "-a", "median", *TIMED]
    windrow.fails(1, ["lie in windows", "--memory"], "reduce", "in.npy", *query, *SMALL)


def test_a_full_disk_is_an_error(windrow, scratch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    np.save("in.npy", table("many keys"))
    query = ["reduce", "in.npy", "--by", "k", "-c", "v", "-a", "sum", *SMALL, "-o", "out.csv"]
    windrow.fails(
        1, [f"cannot write the temporary file {scratch}/"], *query, preexec_fn=limit_files
    )
    assert sorted(os.listdir()) == ["in.npy", "scratch"]


def peak_megabytes(windrow, *args):
    """Measured from a small process, since a child starts with the peak of its parent."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, windrow.binary, *args, "--device", "cpu"]
    return (
        int(subprocess.check_output(command, env=windrow.environment({"STARPU_NCPU": "2"}))) / 1000
    )


@pytest.mark.parametrize("query", ["reduce", "rolling -w 1h", "bucket --every 1h"])
def test_the_process_keeps_to_its_budget(windrow, query):
    if b"san.so" in Path(windrow.binary).read_bytes():
        pytest.skip("a sanitizer has memory of its own")
    i = np.arange(1_500_000)
    rows = np.rec.fromarrays([-i, i // 2, i / 7], names="t,k,v")
    np.save("few.npy", rows[:10])
    np.save("all.npy", rows)
    args = [*query.split(), "--by", "k", "-a", "mean", *TIMED, "--memory", "32M", "-o", "out.npy"]
    assert (
        peak_megabytes(windrow, *args, "all.npy") < peak_megabytes(windrow, *args, "few.npy") + 48
    )
