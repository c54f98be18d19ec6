"""What the usual input is spared: general code for floats and times, and first passes."""

from pathlib import Path

import numpy as np
import pytest

COPY = ["-w", 1, "-a", "first"]


def test_floats_print_as_in_python(windrow):
    random = np.random.default_rng(3)
    count = 30_000
    exponents = random.integers(-70, 6, count)
    significands = random.integers(2**52, 2**53, count)
    dropped = random.integers(0, 53, count)
    values = np.concatenate(
        [
            np.ldexp(significands, exponents),
            np.ldexp(significands >> dropped << dropped, exponents),  # ties, and powers of two
            (significands >> dropped) / 10.0 ** random.integers(0, 20, count),
            10.0 ** np.arange(-6, 18),
        ]
    )
    values = np.concatenate([values, -np.nextafter(values, 0), np.nextafter(values, np.inf)])
    np.save("in.npy", values)
    got = windrow("rolling", "in.npy", *COPY).split()[1:]
    assert got == [repr(value).removesuffix(".0") for value in values.tolist()]


@pytest.mark.parametrize(("zone", "minutes"), [("", 0), ("Z", 0), ("-03:30", -210)])
def test_iso_times_are_those_of_numpy(windrow, zone, minutes):
    random = np.random.default_rng(4)
    days = random.choice([-25_509, -1, 0, 11_016, 11_017, 50_000], 300).repeat(10)
    times = (days * 86_400 * 10**9 + random.integers(86_400 * 10**9, size=3000)).astype("M8[ns]")
    lengths = random.choice([19, 21, 23, 26, 29], len(times))
    cells = [str(time)[:length] for time, length in zip(times, lengths, strict=True)]
    Path("in.csv").write_text("t,v\n" + "".join(f"{cell}{zone},1\n" for cell in cells))
    windrow("rolling", "in.csv", "--time", "t", *COPY, "-o", "out.npy")
    want = np.array(cells, "M8[ns]") - np.timedelta64(minutes, "m")
    np.testing.assert_array_equal(np.load("out.npy")["t"], want)


@pytest.mark.parametrize(
    "cell",
    ["2031-02-29T08:00:00", "2031-02-2:T08:00:00", "2031-02-28T08;00:00", "2031-02-28T08:0/:00"],
)
def test_a_bad_time_among_good_ones(windrow, cell):
    rows = "t,v\n" + "2031-02-28T08:00:00,1\n" * 1500 + f"{cell},1\n"
    windrow.fails(1, ["line 1502", cell], "reduce", "--time", "t", "-a", "sum", stdin=rows)


@pytest.mark.parametrize(
    ("value", "last", "to"),
    [
        (7, "5,7", "csv"),  # a late row
        (7, "5,7", "npy"),
        (7, "999999,0.5", "npy"),
        (7, "999999,18446744073709551615", "csv"),
        (2**62, "999999,0.5", "csv"),  # sums that overflow only as integers
    ],
)
def test_a_draft_starts_over_after_a_surprise(windrow, value, last, to):
    rows = "".join(f"{t},{value},note\n" for t in range(100_000))
    Path("in.csv").write_text(f"t,v,w\n{rows}{last},note\n")
    aggregate = "sum" if value > 7 else "max"
    args = ["rolling", "in.csv", "--time", "t", "--time-unit", "s", "-w", "3s", "-a", aggregate]
    args += ["--late", "drop", "--memory", "16M", "--to", to]
    drafted, streamed = windrow.run(*args, "-o", "out"), windrow.run(*args)
    assert (drafted.returncode, drafted.stderr) == (0, streamed.stderr)
    assert Path("out").read_bytes() == streamed.stdout
