"""OpenMP's binding, cgroups, a user's calibration folder, and very many aggregates."""

import fcntl
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import Windrow

SUM = ["reduce", "-a", "sum"]
ROWS = "v\n1\n2\n"
CORES = os.sched_getaffinity(0)
BINDINGS = [
    {"OMP_PROC_BIND": "true"},
    {"OMP_PLACES": "threads"},
    {"OMP_PLACES": "threads(1)"},
    {"GOMP_CPU_AFFINITY": " ".join(map(str, sorted(CORES)))},
    {"GOMP_CPU_AFFINITY": str(min(CORES))},
]
several_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@several_cores
@pytest.mark.parametrize("mask", [CORES, {max(CORES)}], ids=["all", "taskset"])
@pytest.mark.parametrize("binding", BINDINGS, ids=str)
def test_openmp_binding_changes_neither_workers_nor_their_cores(windrow, binding, mask):
    def workers_and_masks(env):
        args = ["rolling", "-w", 1, "-a", "sum", "--device", "cpu", "--stats", "stats.json"]
        with windrow.start(*args, env=env, preexec_fn=lambda: os.sched_setaffinity(0, mask)) as run:
            run.stdin.write(ROWS.encode())
            run.stdin.flush()
            assert run.stdout.readline() == b"v_sum\n"
            masks = [os.sched_getaffinity(int(t)) for t in os.listdir(f"/proc/{run.pid}/task")]
            run.communicate()
        return json.loads(Path("stats.json").read_text())["workers"], masks

    assert workers_and_masks(binding) == workers_and_masks({})


HOST = """
import ctypes, json, os, sys
libraries = [ctypes.CDLL(name) for name in sys.argv[1:]]
assert libraries[-1].windrow_session_create(ctypes.byref(ctypes.c_void_p()), None) == 0
threads = sorted(map(int, os.listdir("/proc/self/task")), key=lambda t: t != os.getpid())
print(json.dumps([sorted(os.sched_getaffinity(t)) for t in threads]), flush=True)
os._exit(0)
"""


@several_cores
@pytest.mark.parametrize("binding", BINDINGS, ids=str)
def test_openmp_binding_in_a_host_program(windrow, binding, tmp_path):
    library = Path(windrow.binary).parent / ".libs/libwindrow.so"
    if not library.exists() or b"__asan_" in library.read_bytes():
        pytest.skip("needs the shared library, built without sanitizers")

    def masks(env, *first, mask=CORES):
        host = Windrow(sys.executable, "-c", HOST, *first, library)
        env = env | {"CUDA_VISIBLE_DEVICES": ""}
        return json.loads(host(env=env, preexec_fn=lambda: os.sched_setaffinity(0, mask)))

    usual = masks({})
    assert masks(binding) == usual
    assert masks(binding, mask={max(CORES)}) == masks({}, mask={max(CORES)})
    # A host that uses OpenMP itself stays where that has put it.
    if len(CORES) < os.cpu_count() and binding not in BINDINGS[:2]:
        return  # OpenMP, loaded first, has left no trace of the mask
    Path("own.c").write_text("int omp_get_num_procs(void); int f() { return omp_get_num_procs(); }")
    subprocess.run(["cc", "-shared", "-fPIC", "-fopenmp", "own.c", "-o", "own.so"], check=True)
    own, *workers = masks(binding, tmp_path / "own.so")
    assert len(own) < len(CORES)
    assert workers == usual[1:]


@pytest.mark.parametrize("group", ["", "jobs", "jobs/ours"])
def test_memory_high_sets_the_budget(windrow, group):
    Path("groups/jobs/ours").mkdir(parents=True)
    for folder in ("", "jobs", "jobs/ours"):
        Path("groups", folder, "memory.max").write_text("max\n")
        Path("groups", folder, "memory.high").write_text(
            "4194304\n" if folder == group else "max\n"
        )
    Path("membership").write_text("0::/jobs/ours\n")
    script = (
        'mount --bind groups /sys/fs/cgroup && mount --bind membership /proc/$$/cgroup && exec "$@"'
    )
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if Windrow(*private).run("true").returncode != 0:
        pytest.skip("needs a mount namespace")
    np.save("x.npy", np.zeros(1 << 20))
    args = ["rolling", "x.npy", "--forward", "-w", "all", "-a", "sum", "-o", "y.npy"]
    Windrow(*private, windrow.binary).fails(1, ["budget of 3 MiB"], *args)


