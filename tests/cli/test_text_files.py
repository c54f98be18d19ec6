"""CSV: numbers, types, quoting and errors."""

import csv
import io
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

COPY = ["rolling", "-w", 1, "-a", "last"]


def test_floats_read_back_to_the_same_bits(windrow):
    values = np.random.default_rng(4).integers(0, 2**64, 50_000, "u8").view("f8")
    values = np.append(values[np.isfinite(values)], [-0.0, 5e-324, 100000.0, np.inf])
    np.save("x.npy", values)
    text = windrow(*COPY, "x.npy")
    assert text.endswith("\n-0\n5e-324\n100000\ninf\n")
    assert np.array([float(line) for line in text.split()[1:]]).tobytes() == values.tobytes()
    assert windrow.bytes(*COPY, "--to", "bin", stdin=text) == values.tobytes()


@pytest.mark.parametrize(
    ("first", "late", "total"),
    [
        ("1", "0.5", "700000.5"),
        ("1", "10000000000000000000", "10000000000000700000"),
        ("-1", "10000000000000000000", "9.9999999999993e+18"),
    ],
)
def test_a_late_value_decides_the_type_of_the_whole_column(windrow, first, late, total):
    rows = "v\n" + f"{first}\n" * 700_000 + late + "\n"
    Path("x.csv").write_text(rows)
    args = ["reduce", "-a", "sum,var,max", "--partition-rows", 4096]
    assert windrow.table(*args, "x.csv")["v_sum"] == [total]
    assert windrow(*args, stdin=rows) == windrow(*args, "x.csv")


def test_a_late_float_in_a_pipe_converts_an_npy_output(windrow):
    windrow(*COPY, "-o", "y.npy", "--partition-rows", 4096, stdin="3\n" * 2_000_000 + "0.5\n")
    assert np.array_equal(np.load("y.npy"), [3] * 2_000_000 + [0.5])


def test_quoted_fields_may_span_lines_and_blocks(windrow):
    rows = "".join(f'"a ""{i}"",\n\nb",{i},5" of rain\n' for i in range(100_000))
    Path("x.csv").write_text('note,"v,1",size\n' + rows + "x,oops,y\n")
    windrow.fails(
        1, ["line 300002", "'v,1'", "'oops'"], "reduce", "x.csv", "-c", "v\\,1", "-a", "sum"
    )
    assert (
        windrow("reduce", "-c", 2, "-a", "sum", stdin='note,"v,1",size\n' + rows)
        == '"v,1_sum"\n4999950000\n'
    )


@pytest.mark.parametrize("mark", ".,")
def test_short_numbers_are_read_as_python_reads_them(windrow, mark):
    random = np.random.default_rng(5)
    cells = ["0.5", "-0", "-0.0", "5.", "-.5", "1e3", "+1.5", "99999999", "0.000001", "00012.50"]
    for digits, places in random.integers([1, 0], [9, 9], (30_000, 2)):
        text = f"{random.integers(10**digits):0{digits}}"
        cut = len(text) - min(places, len(text))
        cells.append(random.choice(["", "-"]) + text[:cut] + "." * int(places > 0) + text[cut:])
    text = "k;v\n" + "".join(f"a;{cell.replace('.', mark)}\n" for cell in cells)
    read = windrow.bytes(*COPY, "-c", "v", "--decimal", mark, "--to", "bin", stdin=text)
    assert read == np.array([float(cell) for cell in cells]).tobytes()


@pytest.mark.parametrize("cell", ["1.2.3", "1-2", "--1", "1:5", "1/2", "1.5x", "\xe9"])
def test_a_short_cell_that_is_no_number_is_refused(windrow, cell):
    rows = "a,1.5\n" * 3000
    windrow.fails(1, ["line 3002"], *COPY, "-c", "v", stdin=f"k,v\n{rows}a,{cell}\n{rows}")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("long", [0, 5000], ids=["short", "long records"])
