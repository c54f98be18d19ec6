"""Keeps a part's results in a CSV file, and what they were measured on in another beside it.

As a command, it writes the second for results that came from another program.
"""

import argparse
import contextlib
import csv
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

Record = dict[str, str]


def say(message: str) -> None:
    print(f"windrow: {message}", file=sys.stderr, flush=True)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table that is also aligned as plain text."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def read(path: Path) -> list[Record]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)


def setup_path(results: Path) -> Path:
    return results.with_suffix(".setup.csv")


def hardware() -> Record:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    found = {
        "processor": model[1] if model else platform.machine(),
        "cores used": str(len(os.sched_getaffinity(0))),
        "memory": f"{memory / 2**30:.0f} GiB",
    }
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        listed = subprocess.run(query, capture_output=True, text=True)
        if listed.returncode == 0:
            found["GPU"] = " and ".join(listed.stdout.splitlines())
    return found


def versions(packages: Iterable[str]) -> Record:
    """Of those that are installed."""
    found = {}
    for package in packages:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def write_setup(results: Path, software: Record) -> None:
    write(setup_path(results), [hardware() | software])


def save(path: Path | None, records: Sequence[Mapping[str, object]], software: Record) -> None:
    if path and records:
        write(path, records)
        write_setup(path, software)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the CSV file of the results")
    arguments = parser.parse_args()
    write_setup(arguments.results, {})


if __name__ == "__main__":
    main()
