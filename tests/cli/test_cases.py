"""The worked examples in cases/: an input, arguments, and the columns or the error to expect."""

import json
import re
from pathlib import Path

import pytest

CASES = [
    pytest.param(case, id=f"{path.stem}-{case['name']}")
    for path in sorted(Path(__file__).parent.glob("cases/*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


def expected(text):
    """Integers and words must match as they are, and other numbers to nine digits."""
    if re.fullmatch(r"-?\d+\.\d*(e[-+]?\d+)?|-?\d+e[-+]?\d+", text):
        return float, pytest.approx(float(text), rel=1e-9, abs=0)
    return str, text


@pytest.mark.parametrize("case", CASES)
def test_case(windrow, case):
    files = case.get("files", {}) | ({"input.csv": case["input"]} if "input" in case else {})
    files = {Path(name): text.encode(case.get("encoding", "utf-8")) for name, text in files.items()}
    for path, content in files.items():
        path.write_bytes(content)
    args = [case["args"][0], *["input.csv"] * ("input" in case), *case["args"][1:]]
    if "error" in case or "may_refuse" in case:
        done = windrow.run(*args)
        assert done.returncode in (1, 2)
        for word in case.get("error") or [case["may_refuse"]]:
            assert word in done.stderr
        assert {path: path.read_bytes() for path in files} == files
        return
    table = windrow.table(*args)
    for name, values in case["expect"].items():
        assert len(table[name]) == case.get("rows", len(values))
        for row, text in zip(case.get("at", range(len(values))), values, strict=True):
            convert, want = expected(text)
            assert text == "*" or convert(table[name][row]) == want, f"{name}, row {row}"
