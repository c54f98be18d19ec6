"""sweep: its points, its checksums, its files and what it refuses."""

import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

ONCE = ["--repeats", 1, "--warm-ups", 0]
SAMPLE = ["--rows", 50_003, "--type", "i32", "--pattern", "walk", "--seed", 7, "--missing", 0.01]
PLAIN_QUERIES = [
    ["reduce", "-a", "sum,var"],
    ["reduce", "-e", "r=c1*c2", "-a", "max"],
    ["rolling", "-w", 100, "--min-count", 99, "-a", "sum,median"],
    ["bucket", "--every", 999, "-w", 20_000, "-c", "c2", "-a", "mean"],
]


def sweep(windrow, *args, **options):
    return windrow.table("sweep", *args, "--csv", "-", **options)


def checksum(windrow, *args, **options):
    """The one that all points have."""
    lists = ["--workers", "2+0", "--partition-rows", "auto,4096"]
    (only,) = set(sweep(windrow, *args, *lists, *ONCE, **options)["checksum"])
    return only


def test_every_combination_is_measured(windrow):
    lists = ["--workers", "1+0,2+0", "--policies", "windrow,lws", "--partition-rows", "2^12,5000"]
    table = sweep(windrow, "rolling", "-w", 3, "-a", "sum", "--rows", "2^15", *lists)
    assert list(zip(table["workers"], table["policy"], table["partition"], strict=True)) == list(
        itertools.product(["1+0", "2+0"], ["windrow", "lws"], ["4096", "8192"])
    )
    assert table["cpu_tasks"] == ["8", "4"] * 4
    assert set(table["cuda_tasks"]) == {"0"}
    assert set(table["to_gpu_MB"] + table["from_gpu_MB"]) == {"0.0"}
    least, median, most = (np.array(table[f"{x}_ms"], float) for x in ("min", "median", "max"))
    assert all((least <= median) & (median <= most))


def test_every_listed_policy_survives_in_one_process(windrow):
    policies = re.search(r"policies +(.*)", windrow("info", env={"STARPU_NCUDA": "0"}))[1].split()
    args = ["reduce", "-a", "sum", "--rows", 20_000, "--partition-rows", 4096, *ONCE]
    assert sweep(windrow, *args, "--policies", "all", "--workers", "2+0")["policy"] == policies


def test_defaults_follow_the_environment(windrow):
    env = {"STARPU_SCHED": "eager", "STARPU_NCPU": "3", "STARPU_NCUDA": "0"}
    table = sweep(windrow, "reduce", "-a", "sum", "--rows", 10, *ONCE, env=env)
    assert (table["policy"], table["workers"]) == (["eager"], ["3+0"])


def test_models_are_calibrated_first(windrow):
    args = ["reduce", "-a", "sum", "--rows", "2^14", "--partition-rows", 4096, "--workers", "1+0"]
    args += ["--policies", "lws,dmda", "--repeats", 1]
    env = {"STARPU_PERF_MODEL_DIR": "models", "STARPU_HISTORY_MAX_ERROR": "1000000"}
    assert sweep(windrow, *args, "--warm-ups", 0, env=env)["calibrated"] == ["unused", "no"]
    assert sweep(windrow, *args, env=env)["calibrated"] == ["unused", "yes"]


@pytest.mark.parametrize(
    "query",
    [*PLAIN_QUERIES, ["rolling", "-w", 5, "-c", "c1", "-a", "max", "--then", "d=c1_max-c2"]]
    + [["reduce", "--by", "c1", "-a", "count"]],
)
def test_generated_rows_are_those_of_generate(windrow, query):
    windrow("generate", *SAMPLE, "--columns", 2, "-o", "x.csv")
    generated = checksum(windrow, *query, *SAMPLE, "--column-count", 2)
    assert generated == checksum(windrow, *query, "x.csv")


def test_checksum_sees_values_their_order_and_gaps(windrow):
    texts = ["1\n2\n0\n", "2\n1\n0\n", "1\n2\n1\n", "1\n2\nNA\n", "1\n2\n"]
    args = ["rolling", "-", "-w", 1, "-a", "sum"]
    assert len({checksum(windrow, *args, stdin="x\n" + text) for text in texts}) == len(texts)


@pytest.mark.parametrize(
    "query", [["rolling", "-w", "1min"], ["bucket", "--every", "1h"], ["bucket", "--gap", "9s"]]
)
def test_keys_and_times_in_any_order(windrow, query):
    times = np.random.default_rng(1).permutation(30_000)
    rows = "".join(f"{t},k{t % 7},{t % 11}\n" for t in times)
    args = [*query, "x.csv", "--time", "t", "--time-unit", "s", "--by", "k", "-a", "sum"]
    Path("x.csv").write_text("t,k,x\n" + rows)
    first = checksum(windrow, *args)
    Path("x.csv").write_text("t,k,x\n" + rows.replace("k3", "k9"))
    assert checksum(windrow, *args) == first  # resident keys have no names
    Path("x.csv").write_text("t,k,x\n" + rows.replace("k3", "k4"))
    assert checksum(windrow, *args) != first


