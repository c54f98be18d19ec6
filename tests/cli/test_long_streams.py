"""Streams that do not end: signals, wrong clocks, silence, and keys that come and go."""

import array
import fcntl
import gzip
import os
import select
import signal
import termios
import time
from pathlib import Path

import numpy as np
import pytest
from test_streams import read_line

TIMED = ["--time", "t", "--time-unit", "s"]
SUMS = [*TIMED, "-c", "v", "-a", "sum"]


def wait_until_read(process):
    held = array.array("i", [1])
    while held[0] > 0 and process.poll() is None:
        time.sleep(0.01)
        fcntl.ioctl(process.stdin, termios.FIONREAD, held)


def default_signals():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("args", "data", "sums"),
    [
        (["bucket", "--every", "10s"], b"t,v\n1,1\n2,2\n12,40\n13,12", ["3", "40"]),
        (["reduce"], b't,v\n1,1\n2,2\n3,"4\n', ["3"]),
        (["bucket", "--gap", "1h"], b'{"t":1,"v":1}\n{"t":2,"v":2}\n{"t":3,', ["3"]),
        (["reduce"], gzip.compress(b"t,v\n1,1\n2,2\n")[:-8], ["3"]),
    ],
    ids=["buckets", "reduce", "json", "gzip"],
)
def test_a_signal_writes_the_open_windows(windrow, number, args, data, sums):
    with windrow.start(*args, *SUMS, bufsize=0, preexec_fn=default_signals) as process:
        process.stdin.write(data)
        wait_until_read(process)
        process.send_signal(number)
        assert process.wait(30) == -number
        assert [line.split(",")[-1] for line in process.stdout.read().decode().split()[1:]] == sums
        assert b"interrupted" in process.stderr.read()


def test_a_signal_leaves_a_file_as_it_was(windrow):
    Path("out.csv").write_text("old")
    with windrow.start("reduce", *SUMS, "-o", "out.csv", bufsize=0) as process:
        process.stdin.write(b"t,v\n1,1\n")
        wait_until_read(process)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


def test_a_second_signal_stops_at_once(windrow):
    with windrow.start("bucket", "--every", "1s", "-w", "9d", *SUMS, bufsize=0) as process:
        process.stdin.write(b"t,v\n1,1\n")
        wait_until_read(process)
        process.terminate()
        read_line(process)  # and nobody reads the rest
        assert process.poll() is None
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


@pytest.mark.parametrize(
    "pieces",
    [
        [
            't,v\n2031-05-14T08:00:00Z,1\n"oops\n',
            "2031-05-14T08:00:01Z,2\n2031-05-14T08:01:00Z,9\n",
        ],
        ['{"up":1}\n', '{"t":"2031-05-14T08:00:00Z","v":3}\n{"t":"2031-05-14T08:01:00Z"}\n'],
    ],
)
def test_a_bad_line_does_not_stop_a_live_stream(windrow, pieces):
    args = [
        "bucket",
        "--time",
        "t",
        "--every",
        "1min",
        "-c",
        "v",
        "-a",
        "sum",
        "--bad-rows",
        "skip",
    ]
    with windrow.start(*args, bufsize=0) as process:
        for piece in pieces:
            process.stdin.write(piece.encode())
            wait_until_read(process)
            time.sleep(0.3)
        assert [read_line(process)[-1] for _ in range(2)] == ["v_sum", "3"]
        assert b"skipped 1 bad row" in process.communicate()[1]


def test_rows_that_a_filter_drops_do_not_keep_a_stream_from_answering(windrow):
    args = ["bucket", "--every", "1s", *SUMS, "--where", "v>0", "--idle", "300ms"]
    with windrow.start(*args, bufsize=0) as process:
        process.stdin.write(b"t,v\n1.5,7\n")
        give_up = time.monotonic() + 30
        while not select.select([process.stdout], [], [], 0.02)[0]:
            assert time.monotonic() < give_up
            process.stdin.write(b"2,0\n")
        assert process.communicate()[0].endswith(b",7\n")


def table_of(times):
    return "t,v\n" + "".join(f"{t},{i}\n" for i, t in enumerate(times))


