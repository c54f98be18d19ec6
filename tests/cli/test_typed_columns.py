"""Times and text: from NPY, and into CSV and NPY."""

import csv
import datetime as dt
import gzip
import io
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

KEEP = ["rolling", "-w", 1, "-a", "count", "-c", "v", "--keep"]
TIMED = ["rolling", "--time", "t", "-w", "1d", "-a", "sum", "-c", "v"]


def save(**columns):
    """Writes x.npy, with a column v of ones unless there is one."""
    columns.setdefault("v", np.ones(len(next(iter(columns.values()))), "i8"))
    np.save("x.npy", np.rec.fromarrays(list(columns.values()), names=list(columns)))
    return "x.npy"


def load(data):
    return np.load(io.BytesIO(data))


def test_datetime64_of_every_unit(windrow):
    units = ["Y", "M", "W", "D", "h", "m", "15m", "s", "ms", "us", "ns", "ps"]
    counts = np.array([-201, 0, 133, -(2**63)])
    columns = {f"in{unit}": counts.view(f"M8[{unit}]") for unit in units}
    columns["swapped"] = columns["inD"].astype(">M8[D]")
    path = save(**columns)
    text, typed = windrow.table(*KEEP, path), load(windrow.bytes(*KEEP, path, "--to", "npy"))
    for name, times in columns.items():
        want = times.astype("M8[ns]" if name in ("inns", "inps") else "M8[us]")
        assert typed[name].dtype == want.dtype
        np.testing.assert_array_equal(typed[name], want)
        np.testing.assert_array_equal(np.array(text[name], want.dtype), want)
        assert text[name][-1] == ""


def test_times_print_with_the_decimals_that_they_need(windrow):
    want = [
        "1677-09-22T00:00:00",
        "1969-12-31T23:59:59.999999999",
        "2000-02-29T12:00:00.500",
        "2031-05-14T08:00:00.000010",
    ]
    assert windrow.table(*TIMED, save(t=np.array(want, "M8[ns]")))["t"] == want
    far = np.array(["-0001-12-31", "0001-01-01", "10000-01-01"], "M8[D]")
    got = windrow.table(*KEEP, save(t=far))["t"]
    assert got == ["-0001-12-31T00:00:00", "0001-01-01T00:00:00", "+10000-01-01T00:00:00"]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns"])
def test_times_print_with_the_offset_of_their_zone(windrow, zone):
    seconds = np.sort(np.random.default_rng(1).integers(-(2**32), 2**31, 500))
    got = windrow.table(*TIMED, save(t=seconds), "--time-unit", "s", "--tz", zone)["t"]
    assert got == [dt.datetime.fromtimestamp(s, ZoneInfo(zone)).isoformat() for s in seconds]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (np.array([-86_400, 5, 86_404], "i4"), ["--time-unit", "s"]),
        (np.array([1_700_000_000.1, 1_700_000_000.25, 1_700_086_400.1]), ["--time-unit", "s"]),
        (np.array([1, 2, 10**14], "u8"), ["--time-unit", "ms"]),
        (np.array(["2031-05-14 08:00+02:00", "2031-05-14T07:00Z", "2031-05-15T06:30Z"]), []),
        (np.array(["01/02/2031", "02/02/2031", "13/02/2031"], "S"), []),
        (np.array([20310514, 20310515, 20310515]), ["--time-format", "%Y%m%d"]),
    ],
)
def test_numbers_and_text_are_the_times_that_they_are_in_csv(windrow, times, options):
    rows = "".join(f"{time},1\n" for time in times.astype(str))
    want = windrow(*TIMED, *options, stdin="t,v\n" + rows)
    data = Path(save(t=times)).read_bytes()
    assert want.count("\n") == 4
    assert windrow(*TIMED, *options, "x.npy") == want
    assert windrow(*TIMED, *options, stdin=data) == want


def test_bad_times_are_errors_with_their_row(windrow):
    times = np.arange(9000).astype("M8[s]")
    times[8500] = "NaT"
    args = [*TIMED, "x.npy", "--partition-rows", 4096]
    for column, options, words in [
        (times, [], ["row 8501", "missing"]),
        (np.array([1, np.nan]), ["--time-unit", "s"], ["row 2", "missing"]),
        (np.array([1, 2]), [], ["row 1", "--time-unit"]),
        (np.array([1, 10**15]), ["--time-unit", "s"], ["row 2", "--time-unit"]),
        (np.array([0, 2**60]).view("M8[D]"), [], ["row 2", "too far"]),
        (np.array(["01/02/2031", "02/02/2031"]), [], ["row 1", "--day-first"]),
        (np.ones(2, complex), [], ["<c16"]),
    ]:
        save(t=column)
        windrow.fails(1, ["x.npy", "'t'", *words], *args, *options)


