"""The keywords of a query, and the members of the C API's structs that they become."""

import collections
import dataclasses
import datetime
import difflib
import functools
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from . import _core

Names = str | int | Sequence[str | int]
Texts = str | Sequence[str]
Length = int | float | str | datetime.timedelta | np.timedelta64
Widths = Length | Sequence[Length]

WHOLE, ROLLING, BUCKET = range(3)
DEFAULT = -1
LONE_NAME = "value"  # of a column that has none
DEVICES = ("auto", "cpu", "cuda", "all")


class Keywords(TypedDict, total=False):
    """The options of `rolling`, `bucket`, `reduce` and `Query`. None is each one's default.

    A duration is text such as "5min", "1d" or "1mo", or a timedelta.

    columns         the columns that a list of aggregates applies to; default: all numeric ones
    by              the keys. Each has a series of its own
    time            the column of times, or a pandas index's name. Rows may be in any order
    time_unit       "s", "ms", "us" or "ns", which times that are integers need
    tz              the zone of days and months; default: that of the times
    along           a numeric position in place of `time`; durations are then numbers
    at_by           the keys of the table `at`, if they differ from `by`
    at_time         likewise its time or position
    at_time_unit    and its unit

    center          a rolling window lies around its row
    forward         or starts at it
    closed          "right", "left", "both" or "neither", as in pandas
    step            a rolling window gives only every so many rows
    min_count       the values that a window needs; default: a rolling one's rows, else 1
    offset          a duration that shifts buckets
    fill            buckets without rows are listed too

    ddof            of variances; default: 1
    precise         sums and means are added with twice the precision

    expressions     computed input columns, as in "ret=log(price/lag(price))"
    definitions     named results, beside a list of aggregates
    then            results that are computed from results, as in "z=(v-v_mean)/v_std"
    where           what input rows must meet, as in "status>=500"
    having          what result rows must meet
    keep            rolling results of a table come after all its columns, not only keys and time

    lateness        a Stream's rows may be out of order by this duration
    drop_late       it leaves out later ones, and does not raise
    expire          a key without a row for longer than this duration begins anew

    device          for data in host memory: "cpu" (the default), "cuda", or "all" for both
    memory          the bytes that a query may hold; default: three quarters of the machine's
    partition_rows  the rows of a task
    """

    columns: Names | None
    by: Names | None
    time: str | int | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    tz: str | datetime.tzinfo | None
    along: str | int | None
    at_by: Names | None
    at_time: str | int | None
    at_time_unit: Literal["s", "ms", "us", "ns"] | None
    center: bool | None
    forward: bool | None
    closed: Literal["right", "left", "both", "neither"] | None
    step: int | None
    min_count: int | None
    offset: Length | None
    fill: bool | None
    ddof: int | None
    precise: bool | None
    expressions: Texts | None
    definitions: Texts | None
    then: Texts | None
    where: str | None
    having: str | None
    keep: bool | None
    lateness: Length | None
    drop_late: bool | None
    expire: Length | None
    device: Literal["auto", "cpu", "cuda", "all"] | None
    memory: int | None
    partition_rows: int | None


