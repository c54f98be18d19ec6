"""What the window options mean, with pandas as the judge."""

import io

import numpy as np
import pandas as pd
import pytest

AGGREGATES = ["sum", "mean", "min", "max", "var", "std"]


@pytest.fixture
def series(windrow):
    random = np.random.default_rng(1)
    values = np.where(random.random(9000) < 0.1, np.nan, random.normal(size=9000))
    np.save("x.npy", values)
    return pd.Series(values)


def assert_agrees(windrow, args, want):
    got = pd.read_csv(io.StringIO(windrow(*args, "x.npy", "-a", ",".join(AGGREGATES))))
    for name in AGGREGATES:
        np.testing.assert_allclose(got[f"value_{name}"], want(name), rtol=1e-6, atol=1e-9)
    return got


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("width", "stride"), [(4, 1), (5001, 7)])
def test_rolling(windrow, series, width, stride, center, closed):
    rolling = series.rolling(width, min_periods=2, center=center, closed=closed)
    args = ["rolling", "-w", width, "--min-count", 2, "--closed", closed, "--stride", stride]
    assert_agrees(windrow, args + ["--center"] * center, lambda name: rolling.agg(name)[::stride])


def test_min_count_defaults_to_the_width(windrow, series):
    assert_agrees(windrow, ["rolling", "-w", 5], series.rolling(5).agg)


def test_forward(windrow, series):
    backwards = series[::-1].rolling(6)
    assert_agrees(
        windrow, ["rolling", "-w", 6, "--forward"], lambda name: backwards.agg(name)[::-1]
    )


def test_expanding(windrow, series):
    assert_agrees(windrow, ["rolling", "-w", "all"], series.expanding().agg)


def test_tumbling(windrow, series):
    got = assert_agrees(windrow, ["bucket", "--every", 70], series.groupby(series.index // 70).agg)
    assert list(got.start) == list(range(0, 9000, 70))
    assert list(got.end) == [*range(70, 9000, 70), 9000]


def test_whole_column(windrow, series):
    assert_agrees(windrow, ["reduce"], lambda name: [series.agg(name)])


def test_hopping_and_growing_buckets(windrow):
    rows = "v\n1\n2\n3\n4\n5\n"
    args = ["bucket", "--every", 2, "-a", "sum", "-w"]
    assert windrow(*args, 3, stdin=rows) == "start,end,v_sum\n0,3,6\n2,5,12\n4,5,5\n"
    assert windrow(*args, "all", stdin=rows) == "start,end,v_sum\n0,2,3\n0,4,10\n0,5,15\n"


def test_columns_come_in_the_order_asked_and_keep_the_name_as_typed(windrow):
    got = windrow("reduce", "-c", "B,1", "-a", "max,count", "--ddof", 0, stdin="a, b\n1,5\n2,\n")
    assert got == "B_max,B_count,a_max,a_count\n5,1,2,2\n"


def test_missing_differs_from_undefined(windrow):
    assert windrow("rolling", "-w", 2, "-a", "sum", stdin="v\ninf\n-inf\n") == 'v_sum\n""\nnan\n'


def test_counts_in_any_notation(windrow):
    for text in ("1500", "1_500", "15e2", "1.5e3", "0.15E4"):
        assert windrow("generate", "--rows", text).count("\n") == 1501
    for text in ("1.5", "1.55e1", "1.5^2"):
        windrow.fails(2, ["whole number", text], "generate", "--rows", text)
