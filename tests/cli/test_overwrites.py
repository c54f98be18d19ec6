"""Which files a run may write over, and how -o takes a file's place."""

import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY, Windrow

ROWS = "v\n1\n2\n"
SUMMED = "v_sum\n3\n"
OLD = "the old content, which is longer\n"
SUM = ["reduce", "-a", "sum"]
KEEP = ["rolling", "-w", 1, "-a", "sum", "--keep"]
SWEEP = ["sweep", *SUM, "--repeats", 1, "--workers", "cpu"]
BENCH = ["--repeats", 1, "--device", "cpu", "--csv"]
# Each ends with the option that names the report.
REPORTS = [
    ([*SUM, "x.csv", "--stats"], "r.json"),
    ([*SUM, "x.csv", "--trace"], "r.json"),
    ([*SUM, "x.csv", "--trace"], "r.svg"),
    ([*SWEEP, "x.csv", "--csv"], "r.csv"),
    ([*SWEEP, "x.csv", "--chart"], "r.svg"),
    ([*SWEEP, "x.csv", "--trace"], "r.json"),
    (["bench", "cores:sum", "--size", "1M", *BENCH], "r.csv"),
    (["bench", "reduce", "--rows", 9, "--ways", "openmp", *BENCH], "r.csv"),
]
FOREIGN = {
    ".json": '{\n  "rows": 2,\n  "policy": "mine",\n  "traceEvents": []\n}\n',
    ".svg": '<svg xmlns="http://www.w3.org/2000/svg" width="960" height="9">\n</svg>\n',
    ".csv": "case,bytes,ms\n1,2,3\n",
}


@pytest.fixture(autouse=True)
def data(windrow):
    Path("x.csv").write_text(ROWS)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuses(runner, words, *args, **options):
    before = contents()
    assert not runner.fails(2, words, *args, **options).stdout
    assert contents() == before


@pytest.mark.parametrize(("args", "name"), REPORTS)
def test_a_report_replaces_only_a_report_or_an_empty_file(windrow, args, name):
    report = Path(name)
    report.write_text(FOREIGN[report.suffix])
    refuses(windrow, [args[-1], name, "not a report"], *args, name)
    report.write_text("")
    windrow(*args, name)
    first = report.stat()
    assert first.st_size > 0
    windrow(*args, name)
    assert report.stat().st_ino != first.st_ino


@pytest.mark.parametrize("name", ["gantt.svg", "mix.svg"])
def test_a_chart_of_an_earlier_release_is_a_report(windrow, name):
    shutil.copyfile(Path(__file__).parents[2] / "docs/figures" / name, name)
    windrow(*SUM, "x.csv", "--stats", name)
    assert '"rows": 2' in Path(name).read_text()


def test_a_report_does_not_swallow_the_first_file(windrow):
    Path("feb.csv").write_text(ROWS)
    refuses(windrow, ["--stats", "x.csv"], *SUM, "--stats", "x.csv", "feb.csv")


def test_a_report_is_no_other_file_of_its_run(windrow):
    windrow(*SWEEP, "x.csv", "--csv", "r.csv")
    os.link("r.csv", "twin.csv")
    Path("link.json").symlink_to("new.csv")
    refuses(windrow, ["the input and --csv", "twin.csv"], *SWEEP, "r.csv", "--csv", "twin.csv")
    refuses(windrow, ["-o and --stats"], *SUM, "x.csv", "-o", "r.csv", "--stats", "twin.csv")
    refuses(windrow, ["-o and --trace"], *SUM, "x.csv", "-o", "new.csv", "--trace", "link.json")
    with open("r.csv") as rows:
        refuses(from_file(rows), ["the input and --stats"], *SUM, "--stats", "r.csv")
    with open("out.csv", "w") as out:
        refuses(windrow, ["standard output"], *SUM, "x.csv", "--stats", "out.csv", stdout=out)


def test_a_failed_run_leaves_the_old_report(windrow):
    windrow(*SUM, "x.csv", "--stats", "r.json")
    before = contents()
    windrow.fails(1, ["oops"], *SUM, "-c", "v", "--stats", "r.json", stdin=ROWS + "oops\n3\n")
    assert contents() == before


def from_file(file):
    """A runner whose standard input is that open file."""

    class Redirected(Windrow):
        def start(self, *args, **options):
            return super().start(*args, stdin=file, **options)

    return Redirected()


