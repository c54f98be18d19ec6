"""Runs the real executable, named by $WINDROW, in a scratch folder."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BINARY = os.path.abspath(os.environ.get("WINDROW", Path(__file__).parents[2] / "build/windrow"))

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # Shared memory only: looking for networks would take most of a test's time.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "LSAN_OPTIONS": "detect_leaks=0",  # Open MPI unloads its plug-ins before they can be named
}


class Windrow:
    binary = BINARY

    def __init__(self, *command):
        self.command = command or [BINARY]

    @staticmethod
    def environment(env=None):
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("STARPU_", "WINDROW_"))}
        return clean | (env or {})

    def is_sanitized(self):
        return "libasan" in subprocess.check_output(["ldd", self.binary], text=True)

    def start(self, *args, env=None, **options):
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        return subprocess.Popen(
            [*self.command, *map(str, args)], env=self.environment(env), **pipes | options
        )

    def run(self, *args, stdin=b"", env=None, **options):
        process = self.start(*args, env=env, **options)
        try:
            out, err = process.communicate(
                stdin.encode() if isinstance(stdin, str) else stdin, timeout=120
            )
        finally:
            process.kill()
        # mpirun's event loop sometimes complains about itself while it ends the ranks.
        messages = re.sub(r"\[warn\] Epoll .*\n", "", err.decode(errors="replace"))
        return subprocess.CompletedProcess(args, process.returncode, out, messages)

    def bytes(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def __call__(self, *args, **options):
        return self.bytes(*args, **options).decode()

    def table(self, *args, **options):
        """The output's columns by name, as text."""
        header, *rows = csv.reader(io.StringIO(self(*args, **options)))
        return {name: [row[i] for row in rows] for i, name in enumerate(header)}

    def fails(self, status, words, *args, **options):
        """Expects `status`, and a message of one line that holds all `words`."""
        done = self.run(*args, **options)
        assert done.returncode == status, done.stderr
        assert done.stderr.startswith("windrow: ")
        assert done.stderr.count("\n") == 1, done.stderr
        for word in words:
            assert word in done.stderr
        return done


@pytest.fixture
def windrow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Windrow()


@pytest.fixture
def ranks(windrow, monkeypatch):
    """Makes a runner of windrow-mpi on so many ranks of this host."""
    if not os.path.exists(f"{BINARY}-mpi") or not shutil.which("mpirun"):
        pytest.skip("needs windrow-mpi and mpirun")
    for name, value in OPEN_MPI.items():
        monkeypatch.setenv(name, value)
    return lambda count, *launch: Windrow("mpirun", "-n", str(count), *launch, f"{BINARY}-mpi")


@pytest.fixture
def same_on(windrow, ranks):
    """Checks that so many ranks write and say what one process does. Returns their --stats."""

    def check(count, *args, output="out.csv", status=0):
        def outcome(runner, *more):
            to = output.split() if output.startswith("--") else ["-o", output]
            done = runner.run(*args, *to, *more)
            assert done.returncode == status, (args, done.stderr)
            written = Path(output).read_bytes() if os.path.exists(output) else None
            Path(output).unlink(missing_ok=True)
            return written, done.stdout, sorted(done.stderr.splitlines())

        expected = outcome(windrow)
        assert outcome(ranks(count), "--stats", "stats.json") == expected, args
        assert not list(Path().glob(".windrow*"))
        return json.loads(Path("stats.json").read_text()) if status == 0 else None

    return check


@pytest.fixture
def policy_library(windrow):
    """Compiles C for the StarPU that a variable of the build names, and gives its environment."""
    makefile = Path(BINARY).with_name("Makefile")
    if not makefile.exists():
        pytest.skip("needs the build's folder")

    def build(source, variable):
        flags = re.search(rf"^{variable} = (.*)", makefile.read_text(), re.M)[1].split()
        command = ["cc", "-shared", "-fPIC", *flags, "-xc", "-", "-o", "policies.so"]
        subprocess.run(command, input=source, text=True, check=True)
        return {"STARPU_SCHED_LIB": os.path.abspath("policies.so")}

    return build


@pytest.fixture(scope="session")
def has_gpu():
    return " 0 CUDA" not in Windrow()("info")


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        pytest.skip("needs a GPU")


def private_module(folder, name):
    """One that scripts/test or scripts/setup-arrow has put into .deps."""
    sys.path.append(str(Path(__file__).parents[2] / ".deps" / folder))
    return pytest.importorskip(name)


@pytest.fixture
def polars():
    return private_module("polars", "polars")


@pytest.fixture
def pyarrow(windrow):
    if "with Apache Arrow" not in windrow("info"):
        pytest.skip("needs a build with Apache Arrow")
    private_module("arrow", "pyarrow.dataset")
    private_module("arrow", "pyarrow.parquet")
    return sys.modules["pyarrow"]
