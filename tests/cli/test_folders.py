"""Folders, the columns that paths give, and what --where leaves unread."""

import datetime as dt
import gzip
import random
import resource
from pathlib import Path

import pandas as pd
import pytest


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_which_files_count_and_their_order(windrow):
    put(
        {f"in/{name}": f"v\n{i}\n" for i, name in enumerate(["2/a.csv", "10/a9.csv", "10/a10.csv"])}
    )
    put({"in/10/b.csv.1.gz": gzip.compress(b"v\n3\n"), "in/empty.csv": "", "in/_SUCCESS": "x"})
    put({"in/.git/a.csv": "v\n9\n", "in/_tmp/a.csv": "v\n9\n", "in/a.csv.bak": "v\n9\n"})
    put({"in/meta.json": '{"v":9}', "in/README.md": "v\n9\n"})
    done = windrow.run("rolling", "in", "--file-column", "f", "--keep", "-a", "w=v")
    assert done.stdout.decode().split() == [
        *["v,f,w", "0,in/2/a.csv,0", "1,in/10/a9.csv,1"],
        *["2,in/10/a10.csv,2", "3,in/10/b.csv.1.gz,3"],
    ]
    assert "in/meta.json and 2 more" in done.stderr
    windrow.fails(2, ["--file-column"], "reduce", "in/2", "--file-column", "v", "-a", "sum")
    windrow.fails(2, ["would replace"], "reduce", "in/2", "-a", "sum", "-o", "in/2/a.csv")


def test_partitions_are_columns(windrow):
    put({"in/day=2031-05-14/n=2/a.csv": "v\n1\n", "in/day=2031-05-16/n=10/a.csv": "v\n2\n"})
    put({"in/day=2031-05-16/a.csv": "v\n4\n"})
    assert windrow("reduce", "in", "-a", "sum") == "v_sum\n7\n"
    assert windrow("reduce", "in", "-a", "s=sum(v*n)") == "s\n22\n"
    assert windrow("reduce", "in", "--by", "n", "-a", "c=count()") == "n,c\n2,1\n,1\n10,1\n"
    days = windrow.table("bucket", "in", "--time", "day", "--every", "1d", "--fill", "-a", "sum")
    assert days["v_sum"] == ["1", "", "6"]
    # A file that is named keeps its columns, unless the query asks for more.
    file = "in/day=2031-05-14/n=2/a.csv"
    assert windrow("rolling", file, "--keep", "-a", "w=v") == "v,w\n1,1\n"
    assert windrow("rolling", file, "-a", "w=n") == "w\n2\n"


def test_a_column_of_the_file_hides_its_folder(windrow):
    put({"in/x=1/a.csv": "x,v\n1.5,1\n", "in/x=2/a.csv": "x,v\n2.5,2\n"})
    assert windrow("reduce", "in", "--where", "x>2", "-a", "s=sum(x)") == "s\n2.5\n"


def test_the_first_file_decides_whose_column_it_is(windrow):
    put({"in/s=a/1.jsonl": '{"v":1}\n', "in/s=b/1.jsonl": '{"v":2,"s":"a"}\n'})
    for query in (["-a", "sum"], ["-a", "sum", "-c", "v"]):
        assert windrow("reduce", "in", "--by", "s", *query) == "s,v_sum\na,1\nb,2\n"
        for where in ("s=='a'", "s=='a' or v<0"):
            assert windrow("reduce", "in", "--where", where, *query) == "v_sum\n1\n"


def test_thousands_of_files_need_few_descriptors(windrow):
    chance = random.Random(1)
    parts = [
        "".join(f"{chance.choice('abc')},{chance.random():.3f}\n" for _ in range(count))
        for count in [chance.choice([0, 1, 30]) if i % 700 else 150_000 for i in range(1500)]
    ]
    put({f"in/{i}.csv": "k,v\n" + part for i, part in enumerate(parts)})
    query = ["rolling", "--by", "k", "-w", 20, "-a", "sum"]
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    assert windrow(*query, "in", **few) == windrow(*query, stdin="k,v\n" + "".join(parts))
    put({"in/777.csv": "k,v\na,1\nb,2,3\nc,4\n", "in/999.csv": "k\n"})
    windrow.fails(1, ["in/777.csv line 3"], *query, "in")


FIRST = "day;k_1;v\n2031-05-14;a;1\n2031-05-15;b;2\n"


@pytest.mark.parametrize(
    "later",
    [
        "v;day;k_1\n4;2031-05-16;a\n",
        "day;k_1;v\n2031-05-16;a;4,5\n",
        "day;k_1;v\n2031-05-16;a;-4\n",
        "day;k_1;v\n2031-05-16 08:00:00.000000001;a;4\n",
        "day;k_1;v\n2031-05-16 08:00;a;4\n",
        "day;k_1;v\n16.05.2031;a;4\n",
        "day;k_1;v\n;;kWh\n2031-05-16;a;4\n",
        "day;k_1;v\n2031-05-16;a;4\n2031-05-16;b;5\nTotal;;9\n",
        '{"day":"2031-05-16","k_1":"a","v":4.5}\n',
    ],
)
def test_a_small_file_that_is_unlike_the_first(windrow, later):
    last = f"day;k_1;v\n2031-05-17;c;{2**63}\n"
    blanks = "\n" * 30_000  # which are too many for a small file, with so little memory
    put({"in/1.csv": FIRST, "in/2.csv": FIRST, "in/3.csv": later, "in/4.csv": last})
    put({f"large/{i}.csv": Path(f"in/{i}.csv").read_text() + blanks for i in range(1, 5)})
    query = ["rolling", "--time", "day", "--by", "k_1", "-w", 1, "-a", "max"]
    want = windrow(*query, "large", "--memory", "4M")
    assert windrow(*query, "in") == want
    windrow(*query, "in", "-o", "out.csv")
    assert Path("out.csv").read_text() == want