@dataclasses.dataclass(frozen=True)
class Spec:
    """A query whose keywords have been checked."""

    members: dict[str, str | int]  # of a windrow_query
    keys: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()  # the aggregates of a list
    keep: bool = False
    device: int = 0
    memory: int = DEFAULT
    partition_rows: int = DEFAULT
    joins: bool = False  # its keys meet those of another table

    @property
    def shape(self) -> int:
        return int(self.members["window"])

    @property
    def position(self) -> str | None:
        """The column of times or positions."""
        name = self.members.get("time", self.members.get("along"))
        return None if name is None else str(name)

    def with_members(self, **more: str | int) -> "Spec":
        return dataclasses.replace(self, members=self.members | more)

    def of_other_table(self) -> "Spec":
        """As if the table `at` were the input, and all its columns were kept."""
        members = {k: v for k, v in self.members.items() if k not in ("expressions", "where")}
        position = "along" if "along" in members else "time"
        for own, other in (("by", "at_by"), (position, "at_time"), ("time_unit", "at_time_unit")):
            if other in members:
                members[own] = members.pop(other)
        keys = _names(members["by"]) if "by" in members else ()
        return dataclasses.replace(self, members=members, keys=keys, keep=True)

    @property
    def given_keys(self) -> list[str]:
        """Those that no expression computes."""
        defined = re.findall(
            r"(?:^|;)\s*[`'\"]?(.*?)[`'\"]?\s*=", str(self.members.get("expressions"))
        )
        return [key for key in self.keys if key not in defined]

    @functools.cached_property
    def prefers_time(self) -> bool:
        """Whether it has an aggregate that counts rows only for lack of a time."""
        names = "integral|twmean|rate|interpolate"
        calls = (re.search(rf"\b({names})\s*\(", str(text)) for text in self.members.values())
        return any(calls) or not set(self.listed).isdisjoint(names.split("|"))

    def mentions(self, column: str, besides: str = "") -> bool:
        """Whether a member other than `besides` may name it."""
        word = re.compile(rf"(?<!\w){re.escape(column)}(?!\w)", re.IGNORECASE)
        texts = (
            own for key, own in self.members.items() if isinstance(own, str) and key != besides
        )
        return any(word.search(text.replace("\\,", ",")) for text in texts)

    def options(self, on_gpu: bool = False) -> _core.Options:
        """Unless asked, work stays where the data is."""
        device = self.device or (0 if on_gpu else DEVICES.index("cpu"))
        return _core.Options(device, self.memory, self.partition_rows)


def require_distinct(names: Iterable[str]) -> None:
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise ValueError(f"the results would have two columns named '{name}'; rename one")


def _wrong(keyword: str, value: object, wanted: str) -> TypeError:
    return TypeError(f"`{keyword}` must be {wanted}, not {type(value).__name__}")


