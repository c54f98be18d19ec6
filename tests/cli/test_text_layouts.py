"""Finding the table in a text file, and refusing to guess."""

import select
import zlib
from pathlib import Path

import pytest

SUM = ["reduce", "-a", "sum"]


@pytest.mark.parametrize(
    ("text", "args", "sums"),
    [
        ("  x    y\n1.5  200\n2.5  300\n", [], {"x": "4", "y": "500"}),
        ("time v\n2031-01-01 08:00:00 1,5\n2031-01-01 09:00:00 2\n", [], {"v": "3.5"}),
        ("site name  mean level\nnorth end  1.5\nb          2\n", [], {"mean level": "3.5"}),
        ("# a b\n1 2\n# more\n3 4\n", [], {"a": "4", "b": "6"}),
        (" a | b\n---+---\n 1 | 2\n 3 | 4\n(2 rows)\n", [], {"a": "4", "b": "6"}),
        ("Station,Foo\nLat,47.5\n\nday,v\n2031-01-01,1\n2031-01-02,2\n", [], {"v": "3"}),
        ("Details,Values,\nsite,t,v\na,1,2\n", [], {"t": "1", "v": "2"}),
        ("Report,\n,\nt,v\n1,2\n", [], {"t": "1", "v": "2"}),
        ("id,tags,v\n1,3;4;5,2\n2,1;2;3,4\n", [], {"id": "3", "v": "6"}),
        ("level\n1,5\n1.002,25\n", [], {"level": "1003.75"}),
        ('k,v\na,"1,200"\nb,15\n', [], {"v": "1215"}),
        ("a,1\nb,2\n", [], {"c2": "3"}),
        ("land,2019,2020\nF,1,2\n", [], {"2019": "1", "2020": "2"}),
        ('k,v\na,(3)\nb,2-\nc,"1,23,456"\n', [], {"v": "123451"}),
        ("k;v;w\na;1.234;0,5\n", [], {"v": "1234", "w": "0.5"}),
        ("k;v\na;1.234\n", ["--decimal", ","], {"v": "1234"}),
        ("a:b\n1:2\n", ["--delimiter", ":"], {"a": "1", "b": "2"}),
        ("v\n-999.0\n2\ngone\n", ["--na=-999,gone"], {"v": "2"}),
        ("7,8\n1,2\n3,4\n", ["--skip", 1], {"c1": "4", "c2": "6"}),
        ("7,8\n1,2\n", ["--header"], {"7": "1", "8": "2"}),
        ("2019,2020\n1,2\n", ["--no-header"], {"c1": "2020", "c2": "2022"}),
        ("k,v\nShell,1\nTotal,2\n", ["--no-footer"], {"v": "3"}),
        ("k,v\nTotal,1\nShell,1\nTotal,2\n", [], {"v": "4"}),
    ],
)
def test_layouts(windrow, text, args, sums):
    assert windrow.table(*SUM, *args, stdin=text) == {f"{k}_sum": [v] for k, v in sums.items()}


def test_lines_that_are_left_out_are_named(windrow):
    done = windrow.run(*SUM, stdin="Gauges\n\nv,w\nm,s\n1,2\nTotal,2\n")
    assert done.stdout == b"v_sum,w_sum\n1,2\n"
    for words in ("line 1, 'Gauges'", "line 4, 'm,s'", "'Total,2'"):
        assert words in done.stderr


def test_a_second_row_of_words_is_pointed_out(windrow):
    done = windrow.run(*SUM, "-c", "level", stdin="Details,Values\nsite,level\na,1\n")
    assert done.returncode == 2
    assert "--skip 1" in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('k,v\na,15\nb,"1,234"\n', ["line 3", "'v'", "'1,234'", "--decimal"]),
        ("k;v\na;1.234\n", ["'1.234'", "--decimal"]),
        ("k\tv\na\t1.200\nb\t15\n", ["'1.200'", "--decimal"]),
        ("k;v\na;1,5\nb;2.5\n", ["line 3", "'2.5'", "--decimal"]),
        ("My title\n1,2\n3,4\n", ["line 1", "--decimal", "--skip 1"]),
        ("k,v\n1,2,3\n4,5,6\n", ["line 2", "3 fields", "--skip 1"]),
        ("2019,2020\n1.5,2.5\n", ["line 1", "--header"]),
        ("k,v\n1,twelve\n2,2\n", ["line 2", "'twelve'"]),
        ("k,v\n1,2\n#DIV/0!,3,4\n", ["line 3", "3 fields"]),
        ("k,v\nNew York,2\nNew Yo", ["line 3", "1 field"]),
        (b"PK\x03\x04\x14\x00", ["workbook"]),
        ("v\n1\n".encode("utf-16")[:-1], ["truncated", "UTF-16"]),
        pytest.param("# a comment\n" * 200_000, ["no table", "1 MiB"], id="comments"),
        pytest.param("v" + ",w" * 100_000 + "\n", ["line 1", "100000 columns"], id="wide"),
        pytest.param('v\n1\n"' + "x" * (18 << 20), ["line 3", "16 MiB"], id="long"),
    ],
)
def test_refusals(windrow, text, words):
    windrow.fails(1, words, *SUM, "-c", "v", stdin=text)


def test_a_late_cell_settles_the_decimal_mark_of_a_file(windrow):
    Path("x.csv").write_text("k;v\n" + "a;1.000\n" * 200_000 + "b;0,5\n")
    assert windrow(*SUM, "x.csv", "-c", "v") == "v_sum\n200000000.5\n"


def test_lines_are_counted_across_blocks_that_split_a_crlf(windrow):
    Path("x.csv").write_bytes(b"v\r\n" + b"1\r\n" * 1_100_000 + b"oops\r\n")
    windrow.fails(1, ["line 1100002"], *SUM, "x.csv")


@pytest.mark.parametrize("compressed", [False, True])
def test_a_live_pipe_gives_each_row_before_the_next_is_written(windrow, compressed):
    packer = zlib.compressobj(wbits=31)
    with windrow.start("rolling", "-w", 1, "-a", "sum", bufsize=0) as process:

        def send(data):
            packed = packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
            process.stdin.write(packed if compressed else data)

        def receive():
            assert select.select([process.stdout], [], [], 60)[0]
            return process.stdout.readline()

        send(b"Gauges\n\n")
        send(b"k;v\r\na;1\r")
        assert receive() + receive() == b"v_sum\n1\n"
        send(b"\nb;2,5\r\nc;")
        assert receive() == b"2.5\n"
        send(b"x\r\n")
        assert process.wait(60) == 1
        assert b"line 6" in process.stderr.read()
