import inspect
import subprocess
import sys
from pathlib import Path

import bottleneck
import numpy as np
import pytest
import windrow.bottleneck as ours
from numpy.testing import assert_allclose, assert_array_equal


def test_bottlenecks_own_tests_pass_with_ours_in_their_place(tmp_path):
    tests = Path(bottleneck.__file__).parent / "tests"
    code = """if True:
        import sys, bottleneck, pytest, windrow.bottleneck as ours
        vars(bottleneck).update({name: getattr(ours, name) for name in ours.__all__})
        listed = bottleneck.get_functions("move")
        assert {own.__module__ for own in listed} == {"windrow.bottleneck"} and len(listed) == 10
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", "move", *sys.argv[1:]]))
        """
    files = [tests / f"{name}_test.py" for name in ("move", "input_modification", "list_input")]
    subprocess.run([sys.executable, "-c", code, *files], cwd=tmp_path, check=True)


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords).dtype
    except (TypeError, ValueError) as error:
        return type(error), str(error)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_signatures_types_and_errors_are_bottlenecks(name):
    mine, theirs = getattr(ours, name), getattr(bottleneck, name)
    assert [(own.name, own.default) for own in inspect.signature(mine).parameters.values()] == [
        (own.name, own.default)
        for own in inspect.signature(getattr(bottleneck.slow, name)).parameters.values()
    ]
    for dtype in [*"?bBiIlLefdg", ">f4", ">i4"]:
        assert outcome(mine, np.ones(4, dtype), 2) == outcome(theirs, np.ones(4, dtype), 2)
    array = np.ones((2, 3))
    for arguments in [
        (array, 0),
        (array, 4),
        (array, 2.0),
        (array, "2"),
        (array, 2, 3),
        (array, 2, 0),
        (array, 2, 1.0),
        (array, 2, [1]),
        (array, 2, 1, 2),
        (array, 2, 1, None),
        (np.ones(0), 1),
        (np.ones((0, 3)), 2),
        (1.0, 1),
    ]:
        assert outcome(mine, *arguments) == outcome(theirs, *arguments), arguments


@pytest.mark.parametrize("name", ours.__all__)
@pytest.mark.parametrize("shape", [(300_000,), (700, 300)])
def test_large_arrays_with_ties_and_gaps(random, name, shape):
    array = random.integers(0, 30, shape).astype(float)
    array[random.random(shape) < 0.2] = np.nan
    found, expected = (getattr(own, name)(array, 25, 18, 0) for own in (ours, bottleneck))
    assert_allclose(found, expected, rtol=1e-7, atol=1e-12)


def test_a_spike_is_gone_once_it_has_left():
    for spike in (1e30, np.inf):
        array = np.array([spike, 1, 2, 3], np.float32)
        assert_array_equal(ours.move_mean(array, 2)[2:], [1.5, 2.5])
        assert_array_equal(ours.move_std(array, 2)[2:], [0.5, 0.5])
