"""Usage errors, output files, and starting StarPU in unkind surroundings."""

import json
import os
import resource
import signal
from pathlib import Path

import pytest

SUM = ["reduce", "-a", "sum"]
ROWS = "v\n1\n2\n"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["rolling", "-w", 0, "-a", "sum"], ["width", "at least 1"]),
        (["rolling", "-w", "-3", "-a", "sum"], ["width", "-3"]),
        (["rolling", "-w", "2.5", "-a", "sum"], ["width", "2.5"]),
        (["rolling", "-w", "9" * 30, "-a", "sum"], ["width", "2^60"]),
        (["rolling", "-a", "sum"], ["--width"]),
        (["rolling", "-w", 2, "-a", "sum", "--center", "--forward"], ["--center", "--forward"]),
        (["rolling", "-w", 2, "-a", "sum", "--min-count", 3], ["min-count", "3"]),
        (["rolling", "-w", 2, "-a", "sum", "--stride", 0], ["--stride"]),
        (["rolling", "--widht", 2, "-a", "sum"], ["--widht"]),
        (["bucket", "--every", 0, "-a", "sum"], ["--every"]),
        (["reduce", "-a", "total"], ["total", "argmax"]),
        (["reduce", "-a", "sum,,max"], ["empty"]),
        (["reduce", "-a", "sum,sum"], ["twice"]),
        (["average"], ["average", "rolling"]),
        ([*SUM, "-c", "w"], ["'w'", "columns are v"]),
        ([*SUM, "-c", 2], ["'2'"]),
        ([*SUM, "--type", "i16"], ["i16", "f64"]),
        ([*SUM, "--device", "tpu"], ["tpu", "cuda"]),
        ([*SUM, "--to", "xml"], ["xml", "npy"]),
        ([*SUM, "-o", "y.xlsx"], ["y.xlsx", "--to"]),
        ([*SUM, "-o", "y.csv", "--stats", "y.csv"], ["--stats", "y.csv"]),
        (["generate", "--missing", 2], ["--missing"]),
    ],
)
def test_bad_usage(windrow, args, words):
    windrow.fails(2, words, *args, stdin=ROWS)


@pytest.mark.parametrize(
    ("name", "value", "word"),
    [
        ("STARPU_NCPU", "abc", "abc"),
        ("STARPU_NCUDA", "-1", "-1"),
        ("STARPU_SCHED", "dmdaa", "dmdas"),
        ("WINDROW_SIMD", "mmx", "mmx"),
    ],
)
def test_bad_environment(windrow, name, value, word):
    windrow.fails(2, [name, word], *SUM, stdin=ROWS, env={name: value})


def test_a_variable_that_only_starpu_checks(windrow):
    done = windrow.run(*SUM, stdin=ROWS, env={"STARPU_WATCHDOG_CRASH": "yes"})
    assert done.returncode == 2
    assert "STARPU_WATCHDOG_CRASH" in done.stderr


def test_no_workers(windrow):
    windrow.fails(2, ["STARPU_NCPU=0"], *SUM, "--device", "cpu", env={"STARPU_NCPU": "0"})
    for device in ("cuda", "all"):
        windrow.fails(
            1, ["no CUDA GPU"], *SUM, "--device", device, env={"CUDA_VISIBLE_DEVICES": ""}
        )


def test_help_and_version(windrow):
    assert "rolling" in windrow("--help")
    assert "--stride" in windrow("rolling", "--help")
    assert windrow("--version").startswith("windrow ")


def test_unreadable_input_and_unwritable_output(windrow):
    windrow.fails(1, ["absent.csv", "No such file"], *SUM, "absent.csv")
    windrow.fails(1, ["no data file"], *SUM, ".")
    windrow.fails(1, ["absent/y.csv"], *SUM, "-o", "absent/y.csv", stdin=ROWS)
    windrow.fails(1, ["/dev/full", "No space"], *SUM, "-o", "/dev/full", stdin=ROWS)
    with open("/dev/full", "wb") as full:
        windrow.fails(1, ["standard output", "No space"], *SUM, stdin=ROWS, stdout=full)


@pytest.mark.parametrize("name", ["y.csv", "y.npy"])
def test_a_failed_run_leaves_the_old_output(windrow, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path(name).write_text("old")
    args = ["rolling", "-w", 1, "-a", "mean", "-c", "v", "-o", name]
    windrow.fails(1, [name], *args, stdin="v\n" + "1.5\n" * 100_000, preexec_fn=limit_files)
    windrow.fails(1, ["oops"], *args, stdin="v\n" + "1.5\n" * 1_000_000 + "oops\n")
    assert os.listdir() == [name]
    assert Path(name).read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_output(windrow, number):
    def allow_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with windrow.start(
        "rolling", "-w", 2, "-a", "sum", "-o", "y.csv", preexec_fn=allow_interrupts
    ) as process:
        process.stdin.write(b"1\n" * 3_000_000)
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == []


def test_a_closed_pipe_ends_the_run_quietly(windrow):
    with windrow.start("generate", "--rows", "1e12") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 0
        assert process.stderr.read() == b""


def fresh_home():
    return {"HOME": os.getcwd(), "XDG_CACHE_HOME": ""}


def test_twenty_first_runs_at_once(windrow):
    Path("x.csv").write_text(ROWS)
    env = fresh_home() | {"STARPU_SCHED": "dmda", "STARPU_NCUDA": "0"}
    processes = [windrow.start(*SUM, "x.csv", env=env) for _ in range(20)]
    assert [(*p.communicate(), p.returncode) for p in processes] == [(b"v_sum\n3\n", b"", 0)] * 20


@pytest.mark.parametrize("damage", [b"", b"#\n1 x"])
def test_damaged_calibration_files(windrow, damage):
    env = fresh_home() | {"STARPU_SCHED": "dmda", "STARPU_NCUDA": "0"}
    windrow(*SUM, stdin=ROWS, env=env)
    files = [*Path().glob(".cache/**/bus/*"), *Path().glob(".cache/**/windrow_evaluate*")]
    assert len(files) > 2
    for file in files:
        file.write_bytes(damage)
        assert windrow(*SUM, stdin=ROWS, env=env) == "v_sum\n3\n"


@pytest.mark.parametrize("home", ["/proc/nowhere", "/dev/null", ""])
def test_a_home_that_cannot_be_written(windrow, home):
    done = windrow.run(
        *SUM, stdin=ROWS, env={"HOME": home, "XDG_CACHE_HOME": "", "TMPDIR": os.getcwd()}
    )
    assert (done.stdout, done.stderr) == (b"v_sum\n3\n", "")
    windrow.fails(
        1, ["STARPU_PERF_MODEL_DIR"], *SUM, env={"STARPU_PERF_MODEL_DIR": "/proc/nowhere"}
    )


def test_workers_stay_inside_the_affinity_mask(windrow):
    mask = {max(os.sched_getaffinity(0))}
    args = ["rolling", "-w", 1, "-a", "sum", "--stats", "stats.json"]
    with windrow.start(*args, preexec_fn=lambda: os.sched_setaffinity(0, mask)) as process:
        process.stdin.write(ROWS.encode())
        process.stdin.flush()
        assert process.stdout.readline() == b"v_sum\n"
        threads = os.listdir(f"/proc/{process.pid}/task")
        assert len(threads) > 1
        assert all(os.sched_getaffinity(int(thread)) == mask for thread in threads)
        process.communicate()
    assert json.loads(Path("stats.json").read_text())["workers"] == {"cpu": 1, "cuda": 0}
