"""The few things that windrow asks of NumPy, CuPy and PyTorch. It imports only NumPy."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

# The values of windrow_type, from 1.
TYPES = ("int32", "uint32", "int64", "uint64", "float32", "float64")
_LEGACY_STREAM = 1  # in DLPack's numbering


class NumPy:
    on_gpu = False

    def __init__(self, module: ModuleType = np) -> None:
        self.module = module

    def adopt(self, data: object) -> Any:
        if not isinstance(data, np.ndarray) and hasattr(data, "__dlpack_device__"):
            if data.__dlpack_device__()[0] != 1:
                raise TypeError("an array on a GPU must be CuPy's or PyTorch's; use from_dlpack")
            if not hasattr(data, "__array__"):
                return np.from_dlpack(data)  # type: ignore[arg-type]
        return np.asarray(data)

    def type_for(self, array: Any) -> str | None:
        """That which holds its values, if they are real numbers."""
        kind, bits = array.dtype.kind, 32 if array.dtype.itemsize <= 4 else 64
        family = {"b": "int", "i": "int", "u": "uint", "f": "float"}.get(kind)
        return family and f"{family}{bits}"

    def astype(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype, copy=False)

    def empty(self, shape: tuple[int, ...], dtype: str, beside: Any) -> Any:
        return np.empty(shape, dtype)

    def copy(self, array: Any) -> Any:
        return array.copy()

    def from_numpy(self, array: Any) -> Any:
        return array

    def export(self, array: Any) -> object:
        """A buffer or a DLPack capsule. On a GPU, the legacy stream then waits for the array."""
        return array


class CuPy(NumPy):
    on_gpu = True

    def adopt(self, data: object) -> Any:
        return data

    def astype(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype, copy=False)

    def empty(self, shape: tuple[int, ...], dtype: str, beside: Any) -> Any:
        with beside.device:
            return self.module.empty(shape, dtype)

    def export(self, array: Any) -> object:
        with array.device:
            return self.module.ascontiguousarray(array).__dlpack__(stream=_LEGACY_STREAM)


class PyTorch(NumPy):
    def __init__(self, module: ModuleType, on_gpu: bool) -> None:
        super().__init__(module)
        self.on_gpu = on_gpu

    def adopt(self, data: Any) -> Any:
        if data.device.type not in ("cpu", "cuda") or data.layout != self.module.strided:
            raise TypeError("a tensor must be dense, and in host memory or on a CUDA GPU")
        if data.requires_grad:
            raise ValueError("windrow computes no gradients; pass the tensor's detach()")
        return data.resolve_neg()

    def type_for(self, array: Any) -> str | None:
        name = str(array.dtype).removeprefix("torch.")
        if array.is_complex() or array.is_quantized:
            return None
        # It has few operations on unsigned results.
        return name if name in TYPES else "float32" if array.is_floating_point() else "int32"

    def astype(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.module, dtype))

    def empty(self, shape: tuple[int, ...], dtype: str, beside: Any) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=beside.device)

    def copy(self, array: Any) -> Any:
        return array.clone()

    def from_numpy(self, array: Any) -> Any:
        return self.module.from_numpy(array)

    def export(self, array: Any) -> object:
        if not self.on_gpu:
            return array.__dlpack__()
        with self.module.cuda.device(array.device):
            return array.contiguous().__dlpack__(stream=_LEGACY_STREAM)


def library_of(data: Any) -> NumPy:
    if (cupy := sys.modules.get("cupy")) and isinstance(data, cupy.ndarray):
        return CuPy(cupy)
    if (torch := sys.modules.get("torch")) and isinstance(data, torch.Tensor):
        return PyTorch(torch, data.is_cuda)
    return NumPy()
