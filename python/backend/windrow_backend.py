"""The backend that pip calls. scripts/build compiles, and this only packs what it has made."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import nanobind
from notices import copy_notices

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
(VERSION,) = re.findall(r"AC_INIT\(\[\w+\], \[(.*?)\]", (ROOT / "configure.ac").read_text("utf-8"))
STEM = f"{PROJECT['name'].replace('-', '_')}-{VERSION}"

# nanobind has the stable ABI from 3.12 on.
STABLE = sys.version_info >= (3, 12) and not sysconfig.get_config_var("Py_GIL_DISABLED")
INTERPRETER = "cp312" if STABLE else f"cp{sysconfig.get_config_var('py_version_nodot')}"
ABI = "abi3" if STABLE else INTERPRETER + sys.abiflags


def run(*command: str | Path, **variables: str) -> None:
    """The command has said what went wrong, so a traceback would only bury that."""
    if status := subprocess.call(command, env=os.environ | variables):
        sys.exit(status)


def metadata(extras: Mapping[str, list[str]]) -> str:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", PROJECT["name"]),
        ("Version", VERSION),
        ("Summary", PROJECT["description"]),
        ("License-Expression", PROJECT["license"]),
        ("Requires-Python", PROJECT["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
        *(("Requires-Dist", needed) for needed in PROJECT["dependencies"]),
    ]
    for extra, needs in {**PROJECT["optional-dependencies"], **extras}.items():
        fields.append(("Provides-Extra", extra))
        fields += (("Requires-Dist", f'{needed}; extra == "{extra}"') for needed in needs)
    head = "".join(f"{name}: {value}\n" for name, value in fields)
    return f"{head}\n{(ROOT / PROJECT['readme']).read_text('utf-8')}"


def compile_module() -> Path:
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        package = f"python{sysconfig.get_python_version()}-dev"
        sys.exit(f"windrow: Python's headers are missing; run: sudo apt-get install {package}")
    target = f"python/{ABI}/_core.so"
    run(
        ROOT / "scripts/build",
        target,
        WINDROW_INSTALL="no",
        NANOBIND=str(Path(nanobind.__file__).parent),
        PYTHON_CPPFLAGS=f"-isystem {headers}" + " -DPy_LIMITED_API=0x030C0000" * STABLE,
    )
    return Path(target)


def stage_command(build: Path, folder: Path) -> dict[str, list[str]]:
    """Returns the extras that it brings. Parquet files need the PyArrow that the build had."""
    (folder / ".libs").mkdir(parents=True)
    run("strip", "-o", folder / "windrow", build / "windrow")
    module = Path(".libs/windrow-arrow.so")
    if not (build / module).exists():
        return {}
    run("strip", "-o", folder / module, build / module)
    run("patchelf", "--set-rpath", "$ORIGIN/../../../pyarrow", folder / module)
    needed = subprocess.check_output(["patchelf", "--print-needed", folder / module], text=True)
    (major,) = re.findall(r"libarrow\.so\.(\d+)00", needed)
    return {"parquet": [f"pyarrow=={major}.0.*"]}


def stage(build: Path, module: Path, folder: Path) -> None:
    package, info = folder / "windrow", folder / f"{STEM}.dist-info"
    shutil.copytree(ROOT / "python/windrow", package, ignore=shutil.ignore_patterns("__pycache__"))
    suffix = ".abi3.so" if STABLE else sysconfig.get_config_var("EXT_SUFFIX")
    run("strip", "-o", package / f"_core{suffix}", build / module)
    extras = stage_command(build, package / "bin")

    copy_notices(ROOT, build / "windrow", info / "licenses")
    platform = sysconfig.get_platform().replace("-", "_")
    scripts = "".join(f"{name} = {target}\n" for name, target in PROJECT["scripts"].items())
    for name, text in {
        "METADATA": metadata(extras),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: windrow_backend\nRoot-Is-Purelib: false\n"
        f"Tag: {INTERPRETER}-{ABI}-{platform}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }.items():
        (info / name).write_text(text, "utf-8")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")  # for patchelf
    build = ROOT / os.environ.get("WINDROW_BUILD_DIR", "build")
    module = compile_module()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        stage(build, module, work / "files")
        run(sys.executable, "-m", "wheel", "pack", work / "files", "--dest-dir", work)
        run("strip", "-o", work / "libwindrow.so.0", build / ".libs/libwindrow.so")
        # This copies in the shared libraries that not every Linux has, StarPU among them.
        run(
            *(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", work / "done"),
            *("--exclude", "libarrow.so.*", "--exclude", "libparquet.so.*", "-z", "3"),
            *work.glob("*.whl"),
            LD_LIBRARY_PATH=name,
        )
        (wheel,) = (work / "done").iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive:
        for file in files:
            archive.add(ROOT / file, f"{STEM}/{file}")
        text, entry = metadata({}).encode(), tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(text)
        archive.addfile(entry, BytesIO(text))
    return f"{STEM}.tar.gz"