def test_a_compressed_file_out_of_order_is_read_again(windrow):
    order = np.random.default_rng(2).permutation(9000)
    save(t=order.astype("M8[D]"), v=order)
    Path("x.npy.gz").write_bytes(gzip.compress(Path("x.npy").read_bytes(), 1))
    got = windrow.table(*TIMED, "x.npy.gz", "--partition-rows", 4096)
    assert got["v_sum"] == list(map(str, order))


@pytest.mark.parametrize(
    ("keys", "want"),
    [
        (np.array(["größe😀", "", "größe😀"], ">U7"), ["größe😀", ""]),
        (np.array(["€".encode(), "é".encode(), "€".encode()]), ["€", "é"]),
        (np.array([-3, 4, -3], "i1"), ["-3", "4"]),
        (np.array([0.5, np.nan, 0.5], "f4"), ["0.5", ""]),
        (np.array(["NaT", "2031-05-14", "NaT"], "M8[D]"), ["", "2031-05-14T00:00:00"]),
    ],
)
def test_keys_of_every_kind(windrow, keys, want):
    got = windrow.table("reduce", save(k=keys), "--by", "k", "-a", "sum")
    assert got == {"k": want, "v_sum": ["2", "1"]}


@pytest.mark.parametrize(("to", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_text_stays_one_field_and_is_no_formula(windrow, to, delimiter):
    kept = ["a,b", "a\tb", 'say "hi"', "two\r\nlines", " x ", "-5", "+1.5e3", "-1,5", "a=b", "'a"]
    kept += ["-", "--", "-5%", "Total"]
    disarmed = ["=1+1", "'=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1", "\r=1", '=A("x,y")']
    path = save(**{"=k": np.array(kept + disarmed)})
    text = windrow("reduce", path, "--by", "=k", "-a", "sum", "--to", to)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert rows[0] == ["'=k", "v_sum"]
    assert rows[1:] == [[key, "1"] for key in kept + ["'" + key for key in disarmed]]
    read_back = windrow.bytes("reduce", "--by", "=k", "-a", "sum", "--to", "npy", stdin=text)
    assert list(load(read_back)["=k"]) == kept + disarmed
    assert list(load(windrow.bytes(*KEEP, path, "--to", "npy"))["=k"]) == kept + disarmed


def test_an_npy_text_field_is_as_wide_as_its_longest_value(windrow):
    words = np.array(["é" * (1 + row // 5000) for row in range(55_000)])
    path = save(word=words, v=np.arange(len(words)))
    data = windrow.bytes(*KEEP, path, "--to", "npy", "--partition-rows", 4096)
    assert load(data)["word"].dtype == words.dtype
    np.testing.assert_array_equal(load(data)["word"], words)
    np.testing.assert_array_equal(load(data)["v"], np.arange(len(words)))
    assert windrow.bytes(*KEEP, path, "--to", "npy", "--partition-rows", 65536) == data


def test_text_that_a_binary_file_cannot_hold(windrow):
    path = save(word=np.array(["x" * 70_000, "y"]))
    windrow.fails(2, ["raw", "'word'"], *KEEP, path, "-o", "y.bin")
    windrow.fails(1, ["'word'", "70000"], *KEEP, path, "-o", "y.npy")
    assert windrow.table(*KEEP, path)["word"] == ["x" * 70_000, "y"]


def test_a_column_of_durations_is_not_taken_for_seconds(windrow):
    np.save("d.npy", np.array([(1500,), (2500,)], [("d", "m8[ms]")]))
    done = windrow.run("reduce", "d.npy", "-a", "n=count()", "--where", "d > 2s")
    assert done.returncode == 2
    assert "'d' count their own unit" in done.stderr
    assert windrow.table("reduce", "d.npy", "-a", "n=count()", "--where", "d > 2000") == {
        "n": ["1"]
    }


def test_what_is_computed_from_durations_keeps_their_unit(windrow):
    np.save("d.npy", np.array([(0, 1500), (2, 2500)], [("t", "M8[s]"), ("d", "m8[ms]")]))
    query = ["rolling", "d.npy", "--time", "t", "-w", 2, "--min-count", 1, "-a"]
    for wrong in ["t+lag(d)", "t-abs(mean(d))", "diff(t)>max(d)", "mean(diff(t))>d", "d+1; b=t+a"]:
        done = windrow.run(*query, f"a={wrong}")
        assert done.returncode == 2
        assert "'d' count their own unit" in done.stderr
    right = windrow.table(*query, "a=t+mean(d)/1000; b=diff(t)>=count(d)")
    assert (right["a"][1], right["b"]) == ("1970-01-01T00:00:04", ["", "1"])
