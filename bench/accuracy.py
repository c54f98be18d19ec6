"""Scores windrow and its peers against exact arithmetic, on series that are hard to sum."""

import argparse
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import cpu_peers
from array_ways import Library, cumsum_differences
from binding import Windrow
from cpu_peers import Array, Contender
from records import Record, save, versions
from report import accuracy_table

WIDTH, ROWS, EVENT, SAMPLES = 100, 20_000, 4099, 200


@dataclass(frozen=True)
class Truth:
    value: Fraction
    allowed: Fraction  # the error that windrow's documented bound allows


@dataclass(frozen=True)
class Case:
    name: str
    aggregate: str
    values: Array
    first: int = WIDTH  # the last row of the first window that is scored

    @cached_property
    def truths(self) -> dict[int, Truth]:
        """By the last rows of windows that are spread evenly from `first` to the end."""
        rows = np.linspace(self.first, len(self.values) - 1, SAMPLES, dtype=int).tolist()
        return {row: self.truth(self.values[row + 1 - WIDTH : row + 1]) for row in rows}

    def truth(self, window: Array) -> Truth:
        values = list(map(Fraction, window.tolist()))
        total = sum(values, Fraction())
        if self.aggregate == "var":
            variance = (sum(value * value for value in values) - total**2 / WIDTH) / (WIDTH - 1)
            return Truth(variance, variance / 10**9)
        if window.dtype.kind == "i":
            return Truth(total, Fraction())
        return Truth(total, sum(map(abs, values), Fraction()) / 2**45)


def cases(long_rows: int) -> Iterator[Case]:
    random = np.random.default_rng(1)
    calm = random.integers(1000, size=ROWS) / 7
    rows = np.arange(ROWS)
    gone = EVENT + WIDTH
    yield Case("after a spike of 4.4e37", "sum", np.where(rows == EVENT, 4.4e37, calm), gone)
    yield Case("after a spike of 8.7e15", "var", np.where(rows == EVENT, 8.7e15, calm), gone)
    yield Case("after an infinity", "sum", np.where(rows == EVENT, np.inf, calm), gone)
    yield Case("at an offset of 1.7e9", "var", 1.7e9 + random.random(ROWS))
    yield Case("of a constant after noise", "var", np.where(rows > EVENT, 69.7, calm), gone)
    cancelling = calm.copy()  # every window has two of each sign
    cancelling[:: WIDTH // 2], cancelling[3 :: WIDTH // 2] = 7e17, -7e17
    yield Case("where 7e17 cancels", "sum", cancelling)
    walk = np.cumsum(random.normal(size=long_rows))
    for aggregate in ("sum", "var"):
        yield Case(f"of a walk of {long_rows:,} steps", aggregate, walk)
    yield Case("of f32", "sum", calm.astype(np.float32))
    yield Case("of integers, beyond 2^53", "sum", random.integers(2**55, size=ROWS))


def score(case: Case, result: Array) -> Record:
    """The worst relative error, or where the truth is 0 the absolute one.

    The nearest f64 to a result that cannot be represented counts as exact.
    """
    worst, holds = 0.0, True
    for row, truth in case.truths.items():
        got = result[row - len(case.values)].item()
        if not math.isfinite(got):
            return {"error": str(got), "within_bound": "no"}
        error = abs(Fraction(got) - truth.value)
        holds &= error <= truth.allowed
        if case.values.dtype.kind == "i" or got != float(truth.value):
            worst = max(worst, float(error / (abs(truth.value) or 1)))
    return {"error": f"{worst:.1e}" if worst else "exact", "within_bound": "yes" if holds else "no"}


def by_cumsum(values: Array, aggregate: str, width: int) -> Any:
    with np.errstate(invalid="ignore"):
        return cumsum_differences(Library(np, np.cumsum), width, False)[aggregate](values)


def measure(windrow: Windrow, long_rows: int) -> Iterator[Record]:
    contenders = {
        "windrow": Contender(windrow.rolling),
        "windrow --precise": Contender(partial(windrow.rolling, precise=True)),
        **cpu_peers.installed(cpu_peers.PEERS),
        "cumsum differences": Contender(by_cumsum),
    }
    for case in cases(long_rows):
        for name, contender in contenders.items():
            result = contender.rolling(contender.load(case.values), case.aggregate, WIDTH)
            scored = score(case, contender.unload(result))
            yield {"case": f"{case.aggregate} {case.name}", "contender": name} | scored


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--rows", type=int, default=2**22, help="of the random walk")
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with closing(Windrow(arguments.library)) as windrow:
        scores = list(measure(windrow, arguments.rows))
    print(accuracy_table(scores))
    save(arguments.csv, scores, versions([*cpu_peers.PEERS, "NumPy"]))
    if any(
        row["contender"].startswith("windrow") and row["within_bound"] == "no" for row in scores
    ):
        raise SystemExit("windrow is outside its own bounds")


if __name__ == "__main__":
    main()
