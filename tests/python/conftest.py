"""These tests run against an installed wheel; scripts/test-python makes one."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

os.environ.pop("PYTEST_ADDOPTS", None)  # some tests run pytest themselves
COMMAND = Path(sys.executable).with_name("windrow")


@pytest.fixture
def random():
    return np.random.default_rng(17)


@pytest.fixture
def script(tmp_path):
    """Starts some code in an interpreter of its own, after importing NumPy and windrow."""
    started = []

    def start(code, imports="import numpy as np, windrow as wr", **options):
        path = tmp_path / f"script{len(started)}.py"
        path.write_text(f"{imports}\n{textwrap.dedent(code)}")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        options["process_group"] = 0
        started.append(subprocess.Popen([sys.executable, path], cwd=tmp_path, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def output_of(script):
    """What such code prints. It must end well, and write nothing to standard error."""

    def run(*arguments, **options):
        process = script(*arguments, **options)
        out, err = process.communicate(timeout=180)
        assert (process.returncode, err) == (0, "")
        return out.strip()

    return run


@pytest.fixture
def command(tmp_path):
    def run(*arguments):
        return subprocess.check_output([COMMAND, *map(str, arguments)], cwd=tmp_path, text=True)

    return run
