"""rolling --at: how the keys, times and names of two tables meet."""

import datetime
import re
import select
from pathlib import Path

import numpy as np
import pytest
from test_streams import read_line

SECONDS = ["--time", "t", "--time-unit", "s"]
AS_OF = ["-w", "inf", "-c", "v", "-a", "last"]


def in_seconds(text):
    return re.sub("1970-01-01T00:00:0?", "", text)


def join(windrow, rows, others, *options):
    Path("in.csv").write_text(rows)
    Path("at.csv").write_text(others)
    return in_seconds(windrow("rolling", "in.csv", "--at", "at.csv", *options)).splitlines()


def test_its_columns_come_first_in_their_order(windrow):
    others = 'note,k,id,t\n"a, b",x,007,3\n,y,8,1\n'
    assert join(windrow, "k,t,v\nx,2,5\n", others, *SECONDS, "--by", "k", *AS_OF) == [
        "note,k,id,t,v_last",
        '"a, b",x,007,3,5',
        ",y,8,1,",
    ]


def test_a_name_is_the_inputs_inside_an_aggregate_and_the_others_outside(windrow):
    query = "d=p-last(p); p=max(p); e=at.p-p; age=t-last(t); s=if(side=='b', last(venue), side)"
    found = join(
        windrow, "t,p,venue\n1,10,X\n2,7,Y\n", "t,p,side\n5,11,b\n1,20,s\n",
        *SECONDS, "-w", "inf", "-a", query,
    )  # fmt: skip
    assert found[1:] == ["5,11,b,4,10,1,3,Y", "1,20,s,10,10,10,0,s"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-a", "d=mean(v-price)"], "'price' is a column of the other table"),
        (["-a", "d=mean(at.t)"], "'at.t' is a column of the other table"),
        (["-a", "sum", "--where", "price>1"], "'price' is a column of the other table"),
        (["-a", "d=v-mean(v)"], "aggregate it in -a, as in last(v)"),
        (["-a", "d=prise-mean(v)"], "did you mean 'price'"),
        (["-a", "d=lag(price)"], "in --then"),
        (["-a", "sum", "--stride", "2"], "no stride"),
        (["-a", "sum", "--expire", "1h"], "cannot expire"),
        (["-a", "sum", "--at-by", "price"], "as many keys"),
        (["-a", "sum", "--at-time", "when"], "at.csv has no column 'when'"),
        (["-a", "sum", "--at-options", "--center"], "how a file is written"),
        (["-a", "sum", "-o", "at.csv"], "would replace the input at.csv"),
    ],
)
def test_mistakes_are_named(windrow, options, words):
    Path("in.csv").write_text("t,v\n1,2\n")
    Path("at.csv").write_text("t,price\n1,2\n")
    done = windrow.run("rolling", "in.csv", "--at", "at.csv", *SECONDS, "-w", "5s", *options)
    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr


def test_options_that_lack_another(windrow):
    windrow.fails(2, ["--at", "--time"], "rolling", "--at", "at.csv", *AS_OF)
    windrow.fails(2, ["--at-by", "with --at"], "rolling", *SECONDS, "--at-by", "k", *AS_OF)
    windrow.fails(2, ["both be standard input"], "rolling", *SECONDS, "--at", "-", *AS_OF)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8", "U9"])
def test_keys_match_by_value(windrow, dtype):
    stored = np.zeros(3, [("t", "i8"), ("k", dtype), ("v", "i8")])
    stored["k"], stored["v"] = [7, 12, 0], [70, 120, 1]
    np.save("keys.npy", stored)
    np.save("wide.npy", stored.astype([("t", "i8"), ("k", "i8"), ("v", "i8")]))
    Path("text.csv").write_text("t,k,v\n0,12,120\n0,x,9\n0,,8\n0,7,70\n0,0,1\n")
    query = [*SECONDS, "--by", "k", *AS_OF]
    for rows, others in [
        ("keys.npy", "wide.npy"),
        ("text.csv", "keys.npy"),
        ("wide.npy", "keys.npy"),
    ]:
        assert windrow.table("rolling", rows, "--at", others, *query)["v_last"] == [
            "70",
            "120",
            "1",
        ]
    found = windrow.table("rolling", "keys.npy", "--at", "text.csv", *query)
    assert found["v_last"] == ["120", "", "", "70", "1"]


def test_text_has_the_value_of_the_number_that_it_spells(windrow):
    keys = [(0, 2**63 + 1, 1), (0, 2**63, 2), (0, 7, 3), (0, 2**64 - 1, 4)]
    np.save("in.npy", np.array(keys, [("t", "i8"), ("k", "u8"), ("v", "i8")]))
    np.save(
        "real.npy", np.array([(0, 0.1, 5), (0, -0.0, 6)], [("t", "i8"), ("k", "f4"), ("v", "i8")])
    )
    spelt = [f"{2**63 + 1}.0", "007", "+7", "7e0", "7.5", "-1", "0.10", "0"]
    Path("at.csv").write_text("t,k\n" + "".join(f"0,{key}\n" for key in spelt))
    query = ["--at", "at.csv", *SECONDS, "--by", "k", *AS_OF]
    assert windrow.table("rolling", "in.npy", *query)["v_last"] == [
        "1",
        "3",
        "3",
        "3",
        "",
        "",
        "",
        "",
    ]
    assert windrow.table("rolling", "real.npy", *query)["v_last"] == [""] * 6 + ["5", "6"]