def test_a_small_parquet_file_that_is_unlike_the_first(windrow, pyarrow):
    Path("in").mkdir()
    for i, table in enumerate([{"v": [1], "w": [0]}, {"w": [9], "v": [2]}, {"v": [0.5], "w": [0]}]):
        pyarrow.parquet.write_table(pyarrow.table(table), f"in/{i}.parquet")
    windrow("reduce", "in", "-a", "sum", "-o", "out.csv")
    assert Path("out.csv").read_text() == "v_sum,w_sum\n3.5,9\n"


def sample_frame():
    chance = random.Random(3)
    start = dt.datetime(2031, 3, 28, tzinfo=dt.UTC)
    frame = pd.DataFrame({"ts": [start + dt.timedelta(minutes=20 * i) for i in range(400)]})
    frame["day"] = frame.ts.dt.strftime("%Y-%m-%d")
    frame["site"] = [chance.choice(["north", "a/b=c d", "é", None]) for _ in frame.index]
    frame["level"] = frame.index // 150 * 5 - 5
    frame["name"] = [f"n{i // 30:02}" for i in frame.index]
    frame["v"] = [chance.choice([None, i / 4]) for i in frame.index]
    return frame


FILTERS = [
    *["site=='north'", "site!='north'", "site in ('é', 'a/b=c d')", "site not in ('é')"],
    *["contains(site, '/')", "not starts_with(site, 'n')", "is_missing(site)", "site=='nowhere'"],
    *["level>0", "level>=0", "0>level", "level==-5", "not level<=0", "level!=0", "level>v"],
    *["day=='2031-03-29'", "day>='2031-03-30'", "day<'2031-03-30'", "day>'2031-03-29T12:00'"],
    *["ts<'2031-03-29T00:00:00Z'", "ts>='2031-03-30T03:20'", "ts<='2031-03-29T01:00+01:00'"],
    *["v>50", "v<=12.25", "not v>50", "v!=3", "name=='n03'", "name!='n03'", "site=='name'"],
    *["level>0 or v<9", "not (level>0 and v>80)", "not (site=='north' or v>20)"],
]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_dataset_of_pyarrow_gives_the_results_of_its_rows(windrow, pyarrow, kind):
    frame = sample_frame()
    frame.to_csv("all.csv", index=False)
    pyarrow.dataset.write_dataset(
        pyarrow.Table.from_pandas(frame),
        "lake",
        format=kind,
        partitioning=["day", "site", "level"],
        partitioning_flavor="hive",
        max_rows_per_group=5,
    )
    pyarrow.parquet.write_table(pyarrow.Table.from_pandas(frame), "all.parquet", row_group_size=9)
    query = ["bucket", "--time", "ts", "--by", "site", "--every", "6h", "--tz", "Europe/Berlin"]
    query += ["-a", "n=count(); s=sum(v); l=max(level)"]
    for where in FILTERS:
        want, *got = (
            sorted(windrow(*query, "--where", where, path).split("\n"))
            for path in ["all.csv", "lake", *["all.parquet"] * (kind == "parquet")]
        )
        assert got == [want] * len(got), where


def test_partitions_that_cannot_match_are_not_read(windrow):
    put({f"in/day=2031-05-{day}/a.csv": b"\0\1\2" for day in (13, 15)})
    put({"in/day=2031-05-14/a.csv": "v\n1\n"})
    query = ["reduce", "in", "-c", "v", "--where", "day>'2031-05-13' and day<'2031-05-15' and v>0"]
    assert windrow(*query, "-a", "sum") == "v_sum\n1\n"
    # These count the rows of the whole input.
    windrow.fails(1, ["not text"], *query, "-a", "argmax")


@pytest.mark.parametrize("where", ["v>=90", "t>='1970-01-01T00:01:30'", "k=='k9'"])
def test_row_groups_that_cannot_match_are_not_read(windrow, pyarrow, where):
    times = pyarrow.array([None if i == 95 else i for i in range(100)], pyarrow.timestamp("s"))
    table = pyarrow.table({"v": range(100), "t": times, "k": [f"k{i // 10}" for i in range(100)]})
    pyarrow.parquet.write_table(table, "in.parquet", row_group_size=10)
    data = bytearray(Path("in.parquet").read_bytes())
    data[4:40] = b"\xff" * 36
    Path("in.parquet").write_bytes(data)
    query = ["reduce", "in.parquet", "-a", "m=min(v)"]
    windrow.fails(1, ["damaged"], *query)
    assert windrow(*query, "--where", where) == "m\n90\n"
    windrow.fails(1, ["row 96"], *query, "--where", where, "--time", "t")
