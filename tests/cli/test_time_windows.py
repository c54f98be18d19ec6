"""Time windows, keys and calendars against pandas, on seeded tables."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

AGGREGATES = ["count", "sum", "max", "std"]
ASKED = ["-a", ",".join(AGGREGATES), "--time", "t", "--by", "k", "--partition-rows", 4096]


def table(seed, start, days, rows=6000):
    """Shuffled rows at distinct instants, with one key much larger than the others."""
    random = np.random.default_rng(seed)
    seconds = random.choice(days * 86400 // 30, rows, replace=False) * 30
    values = np.where(random.random(rows) < 0.1, np.nan, random.integers(-99, 99, rows) / 4)
    keys = random.choice(["big", "a", "b", "rare"], rows, p=[0.7, 0.15, 0.145, 0.005])
    times = pd.Timestamp(start, tz="UTC") + pd.to_timedelta(seconds, "s")
    frame = pd.DataFrame({"t": times, "k": keys, "v": values})
    frame.to_csv("in.csv", index=False)
    return frame


def read(text):
    frame = pd.read_csv(io.StringIO(text))
    for name in {"t", "start", "end"} & set(frame):
        frame[name] = pd.to_datetime(frame[name], utc=True)
    return frame


def assert_same(got, want):
    np.testing.assert_array_equal(got["v_count"], want["count"].fillna(0))
    for name in AGGREGATES[1:]:
        values = want[name].where(want["count"] > 0)
        np.testing.assert_allclose(got[f"v_{name}"], values, rtol=1e-6, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
def test_rolling_by_key_across_1970(windrow, closed, centred):
    frame = table(1, "1969-12-29", 6)
    args = ["-w", "90min", "--closed", closed, *["--center"] * centred]
    got = read(windrow("rolling", "in.csv", *ASKED, *args))
    want = pd.concat(
        rows.set_index("t")["v"]
        .rolling("90min", closed=closed, center=centred)
        .agg(AGGREGATES)
        .set_index(rows.index)
        for _, rows in frame.sort_values("t").groupby("k")
    )
    assert got[["k", "t"]].equals(frame[["k", "t"]])
    assert_same(got, want.sort_index())


@pytest.mark.parametrize(
    ("width", "length", "start", "days"),
    [("1d", {"days": 1}, "2024-03-27", 8), ("1mo", {"months": 1}, "2023-12-20", 150)],
)
@pytest.mark.parametrize("forward", [False, True])
def test_rolling_calendar_units_follow_the_wall_clock(windrow, width, length, start, days, forward):
    frame = table(2, start, days, 1500)
    args = ["-w", width, "--tz", "Europe/Berlin", *["--forward"] * forward]
    got = read(windrow("rolling", "in.csv", *ASKED, *args))
    wall = frame.t.dt.tz_convert("Europe/Berlin").dt.tz_localize(None)
    far = (wall + pd.DateOffset(**length) * (1 if forward else -1)).dt.tz_localize(
        "Europe/Berlin", ambiguous=np.ones(len(frame), bool), nonexistent="shift_forward"
    )
    t, far, k = frame.t.to_numpy("M8[ns]"), far.to_numpy("M8[ns]")[:, None], frame.k.to_numpy("U")
    inside = (t >= t[:, None]) & (t < far) if forward else (t <= t[:, None]) & (t > far)
    inside &= k == k[:, None]
    np.testing.assert_array_equal(got.v_count, (inside & frame.v.notna().to_numpy()).sum(axis=1))
    np.testing.assert_array_equal(got.v_sum.fillna(0), inside @ frame.v.fillna(0))


@pytest.mark.parametrize(
    ("every", "rule", "zone", "start", "days"),
    [
        ("1h", "60min", "Europe/Berlin", "2024-10-25", 5),
        ("7min", "7min", "Asia/Kolkata", "1969-12-30", 4),
        ("1d", "D", "America/New_York", "2024-02-20", 280),
        ("1d", "D", "Australia/Lord_Howe", "2024-03-20", 220),
        ("1w", "W-MON", "Europe/London", "1967-01-01", 2000),
        ("1mo", "MS", "America/Los_Angeles", "1966-01-01", 3000),
        ("3mo", "QS", "UTC", "1950-01-01", 9000),
        ("1y", "12MS", "Asia/Tokyo", "1960-01-01", 9000),
    ],
)
def test_filled_buckets_by_key(windrow, every, rule, zone, start, days):
    frame = table(3, start, days)
    got = read(windrow("bucket", "in.csv", *ASKED, "--every", every, "--tz", zone, "--fill"))
    rule = pd.offsets.YearBegin() if every == "1y" else rule
    origin = "epoch" if every.endswith(("h", "min")) else "start_day"
    want = pd.concat(
        rows.set_index("t")["v"]
        .tz_convert(zone)
        .resample(rule, closed="left", label="left", origin=origin)
        .agg(AGGREGATES)
        .assign(k=key)
        for key, rows in frame.groupby("k", sort=False)
    ).sort_index(kind="stable")
    assert list(zip(got.start, got.k, strict=True)) == list(zip(want.index, want.k, strict=True))
    assert_same(got, want)
    big = got[got.k == "big"]
    assert list(big.end[:-1]) == list(big.start[1:])


def test_sessions_by_key(windrow):
    frame = table(4, "2031-01-01", 9).sort_values("t")
    got = read(windrow("bucket", "in.csv", *ASKED, "--gap", "5min"))
    fresh = frame.groupby("k").t.diff() > pd.Timedelta("5min")
    sessions = frame.groupby(["k", fresh.groupby(frame.k).cumsum()])
    want = sessions.v.agg(AGGREGATES).assign(start=sessions.t.min(), last=sessions.t.max())
    want = want.sort_values("start")
    assert list(got.start) == list(want.start)
    assert list(got.end) == list(want["last"] + pd.Timedelta("5min"))
    assert_same(got, want)


@pytest.mark.parametrize(
    "window",
    [
        ["rolling", "-w", "2h"],
        ["rolling", "-w", "all"],
        ["bucket", "--every", "1d", "-w", "3d", "--tz", "Europe/Berlin"],
        ["bucket", "--gap", "10min"],
        ["reduce"],
    ],
)
def test_a_gpu_gives_the_same_bytes(windrow, gpu, window):
    table(5, "2024-10-01", 60, 150_000)
    args = [*window, "in.csv", "--time", "t", "--by", "k", "--partition-rows", 4096]
    args += ["-a", "count,sum,mean,min,max,var,first,last,argmax"]
    on_cores = windrow.bytes(*args, "--device", "cpu")
    assert windrow.bytes(*args, "--device", "cuda") == on_cores
    assert windrow.bytes(*args, "--device", "all") == on_cores


def local(*times):
    Path("in.csv").write_text("t,v\n" + "".join(f"2024-10-27 {time},1\n" for time in times))
    return ["rolling", "in.csv", "--time", "t", "--tz", "Europe/Berlin", "-w", "1h", "-a", "sum"]


@pytest.mark.parametrize(
    ("times", "offsets"),
    [
        (["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"], "222111"),
        (["01:00", "02:00", "02:00", "03:00"], "2211"),
        (["03:00", "02:30", "02:00", "02:30", "02:00", "01:30"], "111222"),
        (["01:50", "02:10", "02:10", "02:40", "02:10", "02:10", "03:10"], "2222111"),
    ],
)
def test_a_repeated_hour_is_inferred_from_the_order(windrow, times, offsets):
    printed = windrow.table(*local(*times))["t"]
    assert printed == [f"2024-10-27T{t}:00+0{o}:00" for t, o in zip(times, offsets, strict=True)]


def test_an_hour_that_is_not_repeated_needs_a_choice(windrow):
    args = local("01:00", "02:30", "04:00")
    windrow.fails(1, ["line 3", "02:30", "--ambiguous"], *args)
    assert windrow.table(*args, "--ambiguous", "earlier")["t"][1].endswith("02:30:00+02:00")
    assert windrow.table(*args, "--ambiguous", "later")["t"][1].endswith("02:30:00+01:00")


@pytest.mark.parametrize(
    ("times", "args", "words"),
    [
        (["2024-03-31 01:00", "2024-03-31 02:30"], ["--tz", "Europe/Berlin"], ["line 3", "exist"]),
        (["2024-01-01T00:00Z", "2024-01-01T01:00"], [], ["offset", "--tz"]),
        (["1970-01-01", "2200-01-01"], ["--fill"], ["100000000"]),
    ],
)
def test_bad_times(windrow, times, args, words):
    Path("in.csv").write_text("t,v\n" + "".join(f"{time},1\n" for time in times))
    windrow.fails(1, words, "bucket", "in.csv", "--time", "t", "--every", "1s", "-a", "sum", *args)


def test_days_that_begin_late_or_are_offset(windrow):
    """Sao Paulo had no midnight on that day."""
    Path("in.csv").write_text("t,v\n2018-11-03 05:00,1\n2018-11-04 01:30,20\n")
    args = ["bucket", "in.csv", "--time", "t", "--tz", "America/Sao_Paulo", "-a", "sum"]
    days = windrow.table(*args, "--every", "1d")
    assert days["start"] == ["2018-11-03T00:00:00-03:00", "2018-11-04T01:00:00-02:00"]
    assert days["end"] == ["2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00"]
    shifts = windrow.table(*args, "--every", "1d", "--offset", "6h")
    assert shifts["end"] == ["2018-11-03T06:00:00-03:00", "2018-11-04T06:00:00-02:00"]
    years = windrow.table(*args, "--every", "1y", "--offset", "-3mo")
    assert (years["start"], years["v_sum"]) == (["2018-10-01T00:00:00-03:00"], ["21"])


def test_a_key_named_total_is_no_footer(windrow):
    rows = "k,v\nShell,1\nBP,2\nTotal,7\n"
    assert windrow.table("reduce", "--by", "K", "-a", "sum", stdin=rows)["v_sum"] == ["1", "2", "7"]


def test_several_keys_and_the_missing_one(windrow):
    Path("in.csv").write_text("a,b,v,note\nx,1,1,p\n,1,20,q\nx,01,300,r\nx,1,4000,s\n,1,50000,t\n")
    assert windrow("reduce", "in.csv", "--by", "a,b", "-c", "v", "-a", "sum,argmax").split() == [
        "a,b,v_sum,v_argmax",
        "x,1,4001,3",
        ",1,50020,4",
        "x,01,300,2",
    ]
    args = ["--by", "a", "-c", "v", "-w", "all", "--stride", 2, "-a", "sum", "--keep"]
    assert windrow("rolling", "in.csv", *args).split() == [
        "a,b,v,note,v_sum",
        "x,1,1,p,1",
        ",1,20,q,20",
        "x,1,4000,s,4301",
    ]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["rolling", "-w", "5m", "--time", "t"], ["min", "mo"]),
        (["rolling", "-w", "5min"], ["--time"]),
        (["rolling", "-w", "0s", "--time", "t"], ["zero"]),
        (["rolling", "-w", "5parsecs", "--time", "t"], ["5parsecs"]),
        (["rolling", "-w", "1mo", "--center", "--time", "t"], ["odd"]),
        (["rolling", "-w", 2, "--time", "t", "--tz", "Mars/Base"], ["Mars/Base"]),
        (["rolling", "-w", 2, "--by", "site"], ["'site'", "t, v"]),
        (["bucket"], ["--every"]),
        (["bucket", "--every", "1h", "-w", 5, "--time", "t"], ["both"]),
        (["bucket", "--every", 5, "--fill"], ["filled"]),
        (["bucket", "--every", "1ns", "-w", "1y", "--time", "t"], ["100000000"]),
        (["bucket", "--gap", "1h", "--every", "1h", "--time", "t"], ["--gap"]),
        (["bucket", "--every", 5, "--closed", "right"], ["closed", "duration"]),
        (["bucket", "--gap", "1h", "--closed", "right", "--time", "t"], ["closed", "duration"]),
        (["bucket", "--every", "1h", "--closed", "both", "--time", "t"], ["left or right"]),
        (["bucket", "--every", "1h", "--closed", "neither", "--time", "t"], ["left or right"]),
        (["reduce", "--closed", "right"], ["--closed"]),
        (["reduce", "--memory", "lots"], ["--memory"]),
    ],
)
def test_bad_usage(windrow, args, words):
    windrow.fails(2, words, *args, "-a", "sum", stdin="t,v\n2031-01-01,1\n")


@pytest.mark.parametrize(("columns", "spread"), [(2, 30), (3, 5), (3, 10**12), (9, 2)])
@pytest.mark.parametrize("gaps", [False, True])
def test_keys_of_several_columns(windrow, columns, spread, gaps):
    random = np.random.default_rng(3)
    choices = [*map(str, random.integers(-spread, spread, 12)), *[""] * gaps]
    keys = [tuple(row) for row in random.choice(choices, (20_000, columns))]
    names = ",".join(f"k{c}" for c in range(columns))
    sums = {}
    for value, key in enumerate(keys):
        sums[key] = sums.get(key, 0) + value
    rows = "".join(f"{value},{','.join(key)}\n" for value, key in enumerate(keys))
    table = windrow.table("reduce", "--by", names, "-a", "sum", stdin=f"v,{names}\n{rows}")
    assert list(zip(*table.values(), strict=True)) == [(*k, str(v)) for k, v in sums.items()]
