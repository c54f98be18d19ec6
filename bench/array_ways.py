"""Rolling windows made of whole-array operations, for PyTorch, CuPy and NumPy alike.

A way may leave out windows at the start of the column: its last result is for the last row.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Stage = Callable[..., Any]


def unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Library:
    xp: Any  # the module that has the elementwise functions
    cumsum: Stage  # of a column, and optionally a dtype
    fuse: Callable[[Stage], Stage] = unchanged  # makes one kernel of an elementwise function


def cumsum_differences(library: Library, width: int, missing: bool) -> dict[str, Stage]:
    """By aggregate. Without `missing`, they save the work of looking for NaN."""
    xp = library.xp

    def ends(column: Any, **options: Any) -> tuple[Any, Any]:
        totals = library.cumsum(column, **options)
        return totals[width:], totals[:-width]

    def count(gaps: tuple[Any, ...]) -> Any:
        return width - (gaps[0] - gaps[1]) if gaps else width

    def variance(high: Any, low: Any, high_squares: Any, low_squares: Any, *gaps: Any) -> Any:
        total, n = high - low, count(gaps)
        return (high_squares - low_squares - total * total / n) / (n - 1)

    @library.fuse
    def zero_gaps(column: Any) -> Any:
        gaps = xp.isnan(column)
        return xp.where(gaps, 0.0, column), gaps

    @library.fuse
    def zero_gaps_and_square(column: Any) -> Any:
        zeroed, gaps = zero_gaps(column)
        return zeroed, zeroed * zeroed, gaps

    @library.fuse
    def finish_mean(high: Any, low: Any, *gaps: Any) -> Any:
        return (high - low) / count(gaps)

    @library.fuse
    def finish_std(*totals: Any) -> Any:
        return xp.sqrt(variance(*totals))

    def run(finish: Stage, squares: bool, column: Any) -> Any:
        counted: tuple[Any, ...] = ()
        if missing:
            *terms, gaps = (zero_gaps_and_square if squares else zero_gaps)(column)
            counted = ends(gaps, dtype=xp.int32)
        else:
            terms = [column, column * column] if squares else [column]
        return finish(*(end for term in terms for end in ends(term)), *counted)

    return {
        "sum": functools.partial(run, lambda high, low, *gaps: high - low, False),
        "mean": functools.partial(run, finish_mean, False),
        "var": functools.partial(run, variance, True),
        "std": functools.partial(run, finish_std, True),
    }


def steps(width: int, radix: int) -> Iterator[list[int]]:
    """For each pass, the offsets of at most `radix` windows that together make a wider one."""
    covered = 1
    while covered < width:
        wider = min(covered * radix, width)
        yield [*range(0, wider - covered, covered), wider - covered]
        covered = wider


def stepped_max(library: Library, width: int, radix: int) -> Stage:
    """With a radix of 2, this is log-step doubling. It skips NaN at no cost."""

    @library.fuse
    def largest(*columns: Any) -> Any:
        return functools.reduce(library.xp.fmax, columns)

    def run(column: Any) -> Any:
        for offsets in steps(width, radix):
            rows = len(column) - offsets[-1]
            column = largest(*(column[offset : offset + rows] for offset in offsets))
        return column

    return run
