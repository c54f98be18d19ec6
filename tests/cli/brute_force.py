"""Random nested queries, each with its answer from the definitions in docs/queries.md."""

import math
import statistics
from dataclasses import dataclass
from itertools import pairwise
from typing import Any


def recursive_mean(cells, span):
    alpha = 2 / (span + 1)
    mean = cells[0][2]
    for (before, _, _), (row, _, value) in pairwise(cells):
        old = (1 - alpha) ** (row - before)
        mean = (old * mean + alpha * value) / (old + alpha)
    return mean


def decaying_variance(cells, half_life):
    weights = [0.5 ** ((cells[-1][0] - row) / half_life) for row, _, _ in cells]
    total = sum(weights)
    mean = sum(w * cell[2] for w, cell in zip(weights, cells, strict=True)) / total
    squares = sum(w * (cell[2] - mean) ** 2 for w, cell in zip(weights, cells, strict=True))
    pairs = 2 * sum(w * sum(weights[:i]) for i, w in enumerate(weights))
    return squares * total / pairs if len(cells) > 1 else None


def values(cells):
    return [value for _, _, value in cells]


def mad(cells):
    middle = statistics.median(values(cells))
    return statistics.median(abs(value - middle) for value in values(cells))


def area(cells):
    return sum((a[2] + b[2]) / 2 * (b[1] - a[1]) for a, b in pairwise(cells))


# Each takes the values of a window, as (row from the window's start, time, value).
AGGREGATES = {
    "sum({})": lambda cells: sum(values(cells)),
    "min({})": lambda cells: min(values(cells)),
    "max({})": lambda cells: max(values(cells)),
    "first({})": lambda cells: cells[0][2],
    "last({})": lambda cells: cells[-1][2],
    "median({})": lambda cells: statistics.median(values(cells)),
    "mad({})": mad,
    "distinct({})": lambda cells: len(set(values(cells))),
    "integral({})": area,
    "increase({})": lambda cells: sum(b - a if b >= a else b for a, b in pairwise(values(cells))),
}
# These round, so nothing that is sensitive to that may follow them.
ROUNDING = {
    "mean({})": lambda cells: statistics.fmean(values(cells)),
    "wma({})": lambda cells: (
        sum((r + 1) * v for r, _, v in cells) / sum(r + 1 for r, _, _ in cells)
    ),
    "ema({}, 5)": lambda cells: recursive_mean(cells, 5),
    "ewvar({}, 30)": lambda cells: decaying_variance(cells, 30),
    "twmean({})": lambda cells: (
        area(cells) / length if (length := cells[-1][1] - cells[0][1]) else None
    ),
}


def aggregate(form, column, times, rows, least):
    cells = [(i - rows[0], times[i], column[i]) for i in rows if column[i] is not None]
    if form == "count({})":
        return len(cells)
    return (AGGREGATES | ROUNDING)[form](cells) if len(cells) >= least else None


@dataclass
class Expression:
    text: str
    of: Any  # from the columns of one series, of which "t" is the time, to a column


def random_window(rng, timed):
    """Its text, its min_count, and from the times and a row to the rows that it holds."""
    anchor = rng.choice(["", "", "", " center", " forward"])
    if timed and rng.random() < 0.5:
        width = rng.choice([2, 6, 40, math.inf])
        closed = rng.choice(["right", "right", "left", "both", "neither"])
        near, far = closed in ("right", "both"), closed in ("left", "both")
        back = {"": width, " center": width / 2, " forward": 0}[anchor]
        ahead = {"": 0, " center": width / 2, " forward": width}[anchor]
        low, high = (near, far) if anchor == " forward" else (far, near)

        def rows(times, i):
            return [
                j
                for j, t in enumerate(times)
                if (t > times[i] - back or (low and t == times[i] - back))
                and (t < times[i] + ahead or (high and t == times[i] + ahead))
            ]

        return f"{'inf' if width == math.inf else f'{width}s'}{anchor} closed {closed}", 1, rows
    width = rng.choice([1, 2, 5, 33, 10**6])
    least = rng.choice([1, width]) if width < 10**6 else 1
    start = {"": 1 - width, " center": -(width // 2), " forward": 0}[anchor]
    text = f"{width if width < 10**6 else 'all'}{anchor} min_count {least}"
    return (
        text,
        least,
        lambda times, i: range(max(i + start, 0), min(i + start + width, len(times))),
    )


def interpolated(column, times):
    known = [i for i, value in enumerate(column) if value is not None]
    filled = list(column)
    for a, b in pairwise(known):
        for i in range(a + 1, b):
            share = (times[i] - times[a]) / (times[b] - times[a]) if times[b] > times[a] else 0
            filled[i] = column[a] + (column[b] - column[a]) * share
    return filled


def random_form(rng, outermost):
    return rng.choice([*AGGREGATES, "count({})", *(ROUNDING if outermost else [])])


def random_expression(rng, names, timed, depth, outermost=False):
    if depth == 0:
        name = rng.choice(names)
        return Expression(name, lambda series: series[name])
    a = random_expression(
        rng, names, timed, rng.randrange(depth) if rng.random() < 0.3 else depth - 1
    )
    kind = rng.choice(["window"] * 4 + ["shift", "arithmetic"] + ["interpolate"] * outermost)
    if kind == "interpolate":
        return Expression(f"interpolate({a.text})", lambda s: interpolated(a.of(s), s["t"]))
    if kind == "shift":
        by = rng.choice([-70, -2, -1, 0, 1, 3])

        def shifted(series):
            column = a.of(series)
            return [
                column[i + by] if 0 <= i + by < len(column) else None for i in range(len(column))
            ]

        return Expression(f"{'lag' if by < 0 else 'lead'}({a.text}, {abs(by)})", shifted)
    if kind == "arithmetic":
        b = random_expression(rng, names, timed, rng.randrange(depth))
        form, combine = rng.choice(
            [
                ("({} - {})", lambda x, y: None if None in (x, y) else x - y),
                ("({} > {})", lambda x, y: None if None in (x, y) else int(x > y)),
                ("coalesce({}, {})", lambda x, y: y if x is None else x),
            ]
        )
        return Expression(
            form.format(a.text, b.text), lambda s: list(map(combine, a.of(s), b.of(s)))
        )
    form = random_form(rng, outermost)
    text, least, rows = random_window(rng, timed)

    def rolled(series):
        column, times = a.of(series), series["t"]
        return [aggregate(form, column, times, rows(times, i), least) for i in range(len(times))]

    return Expression(f"({form.format(a.text)} over {text})", rolled)
