import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import windrow as wr
from pandas.testing import assert_frame_equal, assert_series_equal
from tables import LIBRARIES, cells, trades

TIMED = {"time": "ts", "by": "symbol"}
AS_OPTIONS = "--time ts --by symbol --tz Europe/Oslo"

CASES = [
    (wr.Query.rolling("mean,std", "5min", **TIMED), f"rolling -a mean,std -w 5min {AS_OPTIONS}"),
    (
        wr.Query.rolling("vwap=sum(price*size)/sum(size)", "1d", closed="left", **TIMED),
        f"rolling -a vwap=sum(price*size)/sum(size) -w 1d --closed left {AS_OPTIONS}",
    ),
    (
        wr.Query.rolling("median", [4, "1h"], center=True, columns="price", keep=True, **TIMED),
        f"rolling -a median -w 4,1h --center -c price --keep {AS_OPTIONS}",
    ),
    (
        wr.Query.rolling("max", 9, step=7, min_count=2, where="size>99", **TIMED),
        f"rolling -a max -w 9 --stride 7 --min-count 2 --where size>99 {AS_OPTIONS}",
    ),
    (
        wr.Query.bucket("count,p99", "1d", offset="6h", then="up=diff(price_p99)", **TIMED),
        f"bucket -a count,p99 --every 1d --offset 6h --then up=diff(price_p99) {AS_OPTIONS}",
    ),
    (
        wr.Query.bucket("n=count()", gap=datetime.timedelta(minutes=4), having="n>1", **TIMED),
        f"bucket -a n=count() --gap 4min --having n>1 {AS_OPTIONS}",
    ),
    (
        wr.Query.bucket("sum", "10min", window="1h", fill=True, **TIMED),
        f"bucket -a sum --every 10min -w 1h --fill {AS_OPTIONS}",
    ),
    (
        wr.Query.reduce("var", by=["symbol"], expressions="r=price*size", ddof=0, precise=True),
        "reduce -a var --by symbol -e r=price*size --ddof 0 --precise",
    ),
]


@pytest.mark.parametrize(("query", "arguments"), CASES, ids=[own for _, own in CASES])
def test_each_library_gets_the_executables_results(random, command, tmp_path, query, arguments):
    table = trades(random)
    pl.from_arrow(table).write_csv(tmp_path / "in.csv")
    command(*arguments.split(), "in.csv", "-o", "out.csv")
    written = pl.read_csv(tmp_path / "out.csv", try_parse_dates=True, infer_schema_length=None)
    expected = cells(written.to_arrow())
    for convert in LIBRARIES.values():
        given = convert(table)
        found = pickle.loads(pickle.dumps(query))(given)
        assert type(found) is type(given)
        assert {name: own for name, own in cells(found).items() if name != "row"} == expected


def test_pandas_keeps_its_index_and_agrees_with_its_own_rolling(random):
    frame = trades(random).to_pandas().dropna().drop_duplicates("ts")
    frame.index = pd.MultiIndex.from_arrays([frame.index % 7, frame.index % 5], names=["a", None])
    before = frame.copy()
    shuffled = random.permutation(len(frame))
    found = wr.rolling(frame.iloc[shuffled], "mean", "5min", columns="price", **TIMED)
    means = frame.groupby("symbol").rolling("5min", on="ts")["price"].mean().droplevel(0)
    expected = frame[["symbol", "ts"]].assign(price_mean=means[frame.ts].to_numpy())
    assert_frame_equal(found, expected.iloc[shuffled])
    found.iloc[0, :] = found.iloc[1, :]
    assert_frame_equal(frame, before)
    assert wr.reduce(frame, "rows", by="a", columns="size").size_rows.sum() == len(frame)
    assert wr.rolling(frame, "sum", 2, where="size>400").index.equals(frame.query("size>400").index)
    assert wr.rolling(frame, "sum", 2, step=9).index.equals(frame.index[::9])


def test_a_datetime_index_is_the_time_of_a_query_that_needs_one(random):
    series = trades(random).to_pandas().drop_duplicates("ts").set_index("ts").price
    for own in (series, series.rename_axis(None), series.tz_localize(None)):
        expected = own.rolling("1h").max().rename("price_max")
        assert_series_equal(wr.rolling(own, "max", pd.Timedelta("1h")), expected)
    backwards = series[::-1]
    assert_series_equal(
        wr.rolling(backwards, "max", 3), backwards.rolling(3).max(), check_names=False
    )
    assert (
        wr.bucket(series, "count", "1d").price_count.tolist()
        == series.resample("1D").count().tolist()
    )
    with pytest.raises(ValueError, match="meen"):
        wr.rolling(series, "meen", "1h")


