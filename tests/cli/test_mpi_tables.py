"""windrow-mpi on tables: any format, keys, times in any order, definitions and other tables."""

import gzip
import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SEEDS = int(os.environ.get("MPI_TEST_SEEDS", 16))
FIRST_SEED = int(os.environ.get("MPI_TEST_FIRST_SEED", 0))
SMALL = ["--partition-rows", 4096]


def frame(rows, keys, seed=1, order="time", heavy=0):
    """A share of the rows that is `heavy` has one key. Some keys and values are missing."""
    rng = np.random.default_rng(seed)
    key = rng.integers(0, keys, rows) * (rng.random(rows) >= heavy)
    seconds = np.cumsum(rng.integers(0, 20, rows) + (rng.random(rows) < 1e-3) * 5000)
    table = pd.DataFrame(
        {
            "t": np.datetime64("2031-01-20T07:11:13") + seconds.astype("m8[s]"),
            "k": pd.Series(np.char.add("k", key.astype(str))).mask(key == 7),
            "g": key % 3,
            "x": np.where(rng.random(rows) < 0.02, np.nan, rng.normal(size=rows).round(5) * 1e3),
            "n": rng.integers(-1000, 10**6, rows),
            "w": rng.choice(["GET", "PUT", 'a "b",\nc'], rows),
        }
    )
    if order == "key":
        return table.sort_values("k", kind="stable")
    return table.iloc[
        {"time": slice(None), "newest": slice(None, None, -1)}.get(order, rng.permutation(rows))
    ]


