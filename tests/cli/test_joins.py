"""rolling --at: seeded joins against plain recomputation, pandas, and other ways to run them."""

import bisect
import math
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from brute_force import aggregate, random_expression, random_form
from test_nested_queries import as_csv, random_rows, series_of

TIMED = ["--time", "t", "--time-unit", "s", "--by", "k"]


def random_window_at(rng):
    """Its text, its min_count, and from a series' times and any time to the rows that it holds."""
    anchor = rng.choice(["", "", " center", " forward"])
    closed = rng.choice(["right", "right", "left", "both", "neither"])
    near, far = closed in ("right", "both"), closed in ("left", "both")
    if rng.random() < 0.7:
        width = rng.choice([2, 6, 40, 900, math.inf])
        back = {"": width, " center": width / 2, " forward": 0}[anchor]
        ahead = width - back if width < math.inf else math.inf * bool(anchor) if anchor else 0
        low, high = (near, far) if anchor == " forward" else (far, near)
        text = rng.choice(["inf", "all"]) if width == math.inf else f"{width}s"

        def in_time(times, time):
            return [
                j
                for j, t in enumerate(times)
                if (t > time - back or (low and t == time - back))
                and (t < time + ahead or (high and t == time + ahead))
            ]

        return f"{text}{anchor} closed {closed}", 1, in_time
    width = rng.choice([2, 5, 33])
    least = rng.choice([1, width - 1])

    def counted(times, time):
        leads = (anchor == " forward") == near
        own = bisect.bisect_left(times, time) if leads else bisect.bisect_right(times, time) - 1
        start = own + {"": 1 - width - far, " center": -(width // 2) - far}.get(anchor, 1 - near)
        return range(max(start, 0), min(start + width + far - (not near), len(times)))

    return f"{width}{anchor} closed {closed} min_count {least}", least, counted


class Join:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.filters, self.having = rng.random() < 0.3, rng.random() < 0.2
        self.calls = [
            (random_form(rng, last), random_expression(rng, "ab", True, rng.randint(0, 2)))
            for last in (False, True)
        ]
        self.windows = [random_window_at(rng), random_window_at(rng)]
        x, y = (
            f"({form.format(inner.text)} over {window[0]})"
            for (form, inner), window in zip(self.calls, self.windows, strict=True)
        )
        self.z = random_expression(rng, "x", True, rng.choice([0, 0, 1]))
        self.options = [*TIMED, "-a", f"x={x} - b; y={y}", "--then", f"z={self.z.text}"]
        self.options += ["--where", "b < 7 and k != 'k2'"] * self.filters
        self.options += ["--having", "a > -5"] * self.having

    def write(self, count, at_count, shuffles):
        rows, others = random_rows(self.rng, count), random_rows(self.rng, at_count)
        for other in others:
            other["t"] = other["t"] * count // at_count - 5
        for table in (rows, others):
            if shuffles and self.rng.random() < 0.3:
                self.rng.shuffle(table)
        Path("in.csv").write_text(as_csv(rows))
        Path("at.csv").write_text(as_csv(others))
        return rows, others

    def answer(self, rows, others):
        rows = [r for r in rows if not self.filters or (r["b"] < 7 and r["k"] != "k2")]
        found = {
            own[0]["k"]: (series["t"], [inner.of(series) for _, inner in self.calls])
            for own, series in series_of(rows, True)
        }
        others = [dict(other) for other in others]
        for other in others:
            times, columns = found.get(other["k"], ([], [[], []]))
            x, other["y"] = (
                aggregate(form, column, times, held(times, other["t"]), least)
                for (form, _), column, (_, least, held) in zip(
                    self.calls, columns, self.windows, strict=True
                )
            )
            other["x"] = None if x is None else x - other["b"]
        for own, series in series_of(others, True):
            for other, z in zip(own, self.z.of(series), strict=True):
                other["z"] = z
        kept = [o for o in others if not self.having or (o["a"] is not None and o["a"] > -5)]
        return [[other[name] for name in "txyz"] for other in kept]


@pytest.mark.parametrize("seed", range(100))
def test_random_joins_have_the_results_of_their_definitions(windrow, seed):
    join = Join(seed)
    rows, others = join.write(250, join.rng.choice([7, 90, 400]), True)
    table = windrow.table("rolling", "in.csv", "--at", "at.csv", *join.options)
    assert list(table) == list("tkabxyz")
    table["t"] = np.array(table["t"], "datetime64[s]").astype(int).astype(str)
    found = [
        [float(cell) if cell else None for cell in cells]
        for cells in zip(*(table[name] for name in "txyz"), strict=True)
    ]
    assert found == [pytest.approx(r, abs=1e-9) for r in join.answer(rows, others)], join.options


@pytest.mark.parametrize("seed", range(200, 245))
def test_random_joins_have_the_same_bytes_in_small_rounds(windrow, seed):
    """Under a small budget they have many rounds, and may spill. Either table may be a pipe."""
    join = Join(seed)
    piped = ["", "in.csv", "at.csv"][seed % 3]
    join.write(6000, join.rng.choice([60, 3000, 12_000]), not piped)
    whole = windrow.bytes("rolling", "in.csv", "--at", "at.csv", *join.options)
    files = ["-" if name == piped else name for name in ("in.csv", "--at", "at.csv")]
    query = ["rolling", *files, *join.options, "--lateness", "400s", "-o", "out.csv"]
    stdin = Path(piped).read_bytes() if piped else b""
    done = windrow.run(*query, "--memory", "1M", stdin=stdin)
    if "the memory budget" in done.stderr:  # for a window that holds all of a key's rows
        assert re.search("all|inf|lead|interpolate|forward|center", str(join.options))
        done = windrow.run(*query, "--memory", "8M", stdin=stdin)
    assert (done.stderr, Path("out.csv").read_bytes()) == ("", whole), join.options


@pytest.mark.parametrize("seed", range(300, 315))
def test_a_gpu_gives_random_joins_the_same_bytes(windrow, gpu, seed):
    join = Join(seed)
    join.write(20_000, 9000, True)
    query = ["rolling", "in.csv", "--at", "at.csv", *join.options, "--partition-rows", 4096]
    assert windrow.bytes(*query, "--device", "cuda") == windrow.bytes(*query)


def ticks(seed, rows, keys, pace=3):
    made = np.zeros(rows, [("t", "i8"), ("k", "i4"), ("v", "f8"), ("w", "f8")])
    rng = np.random.default_rng(seed)
    made["t"] = 1_900_000_000 + np.cumsum(rng.integers(0, pace, rows))
    made["k"], made["v"], made["w"] = rng.integers(0, keys, rows), *rng.normal(size=(2, rows))
    return made


EVERY = (
    "count,rows,sum,mean,min,max,first,last,var,std,skew,kurt,argmin,argmax,median,p90,distinct,"
    "mad,prod,wma,ema:9,ewma:1d,ewvar:7,corr:w,slope:w,wmean:w,integral,twmean,increase,rate"
)


@pytest.mark.parametrize(
    "window",
    [
        "-w 36h",
        "-w 1d --forward --closed left",
        "-w 2mo --center --closed neither",
        "-w 1mo --closed both",
        "-w inf --closed left",
        "-w 3h,1w",
    ],
)
def test_at_its_own_rows_every_aggregate_has_the_bits_of_rolling(windrow, window):
    np.save("in.npy", ticks(1, 3000, 2, 20_000))
    query = ["rolling", "in.npy", *TIMED, "--tz", "Europe/Oslo", "-c", "v", "-a", EVERY]
    plain = windrow.table(*query, *window.split())
    joined = windrow.table(*query, *window.split(), "--at", "in.npy")
    assert list(joined)[:4] == ["t", "k", "v", "w"]
    assert {name: joined[name] for name in plain} == plain


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ("-w inf -a last", {}),
        ("-w inf -a last --closed left", {"allow_exact_matches": False}),
        ("-w inf -a first --forward", {"direction": "forward"}),
        ("-w 90s -a last --closed both", {"tolerance": 90}),
        ("-w 1 -a last", {}),
    ],
)
def test_as_of_joins_agree_with_pandas(windrow, options, how):
    quotes, trades = ticks(2, 40_000, 50), ticks(3, 9000, 55, 12)
    np.save("in.npy", quotes)
    np.save("at.npy", trades)
    windrow(
        "rolling", "in.npy", "--at", "at.npy", *TIMED, "-c", "v", *options.split(), "-o", "o.npy"
    )
    merged = pd.merge_asof(pd.DataFrame(trades), pd.DataFrame(quotes), on="t", by="k", **how)
    found = np.load("o.npy")
    np.testing.assert_array_equal(found[found.dtype.names[-1]], merged["v_y"])