def test_pandas_columns_of_every_kind():
    frame = pd.DataFrame(
        {
            0: np.array([1, 2], "f2"),
            "a,b": pd.array([None, 2**60 + 1], "Int64"),
            "sparse": pd.arrays.SparseArray([0.0, 4.0]),
            "flag": [True, True],
            "arrow": pd.array([1, 5], "int8[pyarrow]"),
            "anything": [object(), 3],
            "complex": [1j, 2j],
            "money": [decimal.Decimal("1.25"), decimal.Decimal("2.5")],
        }
    )
    found = wr.rolling(frame, "sum", 2, min_count=1)
    assert cells(found) == {
        "0_sum": [1, 3],
        "a,b_sum": [None, 2**60 + 1],
        "sparse_sum": [0, 4],
        "flag_sum": [1, 2],
        "arrow_sum": [1, 6],
    }
    assert cells(wr.reduce(frame, "count", columns=["a,b", 0, "money"])) == {
        "a,b_count": [1],
        "0_count": [2],
        "money_count": [2],
    }
    for name in ("anything", "complex"):
        with pytest.raises(TypeError, match=name):
            wr.reduce(frame, "sum", columns=name)


def test_half_floats_are_read_exactly():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    found = wr.rolling(pa.array(halves), "last", 1).to_numpy(zero_copy_only=False)
    np.testing.assert_array_equal(found, halves)


def test_keys_keep_their_types():
    keys = {"c": pd.Categorical(["y", "x", "y"], ["z", "y", "x"]), "b": [True, False, True]}
    frame = pd.DataFrame({**keys, "n": pd.array([None, 3, None], "Int8"), "v": [1, 2, 4]})
    for convert in (lambda own: own, pl.from_pandas):
        given = convert(frame)
        found = wr.reduce(given, "sum", by=["c", "b", "n"])
        assert list(found.dtypes) == list(given.dtypes)
        assert cells(found) == {
            "c": ["y", "x"],
            "b": [True, False],
            "n": [None, 3],
            "v_sum": [5, 2],
        }


def test_columns_batches_and_other_sources_of_arrow():
    chunked = pa.chunked_array([[1, 2], [], [None, 8]])
    batch = pa.record_batch({"v": chunked.combine_chunks()})
    for given in (
        chunked,
        chunked.combine_chunks(),
        pl.Series(chunked),
        pd.Series([1, 2, None, 8]),
    ):
        found = wr.rolling(given, "sum", 2, min_count=1)
        assert type(found) is type(given)
        assert np.asarray(found).tolist() == [1, 3, 2, 8]
    assert wr.reduce(batch, "sum") == pa.record_batch({"v_sum": [11]})
    reader = pa.RecordBatchReader.from_batches(batch.schema, [batch, batch.slice(1)])
    assert wr.reduce(reader, "sum") == pa.table({"v_sum": [21]})
    odd = pl.DataFrame(
        {"o": pl.Series([object()]), "l": [[1]], "i": pl.Series([7], dtype=pl.Int128)}
    )
    assert cells(wr.reduce(odd, "sum")) == {"i_sum": [7]}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_without_rows(random, library):
    empty = LIBRARIES[library](trades(random).slice(0, 0))
    found = wr.rolling(empty, "mean", "5min", columns="price", **TIMED)
    assert cells(found) == {"symbol": [], "ts": [], "price_mean": []}
    assert cells(wr.reduce(empty, "count", columns="size")) == {"size_count": [0]}


def test_a_query_serves_tables_of_other_types():
    query = wr.Query.reduce("sum")
    for values in ([1, 2], [0.5, 0.25], [True, True]):
        assert cells(query(pa.table({"v": values}))) == {"v_sum": [sum(values)]}
        assert query(np.array(values)) == sum(values)


def test_polars_needs_no_pyarrow_and_arrays_need_only_numpy(output_of):
    code = """
        import sys
        loaded = set(sys.modules)
        wr.rolling(np.ones(9), "mean", 2)
        print({"pandas", "polars", "pyarrow", "torch", "cupy"} & loaded | set(sys.modules) - loaded)
        sys.modules["pyarrow"] = None
        import polars as pl
        table = pl.DataFrame({"k": ["a", "a"], "v": [1, 2]})
        print(wr.rolling(table, "sum", 2, by="k", having="v_sum>0").rows())
        """
    assert output_of(code).splitlines() == ["set()", "[('a', 1, 3)]"]