def calibrate(windrow, **more):
    env = {"STARPU_SCHED": "dmda", "STARPU_NCUDA": "0", "STARPU_PERF_MODEL_DIR": "models"} | more
    assert windrow(*SUM, stdin=ROWS, env=env) == "v_sum\n3\n"
    return re.search(r"^models +(.*)", windrow("info", env=env), re.MULTILINE)[1]


def calibration():
    return [*Path("models").glob("bus/*"), *Path("models").glob("codelets/*/windrow_evaluate*")]


def test_edited_calibration_is_used_and_never_lost(windrow):
    calibrate(windrow)
    assert not Path("models/kept").exists()
    edits = {}
    for file in calibration():
        first, rest = file.read_text().split("\n", 1)
        edits[file] = f"{first}\n# my note\n{rest}"
        file.write_text(edits[file])
    assert calibrate(windrow) == "models"
    assert all(
        file.read_text() == text for file, text in edits.items() if file.parent.name == "bus"
    )
    # StarPU writes the model again, with what it has measured since.
    assert {file.read_text() for file in Path("models/kept").iterdir()} == set(edits.values())


@pytest.mark.parametrize(
    "damage",
    [lambda _: "", lambda text: text[: text.rindex("\n", 0, -2) // 2], lambda _: "#\n1,5 x\n"],
    ids=["empty", "cut", "garbled"],
)
def test_damaged_calibration_stays_as_it_is(windrow, damage):
    calibrate(windrow)
    files = [file for file in calibration() if file.suffix not in (".xml", ".affinity")]
    assert len(files) == 4
    for file in files:
        sound = file.read_text()
        file.write_text(damage(sound))
        assert calibrate(windrow, XDG_CACHE_HOME=os.getcwd()) != "models"
        assert file.read_text() == damage(sound)
        file.write_text(sound)
    assert calibrate(windrow) == "models"


def test_hosts_do_not_wait_for_each_other(windrow):
    calibrate(windrow, STARPU_HOSTNAME="first")
    (path,) = Path("models").glob("lock*")
    with path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert calibrate(windrow, STARPU_HOSTNAME="second") == "models"


@pytest.mark.parametrize(
    "window",
    [
        ["reduce"],
        ["rolling", "-w", 5000, "--stride", 100],
        ["bucket", "--by", "k", "--every", 1000],
        ["rolling", "--time", "t", "-w", "50s", "--stride", 100],
    ],
    ids=["reduce", "rolling", "keys", "time"],
)
@pytest.mark.parametrize("quantiles", [0, 70])
def test_any_number_of_aggregates(windrow, window, quantiles):
    values = np.random.default_rng(1).integers(0, 999, (14_000, 21))
    names = ["t", "k", *(f"x{i}" for i in range(21))]
    lines = [",".join(map(str, [t, t % 2, *row])) for t, row in enumerate(values)]
    lines[-1] = lines[-1].replace(",1,", ",1,0.5", 1)  # x0 turns out to be real
    text = "\n".join([",".join(names), *lines, ""])
    aggregates = [
        *(f"ewma:{i}" for i in range(1, 21)),
        "count",
        *(f"corr:x{i}" for i in range(1, 21)),
        *(f"p{i}" for i in range(quantiles)),
        "cov:a",
        "cov:b",
        "sum",
    ]
    args = [*window, "-c", "x0", "--partition-rows", 4096]
    args += ["--time-unit", "s"] if "--time" in window else []
    args += ["-e", "a=x1*x2", "-e", "b=x3-x4/2"]

    def results(some):
        table = windrow.table(*args, "-a", ",".join(some), stdin=text)
        return {name: column for name, column in table.items() if name.startswith("x0_")}

    apart = {}
    for first in range(0, len(aggregates), 7):
        apart |= results(aggregates[first : first + 7])
    assert len(apart) == len(aggregates)
    assert list(results(aggregates).items()) == list(apart.items())
