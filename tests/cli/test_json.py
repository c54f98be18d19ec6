"""JSON Lines, in and out. The same rows in CSV, or Python's json, are the reference."""

import csv
import gzip
import io
import json
import logging
import random
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

KEYS = ["/a", "/b c", 'say "hi"', "é/ü", "日本", "😀", "back\\slash", "tab\there"]
QUERY = ["bucket", "--time", "ts", "--by", "path", "--every", "1min", "-c", "ms,n"]
QUERY += ["-a", "count,sum,max"]


def make_rows(count=300, seed=1):
    chance = random.Random(seed)
    return [
        {
            "ts": f"2031-05-14T08:{i // 60 % 60:02}:{i % 60:02}Z",
            "path": chance.choice(KEYS),
            "ms": chance.choice([None, round(chance.uniform(-9, 900), 3)]),
            "n": chance.randrange(-5, 10**12),
        }
        for i in range(count)
    ]


def lines(rows, **how):
    return "".join(json.dumps(row, **how) + "\n" for row in rows)


@pytest.fixture
def expected(windrow):
    with open("rows.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["ts", "path", "ms", "n"])
        writer.writeheader()
        writer.writerows(make_rows())
    return windrow(*QUERY, "rows.csv")


def shuffled(rows):
    chance = random.Random(2)
    noise = {"x": {"path": "no", "ms": [1, {"n": "}"}]}, "msg": '{"ms": 1}\n'}
    items = [[*(row | noise).items()] for row in rows]
    return [dict(chance.sample(own, len(own))) for own in items]


VARIANTS = {
    "plain": lambda rows: lines(rows).encode(),
    "compact": lambda rows: lines(rows, separators=(",", ":"), ensure_ascii=False).encode(),
    "spaced": lambda rows: lines(rows, separators=(" ,\t", " : ")).replace("{", " { ").encode(),
    "shuffled": lambda rows: lines(shuffled(rows)).encode(),
    "absent": lambda rows: lines({k: v for k, v in r.items() if v} for r in rows).encode(),
    "nan": lambda rows: lines(rows).replace("null", "NaN").encode(),
    "quoted": lambda rows: lines({k: v and str(v) for k, v in r.items()} for r in rows).encode(),
    "escaped": lambda rows: lines(rows).replace("/", "\\/").replace('"ms', '"\\u006ds').encode(),
    "crlf": lambda rows: lines(rows).replace("\n", "\r\n").encode(),
    "cr": lambda rows: lines(rows).replace("\n", "\r").encode(),
    "blank lines": lambda rows: ("\n" + lines(rows).replace("\n", "\n \n")).encode(),
    "no last end": lambda rows: lines(rows).strip().encode(),
    "marks": lambda rows: lines(rows[:9]).encode("utf-8-sig") + lines(rows[9:]).encode("utf-8-sig"),
    "utf-16": lambda rows: lines(rows, ensure_ascii=False).encode("utf-16"),
    "gzip": lambda rows: gzip.compress(lines(rows).encode()),
    "array": lambda rows: json.dumps(shuffled(rows)).encode(),
    "pretty array": lambda rows: json.dumps(shuffled(rows), indent=2).encode(),
    "pretty objects": lambda rows: lines(shuffled(rows), indent=2).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_spelling_gives_the_result_of_csv(windrow, expected, variant):
    data = VARIANTS[variant](make_rows())
    Path("rows.log").write_bytes(data)
    assert windrow(*QUERY, "rows.log") == expected
    assert windrow(*QUERY, stdin=data) == expected


@pytest.mark.parametrize("as_lines", [True, False])
def test_written_by_pandas(windrow, expected, as_lines):
    frame = pd.DataFrame(make_rows()).astype({"ts": "datetime64[ns, UTC]"})
    frame.to_json("rows.json", orient="records", lines=as_lines, date_format="iso")
    assert windrow(*QUERY, "rows.json") == expected


def test_written_by_polars_and_read_by_it(windrow, expected, polars):
    polars.DataFrame(make_rows()).write_ndjson("rows.ndjson")
    windrow(*QUERY, "rows.ndjson", "-o", "out.jsonl.gz")
    assert polars.read_ndjson("out.jsonl.gz").equals(polars.read_csv(expected.encode()))


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize("how", ["-c", "-M", "-s"])
def test_written_by_jq(windrow, expected, how):
    data = subprocess.check_output(["jq", how, "."], input=lines(make_rows()).encode())
    assert windrow(*QUERY, stdin=data) == expected


def test_written_by_a_logger_with_stack_traces(windrow, expected):
    formatter = pytest.importorskip("pythonjsonlogger.jsonlogger").JsonFormatter()
    logger = logging.Logger("app")
    with open("app.log", "w") as file:
        logger.addHandler(logging.StreamHandler(file))
        logger.handlers[0].setFormatter(formatter)
        for i, row in enumerate(make_rows()):
            logger.error("served", extra=row, exc_info=i % 7 == 0 and ValueError("a\nb"))
    assert windrow(*QUERY, "app.log") == expected


def test_nested_members_and_truth_values(windrow):
    rows = '{"a":{"b":{"c":1}},"ok":true}\n{"a.b":{"c":2},"ok":false}\n{"a.b.c":4,"ok":true}\n'
    rows += '{"a":7,"ok":null}\n'
    got = windrow.table("reduce", "--by", "ok", "-a", "s=sum(`a.b.c`)", stdin=rows)
    assert got == {"ok": ["true", "false", ""], "s": ["5", "2", ""]}
    assert windrow.table("reduce", "-a", "s=sum(a.b.c); m=sum(ok)", stdin=rows) == {
        "s": ["7"],
        "m": ["2"],
    }


LATE = '{"v":1}\n' * 200_000 + '{"v":2,"user":"ann","ms":0.5}\n{"user":"bob","ms":7}\n'


def test_members_that_appear_late(windrow):
    Path("in.jsonl").write_text(LATE)
    query = ["reduce", "-a", "n=count(user); d=distinct(user); s=sum(ms)"]
    assert windrow(*query, "in.jsonl") == "n,d,s\n2,2,7.5\n"
    piped = windrow.run(*query, stdin=LATE)
    assert piped.stdout == b"n,d,s\n2,2,7.5\n"
    assert "no member 'user' so far" in piped.stderr
    assert windrow("reduce", "in.jsonl", "-a", "sum") == "v_sum,ms_sum\n200002,7.5\n"
    windrow("reduce", "in.jsonl", "-a", "sum", "-o", "out.csv")
    assert Path("out.csv").read_text() == "v_sum,ms_sum\n200002,7.5\n"
    assert (
        "line 200001 has a member, 'user'" in windrow.run("reduce", "-a", "sum", stdin=LATE).stderr
    )
    windrow.fails(
        2, ["no column 'mss'", "v, user, ms"], "reduce", "in.jsonl", "-c", "mss", "-a", "sum"
    )
    words = ["line 200001", "'ann'"]
    windrow.fails(1, words, "reduce", "in.jsonl", "-c", "user", "-a", "sum")


def test_members_that_only_some_files_have(windrow):
    texts = ['{"v":1,"k":null}\n', "\n", '{"k":"x","w":2.5}\n', '{"v":4}\n']
    for i, text in enumerate(texts):
        Path(f"{i}.jsonl").write_text(text)
    files = sorted(Path().glob("*.jsonl"))
    assert windrow("reduce", *files, "-a", "sum") == "v_sum,w_sum\n5,2.5\n"
    windrow("reduce", *files[2:], files[0], "-a", "sum", "-o", "out.csv")
    assert Path("out.csv").read_text() == "w_sum,v_sum\n2.5,5\n"
    assert windrow("reduce", *files, "-a", "s=sum(w); k1=last(k)") == "s,k1\n2.5,x\n"


@pytest.mark.parametrize(
    "line",
    [
        *['{"v":2', '{"v":2}}', '{"v":2}{"v":3}', '{"v":2,}', '{"v" 2}', "{'v':2}", '{"v":2 3}'],
        *['{"v":two}', '{"v":"2}', "[2]", "2", '{"v":[2]}', '{"v":{"w":2}}', '{"v":2,"m":"a\tb"}'],
        *['{"m":"cut{"v":2}', '{"v":2e}', '{"v":}'],
        '{"m":' + "[" * 129 + "]" * 129 + "}",
        '{"m":' * 100_000,
    ],
    ids=lambda line: line[:20],
)
def test_a_bad_line_is_named_or_skipped(windrow, line):
    text = '{"v":1}\n' * 1500 + line + '\n{"v":4}\n'
    query = ["reduce", "-c", "v", "-a", "sum"]
    windrow.fails(1, ["line 1501", "--bad-rows"], *query, stdin=text)
    assert windrow(*query, "--bad-rows", "skip", stdin=text) == "v_sum\n1504\n"


def test_limits_and_broken_arrays(windrow):
    query = ["reduce", "in.json", "-c", "v", "-a", "sum"]
    for text, words in [
        ('{"v":1}\n{"m":"' + "x" * (17 << 20) + '"}\n', ["line 2", "16 MiB"]),
        ('[{"v":1},{"v":2}', ["truncated"]),
        ('[{"v":1},\n\n{"v":2},3]', ["item 3", "no object"]),
        ("[]", ["empty"]),
    ]:
        Path("in.json").write_text(text)
        windrow.fails(1, words, *query)


def test_output_is_json_that_keeps_text(windrow):
    texts = [*KEYS, "\x00\x1b\x7f\n", "=1+1", "007", "12", "", "\u2028"]
    rows = [{'k"ey': text, "v": i + 0.5, "big": 2**62 + i} for i, text in enumerate(texts)]
    rows += [{'k"ey': None, "v": None, "big": None}]
    query = ["rolling", "--keep", "-a", "inverse=1/(v-0.5)"]
    want = [row | {"inverse": 1 / i if i and row["v"] else None} for i, row in enumerate(rows)]
    got = windrow(*query, "--to", "jsonl", stdin=lines(rows))
    assert [json.loads(line) for line in got.split("\n")[:-1]] == want
    windrow(*query, "-o", "out.json", stdin=lines(rows))
    assert json.loads(Path("out.json").read_text()) == want
    assert windrow(*query, "--where", "v<0", "--to", "json", stdin=lines(rows)) == "[]\n"


def test_copies_to_json_are_as_they_were_written(windrow):
    values = ["null"] * 3000 + ['"b\\u00f6"', "1.50", "true", '[1, {"a":2}]', '""', '"7"']
    text = "".join(f'{{"v":1,"e":{value}}}\n' for value in values)
    query = ["rolling", "--keep", "-a", "w=v", "--to", "jsonl"]
    assert windrow(*query, stdin=text) == text.replace("}\n", ',"w":1}\n')
    Path("in.jsonl").write_text(text)
    windrow.fails(2, ["would replace", "JSON"], *query, "in.jsonl", "-o", "in.jsonl")


def test_strings_and_truth_values_can_be_words(windrow):
    text = '{"u":"12","ok":true}\n' * 3000 + '{"u":"bob","ok":false}\n'
    query = ["reduce", "-a", "n=count(u); d=distinct(u); b=sum(u=='bob'); f=sum(ok=='false')"]
    assert windrow(*query, stdin=text) == "n,d,b,f\n3001,2,1,1\n"


@pytest.mark.parametrize("junk", ['bad "x y', "bad {", "Starting up", "[INFO] up"])
@pytest.mark.parametrize("indent", [None, 1])
def test_junk_between_objects_costs_only_itself(windrow, junk, indent):
    one, rest = lines([{"v": 1}], indent=indent), lines([{"v": 2}, {"v": 4}], indent=indent)
    first = indent is None and '"' not in junk
    text = f"{junk}\n{one}{rest}" if first else f"{one}{junk}\n{rest}"
    done = windrow.run("reduce", "-a", "sum", "--bad-rows", "skip", stdin=text)
    assert done.stdout == b"v_sum\n7\n"
    assert "skipped 1 bad row\n" in done.stderr


@pytest.mark.parametrize("extension", ["csv", "jsonl", "npy"])
def test_compressed_output(windrow, extension):
    make = ["generate", "--rows", 300_000, "--missing", 0.1]
    for ending in ("", ".gz", ".zst"):
        windrow(*make, "-o", f"out.{extension}{ending}")
    plain = Path(f"out.{extension}").read_bytes()
    assert gzip.decompress(Path(f"out.{extension}.gz").read_bytes()) == plain
    assert subprocess.check_output(["zstd", "-dc", f"out.{extension}.zst"]) == plain
    assert len(plain) > 2 << 20
    if extension == "jsonl":
        assert len(pd.read_json(io.BytesIO(plain), lines=True)) == 300_000