HOURS = np.arange(1, 5)
VALUES = [1.0, 2, 4, 8]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_times_in_their_own_unit(unit):
    frame = pd.DataFrame({"t": pd.to_timedelta(HOURS, "h").as_unit(unit), "v": VALUES})
    assert wr.rolling(frame.set_index("t").v, "sum", "2h").tolist() == [1, 3, 6, 12]
    for given in (frame, pl.from_pandas(frame), pa.table(frame)):
        assert cells(wr.rolling(given, "sum", "2h", time="t"))["v_sum"] == [1, 3, 6, 12]
        found = cells(wr.bucket(given, "sum", "3h", time="t"))
        assert found["start"] == [datetime.timedelta(hours=hours) for hours in (0, 3)]


def test_no_unit_is_guessed():
    columns = {"t": HOURS * 3600, "v": np.array(VALUES)}
    for given in (columns, pl.DataFrame(columns)):
        with pytest.raises(ValueError, match="time_unit"):
            wr.rolling(given, "sum", "2h", time="t")
    frame = pd.DataFrame({"t": pd.to_datetime(HOURS, unit="h"), "d": pd.to_timedelta(HOURS, "s")})
    for definition in ("a=d>2s", "a=(mean(d) over 2)>2s", "a=t+d", "a=t-lag(t)>d", "a=d/diff(t)"):
        with pytest.raises(ValueError, match="'d' count their own unit"):
            wr.rolling(frame, definition, time="t")
    assert wr.rolling(frame, "a=t+1h; b=d", time="t").a[0] == frame.t[1]
    steps = wr.rolling(frame.assign(d=frame.d.dt.as_unit("ms")), "a=diff(t)+d/1000", time="t")
    assert steps.a[1] == 3602
    stamped = {"t": frame.t.to_numpy(), "v": columns["v"]}
    for keywords in ({"tz": "Asia/Tokyo"}, {"definitions": "a=slope(v, t)"}):
        with pytest.raises(TypeError, match="table"):
            wr.bucket(stamped, "sum", "1d", time="t", **keywords)


def test_every_index_of_times_serves():
    days = pd.date_range("2031-05-14", periods=4, tz="Europe/Oslo")
    frame = pd.DataFrame({"t": days, "v": VALUES})
    for given in (
        frame.set_index("t", drop=False),
        frame.assign(index="a").set_index(days),
        frame.set_index(days.tz_localize(None).to_period()),
    ):
        assert wr.rolling(given, "sum", pd.offsets.Day(2)).v_sum.tolist() == [1, 3, 6, 12]
    assert wr.reduce(frame.set_index("t"), "rate", tz=days.tz).v_rate[0] == 7 / (3 * 86400)


LONG = [decimal.Decimal(10**19 + last) for last in (1, 2, 1)]


@pytest.mark.parametrize(
    "keys",
    [
        pd.PeriodIndex(["1976-01", None, "1976-01"], freq="M"),
        pd.cut([1, 9, 2], [0, 5, 10]),
        pd.to_timedelta([1, 2, 1], "s"),
        [datetime.date(2031, 5, day) for day in (1, 2, 1)],
        [datetime.time(hour) for hour in (1, 2, 1)],
        [1, "1", 1],
        LONG,
    ],
    ids=lambda keys: type(keys[0]).__name__,
)
def test_pandas_keys_come_back_as_they_were(keys):
    frame = pd.DataFrame({"k": keys, "v": [1, 2, 4]})
    query = wr.Query.reduce("sum", by="k")
    (streamed,) = wr.Stream(query).run([frame[:2], frame[2:]])
    for found in (query(frame), streamed, query(frame.set_index("k"))):
        assert_frame_equal(found, pd.DataFrame({"k": frame.k[:2], "v_sum": [5, 2]}))


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_other_keys_do_too(library):
    for keys in (LONG, [datetime.date(2031, 5, day) for day in (1, 2, 1)]):
        found = wr.reduce(library({"k": keys, "v": [1, 2, 4]}), "sum", by="k")
        assert cells(found) == {"k": keys[:2], "v_sum": [5, 2]}
    computed = {"by": "k", "expressions": "k=v/4", "columns": "v"}
    assert cells(wr.reduce(library({"k": [1, 1], "v": [1, 2]}), "sum", **computed))["k"] == [
        0.25,
        0.5,
    ]


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_no_result_hides_another_column(library):
    table = library({"k": HOURS, "row": HOURS, "v": np.array(VALUES)})
    queries = [
        wr.Query.bucket("start=first(v)", 2, by="k"),
        wr.Query.reduce("k=mean(v)", by="k"),
        wr.Query.rolling("row=sum(v)", 2, where="v>1"),
    ]
    if library is not dict:
        queries.append(wr.Query.rolling("k=sum(v)", 2, by="k"))
    for query in queries:
        with pytest.raises(ValueError, match="two columns named"):
            query(table)
    if library is pd.DataFrame:
        assert wr.rolling(table, "s=sum(v)", 2, where="v>1", keep=True).row.tolist() == [2, 3, 4]