def test_text_matches_text_however_programs_write_one_value(windrow):
    keys = ["007", "8", "", "2.0", "1.10", "True", "2031-05-14", "x"]
    rows = "t,k,v\n" + "".join(f"0,{key},{i}\n" for i, key in enumerate(keys))
    found = {"7": "", "007": "0", "8.0": "1", "": "2", "2": "3", "1.1": "", "TRUE": "5", "1": ""}
    found |= {"true": "5", "2031-05-14 00:00:00.000": "6", "X": ""}
    others = "t,k\n" + "".join(f"0,{key}\n" for key in found)
    lines = join(windrow, rows, others, *SECONDS, "--by", "k", *AS_OF)
    assert lines[1:] == [f"0,{key},{value}" for key, value in found.items()]


def test_truth_values_match_as_numbers(windrow):
    np.save("in.npy", np.array([(0, True, 1), (0, False, 2)], "i8,?,i8"))
    Path("at.csv").write_text("f0,f1\n0,FALSE\n0,True\n")
    query = ["--time", "f0", "--time-unit", "s", "--by", "f1", "-w", "inf", "-a", "last"]
    assert windrow.table("rolling", "in.npy", "--at", "at.csv", *query)["f2_last"] == ["2", "1"]


def test_json_values_and_the_columns_of_later_files(windrow):
    Path("in.csv").write_text("t,v\n0,1\n")
    Path("at.jsonl").write_text('{"t":0,"ok":true,"list":[1],"n":"7"}\n')
    query = ["rolling", "in.csv", *SECONDS, *AS_OF]
    found = in_seconds(windrow(*query, "--at", "at.jsonl", "--to", "jsonl"))
    assert found == '{"t":"0","ok":true,"list":[1],"n":"7","v_last":1}\n'
    Path("a.csv").write_text("t\n0\n")
    Path("b.csv").write_text("t,more\n1,x\n")
    assert "no such column: more" in windrow.run(*query, "--at", "a.csv", "--at", "b.csv").stderr


def test_a_time_that_the_finer_unit_cannot_reach(windrow):
    Path("in.csv").write_text("t,v\n2031-05-14 10:00,1\n")
    Path("at.csv").write_text("t\n2031-05-15\n9999-12-31\n")
    query = ["rolling", "in.csv", "--at", "at.csv", "--time", "t", *AS_OF]
    windrow.fails(1, ["the other table's row 1", "1678 to 2261"], *query)


def test_computed_keys_and_several(windrow):
    rows = "t,a,s,v\n0,15,x,1\n0,27,x,2\n0,21,y,3\n"
    query = [*SECONDS, "-e", "tens=a//10; u=if(s=='x', s, null)", "--by", "tens,u", "-w", "inf"]
    found = join(
        windrow, rows, "t,n,s\n0,2,x\n0,2,\n0,1,y\n", *query, "--at-by", "n,s", "-a", "v=sum(v)"
    )
    assert found[1:] == ["0,2,x,2", "0,2,,3", "0,1,y,"]


def test_typed_files_meet_text(windrow, pyarrow):
    days = [datetime.date(2031, 5, 14), datetime.date(2031, 5, 15)]
    times = pyarrow.array([1000, 1500], pyarrow.timestamp("ms"))
    pyarrow.parquet.write_table(pyarrow.table({"v": [1, 2], "day": days, "t": times}), "a.parquet")
    Path("a.csv").write_text(
        "t,day,v\n1970-01-01 00:00:01.4999,2031-05-15,3\n1970-01-01 00:00:01,2031-05-14,4\n"
    )
    query = ["--time", "t", "--by", "day", *AS_OF]
    assert windrow.table("rolling", "a.parquet", "--at", "a.csv", *query)["v_last"] == ["", "1"]
    windrow("rolling", "a.csv", "--at", "a.parquet", *query, "-o", "out.parquet")
    found = pyarrow.parquet.read_table("out.parquet")
    assert found.drop_columns("v_last") == pyarrow.parquet.read_table("a.parquet")
    assert found["v_last"].to_pylist() == [4, 3]


def test_times_may_differ_in_unit_and_spelling(windrow):
    rows = "t,v\n10,1\n11,2\n"
    found = join(windrow, rows, "t\n10999\n11000\n", *SECONDS, "--at-time-unit", "ms", *AS_OF)
    assert found[1:] == ["10.999,1", "11,2"]
    iso = "t,v\n1970-01-01T00:00:09.9Z,5\n1970-01-01T01:00:10.5+01:00,6\n"
    assert [line[-1] for line in join(windrow, rows, iso, *SECONDS, *AS_OF)[1:]] == [",", "1"]
    assert join(windrow, iso, rows, *SECONDS, *AS_OF)[1:] == ["10,1,5", "11,2,6"]


