"""A line is left out, or a cell reinterpreted, only on evidence. Every question has an answer."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

SUM = "reduce -a sum -c v"
ROLL = "rolling -w 1 -a last -c v"
DAYS = "bucket --time t --every 1d -a sum -c v"
HOURS = "bucket --time t --every 1h -a sum -c v"
# More rows than the first look takes in, and more bytes.
LONG = "".join(f"key{i},{i % 7}\n" for i in range(140_000))
LONG_SUM = 420_000


def run(windrow, command, text, piped):
    data = text.encode() if isinstance(text, str) else text
    Path("x.csv").write_bytes(data)
    return windrow.run(*shlex.split(command), *["x.csv"] * (not piped), stdin=data * piped)


def rows_of(done):
    """The output without its header, with a space between its rows."""
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.decode().splitlines()[1:])


def short(value):
    return repr(value)[:50]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("command", "text", "rows"),
    [
        # totals that add up
        (SUM, "k,v\na,1\nb,3\nTotal,4\nAverage,2\nMin,1\nMax,3\n\nSource: us\n", "4"),
        (SUM, "k,v\na,1\nb,3\nMean,2\n", "4"),
        (SUM, "k,v\na,1\nb,3\nMax,3\nTotal,7\n", "7"),
        (SUM, "k,v\nShell,380\nBP,250\nTotal,210\nGrand Total,840\n", "840"),
        (SUM, "k,v\na,33.3\nb,33.3\nc,33.3\nTOTAL:,100.0\n", "99.89999999999999"),
        (SUM, "k;v\na;1.000,5\nb;2,25\nSumme;1.002,75\n", "1002.75"),
        (SUM, "k,v\nа,1\nб,3\nИтого,4\n", "4"),
        (SUM, "k,v\na,$1.50\nb,$2.00\nTotal sales,$3.50\n", "3.5"),
        (SUM, "region,k,v\nnorth,a,1\nnorth,b,3\nnorth,Total,4\n", "4"),
        (SUM, "k,n,v\na,120,0.5\nb,345,1.5\nTotal,465,1.24\n", "2"),
        (ROLL, "k,v,n\na,1.5,10\nb,2.5,30\nTotal,,40\n", "1.5 2.5"),
        (SUM, 'k,v\na,100\nb,305\n"Total",405\n', "405"),
        (SUM, "k,v\na,1\nb,3\n**Total**,4\nAvg.,2\n\nRows:,2\n", "4"),
        (SUM, "k,v\na,1\nb,3\nAll,4\n", "4"),
        (SUM, "k,v\na,1.5\nb,3\nOverall,2.25\n", "4.5"),
        (SUM, "k,v\na,6.5\nb,2.0\nc,1.0\nTotal,9.6\n", "9.5"),
        (SUM, "k,v,rate\na,30,2.5\nb,40,3.7\nTotal,70,3.2\n", "70"),
        (ROLL, "k,v\na,0\nb,0\nTotal,0\n", "0 0"),
        (SUM + " --by k", "k,v\na,1\nb,3\nTotal,4\n", "a,1 b,3"),
        (SUM, f"k,v\n{LONG}Total,{LONG_SUM}\n", f"{LONG_SUM}"),
        # summaries that do not fit the table
        (SUM, "year,v\n2030,1\n2031,2\nTotal,99\n", "3"),
        (SUM, "t,v\n2031-01-01,1\nSubtotal,1\n2031-02-01,2\nSubtotal,2\n", "3"),
        (SUM, "10:00:01 CPU v\n10:10:01 all 2\n10:20:01 all 4\nMoyenne: all 3\n", "6"),
        (SUM, "10:00:01 CPU v\n10:10:01 all 2\n\n10:10:01 CPU v\n10:20:01 all 4\n", "6"),
        (
            SUM,
            "Linux 6.1 (host) \t05/14/2031 \t_x86_64_\t(1 CPU)\n\n"
            "10:00:01 CPU v\n10:10:01 all 2\n10:10:01 0 2\n\n"
            "10:10:01 CPU v\n10:20:01 all 4\n10:20:01 0 4\n\n"
            "Average: CPU v\nAverage: all 3\nAverage: 0 3\n",
            "12",
        ),
        (SUM, 'k,v\na,1\nb,3\n"Note: on two\nlines"\n', "4"),
        # data that only looks like a summary
        (SUM, "k,v\nShell,380\nTotal,210\nBP,250\n", "840"),
        (SUM, "k,v\nShell,380\nBP,250\nTotal Energies,210\n", "840"),
        (SUM, "k,year,v\nShell,2031,380\nBP,2031,250\nAverage Joe,2031,210\n", "840"),
        (SUM, "k,v\nAnn,3\nBob,9\nMax,9\n", "21"),
        (SUM, "k,v\nAverage,5\nGood,3\nPoor,1\nAverage,3\n", "12"),
        (SUM, "k,v\na,1\nb,2\nc,3\n", "6"),
        (SUM, "k,v\nTotal,0.5\n", "0.5"),
        (SUM, "k,v\nTotal,210\nShell,380\nBP,250\n", "840"),
        (SUM, "id,v\n17,1\nMax,2\n19,4\nTotal Energies,8\n23,16\n", "31"),
        (SUM, "year,v\n2001,1\n2002,2\n2003*,3\n", "6"),
        (SUM + " --by k", "k,v\nShell,380\nTotal,210.5\n", 'Shell,380 "Total",210.5'),
        (SUM + " --by k", "k,v\na,1\nb,2\n,3\n", "a,1 b,2 ,3"),
        (SUM + " --by k", "k,v\nmen,1\nwomen,2\nTotal,3\nmen,4\n", 'men,5 women,2 "Total",3'),
        # comments
        (SUM, "k,v\n#ff0000,1\n# a remark, in prose\n#00ff00,2\n", "3"),
        (SUM, "t,v\n2031-01-01,1\n#2031-01-02,50\n2031-01-03,2\n", "3"),
        (SUM, "n,v\n1,1\n# 2,50\n#remark\n3,2\n", "3"),
        (SUM + " --comment //", 'k,v\n// a,"b\n#a,1\n//c,50\n"d",2\n', "3"),
        # tables above and below
        (SUM, "Station,Foo\nLat,47.5\nLon,8.5\n\nk,v,w\na,1,5\nb,2,5\n", "3"),
        ("reduce -a sum", "Site,Foo\nLat,47.5\nLon,8.5\n\nt,v\n2031-01-01,1\n2031-01-02,2\n", "3"),
        ("reduce -a sum", "lat,lon,up\n47.5,8.5,400\n\nt,v\n2031-01-01,1\n2031-01-02,2\n", "3"),
        (SUM, "k,v\na,1\nb,2\nc,3\n\nmean,2\nmax,3\n", "6"),
        # headers
        ("reduce -a sum -c 2", ",0\na,5\nb,6\n", "11"),
        ("reduce -a sum", ",2030,2031\na,5,7\nb,6,9\n", "11,16"),
        ("reduce -a sum", '"k","1","2"\n"a",5,7\n"b",6,9\n', "11,16"),
        ("reduce -a sum", "k,25%,75%\na,5,7\nb,6,9\n", "11,16"),
        ("reduce -a sum", "1,2,3\n4,5,6\n", "5,7,9"),
        ("reduce -a sum", "0,1\n1,5\n2,7\n", "3,13"),
        ("reduce -a sum", "x,0,0\ny,1.5,2.5\n", "1.5,2.5"),
        ("reduce -a sum", "a,1,2\nb,3,4\nc,5,6\n", "9,12"),
        ("reduce -a sum", "the,5000\nof,200\nand,100\n", "5300"),
        ("reduce -a sum", '"a" "b"\n"Mazda RX4" 1.5 2\n"Fiat" 2.5 3\n', "4,5"),
        ("reduce -a sum", "a\tb\ngene1\t1.5\t2\ngene2\t2.5\t3\n", "4,5"),
        ("reduce -a sum", "a,b\nFiat,1.5,2\nOpel,2.5,3\n", "4,5"),
        ("reduce -a sum", "a,b\n1,1.5,2\n2,2.5,3\n", "4,5"),
        ("reduce -a sum", '"x"\n"1",1.5\n"2",2.5\n', "4"),
        (SUM, "k,v\n,kg\na,1\nk,v\n,kg\nb,2\n", "3"),
        # blank lines that can change nothing
        (SUM, "v\n1\n\n3\n", "4"),
        (ROLL, "v\r\r\n1\r\r\n3\r\r\n", "1 3"),
        (ROLL, "v\n1\n3\n\n\n", "1 3"),
        (ROLL + " --blank-lines missing", "v\n\n1\n\n", '"" 1 ""'),
        # decimal marks
        (SUM, 'cpus,v\n"0,1",1.125\n"2,3",2.250\n', "3.375"),
        (SUM, "ip;v\n192.168.100.200;1.125\n10.100.200.100;2.5\n", "3.625"),
        (SUM, "w\tv\n0,5\t1.200\n1,5\t15\n", "1215"),
        (SUM, "w;v\n12,5;1.200\n1,5;2.500\n", "3700"),
        (SUM, "w\tv\n1,000.5\t1,200\n2.5\t2,500\n", "3700"),
        (SUM + " --type f64", f"k,v\n{LONG}z,0.5\n", f"{LONG_SUM + 0.5}"),
        (SUM, f"k,v\na,1e0\n{LONG}z,0.5\n", f"{LONG_SUM + 1.5}"),
        # signs
        (SUM, "k;v\na;1.200,50 €\nb;-0,50\xa0€\n", "1200"),
        (SUM, 'k,v\na,-$1.50\nb,$-1.00\nc,($2.00)\nd,"$ 1,000.00"\ne,5\n', "1000.5"),
        (SUM, "k,v\na,CHF 1'200.50\nb,CHF 3\n", "1203.5"),
        (SUM, "k,v\na,12.5 kg\nb,0\nc,1e1 kg\nd,NA\n", "22.5"),
        (SUM, "k,v\na,21.5°C\nb,-3°C\n", "18.5"),
        (SUM, "k,v\na,5EUR\nb,6EUR\n", "11"),
        (SUM, "k,v\na,Rs. 100\nb,Rs. 5\n", "105"),
        (SUM, "k,v\na,100 руб.\nb,5 руб.\n", "105"),
        (SUM, "k,v\na,100円\nb,5円\n", "105"),
        (ROLL, "k,v\na, $ 1.50 \nb, $ - \n", "1.5 0"),
        ("reduce -a sum", "k,seat,v\na,1A,5%\nb,2A,6%\n", "11"),
        # times
        (DAYS, "t,v\n14.03.31,1\n15.03.31,2\n", "2031-03-14* 2031-03-15*"),
        (DAYS, "t,v\n99.12.30,1\n", "1999-12-30*"),
        (DAYS, "t,v\n2031-05-14/2031-05-20,1\n2031-05-21T00:00/P7D,2\n", "2031-05-14* 2031-05-21*"),
        (ROLL + " --time t", "t,v\n2031-05-14T08.5,1\n", "2031-05-14T08:30:00,1"),
        (ROLL + " --time t", "t,v\n2031-05-14T08:30.25,1\n", "2031-05-14T08:30:15,1"),
        (ROLL + " --time t", "t,v\n2031-05-14 08.30,1\n", "2031-05-14T08:30:00,1"),
        (DAYS, "t,clock,v\n2031-05-14,08:10,1\n2031-05-14,09:10,2\n", "2031-05-14*,3"),
        (ROLL + " --time t,c", "c,t,v\n8:10 PM,5/14/2031,1\n", "2031-05-14T20:10:00,1"),
        (ROLL + " --time t,c", "t,c,v\n2031-05-14,00:10+02:00,1\n", "2031-05-13T22:10:00Z,1"),
        (
            ROLL + " --time t,c --time-format '%d%m%y %Hh%M'",
            "t,c,v\n140531,8h05,1\n",
            "2031-05-14T08:05:00,1",
        ),
        (ROLL + " --time t", "t,v\n1960-01-01T00:00:00-00:44:30,1\n", "1960-01-01T00:44:30Z,1"),
        (HOURS.replace("-c v", "-c time"), "t,time\n2031-05-14,8\n", "2031-05-14*,8"),
        (ROLL + " --time 't, UTC'", '"t, UTC",v\n2031-05-14,1\n', "2031-05-14T00:00:00,1"),
        (
            ROLL + " --time t --time-format %Y%m%d%H%M%S%f%z",
            "t,v\n20310514080000250+0200,1\n",
            "2031-05-14T06:00:00.250Z,1",
        ),
        (DAYS + " --tz America/Havana", "t,v\n2024-11-03,1\n", "2024-11-03T00:00:00-04:00*"),
        # encodings
        (SUM + " --by k --encoding shift_jis", "k,v\n表,1\n".encode("shift_jis"), "表,1"),
        (SUM + " --by k --encoding cp1258", "v,k\n1,ba".encode("cp1258"), "ba,1"),
        (SUM + " --by k --encoding cp1251", "k,v\né,1\n".encode("utf-8-sig"), "é,1"),
        (SUM, "Größe,v\n°,1\n".encode("cp1252"), "1"),
        # --strict
        (ROLL + " --strict", "k,v\nk,1\n# a,2\nTotal,3\n,\n", '1 2 3 ""'),
        (ROLL + " --strict", 'v\n1\n\n"1,200"\n', '1 "" 1200'),
        ("reduce -a sum --strict --delimiter ';' --decimal ,", "1;2\n1.200;0,5\n", "1200,0.5"),
    ],
    ids=short,
)
def test_what_is_read_without_a_question(windrow, command, text, rows, piped):
    got = rows_of(run(windrow, command, text, piped))
    assert got == rows or ("*" in rows and Path(got).match(rows))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("command", "text", "answers"),
    [
        (SUM, "k,v\nShell,380\nTotal,210\n", {"--footer 1": "380", "--no-footer": "590"}),
        (SUM, "k,v\na,1\nTotal,5\n\nNote: none\n", {"--footer 2": "1", "--footer 1": "6"}),
        (SUM, "k,v\na,1\nb,3\nMin,1\nMax,3\n", {"--footer 2": "4", "--no-footer": "8"}),
        (SUM, f"k,v\n{LONG}Total,5\n", {"--footer 1": f"{LONG_SUM}"}),
        (SUM, "k,v\na,1\nb,3\n,4\n", {"--footer 1": "4", "--no-footer": "8"}),
        (SUM, "k,v\nGood,12\nPoor,11\nFair,1\nBad,2\nAverage,7\n", {"--no-footer": "33"}),
        (SUM, "k,v\na,1\nb,3\nMedian,2\n", {"--footer 1": "4"}),
        (SUM, "k,v\na,1\nb,3\n\nSource: ONS,2031\n", {"--footer 1": "4"}),
        (SUM, "year,v\n2030,1\n2031,3\nMax,3\n", {"--footer 1": "4", "--no-footer": "7"}),
        (SUM, "k,v\nTotal,4\na,1\nb,3\n", {"--skip-totals": "4", "--no-footer": "8"}),
        ("reduce -a sum", "k,v,w\na,10,2\nb,3,5\nc,8,9\nalles,21,16\n", {"--footer 1": "21,16"}),
        (
            SUM,
            "k,v\na,5\nA Total,5\nb,1\nc,2\nB Total,3\nGrand Total,8\n",
            {"--skip-totals": "8"},
        ),
        (SUM, "k,v\na,120\nb,305\n,425\n,212.5\n", {"--footer N": None, "--footer 2": "425"}),
        (SUM, "r,k,v\nn,a,120\nn,b,3\nn,,123\ns,c,2\ns,,2\n,,125\n", {"--no-footer": "375"}),
        (SUM, "v\n17\n250\n31\n44\n342\n", {"--footer 1": "342", "--no-footer": "684"}),
        (
            SUM,
            "k,v\na,1\nb,3\nNorth Total,4\nc,2\nSouth Total,2\nGrand Total,6\n",
            {"--skip-totals": "6", "--no-footer": "18"},
        ),
        (SUM, f"k,v\n{LONG}Subtotal,{LONG_SUM}\nz,1\n", {"--skip-totals": f"{LONG_SUM + 1}"}),
        (SUM, "n,v\n1001,1\n#1002,2\n1003,4\n", {"--comment none": "7", "--comment '#'": "5"}),
        (SUM, f"k,v\n{LONG}# of users,2\nz,1\n", {"--comment none": f"{LONG_SUM + 3}"}),
        (
            ROLL,
            "v\n1\n\n3\n",
            {"--blank-lines missing": '1 "" 3', "--blank-lines skip": "1 3"},
        ),
        ("reduce -a argmax", "v\n\n1\n3\n", {"--blank-lines missing": "2"}),
        (
            "reduce -a sum",
            "k,v\na,1\nb,2\nc,3\n\nstat,x,unit\nlow,1,m\nhigh,3,m\n",
            {"--footer 3": "6", "--skip 5": "4"},
        ),
        ("reduce -a sum", "k,v\na,1\n\nstat,x,y\nmean,1,1\nmax,1,1\n", {"--footer 3": "1"}),
        (SUM, "n,v\n1,1\n2,2\n\nq,x\n25,1\n75,2\n", {"--footer N": None, "--footer 3": "3"}),
        ("reduce -a sum", "s,1,2\nn,10,20\no,5,9\n", {"--header": "15,29", "--no-header": "16,31"}),
        ("reduce -a sum", "0,1,2\n7,3,9\n4,8,1\n", {"--header": "11,11,10"}),
        ("reduce -a sum", "0\n5.5\n6.5\n", {"--header": "12"}),
        ("reduce -a sum", "k,101,205\na,1.5,2.5\n", {"--header": "1.5,2.5"}),
        ("reduce -a sum", "store,101,102,205\na,1,2,3\nb,2,4,5\n", {"--header": "3,6,8"}),
        ("reduce -a sum", "k,0.25,0.5\na,11.5,20.5\nb,12.5,21\n", {"--header": "24,41.5"}),
        ("reduce -a sum", ",5,10\na,4,12\nb,6,9\n", {"--header": "10,21"}),
        ("reduce -a sum", "id,2031\na,4\nb,6\n", {"--header": "10"}),
        (SUM, "k,v,w\na,off,off\nb,1,2\n", {"--na='off'": "1"}),
        ("reduce -a sum", "v,w\n1,1\n#DIV/0!,1\n2,1\n3,1\n", {"--na='#DIV/0!'": "6,4"}),
        (SUM, "k,v\na,12%\nb,0.5\n", {"--na='0.5'": "12"}),
        (SUM, "k,v\na,1\nb,2\nsee above\n", {"--footer N": None, "--footer 1": "3"}),
        (SUM, "w\tv\n0,1\t1.125\n", {"--decimal .": "1.125", "--decimal ,": "1125"}),
        (SUM, "w;v\n0,1;1.125\n2,3;2.250\n", {"--decimal .": "3.375"}),
        (SUM + " --by w", "w;v\n7,1;1.125\n", {"--decimal .": '"7,1",1.125'}),
        (SUM, "k;v\na;1.250\nb;2\nc;3.125\n", {"--decimal .": "6.375", "--decimal ,": "4377"}),
        (SUM, "w;v\n9,5;1.250\n9,5;1200\n", {"--decimal .": "1201.25"}),
        (SUM, 'w,v\n"12,50",1.200\n', {"--decimal ,": "1200"}),
        (DAYS, "t,v\n20.01.01,1\n21.01.01,2\n", {"--year-first": "2020-01-01* 2021-01-01*"}),
        (
            HOURS,
            "t,v\n2031-05-14 08:00-09:00,1\n2031-05-14 09:00-10:00,2\n",
            {"--time-format": None, "--time-format '%F %R%z'": "*T17:00:00Z* *T19:00:00Z*"},
        ),
        (HOURS, "t,v\n2031-05-14 20:00-21:00,1\n", {"--time-format": None}),
        (
            "bucket --every 1h -a sum -c v --time=t",
            "t,Time,v\n2031-05-14,0810,1\n",
            {"--time 't,Time'": "2031-05-14T08:00:00*"},
        ),
        (SUM, "w\tv\n1.2\t1,125\n", {"--decimal .": "1125", "--decimal ,": "1.125"}),
        (
            DAYS,
            "t,v\n24.01.15,1\n",
            {
                "--year-first": "2024-01-15*",
                "--day-first": "2015-01-24*",
                "--time-format": None,
                "--time-format %y.%m.%d": "2024-01-15*",
            },
        ),
        (
            ROLL + " --time t",
            "t,v\n2031-05-14T08.25,1\n",
            {"--strict": "*T08:15:00,1", "--time-format": None, "--time-format %FT%H.%M": "*:25:*"},
        ),
        (
            "bucket --every 1h -a sum -c v --time=t",
            "t,c,v\n2031-05-14 00:00:00,08:10,1\n",
            {"--time 't,c'": "2031-05-14T08:00:00*"},
        ),
        (HOURS + " --strict", "t,v\n14/05/2031,1\n", {"--time-format": None}),
        (SUM + " --strict", "k,v\na,1\n\nb,2\n", {"--blank-lines skip": "3"}),
        (
            SUM + " --by k",
            "k,v\nКазань,1\n".encode("cp1251"),
            {"--encoding": None, "--encoding cp1251": "Казань,1"},
        ),
        (
            ROLL + " --keep",
            "k,v\nКазань,1\n".encode("cp1251"),
            {"--encoding": None, "--encoding cp1251": "К*"},
        ),
        (
            "reduce -a sum",
            "Масса\n1\n".encode("cp1251"),
            {"--encoding": None, "--encoding cp1251": "1"},
        ),
        (
            "reduce -a sum -c Масса",
            "Масса\n1\n".encode("cp1251"),
            {"--encoding": None, "--encoding cp1251": "1"},
        ),
        (
            "reduce -a sum",
            b"v;w\n1\xa0200;1\n",
            {"--encoding": None, "--encoding cp1251": "1200,1"},
        ),
        (SUM, "k,v\na,1\n".encode("utf-16-le"), {"--encoding utf-16le": "1"}),
    ],
    ids=short,
)
def test_a_question_names_the_options_that_answer_it(windrow, command, text, answers, piped):
    """An answer with a blank to fill in is None, and the next is that answer filled in."""
    asked = run(windrow, command, text, piped)
    assert asked.returncode in (1, 2), asked.stdout[:99]
    filled_in = False
    for answer, rows in answers.items():
        assert filled_in or answer in asked.stderr
        if not (filled_in := rows is None):
            again = command.split(" --time=")[0] + " " + answer
            got = rows_of(run(windrow, again, text, piped))
            assert got == rows or ("*" in rows and Path(got).match(rows))


def save(**texts):
    for name, text in texts.items():
        Path(f"{name}.csv").write_text(text)
    return [f"{name}.csv" for name in texts]


def test_a_later_file_speaks_for_an_earlier_one(windrow):
    files = save(a="k\tv\na\t1.200\n", b="k\tv\n" + "a\t1\n" * 300_000 + "a\t0,5\n")
    assert windrow(*SUM.split(), *files) == "v_sum\n301200.5\n"
    files = save(a="t,v\n01/02/2031,1\n", b="t,v\n01/13/2031,2\n")
    assert windrow.table(*DAYS.split(), *files)["start"][0] == "2031-01-02T00:00:00"
    files = save(a="t,v\n15.01.24,1\n", b="t,v\n16.01.24,2\n")
    assert windrow.table(*DAYS.split(), *files)["start"][0] == "2024-01-15T00:00:00"


def test_files_that_disagree_speak_only_for_themselves(windrow):
    files = save(a="k\tv\na\t1.5\n", b="k\tv\na\t2,5\n", c="k\tv\na\t1.200\n")
    assert windrow(*SUM.split(), *files[:2]) == "v_sum\n4\n"
    windrow.fails(1, ["c.csv line 2", "--decimal"], *SUM.split(), *files)
    files = save(a="k;v\na;1.200,5\n", b="v\n1.200\n")
    windrow.fails(1, ["b.csv line 2", "--decimal"], *SUM.split(), *files)
    files = save(a="k,v\na,$1\n", b="k,v\na,€2\n")
    windrow.fails(1, ["b.csv line 2", "in $"], *SUM.split(), *files)


def test_a_column_of_digits_in_one_file_and_words_in_the_next(windrow):
    files = save(a="code,v\n17,1\n", b="code,v\nx9,2\n")
    assert windrow("reduce", "-a", "sum", *files) == "v_sum\n3\n"
    windrow(*ROLL.split(), "--keep", *files, "-o", "y.npy")
    assert np.load("y.npy")["code"].tolist() == ["17", "x9"]
    np.save("c.npy", np.rec.fromarrays([[17], [4]], names="code,v"))
    assert windrow(*SUM.split(), "--by", "code", "c.npy", *files) == "code,v_sum\n17,5\nx9,2\n"


@pytest.mark.parametrize(
    "cells",
    [
        ["192.168.100.200", "10.100.200.100"],
        ["+4930123", "+4940567"],
        ["123 456 789", "987 654 321"],
        ["12345678901234567890123", "1"],
        ["$5", "$6"],
        ["1.2.30", "1.2.31"],
        ["2031-05-14/2031-05-15", "2031-05-15/2031-05-16"],
        ["1"] * 300_000 + ["007"],
    ],
    ids=short,
)
def test_a_copy_never_loses_a_character(windrow, cells):
    files = save(x="copy;v\n" + "".join(f"{cell};1,5\n" for cell in cells))
    args = [*ROLL.split(), "--keep", *files]
    assert windrow.table(*args)["copy"] == cells
    windrow(*args, "-o", "y.npy")
    assert np.load("y.npy")["copy"].tolist() == cells


@pytest.mark.parametrize(
    ("usual", "late"),
    [
        ("17", "007"),
        ("17", "+4930"),
        ("17", "12345678901234567890123"),
        ("1,5", "192.168.100.200"),
        ("2031-05-14", "2031-05-14/P1D"),
    ],
)
def test_a_late_cell_of_a_pipe_is_copied_whole_or_refused(windrow, usual, late):
    text = "copy;v\n" + f"{usual};1\n" * 400_000 + f"{late};1\n"
    args = [*ROLL.split(), "--keep", "-o", "y.npy"]
    windrow.fails(1, ["line 400002", late, "--to csv"], *args, stdin=text)
    windrow(*args, "--to", "csv", stdin=text)
    assert Path("y.npy").read_text().splitlines()[-1].replace('"', "") == f"{late},1,1"


def test_copied_decimal_commas_are_not_misread_later(windrow):
    copy = windrow(*ROLL.split(), "--keep", stdin="k;v;w\na;1.200;0,5\nb;15;1,5\n")
    windrow.fails(1, ["--decimal"], *SUM.split(), stdin=copy)
    assert windrow(*SUM.split(), "--decimal", ",", stdin=copy) == "v_sum\n1215\n"


@pytest.mark.parametrize("to", ["csv", "tsv"])
@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("rolling -w 3 --forward -a sum,mean", "v\n1\n2\n4\n8\n"),
        ("rolling -w 9 -a sum,mean", "v\n1\n2\n"),
        ("reduce --by k -a sum --no-footer", "k,v\na,1\nb,2\nTotal,3\n"),
        ("reduce --by k -a sum --no-footer", "k,v\nmin,1\nmax,2\n"),
        ("reduce --by k -a mean -c v --strict", "k,v\nline 1,\nline 2,\n"),
        ("reduce --by k -a mean -c v --strict", "k,v\n1|2,\n3|4,\n"),
        ("reduce --by k -a sum --strict", "k,v\n# a,1\n=x,2\n'=x,3\n-,4\nError: disk,\n"),
    ],
)
def test_our_own_output_reads_back_whole(windrow, command, text, to):
    written = windrow(*command.split(), "--to", to, stdin=text)
    again = windrow("rolling", "-w", 1, "-a", "count", "--keep", "--to", to, stdin=written)
    separator = "," if to == "csv" else "\t"
    rows = [line.replace('""', "") + separator for line in written.splitlines()]
    assert [line[: len(row)] for line, row in zip(again.splitlines(), rows, strict=True)] == rows


def test_quotes_in_a_foreign_file_guard_nothing(windrow):
    text = '"k","v"\n"=x",1\n"\'=x",2\n'
    assert windrow.table(*SUM.split(), "--by", "k", stdin=text)["v_sum"] == ["1", "2"]


def test_zstd_with_a_long_window(windrow):
    pack = ["zstd", "--long=31", "-c"]
    data = subprocess.run(pack, input=b"v\n1\n2\n", capture_output=True, check=True).stdout
    assert windrow(*SUM.split(), stdin=data) == "v_sum\n3\n"


def test_only_a_date_may_lie_in_a_skipped_hour(windrow):
    args = [*DAYS.split(), "--tz", "America/Sao_Paulo"]
    start = windrow.table(*args, stdin="t,v\n2018-11-04,1\n")["start"]
    assert start == ["2018-11-04T01:00:00-02:00"]
    windrow.fails(1, ["does not exist"], *args, stdin="t,v\n2018-11-04 00:30,1\n")


@pytest.mark.parametrize(
    "text",
    [
        "Gauges\n\nk,v\na,1\n",
        "# by us\nk,v\na,1\n",
        "k,v\n,kg\na,1\n",
        "k,v\na,1\n# checked\nb,2\n",
        "k,v\na,1\nb,2\nTotal,3\n",
        "k,v\na,1\n,\n",
    ],
)
def test_a_file_is_not_replaced_by_a_copy_that_lacks_a_line(windrow, text):
    args = [*ROLL.split(), "--keep", *save(x=text), "-o", "x.csv"]
    done = windrow.run(*args)
    assert (done.returncode, Path("x.csv").read_text()) == (2, text)
    assert "would replace the input x.csv" in done.stderr
    save(x="k,v\na,1\n\nb,2\n\n")
    windrow(*args)
    assert Path("x.csv").read_text() == "k,v,v_last\na,1,1\nb,2,2\n"
