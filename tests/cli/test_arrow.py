"""Parquet and Arrow files: pyarrow writes what windrow reads, and reads what it writes."""

import datetime as dt
import io
import os
import shutil
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from conftest import Windrow

sys.path.append(str(Path(__file__).parents[2] / ".deps/arrow"))
try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    pa = pq = None

COPY = ["rolling", "-w", 1, "-a", "last"]
KEEP = ["rolling", "-w", 1, "-a", "count", "-c", "v", "--keep"]
FORMATS = ["parquet", "arrow", "arrows"]


@pytest.fixture(scope="module")
def has_arrow():
    return "with Apache Arrow" in Windrow()("info")


@pytest.fixture
def arrow(has_arrow, windrow):
    if not has_arrow or pa is None:
        pytest.skip("needs a build with Arrow, and pyarrow: run scripts/setup-arrow")
    return windrow


def save(table, kind, rows=None, compression=None, **options):
    """Writes x.<kind>, with `rows` rows in each group."""
    table, path = pa.table(table), f"x.{kind}"
    if kind == "parquet":
        pq.write_table(table, path, rows, compression=compression or "none", **options)
    else:
        new = pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as to:
            to.write_table(table, rows)
    return path


def load(data, kind):
    if kind == "parquet":
        return pq.ParquetFile(io.BytesIO(data)).read()
    table = (pa.ipc.open_file if kind == "arrow" else pa.ipc.open_stream)(data).read_all()
    table.validate(full=True)
    return table


def test_a_build_without_arrow_says_how_to_get_it(windrow):
    alone = shutil.copy(windrow.binary, ".")
    Path("a.dat").write_bytes(b"PAR1\x15\x04")
    Path("b.csv").write_text("PAR1\n1\n")

    def run(*args):
        return subprocess.run([alone, *args], capture_output=True, text=True, check=False)

    for args in (["a.dat"], ["b.csv", "-o", "y.arrow"]):
        done = run("reduce", "-a", "sum", *args)
        assert done.returncode == 1
        assert args[-1] in done.stderr and "scripts/setup-arrow" in done.stderr
    assert "scripts/setup-arrow" in run("info").stdout
    assert run("reduce", "-a", "sum", "b.csv").stdout == "PAR1_sum\n1\n"


def test_other_runs_do_not_load_arrow(arrow):
    path = save({"v": [1]}, "parquet")
    debug = {"LD_DEBUG": "files"}
    assert "libarrow" in arrow.run("reduce", path, "-a", "sum", env=debug).stderr
    assert "libarrow" not in arrow.run("reduce", "-a", "sum", stdin="1\n", env=debug).stderr


@pytest.mark.parametrize("kind", FORMATS)
def test_text_and_timestamps_are_values_in_a_query(arrow, kind):
    times = pa.array([0, 90_000, 30_000], pa.timestamp("ms", "Asia/Tokyo"))
    path = save({"t": times, "word": ["a", "b", None]}, kind, 2)
    found = arrow.table("reduce", path, "-a", "m=max(t); s=m-min(t); w=max_by(word, t)")
    assert found == {"m": ["1970-01-01T09:01:30+09:00"], "s": ["90"], "w": ["b"]}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_numeric_type(arrow, kind):
    columns, want = {}, {}

    def add(array, printed):
        columns[f"c{len(columns)}"] = array
        want[f"c{len(want)}_last"] = printed

    for name in [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]:
        low, high = int(np.iinfo(name).min), int(np.iinfo(name).max)
        add(pa.array([low, None, high], name), [str(low), "", str(high)])
    for name in ("float16", "float32", "float64"):
        add(pa.array(np.array([-1.5, np.nan, np.inf], name)), ["-1.5", "", "inf"])
    add(pa.array([None, 0.1, 2]), ["", "0.1", "2"])
    add(pa.array([True, None, False]), ["1", "", "0"])
    add(pa.array([7, None, 7]).dictionary_encode(), ["7", "", "7"])
    add(pa.array([5, None, -5], pa.duration("ms")), ["5", "", "-5"])
    add(pa.nulls(3), ["", "", ""])
    for decimal, text in [
        (pa.decimal32(9, 3), "-123456.789"),
        (pa.decimal64(18, 0), "-999999999999999999"),
        (pa.decimal128(10, 2), "-0.07"),
        (pa.decimal128(38, 30), "0.1"),
        (pa.decimal256(60, 2), "1e+40"),
    ]:
        add(pa.array([Decimal(text), None, Decimal(0)], decimal), [text, "", "0"])
    columns |= {"list": [[1], None, []], "struct": [{"a": 1, "b": 2}] * 3, "word": list("abc")}
    columns["z"], want["z_last"] = [1, 2, 3], ["1", "2", "3"]
    path = save(columns, kind, 2)
    assert arrow.table(*COPY, path) == want
    assert all(name in arrow.run(*COPY, path).stderr for name in ("'list'", "'struct'", "'word'"))
    arrow.fails(1, ["'list'", "its type is list"], *COPY, path, "-c", "list")