def save(table, name, request=None):
    if name.endswith((".parquet", ".arrow", ".arrows")):
        pa = request.getfixturevalue("pyarrow")
        columns = pa.table(
            {
                c: pa.array(
                    table[c].tolist() if table[c].dtype == object else table[c].values,
                    from_pandas=True,
                )
                for c in table
            }
        )
        if name.endswith(".parquet"):
            pa.parquet.write_table(columns, name, row_group_size=len(table) // 7 + 1)
        else:
            with (pa.ipc.new_file if name.endswith("w") else pa.ipc.new_stream)(
                name, columns.schema
            ) as to:
                to.write_table(columns, max_chunksize=len(table) // 2 + 1)
    elif name.endswith(".jsonl"):
        table.to_json(name, orient="records", lines=True, date_format="iso", date_unit="s")
    elif name.endswith(".npy"):
        np.save(
            name,
            table.fillna({"k": ""}).to_records(index=False, column_dtypes={"k": "U8", "w": "U8"}),
        )
    else:
        table.to_csv(name, index=False)
    return name


def random_query(rng):
    keys = rng.choice(["k", "k", "g", "k,g", "b", ""])
    timed = rng.random() < 0.7
    over_time = timed and rng.random() < 0.7
    width = rng.choice(["1min", "3h", "2d"] if over_time else [1, 7, 300, 9000, "all"])
    shape = rng.choice(["rolling", "rolling", "bucket", "bucket", "reduce"])
    query = [shape, *["--time", "t"] * timed, *["--by", keys] * bool(keys)]
    query += ["-e", "b=if(n>900000, w, 'low')"] * (keys == "b")
    if shape == "rolling":
        query += ["-w", width, "--min-count", 1]
        query += rng.choice(
            [[], [], ["--center"], ["--closed", "left"], ["--stride", 3], ["--keep"]]
        )
        query += ["--expire", "4h"] * (timed and "--stride" not in query and rng.random() < 0.15)
    elif shape == "bucket" and over_time:
        query += rng.choice(
            [["--gap", "20min"], ["--every", "1d", "--fill"], ["--every", "6h", "-w", width]]
        )
    elif shape == "bucket":
        query += ["--every", rng.choice([10, 700]), "-w", width]
    lists = [
        "count,sum,mean",
        "std,max,last",
        "argmin,min",
        "median",
        "prod,first",
        "ewma:9,corr:n",
    ]
    definitions = ["v=sum(x*n)/sum(n); r=count()", "u=distinct(w); f=first(w)", "a=argmax(x)"]
    definitions += ["d=mean(x-lag(x))", "s=sum(n*n)", "m=max_by(t, x)"]
    if rng.random() < 0.5:
        query += ["-c", "x,n", "-a", rng.choice(lists)]
        query += rng.choice([[], [], ["-a", "q=mean(x)", "--having", "q>0"]])
    else:
        query += ["-a", rng.choice(definitions) + "; q=mean(x)"]
        query += rng.choice(
            [[], ["--then", "z=q*2", "--having", "z>0"]]
            + [["--then", "z=mean(q) over 3"]] * (shape != "reduce")
        )
    return query + rng.choice([[], [], ["--where", "w!='PUT' and n>5"]])


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_random_queries(same_on, request, seed):
    rng = random.Random(seed)
    order = rng.choice(["time", "time", "time", "key", "newest", "any"])
    rows, keys = rng.choice([(40, 9), (9000, 500), (60_000, 2), (90_000, 3000)])
    table = frame(rows, keys, seed, order, heavy=rng.choice([0, 0.7]))
    kind = rng.choice(
        ["csv", "csv", "jsonl", "npy", "parquet", "parquet", "arrow", "arrows", "csv.gz"]
    )
    Path("in").mkdir()
    for i, piece in enumerate(np.array_split(np.arange(rows), rng.choice([1, 1, 2, 11]))):
        save(table.iloc[piece], f"in/{i}.{kind}", request)
    outputs = ["out.csv", "out.csv", "--to tsv", "out.npy", "out.jsonl", "out.json", "out.csv.zst"]
    output = rng.choice(outputs + ["out.parquet", "out.arrow"] * 2 * (kind in ("parquet", "arrow")))
    limits = rng.choice([[], SMALL, ["--memory", "12M"]])
    same_on(rng.choice([2, 3, 5]), *random_query(rng), "in", *limits, output=output)


@pytest.mark.parametrize("keys", [["--by", "k"], []])
@pytest.mark.parametrize("order", ["time", "any"])
def test_windows_at_another_tables_times(same_on, keys, order):
    save(frame(30_000, 40, 1, order, heavy=0.5), "in.csv")
    save(frame(9000, 50, 2, order)[["k", "t", "n"]].rename(columns={"n": "own"}), "at.jsonl")
    query = ["-a", "gap=own-last(n) over inf; row=argmax(x) over 2h", "--having", "gap>0"]
    same_on(3, "rolling", "in.csv", "--at", "at.jsonl", "--time", "t", *keys, *query, *SMALL)


@pytest.mark.parametrize("query", ["reduce", "reduce --by k", "rolling -w 2", "bucket --every 2"])
@pytest.mark.parametrize(
    "text", ["k,x\n", "k,x\na,1", "k,x\r\na,1\r\nb,2\r\n", "k,x\ra,1\rb,2\ra,5\r"]
)
def test_hardly_any_rows(same_on, query, text):
    Path("in.csv").write_bytes(text.encode())
    same_on(3, *query.split(), "in.csv", "-c", "x", "-a", "count,sum")


NUMBERS = "".join(f"k{i % 5},{i}\n" for i in range(3000))
WALL = pd.date_range("2031-10-25", periods=3000, freq="min", tz="Europe/Paris").tz_localize(None)


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (f"k,x\n{NUMBERS}k1,0.5\n", "", 0),
        ("k;x\n" + "a;1,250\n" * 3000 + "a;0,5\n", "", 0),
        ("k,x\n" + '"' + "a,1\n" * 3000 + '",2\n' + "b,3\n" * 99, "", 0),
        ("k,x\n" + '"' + "a,1\n" * 3000 + '",2\n' + "b,3\n" * 99, "--bad-rows skip", 0),
        (f"k,x\n{NUMBERS}k1,1e30\n", "--bad-rows missing", 0),
        (f"A title\n\nk,x\n{NUMBERS}Total,4498500\nSource: a test\n", "", 0),
        (f"k,x\n{NUMBERS}", "--footer 2500", 0),
        (f"k,x\n{NUMBERS}k1,oops\n{NUMBERS}k2,1,2\n", "", 1),
        (f"k,x\n{NUMBERS}k1,oops\n{NUMBERS}k2,1,2\nk0,1\n", "--bad-rows skip", 0),
        (f"c,k,x\n{NUMBERS.replace('k', 'p,k')}Subtotal,k1,4498500\np,k1,5\n", "", 1),
        (f"c,k,x\n{NUMBERS.replace('k', 'p,k')},k1,4498500\n", "", 1),
        (f"k,x\n{NUMBERS}k1,{2**62}\n{NUMBERS}", "-e y=x*x", 1),
        (f"k,x\n{NUMBERS}k1,{2**62}\n{NUMBERS}", "--where x*x>5", 1),
        ("t,k,x\n" + "".join(f"{t},a,1\n" for t in WALL), "--time t --tz Europe/Paris", 0),
        (
            "t,k,x\n" + "".join(f"{t},a,1\n" for t in WALL[1500:1740]),
            "--time t --tz Europe/Paris",
            0,
        ),
        ("t,k,x\n" + "".join(f"{t},a,1\n" for t in WALL[:1590]), "--time t --tz Europe/Paris", 1),
    ],
    ids=lambda value: "text" if "\n" in str(value) else None,
)
def test_text_is_read_as_one_process_reads_it(same_on, text, options, status):
    Path("in.csv").write_text(text)
    query = ["rolling", "in.csv", "--by", "k", "-c", "x", "-w", 2, "-a", "sum", *options.split()]
    for count in (2, 5):
        same_on(count, *query, status=status)


