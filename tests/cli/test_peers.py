"""The scripts in bench/: that they judge correctly, and report what they were given."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

BENCH = Path(__file__).parents[2] / "bench"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def script(name, *args):
    command = [sys.executable, "-B", BENCH / name, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True)


def cells(report, case):
    line = next(line for line in report.splitlines() if line.startswith(f"| {case} "))
    return [cell.strip() for cell in line.split("|")[2:-1]]


@pytest.mark.parametrize("width", [8, 37, 1000])
@pytest.mark.parametrize("missing", [False, True])
def test_whole_array_ways_match_plain_recomputation(width, missing):
    from array_ways import Library, cumsum_differences, stepped_max

    values = np.random.default_rng(1).random(3000)
    if missing:
        values[::7] = np.nan
    windows = np.lib.stride_tricks.sliding_window_view(values, width)
    library = Library(np, np.cumsum)
    ways = cumsum_differences(library, width, missing)
    np.testing.assert_allclose(ways["mean"](values), np.nanmean(windows[1:], axis=1))
    np.testing.assert_allclose(ways["std"](values), np.nanstd(windows[1:], axis=1, ddof=1))
    for radix in (2, 10):
        largest = stepped_max(library, width, radix)(values)
        np.testing.assert_array_equal(largest, np.nanmax(windows, axis=1))


def test_a_wrong_or_failing_way_is_reported_and_left_out(capsys):
    from gpu_peers import Library, Peer, Way, doubling, time_peers

    right = doubling(Library(np, np.cumsum))
    ways = [
        Way("max", "shifted", lambda column: right.run(column[:-500])),
        Way("max", "short", lambda column: right.run(column[-1500:])),
        Way("max", "undefined", lambda column: column * np.nan),
        Way("max", "raising", lambda column: 1 / 0),
        right,
    ]
    timings = list(time_peers([Peer("peer", lambda missing: iter(ways))], 20_000))
    assert [timing.way for timing in timings] == ["doubling"] * 2
    assert capsys.readouterr().err.count("skipped") == 8


def test_scores_tell_exact_from_close_from_wrong():
    from accuracy import WIDTH, Case, score

    def scored(values, result):
        return tuple(score(Case("", "sum", np.full(500, values)), np.full(500, result)).values())

    assert scored(0.5, WIDTH / 2) == ("exact", "yes")
    assert scored(0.5, WIDTH / 2 * (1 + 2**-46)) == ("1.4e-14", "yes")
    assert scored(0.5, WIDTH / 2 * (1 + 2**-44)) == ("5.7e-14", "no")
    assert scored(0.5, np.nan) == ("nan", "no")
    assert scored(2**53 + 1, WIDTH * (2**53 + 1)) == ("exact", "yes")
    assert scored(2**53 + 1, float(WIDTH * (2**53 + 1)))[1] == "no"


def test_the_report_names_the_fastest_peer_and_shows_losses(tmp_path):
    (tmp_path / "gpu.csv").write_text(
        "case,contender,seconds,rows,way\n"
        "mean,windrow,1,8000000,\n"
        "mean,PyTorch,1,1000000,slow\nmean,PyTorch,0.5,1000000,fast\nmean,CuPy,8,8000000,only\n"
    )
    (tmp_path / "gpu.setup.csv").write_text("GPU\nA & B\n")
    (tmp_path / "whole-process.csv").write_text(
        "case,contender,seconds,peak_mb\nhourly,windrow,2,30\nhourly,Polars,1,500\n"
    )
    assert script("report.py", tmp_path).returncode == 0
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert cells(report.split("fastest way")[1], "mean")[-2:] == ["PyTorch", "4.00"]
    assert cells(report, "hourly") == ["2.00 s, 30 MB", "1.00 s, 500 MB", "Polars", "0.50"]
    assert "GPU: A & B" in report
    chart = ElementTree.parse(tmp_path / "speed.svg")
    assert [bar.get("class") for bar in chart.iter(f"{SVG}rect")] == ["page", "win", "loss"]


def test_a_report_needs_results(tmp_path):
    done = script("report.py", tmp_path)
    assert done.returncode == 1
    assert "has no results" in done.stderr


def test_devices_are_compared_on_a_generated_file(windrow, tmp_path):
    options = ("--mib", 1, "--repeats", 1, "--scratch", tmp_path, "--csv", "files.csv")
    done = script("npy_files.py", windrow.binary, *options)
    assert done.returncode == 0, done.stderr
    assert float(cells(done.stdout, "rolling median to NPY, 1 MiB")[-1]) > 0
    assert {path.name for path in tmp_path.iterdir()} == {"files.csv", "files.setup.csv"}


def test_a_long_stream_accounts_for_every_row(windrow):
    done = script("long_stream.py", windrow.binary, "--rows", 2_000_000)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("2,000,000 rows in results")