@pytest.mark.parametrize(
    ("kind", "compression", "group"),
    [
        ("parquet", "snappy", 777),
        ("parquet", "zstd", None),
        ("parquet", "gzip", 30_000),
        ("arrow", None, None),
        ("arrow", "lz4", 777),
        ("arrows", "zstd", 30_000),
    ],
)
def test_groups_and_compression_from_files_and_pipes(arrow, kind, compression, group):
    values = np.random.default_rng(1).random(70_001)
    np.save("x.npy", values)
    path = save({"a": np.arange(len(values)), "value": values}, kind, group, compression)
    args = ["rolling", "-w", 100, "-a", "std", "-c", "value", "--to", "npy"]
    want = arrow.bytes(*args, "x.npy")
    assert arrow.bytes(*args, path, "--partition-rows", 4096) == want
    assert arrow.bytes(*args, stdin=Path(path).read_bytes()) == want


@pytest.mark.parametrize("kind", FORMATS)
def test_times_and_text_are_copied(arrow, kind):
    noon = dt.datetime(1969, 7, 20, 12, 0, 1)
    code = uuid.UUID(bytes=bytes(range(120, 136)))
    words = ["a,b", None, "größe"]
    columns = {
        "s": (pa.array([noon, None, noon], pa.timestamp("s")), "1969-07-20T12:00:01"),
        "ms": (pa.array([-1, None, 0], pa.timestamp("ms", "UTC")), "1969-12-31T23:59:59.999Z"),
        "us": (
            pa.array([1, None, 0], pa.timestamp("us", "Asia/Kolkata")),
            "1970-01-01T05:30:00.000001+05:30",
        ),
        "ns": (pa.array([1, None, 0], pa.timestamp("ns")), "1970-01-01T00:00:00.000000001"),
        "d32": (pa.array([noon.date(), None, noon.date()]), "1969-07-20T00:00:00"),
        "d64": (pa.array([noon.date(), None, noon.date()], pa.date64()), "1969-07-20T00:00:00"),
        "clock": (pa.array([noon.time(), None, noon.time()]), "12:00:01.000000"),
        "string": (pa.array(words), "a,b"),
        "large": (pa.array(words, pa.large_string()), "a,b"),
        "view": (pa.array(words, pa.string_view()), "a,b"),
        "coded": (pa.array(words).dictionary_encode(), "a,b"),
        "bytes": (pa.array(["é".encode(), None, b""]), "é"),
        "id": (pa.array([code.bytes, None, bytes(16)], pa.uuid()), str(code)),
        "long": (pa.array([10**30 + 1, None, 0], pa.decimal128(38)), str(10**30 + 1)),
    }
    if kind != "parquet":  # as Polars writes its categories
        codes = pa.array([0, None, 2], "uint32")
        columns["category"] = (pa.DictionaryArray.from_arrays(codes, columns["view"][0]), "a,b")
    path = save({name: array for name, (array, _) in columns.items()} | {"v": [1, 2, 3]}, kind)
    got = arrow.table(*KEEP, path)
    assert {name: got[name][:2] for name in columns} == {
        name: [first, ""] for name, (_, first) in columns.items()
    }
    back = load(arrow.bytes(*KEEP, path, "--to", kind), kind)
    assert back.drop_columns("v_count").equals(load(Path(path).read_bytes(), kind))


