"""Tables through pipes: promptness, lateness, the memory budget and the progress bar."""

import os
import pty
import select
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

TIMED = ["--time", "t", "--time-unit", "s", "-a", "sum"]


def read_line(process):
    """The pipe stays open, so a result that waits for its end never comes."""
    assert select.select([process.stdout], [], [], 30)[0]
    return process.stdout.readline().decode().strip().split(",")


@pytest.mark.parametrize(
    ("args", "sums"),
    [
        (["bucket", "--every", "10s"], ["3", "40"]),
        (["bucket", "--gap", "5s"], ["3", "40"]),
        (["bucket", "--every", "10s", "--lateness", "5s"], ["3"]),
        (["rolling", "-w", "10s"], ["1", "3", "40"]),
    ],
)
def test_results_come_while_the_pipe_is_open(windrow, args, sums):
    with windrow.start(*args, *TIMED, bufsize=0) as process:
        process.stdin.write(b"t,v\n1,1\n2,2\n12,40\n21,500\n")
        assert [read_line(process)[-1] for _ in range(len(sums) + 1)] == ["v_sum", *sums]
        assert not select.select([process.stdout], [], [], 0.3)[0]
        process.stdin.close()
        assert process.wait() == 0


def test_late_rows(windrow):
    rows = "t,v\n100,1\n95,20\n130,300\n104,4000\n131,50000\n"
    args = ["bucket", "--every", "10s", *TIMED]
    windrow.fails(1, ["line 3", "5 s", "--lateness", "--late drop"], *args, stdin=rows)
    done = windrow.run(*args, "--lateness", "5s", "--late", "drop", stdin=rows)
    assert [line.split(b",")[-1] for line in done.stdout.split()[1:]] == [b"20", b"1", b"50300"]
    assert "dropped 1 late row" in done.stderr
    Path("in.csv").write_text(rows)
    assert windrow(*args, "--lateness", "26s", stdin=rows) == windrow(*args, "in.csv")


def save(rows, **columns):
    table = np.zeros(rows, [("t", "i8"), ("k", "i8"), ("v", "f8")])
    table["t"], table["v"] = np.arange(rows), np.random.default_rng(1).random(rows)
    for name, values in columns.items():
        table[name] = values
    np.save("in.npy", table)


@pytest.mark.parametrize(
    "window",
    [["reduce"], ["rolling", "-w", "all"], ["rolling", "-w", "1h"], ["bucket", "--every", "1y"]],
)
def test_a_small_budget_changes_no_byte(windrow, window):
    rows = 400_000
    save(rows, k=np.arange(rows) % 7, t=np.arange(rows) ^ 63)
    args = [*window, "in.npy", *TIMED, "--by", "k", "--to", "npy"]
    assert windrow.bytes(*args, "--memory", "1M") == windrow.bytes(*args)


@pytest.mark.parametrize(("keys", "stride"), [(1, 1), (50, 1), (50, 2)])
@pytest.mark.parametrize("width", ["40s", "40"])
def test_rounds_that_several_jobs_arrange(windrow, keys, stride, width):
    rows = 300_000
    random = np.random.default_rng(2)
    t = random.integers(0, 4, rows).cumsum() // keys + random.integers(0, 3, rows)
    k, v = random.integers(0, keys, rows), random.integers(0, 99, rows)
    save(rows, t=t, k=k, v=v)
    want = np.full(rows, np.nan)
    for key in range(keys):
        own = np.flatnonzero(k == key)
        own = own[np.argsort(t[own], kind="stable")]
        hi = np.arange(len(own)) + 1
        lo = np.maximum(hi - 40, 0)
        if width == "40s":
            lo, hi = np.searchsorted(t[own], [t[own] - 40, t[own]], "right")
        totals = np.concatenate([[0], v[own].cumsum()])
        want[own[::stride]] = (totals[hi] - totals[lo])[::stride]
    args = ["-w", width, "--min-count", 1, "--stride", stride, "--by", "k", "-o", "out.npy"]
    windrow("rolling", "in.npy", *TIMED, *args, env={"STARPU_NCPU": "3"})
    np.testing.assert_array_equal(np.load("out.npy")["v_sum"], want[~np.isnan(want)])


@pytest.mark.parametrize("timed", [["-a", "sum"], TIMED])
def test_a_window_that_does_not_fit_says_so(windrow, timed):
    save(400_000)
    args = ["rolling", "in.npy", "-w", 300_000, *timed]
    windrow.fails(1, ["window", "--memory"], *args, "--memory", "1M", "-o", "out.csv")
    assert not Path("out.csv").exists()


def test_progress_shows_only_on_a_terminal(windrow):
    terminal, other_end = pty.openpty()
    args = ["reduce", "-a", "count"]
    env = {"TERM": "xterm"}
    with (
        windrow.start(*args, stderr=other_end, bufsize=0, env=env) as watched,
        windrow.start(*args, stderr=subprocess.PIPE, bufsize=0, env=env) as piped,
    ):
        give_up = time.monotonic() + 30
        while not select.select([terminal], [], [], 0)[0] and time.monotonic() < give_up:
            for process in (watched, piped):
                process.stdin.write(b"1\n" * 300_000)
        assert piped.communicate()[1] == b""
        watched.communicate()
    shown = os.read(terminal, 1 << 16)
    assert b" rows" in shown
    assert shown.endswith(b"\r\x1b[K")