def test_the_other_table_has_options_of_its_own(windrow):
    Path("in.csv").write_text("t,v\n2031-01-02,1\n2031-02-01,2\n")
    Path("at.csv").write_text("t;n\n01/02/2031;1\n")
    query = ["rolling", "in.csv", "--at", "at.csv", "--time", "t", *AS_OF]
    windrow.fails(1, ["at.csv", "--day-first", "--at-options"], *query)
    assert windrow.table(*query, "--at-options", "--day-first")["v_last"] == ["2"]
    assert windrow.table(*query, "--at-options", "--month-first --delimiter ';'")["v_last"] == ["1"]


@pytest.mark.parametrize("swapped", [False, True])
def test_an_offset_in_only_one_table_needs_a_zone(windrow, swapped):
    Path("wall.csv").write_text("t,v\n2031-05-14 10:30,1\n")
    Path("utc.csv").write_text("t,v\n2031-05-14T09:00Z,2\n")
    first, second = ["wall.csv", "utc.csv"][:: -1 if swapped else 1]
    query = ["rolling", first, "--at", second, "--time", "t", *AS_OF]
    windrow.fails(1, ["wall.csv have no offset", "--tz"], *query)
    assert windrow.table(*query, "--tz", "Europe/Oslo")["v_last"] == ["" if swapped else "1"]


def test_positions_and_empty_tables(windrow):
    query = ["--along", "depth", "--at-time", "z", "-w", "0.5", "--center", "-a", "sum"]
    assert join(windrow, "depth,v\n1.0,1\n1.3,2\n", "z\n1.1\n", *query) == ["z,v_sum", "1.1,3"]
    counts = [*SECONDS, "-w", "1h", "-a", "n=count()"]
    assert join(windrow, "t,v\n", "t,a\n5,x\n", *counts) == ["t,a,n", "5,x,0"]
    assert join(windrow, "t,v\n1,2\n", "t,a\n", *counts) == ["t,a,n"]


def test_a_rank_is_that_of_the_windows_last_row(windrow):
    rows = "t,v\n1,5\n2,9\n3,7\n"
    assert join(windrow, rows, "t\n4\n0\n", *SECONDS, "-w", "inf", "-a", "rank")[1:] == [
        "4,2",
        "0,",
    ]


@pytest.mark.parametrize(
    ("files", "lines", "results"),
    [
        (["-", "--at", "file.csv"], b"t,v\n1,10\n4,40\n", [["1970-01-01T00:00:03", "1", "10"]]),
        (["file.csv", "--at", "-"], b"t,v\n4,0\n", [["1970-01-01T00:00:04", "0", "1"]]),
    ],
)
def test_results_come_while_a_pipe_is_open(windrow, files, lines, results):
    Path("file.csv").write_text("t,v\n3,1\n9,2\n")
    with windrow.start("rolling", *files, *SECONDS, *AS_OF, bufsize=0) as process:
        process.stdin.write(lines)
        assert [read_line(process) for _ in range(2)] == [["t", "v", "v_last"], *results]
        assert not select.select([process.stdout], [], [], 0.3)[0]
        process.stdin.close()
        assert process.wait() == 0


def test_a_file_is_not_idle_while_the_other_table_is(windrow):
    np.save("in.npy", np.rec.fromarrays([np.arange(50_000)] * 2, names="t,v"))
    query = ["rolling", "in.npy", "--at", "-", *SECONDS, *AS_OF, "--idle", "1ms"]
    with windrow.start(*query, "--partition-rows", 4096, bufsize=0) as process:
        process.stdin.write(b"t,n\n4,0\n")
        assert [read_line(process)[-1] for _ in range(2)] == ["v_last", "4"]
        assert not select.select([process.stdout], [], [], 1.2)[0]
        assert process.communicate(b"40000,0\n")[0].endswith(b",40000\n")


def test_arrow_columns_wait_for_results_that_spill(windrow, pyarrow):
    rows = np.arange(60_000)[::-1]
    table = pyarrow.table({"list": [[n] for n in rows], "t": rows, "k": rows % 9000, "v": rows})
    pyarrow.parquet.write_table(table, "a.parquet")
    query = ["rolling", "a.parquet", "--at", "a.parquet", *SECONDS, "--by", "k", "-w", "inf"]
    windrow(*query, "-a", "d=v-first(v)", "--memory", "1M", "-o", "out.parquet")
    wanted = table.append_column("d", [rows - rows % 9000])
    assert pyarrow.parquet.read_table("out.parquet").to_pydict() == wanted.to_pydict()


def test_late_rows_of_the_other_table(windrow):
    Path("in.csv").write_text("t,v\n1,10\n6,60\n")
    query = ["rolling", "in.csv", "--at", "-", *SECONDS, "-w", "inf", "-a", "d=last(v)+n"]
    rows = "t,n\n7,1\n2,2\n8,3\n"
    windrow.fails(1, ["line 3", "--lateness"], *query, stdin=rows)
    assert windrow.table(*query, "--lateness", "5s", stdin=rows)["d"] == ["61", "12", "63"]
    assert windrow.table(*query, "--late", "drop", stdin=rows)["d"] == ["61", "63"]
