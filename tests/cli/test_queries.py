"""The query language: functions against NumPy and pandas, text, times, filters and mistakes."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
LOG = """ts,path,user,ms,done
2031-03-29T23:30:00Z,/api/a,ann,10,2031-03-29T23:30:05Z
2031-03-30T00:30:00Z,/home,bob,20,2031-03-30T00:31:00Z
2031-03-30T01:30:00Z,/api/b,,40,
2031-03-30T22:30:00Z,/api/a,ann,80,2031-03-30T22:30:00.5Z
"""


def floats(cells):
    return np.array([float(cell or "nan") for cell in cells])


@pytest.fixture
def frame(windrow):
    rng = np.random.default_rng(1)
    made = pd.DataFrame({"x": rng.normal(size=3000) * 10.0 ** rng.integers(-3, 4, 3000)})
    made["y"] = rng.normal(size=3000).cumsum() + 1e6
    made["g"] = made.y.where(rng.random(3000) > 0.2)
    made.to_csv("in.csv", index=False, float_format="%.17g")
    return made


FUNCTIONS = {
    "sin(x)": lambda f: np.sin(f.x),
    "cos(x * 1e5)": lambda f: np.cos(f.x * 1e5),
    "atan2(x, y - 1e6)": lambda f: np.arctan2(f.x, f.y - 1e6),
    "log10(x)": lambda f: np.log10(f.x.where(f.x > 0)),
    "x ** 3": lambda f: f.x**3,
    "-x ** -2": lambda f: -(f.x**-2),
    "y ** 1.7": lambda f: f.y**1.7,
    "2 ** 3 ** 2 + ceil(x) * sign(x)": lambda f: 512 + np.ceil(f.x) * np.sign(f.x),
    "round(x, 2) + round(x) + round(x, -1)": lambda f: f.x.round(2) + f.x.round() + f.x.round(-1),
    "coalesce(g, null, x) + is_missing(g)": lambda f: f.g.fillna(f.x) + f.g.isna(),
    "round(x) in (1, 2, -3)": lambda f: f.x.round().isin([1, 2, -3]) * 1.0,
}
WINDOWS = {
    "diff(g, 2)": lambda f: f.g.diff(2),
    "lead(g, 3)": lambda f: f.g.shift(-3),
    "interpolate(g)": lambda f: f.g.interpolate(limit_area="inside"),
    "last(g) over all": lambda f: f.g.ffill(),
    "ema(g, 12) over all": lambda f: f.g.ewm(span=12, adjust=False).mean(),
    "ewstd(g, 7) over all": lambda f: f.g.ewm(halflife=7).std(),
    "ewcov(g, x, 7) over all": lambda f: f.g.ewm(halflife=7).cov(f.x),
    "ewcorr(g, x, 7) over all": lambda f: f.g.ewm(halflife=7).corr(f.x),
    "prod(x) over 5": lambda f: f.x.rolling(5).apply(np.prod, raw=True),
    "max_by(x, y) over 40": lambda f: f.y.rolling(40).apply(lambda y: f.x[y.idxmax()]),
    "mad(round(x)) over 300": lambda f: (
        f.x.round().rolling(300).apply(lambda x: np.median(abs(x - np.median(x))), raw=True)
    ),
    "max(mean(x) over 4) over 48": lambda f: f.x.rolling(4).mean().rolling(48).max(),
}


@pytest.mark.parametrize("text", [*FUNCTIONS, *WINDOWS])
def test_functions_agree_with_numpy_and_pandas(windrow, frame, text):
    found = floats(windrow.table("rolling", "in.csv", "-a", f"r={text}; x0=x")["r"])
    tolerance = 2e-15 if text in FUNCTIONS else 1e-6
    np.testing.assert_allclose(found, (FUNCTIONS | WINDOWS)[text](frame), tolerance)


def test_a_gpu_gives_every_function_the_same_bytes(windrow, gpu, frame):
    texts = [f"last({text}) over 1" for text in FUNCTIONS] + [t for t in WINDOWS if "mad" not in t]
    query = ["rolling", "in.csv", "-a", ";".join(f"r{i}={t}" for i, t in enumerate(texts))]
    assert windrow(*query, "--device", "cuda") == windrow(*query)
    query = ["rolling", "in.csv", "-w", 1, "-a", "last"]
    query += ["-e", ";".join(f"r{i}={t}" for i, t in enumerate(FUNCTIONS) if "null" not in t)]
    assert windrow(*query, "--device", "cuda") == windrow(*query)


def test_exact_cases_are_exact(windrow):
    texts = "a=10**x; b=log10(10**x); c=(x*x)**0.5; d=round(x/2); e=atan2(0,-x); f=(-x)**0.5"
    found = windrow("rolling", "-a", texts, stdin="x\n3\n5\n")
    pi = "3.141592653589793"
    assert found == f"a,b,c,d,e,f\n1000,3,3,2,{pi},nan\n100000,5,5,2,{pi},nan\n"


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("path == '/home'", "0,1,0,0"),
        ("'ann' != user", "0,1,,0"),
        ("user not in ('bob', 'path')", "1,0,,1"),
        ("starts_with(path, '/api') + ends_with(path, 'a') + contains(path, 'om')", "2,1,1,2"),
        ("lag(path, 3) == path", ",,,1"),
        ("coalesce(user, lag(user), 'nobody')", "ann,bob,bob,ann"),
        ("if(ms > 15, path, 'quick')", "quick,/home,/api/b,/api/a"),
        ("distinct(path) over all", "1,2,3,3"),
        ("min_by(user, -ms) over all", "ann,bob,bob,ann"),
        ("hour(ts) * 100 + minute(ts)", "30,130,330,30"),
        ("weekday(ts) * 1000 + dayofyear(ts)", "7089,7089,7089,1090"),
        ("year(ts) * 10000 + month(ts) * 100 + day(lag(ts))", ",20310330,20310330,20310330"),
        ("done - ts", "5,60,,0.5"),
        ("diff(ts) > 90min", ",0,0,1"),
        ("ts >= '2031-03-30 03:30'", "0,0,1,1"),
        ("ts - 1h < '2031-03-30T00:00:00Z'", "1,1,0,0"),
        ("done == '2031-03-30 00:30:05'", "1,0,,0"),
        ("done not in ('2031-03-30T00:31Z', 'never')", "1,0,,1"),
        ("diff(done) + (lag(done) < ts)", ",3656,,"),
        ("(last(done) - first(ts)) over 2", ",3660,,"),
        ("max(done) - ts over all", "5,60,-3540,0.5"),
        ("max_by(ms, done) over all", "10,20,20,80"),
        ("coalesce(done, lag(done)) - ts", "5,60,-3540,0.5"),
        ("minute(ts + 60) + minute(ms * 1min + ts)", "71,81,41,81"),
        ("if(ms > 15, 'MS', '2')", "2,MS,MS,MS"),
        ("(ts + ms / 100) - ts", "0.1,0.2,0.4,0.8"),
        ("lag(ts, 3)", ",,,2031-03-30T00:30:00+01:00"),
    ],
)
def test_text_and_times(windrow, text, cells):
    query = ["rolling", "--time", "ts", "--tz", "Europe/Berlin", "-a", f"r={text}"]
    assert ",".join(windrow.table(*query, stdin=LOG)["r"]) == cells


@pytest.mark.parametrize(
    ("cells", "condition", "count"),
    [
        (["404", "2", "9"], "s == '2'", 1),
        (["404", "2", "9"], "s in ('1', '404')", 1),
        (["02134", "2134"], "s == '02134'", 1),
        (["02134", "2134"], "starts_with(s, '0')", 1),
        (["", ""], "s == 'timeout'", 0),
        ([], "s == 'timeout'", 0),
        ([""] * 5000 + ["timeout"], "'timeout' == s", 1),
    ],
)
def test_a_column_that_is_tested_against_words_is_text(windrow, cells, condition, count):
    text = "id,s\n" + "".join(f"9,{cell}\n" for cell in cells)
    for aggregates in (["n=count()"], ["count"]):
        found = windrow.run("reduce", "--where", condition, "-a", *aggregates, stdin=text)
        assert found.stdout.split()[1:] == [str(count).encode()]


@pytest.mark.parametrize("cells", [["02134", "2134"], ["1" * 23, "1" * 22 + "2"]])
def test_identifiers_are_told_apart_by_all_their_digits(windrow, cells):
    found = windrow("reduce", "-a", "d=distinct(id); f=first(id)", stdin="\n".join(["id", *cells]))
    assert found == f"d,f\n2,{cells[0]}\n"


def test_times_in_two_columns_need_one_kind_of_clock(windrow):
    text = "a,b,c\n2031-01-01T10:00Z,2031-01-01T11:00+01:00,2031-01-01T11:00\n"
    assert windrow("rolling", "-a", "same = a == b", stdin=text) == "same\n1\n"
    windrow.fails(2, ["'m' is a time", "--time"], "reduce", "-a", "m = max(b)", stdin=text)
    query = ["reduce", "--time", "a", "-a", "d = max(c - a)"]
    windrow.fails(1, ["'c'", "--tz"], *query, stdin=text)
    assert windrow(*query, "--tz", "Europe/Berlin", stdin=text) == "d\n0\n"


def test_a_zone_needs_no_time_column(windrow):
    query = ["reduce", "--tz", "Asia/Kolkata", "-a", "h = last(hour(ts)); m = max(done)"]
    assert windrow(*query, stdin=LOG) == "h,m\n4,2031-03-31T04:00:00.500+05:30\n"


def test_a_binary_file_s_wall_times_are_in_the_zone(windrow):
    times = np.array(["2031-07-01T10:00"], "datetime64[s]")
    np.save("in.npy", np.rec.fromarrays([times, times + 60, [0]], names="a,b,epoch"))
    query = ["reduce", "in.npy", "-a", "d = max(b - a); h = max(hour(b))"]
    for time in ([], ["--time", "a"]):
        assert windrow(*query, *time, "--tz", "Europe/Berlin") == "d,h\n60,10\n"
    windrow.fails(1, ["no offset", "--tz"], *query, "--time", "epoch", "--time-unit", "s")


def test_a_window_without_end_is_answered_where_nobody_waits(windrow):
    windrow("rolling", "-a", "r = sum(ms) over all forward", "-o", "out.csv", stdin=LOG)
    assert Path("out.csv").read_text().split() == ["r", "150", "140", "120", "80"]


def test_a_fault_among_results_names_a_result(windrow):
    query = ["bucket", "--every", 2, "-a", "s = sum(x)", "--then", "r = sum(6 // diff(s)) over 1"]
    windrow.fails(1, ["by zero", "result row 2 "], *query, stdin="x\n1\n1\n2\n2\n1\n3\n")


def test_damaged_numbers_are_not_taken_for_times(windrow):
    for text in ("r = max(x)", "r = sum(x + 1)"):
        windrow.fails(1, ["'n.d.' is not a number"], "reduce", "-a", text, stdin="x\n1\nn.d.\n2\n")


def test_any_integer_can_be_asked_whether_it_is_missing(windrow):
    assert windrow("rolling", "-a", "m = is_missing(u)", stdin=f"u\n{2**64 - 1}\n") == "m\n0\n"


def test_text_can_be_listed_and_be_a_computed_key(windrow):
    query = ["reduce", "-e", "kind=if(starts_with(path, '/api'), 'api', user)", "--by", "kind"]
    found = windrow(*query, "-c", "user", "-a", "rows,count,distinct,last", stdin=LOG)
    assert found.split() == [
        "kind,user_rows,user_count,user_distinct,user_last",
        "api,3,2,1,ann",
        "bob,1,1,1,bob",
    ]


def test_a_filter_keeps_the_numbers_and_the_cells_of_its_rows(windrow):
    query = ["rolling", "-w", 2, "--keep", "-c", "ms", "-a", "argmax", "--where", "user == 'ann'"]
    found = windrow.table(*query, stdin=LOG)
    assert (found["ms"], found["ms_argmax"]) == (["10", "80"], ["", "3"])


def test_a_filter_guards_what_follows_it(windrow):
    query = ["reduce", "-e", "k = 6 // x", "--by", "k", "-a", "s = sum(6 // x)"]
    assert windrow(*query, "--where", "x != 0", stdin="x\n0\n3\n3\n") == "k,s\n2,4\n"
    windrow.fails(1, ["division by zero", "row 1"], *query, stdin="x\n3\n0\n")


@pytest.mark.parametrize("command", [["rolling", "-w", 1], ["bucket", "--every", 2]])
def test_a_fault_names_its_row_among_all_of_the_input(windrow, command):
    query = [*command, "--where", "x > 0", "-a", "s = sum(6 // diff(x))"]
    windrow.fails(1, ["division by zero", "row 3 "], *query, stdin="x\n0\n0\n3\n3\n")


def test_only_a_fault_in_a_finished_row_counts(windrow):
    text = "x\n" + "1\n" * 30_000
    query = ["rolling", "--memory", "2M", "-a"]
    found = windrow.table(*query, "r = sum(1 // coalesce(lead(x), 2)) over 2", stdin=text)
    assert found["r"][-2:] == ["2", "1"]
    faulty = "r = sum(1 // coalesce(lead(x), 0)) over 2"
    windrow.fails(1, ["division by zero", "row 29999"], *query, faulty, stdin=text)


def test_a_filter_never_replaces_its_input(windrow):
    Path("in.csv").write_text(LOG)
    query = ["rolling", "in.csv", "--keep", "-a", "d=diff(ms)", "--where", "ms>10", "-o", "in.csv"]
    assert windrow.run(*query).returncode == 2
    assert Path("in.csv").read_text() == LOG


def test_a_column_that_widens_late_keeps_its_results(windrow):
    text = "x\n" + "".join(f"{i % 7}\n" for i in range(200_000)) + "0.5\n"
    Path("in.csv").write_text(text)
    query = ["rolling", "-a", "r = sum(max(x * 2) over 3) over all; d = diff(x)", "--memory", "4M"]
    piped, whole = windrow.table(*query, stdin=text), windrow.table(*query, "in.csv")
    for name in "rd":
        np.testing.assert_array_equal(floats(piped[name]), floats(whole[name]))


def test_a_stream_answers_while_it_goes_on(windrow):
    query = ["rolling", "-a", "r = interpolate(x); n = lead(x)", "--where", "i > 0"]
    process = windrow.start(*query)
    process.stdin.write(b"i,x\n1,1\n1,\n0,9\n1,3\n1,\n")
    process.stdin.flush()
    assert [process.stdout.readline() for _ in range(4)] == [b"r,n\n", b"1,\n", b"2,3\n", b"3,\n"]
    process.communicate()


def test_expanding_windows_in_a_chain_hold_few_rows(windrow):
    np.save("in.npy", np.rec.fromarrays([np.arange(400_000), np.ones(400_000)], names="t,x"))
    query = ["reduce", "in.npy", "--time", "t", "--time-unit", "s", "--memory", "2M", "-o", "o.csv"]
    windrow(*query, "-a", "r = max(max(sum(x) over inf) over all)", env={"TMPDIR": "/no/such"})
    assert Path("o.csv").read_text() == "r\n400000\n"


def test_positions_are_plain_numbers(windrow):
    query = ["bucket", "--along", "d", "--every", "0.2", "-a", "n=count(); far=max(d)"]
    found = windrow(*query, stdin="d\n-0.1\n0.1\n0.6\n0.7\n")
    assert found.split() == ["start,end,n,far", "-0.2,0,1,-0.1", "0,0.2,1,0.1", "0.6,0.8,2,0.7"]


def test_a_query_may_be_large(windrow):
    chain = [
        "r0 = x",
        *(f"r{i + 1} = (max(r{i}) over {i % 3 + 1} min_count 1) + 1" for i in range(450)),
    ]
    total = "all = " + " + ".join(f"r{i}" for i in range(200))
    found = windrow.table("rolling", "-a", ";".join([*chain, total]), stdin="x\n1\n")
    assert (found["r450"], found["all"]) == (["451"], [str(200 * 201 // 2)])


@pytest.mark.parametrize(
    ("command", "text", "words", "at"),
    [
        ("rolling -a", "r=maen(ms) over 3", "did you mean 'mean'", "maen"),
        ("rolling -a", "r=mean(usr) over 3", "did you mean 'user'", "usr"),
        ("rolling -a", "r=ms=='usre'", "did you mean 'user'", "'usre'"),
        ("rolling -a", "r=ms-mean(ms)", "has no window", "mean"),
        ("rolling -w 2,3 -a", "r=mean(ms)", "has no window", "mean"),
        ("rolling -a", "r=ms over 3", "no aggregate", "3"),
        ("rolling -a", "r=mean(ms) over 3 - 1", "in brackets", "- 1"),
        ("rolling -a", "r=mean(ms) over 5min", "time column", "5min"),
        ("rolling -a", "r=mean(ms) over 3 min_count 4", "never be met", "3"),
        ("rolling -a", "r=lag(ms, ms)", "whole number", "ms)"),
        ("rolling -a", "r=corr(ms) over 3", "takes 2 arguments", "corr"),
        ("rolling -a", "r=ema(ms, 0) over 3", "at least 1", "0"),
        ("rolling -a", "r=hour(ms)", "not a time", "ms"),
        ("rolling -a", "r=lag(user) + 1", "is text", "lag"),
        ("rolling --time ts -a", "r=ts > 'noon'", "nor a time", "'noon'"),
        ("rolling -a", "r=ms / (sum(ms) over all forward)", "could never answer", "sum"),
        ("rolling --time ts -w inf --center -a", "r=1+max(ms)", "could never answer", "max"),
        ("reduce -a", "r=max(ms) - ms/2", "aggregate it", "ms/2"),
        ("bucket --every 2 -a", "r=mean(ms) over 3", "--then", "mean"),
        ("bucket --every 2 -a", "r=max(ms - min(ms))", "has no window", "min"),
        ("reduce -a n=count() --where", "lag(ms) > 1", "before all windows", ">"),
    ],
)
def test_a_mistake_is_pointed_at(windrow, command, text, words, at):
    done = windrow.run(*command.split(), text, stdin=LOG)
    assert (done.returncode, done.stdout) == (2, b"")
    message, shown, caret = done.stderr.splitlines()
    assert words in message
    assert shown[caret.index("^") :].startswith(at)


def recipes():
    page = (ROOT / "docs/cookbook.md").read_text()
    return re.findall(
        r"```sh\n(.*?)```\s*```text\n(.*?)```", page + (ROOT / "README.md").read_text(), re.DOTALL
    )


@pytest.mark.parametrize(("command", "output"), recipes())
def test_the_manual_shows_what_its_commands_print(windrow, command, output):
    words = shlex.split(command.replace("\\\n", ""))
    if words[0] == "tail":  # a log that is followed: its last windows are still open
        pipe = words.index("|")
        printed = windrow(*words[pipe + 2 :], stdin=(ROOT / words[pipe - 1]).read_text())
        assert printed.startswith(output)
        return
    end = words.index("|") if "|" in words else len(words)
    lines = windrow(*words[1:end], cwd=ROOT).splitlines(True)
    assert "".join(lines[: int(words[-1]) if "|" in words else None]) == output
