"""Buckets under a zone's changing clock, against zoneinfo and Polars. Times are epoch seconds."""

import bisect
import datetime as dt
import functools
import random
import select
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / ".deps/polars"))

MINUTE, HOUR, DAY = 60, 3600, 86400
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
TIMED = ["--time", "t", "--time-unit", "s"]
STEPS = [15 * MINUTE, 40 * MINUTE, 45 * MINUTE, HOUR, 90 * MINUTE, 2 * HOUR, 6 * HOUR, 12 * HOUR]

# A zone, and a day on which its clocks change.
CHANGES = [
    ("Europe/Berlin", "2024-03-31"),
    ("Europe/Berlin", "2024-10-27"),
    ("America/New_York", "1967-10-29"),
    ("Australia/Lord_Howe", "2024-04-07"),  # by half an hour
    ("Australia/Lord_Howe", "2024-10-06"),
    ("America/Sao_Paulo", "2018-11-04"),  # no midnight
    ("America/Havana", "2023-11-05"),  # two midnights
    ("America/St_Johns", "2006-10-29"),  # from 00:01 back into the day before
    ("Europe/Istanbul", "2014-03-31"),  # has moved since
    ("Asia/Kathmandu", "1986-01-01"),  # moved by a quarter of an hour
    ("America/Caracas", "2007-12-09"),
    ("Pacific/Apia", "2011-12-30"),  # skipped that day
    ("Pacific/Kwajalein", "1969-09-30"),  # had it twice
    ("Africa/Monrovia", "1972-01-07"),  # from a local mean time
    ("Europe/Berlin", "1893-04-01"),
]
# Beyond the years that are spelt out, in zoneinfo's rules and in ours.
FAR_CHANGES = [("Europe/Berlin", "2600-03-30"), ("Australia/Lord_Howe", "9000-04-06")]


def seconds(text):
    moment = dt.datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or EPOCH.tzinfo) - EPOCH) // dt.timedelta(seconds=1)


def local(zone, time):
    return (EPOCH + dt.timedelta(seconds=time)).astimezone(ZoneInfo(zone))


def offset_at(zone, time):
    return local(zone, time).utcoffset() // dt.timedelta(seconds=1)


@functools.cache
def clock(zone, day):
    """Every second of the ten days around `day`, and what the zone's clock shows in it."""
    times = seconds(day) + np.arange(-5 * DAY, 5 * DAY)
    before, after = offset_at(zone, int(times[0])), offset_at(zone, int(times[-1]))
    assert before != after
    change = bisect.bisect(times, False, key=lambda time: offset_at(zone, int(time)) == after)
    return times, times + np.where(times < times[change], before, after), int(times[change])


def starts_of(zone, day, step, offset=0):
    """The seconds in which the clock shows a multiple of the step, or has just jumped over one."""
    times, wall, _ = clock(zone, day)
    whole, rest = np.divmod(wall - offset, step)
    return times[1:][(rest[1:] == 0) | (np.diff(whole) > 0)].tolist()


def rows_around(zone, day, starts, seed):
    """Some times, of which many are on or beside a boundary or the change."""
    rng = random.Random(seed)
    change = clock(zone, day)[2]
    edges = [start for start in starts if abs(start - change) < DAY] + [change] * 9
    times = [rng.choice(edges) + rng.choice([-1, 0, 0, 1]) for _ in range(60)]
    times += [change + rng.randrange(-reach, reach) for reach in [2 * HOUR, 2 * DAY] * 40]
    return sorted(times)


def buckets(windrow, zone, times, *args):
    """The start, end and count of each."""
    rows = "t,v\n" + "".join(f"{time},1\n" for time in times)
    table = windrow.table("bucket", *TIMED, "--tz", zone, "-a", "count", *args, stdin=rows)
    labels = zip(table["start"], table["end"], table["v_count"], strict=True)
    return [(seconds(start), seconds(end), int(count)) for start, end, count in labels]


