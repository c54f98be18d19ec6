from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import windrow as wr
from numpy.testing import assert_array_equal
from tables import LIBRARIES, cells, trades

TIMED = {"time": "ts", "by": "symbol"}
DEFINED = "slip=price-last(price) over inf; n=count(); who=last(symbol); when=max(ts)"


def test_each_library_gets_the_executables_results(random, command, tmp_path):
    quotes, others = trades(random), trades(random, 900).take(random.permutation(900))
    pl.from_arrow(quotes).write_csv(tmp_path / "in.csv")
    pl.from_arrow(others).write_csv(tmp_path / "at.csv")
    options = [
        "--time",
        "ts",
        "--by",
        "symbol",
        "--tz",
        "Europe/Oslo",
        "-w",
        "1d",
        "--where",
        "size>99",
        "-o",
        "out.csv",
    ]
    command("rolling", "in.csv", "--at", "at.csv", "-a", DEFINED, *options)
    expected = cells(pl.read_csv(tmp_path / "out.csv", try_parse_dates=True).to_arrow())
    query = wr.Query.rolling(DEFINED, "1d", where="size>99", **TIMED)
    for convert in LIBRARIES.values():
        for convert_other in LIBRARIES.values():
            found = query(convert(quotes), at=(at := convert_other(others)))
            assert type(found) is type(at)
            assert list(cells(found).items()) == list(expected.items())


def test_an_as_of_join_is_pandas_and_keeps_the_index(random):
    quotes = trades(random).to_pandas().dropna()
    at = trades(random, 500).to_pandas().dropna()[["symbol", "ts"]]
    found = wr.rolling(quotes, "last", "inf", at=at, columns="price", **TIMED)
    assert found.index.equals(at.index)
    merged = pd.merge_asof(at, quotes, on="ts", by="symbol")
    assert_array_equal(found["price_last"], merged["price"])
    late = wr.rolling(quotes, "last", "inf", at=at, having="price_last>60", **TIMED)
    assert late.index.equals(found.index[found["price_last"] > 60])


def test_an_index_of_times_needs_no_name():
    series = pd.Series([1.0, 2, 4], pd.date_range("2031-01-01", periods=3, name="day"), name="v")
    at = pd.DataFrame(index=pd.to_datetime(["2031-01-03 12:00", "2031-01-01 00:00"]))
    found = wr.rolling(series, "sum", "2d", at=at)
    assert found["v_sum"].to_dict() == dict(zip(at.index, [6, 1], strict=True))


def test_names_units_and_kinds_of_keys_may_differ():
    rows = pl.DataFrame({"t": [1, 2], "k": [7, 7], "v": [10, 20]})
    times = pl.Series([1999, 2000]).cast(pl.Datetime("ms", "UTC"))
    at = pl.DataFrame({"when": times, "id": ["7", "7"]})
    roles = {"time": "t", "time_unit": "s", "by": "k", "at_time": "when", "at_by": "id"}
    assert wr.rolling(rows, "last", "inf", at=at, **roles)["v_last"].to_list() == [10, 20]
    at = {"when": np.array([1999, 2000], "datetime64[ms]"), "id": np.array([7.0, 8.0])}
    found = wr.rolling({name: rows[name].to_numpy() for name in "tkv"}, "last", 1, at=at, **roles)
    assert list(found) == ["when", "id", "v_last"]
    assert_array_equal(found["v_last"], [10, np.nan])


def test_a_reader_and_keys_that_are_objects():
    days = pd.date_range("2031-01-01", periods=2)
    rows = pd.DataFrame(
        {"t": days, "day": days.date, "cost": [Decimal("1.5"), Decimal("2.0")], "v": [1, 2]}
    )
    table = pa.Table.from_pandas(rows)
    for key in ("day", "cost"):
        for at in (table.to_reader(), pl.from_arrow(table), rows.assign(day=days, cost=[1.5, 2])):
            assert cells(wr.rolling(rows, "s=sum(v)", "inf", at=at, time="t", by=key))["s"] == [
                1,
                2,
            ]


def test_a_zone_in_only_one_table_needs_tz():
    zoned = pd.DataFrame({"t": [pd.Timestamp("2031-05-14 10:00", tz="Europe/Oslo")], "v": [1]})
    naive = pd.DataFrame({"t": [pd.Timestamp("2031-05-14 09:00")], "v": [2]})
    for rows, at in ((zoned, naive), (naive, zoned)):
        with pytest.raises(ValueError, match="give `tz`"):
            wr.rolling(rows, "count", "inf", at=at, time="t")
    assert wr.rolling(zoned, "count", "inf", at=naive, time="t", tz="UTC")["v_count"][0] == 1


def test_what_cannot_be_joined():
    frame = pd.DataFrame({"t": [1], "v": [1]})
    roles = {"time": "t", "time_unit": "s"}
    with pytest.raises(TypeError, match="both be tables"):
        wr.rolling(frame, "sum", "1s", at={"t": np.ones(1, int)}, **roles)
    with pytest.raises(TypeError, match="two dicts"):
        wr.rolling(np.ones(3), "sum", 2, at=np.ones(3))
    with pytest.raises(TypeError, match="`at` is data"):
        wr.bucket(frame, "sum", "1s", at=frame, **roles)
    with pytest.raises(ValueError, match="no other table"):
        wr.rolling(frame, "sum", "1s", at_time="t", **roles)
    with pytest.raises(ValueError, match="two columns named 'v'"):
        wr.rolling(frame, "v=sum(v)", "1s", at=frame, **roles)