def test_a_folder_of_unlike_files(same_on):
    for day in range(12):
        Path(f"in/day={day}").mkdir(parents=True)
        text = f"k,x\n{NUMBERS}" if day != 9 else "x;k\n0,5;k1\n"
        Path(f"in/day={day}/a.csv.gz").write_bytes(gzip.compress(text.encode()))
    same_on(3, "reduce", "in", "--by", "day,k", "-c", "x", "-a", "sum", "--where", "day!=4")


def test_a_bad_cell_of_a_typed_file_has_its_row(same_on, request):
    table = frame(5000, 9).astype({"t": str})
    table.loc[4321, "t"] = "soon"
    for name in ("in.parquet", "in.arrow"):
        same_on(
            3, "reduce", save(table, name, request), "--time", "t", "-c", "x", "-a", "sum", status=1
        )


@pytest.mark.parametrize("memory", [[], ["--memory", "4M"]])
def test_arrows_own_columns_reach_one_file(same_on, pyarrow, memory):
    rows = np.arange(60_000)
    columns = {"k": pyarrow.array((rows % 9).astype(str)).dictionary_encode(), "x": rows / 7}
    columns["l"] = pyarrow.array([[i, None] for i in range(len(rows))])
    pyarrow.parquet.write_table(pyarrow.table(columns), "in.parquet", row_group_size=5000)
    query = ["rolling", "in.parquet", "--by", "k", "-c", "x", "-w", 5, "-a", "sum", "--keep"]
    same_on(3, *query, *memory, output="out.parquet")


def test_a_plot_has_the_results_of_all_ranks(windrow, ranks):
    query = [
        "rolling",
        save(frame(9000, 3), "in.csv"),
        "--by",
        "k",
        "-c",
        "n",
        "-w",
        99,
        "-a",
        "mean",
    ]
    assert ranks(3)(*query, "--plot", "all.svg") == windrow(*query, "--plot", "one.svg")
    assert Path("all.svg").read_text() == Path("one.svg").read_text()
    assert ranks(2)(*query, "--plot", "-") == windrow(*query, "--plot", "-")


@pytest.mark.parametrize("query", ["rolling -w 1h", "bucket --every 1h"])
def test_the_parts_of_a_folder_are_the_output_in_order(windrow, ranks, query):
    args = [
        *query.split(),
        save(frame(9000, 300), "in.csv"),
        "--time",
        "t",
        "--by",
        "k",
        "-c",
        "x",
        "-a",
        "sum",
    ]
    header, *lines = windrow(*args).splitlines()
    for count in (5, 3):  # the second replaces the first
        ranks(count)(*args, "-o", "out/")
        parts = [path.read_text().splitlines() for path in sorted(Path("out").iterdir())]
        assert [part[0] for part in parts] == [header] * count
        assert [line for part in parts for line in part[1:]] == lines
        assert min(map(len, parts)) > len(lines) / count / 2
    assert sorted(os.listdir()) == ["in.csv", "out"]


