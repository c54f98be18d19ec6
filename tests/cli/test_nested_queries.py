"""Seeded random queries with nested windows and filters, against brute force."""

import random
import re
from itertools import groupby
from pathlib import Path

import pytest
from brute_force import aggregate, random_expression, random_form


def random_rows(rng, count):
    keys, time = rng.choice([1, 3, 20]), 0
    return [
        {
            "t": (time := time + rng.choice([0, 1, 1, 2, 9])) - rng.choice([0, 0, 0, 3]),
            "k": f"k{rng.randrange(keys)}",
            "a": rng.choice([rng.randrange(-9, 9)] * 5 + [None]),
            "b": rng.randrange(40) / 4,
        }
        for _ in range(count)
    ]


def as_csv(rows):
    cells = ([f"{'' if cell is None else cell}" for cell in row.values()] for row in rows)
    return "".join(",".join(line) + "\n" for line in [["t", "k", "a", "b"], *cells])


def series_of(rows, timed):
    """The rows of each key in order, and their columns. Without a time, positions stand in."""
    for key in dict.fromkeys(row["k"] for row in rows):
        own = sorted((r for r in rows if r["k"] == key), key=lambda r: r["t"] if timed else 0)
        columns = {name: [row[name] for row in own] for name in own[0]}
        yield own, columns if timed else columns | {"t": range(len(own))}


class Case:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.timed = rng.random() < 0.7
        self.options = ["--by", "k"] + ["--time", "t", "--time-unit", "s"] * self.timed
        self.filters = rng.random() < 0.3
        self.options += ["--where", "b < 7 and k != 'k2'"] * self.filters
        self.shape = rng.choice(["rolling", "rolling", "bucket", "reduce"])
        self.stride = rng.choice([1, 1, 3]) if self.shape == "rolling" else 1
        self.step = rng.choice([7, 150])
        self.gap = self.timed and self.shape == "bucket" and rng.random() < 0.3
        length = f"{self.step}s" if self.timed else self.step
        self.options += {
            "rolling": ["--stride", self.stride],
            "bucket": ["--gap", "5s"] if self.gap else ["--every", length],
            "reduce": [],
        }[self.shape]
        rolls = self.shape == "rolling"
        self.x = random_expression(rng, "ab", self.timed, rng.randint(1, 3))
        self.y = random_expression(rng, "ab", self.timed, rng.randint(0, 2), rolls)
        self.forms = ["{}"] * 2 if rolls else [random_form(rng, False), random_form(rng, True)]
        x, y = self.forms[0].format(self.x.text), self.forms[1].format(self.y.text)
        self.options += ["-a", f"x={x}; y={y}"]
        self.z = random_expression(
            rng, "x", self.timed and self.shape != "reduce", rng.randint(0, 2)
        )
        self.options += ["--then", f"z={self.z.text}"]
        self.having = rng.random() < 0.3
        self.options += ["--having", "x > 1"] * self.having

    def buckets(self, times):
        """Each one's start, and its rows."""
        if self.gap:
            starts = [i for i, t in enumerate(times) if i == 0 or t - times[i - 1] > 5]
            return [
                (times[a], range(a, b))
                for a, b in zip(starts, [*starts[1:], len(times)], strict=True)
            ]
        step = self.step if self.shape == "bucket" else 10**9
        runs = groupby(range(len(times)), lambda i: (times[i] + 10**6 * (step > 150)) // step)
        return [(number * step, list(rows)) for number, rows in runs]

    def answer(self, rows):
        """The results of each key, in the order in which the output has them."""
        rows = [r | {"row": i} for i, r in enumerate(rows)]
        rows = [r for r in rows if not self.filters or (r["b"] < 7 and r["k"] != "k2")]
        found = {}
        for own, series in series_of(rows, self.timed):
            x, y, times = self.x.of(series), self.y.of(series), series["t"]
            if self.shape == "rolling":
                x, y, starts, order = (c[:: self.stride] for c in (x, y, times, series["row"]))
            else:
                order, windows = zip(*self.buckets(times), strict=True)
                starts = order
                x, y = (
                    [aggregate(form, column, times, window, 1) for window in windows]
                    for form, column in zip(self.forms, (x, y), strict=True)
                )
            timed = self.timed and self.shape != "reduce"
            z = self.z.of({"x": x, "t": starts if timed else range(len(x))})
            results = [r[1:] for r in sorted(zip(order, x, y, z, strict=True))]
            if kept := [r for r in results if not self.having or (r[0] or 0) > 1]:
                found[own[0]["k"]] = kept
        return found


@pytest.mark.parametrize("seed", range(120))
def test_random_queries_have_the_results_of_their_definitions(windrow, seed):
    case = Case(seed)
    rows = random_rows(case.rng, 260)
    Path("in.csv").write_text(as_csv(rows))
    table = windrow.table(case.shape, "in.csv", *case.options)
    found = {}
    for key, *cells in zip(*(table.get(name, []) for name in "kxyz"), strict=True):
        found.setdefault(key, []).append([float(cell) if cell else None for cell in cells])
    expected = case.answer(rows)
    assert found.keys() == expected.keys()
    for key, results in expected.items():
        assert found[key] == [pytest.approx(list(r), abs=1e-9) for r in results], case.options


@pytest.mark.parametrize("seed", range(200, 260))
def test_random_queries_have_the_same_bytes_in_small_rounds(windrow, seed):
    """A pipe under a small budget has many rounds, and may spill."""
    case = Case(seed)
    text = as_csv(random_rows(case.rng, 6000))
    Path("in.csv").write_text(text)
    whole = windrow.bytes(case.shape, "in.csv", *case.options)
    late = ["--lateness", "3s"] * case.timed
    piped = windrow.run(case.shape, *case.options, *late, "--memory", "2M", stdin=text)
    if "could never answer" in piped.stderr:
        assert re.search("(all|inf) (center|forward)", str(case.options))
        windrow(case.shape, *case.options, *late, "--memory", "8M", "-o", "out.csv", stdin=text)
        assert Path("out.csv").read_bytes() == whole
        return
    if "the memory budget" in piped.stderr:  # for a window that holds all of a key's rows
        piped = windrow.run(case.shape, *case.options, *late, "--memory", "8M", stdin=text)
    assert (piped.stderr, piped.stdout) == ("", whole), case.options


@pytest.mark.parametrize("seed", range(300, 330))
def test_a_gpu_gives_random_queries_the_same_bytes(windrow, gpu, seed):
    case = Case(seed)
    Path("in.csv").write_text(as_csv(random_rows(case.rng, 20_000)))
    query = [case.shape, "in.csv", *case.options, "--partition-rows", 4096]
    assert windrow.bytes(*query, "--device", "cuda") == windrow.bytes(*query)
