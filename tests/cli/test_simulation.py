"""sweep --machine, on machines whose figures make the right answer plain."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

MEGABYTE = 2**17 * 8
# Sixteen tasks, each with a megabyte of rows and one of results.
QUERY = ["rolling", "-w", 1, "-a", "mean", "--rows", "2^21", "--partition-rows", "2^17"]
ONCE = ["--repeats", 1, "--warm-ups", 0]


@pytest.fixture(autouse=True)
def simulator(windrow):
    if not os.path.exists(f"{windrow.binary}-sim"):
        pytest.skip("needs scripts/setup-simgrid")


def sweep(windrow, *args, **options):
    return windrow.table("sweep", *args, "--csv", "-", **options)


def describe(windrow, on_core, on_gpu, link=1e12):
    """Writes a machine of 8 cores and 4 GPUs, on which a task of QUERY takes so many seconds."""
    windrow("sweep", *QUERY, *ONCE, "--workers", "1+0", "--calibrate", "m.json")
    machine = json.loads(Path("m.json").read_text())
    (kind,) = (task[0] for task in machine["tasks"] if not task[0].startswith("submit"))
    machine["tasks"] = [[kind, "core", 2**17, on_core, 1], [kind, "gpu", 2**17, on_gpu, 1]]
    machine |= {"cores": 8, "gpus": 4, "gpu_bytes": 2**30, "latency": 0, "between_gpus": link}
    machine |= {"to_gpu": link, "from_gpu": link, "both_ways": 2 * link, "host_memory": 8 * link}
    Path("m.json").write_text(json.dumps(machine))
    return [*QUERY, *ONCE, "--machine", "m.json"]


def seconds(table, column="median_ms"):
    return [float(text) / 1e3 for text in table[column]]


def test_workers_share_the_tasks(windrow):
    args = describe(windrow, on_core=3, on_gpu=1)
    table = sweep(windrow, *args, "--workers", "2+0,0+4,3+1", "--policies", "eager,dmda")
    assert seconds(table, "bound_ms") == pytest.approx([24, 24, 4, 4, 8, 8], rel=0.03)
    assert seconds(table)[:4] == pytest.approx([24, 24, 4, 4], rel=0.03)
    assert seconds(table)[5] == pytest.approx(9, rel=0.03)  # whole tasks cannot be shared evenly
    assert set(table["simulated"]) == {"m.json"}
    assert set(table["assumed_percent"]) == {"0"}
    assert set(table["checksum"]) == set(sweep(windrow, *QUERY, *ONCE)["checksum"])


def test_a_slow_link_is_the_limit(windrow):
    args = describe(windrow, on_core=1, on_gpu=1e-6, link=MEGABYTE)
    table = sweep(windrow, *args, "--workers", "0+1", "--policies", "eager")
    assert seconds(table, "bound_ms") == pytest.approx([16], rel=0.03)
    assert 17 <= seconds(table)[0] <= 33
    assert table["to_gpu_MB"] == table["from_gpu_MB"] == ["16.8"]


def test_the_default_policy_uses_four_gpus(windrow):
    args = describe(windrow, on_core=0.5, on_gpu=0.05)
    table = sweep(windrow, *args, "--workers", "0+4")
    assert seconds(table)[0] <= 1.25 * seconds(table, "bound_ms")[0]


def test_everything_that_it_writes_says_that_it_is_simulated(windrow):
    rows = np.zeros(200_000, [("k", "i8"), ("v", "f8")])
    rows["k"] = np.arange(len(rows)) % 100
    np.save("x.npy", rows)
    query = ["rolling", "x.npy", "--by", "k", "-w", 100, "-a", "median", "--machine", "h100x4"]
    files = ["--runs", "r.csv", "--chart", "c.svg", "--trace", "t.json", "--graph", "g.dot"]
    done = windrow.run("sweep", *query, *ONCE, *files)
    assert done.returncode == 0, done.stderr
    assert re.search("simulated.*assumed: ", done.stderr)
    assert all("simulated" in Path(name).read_text().lower() for name in files[1::2])
    assert '"CUDA 3"' in Path("t.json").read_text()


def test_the_machines_of_info_run(windrow):
    names = re.search(r"machines +(.*)", windrow("info"))[1].split()
    assert names == ["h100", "h100x4", "h100x8"]
    query = ["reduce", "-a", "sum", "--rows", "2^22", *ONCE]
    workers = [sweep(windrow, *query, "--machine", name)["workers"] for name in names]
    assert workers == [["15+1"], ["15+4"], ["15+8"]]


def test_a_policy_of_ones_own(windrow, policy_library):
    source = Path(__file__).parents[2] / "examples/own_policy.c"
    env = policy_library(source.read_text(), "SIMGRID_CFLAGS")
    args = [*describe(windrow, on_core=1, on_gpu=1), "--workers", "2+2", "--policies", "newest"]
    table = sweep(windrow, *args, env=env)
    assert seconds(table)[0] == pytest.approx(4, rel=0.3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"windrow_machine": 2}, ["later windrow"]),
        ({"gpus": 17}, ["16 GPUs"]),
        ({"to_gpu": 0}, ["above 0"]),
        ({"cores": "many"}, ["number"]),
    ],
)
def test_a_bad_machine_is_refused(windrow, change, words):
    args = describe(windrow, on_core=1, on_gpu=1)
    Path("m.json").write_text(json.dumps(json.loads(Path("m.json").read_text()) | change))
    windrow.fails(2, ["m.json is no machine", *words], "sweep", *args)