def test_a_folder_takes_its_format_from_its_name_and_replaces_only_parts(windrow, ranks, pyarrow):
    args = ["reduce", save(frame(9000, 300), "in.csv"), "--by", "k", "-c", "n", "-a", "sum"]
    ranks(2)(*args, "-o", "out.parquet/")
    assert sorted(os.listdir("out.parquet")) == ["part-00000.parquet", "part-00001.parquet"]
    again = ["reduce", "out.parquet", "-c", "n_sum", "-a", "sum"]
    assert (
        windrow(*again).split()[1] == windrow("reduce", "in.csv", "-c", "n", "-a", "sum").split()[1]
    )
    ranks(2).fails(2, ["holds an input"], *again, "-o", "out.parquet/")
    ranks(2).fails(
        2, ["lose out.parquet/s.json"], *args, "-o", "out.parquet", "--stats", "out.parquet/s.json"
    )
    Path("out.parquet/notes.txt").write_text("mine")
    ranks(2).fails(2, ["lose notes.txt"], *args, "-o", "out.parquet")
    assert len(os.listdir("out.parquet")) == 3


@pytest.mark.parametrize(
    ("query", "heavy", "most_bytes"),
    [
        (["reduce", "-c", "x", "-a", "sum,std"], 0, 0.6),
        (["reduce", "-a", "v=sum(x*n)/sum(n); r=count()", "--where", "n>5"], 0, 2),
        (["bucket", "--time", "t", "--every", "1mo", "-c", "x", "-a", "mean"], 0, 2),
        (["rolling", "--time", "t", "-w", "1d", "-c", "x", "-a", "mean,p90"], 0.98, 2),
        (["rolling", "-w", "all", "-c", "x", "-a", "sum"], 0.98, 1),
    ],
)
def test_common_keys_stay_where_they_are_read(same_on, query, heavy, most_bytes):
    """A row that travels takes 17 bytes or more."""
    rows = 600_000
    save(
        frame(rows, 4 if heavy == 0 else 900, heavy=heavy).drop(columns="w").assign(w=""), "in.npy"
    )
    stats = same_on(3, *query, "in.npy", "--by", "k", output="out.npy")
    assert stats["bytes_transferred"]["between_ranks"] < most_bytes * rows


def test_each_rank_keeps_to_its_memory(windrow, ranks):
    rows = np.zeros(12_000_000, [("k", "i8"), ("x", "f8")])
    rows["k"], rows["x"] = np.arange(len(rows)) * 7919 % 5003, 1
    np.save("in.npy", rows)
    query = ["rolling", "in.npy", "--by", "k", "-w", 20, "--min-count", 1, "-a", "sum"]
    measured = ranks(2, "sh", "-c", 'exec /usr/bin/time -o peak.$$ -f %M "$@"', "sh")
    measured(*query, "--memory", "32M", "--device", "cpu", "-o", "out.npy")
    assert np.array_equal(
        np.load("out.npy")["x_sum"], np.minimum(np.arange(len(rows)) // 5003 + 1, 20)
    )
    if not windrow.is_sanitized():
        assert all(int(path.read_text()) < 80 << 10 for path in Path().glob("peak.*"))


def test_keys_on_gpus(windrow, ranks, gpu):
    save(frame(200_000, 500, heavy=0.6), "in.npy")
    query = [
        "rolling",
        "in.npy",
        "--by",
        "k",
        "--time",
        "t",
        "-w",
        "1h",
        "-c",
        "x",
        "-a",
        "std,median",
    ]
    done = ranks(3).run(*query, "--device", "cuda", "--stats", "-")
    assert done.stdout == windrow.bytes(*query, "--device", "cpu"), done.stderr
    assert dict(line.split(None, 1) for line in done.stderr.splitlines())["tasks.cpu"] == "0"
