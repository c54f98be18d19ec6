"""Times contenders in turns, and sets windrow beside the fastest of the others."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from records import Record, markdown

Result = TypeVar("Result")
# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, file=sys.stderr)
sys.exit(status != 0)
"""


def take_turns(
    runs: Mapping[str, Callable[[], Result]],
    repeats: int,
    budget: float = float("inf"),
    after: Callable[[str, Result], None] | None = None,
) -> dict[str, float]:
    """The median seconds of each run. They take turns, so that a busy moment hits all.

    One that has used `budget` seconds is not repeated. `after` gets each result, untimed.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, run in runs.items():
            if sum(times[name]) < budget:
                start = time.perf_counter()
                result = run()
                times[name].append(time.perf_counter() - start)
                if after:
                    after(name, result)
                del result
    return {name: statistics.median(own) for name, own in times.items()}


def case_name(aggregate: str, width: int, missing: bool) -> str:
    return f"{aggregate}, width {width}" + (", 1% missing" if missing else "")


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


@dataclass(frozen=True)
class Timing:
    case: str
    contender: str
    seconds: float
    rows: int | None = None  # when given, speeds are per row, so contenders' inputs may differ
    way: str = ""
    peak_mb: float | None = None

    @classmethod
    def parse(cls, record: Record) -> "Timing":
        return cls(
            record["case"],
            record["contender"],
            float(record["seconds"]),
            int(record["rows"]) if record.get("rows") else None,
            record.get("way", ""),
            float(record["peak_mb"]) if record.get("peak_mb") else None,
        )

    @property
    def speed(self) -> float:
        return (self.rows or 1) / self.seconds

    def __str__(self) -> str:
        if self.rows:
            return figure(self.speed / 1e6)
        return f"{figure(self.seconds)} s" + (f", {self.peak_mb:,.0f} MB" if self.peak_mb else "")


def time_process(command: Sequence[str], stdout: Path) -> Timing:
    """The peak is that of the largest among the process and its children."""
    with stdout.open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-S", "-c", STOPWATCH, *command],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    seconds, peak_mb = map(float, done.stderr.split()[-2:])
    return Timing("", "windrow", seconds, peak_mb=peak_mb)


@dataclass(frozen=True)
class Comparison:
    ours: Timing
    rival: Timing

    @property
    def ratio(self) -> float:
        return self.ours.speed / self.rival.speed


def totals(timings: Sequence[Timing], case: str) -> list[Timing]:
    names = dict.fromkeys(timing.contender for timing in timings)
    return [
        Timing(case, name, sum(t.seconds for t in timings if t.contender == name)) for name in names
    ]


def fastest_ways(timings: Sequence[Timing]) -> dict[str, dict[str, Timing]]:
    """By case, and then by contender."""
    cases: dict[str, dict[str, Timing]] = {timing.case: {} for timing in timings}
    for timing in sorted(timings, key=lambda timing: timing.speed):
        cases[timing.case][timing.contender] = timing
    return cases


def compare(contenders: Mapping[str, Timing], subject: str = "windrow") -> Comparison | None:
    rivals = [timing for name, timing in contenders.items() if name != subject]
    if not rivals or subject not in contenders:
        return None
    return Comparison(contenders[subject], max(rivals, key=lambda timing: timing.speed))


def speed_table(timings: Sequence[Timing], subject: str = "windrow", rival: str = "peer") -> str:
    """A line for each case, which ends with the subject's speed over its fastest rival's."""
    names = list(dict.fromkeys([subject, *(timing.contender for timing in timings)]))

    def lines() -> Iterable[list[str]]:
        for case, contenders in fastest_ways(timings).items():
            match = compare(contenders, subject)
            verdict = [match.rival.contender, f"{match.ratio:.2f}"] if match else ["", ""]
            yield [case, *(str(contenders.get(name, "")) for name in names), *verdict]

    return markdown(["case", *names, f"fastest {rival}", "ratio"], lines())
