"""Times rolling windows over rows on the GPU, in windrow and in many ways in PyTorch and CuPy."""

import argparse
import csv
import importlib
import math
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from array_ways import Library, Stage, cumsum_differences, stepped_max, steps, unchanged
from records import save, say
from report import gpu_tables
from timing import Timing, case_name, take_turns

Doubles = NDArray[np.float64]

WIDTH = 1000
REPEATS, BUDGET = 11, 0.05  # for each way: at most so many runs, and seconds
SLOW = 8  # a way that reads every window in full gets this fraction of the rows
SLOWEST = 64  # and one that copies every window gets this, or they would not fit
CASES = [
    *((aggregate, False) for aggregate in ("mean", "max", "std", "median")),
    *((aggregate, True) for aggregate in ("mean", "max", "std")),
]
REFERENCES: dict[str, Stage] = {
    "mean": np.nanmean,
    "max": np.nanmax,
    "std": partial(np.nanstd, ddof=1),
    "median": partial(np.quantile, q=0.5, method="lower"),  # as PyTorch defines it
}


@dataclass(frozen=True)
class Way:
    aggregate: str
    name: str
    run: Stage
    fraction: int = 1


@dataclass(frozen=True)
class Peer:
    name: str
    ways: Callable[[bool], Iterator[Way]]  # for a column with or without missing values
    load: Callable[[Doubles], Any] = unchanged
    unload: Callable[[Any], Doubles] = unchanged
    wait: Callable[[], object] = lambda: None


def cumsum_ways(library: Library, missing: bool, note: str = "") -> Iterator[Way]:
    differences = cumsum_differences(library, WIDTH, missing)
    for aggregate in ("mean", "std"):
        yield Way(aggregate, f"cumsum differences{note}", differences[aggregate])


def doubling(library: Library, note: str = "") -> Way:
    return Way("max", f"doubling{note}", stepped_max(library, WIDTH, 2))


def fused_ways(library: Library, missing: bool, note: str) -> Iterator[Way]:
    yield from cumsum_ways(library, missing, note)
    yield Way("max", f"tenfold steps{note}", stepped_max(library, WIDTH, 10))


def skipping_gaps(way: Way, xp: Any) -> Way:
    """For a maximum that would pass NaN on."""
    return replace(way, run=lambda column: way.run(xp.where(xp.isnan(column), -math.inf, column)))


def pytorch(torch: Any, device: str, compiled: bool) -> Peer:
    library = Library(torch, partial(torch.cumsum, dim=0))
    pools = torch.nn.functional

    def pooled(pool: Stage, column: Any, width: int = WIDTH, **options: int) -> Any:
        return pool(column.view(1, 1, -1), width, stride=1, **options).view(-1)

    def dilated_max(column: Any) -> Any:
        for offsets in steps(WIDTH, 10):  # evenly spaced, as WIDTH is a power of ten
            column = pooled(pools.max_pool1d, column, len(offsets), dilation=offsets[1])
        return column

    def block_max(column: Any) -> Any:
        blocks = column[len(column) % WIDTH :].view(-1, WIDTH)
        prefixes = blocks.cummax(1).values.view(-1)
        suffixes = blocks.flip(1).cummax(1).values.flip(1).view(-1)
        return torch.maximum(suffixes[: 1 - WIDTH], prefixes[WIDTH - 1 :])

    def windows(column: Any) -> Any:
        return column.unfold(0, WIDTH, 1)

    def ways(missing: bool) -> Iterator[Way]:
        yield from cumsum_ways(library, missing)
        yield doubling(library)
        for way in (
            Way("max", "max_pool1d", partial(pooled, pools.max_pool1d), SLOW),
            Way("max", "max_pool1d, dilated", dilated_max),
            Way("max", "cummax of blocks", block_max),
            Way("max", "unfold", lambda column: windows(column).amax(1), SLOW),
        ):
            yield skipping_gaps(way, torch) if missing else way
        if not missing:
            yield Way("mean", "avg_pool1d", partial(pooled, pools.avg_pool1d), SLOW)
            yield Way("std", "unfold", lambda column: windows(column).std(1), SLOW)
            yield Way("median", "unfold", lambda column: windows(column).median(1).values, SLOWEST)
        if compiled:
            for way in fused_ways(library, missing, ", compiled"):
                yield replace(way, run=torch.compile(way.run, dynamic=False))

    return Peer(
        "PyTorch",
        ways,
        lambda values: torch.from_numpy(values).to(device),
        lambda result: result.cpu().numpy(),
        getattr(torch, device).synchronize,
    )


