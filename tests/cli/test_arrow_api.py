"""The library's Arrow calls, with pyarrow on the other side."""

import ctypes
import datetime as dt
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY
from test_arrow import arrow, has_arrow, pa  # noqa: F401

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from binding import BUCKET, DEFAULT, ROLLING, WHOLE, Query, Windrow

SINK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


def struct():
    return (ctypes.c_int64 * 10)()  # room for either of Arrow's


def exported(thing):
    made = struct()
    thing._export_to_c(ctypes.addressof(made))
    return made


class Plan:
    def __init__(self, library, schema, aggregates, window=WHOLE, **members):
        self.call = library.call
        self.plan = ctypes.c_void_p()
        members = {k: v.encode() if isinstance(v, str) else v for k, v in members.items()}
        members = dict.fromkeys(("width", "step", "min_count", "ddof"), DEFAULT) | members
        query = Query(ctypes.sizeof(Query), aggregates.encode(), window, **members)
        self.call(
            "plan_create_arrow", ctypes.byref(self.plan), ctypes.byref(query), exported(schema)
        )
        described = struct()
        self.call("plan_result_schema", self.plan, described)
        self.schema = pa.Schema._import_from_c(ctypes.addressof(described))

    def table_of(self, batches):
        table = pa.Table.from_batches(batches, self.schema)
        table.validate(full=True)
        return table

    def compute(self, table):
        arrays = [exported(batch) for batch in table.to_batches()]
        pointers = (ctypes.c_void_p * len(arrays))(*map(ctypes.addressof, arrays))
        results = struct()
        self.call("compute_arrow", self.plan, pointers, ctypes.c_size_t(len(arrays)), results, None)
        return self.table_of(
            [pa.RecordBatch._import_from_c(ctypes.addressof(results), self.schema)]
        )

    def streamed(self, table):
        batches, stream = [], ctypes.c_void_p()

        @SINK
        def sink(_, first, results):
            in_order = first == sum(map(len, batches))
            batches.append(pa.RecordBatch._import_from_c(results, self.schema))
            return 0 if in_order else 1

        self.call("stream_create_arrow", ctypes.byref(stream), self.plan, sink, None, None)
        for batch in table.to_batches(777):
            self.call("stream_push_arrow", stream, exported(batch))
        self.call("stream_finish", stream)
        return self.table_of(batches)


@pytest.fixture
def library(arrow):  # noqa: F811
    path = Path(BINARY).parent / ".libs/libwindrow.so"
    if not path.exists():
        pytest.skip("needs the shared library")
    session = Windrow(str(path), "cpu")
    yield session
    session.close()


@pytest.fixture
def compute(library):
    def run(data, *query, **members):
        table = pa.table(data)
        return Plan(library, table.schema, *query, **members).compute(table)

    return run