@pytest.mark.parametrize("kind", FORMATS)
def test_keyed_time_windows_match_those_of_csv(arrow, kind):
    random = np.random.default_rng(5)
    count = 9000
    seconds = 1_711_800_000 + random.permutation(count) * 37  # across a change of the clocks
    keys = [None if k == 0 else f"k{k}" for k in random.integers(0, 40, count)]
    values = random.integers(-99, 99, count)
    times = pa.array(seconds, pa.timestamp("s", "Europe/Berlin"))
    path = save({"t": times, "k": pa.array(keys).dictionary_encode(), "v": values}, kind, 2500)
    rows = zip(seconds.astype("M8[s]"), keys, values, strict=True)
    Path("x.csv").write_text("t,k,v\n" + "".join(f"{t}Z,{k or ''},{v}\n" for t, k, v in rows))
    for query in (["rolling", "-w", "1h"], ["bucket", "--every", "1d"]):
        args = [*query, "--time", "t", "--by", "k", "-a", "sum,mean"]
        assert arrow(*args, path) == arrow(*args, "x.csv", "--tz", "Europe/Berlin")
    got = load(arrow.bytes(*args, path, "--to", kind), kind)
    assert got["start"].type.tz == "Europe/Berlin"
    assert {start.hour for start in got["start"].to_pylist()} == {0}
    assert set(got["k"].to_pylist()) == set(keys)
    assert sum(got["v_sum"].to_pylist()) == values.sum()


@pytest.mark.parametrize("coded", [True, False])
def test_text_keys_in_the_dictionaries_of_row_groups(arrow, coded):
    random = np.random.default_rng(2)
    words = np.array(["a", "é", None, "a longer key than most", *map(str, range(50))], object)
    keys = np.concatenate([random.choice(words[i : i + 20], 5000) for i in (0, 30, 2)])
    path = save({"k": keys, "v": np.arange(len(keys))}, "parquet", 4000, use_dictionary=coded)
    sums = {}
    for value, key in enumerate(keys):
        sums[key] = sums.get(key, 0) + value
    arrow("reduce", "--by", "k", "-a", "sum", path, "-o", "y.parquet")
    assert pq.read_table("y.parquet").to_pydict() == {"k": [*sums], "v_sum": [*sums.values()]}


def test_a_missing_time_is_an_error_with_its_row(arrow):
    times = pa.array([*range(5000), None], pa.timestamp("ms"))
    path = save({"t": times, "v": range(5001)}, "parquet", 3000)
    args = ["rolling", path, "--time", "t", "-w", "1s", "-a", "sum"]
    arrow.fails(1, ["x.parquet row 5001", "'t'", "missing"], *args)


@pytest.mark.parametrize("kind", FORMATS)
def test_output_does_not_depend_on_the_batches(arrow, kind):
    values = np.random.default_rng(2).integers(0, 2**59, 140_000)
    np.save("x.npy", values)
    args = ["rolling", "x.npy", "-w", 2, "-a", "sum,mean,count,max"]
    arrow(*args, "-o", f"y.{kind}")
    data = Path(f"y.{kind}").read_bytes()
    assert arrow.bytes(*args, "--to", kind, "--partition-rows", 3 * 4096) == data
    got = load(data, kind)
    assert got["value_sum"].to_pylist() == [None, *(values[1:] + values[:-1]).tolist()]
    assert got["value_mean"].null_count == 1


@pytest.mark.parametrize("kind", FORMATS)
def test_a_column_that_widens_in_a_pipe(arrow, kind):
    rows = "v,w\nNA,1\n" + "7,2\n" * 400_000 + "0.5,3\n"
    Path("x.csv").write_text(rows)
    want = arrow.bytes(*COPY, "x.csv", "--to", kind)
    assert load(want, kind)["v_last"].to_pylist() == [None, *[7] * 400_000, 0.5]
    arrow(*COPY, "-o", f"y.{kind}", stdin=rows)
    assert Path(f"y.{kind}").read_bytes() == want
    assert arrow.bytes(*COPY, "--to", kind, stdin=rows) == want


@pytest.mark.parametrize("kind", FORMATS)
def test_no_rows(arrow, kind):
    path = save({"v": pa.array([], "float64")}, kind)
    assert arrow("reduce", path, "-a", "count") == "v_count\n0\n"
    assert load(arrow.bytes(*COPY, path, "--to", kind), kind).to_pydict() == {"v_last": []}