@pytest.mark.parametrize(
    "query",
    [
        ["bucket", "--every", "5s", *SUMS],
        ["rolling", "-w", "5s", *SUMS],
        ["rolling", *TIMED, "--where", "v%5!=1", "-a", "d=diff(v)"],
    ],
)
@pytest.mark.parametrize("places", [[0], [3], [2, 4, 9], [18]])
def test_a_stray_time_costs_only_its_row(windrow, query, places):
    times = [4_000_000_000 + i if i in places else i for i in range(20)]
    lines = table_of(times).splitlines(keepends=True)
    want = windrow.bytes(*query, stdin="".join(x for x in lines if not x.startswith("400000")))
    done = windrow.run(*query, "--late", "drop", stdin="".join(lines))
    assert done.stdout == want
    assert f"far ahead, from standard input line {places[0] + 2}\n" in done.stderr
    assert f"dropped {len(places)} row" in done.stderr


def test_two_clocks_that_are_wrong_in_different_ways(windrow):
    text = table_of([0, 1, 99_999, 999_999, 2, 3, 4])
    assert windrow("reduce", *SUMS, "--late", "drop", stdin=text) == "v_sum\n16\n"


def test_a_stray_is_found_across_pauses(windrow):
    args = ["rolling", "-w", 1, *SUMS, "--late", "drop"]
    with windrow.start(*args, bufsize=0) as process:
        for line in table_of([1, 2, 9000, 3, 4]).splitlines(keepends=True):
            process.stdin.write(line.encode())
            wait_until_read(process)
            time.sleep(0.25)
        assert [read_line(process)[-1] for _ in range(5)] == ["v_sum", "0", "1", "3", "4"]
        assert b"from standard input line 4" in process.communicate()[1]


@pytest.mark.parametrize(
    ("times", "kept"),
    [([1, 2, 9000, 9001, 3, 9002], 5), ([1, 9000, 2, 9001], 3), ([1, 9000, 90000, 900000], 4)],
)
def test_a_real_leap_is_no_stray(windrow, times, kept):
    done = windrow.run("reduce", *TIMED, "-a", "n=count()", "--late", "drop", stdin=table_of(times))
    assert done.stdout == f"n\n{kept}\n".encode()
    assert "far ahead" not in done.stderr


@pytest.mark.parametrize(
    "args",
    [
        ["bucket", "--every", "1s", *SUMS],
        ["bucket", "--every", "1s", *SUMS, "--late", "drop"],
        ["bucket", "--gap", "500ms", *SUMS, "--lateness", "200ms"],
        ["rolling", "-w", "1s", "--forward", *SUMS],
        ["bucket", "--every", "1s", *TIMED, "-a", "s=sum(v)", "--then", "u=sum(s) over 1min"],
    ],
)
def test_a_quiet_stream_answers(windrow, args):
    with windrow.start(*args, "--idle", "100ms", bufsize=0) as process:
        process.stdin.write(b"t,v\n100.5,7\n")
        read_line(process)
        assert read_line(process)[-1] == "7"
        assert process.communicate(b"200,1\n")[0].count(b"\n") == 1
        assert process.returncode == 0


@pytest.mark.parametrize(
    "window", [["--gap", "3s"], ["--every", "5s", "--fill", "--expire", "10s"]]
)
def test_a_silent_key_holds_nobody_back(windrow, window):
    rows = "t,k,v\n0,silent,9\n" + "".join(f"{t},busy,{t}\n" for t in range(0, 50, 5))
    with windrow.start("bucket", *window, "--by", "k", *SUMS, bufsize=0) as process:
        process.stdin.write(rows.encode())
        assert [read_line(process)[-1] for _ in range(11)][-2:] == ["35", "40"]
        process.communicate()