def log(rows):
    rng = np.random.default_rng(5)
    words = np.array(["/", "", "/api/a", "/a/path/that/no/view/holds", "/é"], dtype=object)
    times = 1_932_000_000_000 + rng.integers(0, 90_000, rows).cumsum()

    def gaps():
        return rng.random(rows) < 0.1

    return pa.table(
        {
            "ts": pa.array(times, pa.timestamp("ms", "Europe/Berlin")),
            "path": pa.array(rng.choice(words, rows), pa.string_view(), gaps()),
            "user": pa.array(
                rng.integers(0, 50, rows).astype(str), mask=gaps()
            ).dictionary_encode(),
            "ms": pa.array(rng.normal(size=rows), mask=gaps()),
            "status": pa.array(rng.choice([200, 500], rows), pa.int16(), gaps()),
            "done": pa.array(times // 1000 + rng.integers(0, 9, rows), pa.timestamp("s"), gaps()),
        }
    )


@pytest.mark.parametrize(
    ("command", "aggregates", "members"),
    [
        ("reduce", "mean,count", {}),
        ("rolling", "mean,median", {"width": 3, "columns": "ms"}),
        ("reduce", "sum,max", {"by": "path,user"}),
        ("bucket", "mean", {"by": "user", "time": "ts", "every": "1d"}),
        ("rolling", "n=distinct(user); p=lag(path)", {"time": "ts", "duration": "5min"}),
        ("rolling", "z=(ms-mean(ms))/std(ms)", {"by": "path", "width": 9, "min_count": 2}),
        ("reduce", "h=mean(hour(done)); last=max(done)", {"tz": "Asia/Kolkata"}),
        (
            "bucket",
            "slow=max_by(user, done-ts); first=min(done); errors=mean(status>=500)",
            {"by": "path", "time": "ts", "every": "6h", "where": "starts_with(path, '/a')"},
        ),
    ],
)
def test_batches_and_streams_get_the_results_of_a_file(
    windrow, library, command, aggregates, members
):
    whole = log(140_000)
    with pa.ipc.new_file("in.arrow", whole.schema) as file:
        file.write_table(whole)
    flags = {"width": "-w", "duration": "-w", "min_count": "--min-count"}
    options = [word for k, v in members.items() for word in (flags.get(k, f"--{k}"), v)]
    windrow(command, "in.arrow", "-a", aggregates, *options, "-o", "out.arrow")
    expected = pa.ipc.open_file("out.arrow").read_all()

    table = pa.concat_tables([whole.slice(0, 3), whole.slice(3, 0), whole.slice(3)])
    window = {"reduce": WHOLE, "rolling": ROLLING, "bucket": BUCKET}[command]
    plan = Plan(library, table.schema, aggregates, window, **members)
    for found in (plan.compute(whole), plan.compute(table), plan.streamed(table)):
        assert found.column_names == expected.column_names[-found.num_columns :]
        for name in found.column_names:
            own = expected[name].cast(found[name].type)
            np.testing.assert_array_equal(found[name].is_null(), own.is_null(), name)
            np.testing.assert_array_equal(found[name].drop_null(), own.drop_null(), name)


def test_every_readable_format_keeps_its_values(compute):
    day, moment = dt.date(1969, 7, 20), dt.datetime(2031, 5, 14, 8, 30, 1)
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    cases = [(name, 100 if name[0] == "u" else -100, None) for name in integers] + [
        ("bool", True, 1),
        ("float32", 0.5, None),
        ("null", None, None),
        ("string", "é", None),
        ("large_string", "a", None),
        (pa.string_view(), "more than twelve bytes", None),
        (pa.decimal128(5, 2), Decimal("-1.1"), -1.1),
        (pa.decimal128(38, 20), Decimal("0.12345678901234567891"), 0.12345678901234567891),
        (pa.decimal128(18, 0), Decimal(10**17 + 1), 10**17 + 1),
        ("date32", day, dt.datetime(1969, 7, 20)),
        ("date64", day, dt.datetime(1969, 7, 20)),
        (pa.timestamp("s"), moment, None),
        (pa.timestamp("ns", "UTC"), moment.replace(tzinfo=dt.UTC), None),
        (pa.duration("ms"), dt.timedelta(seconds=2), 2000),
    ]
    for kind, given, expected in cases:
        column = pa.array([None] * 9 + [given, None], kind)
        for form in (column, pa.DictionaryArray.from_arrays(pa.array(range(11), "uint8"), column)):
            found = compute({"x": form[8:]}, "r = last(x)", ROLLING, width=1)
            assert found["r"].to_pylist() == [None, expected or given, None], kind


def test_a_table_without_rows_has_typed_results(compute):
    found = compute({"k": pa.array([], "string"), "x": pa.array([], "int8")}, "sum", by="k")
    assert (len(found), found.schema.types) == (0, [pa.large_string(), pa.int64()])


def test_durations_that_meet_count_one_unit(compute):
    columns = {"a": pa.array([2], pa.duration("s")), "b": pa.array([5], pa.duration("ms"))}
    assert compute(columns, "r = sum(a + b)")["r"].to_pylist() == [2005]


@pytest.mark.parametrize(
    ("aggregates", "members", "words"),
    [
        ("r = count(tags)", {}, "'tags' has the Arrow format '\\+l'"),
        ("r = sum(name)", {}, "this is text"),
        ("mean", {"columns": "name"}, "this is text"),
        ("count", {"by": "nmae"}, "did you mean 'name'"),
        ("count", {"time": "name"}, "timestamp or date"),
        ("count", {"time": "wall", "time_unit": "s"}, "unit of its own"),
        ("count", {"time": "x"}, "give its `time_unit`"),
        ("count", {"by": "id"}, "cast it to text"),
        ("r = max(wall - utc)", {}, "give `tz`"),
        ("count", {"time": "wall", "tz": "Europe/Berlin"}, "row 1 .* show twice"),
    ],
)
def test_mistakes_are_named(compute, aggregates, members, words):
    times = [dt.datetime(2031, 10, 26, hour, 30) for hour in (1, 2)]
    columns = {"x": [1, 2], "name": ["a", "b"], "tags": [[1], []], "wall": times}
    columns["id"] = [Decimal(10**19), Decimal(10**19 + 1)]
    columns["utc"] = pa.array(times, pa.timestamp("us", "UTC"))
    with pytest.raises(RuntimeError, match=words):
        compute(columns, aggregates, **members)
