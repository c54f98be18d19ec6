import numpy as np
import pandas as pd
import polars as pl
import pytest
import windrow as wr

ARRAY = np.arange(9.0)
FRAME = pd.DataFrame({"t": pd.to_datetime(["2031-05-14", None]), "k": ["a", "b"], "v": [1, 2]})
HUGE = np.broadcast_to(1.0, (1 << 20, 1 << 25))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "did you mean 'mean'", lambda: wr.rolling(ARRAY, "meen", 3)),
        (ValueError, r"\^", lambda: wr.rolling(ARRAY, "a=mean(value +) over 3")),
        (ValueError, "needs a width", lambda: wr.rolling(ARRAY, "mean")),
        (ValueError, "aggregate", lambda: wr.rolling(ARRAY, [], 3)),
        (ValueError, "width", lambda: wr.rolling(ARRAY, "mean", 0)),
        (ValueError, "width", lambda: wr.rolling(ARRAY, "mean", -1)),
        (ValueError, "2.5", lambda: wr.rolling(ARRAY, "mean", 2.5)),
        (ValueError, "time", lambda: wr.rolling(ARRAY, "mean", "5min")),
        (ValueError, "negative", lambda: wr.bucket(ARRAY, "mean", -1)),
        (ValueError, "every", lambda: wr.bucket(ARRAY, "mean")),
        (ValueError, "negative", lambda: wr.rolling(ARRAY, "mean", 3, min_count=-1)),
        (ValueError, "one of", lambda: wr.rolling(ARRAY, "mean", 3, closed="top")),
        (ValueError, "both", lambda: wr.rolling(ARRAY, "mean", 3, center=True, forward=True)),
        (ValueError, "null character", lambda: wr.rolling(ARRAY, "mean\0,max", 3)),
        (ValueError, "surrogate", lambda: wr.rolling(ARRAY, "\ud800", 3)),
        (ValueError, "é", lambda: wr.rolling(ARRAY, "é" * 3000, 3)),
        (ValueError, "axis 1", lambda: wr.rolling(ARRAY, "mean", 3, axis=1)),
        (ValueError, "0 axes", lambda: wr.reduce(3.0, "mean")),
        (ValueError, "one axis", lambda: wr.reduce(np.ones((2, 2)), "sum", where="value>0")),
        (ValueError, "another shape", lambda: wr.reduce({"a": ARRAY, "b": ARRAY[1:]}, "sum")),
        (ValueError, "at least one input", lambda: wr.reduce({}, "sum")),
        (ValueError, "did you mean 'k'", lambda: wr.reduce(FRAME, "sum", by="kk")),
        (ValueError, "time", lambda: wr.bucket(FRAME, "sum", "1h", time="t")),
        (ValueError, "Mars", lambda: wr.bucket(FRAME[:1], "sum", "1d", time="t", tz="Mars/Base")),
        (ValueError, "two inputs", lambda: wr.reduce(FRAME[["v", "v"]], "sum")),
        (ValueError, "axis", lambda: wr.reduce(FRAME, "sum", axis=1)),
        (ValueError, "one axis", lambda: wr.Stream(wr.Query.reduce("sum")).push(np.ones((2, 2)))),
        (TypeError, "`min_count`\\?", lambda: wr.rolling(ARRAY, "mean", 3, min_periods=1)),
        (TypeError, "`center`\\?", lambda: wr.rolling(ARRAY, "mean", 3, centre=True)),
        (TypeError, "aggregates", lambda: wr.rolling(ARRAY, 3, "mean")),
        (TypeError, "aggregates", lambda: wr.rolling(ARRAY, np.mean, 3)),
        (TypeError, "window", lambda: wr.rolling(ARRAY, "mean", True)),
        (TypeError, "an int", lambda: wr.rolling(ARRAY, "std", 3, ddof=0.5)),
        (TypeError, "complex", lambda: wr.reduce(ARRAY * 1j, "sum")),
        (TypeError, "real numbers", lambda: wr.reduce(["a"], "sum")),
        (TypeError, "real numbers", lambda: wr.reduce(None, "sum")),
        (TypeError, "'k'", lambda: wr.reduce({"k": ["a"], "v": [1]}, "sum", by="k")),
        (TypeError, "collect", lambda: wr.reduce(pl.LazyFrame({"v": [1]}), "sum")),
        (TypeError, "names of columns", lambda: wr.reduce(FRAME, "sum", by=FRAME.k)),
        (TypeError, "names of columns", lambda: wr.reduce(FRAME, "sum", by="")),
        (TypeError, "definitions", lambda: wr.reduce(FRAME, {"v": "sum"})),
        (TypeError, "`axis`", lambda: wr.reduce(ARRAY, "sum", axis=None)),
        (TypeError, "Query", lambda: wr.Stream("mean")),
        (OverflowError, "64 bits", lambda: wr.reduce(np.full(3, 2**62), "sum")),
        (OverflowError, "64 bits", lambda: wr.reduce(np.full((9, 99_999), 2**62), "sum")),
        (MemoryError, "allocate", lambda: wr.rolling(HUGE, "sum", 3)),
        (
            MemoryError,
            "budget",
            lambda: wr.reduce(
                {"k": np.arange(10**6), "v": np.ones(10**6)}, "sum", by="k", memory=10**6
            ),
        ),
    ],
)
def test_bad_input_raises_with_its_cause(error, words, call):
    with pytest.raises(error, match=words):
        call()
    assert wr.reduce(ARRAY, "sum") == 36


def test_a_gpu_is_used_or_its_absence_is_named(command):
    array = np.ones(1 << 20)
    assert wr.reduce(array, "sum") == len(array)
    if " 0 CUDA" in command("info"):
        with pytest.raises(RuntimeError, match="no CUDA GPU"):
            wr.reduce(array, "sum", device="cuda")
    else:
        assert wr.reduce(array, "sum", device="cuda") == len(array)
