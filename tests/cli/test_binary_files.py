"""NPY and raw files, in and out."""

import gzip
import io
from pathlib import Path

import numpy as np
import pytest

TYPES = {"i32": "<i4", "u32": "<u4", "i64": "<i8", "u64": "<u8", "f32": "<f4", "f64": "<f8"}
COPY = ["rolling", "-w", 1, "-a", "last"]


def load(data):
    return np.load(io.BytesIO(data))


@pytest.mark.parametrize("name", TYPES)
def test_npy_and_raw_from_files_and_pipes(windrow, name):
    values = np.random.default_rng(2).integers(0, 2**31, 20_001).astype(TYPES[name])
    np.save("x.npy", values)
    values.tofile("x.bin")
    args = ["bucket", "--every", 3, "-a", "sum", "--to", "npy", "--partition-rows", 4096]
    want = windrow.bytes(*args, "x.npy")
    assert load(want).dtype == np.dtype(name[0] + "8")
    assert list(load(want)) == list(values.astype(load(want).dtype).reshape(-1, 3).sum(axis=1))
    assert windrow.bytes(*args, stdin=Path("x.npy").read_bytes()) == want
    assert windrow.bytes(*args, "x.bin", "--type", name) == want
    assert windrow.bytes(*args, "--from", "bin", "--type", name, stdin=values.tobytes()) == want


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "<i2", ">u2", ">i4", ">u8", "<f2", ">f4", ">f8"]
)
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_dtypes_and_versions(windrow, dtype, version):
    values = np.array([0, 1, -3, 100, -128]).astype(dtype)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, values, version)
    assert list(load(windrow.bytes(*COPY, "x.npy", "--to", "npy"))) == list(values)


@pytest.mark.parametrize("order", "CF")
def test_npy_tables(windrow, order):
    table = np.asarray(np.random.default_rng(3).random((10_000, 3)), order=order)
    np.save("x.npy", table)
    got = windrow.bytes(*COPY, "x.npy", "-c", "c3,1", "--to", "npy", "--partition-rows", 4096)
    assert load(got).dtype.names == ("c3_last", "c1_last")
    assert load(got).tolist() == [(row[2], row[0]) for row in table]
    assert windrow.bytes(*COPY, "-c", "3,1", "--to", "npy", stdin=Path("x.npy").read_bytes()) == got


def test_structured_npy(windrow):
    fields = [("tag", "U3"), ("größe", "u1"), ("at", [("x", ">f8")]), ("v", "i2", (2,))]
    np.save(
        "x.npy",
        np.array([("a", 1, (2.5,), (3, 4)), ("b", 5, (6,), (7, 8))], np.dtype(fields, align=True)),
    )
    done = windrow.run("reduce", "x.npy", "-a", "sum", "-o", "y.npy")
    assert "'tag'" in done.stderr
    assert np.load("y.npy").dtype.names == ("größe_sum", "at.x_sum", "v[0]_sum", "v[1]_sum")
    assert np.load("y.npy").tolist() == [(6, 8.5, 10, 12)]


def test_several_files_are_one_series_of_the_widest_type(windrow):
    np.save("a.npy", np.array([1, 2], "i4"))
    Path("b.csv").write_text("x,value\nw,0.5\n")
    got = windrow.table("rolling", "a.npy", "b.csv", "a.npy", "-w", 2, "-a", "sum,argmin")
    assert got == {
        "value_sum": ["", "3", "2.5", "1.5", "3"],
        "value_argmin": ["", "0", "2", "2", "3"],
    }


@pytest.mark.parametrize("to", ["npy", "bin"])
def test_an_integer_result_becomes_f64_at_its_first_gap(windrow, to):
    rows = "v\n" + "7\n" * 9000 + "NA\n8\n"
    args = [*COPY, "--partition-rows", 4096]
    windrow(*args, "-o", f"y.{to}", stdin=rows)
    got = np.load("y.npy") if to == "npy" else np.fromfile("y.bin")
    np.testing.assert_array_equal(got, [7] * 9000 + [np.nan, 8])
    assert windrow.bytes(*args, "--to", to, stdin=rows) == Path(f"y.{to}").read_bytes()


@pytest.mark.parametrize(
    "rows", [["9007199254740993", *"1" * 5000, "NA"], ["NA", *"1" * 5000, "9007199254740993"]]
)
def test_an_integer_result_that_f64_would_round_is_refused(windrow, rows):
    args = [*COPY, "--partition-rows", 4096, "-o", "y.npy"]
    windrow.fails(1, ["v_last", "9007199254740993", "CSV"], *args, stdin="\n".join(["v", *rows]))
    assert not list(Path().iterdir())


def test_labelled_buckets_in_npy(windrow):
    windrow("bucket", "--every", 2, "-a", "min,count", "-o", "y.npy", stdin="1\n2\n3\n")
    assert np.load("y.npy").dtype.names == ("start", "end", "value_min", "value_count")
    assert np.load("y.npy").tolist() == [(0, 2, 1, 2), (2, 3, 3, 1)]