NOWHERE = {"TMPDIR": "/no/such/folder"}


@pytest.mark.parametrize("at_rows", [40, 100_000])
@pytest.mark.parametrize("window", ["-w 20s --center", "-w inf", "-w 9 --forward"])
def test_sorted_tables_need_only_the_memory_of_the_window(windrow, at_rows, window):
    np.save("in.npy", ticks(4, 200_000, 7))
    np.save("at.npy", ticks(5, at_rows, 7, 400_000 // at_rows + 1))
    query = ["rolling", "in.npy", "--at", "at.npy", *TIMED, *window.split(), "-a", "d=w-mean(v)"]
    assert windrow.bytes(*query, "--memory", "2M", env=NOWHERE) == windrow.bytes(*query)


@pytest.mark.parametrize("backwards", ["in", "at", "in at"])
@pytest.mark.parametrize("keys", [1, 20_000])
def test_others_go_through_temporary_files(windrow, backwards, keys):
    for seed, name in enumerate(["in", "at"]):
        np.save(f"{name}.npy", ticks(seed, 60_000, keys)[:: -1 if name in backwards else 1])
    query = ["rolling", "in.npy", "--at", "at.npy", *TIMED[: 6 if keys > 1 else 4]]
    query += ["-a", "d=w-mean(v) over 1min center; e=argmax(w) over 3 min_count 1"]
    windrow.fails(1, ["temporary file"], *query, "--memory", "1M", env=NOWHERE)
    assert windrow.bytes(*query, "--memory", "1M") == windrow.bytes(*query)