def test_a_large_file_with_rows_of_every_kind_reads_as_the_csv_module_does(windrow, end, long):
    random = np.random.default_rng(6)
    usual = ["a", "Zürich", "é", "k1", "sixteen bytes ab", "sixteen bytes ac", "seventeen bytes ab"]
    odd = ['"a"', '"x,y"', '"say ""no"""', f'"two{end}lines{"!" * long}"', 'a"b', "!"]
    keys = random.choice(np.array(usual * 30 + odd, object), 250_000)
    text = "k,v" + end + "".join(f"{key},{i}{end}" for i, key in enumerate(keys))
    Path("x.csv").write_bytes(text.encode())
    sums = Counter()
    for key, value in list(csv.reader(io.StringIO(text, newline="")))[1:]:
        sums[key] += int(value)
    found = windrow("reduce", "--by", "k", "-a", "sum", "x.csv")
    assert list(csv.reader(io.StringIO(found, newline="")))[1:] == [
        [k, str(v)] for k, v in sums.items()
    ]
    Path("x.csv").write_bytes(f"{text}a,oops{end}".encode())
    windrow.fails(1, [f"line {text.count(end) + 1}"], "reduce", "-c", "v", "-a", "sum", "x.csv")


def test_text_columns_are_skipped_and_named(windrow):
    done = windrow.run("reduce", "-a", "sum", stdin="site,v\na,1\n")
    assert done.stdout == b"v_sum\n1\n"
    assert "'site'" in done.stderr


def test_empty_fields_are_rows_except_at_the_end(windrow):
    assert windrow.table(*COPY, stdin='v\n1\n""\n3\n\n')["v_last"] == ["1", "", "3"]
    assert windrow.table(*COPY, stdin="v,w\n1,2\n,\n3,4\n,\n\n,\n")["v_last"] == ["1", "", "3"]


def test_a_header_alone_is_a_table_without_rows(windrow):
    assert windrow("reduce", "-a", "count,sum", stdin="v\n") == "v_count,v_sum\n0,\n"
    assert windrow(*COPY, stdin="v") == "v_last\n"


def test_a_column_that_only_a_later_file_has_is_named(windrow):
    Path("a.csv").write_text("v\n1\n")
    Path("b.csv").write_text("w,v\n5,2\n")
    done = windrow.run("reduce", "a.csv", "b.csv", "-a", "sum")
    assert done.stdout == b"v_sum\n3\n"
    assert "b.csv" in done.stderr
    assert done.stderr.endswith(": w\n")


def test_a_slow_pipe_does_not_change_what_is_numeric(windrow):
    with windrow.start("reduce", "-a", "sum") as process:
        process.stdin.write(b"a,b\n1,NA\n")
        process.stdin.flush()
        time.sleep(1)
        assert process.communicate(b"2,word\n")[0] == b"a_sum\n3\n"


def test_tsv(windrow):
    windrow("reduce", "-a", "min", "-o", "y.tsv", stdin="a\tb\n1\t2\n")
    assert Path("y.tsv").read_text() == "a_min\tb_min\n1\t2\n"


@pytest.mark.parametrize(
    ("rows", "args", "words"),
    [
        ("", [], ["empty"]),
        ("a,b\n1,2\n3", [], ["line 3", "1 field", "has 2"]),
        ("a,b\n1,2\n3,4,5\n", [], ["line 3", "3 fields"]),
        ('a,b\n1,2\n3,"4\n', [], ["line 3", "quote"]),
        ("a\nx\ny\n", [], ["no numeric column", "'x'"]),
        ("a\n1\n2x\n", ["-c", "a"], ["line 3", "'a'", "'2x'"]),
        ("a\n1\n2.5\n", ["--type", "i64"], ["line 3", "'2.5'", "i64"]),
        ("a\n-1\n", ["--type", "u32"], ["line 2", "'-1'", "u32"]),
        ("a\n2147483648\n", ["--type", "i32"], ["'2147483648'", "i32"]),
        ("a\n1e39\n", ["--type", "f32"], ["'1e39'", "f32"]),
        ("a\n9223372036854775807\n1\n", [], ["overflow", "'a'", "rows 0 to 1"]),
    ],
)
def test_bad_data(windrow, rows, args, words):
    assert windrow.fails(1, words, "reduce", "-a", "sum", *args, stdin=rows).stdout == b""
