import tracemalloc

import numpy as np
import pytest
import windrow as wr
import xarray as xr
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal


def windows(array, width, axis=-1):
    """Each row's window on a new last axis, with NaN before the start."""
    padding = [(0, 0)] * array.ndim
    padding[axis] = (width - 1, 0)
    return sliding_window_view(
        np.pad(array.astype(float), padding, constant_values=np.nan), width, axis
    )


def same_bits(a, b):
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdg", ">f8", ">i2", ">u8"])
def test_every_numeric_type(random, dtype):
    array = random.integers(0, 100, 300).astype(dtype)
    found = wr.rolling(array, "sum,max,mean", 7)
    for name, result in found.items():
        assert_allclose(result, getattr(np, name)(windows(array, 7), axis=-1), rtol=1e-14)
    kind = {"b": "i"}.get(array.dtype.kind, array.dtype.kind)
    assert wr.rolling(array, "sum", 7, min_count=1).dtype == np.dtype(f"{kind}8")


def unaligned(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1],
    "skipping": lambda a: a[:, ::2, 1::3],
    "broadcast": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "overlapping": lambda a: as_strided(a, a.shape, [a.itemsize] * 3, writeable=False),
    "unaligned": unaligned,
}


# On the calling thread, in shared tasks, and with tasks for each series.
@pytest.mark.parametrize("shape", [(3, 4, 5), (9, 60, 70), (1, 3, 120_000), (40_000, 2, 2)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_series_has_the_bits_that_it_has_alone(random, shape, layout):
    array = LAYOUTS[layout](random.normal(size=shape).astype(random.choice(["f4", "f8"])))
    for axis in range(-3, 0):
        found = wr.rolling(array, "mean,argmax", 3, min_count=1, axis=axis)
        lines = np.moveaxis(array, axis, -1)
        assert_allclose(found["mean"], np.nanmean(windows(array, 3, axis), axis=-1), atol=1e-12)
        for place in zip(*(random.integers(0, n, 4) for n in lines.shape[:-1]), strict=True):
            alone = wr.rolling(lines[place].copy(), "mean,argmax", 3, min_count=1)
            for name, result in found.items():
                assert same_bits(np.moveaxis(result, axis, -1)[place], alone[name])


def test_definitions_buckets_and_reductions_along_any_axis(random):
    array = random.integers(0, 5, (4, 12, 3))
    assert_array_equal(wr.rolling(array, "d=diff(value)", axis=1)[:, 1:], np.diff(array, axis=1))
    assert_array_equal(wr.bucket(array, "max", 4, axis=1), array.reshape(4, 3, 4, 3).max(axis=2))
    assert_array_equal(wr.rolling(array, "last", 1, step=5, axis=1), array[:, ::5])
    for axis in range(3):
        assert_array_equal(wr.reduce(array, "median", axis=axis), np.median(array, axis))
        distinct = np.apply_along_axis(lambda line: len(set(line)), axis, array)
        assert_array_equal(wr.reduce(array, "distinct", axis=axis), distinct)
    assert wr.reduce(array.ravel(), "sum") == array.sum()
    assert isinstance(wr.reduce([1, 2], "mean"), np.float64)


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (1, 1)])
def test_arrays_with_nothing_in_them(shape):
    assert wr.rolling(np.ones(shape), "mean", 3).shape == shape
    assert wr.rolling(np.ones(shape), "m=mad(value)", 3).shape == shape
    assert_array_equal(wr.reduce(np.ones(shape), "count"), np.ones(shape).sum(axis=-1))


def test_results_are_named_by_their_aggregates():
    array = np.arange(9.0)
    assert list(wr.rolling(array, "mean, ewma:2,p99.9", 3)) == ["mean", "ewma:2", "p99.9"]
    assert list(wr.rolling(array, ["min", "value_up=value+1"], [2, 5])) == [
        "min_2",
        "min_5",
        "value_up",
    ]
    found = wr.rolling(array, "sum", 2, where="value > 5")
    assert_array_equal(found["row"], [6, 7, 8])
    assert_array_equal(found["sum"], [np.nan, 13, 15])


def test_masked_values_are_missing_and_so_are_masked_results(random):
    array = np.ma.masked_less(random.integers(0, 2**60, (50, 3)), 2**59)
    found = wr.rolling(array, "max", 2, min_count=1, axis=0)
    expected = np.ma.stack([array[1:], array[:-1]]).max(axis=0)
    assert found.dtype == np.int64
    assert found[1:].tolist() == expected.tolist()
    assert wr.reduce(np.ma.masked_all(3), "mean") is np.ma.masked
    undefined = wr.rolling(np.ma.array([np.inf, -np.inf]), "sum", 2)
    assert undefined.mask.tolist() == [True, False]


def test_integers_with_gaps_become_floats_unless_that_rounds_them():
    assert same_bits(wr.rolling(np.array([1, 2**60]), "max", 2)[1:], np.array([2.0**60]))
    for largest in (np.int64(2**53 + 1), np.int64(2**63 - 1), np.uint64(2**64 - 1)):
        with pytest.raises(OverflowError, match="masked array"):
            wr.rolling(np.full(2, largest), "max", 2)


@pytest.mark.parametrize("layout", [lambda a: a, np.transpose, lambda a: a[::2, ::-1]])
def test_python_copies_no_input(layout):
    array = layout(np.ones((1000, 1000)))
    tracemalloc.start()
    wr.reduce(array, "sum")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 20


def test_a_dict_of_arrays_is_a_table(random):
    minutes = np.sort(random.integers(0, 600, 200))
    table = {
        "t": np.datetime64("2031-05-14T00:00") + minutes,
        "k": random.integers(0, 3, 200),
        "note": np.array(["text"] * 200),
        "v": random.integers(0, 9, 200),
    }
    found = wr.bucket(table, "sum", "1h", time="t", by="k")
    assert list(found) == ["k", "start", "end", "v_sum"]
    for key, start, end, total in zip(*found.values(), strict=True):
        inside = (table["k"] == key) & (table["t"] >= start) & (table["t"] < end)
        assert total == table["v"][inside].sum()
    assert found["v_sum"].sum() == table["v"].sum()
    filled = wr.bucket(table, "count", "1s", time="t", fill=True, columns="v")
    assert len(filled["start"]) == (minutes[-1] - minutes[0]) * 60 + 1


def test_any_dlpack_array_in_host_memory():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    assert_array_equal(wr.rolling(Foreign(np.arange(6.0)[::2]), "sum", 2), [np.nan, 2, 6])


def test_an_xarray_is_an_array_and_not_a_table():
    given = xr.DataArray(np.arange(6.0).reshape(2, 3))
    assert_array_equal(wr.rolling(given, "sum", 2), [[np.nan, 1, 3], [np.nan, 7, 9]])


def test_the_bits_of_the_executable(random, command, tmp_path):
    array = random.lognormal(0, 9, 200_000)
    array[::97] = np.nan
    np.save(tmp_path / "in.npy", array)
    for name in ("sum", "std", "kurt", "p90", "ewma:7", "mad"):
        command("rolling", "in.npy", "-w", 300, "--min-count", 9, "-a", name, "-o", "out.npy")
        assert same_bits(wr.rolling(array, name, 300, min_count=9), np.load(tmp_path / "out.npy"))
