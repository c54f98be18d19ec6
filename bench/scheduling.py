"""Compares scheduling policies on five workloads, on this machine or on a simulated one.

`windrow sweep` does the timing, and checks that all policies give the same results.
"""

import argparse
import csv
import subprocess
import tempfile
from pathlib import Path

from records import Record, save, say, versions
from report import scheduling_table
from tables import save_table

KEYS = 1000


def workloads(folder: Path, shrink: int) -> dict[str, list[str]]:
    """Each takes 15 to 100 ms on 16 cores and an H100, unless it is `shrink` times smaller."""
    table = folder / "table.npy"
    save_table(table, 2**24 // shrink, KEYS)
    total = f"reduce -a sum --type u32 --rows {2**29 // shrink}"
    median = f"rolling -w 1000 -a median --type f64 --rows {2**26 // shrink}"
    keyed = "rolling -w 5min -a mean -c v --by k --time t --time-unit us"
    return {
        "sum": total.split(),
        "rolling mean": f"rolling -w 1000 -a mean --rows {2**27 // shrink}".split(),
        "median": median.split(),
        "keyed time window": [*keyed.split(), str(table)],
        "mix": [*median.split(), "--also", total],
    }


def sweep(windrow: str, arguments: list[str]) -> list[Record]:
    """A point that fails is in the table, and says so."""
    say(f"sweep {' '.join(arguments)}")
    command = [windrow, "sweep", *arguments, "--csv", "-"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    if not output:
        raise SystemExit("the sweep failed")
    return list(csv.DictReader(output.splitlines()))


def measure(windrow: str, name: str, arguments: list[str]) -> list[Record]:
    kept = (
        "workers",
        "simulated",
        "policy",
        "median_ms",
        "bound_ms",
        "rank",
        "tied_with",
        "status",
    )
    return [
        {"workload": name} | {column: point.get(column, "") for column in kept}
        for point in sweep(windrow, arguments)
    ]


def finalists(points: list[Record], name: str, count: int) -> list[str]:
    """windrow, and the best of the others: on this workload, and on all."""
    own: dict[str, float] = {}
    overall: dict[str, float] = {}
    for point in points:
        policy, time = point["policy"], float(point["median_ms"] or "inf")
        if policy != "windrow":
            overall[policy] = overall.get(policy, 1) * time
            own |= {policy: time} if point["workload"] == name else {}
    best = [sorted(times, key=times.__getitem__)[:count] for times in (own, overall)]
    return list(dict.fromkeys(["windrow", *best[0], *best[1]]))


def compare(arguments: argparse.Namespace, more: list[str], folder: Path) -> list[Record]:
    """The best of many noisy figures is too good, so finalists are timed afresh."""
    queries = {
        name: [*query, *more]
        for name, query in workloads(folder, arguments.shrink).items()
        if name in (arguments.only or [name])
    }
    heat = ["--policies", arguments.policies, *(["--repeats", "1"] if arguments.finalists else [])]
    points = [
        point
        for name, query in queries.items()
        for point in measure(arguments.windrow, name, [*query, *heat])
    ]
    finals: list[Record] = []
    for name, query in queries.items() if arguments.finalists else []:
        policies = ",".join(finalists(points, name, arguments.finalists))
        finals += measure(
            arguments.windrow, name, [*query, "--policies", policies, "--repeats", "11"]
        )
    return points + finals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the sweeps.")
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("--policies", default="all")
    parser.add_argument("--finalists", type=int, default=0, help="after one run of each policy")
    parser.add_argument("--only", nargs="+", help="workloads")
    parser.add_argument("--shrink", type=int, default=1, help="divides the rows")
    parser.add_argument("--csv", type=Path)
    arguments, more = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as folder:
        points = compare(arguments, more, Path(folder))
    print(scheduling_table(points))
    save(arguments.csv, points, versions(["NumPy"]))


if __name__ == "__main__":
    main()