def test_an_arrow_stream_is_answered_while_it_is_open(arrow):
    table = pa.table({"v": [1, 2]})
    with arrow.start("rolling", "-w", 2, "-a", "sum", bufsize=0) as process:
        with pa.ipc.new_stream(process.stdin, table.schema) as stream:
            stream.write_table(table)
            assert [process.stdout.readline() for _ in range(3)] == [b"v_sum\n", b'""\n', b"3\n"]
            stream.write_table(table)
        assert process.stdout.readline() + process.stdout.readline() == b"3\n3\n"
    assert process.returncode == 0


@pytest.mark.parametrize("kind", FORMATS)
def test_damaged_files(arrow, kind):
    table = {"v": np.arange(5000.0)}
    path = Path(save(table, kind, write_page_checksum=True, use_dictionary=False))
    data = path.read_bytes()
    cases = [b"", b"v\n1\n2\n3\n4\n5\n6\n", data[: len(data) // 2]]
    if kind == "parquet":
        cases.append(data[:9000] + b"\xff" + data[9001:])
    for damaged in cases:
        path.write_bytes(damaged)
        arrow.fails(1, [path.name, "damaged"], "reduce", path, "-a", "sum")


@pytest.mark.parametrize("values", [["a"], [1.5]])
def test_an_index_outside_its_dictionary(arrow, values):
    keys = pa.DictionaryArray.from_arrays([0, 1], values, safe=False)
    path = save({"k": keys, "v": [1, 2]}, "arrow")
    arrow.fails(1, [path, "damaged"], "reduce", path, "--by", "k", "-a", "sum")


def test_row_groups_that_are_encoded_side_by_side_make_one_file(arrow, polars):
    rows = np.arange(600_000)
    table = pa.table({"n": rows, "word": pa.array((rows % 7).astype(str)), "v": rows / 4})
    query = ["rolling", save(table, "parquet"), "--keep", "-w", 1, "-c", "v", "-a", "max"]
    arrow(*query, "-o", "out.parquet")
    written = pq.ParquetFile("out.parquet", page_checksum_verification=True)
    assert written.num_row_groups > 2
    assert written.read() == table.append_column("v_max", table["v"])
    last = polars.scan_parquet("out.parquet").filter(polars.col("n") == 599_999).collect()
    assert last.rows() == [(599_999, "1", 149_999.75, 149_999.75)]
    alone = arrow.bytes(*query, "--to", "parquet", env={"STARPU_NCPU": "1"})
    assert alone == Path("out.parquet").read_bytes()


def test_large_groups_within_a_small_memory(arrow):
    table = {"v": np.ones(4_000_000)}
    args = ["reduce", "-a", "sum", "--memory", "32M"]
    for kind in FORMATS:
        assert arrow(*args, save(table, kind, 4_000_000)) == "v_sum\n4000000\n"
    arrow.fails(1, ["too large for --memory"], *args, stdin=Path("x.arrows").read_bytes())


def test_only_the_wanted_columns_are_read(arrow):
    table = {"a": np.arange(5000.0), "b": np.ones(5000)}
    path = Path(save(table, "parquet", use_dictionary=False))
    path.write_bytes(b"PAR1\x15" + bytes(9000) + path.read_bytes()[9005:])
    assert arrow("reduce", path, "-a", "sum", "-c", "b") == "b_sum\n5000\n"
    arrow.fails(1, ["damaged"], "reduce", path, "-a", "sum", "-c", "a")


def rich_table(count):
    def cycle(values, kind=None):
        return pa.array([values[i % len(values)] for i in range(count)], kind)

    day = dt.date(2031, 5, 14)
    return pa.table(
        {
            "k": cycle([True, False, None]),
            "t": pa.array(np.arange(count).astype("M8[D]")),
            "v": cycle([1, None, 3], "int8"),
            "half": pa.array((np.arange(count) % 9).astype("f2")),
            "day": cycle([day, None]),
            "price": cycle([Decimal("1.10"), None], pa.decimal128(9, 2)),
            "clock": cycle([dt.time(8, 10), None], pa.time32("ms")),
            "wait": cycle([5, None], pa.duration("ms")),
            "list": cycle([[1, None], [], None]),
            "map": cycle([[("a", 1)], None], pa.map_(pa.string(), pa.int32())),
            "struct": cycle([{"a": 1, "b": ["x"]}, None]),
            "bytes": cycle([b"\xff\x00", None]),
            "view": cycle(["longer than twelve bytes", None], pa.string_view()),
            "id": cycle([bytes(16), None], pa.uuid()),
            "none": pa.nulls(count),
            "grade": pa.DictionaryArray.from_arrays(
                cycle([2, None, 0], "int8"), ["low", "unused", "high"], ordered=True
            ),
        }
    )


@pytest.mark.parametrize(("kind", "to"), [*zip(FORMATS, FORMATS[1:] + FORMATS[:1], strict=True)])
@pytest.mark.parametrize("stride", [1, 7])
def test_copies_keep_their_types_and_values(arrow, kind, to, stride):
    path = save(rich_table(70_000 if stride == 1 else 50), kind, 30_000)
    source = load(Path(path).read_bytes(), kind)
    args = [*KEEP, path, "--time", "t", "--to", to] + ["--by", "k"] * (stride == 1)
    got = load(arrow.bytes(*args, "--stride", stride), to).select(source.column_names)
    want = load(Path(save(source, to)).read_bytes(), to)
    assert got.schema.types == want.schema.types
    assert got.slice(0, 9).to_pylist() == want.slice(0, 9 * stride).to_pylist()[::stride]
    assert stride > 1 or got.slice(65_000).to_pylist() == want.slice(65_000).to_pylist()


@pytest.mark.parametrize("to", FORMATS)
def test_dictionaries_that_differ_between_files(arrow, to):
    for name in "ab":
        words = pa.array([name] * 66_000).dictionary_encode()
        Path(save({"k": words, "v": np.ones(len(words))}, "parquet")).rename(f"{name}.parquet")
    got = load(arrow.bytes(*KEEP, "a.parquet", "b.parquet", "--to", to), to)["k"]
    assert pa.types.is_dictionary(got.type)
    assert got.to_pylist() == ["a"] * 66_000 + ["b"] * 66_000


@pytest.mark.parametrize("kind", ["arrow", "arrows"])
def test_copies_outlive_their_compressed_file(arrow, kind):
    path = save({"k": ["a", "b", "c"], "v": [1, 2, 3]}, kind, compression="lz4")
    got = load(arrow.bytes(*KEEP, path, path, "--to", "parquet"), "parquet")
    assert got["k"].to_pylist() == ["a", "b", "c"] * 2


def test_a_column_has_its_own_zone(arrow):
    def days(zone, *more):
        path = save({"t": pa.array([82_800], pa.timestamp("s", zone)), "v": [1]}, "parquet")
        return ["bucket", path, "--time", "t", "--every", "1d", "-a", "sum", *more]

    assert arrow.table(*days("Europe/Berlin"))["start"] == ["1970-01-02T00:00:00+01:00"]
    Path("x.parquet").rename("berlin.parquet")
    assert arrow.table(*days("UTC"))["start"] == ["1970-01-01T00:00:00Z"]
    arrow.fails(1, ["Asia/Tokyo", "Berlin", "--tz"], *days("Asia/Tokyo", "berlin.parquet"))
    told = days("Asia/Tokyo", "berlin.parquet", "--tz", "America/Lima")
    assert arrow.table(*told)["start"] == ["1970-01-01T00:00:00-05:00"]
    arrow.fails(1, ["Mars/Base", "--tz"], *days("Mars/Base"))


def test_int96_is_an_instant(arrow):
    table = {"t": pa.array([0], pa.timestamp("ns")), "v": [1]}
    path = save(table, "parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    args = [*KEEP, path, "--time", "t"]
    assert arrow.table(*args, "--tz", "Asia/Tokyo")["t"] == ["1970-01-01T09:00:00+09:00"]
    kept = load(arrow.bytes(*args, "--to", "arrow"), "arrow")["t"]
    assert kept.to_pylist() == [dt.datetime(1970, 1, 1, tzinfo=dt.UTC)]


def test_a_date_and_a_time_of_day(arrow):
    table = {"d": [dt.date(2031, 5, 14)], "c": [dt.time(8, 10)], "v": [1]}
    args = ["bucket", save(table, "parquet"), "--every", "1h", "-a", "sum", "--time"]
    arrow.fails(1, ["--time 'd,c'"], *args, "d")
    assert arrow.table(*args, "d,c")["start"] == ["2031-05-14T08:00:00"]


def test_durations_in_different_units(arrow):
    columns = {"a": pa.array([2], pa.duration("s")), "b": pa.array([5], pa.duration("ms"))}
    Path(save(columns, "arrow")).rename("first.arrow")
    assert arrow("reduce", "first.arrow", "-a", "sum") == "a_sum,b_sum\n2,5\n"
    assert arrow("reduce", "first.arrow", "-e", "x=a+b", "-a", "sum") == "x_sum\n2005\n"
    np.save("x.npy", np.rec.fromarrays([np.array([7], "m8[us]")], names="a"))
    done = arrow.run("reduce", "first.arrow", "x.npy", "-c", "a", "-a", "sum")
    assert (done.stdout, "1e-06 s" in done.stderr) == (b"a_sum\n2000007\n", True)
    other = save({"a": [7]}, "arrow")
    arrow.fails(1, ["another kind"], "reduce", "first.arrow", other, "-c", "a", "-a", "sum")


def test_streams_in_a_row_are_one(arrow):
    other = Path(save({"w": [9]}, "arrows")).read_bytes()
    data = Path(save({"v": [1, 2], "k": ["a", "b"]}, "arrows")).read_bytes()
    args = ["reduce", "-a", "sum", "-c", "v"]
    for rest, whole in [(data + data, True), (other, False), (b"junk", False)]:
        Path("x.arrows").write_bytes(data + rest)
        for files, piped in [(["x.arrows"], b""), ([], data + rest)]:
            if whole:
                assert arrow(*args, *files, stdin=piped) == "v_sum\n9\n"
            else:
                arrow.fails(1, ["after the end"], *args, *files, stdin=piped)


def test_the_index_of_pandas_is_no_value(arrow):
    table = pa.table({"v": [1, 2], "id": [70, 80], "__index_level_1__": [5, 6]})
    table = table.replace_schema_metadata({"pandas": '{"index_columns": ["id"]}'})
    path = save(table, "parquet")
    assert arrow("reduce", path, "-a", "sum") == "v_sum\n3\n"
    assert arrow("reduce", path, "-a", "sum", "-c", "id") == "id_sum\n150\n"


def test_bytes_need_their_encoding(arrow):
    path = save({"k": ["Казань".encode("cp1251")], "v": [1]}, "parquet")
    args = ["reduce", path, "--by", "k", "-a", "sum"]
    arrow.fails(1, ["row 1", "'k'", "--encoding"], *args)
    assert arrow.table(*args, "--encoding", "cp1251")["k"] == ["Казань"]


@pytest.mark.parametrize("kind", ["arrow", "arrows"])
def test_a_file_that_shrinks_while_it_is_read(arrow, kind):
    path = save({"v": np.arange(8e6)}, kind, 8_000_000)
    with arrow.start(*COPY, path, "--memory", "16M") as process:
        process.stdout.readline()  # it now waits for us, far from the end
        os.truncate(path, 4096)
        assert f"{path} was truncated" in process.communicate()[1].decode()
    assert process.returncode == 1


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
@pytest.mark.parametrize("counts", [(3, 3), (3, 0), (0, 3), (200_000, 5), (5, 9000), (3, 3, 3)])
def test_files_in_a_row_are_an_error(arrow, kind, counts):
    tables = [{"v": np.arange(float(count))} for count in counts]
    data = b"".join(Path(save(table, kind, 4000)).read_bytes() for table in tables)
    Path(f"x.{kind}").write_bytes(data)
    arrow.fails(1, [f"x.{kind}", "several files"], "reduce", f"x.{kind}", "-a", "sum")
    arrow.fails(1, ["several files"], "reduce", "-a", "sum", stdin=data)


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_cell_may_look_like_files_in_a_row(arrow, kind):
    path = save({"k": [b"PAR1PAR1\x15 ARROW1ARROW1\0\0"], "v": [7]}, kind)
    assert arrow("reduce", path, "-a", "sum", "-c", "v") == "v_sum\n7\n"


def test_copies_keep_the_logical_types_of_parquet(arrow):
    code = uuid.UUID(int=5)
    table = {"id": pa.array([code.bytes], pa.uuid()), "j": pa.array(["[1]"], pa.json_()), "v": [1]}
    path = save(table, "parquet", store_schema=False)
    arrow(*KEEP, path, "-o", "y.parquet")
    schema = pq.ParquetFile("y.parquet").schema
    assert [schema.column(i).logical_type.type for i in (0, 1)] == ["UUID", "JSON"]
    got = arrow.table(*KEEP, "y.parquet")
    assert (got["id"], got["j"]) == ([str(code)], ["[1]"])


@pytest.mark.parametrize("to", FORMATS)
def test_a_copy_of_the_index_of_pandas_is_an_index(arrow, to):
    table = pa.table({"v": [1, 2], "id": [70, 80]})
    table = table.replace_schema_metadata({"pandas": '{"index_columns": ["id"]}'})
    arrow(*KEEP, save(table, "parquet"), "-o", f"y.{to}")
    assert arrow("reduce", f"y.{to}", "-a", "sum") == "v_sum,v_count_sum\n3,2\n"


def test_an_interval_of_parquet(arrow):
    cell = np.array([14, 3, 200], "<u4").tobytes()
    table = {"span": pa.array([cell, None], pa.binary(12)), "v": [1, 2]}
    path = Path(save(table, "parquet", store_schema=False))
    # pyarrow cannot write one, so the column's converted type is put into the footer.
    data = path.read_bytes()
    length = int.from_bytes(data[-8:-4], "little") + 2
    data = data[:-8].replace(b"\x04span\x00", b"\x04span\x25\x2a\x00", 1)
    path.write_bytes(data + length.to_bytes(4, "little") + b"PAR1")
    arrow(*KEEP, path, "-o", "y.parquet")
    assert pq.read_table("y.parquet")["span"].to_pylist() == [cell, None]
    for file in (path, "y.parquet"):
        assert arrow.table(*KEEP, file, "--encoding", "utf-16le")["span"] == ["P14M3DT0.2S", ""]


@pytest.mark.parametrize("to", FORMATS)
def test_the_categories_of_polars_are_copied(arrow, to):
    want = []
    for name in "ab":
        words = pa.array([name, "longer than twelve bytes"], pa.string_view())
        coded = pa.DictionaryArray.from_arrays(pa.array([1, None, 0], "uint32"), words)
        table = pa.table(
            {
                "k": coded,
                "list": pa.LargeListArray.from_arrays([0, 2, 2, 3], coded),
                "struct": pa.StructArray.from_arrays([coded], ["k"]),
                "v": [1, 2, 3],
            }
        )
        Path(save(table, "arrow")).rename(f"{name}.arrow")
        want += table.to_pylist()
    got = load(arrow.bytes(*KEEP, "a.arrow", "b.arrow", "--to", to), to)
    assert pa.types.is_dictionary(got["k"].type)
    assert got.drop_columns("v_count").to_pylist() == want


def test_copies_of_durations_in_different_units_count_the_finest(arrow):
    for unit in ("s", "ms"):
        Path(save({"d": pa.array([2], pa.duration(unit)), "v": [1]}, "arrow")).rename(unit)
    done = arrow.run(*KEEP, "s", "ms", "--to", "arrow")
    assert load(done.stdout, "arrow")["d"].to_pylist() == [2000, 2]
    assert "steps of 0.001 s" in done.stderr


def test_a_stream_without_rows_has_no_times_to_glance_at(arrow):
    data = Path(save({"t": pa.array([], "string"), "v": pa.array([], "int64")}, "arrows"))
    args = ["rolling", "--time", "t", "-w", "1s", "-a", "sum"]
    assert arrow(*args, stdin=data.read_bytes() * 2) == "t,v_sum\n"


@pytest.mark.parametrize("stride", [1, 5000])
def test_a_run_that_spills_reads_its_copies_again(arrow, stride):
    i = np.arange(60_000)
    columns = {"t": -i, "k": (i % 7).astype(str), "v": i, "list": [[n] for n in i]}
    query = ["--by", "k", "--time", "t", "--time-unit", "s", "--stride", stride]
    args = [*KEEP, save(columns, "parquet", 5000), *query]
    small = ["--memory", "1M", "-o", "small.parquet"]
    arrow.fails(1, ["temporary file"], *args, *small, env={"TMPDIR": "/no/such/folder"})
    arrow(*args, *small)
    arrow(*args, "-o", "large.parquet")
    assert pq.read_table("small.parquet") == pq.read_table("large.parquet")
