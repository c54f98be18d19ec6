"""Times, keys and copies in text files."""

from pathlib import Path

import numpy as np
import pytest

ECHO = ["rolling", "--time", "t", "-c", "v", "-w", 1, "-a", "sum"]


def rows_of(cells):
    return "t;v\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    ("args", "times"),
    [
        (
            [],
            {
                "1899-12-31 23:59": "1899-12-31T23:59:00",
                "2031-05": "2031-05-01T00:00:00",
                "20310513": "2031-05-13T00:00:00",
                "2031-05-13T24:00:00": "2031-05-14T00:00:00",
                "May 14th, 2031 at 12:05 AM": "2031-05-14T00:05:00",
                "14-MAY-31 08.00.01": "2031-05-14T08:00:01",
                "2031/5/14 12:30 pm": "2031-05-14T12:30:00",
                "Wednesday, 14 May 2031 8 PM": "2031-05-14T20:00:00",
                "20310514230000": "2031-05-14T23:00:00",
            },
        ),
        (
            [],
            {
                "2031-05-14T08:00:00+05:30": "2031-05-14T02:30:00Z",
                "[14/May/2031:08:00:00 +0200]": "2031-05-14T06:00:00Z",
                "2031-05-14 09:00:00 +0200 CEST": "2031-05-14T07:00:00Z",
                "Wed May 14 08:00:00 UTC 2031": "2031-05-14T08:00:00Z",
                "Wed, 14 May 2031 08:00:00 EDT": "2031-05-14T12:00:00Z",
                "20310514T130000Z": "2031-05-14T13:00:00Z",
                "2031-05-14 08:00-07": "2031-05-14T15:00:00Z",
            },
        ),
        ([], {"1066-10-14": "1066-10-14T00:00:00", "9999-12-31": "9999-12-31T00:00:00"}),
        ([], {"01.02.2031": "2031-02-01T00:00:00"}),
        (["--month-first"], {"01/02/31": "2031-01-02T00:00:00"}),
        (["--day-first"], {"01/02/31": "2031-02-01T00:00:00"}),
        (["--time-format", "%y%j %Hh%M"], {"32366 8h05": "2032-12-31T08:05:00"}),
    ],
)
def test_spellings(windrow, args, times):
    assert windrow.table(*ECHO, *args, stdin=rows_of(times))["t"] == list(times.values())


@pytest.mark.parametrize(
    ("args", "ticks"),
    [
        ([], {"1969-12-31T23:59:59,75": -250_000_000, "1970-01-01 00:00:00.0000000019": 1}),
        (
            ["--time-unit", "s"],
            {"-0.25": -250_000_000, "1.6e9": 16 * 10**17, "1700000000.000000001": 17 * 10**17 + 1},
        ),
    ],
)
def test_fractions_are_exact(windrow, args, ticks):
    windrow(*ECHO, *args, "--keep", "-o", "y.npy", stdin=rows_of(ticks))
    assert np.load("y.npy")["t"].astype("M8[ns]").astype("i8").tolist() == list(ticks.values())


@pytest.mark.parametrize(
    ("cells", "args", "words"),
    [
        (["01/02/2031"], [], ["line 2", "'t'", "'01/02/2031'", "--day-first", "--month-first"]),
        (["13/02/2031", "02/13/2031"], [], ["line 3", "'02/13/2031'", "day comes first"]),
        (["24/01/15", "24/01/16"], [], ["year", "--time-format"]),
        (["2031-02-28", "2031-02-29"], [], ["line 3", "'2031-02-29'"]),
        (["2031-02-28", ""], [], ["line 3", "missing time"]),
        (["1700000000"], [], ["--time-unit"]),
        (["1700000000000"], ["--time-unit", "s"], ["9999", "--time-unit"]),
        (["2031-05-14 08:00 IST"], [], ["--time-format"]),
        (["2031-05-14T08:00:00Z", "2031-05-14T09:00:00"], [], ["line 3", "offset"]),
        (["2031-05-14T08:00:00.5"], ["--time-unit", "s"], ["finer"]),
    ],
)
def test_refused_times(windrow, cells, args, words):
    windrow.fails(1, words, *ECHO, *args, stdin=rows_of(cells))


def test_a_format_that_would_mislead_is_refused(windrow):
    windrow.fails(2, ["%m twice"], *ECHO, "--time-format", "%Y-%m-%d %H:%m", stdin="t,v\n")


def test_a_late_date_settles_the_order_in_a_file(windrow):
    Path("x.csv").write_text(rows_of(["01/02/2031"] * 200_000 + ["01/13/2031"]))
    table = windrow.table("bucket", "x.csv", "--time", "t", "--every", "1d", "-a", "sum")
    assert table["start"] == ["2031-01-02T00:00:00", "2031-01-13T00:00:00"]


def test_a_key_is_the_same_however_it_is_spelled(windrow):
    rows = b'k,v\n"\xc3\xa9",1\n\xc3\xa9,2\n"5""",4\n5",8\nNA,16\n,32\n?,64\n'
    assert windrow.table("reduce", "--by", "k", "--na", "?", "-a", "sum", stdin=rows) == {
        "k": ["é", '5"', "NA", ""],
        "v_sum": ["3", "12", "16", "96"],
    }


def test_copies_are_verbatim_in_text_and_typed_elsewhere(windrow):
    Path("x.csv").write_text("v;x;code;day\n1;1.002,50;007;13.05.2031\n2;NA;8;14.05.2031\n")
    args = ["rolling", "x.csv", "-c", "v", "-w", 1, "-a", "sum", "--keep"]
    assert windrow(*args).split()[1:] == ['1,"1.002,50",007,13.05.2031,1', "2,NA,8,14.05.2031,2"]
    windrow(*args, "-o", "y.npy")
    assert np.load("y.npy")[["x", "code"]][0].tolist() == (1002.5, "007")
    assert np.load("y.npy")["day"][1] == np.datetime64("2031-05-14")