@pytest.mark.parametrize(
    "query",
    [
        SUM,
        ["bucket", "--every", 1, "-a", "sum"],
        KEEP[:-1],
        [*KEEP, "--stride", 2],
        [*KEEP, "--skip", 1],
        [*KEEP, "first.csv"],
    ],
)
def test_an_output_that_loses_something_spares_the_input(windrow, query):
    Path("first.csv").write_text(ROWS)
    refuses(windrow, ["x.csv", "--keep"], *query, "x.csv", "-o", "x.csv")


def test_an_input_is_known_under_any_name(windrow):
    os.link("x.csv", "twin.csv")
    Path("link.csv").symlink_to("x.csv")
    Path("here").symlink_to(".")
    for name in ["twin.csv", "link.csv", "here/x.csv", os.path.abspath("x.csv")]:
        refuses(windrow, [name], *SUM, "x.csv", "-o", name)
        refuses(windrow, ["x.csv"], *SUM, name, "-o", "x.csv")
    with open("x.csv", "rb", buffering=0) as rows:
        for names in [[], ["-"], ["/dev/stdin"]]:
            refuses(from_file(rows), ["x.csv"], *SUM, *names, "-o", "x.csv")
        rows.seek(2)
        refuses(from_file(rows), ["x.csv"], *KEEP, "-o", "x.csv")


@pytest.mark.parametrize("query", [SUM, KEEP, [*KEEP, "-o", "/dev/stdout", "--to", "csv"], SWEEP])
def test_standard_output_does_not_append_to_an_input(windrow, query):
    with open("x.csv", "a") as out:
        refuses(windrow, ["x.csv"], *query, "x.csv", stdout=out)


def test_a_whole_copy_may_replace_the_first_input(windrow):
    Path("more.csv").write_text("v\n3\n")
    windrow(*KEEP, "x.csv", "more.csv", "-o", "x.csv")
    assert Path("x.csv").read_text() == "v,v_sum\n1,1\n2,2\n3,3\n"
    with open("more.csv") as rows:
        from_file(rows)(*KEEP, "-o", "more.csv")
    assert Path("more.csv").read_text() == "v,v_sum\n3,3\n"


def test_ranks_spare_inputs_and_other_files(ranks):
    np.save("in.npy", np.arange(9000))
    Path("t.json").write_text("{}")
    refuses(ranks(2), ["in.npy"], *SUM, "in.npy", "-o", "in.npy")
    refuses(ranks(2), ["--stats", "x.csv"], *SUM, "in.npy", "--stats", "x.csv")
    refuses(ranks(2), ["--trace", "t.json"], *SUM, "in.npy", "--trace", "t.json")


def privileged(*command):
    """Skips the test unless a program can be started behind `command`."""
    if not shutil.which(command[0]) or subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip(f"needs the privilege for {command[0]}")
    return command


def unprivileged():
    """What to put before a command, so that permissions bind it even if we are root."""
    return () if os.geteuid() else privileged("setpriv", "--bounding-set=-all", "--inh-caps=-all")


def give_away(path):
    try:
        os.chown(path, 4321, 8765)
    except OSError:
        pytest.skip("needs the privilege to change an owner")


def replaces(runner, name, seen=None):
    """Checks a run that fails, and then one that succeeds. `seen` shows the file's content."""
    seen = Path(seen or name)
    before, old = contents(), seen.stat()
    runner.fails(1, ["oops"], *SUM, "-c", "v", "-o", name, stdin=ROWS + "oops\n3\n")
    assert contents() == before
    runner(*SUM, "x.csv", "-o", name)
    assert seen.read_text() == SUMMED
    assert contents().keys() == before.keys()
    new = seen.stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)


@pytest.fixture
def out(windrow):
    path = Path("folder/y.csv")
    path.parent.mkdir()
    path.write_text(OLD)
    path.chmod(0o640)
    yield path
    path.parent.chmod(0o755)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_every_name_sees_the_new_content(windrow, out, link):
    link(out, "link.csv")
    replaces(windrow, "link.csv", out)
    assert out.samefile("link.csv")


def test_the_owner_is_kept(windrow, out):
    give_away(out)
    out.chmod(0o2750)
    replaces(windrow, out)


