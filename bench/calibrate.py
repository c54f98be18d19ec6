"""Times the tasks of common queries on this machine, and describes it for `sweep --machine`.

With `--source` it writes the description as windrow's sources hold it.
"""

import argparse
import re
import tempfile
from pathlib import Path

from scheduling import sweep, workloads

SIZES = ["--partition-rows", "2^14,2^17,2^20,2^22", "--rows", "2^26"]
WINDOWS = [["reduce"], ["rolling", "-w", "100"], ["rolling", "-w", "1000"]]
AGGREGATES = ["sum", "mean", "std", "max", "median"]


def limits(windrow: str) -> dict[str, float]:
    """What StarPU's measure of the bus does not tell, in bytes a second."""
    copy = "rolling -w 1 -a mean --rows 2^27 --partition-rows 2^22 --workers 0+1"
    (link,) = sweep(windrow, copy.split())
    (memory,) = sweep(windrow, ["reduce", "-a", "sum", "--rows", "2^28"])
    return {
        "both_ways": 2e9 * float(link["gb_per_s"]),
        "host_memory": 1e9 * float(memory["gb_per_s"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("machine", type=Path, help="the .json file; one that exists is added to")
    parser.add_argument("--source", type=Path, help="such as src/lab/simulation/h100.inc")
    arguments = parser.parse_args()

    into = ["--calibrate", str(arguments.machine), "--repeats", "3"]
    with tempfile.TemporaryDirectory() as folder:
        for query in workloads(Path(folder), 1).values():
            sweep(arguments.windrow, [*query, *into])
    into[-1] = "1"
    for window in WINDOWS:
        for aggregate in AGGREGATES[: -1 if window == ["reduce"] else None]:
            sweep(arguments.windrow, [*window, "-a", aggregate, *SIZES, *into])

    text = arguments.machine.read_text()
    if '"gpus": 0' not in text:
        for name, value in [*limits(arguments.windrow).items(), ("assumed", '""')]:
            text = re.sub(f'"{name}": .*,', f'"{name}": {value},', text)
        arguments.machine.write_text(text)
    if arguments.source:
        arguments.source.write_text(f'R"json({text})json"\n')


if __name__ == "__main__":
    main()
