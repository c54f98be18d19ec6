import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import windrow as wr
from numpy.testing import assert_array_equal
from tables import LIBRARIES, cells, trades

TIMED = {"time": "ts", "by": "symbol"}


def cut(random, table):
    edges = [0, 0, *sorted(random.integers(0, len(table), 12)), len(table)]
    return [table[start:stop] for start, stop in itertools.pairwise(edges)]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "query",
    [
        wr.Query.rolling("mean,p90", "20min", center=True, **TIMED),
        wr.Query.rolling("ahead=lead(price, 40)", keep=True, by="symbol"),
        wr.Query.rolling("sum", 5, step=700, forward=True, keep=True),
        wr.Query.rolling("sum", 5, where="size>450", **TIMED),
        wr.Query.rolling("std", 5),
        wr.Query.bucket("count,std", "1h", **TIMED),
        wr.Query.reduce("mean", by="symbol"),
    ],
    ids=repr,
)
def test_batches_give_the_results_of_one_call(random, library, query):
    table = LIBRARIES[library](trades(random))
    pieces = list(wr.Stream(query).run(cut(random, table)))
    whole = query(table)
    assert {type(piece) for piece in pieces} == {type(table)}
    for name, expected in cells(whole).items():
        assert [cell for piece in pieces for cell in cells(piece)[name]] == expected
    if library == "pandas" and len(whole) > 50 and "start" not in whole:
        assert pd.concat(pieces).index.equals(whole.index)


def test_arrays_of_any_stride(random):
    array = np.ma.masked_less(random.normal(size=(5000, 2)), -1)[:, 0]
    query = wr.Query.rolling("mean", 9, center=True, min_count=8)
    assert (
        np.ma.concatenate(list(wr.Stream(query).run(cut(random, array)))).tolist()
        == query(array).tolist()
    )


def test_a_window_comes_as_soon_as_it_is_complete():
    times = pd.to_datetime(["2031-05-14 09:10", "2031-05-14 09:50", "2031-05-14 10:00"])
    series = pd.Series([1, 2, 4], times)
    with wr.Stream(wr.Query.bucket("sum", "1h")) as stream:
        assert len(stream.push(series[:2])) == 0
        assert stream.push(series[2:]).value_sum.tolist() == [3]
    with pytest.raises(ValueError, match="has ended"):
        stream.finish()
    assert wr.Stream(wr.Query.reduce("sum")).finish() is None


def test_late_rows_raise_or_are_left_out():
    frame = pd.DataFrame({"t": [10, 20, 3, 18, 30], "v": [1, 2, 4, 8, 16]}, list("abcde"))
    timed = {"time": "t", "time_unit": "s", "lateness": "5s"}
    with pytest.raises(ValueError, match="row 2 .* is late"):
        wr.Stream(wr.Query.rolling("sum", "9s", **timed)).push(frame)
    stream = wr.Stream(wr.Query.rolling("sum", "9s", drop_late=True, **timed))
    found = pd.concat(stream.run([frame[:3], frame[3:]]))
    assert found.v_sum.to_dict() == {"a": 1, "b": 2 + 8, "d": 1 + 8, "e": 16}
    assert_array_equal(found.t, [10, 20, 18, 30])
    assert stream.late_rows == 1


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_watermark_lets_a_quiet_stream_answer(zone):
    start = pd.Timestamp("2031-05-14 08:00", tz=zone)
    stream = wr.Stream(wr.Query.bucket("sum", "1min", time="t"))
    assert stream.push(pd.DataFrame({"t": [start], "v": [3]})).empty
    assert stream.advance(start + pd.Timedelta("59.999999s")).empty
    assert list(stream.advance((start + pd.Timedelta("1min")).to_pydatetime()).v_sum) == [3]
    with pytest.raises(TypeError, match="datetime"):
        stream.advance(60)


def test_a_key_that_expires_begins_anew():
    frame = pd.DataFrame({"t": [0, 1, 5, 7, 9], "k": list("abaab"), "v": [1, 2, 4, 8, 16]})
    found = wr.rolling(frame, "sum", "all", time="t", time_unit="s", by="k", expire="5s")
    assert list(found.v_sum) == [1, 2, 5, 13, 16]
    arrays = {"t": np.array([0, 10, 20, 21]), "v": np.array([1, 2, 4, 8])}
    strided = wr.rolling(arrays, "sum", "all", step=4, time="t", time_unit="s", expire="5s")
    assert list(strided["v_sum"]) == [1, 2, 4]


def test_a_batch_of_other_types_is_refused_and_the_stream_goes_on():
    stream = wr.Stream(wr.Query.reduce("sum"))
    stream.push(pa.table({"v": [1]}))
    for batch in (pa.table({"v": [1.5]}), pa.table({"w": [1]}), pa.table({"v": [1], "w": [1]})):
        with pytest.raises(TypeError, match="where the first had"):
            stream.push(batch)
    with pytest.raises(TypeError, match="another library"):
        stream.push(np.ones(1, int))
    stream.push(pa.table({"v": [2]}))
    assert cells(stream.finish()) == {"v_sum": [3]}


def test_categories_may_grow_from_batch_to_batch():
    frames = [pd.DataFrame({"k": pd.Categorical(map(str, range(n))), "v": 1}) for n in (300, 3)]
    (found,) = wr.Stream(wr.Query.reduce("sum", by="k")).run(frames)
    assert found.k.tolist() == list(map(str, range(300)))
    assert found.v_sum.sum() == 303


@pytest.mark.parametrize(
    "library", [lambda own: pd.DataFrame(own, copy=False), pl.DataFrame, pa.table]
)
def test_a_batchs_memory_may_be_used_again(library):
    buffer = np.ones(3)
    stream = wr.Stream(wr.Query.rolling("sum", 3, forward=True, min_count=1, keep=True))
    stream.push(library({"v": buffer}))
    buffer[:] = 7
    assert cells(stream.finish()) == {"v": [1, 1], "v_sum": [2, 1]}