def visits(seed, rows, keys, stay):
    """Keys that are busy for a while, and may return. Times are a little out of order."""
    chance = np.random.default_rng(seed)
    table = np.zeros(rows, [("t", "i8"), ("k", "i8"), ("v", "f8")])
    table["t"] = np.arange(rows) // 8 + chance.integers(0, 3, rows)
    busy = chance.integers(0, keys, rows // stay + 9)
    table["k"] = busy[np.arange(rows) // stay + chance.integers(0, 9, rows)]
    table["v"] = chance.normal(size=rows) * 10.0 ** chance.integers(-3, 9, rows)
    return table


WINDOWS = [
    ["rolling", "-w", "40s", "-c", "v", "-a", "sum,median"],
    ["rolling", "-w", "9s", "--center", "--stride", 3, "-c", "v", "-a", "std"],
    ["rolling", "-a", "z=mean(v - (mean(v) over 5s)) over 20s"],
    ["bucket", "--every", "4s", "-w", "12s", "-c", "v", "-a", "sum"],
    ["bucket", "--gap", "6s", "-a", "s=sum(v); n=count()"],
]
ENDLESS = [
    ["rolling", "-w", "all", "-c", "v", "-a", "sum"],
    ["rolling", "-w", 7, "--center", "--min-count", 1, "-c", "v", "-a", "mean"],
    ["rolling", "-a", "a=lead(v, 2); b=sum(lag(v)) over all; c=interpolate(if(v>0, v, null))"],
    ["bucket", "--every", "2s", "--fill", "-c", "v", "-a", "sum"],
    ["bucket", "--every", "3s", "-w", "all", "-c", "v", "-a", "sum"],
]


@pytest.mark.parametrize("window", WINDOWS)
def test_keys_leave_memory_and_return_with_their_bits_and_order(windrow, window):
    table = visits(1, 200_000, 30_000, 4)
    text = "t,k,v\n" + "".join(f"{t},user-{k:06},{v!r}\n" for t, k, v in table.tolist())
    query = [*window, *TIMED, "--by", "k", "--lateness", "2s"]
    done = windrow.run(*query, "--memory", "4M", stdin=text)
    assert (done.stderr, done.stdout) == ("", windrow.bytes(*query, stdin=text))
    without_disk = {"TMPDIR": "/nonexistent"}
    assert "temporary" in windrow.run(*query, "--memory", "4M", stdin=text, env=without_disk).stderr
    assert windrow.bytes(*query, "--memory", "32M", stdin=text, env=without_disk) == done.stdout


@pytest.mark.parametrize("window", WINDOWS + ENDLESS)
@pytest.mark.parametrize(("keys", "stay"), [(4000, 12), (30, 300)])
def test_a_key_that_has_expired_is_a_new_one(windrow, window, keys, stay):
    table = visits(2, 60_000, keys, stay)
    np.save("in.npy", table)
    order = np.lexsort((table["t"], table["k"]))
    lives = table.copy()
    steps = {name: np.diff(table[name][order], prepend=-99) for name in "kt"}
    lives["k"][order] = table["k"][order] + 10**6 * np.cumsum((steps["t"] > 15) | (steps["k"] != 0))
    np.save("lives.npy", lives)

    query = [*window, *TIMED, "--by", "k"]
    rows = [line.split(",", 1) for line in windrow(*query, "lives.npy").splitlines()[1:]]
    want = [f"{int(key) % 10**6},{rest}" for key, rest in rows]
    query += ["--expire", "15s"]
    got = windrow(*query, "in.npy")
    arranged = sorted if window[0] == "bucket" else list
    assert arranged(got.splitlines()[1:]) == arranged(want)
    piped = {"stdin": Path("in.npy").read_bytes(), "env": {"TMPDIR": "/nonexistent"}}
    assert windrow(*query, "--lateness", "2s", "--memory", "4M", **piped) == got
    np.save("back.npy", table[::-1])
    assert windrow(*query, "back.npy", "--memory", "1M") == windrow(*query, "back.npy")


@pytest.mark.parametrize(
    "query",
    [
        ["bucket", "--every", "5s", "-a", "n=distinct(user); z=max_by(user, v); g=sum(site=='b')"],
        ["bucket", "--every", "1h", "--by", "site", "-a", "a=first(user); z=min_by(user, v)"],
        ["rolling", "--by", "site", "-a", "a=first(user) over all; b=if(v>0, lag(user, 3), 'no')"],
        [
            "bucket",
            "--every",
            "9s",
            "--by",
            "user",
            "-a",
            "s=sum(v)",
            "--then",
            "u=sum(s) over 1min",
        ],
    ],
)
def test_texts_are_forgotten_once_no_window_holds_them(windrow, query):
    rows = enumerate(visits(3, 200_000, 10**9, 2).tolist())
    text = "t,site,user,v\n" + "".join(
        f"{i // 8},{'abc'[k % 3]},{k:040}x,{v}\n" for i, (_, k, v) in rows
    )
    done = windrow.run(*query, *TIMED, "--memory", "4M", stdin=text)
    assert (done.stderr, done.stdout) == ("", windrow.bytes(*query, *TIMED, stdin=text))


def test_where_keys_cannot_expire(windrow):
    for query in (["reduce"], ["bucket", "--every", 5]):
        windrow.fails(2, ["expire"], *query, *SUMS, "--expire", "1h", stdin="t,v\n1,1\n")
    windrow.fails(2, ["--time"], "rolling", "-w", 2, "-a", "sum", "--expire", "1h")
