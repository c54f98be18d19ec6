"""-e and --then against Python's own arithmetic."""

import math
import operator
import random
from pathlib import Path

import numpy as np
import pytest

ROWS = [
    {"i": i, "j": j, "x": x}
    for i in (-7, 0, 3, None)
    for j in (-2, 5, None)
    for x in (-2.5, 0.1, 4.0, None)
]
BINARY = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
DIVISIONS = {"/": operator.truediv, "//": operator.floordiv, "%": operator.mod}
FUNCTIONS = {"min": min, "max": max, "abs": abs, "floor": math.floor, "-": operator.neg}


def strict(function, *columns):
    return [None if None in row else function(*row) for row in zip(*columns, strict=True)]


def logic(decisive, a, b):
    sides = [None if side is None else bool(side) for side in (a, b)]
    return decisive if decisive in sides else None if None in sides else not decisive


def expression(pick, depth):
    """Its text, and its value in each row."""
    if depth == 0:
        leaf = pick.choice(["i", "j", "x", 2, 3, 0.25])
        return str(leaf), [row.get(leaf, leaf) for row in ROWS]
    (a, x), (b, y), (c, z) = (expression(pick, pick.randrange(depth)) for _ in range(3))
    kind = pick.choice([*BINARY, *DIVISIONS, *FUNCTIONS, "if", "if", "and", "or", "not"])
    if kind in BINARY and pick.random() < 0.9:
        return f"({a} {kind} {b})", strict(BINARY[kind], x, y)
    if kind in DIVISIONS:
        guarded = [0 if q == 0 else p for p, q in zip(x, y, strict=True)]
        values = strict(lambda p, q: DIVISIONS[kind](p, q) if q else 0, guarded, y)
        return f"if({b} != 0, {a} {kind} {b}, 0)", values
    if kind in ("min", "max"):
        return f"{kind}({a}, {b}, {c})", strict(FUNCTIONS[kind], x, y, z)
    if kind in FUNCTIONS:
        return f"({kind}({a}))", strict(FUNCTIONS[kind], x)
    if kind in ("and", "or"):
        return f"({a} {kind} {b})", [logic(kind == "or", *row) for row in zip(x, y, strict=True)]
    if kind == "not":
        return f"(not {a})", strict(operator.not_, x)
    rows = zip(x, y, z, strict=True)
    return f"if({a}, {b}, {c})", [None if p is None else q if p else r for p, q, r in rows]


@pytest.fixture
def table():
    lines = [",".join("" if v is None else str(v) for v in row.values()) for row in ROWS]
    return "i,j,x,n\n" + "".join(f"{line},1\n" for line in lines)


@pytest.mark.parametrize("option", ["-e", "--then"])
def test_random_expressions(windrow, table, option):
    pick = random.Random(option)
    cases = [expression(pick, 4) for _ in range(300)]
    args = [part for n, (text, _) in enumerate(cases) for part in (option, f"r{n}={text}")]
    got = windrow.table("rolling", "-w", 1, "-c", "n", "-a", "last", *args, stdin=table)
    for n, (text, values) in enumerate(cases):
        printed = got[f"r{n}_last" if option == "-e" else f"r{n}"]
        assert [float(cell) if cell else None for cell in printed] == values, text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + 2 * 3 - 4 - 1", "8"),
        ("-a // 2", "-4"),
        ("a % -2", "-1"),
        ("a / 2", "3.5"),
        ("not a < 3 and a or 0", "1"),
        ("9007199254740993 + a", "9007199254741000"),
        ("\"unit price\" * `unit price` + 'it''s' + A", "13"),
        ("a / 0", "inf"),
        ("if(a == 7, 1, a // 0)", "1"),
        ("a == 7 or a % 0", "1"),
    ],
)
def test_precedence_types_and_names(windrow, text, value):
    got = windrow.table(
        "reduce", "-e", f"r={text}", "-a", "max", stdin="a,unit price,it's\n7,2,2\n"
    )
    assert got == {"r_max": [value]}


