"""The manual agrees with --help, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    *["", "reduce", "rolling", "bucket", "generate", "info", "bench", "bench reduce"],
    *["sweep reduce", "sweep rolling", "sweep bucket"],
]
# Of mpirun, Slurm, pkg-config, GoogleTest, nvcc and configure.
FOREIGN = re.compile(
    r"--(bind-to|nodes|ntasks.*|exclusive|gpus-per-node|cflags|libs|gtest.*|fmad|(with|without|enable|disable)-.*)"
)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def test_help_and_manual_name_the_same_options(windrow):
    helped = options_in("".join(windrow(*command.split(), "--help") for command in COMMANDS))
    written = options_in("".join(page.read_text() for page in PAGES))
    scripts = [ROOT / "bench/run", ROOT / "scripts/build-starpu", *ROOT.glob("bench/*.py")]
    of_scripts = options_in("".join(script.read_text() for script in scripts))
    assert helped - written == set()
    assert {name for name in written - helped - of_scripts if not FOREIGN.fullmatch(name)} == set()


def test_the_manual_defines_every_aggregate(windrow):
    listed = re.search(r"Any of (.*)", windrow("reduce", "--help"))[1].split(", ")
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/aggregates.md").read_text(), re.MULTILINE)
    defined = set(re.findall(r"`(\w+)", " ".join(rows)))
    assert {name.split(":")[0] for name in listed} - defined == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_hides_from_run_docs(page):
    prose = re.sub(r"```\w+\n.*?```", "", page.read_text(), flags=re.DOTALL)
    assert not re.search(r"^```|\n\n    \S", prose, re.MULTILINE)
