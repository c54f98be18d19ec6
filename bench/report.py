"""Writes report.md and speed.svg from whichever parts' CSV files a folder has."""

import argparse
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import chart
from records import Record, markdown, read, say, setup_path
from timing import Comparison, Timing, compare, fastest_ways, figure, speed_table

OWN_NARROW = "windrow, width 1000"  # a contender that is not a peer
RATES = "Millions of rows a second. A ratio above 1 is in windrow's favour."


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def one_core_tables(timings: Sequence[Timing]) -> str:
    narrow = {timing.case: timing for timing in timings if timing.contender == OWN_NARROW}
    wide = [
        [case, str(match.ours), str(match.rival), f"{match.ratio:.2f}"]
        for case, contenders in fastest_ways(timings).items()
        if case in narrow and (match := compare(contenders))
    ]
    return paragraphs(
        RATES,
        speed_table([timing for timing in timings if timing.case not in narrow]),
        markdown(["case", "wide", "narrow", "ratio"], wide) if wide else "",
    )


def gpu_tables(timings: Sequence[Timing]) -> str:
    ways = [
        [case, timing.contender, timing.way, f"{timing.rows:,}", str(timing)]
        for case in fastest_ways(timings)
        for timing in sorted(timings, key=lambda timing: -timing.speed)
        if timing.case == case and timing.way
    ]
    every_way = markdown(["case", "peer", "way", "rows", "speed"], ways)
    return paragraphs(RATES, every_way, "Each peer's fastest way:", speed_table(timings))


def rate_table(timings: Sequence[Timing]) -> str:
    return paragraphs(RATES, speed_table(timings))


def copy_table(timings: Sequence[Timing]) -> str:
    return paragraphs("Millions of rows a second.", speed_table(timings, rival="ceiling"))


def seconds_table(timings: Sequence[Timing]) -> str:
    return paragraphs("A ratio above 1 is in windrow's favour.", speed_table(timings))


def devices_table(timings: Sequence[Timing]) -> str:
    return paragraphs(
        "Time of the whole process by `--device`. A ratio below 1 means that `auto` is slower.",
        speed_table(timings, "auto", "fixed choice"),
    )


def ranks_table(timings: Sequence[Timing]) -> str:
    return paragraphs(
        "Time of the whole run, and the peak memory of its largest process.",
        speed_table(timings, "ranks", "other"),
    )


def accuracy_table(scores: Sequence[Record]) -> str:
    names = list(dict.fromkeys(score["contender"] for score in scores))
    cases: dict[str, Record] = {score["case"]: {} for score in scores}
    for score in scores:
        mark = "" if score["within_bound"] == "yes" else " ✗"
        cases[score["case"]][score["contender"]] = score["error"] + mark
    lines = ([case, *(cells.get(name, "") for name in names)] for case, cells in cases.items())
    return paragraphs(
        "The worst relative error; for the constant, the worst variance.\n"
        "✗ marks a result outside the bound that windrow documents for itself.",
        markdown(["case", *names], lines),
    )


def suite_table(records: Sequence[Record]) -> str:
    columns = {"gb_per_s": "GB/s", "ceiling": "ceiling", "ratio": "ratio", "check": "check"}
    lines = (
        [f"`{row['case']}`", figure(int(row["bytes"]) / 2**20), *(row[name] for name in columns)]
        for row in records
    )
    return markdown(["case", "MiB", *columns.values()], lines)


def reduce_table(records: Sequence[Record]) -> str:
    rows = max(int(record["rows"]) for record in records)
    workloads = list(dict.fromkeys(record["workload"] for record in records))
    ways: dict[tuple[str, str], Record] = {}
    for record in records:
        if int(record["rows"]) == rows:
            cell = figure(float(record["gb_per_s"])) if record["check"] == "ok" else record["check"]
            ways.setdefault((record["way"], record["transfers"]), {})[record["workload"]] = cell
    lines = ([*way, *(cells.get(name, "") for name in workloads)] for way, cells in ways.items())
    return paragraphs(
        f"GB/s of input, at {rows:,} rows.", markdown(["way", "transfers", *workloads], lines)
    )


