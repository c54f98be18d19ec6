"""--bad-rows gives the result of the file without them, and accounts for each."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

TRACE = [
    "Traceback (most recent call last):",
    '  File "app.py", line 3, in serve, again, and again',
    '"an open quote',
    "ValueError: no",
]
QUERY = ["rolling", "--time", "ts", "--by", "k", "-w", "1min", "-c", "v,n", "-a", "sum"]


def soiled(seed, count, spell):
    """The lines with faults, those that `skip` and `missing` leave, and how many rows are bad."""
    chance = random.Random(seed)
    dirty, skip, missing = [], [], []
    lost = 0
    for i in range(count):
        time = f"2031-05-14T{i // 3600:02}:{i // 60 % 60:02}:{i % 60:02}"
        row = {"ts": time, "k": chance.choice("abc"), "v": chance.randrange(99) / 4, "n": i}
        fault = chance.randrange(30) if 2 < i < count - 1 else None
        if fault == 0:
            dirty += TRACE
            lost += len(TRACE)
        change = {1: {"v": "timeout"}, 2: {"ts": "soon"}, 3: {"v": "?!x", "n": "lots"}}.get(
            fault, {}
        )
        dirty.append(spell(row | change))
        skip += [] if change else [spell(row)]
        missing += [] if "ts" in change else [spell(row | dict.fromkeys(change))]
    return dirty, skip, missing, lost


def as_csv(row):
    return ",".join("" if cell is None else str(cell) for cell in row.values())


@pytest.mark.parametrize("count", [60, 60_000])
@pytest.mark.parametrize(("spell", "head"), [(as_csv, ["ts,k,v,n"]), (json.dumps, [])])
def test_the_others_give_their_results(windrow, count, spell, head):
    dirty, skip, missing, lost = soiled(count, count, spell)
    text, *clean = ("\n".join([*head, *own, ""]) for own in (dirty, skip, missing))
    Path("in.log").write_text(text)
    assert "--bad-rows" in windrow.run(*QUERY, "in.log").stderr
    for how, kept, rows in zip(["skip", "missing"], clean, [skip, missing], strict=True):
        want = windrow.bytes(*QUERY, stdin=kept)
        for done in [
            windrow.run(*QUERY, "in.log", "--bad-rows", how, "--memory", "4M"),
            windrow.run(*QUERY, "--bad-rows", how, stdin=text),
        ]:
            assert done.stdout == want, done.stderr
            assert f"skipped {lost + count - len(rows)} bad row" in done.stderr
            assert done.stderr.count("bad row: ") == 5
            assert (f"of {len(missing) - len(skip)} row" in done.stderr) == (how == "missing")


@pytest.mark.parametrize(
    "texts",
    [
        ['Traceback (most recent call last):\n  File "a.py", line 3, in f\nt,k,v\n1,a,1\n2,a,2\n'],
        ["v,k\n1,a\n2,a\n", "v,k\noops,a\n"],
        ['k,v\n"a,9\nb,1\nc,1\nd",1\n'],
        ['k,v\n"two\nlines, or\nthree",1\nb,2\n'],
    ],
)
def test_bad_rows_in_awkward_places(windrow, texts):
    for i, text in enumerate(texts):
        Path(f"{i}.csv").write_text(text)
    assert windrow("reduce", ".", "-c", "v", "-a", "sum", "--bad-rows", "skip") == "v_sum\n3\n"


@pytest.mark.parametrize("how", ["skip", "missing"])
@pytest.mark.parametrize(
    ("cell", "most"), [("1e30", "1e+30"), ("inf", "inf"), (2**64 - 1, 2**64 - 1)]
)
def test_a_late_number_of_another_type_is_no_bad_row(windrow, how, cell, most):
    Path("in.csv").write_text("v\n" + "1\n" * 1500 + f"{cell}\n")
    windrow("reduce", "in.csv", "-a", "max,count", "--bad-rows", how, "-o", "out.csv")
    assert Path("out.csv").read_text() == f"v_max,v_count\n{most},1501\n"


def test_a_question_is_no_bad_row(windrow):
    text = "k;v\na;1.234\nb;2,345\n"
    windrow.fails(
        1, ["--decimal"], "reduce", "-c", "v", "-a", "sum", "--bad-rows", "skip", stdin=text
    )


def test_words_stay_words_where_the_query_wants_them(windrow):
    text = "code,v\n200,1\n404,2\nERR,4\n200,8\n"
    query = ["reduce", "--bad-rows", "skip", "-a", "d=distinct(code); s=sum(v)"]
    assert windrow(*query, stdin=text) == "d,s\n3,15\n"
    assert windrow(*query, "--where", "code=='ERR'", stdin=text) == "d,s\n1,4\n"


def test_a_typed_file_with_rows_that_have_no_time(windrow):
    table = np.zeros(3000, [("t", "M8[s]"), ("v", "i8")])
    table["t"], table["v"] = np.arange(3000), np.arange(3000)
    bad = np.random.default_rng(1).random(3000) < 0.2
    np.save("clean.npy", table[~bad])
    table["t"][bad] = "NaT"
    np.save("in.npy", table)
    query = ["rolling", "--time", "t", "-w", "5s", "-a", "sum"]
    place = f"row {bad.argmax() + 1},"
    windrow.fails(1, [place, "--bad-rows"], *query, "in.npy")
    for how in ("skip", "missing"):
        done = windrow.run(*query, "in.npy", "--bad-rows", how)
        assert done.stdout == windrow.bytes(*query, "clean.npy")
        assert f"skipped {bad.sum()} bad rows" in done.stderr
        assert place in done.stderr


def test_the_input_is_not_replaced_without_its_bad_rows(windrow):
    Path("in.csv").write_text("k,v\na,1\noops\nb,2\n")
    query = ["rolling", "in.csv", "--keep", "-w", 1, "-a", "sum", "--bad-rows", "skip"]
    windrow.fails(2, ["would replace"], *query, "-o", "in.csv")