@pytest.mark.parametrize("keep", [0, 3, 9, 60, 128, 135, 927])
def test_truncated_npy(windrow, keep):
    np.save("x.npy", np.arange(100.0))
    data = Path("x.npy").read_bytes()[:keep]
    Path("x.npy").write_bytes(data)
    windrow.fails(1, ["x.npy", "truncated"], "reduce", "x.npy", "-a", "sum")
    windrow.fails(
        1, ["standard input", "truncated"], "reduce", "--from", "npy", "-a", "sum", stdin=data
    )


def test_files_that_are_not_what_they_claim(windrow):
    Path("x.bin").write_bytes(bytes(13))
    windrow.fails(1, ["x.bin", "13 bytes", "u32"], "reduce", "x.bin", "--type", "u32", "-a", "sum")
    windrow.fails(
        1, ["13 bytes"], "reduce", "--from", "bin", "--type", "u32", "-a", "sum", stdin=bytes(13)
    )
    windrow.fails(2, ["--type"], "reduce", "x.bin", "-a", "sum")
    windrow.fails(1, ["--from bin"], "reduce", "-a", "sum", stdin=bytes(13))
    Path("x.npy").write_text("1,2\n3,4\n")
    windrow.fails(1, ["not an NPY"], "reduce", "x.npy", "-a", "sum")
    for array, word in [
        (np.ones((2, 2, 2)), "3 dimensions"),
        (np.array([None]), "objects"),
        (np.ones(2, complex), "<c16"),
    ]:
        np.save("x.npy", array)
        windrow.fails(1, [word], "reduce", "x.npy", "-a", "sum")
    with open("x.npy", "wb") as file:
        np.save(file, np.ones(3))
        np.save(file, np.ones(3))
    windrow.fails(1, ["goes on after"], "reduce", "x.npy", "-a", "sum")


@pytest.mark.parametrize("order", "CF")
def test_compressed_npy_and_raw(windrow, order):
    table = np.asarray(np.arange(20_000).reshape(-1, 2), order=order)
    np.save("x.npy", table)
    packed = gzip.compress(Path("x.npy").read_bytes(), 1)
    Path("x.npy.gz").write_bytes(packed)
    want = "c1_sum,c2_sum\n99990000,100000000\n"
    assert windrow("reduce", "x.npy.gz", "-a", "sum") == want
    assert windrow("reduce", "-a", "sum", stdin=packed) == want
    Path("x.bin.gz").write_bytes(gzip.compress(bytes.fromhex("1f8b0000")))
    Path("x.bin").write_bytes(bytes.fromhex("1f8b0000"))
    got = windrow("reduce", "x.bin.gz", "x.bin", "--type", "u32", "-a", "sum")
    assert got == f"value_sum\n{2 * 0x8B1F}\n"


def test_escapes_in_field_names(windrow):
    name = "a\x01'\"\\\u00a0\u200b"
    np.save("x.npy", np.ones(1, [(name, "i4"), ("b", "i4")]))
    got = load(windrow.bytes("reduce", "x.npy", "-a", "sum", "--to", "npy"))
    assert got.dtype.names == (name + "_sum", "b_sum")


def test_a_header_too_long_for_numpy_says_how_to_load_it(windrow):
    done = windrow.run("generate", "--rows", 2, "--columns", 1000, "-o", "y.npy")
    size = int(done.stderr.split("max_header_size=")[1].rstrip(")\n"))
    assert len(np.load("y.npy", max_header_size=size).dtype.names) == 1000
    assert windrow.run("generate", "--rows", 2, "--columns", 500, "-o", "y.npy").stderr == ""
    assert len(np.load("y.npy").dtype.names) == 500


def write_npy(header, data=b""):
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data)


def test_headers_as_python_spells_them(windrow):
    fields = rb"""[(u'a\U0001f600', '<i4'), (('title', "it's, (True) 5L\\"), '<i4', (1L,),), ]"""
    write_npy(b"{'descr': %s, 'fortran_order': False, 'shape': (1L,), }\n" % fields, bytes(8))
    got = load(windrow.bytes("reduce", "x.npy", "-a", "sum", "--to", "npy"))
    assert got.dtype.names == ("a\U0001f600_sum", "it's, (True) 5L\\[0]_sum")


@pytest.mark.parametrize(
    "header",
    [
        b"",
        b"{'descr': '<f8', 'shape': (1,)",
        b"{'descr': '<f8",
        b"{'descr': '<f8'}",
        b"{'descr': '', 'shape': ()}",
        b"{'descr': '<f8', 'shape': (-1,)}",
        b"{'descr': '<f8', 'shape': (1e30,)}",
        b"{'descr': '<f8', 'shape': (9999999999999999999,)}",
        b"{'descr': '<f8', 'shape': (1, 2), 'fortran_order': 'no'}",
        b"{'descr': [('a',)], 'shape': ()}",
        rb"{'descr': [('\Uffffffff', '<f8')], 'shape': ()}",
        b"{'descr': [('a', [('b', [], (99999,))], (99999,))], 'shape': ()}",
        b"[" * 100,
    ],
)
def test_damaged_headers(windrow, header):
    write_npy(header)
    windrow.fails(1, ["x.npy", "damaged"], "reduce", "x.npy", "-a", "sum")


def test_every_half_float(windrow):
    values = np.arange(2**16, dtype="u2").view("f2")
    np.save("x.npy", values)
    np.testing.assert_array_equal(load(windrow.bytes(*COPY, "x.npy", "--to", "npy")), values)
