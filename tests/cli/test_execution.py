"""Devices, policies, partitions and instruction sets never change the bytes; reports on them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

EVERYTHING = "count,sum,mean,min,max,var,std,first,last,argmin,argmax"
QUERIES = [
    ["rolling", "-w", 100, "--min-count", 1],
    ["rolling", "-w", 70_001, "--min-count", 1, "--center", "--precise"],
    ["bucket", "--every", 999, "-w", 20_000],
    ["reduce"],
]


@pytest.fixture
def query(windrow, request):
    windrow("generate", "--rows", 200_003, "--pattern", "normal", "--missing", 0.01, "-o", "x.npy")
    return [*request.param, "x.npy", "-a", EVERYTHING, "--to", "npy"]


def stats(windrow, *args, **options):
    windrow.bytes(*args, "--stats", "stats.json", **options)
    return json.loads(Path("stats.json").read_text())


@pytest.mark.parametrize("query", QUERIES, indirect=True)
def test_same_bytes_on_the_cpu(windrow, query):
    want = windrow.bytes(*query)
    targets = re.search(r"available: (.*)\)", windrow("info", env={"STARPU_NCUDA": "0"}))[1].split(
        ", "
    )
    settings = [{"WINDROW_SIMD": target} for target in targets]
    settings += [
        {"STARPU_SCHED": policy} for policy in ("windrow", "lws", "eager", "dmda", "random")
    ]
    settings += [{"STARPU_NCPU": count} for count in "13"]
    for i, env in enumerate(settings):
        assert (
            windrow.bytes(*query, "--device", "cpu", "--partition-rows", 4096 * (i + 1), env=env)
            == want
        )


@pytest.mark.parametrize("policy", ["peager", "pheft"])
def test_parallel_codelets_give_the_same_bytes(windrow, policy):
    rows = np.zeros(150_001, [("x", float), ("k", int)])
    rows["x"] = np.random.default_rng(3).normal(size=len(rows))
    rows["k"] = np.arange(len(rows)) % 37
    np.save("x.npy", rows)
    env = {"STARPU_SCHED": policy, "STARPU_NCPU": "4", "HWLOC_SYNTHETIC": "core:4 pu:1"}
    for query in (
        ["rolling", "-w", 70_001, "--min-count", 1, "-c", "x", "-a", "mean,std,argmax"],
        ["rolling", "-w", 99, "-e", "y=x*k", "-a", "sum,median"],
        ["rolling", "-w", 99, "--by", "k", "-a", "std,p10"],
        ["bucket", "--every", 7, "-a", "mean"],
    ):
        args = [*query, "x.npy", "--to", "npy", "--device", "cpu", "--partition-rows", 2**15]
        assert windrow.bytes(*args, env=env) == windrow.bytes(*args)


def test_a_library_of_policies_must_load(windrow):
    env = {"STARPU_SCHED_LIB": "./none.so", "STARPU_SCHED": "mine"}
    windrow.fails(2, ["STARPU_SCHED_LIB", "none.so"], "reduce", "-a", "sum", stdin="1\n", env=env)


@pytest.mark.parametrize("query", QUERIES, indirect=True)
def test_same_bytes_on_a_gpu(windrow, gpu, query):
    want = windrow.bytes(*query, "--device", "cpu")
    assert windrow.bytes(*query, "--device", "cuda") == want
    assert windrow.bytes(*query, "--device", "all", "--partition-rows", 4096) == want
    assert windrow.bytes(*query, env={"STARPU_NCPU": "0", "STARPU_SCHED": "dmda"}) == want


def test_a_window_of_many_tiles_inside_one_task_on_a_gpu(windrow, gpu):
    windrow("generate", "--rows", 2_000_003, "--missing", 0.01, "-o", "x.npy")
    args = ["rolling", "x.npy", "-w", 600_001, "--min-count", 1, "-a", "mean,max", "--to", "npy"]
    want = windrow.bytes(*args, "--device", "cpu")
    assert windrow.bytes(*args, "--device", "cuda", "--partition-rows", "2^21") == want


def test_tasks_are_cut_to_fit_a_small_gpu(windrow, gpu):
    windrow("generate", "--rows", 4_000_000, "-o", "x.npy")
    args = ["rolling", "x.npy", "-w", 1000, "-a", "median", "--to", "npy"]
    want = windrow.bytes(*args, "--device", "cpu")
    assert windrow.bytes(*args, "--device", "cuda", env={"STARPU_LIMIT_CUDA_MEM": "32"}) == want


def test_a_task_too_large_for_the_gpu_runs_on_the_cores_or_says_so(windrow, gpu):
    windrow("generate", "--rows", 2_000_000, "-o", "x.npy")
    args = ["rolling", "x.npy", "-w", "all", "-a", "median", "--to", "npy"]
    small = {"STARPU_LIMIT_CUDA_MEM": "32"}
    want = windrow.bytes(*args, "--device", "cpu")
    assert windrow.bytes(*args, "--device", "all", env=small) == want
    windrow.fails(1, ["a GPU that has 32 MiB"], *args, "--device", "cuda", "-o", "y.npy", env=small)


def test_f32_ones_add_up_exactly_on_a_gpu(windrow, gpu):
    windrow("generate", "--rows", "2^28", "--type", "f32", "--pattern", "ones", "-o", "x.bin")
    args = ["reduce", "x.bin", "--type", "f32", "-a", "sum", "--device", "cuda"]
    assert windrow(*args, "--stats", "stats.json") == "value_sum\n268435456\n"
    report = json.loads(Path("stats.json").read_text())
    assert report["tasks"]["cpu"] == 0
    assert report["bytes_transferred"]["to_gpu"] >= 2**30
    Path("x.bin").unlink()


def test_every_listed_policy_runs(windrow):
    np.save("x.npy", np.arange(20_000))
    Path("k.csv").write_text("k,x\na,1\nb,2\na,3\n")
    env = {"STARPU_NCUDA": "0"}
    policies = re.search(r"policies +(.*)", windrow("info", env=env))[1].split()
    assert {"windrow", "lws", "dmda", "pheft"} <= set(policies)
    for policy in policies:
        args = ["reduce", "x.npy", "-a", "sum", "--partition-rows", 4096]
        assert windrow(*args, env=env | {"STARPU_SCHED": policy}) == "value_sum\n199990000\n"
        keyed = windrow(
            "reduce", "k.csv", "--by", "k", "-a", "sum", env=env | {"STARPU_SCHED": policy}
        )
        assert keyed == "k,x_sum\na,4\nb,2\n"


def test_stats(windrow):
    np.save("x.npy", np.arange(5 * 8192))
    args = ["rolling", "x.npy", "-w", 3, "-a", "sum", "--partition-rows", 5000, "--device", "cpu"]
    report = stats(windrow, *args, env={"STARPU_SCHED": "eager", "STARPU_NCPU": "3"})
    assert (report["rows"], report["policy"], report["partition_rows"]) == (5 * 8192, "eager", 8192)
    assert report["tasks"] == {"cpu": 5, "cuda": 0}
    assert report["workers"] == {"cpu": 3, "cuda": 0}
    assert report["seconds"]["kernels"] > 0
    assert report["seconds"]["total"] > report["seconds"]["startup"] > 0
    assert re.search(r"^tasks.cpu +5$", windrow.run(*args, "--stats", "-").stderr, re.MULTILINE)


def test_performance_models_calibrate(windrow):
    np.save("x.npy", np.arange(50 * 4096))
    args = ["rolling", "x.npy", "-w", 1, "-a", "sum", "--partition-rows", 4096, "--device", "cpu"]
    env = {
        "STARPU_SCHED": "dmda",
        "STARPU_PERF_MODEL_DIR": "models",
        "STARPU_HISTORY_MAX_ERROR": "1000000",
    }
    assert stats(windrow, *args, env=env)["calibration"] == "calibrating"
    assert stats(windrow, *args, env=env)["calibration"] == "calibrated"


def test_info(windrow):
    text = windrow("info", env={"STARPU_NCPU": "3", "STARPU_NCUDA": "0", "STARPU_SCHED": "ws"})
    for pattern in (
        r"StarPU +1\.\d",
        r"topology .*cores \d",
        r"workers +3 CPU, 0 CUDA",
        r"policy +ws",
        "SIMD",
    ):
        assert re.search(pattern, text)


def test_info_warns_when_starpu_cannot_use_all_cores(windrow):
    done = windrow.run(
        "info", env={"HWLOC_SYNTHETIC": "core:300 pu:1", "STARPU_NCPU": "1", "STARPU_NCUDA": "0"}
    )
    usable = int(re.search(r"usable cores +(\d+)", done.stdout.decode())[1])
    if usable < 300:
        pytest.skip("a CPU quota hides the pretended cores")
    assert re.search(r"warning: this StarPU can use only \d+ of the 300 cores", done.stderr)


@pytest.mark.parametrize("pattern", ["uniform", "normal", "walk", "ones", "ramp"])
def test_generate(windrow, pattern):
    args = ["generate", "--rows", 300_000, "--columns", 2, "--pattern", pattern, "--missing", 0.25]
    windrow(*args, "-o", "x.npy")
    assert (
        windrow.bytes(*args, "--to", "npy", env={"STARPU_NCPU": "1"}) == Path("x.npy").read_bytes()
    )
    assert windrow.bytes(*args, "--to", "npy", "--seed", 2) != Path("x.npy").read_bytes()
    column = np.load("x.npy")["c2"]
    assert np.isnan(column).mean() == pytest.approx(0.25, abs=0.01)
    mean = {"uniform": 0.5, "normal": 0, "walk": 100, "ones": 1, "ramp": 150_000}[pattern]
    assert np.nanmean(column) == pytest.approx(
        mean, rel=0.01, abs=50 if pattern == "walk" else 0.01
    )