def numpy_like(name: str, library: Library, ndimage: Any) -> Peer:
    def filtered(function: Stage, column: Any) -> Any:
        """Filters centre their windows, so the last ones reach beyond the column."""
        return function(column, WIDTH, mode="constant")[: -((WIDTH - 1) // 2)]

    def ways(missing: bool) -> Iterator[Way]:
        plain = replace(library, fuse=unchanged)
        yield from cumsum_ways(plain, missing)
        yield doubling(plain)
        yield from fused_ways(library, missing, ", fused")
        largest = Way("max", "maximum_filter1d", partial(filtered, ndimage.maximum_filter1d), SLOW)
        yield skipping_gaps(largest, library.xp) if missing else largest
        if not missing:
            yield Way("mean", "uniform_filter1d", partial(filtered, ndimage.uniform_filter1d), SLOW)

    return Peer(name, ways)


def cupy_peers(cupy: Any, ndimage: Any, torch: Any) -> Iterator[Peer]:
    # Its cumsum goes through CUB only when no axis is given.
    library = Library(cupy, cupy.cumsum, cupy.fuse)
    alone = replace(
        numpy_like("CuPy", library, ndimage),
        load=cupy.asarray,
        unload=cupy.asnumpy,
        wait=cupy.cuda.runtime.deviceSynchronize,
    )
    yield alone
    if not torch:
        return

    # CuPy fuses without a long compilation, and PyTorch scans without copying its input first.
    def cumsum(column: Any, dtype: Any = None) -> Any:
        counts = torch.int32 if dtype else None
        return cupy.from_dlpack(torch.cumsum(torch.from_dlpack(column), 0, dtype=counts))

    ways = partial(cumsum_ways, replace(library, cumsum=cumsum), note=", fused")
    yield replace(alone, name="PyTorch + CuPy", ways=ways)


def imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception as error:  # a broken CUDA installation raises others than ImportError
        say(f"skipped {name}: {error}")
        return None


def find_peers(on_cpu: bool, compiled: bool) -> tuple[list[Peer], dict[str, str]]:
    """Those that are installed, and their versions."""
    torch = imported("torch")
    peers = [pytorch(torch, "cpu" if on_cpu else "cuda", compiled)] if torch else []
    modules = {"PyTorch": torch}
    if ndimage := imported("scipy.ndimage" if on_cpu else "cupyx.scipy.ndimage"):
        if on_cpu:
            modules["NumPy"] = np
            peers.append(numpy_like("NumPy", Library(np, np.cumsum), ndimage))
        else:
            modules["CuPy"] = imported("cupy")
            peers.extend(cupy_peers(modules["CuPy"], ndimage, torch))
    return peers, {name: str(module.__version__) for name, module in modules.items() if module}


def check(peer: Peer, aggregate: str, result: Any, values: Doubles) -> None:
    """Recomputes about 256 windows, spread from the last one back to the first whole one."""
    rows = min(len(result), len(values) - WIDTH + 1)
    if rows < len(values) - 2 * WIDTH:
        raise ValueError(f"only {rows} results for {len(values)} rows")
    step = max(rows // 256, 1)
    span = (rows - 1) // step * step + 1
    windows = np.lib.stride_tricks.sliding_window_view(values, WIDTH)[-span::step]
    expected = REFERENCES[aggregate](windows, axis=1)
    error = np.max(np.abs(peer.unload(result[-span::step]) / expected - 1))
    if not error <= (1e-6 if aggregate in ("mean", "std") else 0):
        raise ValueError(f"wrong results, with a relative error of {error:.1e}")


def time_way(peer: Peer, way: Way, column: Any, values: Doubles, case: str) -> Timing:
    rows = min(max(len(values) // way.fraction, 4 * WIDTH), len(values))

    def run() -> Any:
        result = way.run(column[:rows])
        peer.wait()
        return result

    check(peer, way.aggregate, run(), values[:rows])  # also compiles, and fills the memory pool
    seconds = take_turns({way.name: run}, REPEATS, BUDGET)[way.name]
    return Timing(case, peer.name, seconds, rows, way.name)


def time_peers(peers: list[Peer], rows: int) -> Iterator[Timing]:
    random = np.random.default_rng(1)
    values = random.random(rows)
    for missing in (False, True):
        if missing:
            values[random.integers(rows, size=rows // 100)] = np.nan
        for peer in peers:
            try:
                column, ways = peer.load(values), list(peer.ways(missing))
            except Exception as error:
                say(f"skipped {peer.name}: {error!r:.300}")
                continue
            for way in ways:
                case = case_name(way.aggregate, WIDTH, missing)
                try:
                    yield time_way(peer, way, column, values, case)
                except Exception as error:
                    say(f"skipped {peer.name}'s {way.name} for {case}: {error!r:.300}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("--rows", type=int, default=2**27)
    parser.add_argument("--compile", action="store_true", help="add torch.compile's ways")
    parser.add_argument(
        "--cpu", action="store_true", help="try the ways on the CPU, with NumPy and SciPy for CuPy"
    )
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    place = "cores" if arguments.cpu else "resident"
    cases = {
        f"{place}:{aggregate}:w={WIDTH}{':missing' * missing}": case_name(aggregate, WIDTH, missing)
        for aggregate, missing in CASES
    }
    command = [arguments.windrow, "bench", *cases, "--size", str(8 * arguments.rows), "--csv", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bench:
        # Importing takes seconds on one core, and does not touch the GPU.
        peers, versions = find_peers(arguments.cpu, arguments.compile)
        measured = {row["case"]: row for row in csv.DictReader(bench.communicate()[0].splitlines())}
    if bench.returncode != 0 or not measured.keys() >= cases.keys():
        raise SystemExit(f"{' '.join(command)} did not measure every case")
    timings = [
        Timing(case, "windrow", float(measured[name]["ms"]) / 1e3, arguments.rows)
        for name, case in cases.items()
    ]
    timings += time_peers(peers, arguments.rows)
    print(gpu_tables(timings))
    save(arguments.csv, list(map(asdict, timings)), versions)


if __name__ == "__main__":
    main()
