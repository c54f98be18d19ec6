"""The licences of all that a wheel holds."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux has these, so a wheel does not.
_SYSTEM = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so")
_HEADERS = ("CLI/CLI.hpp", "fast_float/fast_float.h", "nlohmann/json.hpp")  # compiled in
_NAMES = ("COPYING*", "EULA*", "LICENSE*", "dist-info/*cuda_runtime*/**/License*")


def _of_package(file: Path) -> list[Path]:
    if not shutil.which("dpkg-query"):
        return []
    # The database may have /lib for /usr/lib.
    pattern = f"*{str(file).removeprefix('/usr')}"
    found = subprocess.run(["dpkg-query", "--search", pattern], capture_output=True, text=True)
    notice = Path("/usr/share/doc", found.stdout.partition(":")[0], "copyright")
    if not notice.exists():
        return []
    cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text("utf-8"))
    return [notice, *filter(Path.exists, map(Path, cited))]


def _nearest(file: Path) -> list[Path]:
    for folder in file.parents:
        if found := [own for name in _NAMES for own in folder.glob(name) if own.is_file()]:
            return found
    print(f"windrow: found no licence for {file}", file=sys.stderr)
    return []


def copy_notices(root: Path, program: Path, to: Path) -> None:
    """`program` needs every shared library that the wheel will have."""
    linked = re.findall(r"=> (/.*) \(", subprocess.check_output(["ldd", program], text=True))
    files = [Path(name).resolve() for name in linked if not _SYSTEM.search(name)]
    files += filter(Path.exists, (Path("/usr/include", name) for name in _HEADERS))
    notices = {file.name.partition(".")[0]: _of_package(file) or _nearest(file) for file in files}
    nanobind = importlib.metadata.files("nanobind") or []
    notices["nanobind"] = [Path(file.locate()) for file in nanobind if file.name == "LICENSE"]
    notices["windrow"] = [root / "LICENSE"]
    for owner, own in notices.items():
        (to / owner).mkdir(parents=True)
        for notice in own:
            shutil.copy(notice, to / owner)
