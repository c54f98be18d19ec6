"""A pytest plugin that has windrow compute the windows of pandas' own tests.

pandas still checks the arguments and builds the frames. Calls that windrow has no counterpart for
stay with pandas, and a test that made no other is reported as skipped.
"""

import functools
import inspect
import numbers
import re

import numpy as np
import pandas as pd
import pytest
import windrow as wr
from pandas.core.window import rolling

SAME = ("sum", "mean", "min", "max", "median", "skew", "kurt", "first", "last", "var", "std")
# docs/python.md explains these.
DIFFERENT = {
    r"test_variable_window_nonunique\[\w+-(right|both)|test_rolling_on_multi_index_level": (
        "a window has all rows of its own time"
    ),
    r"test_rolling_quantile_interpolation_options\[data1-linear-0.1]": "the last bit of a quantile",
}
routed = 0


def aggregate_for(method, arguments):
    if method == "quantile" and arguments["interpolation"] == "linear":
        q = arguments["q"]
        return f"p{q * 100:.7f}" if isinstance(q, numbers.Real) and 0 <= q <= 1 else None
    if method == "rank":
        usual = arguments["method"] == "average" and arguments["ascending"] and not arguments["pct"]
        return "rank" if usual else None
    # pandas' count is a sum of flags by then.
    return method if method in SAME else {"count": "sum", "nunique": "distinct"}.get(method)


def query_for(window, aggregate, ddof):
    """Returns a function of the values and `min_periods`, if windrow has such a window."""
    keywords = {"center": window.center, "closed": window.closed, "step": window.step, "ddof": ddof}
    table = {}
    if window.obj.empty:
        return None
    if isinstance(window, rolling.BaseWindowGroupBy):
        order = np.concatenate([*window._grouper.indices.values(), np.empty(0, int)])
        table["key"], keywords["by"] = window._grouper.ids[order], "key"
    else:
        order = slice(None)
    if isinstance(window, pd.api.typing.Expanding):
        width = "all"
    elif window._win_freq_i8 is None:
        width = window.window
        if not isinstance(width, numbers.Integral) or width == 0:
            return None
    else:
        table["t"] = window._index_array[order]
        keywords |= {"time": "t", "time_unit": "ns"}
        width = f"{int(window._win_freq_i8)}ns"
        if (np.diff(table["t"]) < 0).any() and "key" not in table:
            table["t"] = -table["t"]  # pandas runs along the rows

    def compute(values, _starts, _ends, min_periods):
        global routed
        routed += 1
        found = wr.rolling(
            table | {"v": values}, aggregate, width, min_count=min_periods, **keywords
        )
        return found.popitem()[1].astype(float)

    return compute


def route(method):
    original = getattr(rolling.RollingAndExpandingMixin, method)

    @functools.wraps(original)
    def routing(self, *args, **kwargs):
        bound = inspect.signature(original).bind(self, *args, **kwargs)
        bound.apply_defaults()
        aggregate = aggregate_for(method, bound.arguments)
        compute = aggregate and query_for(self, aggregate, bound.arguments.get("ddof"))
        if compute and self.method == "single":
            apply = self._apply
            self._apply = lambda _theirs, **more: apply(compute, **more)
        try:
            return original(self, *args, **kwargs)
        finally:
            vars(self).pop("_apply", None)

    setattr(rolling.RollingAndExpandingMixin, method, routing)


def pytest_configure():
    for method in (*SAME, "count", "nunique", "quantile", "rank"):
        route(method)


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in DIFFERENT.items():
            if re.match(pattern, item.name):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    before = routed
    yield
    if routed == before:
        pytest.skip("made no call to windrow")