@pytest.mark.parametrize("folder_mode", [0o777, 0o1777])
def test_a_file_that_is_not_ours(out, folder_mode):
    for path, mode in [(out, 0o666), (out.parent, folder_mode)]:
        give_away(path)
        path.chmod(mode)
    replaces(Windrow(*unprivileged(), BINARY), out)


def test_an_access_control_list_is_kept(windrow, out):
    entries = [(1, 6, -1), (2, 4, os.geteuid()), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(out, "system.posix_acl_access", listed)
    except OSError:
        pytest.skip("needs a file system with access control lists")
    replaces(windrow, out)
    assert os.getxattr(out, "system.posix_acl_access") == listed


def test_a_folder_that_cannot_be_written(out):
    out.parent.chmod(0o555)
    runner = Windrow(*unprivileged(), BINARY)
    replaces(runner, out)
    runner.fails(1, ["new.csv", "Permission"], *SUM, "x.csv", "-o", "folder/new.csv")


def test_a_file_that_cannot_be_written(out):
    out.chmod(0o444)
    Windrow(*unprivileged(), BINARY).fails(1, ["y.csv", "Permission"], *SUM, "x.csv", "-o", out)
    assert out.read_text() == OLD


def with_mounts(script):
    """A runner of `script`, in which mounts are private and "$@" is windrow's command line."""
    privileged("unshare", "-rm", "sh", "-c", "mount --bind x.csv x.csv")
    return Windrow("unshare", "-rm", "sh", "-ec", script, "sh", BINARY)


def test_a_bind_mounted_file(out):
    Path("mount.csv").touch()
    replaces(with_mounts(f'mount --bind {out} mount.csv; exec "$@"'), "mount.csv", out)


def test_a_disk_too_full_for_the_copy_leaves_the_old_content():
    Path("small").mkdir()
    script = """mount -t tmpfs -o size=1m none small; echo old >small/y; ln small/y small/twin
        "$@" || { cat small/y; ls -A small; exit 1; }"""
    args = ["generate", "--rows", 100_000, "--to", "bin", "-o", "small/y"]
    done = with_mounts(script).fails(1, ["small/y", "No space"], *args)
    assert done.stdout.split() == [b"old", b"twin", b"y"]


def test_an_interrupt_waits_for_the_copy(windrow, out):
    os.link(out, "twin.csv")
    trace = privileged("strace", "-qq", "-o", os.devnull, "-e", "inject=fallocate:signal=TERM")
    done = Windrow(*trace, BINARY).run(*SUM, "x.csv", "-o", out)
    assert done.returncode == -signal.SIGTERM
    assert out.read_text() == SUMMED


def test_the_file_is_synced_before_it_is_renamed_and_its_folder_after(out):
    trace = privileged("strace", "-y", "-o", "calls", "-e", "trace=fsync,/^rename")
    # LeakSanitizer cannot work under a tracer.
    Windrow(*trace, BINARY)(*SUM, "x.csv", "-o", out, env={"ASAN_OPTIONS": "detect_leaks=0"})
    order = r"fsync\(\d+<.*/folder/.*\nrename.*y\.csv.*\nfsync\(\d+<.*/folder>"
    assert re.search(order, Path("calls").read_text())


@pytest.mark.parametrize("target", ["/dev/stdout", "/proc/self/fd/1", "/dev/fd/{}"])
@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_link_to_a_descriptor_adds_to_its_log(windrow, target, mode):
    with open("log", mode + "b", buffering=0) as log:
        Path("link.csv").symlink_to(target.format(log.fileno()))
        log.write(b"before\n")
        windrow.bytes(*SUM, "x.csv", "-o", "link.csv", stdout=log, pass_fds=[log.fileno()])
        log.write(b"after\n")
    assert Path("log").read_text() == f"before\n{SUMMED}after\n"


@pytest.mark.parametrize("kind", ["csv", "npy"])
@pytest.mark.parametrize("folder_mode", [0o755, 0o555])
def test_ranks_write_into_a_file_that_has_two_names(windrow, ranks, out, kind, folder_mode):
    np.save("in.npy", np.arange(3 * 4096.0))
    os.link(out, "twin")
    out.parent.chmod(folder_mode)
    args = ["rolling", "in.npy", "-w", 9, "-a", "sum", "--partition-rows", 4096, "--to", kind]
    ranks(3, *unprivileged())(*args, "-o", out)
    assert Path("twin").read_bytes() == windrow.bytes(*args)
    assert os.listdir(out.parent) == [out.name]
