"""The wheel, its types and its documentation."""

import doctest
import importlib
import importlib.metadata
import os
import pkgutil
import re
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import windrow as wr
from conftest import COMMAND

ROOT = Path(__file__).parents[2]


def test_the_wheel_needs_only_numpy_and_brings_starpu(tmp_path):
    if "WINDROW_WHEEL" not in os.environ:
        pytest.skip("needs $WINDROW_WHEEL")
    python = tmp_path / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile"]
    subprocess.run([*pip, os.environ["WINDROW_WHEEL"]], check=True)
    code = """if True:
        import windrow
        print(*windrow.rolling({"k": [1, 2, 1], "v": [1, 2, 4]}, "sum", "all", by="k")["v_sum"])
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "libstarpu" in line})
        """
    sums, starpu = subprocess.check_output([python, "-Ic", code], text=True).splitlines()
    assert sums == "1 2 5"
    assert starpu.startswith(str(tmp_path))
    assert (
        wr.__version__ in subprocess.check_output([tmp_path / "bin/windrow", "--version"]).decode()
    )


def test_it_has_starpus_licence_and_the_stable_abi():
    own = importlib.metadata.distribution("windrow-engine")
    assert own.version == wr.__version__
    assert any(re.search(r"licenses/libstarpu.*LGPL", str(file)) for file in own.files)
    stable = sys.version_info >= (3, 12) and not sysconfig.get_config_var("Py_GIL_DISABLED")
    assert ("Tag: cp312-abi3-manylinux" in own.read_text("WHEEL")) == stable


def test_the_command_ends_quietly_at_a_closed_pipe():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "generate", "--rows", "1e9"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (0, -signal.SIGPIPE)


def test_a_missing_system_package_is_named_and_not_installed(tmp_path):
    query = tmp_path / "dpkg-query"
    query.write_text('#!/bin/sh\nfor name; do echo "$name installed"; done | grep -v libhwy\n')
    query.chmod(0o755)
    done = subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "sudo apt-get install libhwy-dev\n" in done.stdout + done.stderr


def test_the_examples_in_docstrings():
    names = [own.name for own in pkgutil.iter_modules(wr.__path__, "windrow.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in ["windrow", *names]]
    assert sum(own.failed for own in results) == 0
    assert sum(own.attempted for own in results) > 30


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/joins.md"])
def test_the_examples_in_the_manual(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    done = subprocess.run([sys.executable, "-Wall", "-c", "".join(blocks)], cwd=ROOT, check=False)
    assert done.returncode == 0


def test_help_and_the_stubs_are_complete(tmp_path):
    described = set(re.findall(r"^ *(\w+)  +\S", wr.Keywords.__doc__, re.MULTILINE))
    assert described == set(wr.Keywords.__annotations__)
    stub = (Path(wr.__file__).parent / "_core.pyi").read_text()
    classes = [own for own in vars(wr._core).values() if isinstance(own, type)]
    for owner in (wr._core, *classes):
        for name in vars(owner):
            assert name.startswith("_") or re.search(rf"\b{name}[(:]", stub), name
