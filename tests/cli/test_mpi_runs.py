"""windrow-mpi's traffic, refusals, failures and use of the host."""

import json
import os
import re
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
    if not ranks(1).is_sanitized():
        assert all(int(path.read_text()) * 1024 < 8 * rows / 3 for path in Path().glob("peak.*"))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_ranks_share_the_cores_of_their_host(windrow, ranks, count):
    np.save("in.npy", np.ones(10))
    query = ["reduce", "in.npy", "-a", "sum", "--device", "cpu"]
    alone = stats_of(windrow, *query)["workers"]["cpu"]
    cores = int(windrow("info").split("usable cores")[1].split()[0])
    together = stats_of(ranks(count), *query)["workers"]["cpu"]
    assert alone <= together <= max(cores, count)


def test_only_files_can_be_read(ranks):
    os.mkfifo("pipe")
    ranks(2).fails(2, ["FILE is required"], "reduce", "-a", "sum")
    ranks(2).fails(2, ["standard input", "only files"], "reduce", "-", "-a", "sum")
    ranks(2).fails(2, ["pipe", "only files"], "reduce", "pipe", "-a", "sum")


def test_ranks_must_see_the_same_files(ranks):
    for rank in "01":
        Path(rank).mkdir()
        Path(rank, "in.csv").write_text("x\n" + "1\n" * (5 + int(rank)))
    apart = ranks(2, "sh", "-c", 'cd $OMPI_COMM_WORLD_RANK && exec "$@"', "sh")
    apart.fails(1, ["same input files"], "reduce", "in.csv", "-a", "sum")


def test_help_lists_only_what_works_and_usage_errors_come_once(ranks):
    commands = re.findall(r"^  (\w+) ", ranks(2)("--help"), re.M)
    assert commands == ["reduce", "rolling", "bucket"]
    text = ranks(3)("rolling", "--help")
    assert text.count("--stride") == 1
    assert "FOLDER/" in text
    assert not re.search("--idle|--late|standard input", text)
    ranks(2).fails(2, ["'generate'", "reduce, rolling, bucket"], "generate")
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
def test_times_that_step_back_on_one_rank(same_on, row):
    times = np.arange(9 * BLOCK)
    times[row:] -= 2
    np.save("in.npy", timed(times, np.arange(len(times))))
    same_on(3, "rolling", "in.npy", "--time", "t", "-w", "1h", "-a", "sum", *SMALL)


def test_a_window_beyond_the_budget_is_refused(ranks):
    np.save("in.npy", np.ones(10**6))
    query = ["rolling", "in.npy", "-w", 400_000, "-a", "sum", "--memory", "1M"]
    ranks(2).fails(1, ["MiB", "raise --memory"], *query)


@pytest.mark.parametrize("output", ["out.csv", "out.npy", "out/"])
def test_a_full_disk_on_one_rank(ranks, output):
    np.save("in.npy", timed(np.arange(10**6)))
    limit = 'if [ $OMPI_COMM_WORLD_RANK = 1 ]; then ulimit -f 9000; fi; exec "$@"'
    query = ["rolling", "in.npy", "--by", "x", "--time", "t", "-e", "y=x/3", "--keep", "-w", 9]
    query += ["-a", "sum,mean", "--memory", "8M", "-o", output]
    ranks(2, "sh", "-c", limit, "sh").fails(1, ["cannot write", "File too large"], *query)
    assert sorted(os.listdir()) == ["in.npy"]


def test_a_shared_file_is_written_under_locks(ranks):
    """Those make an NFS client write back, and read again, what others may have changed."""
    np.save("in.npy", np.ones(3 * BLOCK + 5))
    trace = 'exec strace -y -o calls.$$ -e trace=fcntl,write,pwrite64 "$@"'
    for output in ("out.csv", "out.npy"):
        query = ["rolling", "in.npy", "-w", 1, "-a", "sum", *SMALL, "-o", output]
        ranks(3, "sh", "-c", trace, "sh")(*query)
    for path in Path().glob("calls.*"):
        locked, writes = range(0), 0
        for call in (line for line in path.read_text().splitlines() if "/.windrow-" in line):
            if found := re.search(r"l_type=(\w+).*l_start=(\d+), l_len=(\d+)", call):
                start, size = int(found[2]), int(found[3])
                locked = range(start, start + size) if found[1] == "F_WRLCK" else range(0)
            elif found := re.search(r", (\d+)(?:, (\d+))?\) += [1-9]", call):
                writes += 1
                assert (len(locked), locked.start) == (int(found[1]), int(found[2] or locked.start))
        assert writes > 0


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


def test_one_trace_has_all_ranks(ranks):
    np.save("in.npy", np.ones(4 * BLOCK))
    query = ["rolling", "in.npy", "-w", 9, "-a", "sum", *SMALL]
    ranks(2)(*query, "--trace", "tasks.json", "--graph", "tasks.dot")
    ranks(2)(*query, "--trace", "tasks.svg")
    assert sorted(os.listdir()) == ["in.npy", "tasks.dot", "tasks.json", "tasks.svg"]
    events = json.loads(Path("tasks.json").read_text())["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    ran = [names[event["pid"]][-6:] for event in events if event["name"] == "evaluate"]
    assert ran == ["rank 0", "rank 0", "rank 1", "rank 1"]
    assert "rank 1, CPU 0" in Path("tasks.svg").read_text()
    assert Path("tasks.dot").read_text().count('codelet="windrow_evaluate"') == 4


def test_only_its_own_executable_links_mpi(windrow, ranks):
    def links_mpi(path):
        return "libmpi" in subprocess.check_output(["ldd", path], text=True)

    assert links_mpi(ranks(1).command[-1])
    assert not links_mpi(windrow.binary)