def _text(keyword: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(keyword, value, "a str")
    return value


def _count(keyword: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _wrong(keyword, value, "an int")
    if int(value) < 0:
        raise ValueError(f"`{keyword}` cannot be negative")
    return min(operator.index(value), 2**63 - 1)


def _flag(keyword: str, value: object) -> int:
    if not isinstance(value, int | np.bool_):
        raise _wrong(keyword, value, "a bool")
    return int(bool(value))


def _choice(keyword: str, value: object, choices: Sequence[str]) -> int:
    if _text(keyword, value) not in choices:
        raise ValueError(f"`{keyword}` must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def _items(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _names(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(name.strip().replace("\\,", ",") for name in re.split(r"(?<!\\),", value))
    return tuple(map(str, _items(value)))


def _name(keyword: str, value: object) -> str:
    if getattr(value, "ndim", 0) > 0 or value == "":
        raise TypeError(f"`{keyword}` takes the name of a column")
    return str(value)


def _name_list(keyword: str, value: object) -> str:
    if type(value).__name__ == "Series" or "" in _names(value):
        raise TypeError(f"`{keyword}` takes the names of columns")
    return ",".join(name.replace(",", "\\,") for name in _names(value))


def _definitions(keyword: str, value: object) -> str:
    return ";".join(_text(keyword, item) for item in _items(value))


def _length(keyword: str, value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = getattr(value, "asm8", value)  # pandas' has nanoseconds too
    if isinstance(value, datetime.timedelta | np.timedelta64):
        exact = np.timedelta64(value)
        unit, ticks = np.datetime_data(exact.dtype)
        spelt = {"Y": "y", "M": "mo", "m": "min"}.get(unit, unit)
        return f"{ticks * int(exact.astype(np.int64))}{spelt}"
    if hasattr(value, "rule_code"):  # one of pandas' offsets
        return f"{value.n}{value.rule_code}"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="0")
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise _wrong(keyword, value, "a number, a duration or a timedelta")
    return str(value)


_MEMBERS: dict[str, Callable[[str, object], str | int]] = {
    **dict.fromkeys(("columns", "by", "at_by"), _name_list),
    **dict.fromkeys(("time", "along", "at_time"), _name),
    "tz": lambda keyword, zone: (
        str(zone) if isinstance(zone, datetime.tzinfo) else _text(keyword, zone)
    ),
    **dict.fromkeys(("time_unit", "at_time_unit", "where", "having"), _text),
    **dict.fromkeys(("step", "min_count", "ddof"), _count),
    **dict.fromkeys(("offset", "lateness", "expire"), _length),
    **dict.fromkeys(("fill", "precise", "drop_late"), _flag),
    **dict.fromkeys(("expressions", "definitions", "then"), _definitions),
    "closed": lambda keyword, side: (
        1 + _choice(keyword, side, ("left", "both", "neither", "right"))
    ),
}

# What users of other libraries will try.
_ELSEWHERE = {
    "min_periods": "min_count",
    "min_samples": "min_count",
    "on": "time",
    "stride": "step",
}


def _check_known(keywords: Mapping[str, object]) -> None:
    for keyword in keywords.keys() - Keywords.__annotations__.keys():
        if keyword == "at":
            raise TypeError("`at` is data: pass it to `rolling`, or with the input to a Query")
        near = _ELSEWHERE.get(keyword) or next(
            iter(difflib.get_close_matches(keyword, Keywords.__annotations__)), None
        )
        hint = f"did you mean `{near}`?" if near else "see help(windrow.Keywords)"
        raise TypeError(f"there is no keyword `{keyword}`; {hint}")


def _window(shape: int, lengths: Mapping[str, object], along: bool) -> dict[str, str | int]:
    members: dict[str, str | int] = {"window": shape}
    for keyword, value in lengths.items():
        if shape == ROLLING:
            members["widths"] = ",".join(_length(keyword, item) for item in _items(value))
            continue
        text = _length(keyword, value)
        of_rows, of_time = {"window": ("width", "duration"), "every": ("step", "every")}.get(
            keyword, ("", keyword)
        )
        if keyword == "window" and text == "all":
            members[of_rows] = 2**63 - 1
        elif of_rows and not along and re.fullmatch(r"-?\d+", text):
            members[of_rows] = _count(keyword, int(text))
        else:
            members[of_time] = text
    return members


def spec_of(
    shape: int, aggregates: Texts, lengths: Mapping[str, object], keywords: Mapping[str, object]
) -> Spec:
    """`lengths` has the `window`, and a bucket's `every` and `gap`."""
    _check_known(keywords)
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    members = _window(shape, {k: v for k, v in lengths.items() if v is not None}, "along" in given)
    members |= {k: _MEMBERS[k](k, value) for k, value in given.items() if k in _MEMBERS}
    for keyword in ("by", "at_by", "expressions", "definitions", "then"):
        if members.get(keyword) == "":
            del members[keyword]

    if isinstance(aggregates, Mapping):
        raise TypeError("`aggregates` cannot be a dict; write definitions, as in 'total=sum(v)'")
    texts = [_text("aggregates", item) for item in _items(aggregates)]
    listed = tuple(name for text in texts if "=" not in text for name in _names(text))
    defined = [text for text in texts if "=" in text]
    if listed or not defined:
        members["aggregates"] = ",".join(listed)
    if defined:
        members["definitions"] = ";".join([*defined, str(members.get("definitions", ""))]).rstrip(
            ";"
        )

    center, forward, keep = (_flag(k, given.get(k, False)) for k in ("center", "forward", "keep"))
    if center and forward:
        raise ValueError("a window cannot have both `center` and `forward`")
    if shape != ROLLING and (keep or "step" in given):
        raise ValueError("`keep` and `step` are for rolling windows")
    members["anchor"] = center + 2 * forward
    memory, partition_rows = (
        _count(k, given[k]) if k in given else DEFAULT for k in ("memory", "partition_rows")
    )
    return Spec(
        members,
        _names(given["by"]) if "by" in members else (),
        listed,
        bool(keep),
        _choice("device", given.get("device", "auto"), DEVICES),
        memory,
        partition_rows,
    )
