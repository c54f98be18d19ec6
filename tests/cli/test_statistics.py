"""Order statistics, moments, pairs and weighted means over keys and times, against pandas."""

import io

import numpy as np
import pandas as pd
import pytest

TABLE = ["in.csv", "--time", "t", "--by", "k", "-c", "v", "--partition-rows", 4096]
ALL = "median,p5,p99.9,rank,skew,kurt,cov:w,corr:w,slope:w,wmean:w,ewma:7,ewma:40min"


def table(rows):
    random = np.random.default_rng(6)
    seconds = random.choice(rows * 60, rows, replace=False)
    frame = pd.DataFrame({"t": pd.Timestamp("2031-01-01") + pd.to_timedelta(seconds, "s")})
    frame["k"] = random.choice(["a", "b", "c"], rows, p=[0.8, 0.15, 0.05])
    frame["v"] = np.where(random.random(rows) < 0.1, np.nan, random.normal(0, 9, rows).round(1))
    frame["w"] = np.where(random.random(rows) < 0.1, np.nan, random.random(rows) + 0.5)
    frame.to_csv("in.csv", index=False)
    return frame.sort_values("t")


def of_window(rows):
    v, pairs = rows.v, rows.dropna()
    return [
        *v.quantile([0.5, 0.05, 0.999]),
        *[v.rank().iloc[-1], v.skew(), v.kurt(), v.cov(rows.w), v.corr(rows.w)],
        v.cov(rows.w) / pairs.w.var(),
        np.average(pairs.v, weights=pairs.w),
        v.ewm(halflife=7).mean().iloc[-1],
        v.ewm(halflife="40min", times=rows.t).mean().iloc[-1],
    ]


def results(text):
    return pd.read_csv(io.StringIO(text)).filter(like="v_")


def test_buckets_and_whole_keys(windrow):
    frame = table(12_000)
    days = results(windrow("bucket", *TABLE, "-a", ALL, "--every", "5d"))
    first_seen = {key: n for n, key in enumerate(frame.sort_index().k.unique())}
    groups = frame.groupby([frame.t.dt.floor("5d"), frame.k.map(first_seen)])
    np.testing.assert_allclose(days, [of_window(rows) for _, rows in groups], rtol=1e-9)
    keys = frame.groupby(frame.k.map(first_seen))
    whole = results(windrow("reduce", *TABLE, "-a", ALL))
    np.testing.assert_allclose(whole, [of_window(rows) for _, rows in keys], rtol=1e-9)
    assert list(whole)[2::5] == ["v_p99.9", "v_corr_w"]


def test_rolling_over_time(windrow):
    frame = table(12_000)
    got = results(windrow("rolling", *TABLE, "-a", ALL, "-w", "9h"))
    for row in frame.iloc[2000::400].itertuples():
        inside = (frame.k == row.k) & (frame.t <= row.t) & (frame.t > row.t - pd.Timedelta("9h"))
        np.testing.assert_allclose(got.iloc[row.Index], of_window(frame[inside]), rtol=1e-9)


@pytest.mark.parametrize(
    "window", [["rolling", "-w", "3h"], ["bucket", "--every", "1d"], ["reduce"]]
)
def test_a_gpu_gives_the_same_bytes(windrow, gpu, window):
    table(100_000)
    for aggregates in (ALL, ALL.split("rank,")[1]):
        args = [*window, *TABLE, "-e", "r=log(w)*v", "-a", aggregates]
        assert windrow.bytes(*args, "--device", "cuda") == windrow.bytes(*args, "--device", "cpu")


def test_a_median_that_does_not_fit_says_so(windrow):
    windrow("generate", "--rows", 500_000, "-o", "in.npy")
    windrow.fails(1, ["--memory"], "reduce", "in.npy", "-a", "median", "--memory", "2M")
    got = windrow.table("reduce", "in.npy", "-a", "median", "--memory", "32M")
    assert float(got["value_median"][0]) == pytest.approx(np.median(np.load("in.npy")), rel=1e-15)


@pytest.mark.parametrize(
    ("aggregate", "word"),
    [
        ("p101", "0 to 100"),
        ("p", "pNN"),
        ("corr", "corr:COLUMN"),
        ("corr:size", "its columns are a"),
        ("mean:a", "no argument"),
        ("ewma:0", "above zero"),
        ("ewma:5min", "time column"),
    ],
)
def test_bad_aggregates(windrow, aggregate, word):
    windrow.fails(2, [word], "reduce", "-a", aggregate, stdin="a\n1\n")
