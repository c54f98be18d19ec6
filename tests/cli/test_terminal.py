"""What people look at: aligned tables, describe, and plots."""

import contextlib
import os
import pty
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

SVG = "{http://www.w3.org/2000/svg}"


def at_a_terminal(windrow, *args, stdin):
    terminal, other_end = pty.openpty()
    with windrow.start(*args, stdout=other_end) as process:
        process.communicate(stdin.encode())
    os.close(other_end)
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(terminal, 1 << 16):
            shown += more
    os.close(terminal)
    return shown.decode().replace("\r\n", "\n")


def test_a_terminal_gets_aligned_columns(windrow):
    text = 'k,v\n日本語,1.5\ne\u0301😀,-200\n"a\nb\x1b[2J",0.125\n\u202eab\x9b,\n'
    query = ["reduce", "--by", "k", "-a", "sum,count"]
    assert at_a_terminal(windrow, *query, stdin=text).split("\n") == [
        "k                v_sum  v_count",
        "日本語           1.5          1",
        "e\u0301😀           -200            1",
        "a\\nb\\x1b[2J      0.125        1",
        "\\u202eab\\x9b                  0",
        "",
    ]
    assert at_a_terminal(windrow, *query, "--to", "csv", stdin=text) == windrow(*query, stdin=text)


def test_the_header_returns_when_columns_grow(windrow):
    lines = windrow(
        "generate", "--rows", 200_000, "--type", "i64", "--pattern", "ramp", "--to", "table"
    )
    lines = lines.splitlines()
    assert [line for line in lines if "value" in line] == ["value", " value"]
    assert [int(line) for line in lines if "value" not in line] == list(range(200_000))


def test_describe(windrow):
    rows = "".join(
        f"{day}.05.2031;{'ab'[day % 2]};{day},5;{day % 4 or ''}\n" for day in range(11, 16)
    )
    Path("in.csv").write_text("Readings of May\n\nday;site;kwh;n\n" + rows)
    text = windrow("describe", "in.csv")
    for words in ("separator: ';'", "header: yes", "5 rows", "'Readings of May', is skipped"):
        assert words in text
    assert windrow("describe", stdin=Path("in.csv").read_text()) == text.replace(
        "in.csv", "standard input"
    )
    assert [
        list(row)
        for row in zip(*windrow.table("describe", "in.csv", "--to", "csv").values(), strict=True)
    ] == [
        ["day", "date", "5", "0", *(f"2031-05-{day}" for day in range(11, 16)), "day first"],
        ["site", "text", "5", "0", "a", "", "", "", "b", ""],
        ["kwh", "f64", "5", "0", "11.5", "12.5", "13.5", "14.5", "15.5", "decimal comma"],
        ["n", "i64", "4", "1", "1", "1.75", "2.5", "3", "3", ""],
    ]


@pytest.mark.parametrize(
    ("text", "query", "status", "words"),
    [
        ("k;v\na;1.234\nb;2,345\n", ["-c", "v"], 0, ["--decimal", "2 rows"]),
        ("t,v\n01/02/2031,1\n03/04/2031,2\n", ["--time", "t"], 0, ["--day-first"]),
        ("k,v\na,1\nb,2,3\nc,4\nd,5\n", [], 0, ["line 3", "skipped 1 bad row"]),
        ("2019,2020,2021\n1,5,2\n3,1,7\n", [], 1, ["   1  2019,2020,2021", "--header"]),
    ],
)
def test_describe_shows_what_a_query_asks_about(windrow, text, query, status, words):
    Path("in.csv").write_text(text)
    windrow.fails(1, ["windrow describe"], "reduce", "in.csv", "-a", "sum", *query)
    done = windrow.run("describe", "in.csv")
    assert done.returncode == status
    assert [word for word in words if word not in done.stdout.decode() + done.stderr] == []


def curves(path):
    steps = [line.get("d") for line in ElementTree.parse(path).iter(f"{SVG}path")]
    return [np.array(re.findall(r"([\d.]+) ([\d.]+)", own), float) for own in steps]


@pytest.mark.parametrize("order", [1, -1])
def test_a_small_picture_shows_every_spike(windrow, order):
    rows = 1_000_000
    table = np.zeros(rows, [("t", "M8[s]"), ("v", "f8")])
    table["t"], table["v"] = np.arange(rows), np.random.default_rng(1).random(rows)
    spikes = np.arange(7777, rows, 33_331)
    table["v"][spikes] = np.resize([100, -100], len(spikes))
    np.save("in.npy", table[::order])
    windrow("rolling", "in.npy", "--time", "t", "-a", "y=v", "--plot", "p.svg", "-o", "out.npy")
    assert Path("p.svg").stat().st_size < 40_000
    ((x, y),) = (curve.T for curve in curves("p.svg"))
    found = x[abs(y - np.median(y)) > 100]
    np.testing.assert_allclose((found - x[0]) / (x[-1] - x[0]), spikes / rows, atol=0.003)


def test_a_line_and_a_legend_entry_for_each_key(windrow):
    keys = ["<script>&amp;", "]]>", "a\x01\uffff", *map(str, range(30))]
    text = "t,k,v\n" + "".join(f"2031-05-14T0{h}:00Z,{k},{h}\n" for h in range(9) for k in keys)
    query = ["bucket", "--time", "t", "--by", "k", "--every", "1h", "-a", "sum"]
    assert windrow(*query, "--plot", "p.svg", stdin=text) == windrow(*query, stdin=text)
    picture = ElementTree.parse("p.svg")
    assert {part.tag.removeprefix(SVG) for part in picture.iter()} == {
        "svg",
        "rect",
        "text",
        "path",
    }
    words = {part.text for part in picture.iter(f"{SVG}text")}
    assert {"<script>&amp;", "]]>", "a\\x01\\uffff", "16", "other keys", "04:00", "v_sum"} <= words
    assert len(curves("p.svg")) == 21
    windrow(*query, "--plot", "p.svg", stdin=text)
    Path("p.svg").write_text("mine")
    windrow.fails(2, ["would replace"], *query, "--plot", "p.svg", stdin=text)
    windrow.fails(2, [".svg"], *query, "--plot", "p.png", stdin=text)


def test_a_plot_in_the_terminal(windrow):
    text = "k,v\n" + "".join(f"up,{i}\ndown,{40 - i}\n" for i in range(41))
    query = ["rolling", "--by", "k", "-a", "y=v", "--plot", "-"]
    lines = windrow(*query, stdin=text).splitlines()
    assert lines[1] == "* up  + down"
    assert re.fullmatch(r"40 ┤ ?\++ +\*+", lines[4])
    assert max(map(len, lines)) == 80
    assert re.search("\x1b\\[38;5;\\d+m[\u2801-\u28ff]", at_a_terminal(windrow, *query, stdin=text))


@pytest.mark.parametrize(
    "values", ["1", "5\n5", "1e308\n-1e308", "inf\n1", "1\n1.0000000000000002"]
)
@pytest.mark.parametrize("where", ["1", "0"])
def test_awkward_values_can_be_drawn(windrow, values, where):
    query = ["rolling", "-a", "y=v", "--where", where, "--plot"]
    assert "└" in windrow(*query, "-", stdin=f"v\n{values}\n")
    windrow(*query, "p.svg", stdin=f"v\n{values}\n")
    assert not re.search("nan|inf", Path("p.svg").read_text())
    assert len(curves("p.svg")) == int(where)
