"""Times the whole process on a large NPY file, with --device auto and with each fixed choice."""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

from records import save, say
from report import devices_table
from timing import Timing, take_turns

MIB = 2**20
QUERIES = {
    "reduce": ["reduce", "-a", "sum,min,max"],
    "rolling median to NPY": ["rolling", "-w", "1000", "-a", "median"],
}


def generate(path: Path, mebibytes: int) -> None:
    """f64 values that are uniform in [1, 2), and repeat after 64 MiB."""
    block = bytearray(random.Random(1).randbytes(min(mebibytes, 64) * MIB))
    block[7::8] = b"\x3f" * (len(block) // 8)
    block[6::8] = block[6::8].translate(bytes(byte | 0xF0 for byte in range(256)))
    size = mebibytes * MIB
    header = str({"descr": "<f8", "fortran_order": False, "shape": (size // 8,)}).ljust(117) + "\n"
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode())
        for start in range(0, size, len(block)):
            file.write(memoryview(block)[: size - start])
        file.flush()
        os.fsync(file.fileno())  # or the first runs would compete with the writing


def excerpts(path: Path) -> list[bytes]:
    """Pages from all over a file, the last one among them."""
    last = max(path.stat().st_size - 4096, 0)
    with path.open("rb") as file:
        return [os.pread(file.fileno(), 4096, last * i // 1023) for i in range(1024)]


def race(command: list[str], output: Path, devices: list[str], repeats: int) -> dict[str, float]:
    expected: list[bytes] = []

    def check(device: str, _: object) -> None:
        found = excerpts(output)
        output.unlink()  # or the next run would pay for that
        if not expected:
            expected.extend(found)
        if found != expected:
            raise SystemExit(f"--device {device} changes the output of {' '.join(command)}")

    runs = {
        device: partial(subprocess.check_call, [*command, "-o", str(output), "--device", device])
        for device in devices
    }
    return take_turns(runs, repeats, after=check)


def measure(windrow: str, folder: Path, mebibytes: int, repeats: int) -> Iterator[Timing]:
    devices = ["auto", "cpu"]
    if " 0 CUDA" in subprocess.check_output([windrow, "info"], text=True):
        say("skipped --device cuda and all: windrow finds no GPU")
    else:
        devices += ["cuda", "all"]
    room = shutil.disk_usage(folder).free // MIB // 3  # for the input, the output, and others
    if mebibytes > room:
        say(f"the disk has room for an input of only {room} MiB")
        mebibytes = room
    source = folder / "input.npy"
    generate(source, mebibytes)
    for name, query in QUERIES.items():
        times = race([windrow, *query, str(source)], folder / "output.npy", devices, repeats)
        for device, seconds in times.items():
            yield Timing(f"{name}, {mebibytes} MiB", device, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("--mib", type=int, default=4096, help="the size of the input")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scratch", help="the folder for the files; default: the temporary one")
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        timings = list(measure(arguments.windrow, Path(folder), arguments.mib, arguments.repeats))
    print(devices_table(timings))
    save(arguments.csv, list(map(asdict, timings)), {})


if __name__ == "__main__":
    main()