def test_exp_and_log_are_within_one_unit_in_the_last_place(windrow):
    generator = np.random.default_rng(1)
    special = [0, -1, 1, 5e-324, np.inf, -np.inf, 709.78, 709.79, -745.1, -746]
    wide = np.exp(generator.uniform(-744, 709, 20_000))
    x = np.concatenate([special, wide, generator.uniform(-750, 715, 20_000)])
    x = np.concatenate([x, generator.normal(1, 0.3, 20_000)])
    np.save("x.npy", x)
    args = ["-e", "exp=exp(value)", "-e", "log=log(value)", "-w", 1, "-a", "last", "-o", "out.npy"]
    windrow("rolling", "x.npy", *args)
    for name in ("exp", "log"):
        got = np.load("out.npy")[f"{name}_last"]
        with np.errstate(all="ignore"):
            exact = getattr(np, name)(x.astype(np.longdouble))
            rounded = exact.astype(float)
        plain = np.isfinite(rounded)
        np.testing.assert_array_equal(got[~plain], rounded[~plain])
        assert (abs(got[plain] - exact[plain]) <= np.spacing(abs(got[plain]))).all()


def test_definitions_use_earlier_ones_and_hide_columns(windrow):
    args = ["-c", "w", "-e", "v=v*2", "-e", "s=v+w; t=s*s", "-a", "sum,wmean:v"]
    got = windrow.table("reduce", *args, "--then", "q=t_sum//s_sum", stdin="v,w\n1,10\n3,2\n")
    assert list(got)[:4] == ["w_sum", "w_wmean_v", "v_sum", "v_wmean_v"]
    assert [float(got[name][0]) for name in ("w_wmean_v", "s_sum", "q")] == [4, 20, 10]


def test_then_finds_each_rows_inputs_in_a_table(windrow):
    rows = "t,k,v\n3,a,5\n1,b,7\n1,a,1\n2,a,\n2,b,7\n"
    Path("in.csv").write_text(rows)
    args = ["in.csv", "--time", "t", "--time-unit", "s", "--by", "k", "-e", "d=2*v", "-w", 3]
    args += ["--min-count", 1, "-a", "mean,std", "--then", "z=(d-d_mean)/d_std; u=v+t"]
    got = windrow.table("rolling", *args)
    assert float(got["z"][0]) == pytest.approx(math.sqrt(0.5))
    assert (got["z"][1:], got["u"]) == (["", "", "", "nan"], ["8", "8", "2", "", "9"])


def test_a_pipe_that_widens_late_gives_the_files_result(windrow):
    rows = "a,b\n" + "3,2\n" * 700_000 + "0.5,2\n"
    Path("in.csv").write_text(rows)
    args = ["reduce", "-e", "r=a*b", "-e", "w=a+b", "-a", "sum,wmean:w", "--partition-rows", 4096]
    assert windrow(*args, stdin=rows) == windrow(*args, "in.csv")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["reduce", "-e", "r=a*a"], ["overflow", "row 2", "'r'"]),
        (["reduce", "-e", "r=1//b", "--by", "k"], ["by zero", "row 1"]),
        (["rolling", "-w", 1, "--by", "k", "-c", "a", "--then", "r=a_max%b"], ["zero", "row 1"]),
    ],
)
def test_integer_faults_name_the_row(windrow, args, words):
    windrow.fails(1, words, *args, "-a", "max", stdin="k,a,b\np,1,1\nq,2,0\np,4000000000,1\n")


@pytest.mark.parametrize(
    ("text", "place", "word"),
    [
        ("r=a+*b", 4, "expected a number"),
        ("r=(a+b", 6, "')'"),
        ("a+b", 1, "name"),
        ("r=é b", 4, "quotes"),
        ("r=a=b", 3, "'=='"),
        ("r=1<a<3", 5, "chain"),
        ("r=2*cbrt(a)", 4, "unknown function"),
        ("r=if(a,b)", 2, "3 arguments"),
        ('r="a', 2, "never closed"),
        ("r=99999999999999999999", 2, "64 bits"),
    ],
)
def test_a_syntax_error_points_at_its_place(windrow, text, place, word):
    done = windrow.run("reduce", "-e", text, "-a", "max")
    assert done.returncode == 2
    message, shown, pointer = done.stderr.splitlines()
    assert word in message
    assert f"character {place + 1} " in message
    assert (shown, pointer) == (f"  {text}", " " * (2 + place) + "^")


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (["-e", "r=" + "(" * 50_000 + "a"], "64 deep"),
        (["-e", "r=a" + "+a" * 20_000], "255"),
        (["-e", "r0=a;" + "".join(f"r{n + 1}=r{n}*r{n};" for n in range(60))], "255"),
        (["-e", "r=price"], "its columns are a"),
        (["-e", "r=a", "--then", "r=1"], "twice"),
        (["--then", "z=a_mean"], "a_max"),
    ],
)
def test_limits_and_unknown_names(windrow, args, word):
    done = windrow.run("reduce", *args, "-a", "max", stdin="a\n1\n")
    assert done.returncode == 2
    assert word in done.stderr
