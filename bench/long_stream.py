"""Feeds windrow a long stream whose keys come and go, with bad lines, wrong clocks and late rows,
and reads its results slowly. Checks that every row is accounted for, and shows the memory."""

import argparse
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import numpy as np
import numpy.typing as npt

SECOND_ROWS = 5000
NEW_KEYS = 50  # each second; a key lives for a minute
BLOCK_SECONDS = 200
BLOCK_ROWS = SECOND_ROWS * BLOCK_SECONDS
LINE = b"0000000000,k0000000000,1.5\n"
# What follows each block, and how many of those rows must be counted as what.
FAULTS = b"Traceback (most recent call last):\n%d,k,timeout\n9000000000,k,1\n0,k,1\n"
LOSSES = {"bad rows": 2, "rows whose time is far ahead": 1, "late rows": 1}
QUERY = "bucket --time t --time-unit s --by k --every 1min -c v -a count,sum"
TOLERANCE = "--bad-rows skip --late drop --memory 64M"


def digits(numbers: npt.NDArray[np.int64]) -> npt.NDArray[np.uint8]:
    return (numbers[:, None] // 10 ** np.arange(9, -1, -1) % 10 + ord("0")).astype(np.uint8)


def feed(pipe: IO[bytes], process: int, blocks: int) -> list[float]:
    """Returns the resident megabytes after each tenth."""
    seconds = np.arange(BLOCK_ROWS) // SECOND_ROWS
    keys = seconds * NEW_KEYS + np.random.default_rng(7).integers(60 * NEW_KEYS, size=BLOCK_ROWS)
    lines = np.tile(np.frombuffer(LINE, np.uint8), (BLOCK_ROWS, 1))
    resident = []
    with pipe:
        pipe.write(b"t,k,v\n")
        for block in range(blocks):
            start = 1 + block * BLOCK_SECONDS
            times = digits(start + np.arange(BLOCK_SECONDS))
            lines.reshape(BLOCK_SECONDS, SECOND_ROWS, -1)[:, :, :10] = times[:, None]
            names = digits(start * NEW_KEYS + np.arange(keys.max() + 1))
            lines[:, 12:22] = names.view("V10")[keys].view(np.uint8)
            pipe.write(lines[:-9].tobytes() + FAULTS % start + lines[-9:].tobytes())
            if (block + 1) * 10 // blocks > block * 10 // blocks:
                status = Path(f"/proc/{process}/status").read_text()
                resident.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6)
    return resident


def count_slowly(pipe: IO[bytes]) -> int:
    """Stops for a second after every 50 MB."""
    rows = 0
    pipe.readline()
    while lines := pipe.readlines(50_000_000):
        rows += sum(int(line.rsplit(b",", 2)[1]) for line in lines)
        time.sleep(1)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the executable")
    parser.add_argument("--rows", type=int, default=10**9)
    options, more = parser.parse_known_args()
    blocks = max(options.rows // BLOCK_ROWS, 2)
    command = [options.windrow, *QUERY.split(), *TOLERANCE.split(), *more]
    start = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
        ) as process,
        ThreadPoolExecutor() as threads,
    ):
        assert process.stdin and process.stdout
        resident = threads.submit(feed, process.stdin, process.pid, blocks)
        counted = count_slowly(process.stdout)
        errors.seek(0)
        told = errors.read()
    print(f"{counted:,} rows in results, in {time.perf_counter() - start:.0f} s")
    print("resident MB after each tenth:", *(f"{size:.0f}" for size in resident.result()))
    print(*(line for line in told.splitlines() if "line" not in line), sep="\n")
    missed = [what for what, each in LOSSES.items() if f" {each * blocks} {what}" not in told]
    if process.returncode != 0 or counted != blocks * BLOCK_ROWS or missed:
        raise SystemExit("some rows are not accounted for")


if __name__ == "__main__":
    main()
