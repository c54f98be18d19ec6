"""PyTorch's and CuPy's arrays. What needs a library or a GPU that is not there is skipped."""

import numpy as np
import pytest
import windrow as wr
from numpy.testing import assert_array_equal


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch


@pytest.fixture(params=["torch-cpu", "torch-cuda", "cupy"])
def moved(request):
    """Two functions: from NumPy to the library, and back."""
    name, _, device = request.param.partition("-")
    if name == "cupy":
        cupy = pytest.importorskip("cupy")
        if not cupy.is_available():
            pytest.skip("needs a GPU")
        return cupy.asarray, cupy.asnumpy
    torch = torch_on(device)
    return lambda array: torch.from_numpy(array).to(device), lambda tensor: tensor.cpu().numpy()


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i2", "?"])
@pytest.mark.parametrize("shape", [(0,), (300_000,), (7, 900), (3, 50, 4)])
def test_results_stay_in_the_library_and_on_the_device(random, moved, dtype, shape):
    there, back = moved
    array = (random.normal(size=shape) * 99).astype(dtype)
    given = there(array)
    for axis in range(array.ndim):
        for query in (
            wr.Query.rolling("sum,std,median", 3),
            wr.Query.rolling("a=mean(value - lag(value)) over 2; b=max(value) over all"),
            wr.Query.bucket("count,max", 2),
            wr.Query.reduce("mean,min"),
        ):
            expected = query(array, axis=axis)
            for name, result in query(given, axis=axis).items():
                assert (type(result), result.device) == (type(given), given.device)
                assert_array_equal(back(result), expected[name], strict=True)


def test_a_dict_of_them_has_keys_and_times(random, moved):
    there, back = moved
    table = {
        "t": np.cumsum(random.integers(0, 9, 200_000)),
        "k": random.integers(0, 500, 200_000),
        "v": random.normal(size=200_000),
    }
    roles = {"time": "t", "time_unit": "s", "by": "k"}
    for query in (wr.Query.rolling("mean", "1h", **roles), wr.Query.bucket("sum", "1d", **roles)):
        found = query({name: there(column) for name, column in table.items()})
        for name, expected in query(table).items():
            assert_array_equal(back(found[name]), expected, strict=True)


def test_windows_lie_at_the_times_of_another_dict(random, moved):
    there, back = moved
    quotes, trades = (
        {
            "t": random.integers(0, 10**6, rows),
            "k": random.integers(0, 500, rows),
            "v": random.normal(size=rows),
        }
        for rows in (200_000, 70_000)
    )
    query = wr.Query.rolling("d=v-mean(v); m=median(v)", "1d", time="t", time_unit="s", by="k")
    given, at = ({name: there(column) for name, column in own.items()} for own in (quotes, trades))
    found = query(given, at=at)
    for name, expected in query(quotes, at=trades).items():
        assert_array_equal(back(found[name]), expected, strict=True)


def test_work_on_the_callers_stream_comes_first():
    torch = torch_on("cuda")
    wr.reduce(torch.ones(9, device="cuda"), "sum")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros(1 << 26, device="cuda")
        for _ in range(200):
            tensor += 1
        assert wr.reduce(tensor, "min").item() == 200


def test_a_first_start_leaves_the_gpus_memory_alone(output_of, tmp_path, monkeypatch):
    torch_on("cuda")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    code = """
        import torch
        tensor = torch.ones(1 << 20, device="cuda")
        print(wr.reduce(np.ones(1 << 20), "sum"), wr.reduce(tensor, "sum").item())
        print(tensor.sum().item())
        """
    assert output_of(code).split() == ["1048576.0"] * 3


def test_a_table_goes_by_the_host_if_pytorch_has_filled_the_gpu(output_of):
    torch_on("cuda")
    code = """
        import torch
        rows = torch.arange(1 << 24, device="cuda")
        table = {"k": rows % 1000, "v": rows.double()}
        wr.reduce(rows[:9], "sum")
        room = torch.cuda.mem_get_info()[0] - (400 << 20)
        filling = torch.empty(room, dtype=torch.uint8, device="cuda")
        sums = wr.rolling(table, "sum", 2, by="k")["v_sum"]
        print(sums.is_cuda, sums[-1].item() == 2 * len(rows) - 1002)
        """
    assert output_of(code) == "True True"


@pytest.mark.parametrize("imports", ["import torch, windrow", "import windrow, torch"])
def test_beside_pytorch_in_either_order(output_of, imports):
    torch_on("cpu")
    code = """
        threads = torch.get_num_threads()
        for _ in range(2):
            square = torch.ones(600, 600) @ torch.ones(600, 600)
            print(windrow.reduce(square.ravel(), "mean").item(), torch.get_num_threads() == threads)
        """
    assert output_of(code, imports).split() == ["600.0", "True"] * 2


def test_tensors_that_cannot_be_taken():
    torch = torch_on("cpu")
    with pytest.raises(ValueError, match="detach"):
        wr.reduce(torch.ones(3, requires_grad=True), "sum")
    for tensor in (torch.ones(3).to_sparse(), torch.ones(3, device="meta"), torch.ones(3) * 1j):
        with pytest.raises(TypeError):
            wr.reduce(tensor, "sum")
    assert wr.reduce(torch.ones(3, dtype=torch.bfloat16), "sum").item() == 3
