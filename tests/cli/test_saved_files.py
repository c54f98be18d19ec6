"""One table, saved in many ways at random, must always read as the same table."""

import csv
import gzip
import io
import random
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest

SITES = ["Zürich", "north end", "05", "5", "NA", 'the "old" mill', "a,b;c", "two\nlines", "#1"]
DATES = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%d.%m.%y %H:%M:%S",
    "%-m/%-d/%Y %-I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%B %-d, %Y %H:%M:%S",
    "%a %b %e %H:%M:%S %Y",
    "%Y%m%dT%H%M%S",
]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def make_table(rng):
    time = datetime(rng.choice([1969, 2031]), 3, 9)
    rows = []
    for i in range(rng.randint(8, 40)):
        time += timedelta(days=1, seconds=rng.randrange(40_000))
        level = None if i > 0 and rng.random() < 0.2 else rng.randrange(-(10**6), 10**6) + 0.25
        rows.append((time, rng.choice(SITES), level, rng.randrange(10 ** rng.randint(1, 7))))
    return rows


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def save(rows, rng):
    """Returns the file's bytes, and the options that it needs."""

    def maybe(chance=0.3):
        return rng.random() < chance

    separator, encoding, date = rng.choice(",;\t|"), rng.choice(ENCODINGS), rng.choice(DATES)
    decimal = rng.choice(".,")
    group = rng.choice(["", "", "'", " ", "\xa0", "," if decimal == "." else "."])
    minus = "\N{MINUS SIGN}" if encoding != "cp1252" and maybe() else "-"
    signs = str.maketrans({",": group, ".": decimal, "-": minus})
    missing = rng.choice(["", "NA", "null", "#N/A", "-", "NaN"])
    names = [rng.choice([str, str.upper])(name) for name in ("time", "site", "level", "count")]

    table = [
        [t.strftime(date), site, missing if x is None else f"{x:,}".translate(signs)]
        + [f"{n:,}".translate(signs)]
        for t, site, x, n in rows
    ]
    for extra in ([], ["", "", "", ""], names):
        if maybe():
            table.insert(rng.randint(1, len(table)), extra)
    table = [names] + [["", "", "m³/s", "[pcs]"]] * maybe() + table
    order = rng.sample(range(4), 4)
    table = [[row[i] for i in order] if row else row for row in table]
    totals = ["", "Total"] + [
        f"{sum(row[i] or 0 for row in rows):,}".translate(signs) for i in (2, 3)
    ]
    table += [[totals[i] for i in order]] * maybe() + [["", "", "", ""]] * maybe()
    table = [row + [""] for row in table] if maybe() else table

    text = io.StringIO()
    end = rng.choice(["\n", "\r\n", "\r"])
    above = [f"sep={separator}"] * maybe(0.1) + rng.choice(
        [[], [], ["River gauges, 2031", ""], ["# by: Zoë", "# rows: 9"], [f"Gauges{separator * 3}"]]
    )
    text.write("".join(line + end for line in above))
    quoting = csv.QUOTE_ALL if maybe() else csv.QUOTE_MINIMAL
    for row in table:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(row)
        text.write(line.getvalue().removesuffix("\r\n") + end)
    text.write(f"{end}Source: the river board{end}" * maybe())
    data = text.getvalue().removesuffix(end * maybe()).encode(encoding)

    pack = rng.choice([bytes, bytes, gzip.compress, zstd])
    cut = rng.randrange(len(data))
    unmarked = encoding in ("cp1252", "utf-16-le", "utf-16-be")
    options = ["--encoding", encoding.replace("16-", "16")] * unmarked
    return pack(data[:cut]) + pack(data[cut:]), options


@pytest.mark.parametrize("seed", range(40))
def test_a_saved_table_reads_as_the_clean_one(windrow, seed):
    rng = random.Random(seed)
    rows = make_table(rng)
    data, options = save(rows, rng)
    Path("x.csv").write_bytes(data)
    args = ["rolling", "--time", "time", "--by", "site", "-c", "level,count", "-w", 1, "-a", "max"]
    args += options
    assert windrow.table(*args, *["x.csv"] * (seed % 2), stdin=data * (1 - seed % 2)) == {
        "site": [row[1] for row in rows],
        "time": [row[0].isoformat() for row in rows],
        "level_max": ["" if row[2] is None else str(row[2]) for row in rows],
        "count_max": [str(row[3]) for row in rows],
    }


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_large_compressed_file_is_read_twice_and_must_be_whole(windrow, pack):
    data = pack(("v\tw\n" + "1\ta, b\n" * 400_000 + "0.5\tc\n").encode("utf-16"))
    Path("x.tsv.gz").write_bytes(data)
    assert windrow("reduce", "x.tsv.gz", "-c", "v", "-a", "sum") == "v_sum\n400000.5\n"
    windrow.fails(1, ["truncated"], "reduce", "-c", "v", "-a", "sum", stdin=data[:-3])
    windrow.fails(1, ["decompress"], "reduce", "-c", "v", "-a", "sum", stdin=data + b"2\tjunk\n")
