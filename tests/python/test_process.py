"""The package as a guest in the interpreter."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import windrow as wr
from numpy.testing import assert_array_equal

# Each takes hours, and little memory.
ENDLESS = {
    "panel": "wr.reduce(np.broadcast_to(np.random.rand(30_000), (10**7, 30_000)), 'median')",
    "long series": "wr.reduce(np.broadcast_to(np.random.rand(10**7), (10**6, 10**7)), 'kurt')",
    "stages": "wr.reduce(np.broadcast_to(np.random.rand(10**6), (10**6, 10**6)), 'mad')",
}


def test_the_runtime_starts_when_it_is_needed_and_then_sleeps(output_of):
    code = """
        import os, time
        threads = lambda: len(os.listdir("/proc/self/task"))
        before = threads()
        import windrow as wr
        wr.rolling(np.ones(1000), "mean", 9)
        print(threads() == before)
        stream = wr.Stream(wr.Query.rolling("mean", 9))
        stream.push(wr.rolling(np.ones(10**6), "mean", 9))
        print(threads() > before)
        time.sleep(0.3)
        start = time.process_time()
        time.sleep(0.5)
        print(time.process_time() - start < 0.02)
        """
    assert output_of(code, "import numpy as np").split() == ["True"] * 3


def test_threads_share_a_query(random):
    query = wr.Query.rolling("std,median", 20, by="k")
    tables = [{"k": random.integers(0, 9, n), "v": random.normal(size=n)} for n in (50, 90_000) * 8]
    with ThreadPoolExecutor(6) as pool:
        for table, found in zip(tables, pool.map(query, tables), strict=True):
            for name, expected in query(table).items():
                assert_array_equal(found[name], expected)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_of_multiprocessing(output_of, method):
    code = f"""
        import multiprocessing, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        total = wr.Query.reduce("sum")
        def fork_children():
            with multiprocessing.get_context({method!r}).Pool(2, maxtasksperchild=1) as pool:
                print(*pool.map(total, [np.ones(10**6)] * 4))
        if __name__ == "__main__":
            forking = threading.Thread(target=fork_children)
            forking.start()
            while forking.is_alive():
                assert total(np.ones(3 * 10**6)) == 3e6
        """
    assert output_of(code).split() == ["1000000.0"] * 4


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_ends_a_call_which_lets_other_threads_run(script, call):
    code = f"""
        import threading
        threading.Timer(0.5, lambda: print("running", flush=True)).start()
        try:
            {ENDLESS[call]}
        except KeyboardInterrupt:
            print(wr.reduce(np.ones(10**6), "sum"))
        """
    process = script(code, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("1000000.0\n", "")


def test_a_call_may_be_interrupted_at_any_moment(output_of):
    code = """
        import polars as pl, signal, time
        def interrupt(*_):
            raise TimeoutError
        signal.signal(signal.SIGALRM, interrupt)
        random, rows = np.random.default_rng(3), 400_000
        table = pl.DataFrame({"k": random.integers(0, 9999, rows).astype(str),
            "t": random.integers(0, 10**6, rows), "v": random.normal(size=rows)})
        timed = {"by": "k", "time": "t", "time_unit": "s", "partition_rows": 8192}
        for query in (wr.Query.rolling("a=mad(v-mean(v))", "1d", lateness="99d", **timed),
                      wr.Query.bucket("median", "1h", lateness="99d", **timed)):
            for run in (query, lambda own: pl.concat(wr.Stream(query).run([own]))):
                start = time.perf_counter()
                expected = run(table)
                seconds = time.perf_counter() - start
                for share in np.linspace(0.02, 0.9, 8):
                    try:
                        signal.setitimer(signal.ITIMER_REAL, seconds * share)
                        run(table)
                        signal.setitimer(signal.ITIMER_REAL, 0)
                    except TimeoutError:
                        pass
                print(run(table).equals(expected))
        """
    assert output_of(code).split() == ["True"] * 4


def test_the_interpreter_exits_during_calls_and_streams(output_of):
    code = f"""
        import threading, time
        def small():
            while True:
                wr.rolling(np.ones(99), "mean", 3)
        for work in (small, lambda: {ENDLESS["panel"]}):
            threading.Thread(target=work, daemon=True).start()
        stream = wr.Stream(wr.Query.rolling("mean", 9))
        stream.push(np.ones(99))
        time.sleep(0.3)
        """
    last = "import atexit; atexit.register(lambda: print(wr.reduce(np.ones(10**6), 'sum')))"
    assert output_of(code, f"{last}; import numpy as np, windrow as wr") == "1000000.0"
