"""windrow-mpi's traffic, refusals, failures and use of the host."""

import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

BLOCK = 4096
SMALL = ["--partition-rows", BLOCK]


def stats_of(runner, *arguments, **options):
    done = runner.run(*arguments, "-o", "out.npy", "--stats", "stats.json", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(Path("stats.json").read_text())


def timed(times, values=1):
    data = np.zeros(len(times), [("t", "M8[s]"), ("x", "i8")])
    data["t"], data["x"] = times, values
    return data


@pytest.mark.parametrize(
    ("query", "halo_bytes", "totals"),
    [
        ("rolling -w 1000 -a mean", 2 * 999 * 8, 0),
        ("rolling -w 1000 -a median", 2 * 999 * 8, 0),
        ("rolling --time t -w 1000s -a mean", 2 * 999 * 16, 0),
        ("reduce -a mean", 0, 2),
        ("rolling -w all -a mean", 0, 3),
        ("rolling --time t -w all -a ewma:1h", 0, 3),
        ("rolling --time t -w 10y -a mean", 0, 3),
        ("rolling --time t -w 10y --forward --stride 1e9 -a mean", BLOCK * 16, 2),
        ("bucket --time t --every 1y -a mean", 0, 2),
        ("bucket --time t --gap 1h -a mean", 0, 2),
    ],
)
def test_traffic_follows_halos_and_totals(ranks, query, halo_bytes, totals):
    for rows in (30 * BLOCK, 300 * BLOCK):
        np.save("in.npy", timed(np.arange(rows), 0.5))
        stats = stats_of(ranks(3), *query.split(), "in.npy", "-c", "x", *SMALL)
        assert (stats["ranks"], stats["rows"]) == (3, rows)
        beyond_halos = stats["bytes_transferred"]["between_ranks"] - halo_bytes
        assert totals * 500 <= beyond_halos <= totals * 4096


def test_a_rank_reads_only_its_part_and_keeps_to_its_memory(ranks):
    rows = 3 * 2**23
    np.ones(rows).tofile("in.bin")
    # A shell's counters include those of the children that it has waited for.
    script = '/usr/bin/time -o peak.$$ -f %M "$@"; grep char /proc/$$/io > io.$$'
    query = ["rolling", "in.bin", "--type", "f64", "-w", 1000, "-a", "sum", "--memory", "8M"]
    ranks(3, "sh", "-c", script, "sh")(*query, "-o", "out.bin")
    sums = np.fromfile("out.bin")
    assert len(sums) == rows
    assert (sums[999:] == 1000).all()
    counters = [path.read_text().split()[1::2] for path in Path().glob("io.*")]
    assert len(counters) == 3
    assert np.allclose(np.array(counters, dtype=float), 8 * rows / 3, rtol=0.1)
    if "libasan" not in subprocess.check_output(["ldd", ranks(1).binary], text=True):
        assert all(int(path.read_text()) * 1024 < 8 * rows / 3 for path in Path().glob("peak.*"))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_ranks_share_the_cores_of_their_host(windrow, ranks, count):
    np.save("in.npy", np.ones(10))
    query = ["reduce", "in.npy", "-a", "sum", "--device", "cpu"]
    alone = stats_of(windrow, *query)["workers"]["cpu"]
    cores = int(windrow("info").split("usable cores")[1].split()[0])
    together = stats_of(ranks(count), *query)["workers"]["cpu"]
    assert alone <= together <= max(cores, count)


@pytest.mark.parametrize(
    ("arguments", "what"),
    [
        ("reduce in.npy -a sum --by x", "keys"),
        ("reduce in.npy -a median", "whole column"),
        ("rolling in.npy -w all -a p5", "expanding"),
        ("reduce in.npy -a sum --to parquet", "Parquet"),
        ("reduce -a sum", "standard input"),
        ("reduce in.npy in.csv -a sum", "read in.csv"),
        ("reduce in.npy.gz -a sum", "read in.npy.gz"),
        ("generate", "'generate'"),
    ],
)
def test_the_rest_is_refused(ranks, arguments, what):
    np.save("in.npy", timed(np.arange(9)))
    Path("in.csv").write_text("x\n1\n")
    Path("in.npy.gz").write_bytes(gzip.compress(Path("in.npy").read_bytes()))
    words = [what, "reduce, rolling and bucket", "NPY or raw"]
    assert ranks(2).fails(2, words, *arguments.split(), "-o", "out.npy").stdout == b""
    assert not Path("out.npy").exists()


def test_help_and_usage_errors_come_once(windrow, ranks):
    assert ranks(3)("rolling", "--help") == windrow("rolling", "--help")
    assert ranks(2)("--help").count("sorted time column") == 1
    ranks(3).fails(2, ["--bogus"], "reduce", "-a", "sum", "--bogus")
    ranks(3).fails(1, ["absent.npy"], "reduce", "absent.npy", "-a", "sum")


@pytest.mark.parametrize(
    ("query", "row", "value"),
    [
        ("rolling -w 2 -a sum", 8 * BLOCK, 2**63 - 1),
        ("reduce -a sum", 4 * BLOCK, 2**63 - 1),
        ("rolling -w all -e y=x*x -a max", 4 * BLOCK + 5, 2**40),
        ("reduce --time t -e y=x*x -a ewma:1h", 4 * BLOCK + 5, 2**40),
    ],
)
def test_an_error_on_one_rank_ends_all_with_one_message(windrow, ranks, query, row, value):
    data = timed(np.arange(9 * BLOCK))
    data["x"][row] = value
    np.save("in.npy", data)
    Path("out.npy").write_text("before")
    arguments = [*query.split(), "in.npy", "-c", "x", "-o", "out.npy"]
    message = windrow.fails(1, ["overflow"], *arguments).stderr
    assert ranks(3).fails(1, [], *arguments, *SMALL).stderr == message
    assert Path("out.npy").read_text() == "before"
    assert not list(Path().glob(".windrow*"))


@pytest.mark.parametrize("row", [3 * BLOCK, 7 * BLOCK + 1])
def test_times_must_be_sorted(ranks, row):
    times = np.arange(9 * BLOCK)
    times[row:] -= 2
    np.save("in.npy", timed(times))
    query = ["rolling", "in.npy", "--time", "t", "-w", "1h", "-a", "sum", *SMALL]
    assert ranks(3).fails(1, [f"in.npy row {row + 1}:", "sorted"], *query).stdout == b""


def test_repeated_wall_times_are_not_guessed(ranks):
    np.save("in.npy", timed([np.datetime64("2031-10-26T02:30")]))
    query = ["reduce", "in.npy", "--time", "t", "--tz", "Europe/Paris", "-a", "sum"]
    ranks(2).fails(1, ["occurs twice", "--ambiguous"], *query)
    assert ranks(2)(*query, "--ambiguous", "later") == "x_sum\n1\n"


def test_halos_beyond_the_budget_are_refused(ranks):
    np.save("in.npy", np.ones(10**6))
    query = ["rolling", "in.npy", "-w", 400_000, "-a", "sum", "--memory", "1M"]
    ranks(2).fails(1, ["1 MiB", "raise --memory"], *query)


@pytest.mark.parametrize("victim", [0, 2])
def test_a_killed_rank_leaves_no_output(ranks, victim):
    with open("in.bin", "wb") as sparse:
        sparse.truncate(2**34)
    launch = ["sh", "-c", 'echo $$ > pid.$OMPI_COMM_WORLD_RANK; exec "$@"', "sh"]
    query = ["rolling", "in.bin", "--type", "f64", "-w", 999, "--stride", 50, "-a", "median"]
    with ranks(3, *launch).start(*query, "-o", "out.npy") as run:
        while not any(path.stat().st_size > 0 for path in Path().glob(".windrow*")):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.01)
        os.kill(int(Path(f"pid.{victim}").read_text()), signal.SIGKILL)
        assert run.wait(60) != 0
    assert not Path("out.npy").exists()


def test_each_rank_writes_a_trace(ranks):
    np.save("in.npy", np.ones(4 * BLOCK))
    ranks(2)("rolling", "in.npy", "-w", 9, "-a", "sum", *SMALL, "--trace", "tasks.json")
    for name in ("tasks.json", "tasks.1.json"):
        events = json.loads(Path(name).read_text())["traceEvents"]
        assert sum(event["name"] == "evaluate" for event in events) == 2
    clash = ["--trace", "t.json", "--to", "csv", "-o", "t.1.json"]
    ranks(2).fails(2, ["both name"], "reduce", "in.npy", "-a", "sum", *clash)


def test_only_its_own_executable_links_mpi(windrow, ranks):
    def links_mpi(path):
        return "libmpi" in subprocess.check_output(["ldd", path], text=True)

    assert links_mpi(ranks(1).command[-1])
    assert not links_mpi(windrow.binary)
