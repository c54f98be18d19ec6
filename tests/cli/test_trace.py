"""--trace: Perfetto files and Gantt charts."""

import itertools
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

ROLLING = ["rolling", "x.npy", "-w", 3, "-a", "sum", "--partition-rows", 4096]

LINKS = ["host to CUDA 0", "CUDA 0 to host"]


@pytest.fixture(autouse=True)
def rows(windrow):
    np.save("x.npy", np.arange(20 * 4096))


def threads_of(path):
    """The slices of each named thread, which must not overlap."""
    events = json.loads(Path(path).read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    threads = {name: [] for name in names.values()}
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], e["dur"])):
        assert event["ts"] >= 0
        threads[names[event["tid"]]].append(event)
    for slices in threads.values():
        for before, after in itertools.pairwise(slices):
            assert before["ts"] + before["dur"] <= after["ts"] + 1e-4
    return threads


def texts_of(path, tag):
    return [element.text for element in ElementTree.parse(path).findall(f".//{{*}}{tag}")]


@pytest.mark.parametrize("policy", ["windrow", "dmda", "peager", "pheft"])
def test_perfetto_has_every_task_on_each_of_its_workers(windrow, policy):
    env = {"STARPU_SCHED": policy, "STARPU_NCPU": "4", "STARPU_NCUDA": "0"}
    assert windrow(*ROLLING, "--trace", "t.json", env=env) == windrow(*ROLLING)
    threads = threads_of("t.json")
    assert list(threads) == ["CPU 0", "CPU 1", "CPU 2", "CPU 3", "caller"]
    counts = Counter()
    for event in itertools.chain(*threads.values()):
        counts[event["name"]] += 1 / event["args"]["workers"]
    assert counts["evaluate"] == pytest.approx(20)
    assert {"read", "format", "wait for data", "calling thread"} <= set(counts)


def test_every_stage_of_a_table_is_a_task(windrow):
    rows = np.zeros(100_000, [("k", "i8"), ("v", "f8")])
    rows["k"] = np.arange(len(rows)) % 1000
    np.save("x.npy", rows)
    windrow("rolling", "x.npy", "--by", "k", "-w", 5, "-a", "sum", "--trace", "t.json")
    names = {event["name"] for event in itertools.chain(*threads_of("t.json").values())}
    assert {"group", "order", "bounds", "segments", "place"} <= names


def test_a_gpu_waits_on_a_thread_of_its_own(windrow, gpu):
    windrow(*ROLLING, "--device", "cuda", "--trace", "t.json", env={"STARPU_NCUDA": "1"})
    threads = threads_of("t.json")
    assert [event["name"] for event in threads["CUDA 0"]] == ["evaluate"] * 20
    assert {event["name"] for event in threads["CUDA 0 waits"]} == {"wait for data"}
    moved = {name: sum(event["args"]["bytes"] for event in threads[name]) for name in LINKS}
    assert min(moved.values()) >= 20 * 4096 * 8, moved


def graph_of(path):
    """The tasks' attributes, and for each task those that it waits for, however indirectly."""
    text = Path(path).read_text()
    tasks = {
        name: dict(re.findall(r'(\w+)="?([^",]*)', attributes))
        for name, attributes in re.findall(r"^  (t\d+) \[(.*)\];", text, re.M)
    }
    before = defaultdict(set)
    for earlier, later in re.findall(r"(\w+) -> (\w+);", text):
        before[later] |= {earlier} | before[earlier]
    return tasks, {name: before[name] & tasks.keys() for name in tasks}


def test_the_graph_has_each_task_with_what_it_waits_for(windrow):
    args = ["reduce", "x.npy", "-a", "sum", "--partition-rows", 4096]
    assert windrow(*args, "--graph", "g.dot") == windrow(*args)
    tasks, before = graph_of("g.dot")
    named = defaultdict(set)
    for name, task in tasks.items():
        named[task["codelet"].removeprefix("windrow_")].add(name)
        assert float(task["microseconds"]) > 0
    assert len(named["summarise"]) >= 18
    assert all(int(tasks[name]["bytes"]) >= 4096 * 8 for name in named["summarise"])
    assert all(before[name] & named["read"] for name in named["summarise"])
    (last,) = named["evaluate"]
    assert named["summarise"] <= before[last]


def test_gantt_has_a_lane_for_idle_workers_too(windrow):
    env = {"STARPU_NCPU": "4", "STARPU_NCUDA": "0"}
    windrow("reduce", "-a", "sum", "--trace", "t.SVG", stdin="x\n1\n2\n", env=env)
    wanted = {"CPU 0", "CPU 3", "parse", "evaluate", "waiting for data", "milliseconds"}
    assert wanted <= set(texts_of("t.SVG", "text"))
    assert any(tip.startswith("evaluate: ") for tip in texts_of("t.SVG", "title"))


def test_gantt_joins_the_bars_of_many_tasks(windrow):
    args = [
        "sweep",
        "rolling",
        "-w",
        2,
        "--stride",
        4096,
        "-a",
        "max",
        "-c",
        ",".join("1234"),
        "--type",
        "i32",
    ]
    args += ["--column-count", 4, "--rows", 1500 * 4096, "--partition-rows", 4096]
    windrow(*args, "--workers", "1+0", "--warm-ups", 0, "--repeats", 1, "--trace", "t.svg")
    assert any(text.startswith("6000 tasks") for text in texts_of("t.svg", "text"))
    tips = [tip for tip in texts_of("t.svg", "title") if not tip.startswith("waiting")]
    assert len(tips) <= 4002
    tips = [tip for tip in tips if "calling thread" not in tip]
    callbacks = sum(int(tip.split()[0]) if "mostly" in tip else 1 for tip in tips) - 6000
    assert 0 <= callbacks < 1000  # only slow ones show


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--trace", "t.txt"], [".json", ".svg", "t.txt"]),
        (["--trace", "-"], [".json"]),
        (["--graph", "g.txt"], [".dot", "g.txt"]),
        (["--trace", "t.json", "--stats", "./t.json"], ["--stats and --trace"]),
        (["--trace", "t.svg", "-o", "t.svg", "--to", "csv"], ["-o and --trace"]),
    ],
)
def test_bad_names_are_refused_before_any_input(windrow, args, words):
    windrow.fails(2, words, "reduce", "absent.csv", "-a", "sum", *args)


def test_a_failed_run_keeps_the_old_trace(windrow):
    windrow("reduce", "-a", "sum", "--trace", "t.json", stdin="1\n")
    old = Path("t.json").read_text()
    np.save("x.npy", np.full(3, 2**62))
    windrow.fails(1, ["overflow"], *ROLLING, "--trace", "t.json")
    assert Path("t.json").read_text() == old