def counted(spans, times, closed="left", fill=False):
    before = bisect.bisect_right if closed == "right" else bisect.bisect_left
    found = [(start, end, before(times, end) - before(times, start)) for start, end in spans]
    held = [i for i, bucket in enumerate(found) if bucket[2]]
    return found[held[0] : held[-1] + 1] if fill else [found[i] for i in held]


@pytest.mark.parametrize(("zone", "day"), CHANGES + FAR_CHANGES)
def test_steps_that_divide_a_day_follow_the_wall_clock(windrow, zone, day):
    rng = random.Random(zone + day)
    for step in [*rng.sample(STEPS, 4), rng.choice([MINUTE, DAY])]:
        offset = rng.choice([0, 0, 10 * MINUTE, -150 * MINUTE, 25 * HOUR])
        closed, fill = rng.choice(["left", "right"]), rng.random() < 0.5
        args = ["--every", f"{step}s", "--offset", f"{offset}s", "--closed", closed]
        args += ["--fill"] * fill
        starts = starts_of(zone, day, step, offset)
        times = rows_around(zone, day, starts, step)
        got = buckets(windrow, zone, times, *args)
        assert got == counted(zip(starts, starts[1:], strict=False), times, closed, fill), args
        assert sum(count for *_, count in got) == len(times)

        steps, rest = rng.choice([(0, step - 30), (0, step // 3), (2, 0), (1, step // 2)])
        later = zip(starts, starts[steps:], starts[steps + 1 :], strict=False)
        spans = [(start, min(last + rest, beyond)) for start, last, beyond in later]
        args += ["-w", f"{steps * step + rest}s"]
        assert buckets(windrow, zone, times, *args) == counted(spans, times, closed, fill), args


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_starts_are_those_of_polars(windrow, zone, day):
    pl = pytest.importorskip("polars", reason="needs Polars: run scripts/test")
    rng = random.Random(day + zone)
    change = clock(zone, day)[2]
    for step in rng.sample(STEPS, 3):
        starts = starts_of(zone, day, step)
        times = rows_around(zone, day, starts, step)
        times = sorted(
            times + [change + rng.randrange(-9000 * DAY, 4000 * DAY) for _ in range(300)]
        )
        got = buckets(windrow, zone, times, "--every", f"{step}s")
        rows = [(start, end) for start, end, count in got for _ in range(count)]
        steady = []
        for time, (start, end) in zip(times, rows, strict=True):
            assert start <= time < end
            if offset_at(zone, start - 1) == offset_at(zone, time) and not local(zone, start).fold:
                steady.append((time, start))
            else:  # Polars may fail here, or give a start that is after the row
                near = starts_of(zone, str(local(zone, time).date()), step)
                assert start == near[bisect.bisect(near, time) - 1]
        assert len(steady) >= 300
        column = pl.Series([time * 1000 for time, _ in steady]).cast(pl.Datetime("ms", "UTC"))
        truncated = column.dt.convert_time_zone(zone).dt.truncate(f"{step}s").dt.epoch("s")
        assert truncated.to_list() == [start for _, start in steady], step


@pytest.mark.parametrize("closed", ["left", "right"])
def test_expanding_buckets(windrow, closed):
    zone, day = CHANGES[1]
    starts = starts_of(zone, day, 2 * HOUR)
    times = rows_around(zone, day, starts, 1)
    steps = counted(zip(starts, starts[1:], strict=False), times, closed)
    got = buckets(windrow, zone, times, "--every", "2h", "-w", "all", "--closed", closed)
    assert got == counted([(steps[0][0], end) for _, end, _ in steps], times, closed)


def test_each_key_has_the_buckets_of_its_rows_alone(windrow):
    zone, day = CHANGES[3]
    times = rows_around(zone, day, [], 2) + rows_around(*CHANGES[4], [], 3)
    random.Random(4).shuffle(times)
    Path("in.csv").write_text("t,k,v\n" + "".join(f"{t},{i % 3},1\n" for i, t in enumerate(times)))
    args = ["--every", "3h", "--closed", "right", "--fill"]
    table = windrow.table("bucket", "in.csv", *TIMED, "--tz", zone, "--by", "k", "-acount", *args)
    rows = list(zip(table["k"], table["start"], table["end"], table["v_count"], strict=True))
    for key in range(3):
        own = [(seconds(a), seconds(b), int(n)) for k, a, b, n in rows if k == str(key)]
        assert own == buckets(windrow, zone, sorted(times[key::3]), *args)


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Singapore", "Europe/Berlin"])
@pytest.mark.parametrize("step", [7 * MINUTE, 5 * HOUR, 48 * HOUR])
def test_other_steps_elapse_from_the_midnight_of_1970(windrow, zone, step):
    times = rows_around(*CHANGES[0], [], step)
    midnight = -offset_at(zone, 0)
    starts = sorted({time - (time - midnight) % step for time in times})
    want = counted([(start, start + step) for start in starts], times)
    assert buckets(windrow, zone, times, "--every", f"{step}s") == want


def test_a_width_in_days_counts_from_a_start_that_is_skipped(windrow):
    noon = seconds("2018-11-04T12:00-02:00")
    day = (seconds("2018-11-04T01:00-02:00"), seconds("2018-11-05T00:00-02:00"), 1)
    assert day in buckets(windrow, "America/Sao_Paulo", [noon], "--every", "6h", "-w", "1d")


def test_a_day_that_is_skipped_has_no_bucket(windrow):
    start = seconds("2011-12-31T00:00+14:00")
    got = buckets(windrow, "Pacific/Apia", [start], "--every", "1d", "-w", "12h")
    assert got == [(start, start + 12 * HOUR, 1)]


@pytest.mark.parametrize(
    ("every", "labels"),
    [
        ("1d", ["2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00", "2024-04-02T00:00+02:00"]),
        ("1w", ["2024-03-25T00:00+01:00", "2024-04-01T00:00+02:00", "2024-04-08T00:00+02:00"]),
        ("1mo", ["2024-03-01T00:00+01:00", "2024-04-01T00:00+02:00", "2024-05-01T00:00+02:00"]),
    ],
)
def test_calendar_steps_closed_right(windrow, every, labels):
    first, second, third = map(seconds, labels)
    times = [first + 1, second, second + 1, third, third]
    got = buckets(windrow, "Europe/Berlin", times, "--every", every, "--closed", "right")
    assert got == [(first, second, 2), (second, third, 3)]


def test_a_stream_keeps_a_bucket_open_for_rows_at_its_end(windrow):
    args = ["bucket", *TIMED, "--every", "10s", "--closed", "right", "-a", "sum"]
    with windrow.start(*args, bufsize=0) as process:
        for rows, sums in [
            (b"t,v\n0,1\n9,20\n10,300\n", ["v_sum", 1]),
            (b"10,4000\n11,5\n", [4320]),
        ]:
            process.stdin.write(rows)
            for value in sums:
                assert select.select([process.stdout], [], [], 30)[0]
                assert process.stdout.readline().decode().endswith(f",{value}\n")
        assert process.communicate()[0].endswith(b",5\n")


@pytest.mark.parametrize(
    "window",
    [
        "--every 6h",
        "--every 45min --closed right --fill",
        "--every 2h -w 500h --closed right",
        "--every 1h -w 10min --offset 30min --closed right",
        "--every 12h -w all --closed right",
        "--every 1d -w 1mo --closed right",
    ],
)
def test_ranks_agree(windrow, ranks, window):
    """Each rank's first row is on a boundary, and the middle one's are around a change."""
    data = np.zeros(3 * 4096, [("t", "i8"), ("v", "f8")])
    data["t"] = seconds("2024-04-06T00:00+11:00") + (np.arange(len(data)) - 4096) // 2 * 15 * MINUTE
    data["v"] = np.random.default_rng(5).normal(size=len(data))
    np.save("in.npy", data)
    args = ["bucket", "in.npy", *TIMED, "--tz", "Australia/Lord_Howe", *window.split()]
    args += ["-a", "count,sum", "--partition-rows", 4096]
    assert ranks(3)(*args) == windrow(*args)