def scheduling_table(points: Sequence[Record]) -> str:
    """Policies by their geometric mean, which a lost point makes infinite. Later points count."""
    names = list(dict.fromkeys(point["workload"] for point in points))
    times: dict[str, dict[str, float]] = {"(bound)": {}}
    for point in points:
        own = times.setdefault(point["policy"], {})
        own[point["workload"]] = float(point["median_ms"] or "inf")
        if point["bound_ms"]:
            times["(bound)"][point["workload"]] = float(point["bound_ms"])
    means = {policy: math.prod(own.values()) ** (1 / len(names)) for policy, own in times.items()}
    unit = means.get("windrow", 1)
    rows = [
        [
            policy,
            *(figure(times[policy].get(name, math.inf)) for name in names),
            f"{means[policy] / unit:.2f}",
        ]
        for policy in sorted(means, key=means.__getitem__)
    ]
    simulated = points[0]["simulated"] and f", simulated on {points[0]['simulated']}"
    return paragraphs(
        markdown(["policy", *names, "geometric mean"], rows),
        f"Milliseconds with {points[0]['workers']} workers{simulated}. The mean is over windrow's.",
    )


def timings_of(records: Sequence[Record]) -> list[Timing]:
    return list(map(Timing.parse, records))


def timed(tables: Callable[[Sequence[Timing]], str]) -> Callable[[Sequence[Record]], str]:
    return lambda records: tables(timings_of(records))


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    tables: Callable[[Sequence[Record]], str]
    charted_on: str = ""  # the entry of its setup that names the hardware, if it has peers


PARTS = [
    Part("gpu", "Rows on the GPU", timed(gpu_tables), "GPU"),
    Part("one-core", "One core", timed(one_core_tables), "processor"),
    Part("tables", "Tables in memory", timed(rate_table), "processor"),
    Part("features", "Many windows in one query", timed(rate_table), "processor"),
    Part("gpu-kernels", "Kernels on the GPU", timed(copy_table)),
    Part("gpu-tables", "Tables on the GPU", timed(rate_table)),
    Part("panel", "Many short columns", timed(rate_table), "processor"),
    Part("python", "From Python", timed(rate_table)),
    Part("joins", "Window joins", timed(seconds_table)),
    Part("whole-process", "File to file", timed(seconds_table), "processor"),
    Part("group-by", "db-benchmark's groups", timed(seconds_table), "processor"),
    Part("rollbench", "data.table's rolling benchmark", timed(seconds_table)),
    Part("accuracy", "Accuracy", accuracy_table),
    Part("files", "The choice of device", timed(devices_table)),
    Part("ranks", "Several ranks", timed(ranks_table)),
    Part("scheduling", "Scheduling policies", scheduling_table),
    Part("suite", "Beside the hardware's ceilings", suite_table),
    Part("reduce", "Ways to reduce", reduce_table),
]


def against_peers(records: Sequence[Record]) -> list[Comparison]:
    timings = [timing for timing in timings_of(records) if timing.contender != OWN_NARROW]
    return list(filter(None, map(compare, fastest_ways(timings).values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    sections, groups = [], {}
    for part in PARTS:
        path = folder / f"{part.name}.csv"
        if not path.exists() or not (records := read(path)):
            continue
        setup = read(setup_path(path))[0] if setup_path(path).exists() else {}
        described = "; ".join(f"{name}: {value}" for name, value in setup.items())
        sections += [f"## {part.title}", part.tables(records), described and f"({described})"]
        if part.charted_on and (matches := against_peers(records)):
            groups[", ".join(filter(None, [part.title, setup.get(part.charted_on)]))] = matches
    if not sections:
        raise SystemExit(f"{folder} has no results, such as {PARTS[0].name}.csv")
    if groups:
        (folder / "speed.svg").write_text(chart.draw(groups), encoding="utf-8")
        sections.insert(0, "![windrow's speed as a multiple of the fastest peer's](speed.svg)")
    report = folder / "report.md"
    report.write_text(paragraphs("# Benchmark results", *sections) + "\n", encoding="utf-8")
    say(f"wrote {report}")


if __name__ == "__main__":
    main()