def test_table_csv_and_chart(windrow):
    np.savetxt("x.csv", np.eye(2), delimiter=",", header="a,b<&", comments="")
    args = ["sweep", "reduce", "x.csv", "-a", "cov:b<&", "--policies", "lws,ws", "--workers", "1+0"]
    table = windrow(*args, "--csv", "s.csv", "--chart", "s.svg")
    assert [line.split() for line in table.splitlines()] == [
        line.split(",") for line in Path("s.csv").read_text().splitlines()
    ]
    texts = {element.text for element in ElementTree.parse("s.svg").findall(".//{*}text")}
    assert {"lws", "ws", "host data, 1 CPU + 0 CUDA"} <= texts
    assert "reduce -a cov:b<&: 2 rows of 2 columns" in texts


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--policies", "lws,fastest"], ["'fastest'", "dmda"]),
        (["--policies", "lws,"], ["empty name"]),
        (["--workers", "4"], ["15+1", "'4'"]),
        (["--workers", "x+0"], ["--workers", "'x'"]),
        (["--workers", "0+0"], ["no worker"]),
        (["--workers", "9999+0"], ["at most"]),
        (["--partition-rows", "auto,0"], ["--partition-rows", "at least 1"]),
        (["--repeats", 0], ["--repeats"]),
        (["--data", "disk"], ["host, resident"]),
        (["--data", "resident", "--workers", "cpu"], ["resident", "GPU"]),
        (["--rows", 5], ["--rows", "FILE"]),
        (["--chart", "c.png"], [".svg", "c.png"]),
        (["--trace", "t.txt"], [".json", "t.txt"]),
        (["--chart", "c.svg", "--trace", "c.svg"], ["--chart and --trace"]),
        (["--csv", "absent.csv"], ["the input and --csv"]),
        (["--stats", "-"], ["windrow sweep reduce --help"]),
    ],
)
def test_mistakes_are_refused_before_loading(windrow, args, words):
    windrow.fails(2, words, "sweep", "reduce", "absent.csv", "-a", "sum", *args)


def test_other_refusals(windrow):
    query = ["sweep", "rolling", "-w", 2, "-a", "sum"]
    windrow.fails(2, ["reduce, rolling or bucket"], "sweep")
    windrow.fails(2, ["'price'", "--column-count"], *query, "-c", "price")
    windrow.fails(2, ["--time needs a FILE"], *query, "--time", "value")
    windrow.fails(1, ["no CUDA GPU"], *query, "--workers", "1+1", env={"STARPU_NCUDA": "0"})
    windrow.fails(1, ["all rows of", "--memory"], *query, "--rows", "2^50")
    windrow.fails(1, ["results", "--memory"], *query, "--rows", 100_000, "--memory", "1M")
    np.save("x.npy", np.zeros(0))
    windrow.fails(1, ["no rows"], *query, "x.npy")


@pytest.mark.parametrize("query", PLAIN_QUERIES)
def test_gpus_agree_with_the_cores(windrow, gpu, query):
    lists = ["--workers", "2+0,0+1,2+1", "--data", "host,resident", "--partition-rows", "auto,8192"]
    table = sweep(windrow, *query, *SAMPLE, "--column-count", 2, *lists, *ONCE)
    assert table["data"].count("resident") == 4
    assert len(set(table["checksum"])) == 1


def test_only_host_data_crosses_the_bus(windrow, gpu):
    args = ["rolling", "-w", 1, "-a", "mean", "--rows", "1e6", "--workers", "0+1"]
    table = sweep(windrow, *args, "--data", "host,resident", "--repeats", 3)
    assert table["cpu_tasks"] == ["0", "0"]
    assert table["to_gpu_MB"] == table["from_gpu_MB"] == ["8.0", "0.0"]


@pytest.mark.parametrize(
    "query",
    [
        ["reduce", "--by", "symbol", "--then", "r=price_median/2"],
        ["rolling", "--by", "symbol", "--time", "ts", "-w", "5min"],
        ["bucket", "--by", "symbol", "--time", "ts", "--gap", "30s"],
    ],
)
def test_a_resident_table_stays_on_the_gpu(windrow, gpu, query):
    trades = Path(__file__).parents[2] / "examples/trades.csv"
    lists = ["--workers", "2+1", "--data", "host,resident", *ONCE]
    table = sweep(windrow, *query, trades, "-c", "price", "-a", "std,median", *lists)
    assert len(set(table["checksum"])) == 1
    assert table["cpu_tasks"][1] == "0"
    assert table["cuda_tasks"][1] != "0"
