"""The few things that windrow asks of pandas, Polars and PyArrow. It imports none unasked."""

import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._keywords import LONE_NAME, Spec


def _pyarrow() -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this table needs PyArrow: pip install pyarrow") from error


class TableLibrary(ABC):
    """A frame is the library's own table. Its rows are `len(frame)`."""

    has_index = False

    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def adopt(self, data: Any) -> Any:
        """A frame."""

    def like(self, frame: Any, data: Any) -> Any:
        """Results as the kind of object that `data` is, if they can be."""
        return frame

    @abstractmethod
    def names(self, frame: Any) -> list[str]: ...

    def own_time(self, frame: Any) -> str | None:
        """The time that a frame has without being asked."""
        return None

    def export(self, frame: Any, spec: Spec) -> object:
        """Something with `__arrow_c_stream__`."""
        return frame

    @abstractmethod
    def wrap(self, results: _core.ResultTable) -> Any:
        """A frame."""

    @abstractmethod
    def key_like(self, results: Any, name: str, frame: Any) -> Any:
        """`results`, whose key of that name has the type that it has in `frame`."""

    @abstractmethod
    def select(self, frame: Any, names: Sequence[str]) -> Any: ...

    def cut(self, frame: Any, start: int, stop: int) -> Any:
        return frame[start:stop]

    @abstractmethod
    def take(self, frame: Any, rows: Any) -> Any: ...

    @abstractmethod
    def stack(self, frames: Sequence[Any]) -> Any: ...

    @abstractmethod
    def beside(self, front: Any, results: Any) -> Any: ...


class PyArrow(TableLibrary):
    def adopt(self, data: Any) -> Any:
        if isinstance(data, self.module.Array | self.module.ChunkedArray):
            return self.module.table({LONE_NAME: data})
        return data if isinstance(data, self.module.Table) else self.module.table(data)

    def like(self, frame: Any, data: Any) -> Any:
        if isinstance(data, self.module.RecordBatch):
            columns = [column.combine_chunks() for column in frame.columns]
            return self.module.record_batch(columns, schema=frame.schema)
        if frame.num_columns == 1 and isinstance(data, self.module.Array):
            return frame[0].combine_chunks()
        lone = frame.num_columns == 1 and isinstance(data, self.module.ChunkedArray)
        return frame[0] if lone else frame

    def names(self, frame: Any) -> list[str]:
        return list(frame.column_names)

    def wrap(self, results: _core.ResultTable) -> Any:
        return self.module.table(results)

    def key_like(self, results: Any, name: str, frame: Any) -> Any:
        types, own = self.module.types, frame[name].type
        own = own.value_type if types.is_dictionary(own) else own
        if types.is_temporal(own) or types.is_decimal(own) or types.is_null(own):
            return results
        return results.set_column(self.names(results).index(name), name, results[name].cast(own))

    def select(self, frame: Any, names: Sequence[str]) -> Any:
        return frame.select(names)

    def take(self, frame: Any, rows: Any) -> Any:
        return frame.take(rows)

    def stack(self, frames: Sequence[Any]) -> Any:
        return self.module.concat_tables(frames, promote_options="permissive")

    def beside(self, front: Any, results: Any) -> Any:
        names = [*front.column_names, *results.column_names]
        return self.module.table([*front.columns, *results.columns], names=names)


class Polars(TableLibrary):
    def adopt(self, data: Any) -> Any:
        if isinstance(data, self.module.LazyFrame):
            raise TypeError("a LazyFrame has no rows yet; pass its collect(), or use a Stream")
        return data.to_frame(data.name or LONE_NAME) if hasattr(data, "to_frame") else data

    def like(self, frame: Any, data: Any) -> Any:
        lone = frame.width == 1 and isinstance(data, self.module.Series)
        return frame.to_series() if lone else frame

    def names(self, frame: Any) -> list[str]:
        return list(frame.columns)

    def export(self, frame: Any, spec: Spec) -> object:
        # Arrow would have the addresses of Python's objects, and no integers of 128 bits.
        columns = [c for c in frame.get_columns() if c.dtype != self.module.Object]
        return self.module.DataFrame(list(map(self._narrowed, columns)))

    def _narrowed(self, column: Any) -> Any:
        if not str(column.dtype).endswith("Int128"):
            return column
        narrow = column.cast(self.module.Int64, strict=False)
        return narrow if narrow.null_count() == column.null_count() else column

    def wrap(self, results: _core.ResultTable) -> Any:
        return self.module.DataFrame(results)

    def key_like(self, results: Any, name: str, frame: Any) -> Any:
        own = frame.schema[name]
        if own.is_temporal() or own.is_decimal() or own == self.module.Null:
            return results
        return results.with_columns(results[name].cast(own))

    def select(self, frame: Any, names: Sequence[str]) -> Any:
        return self.module.DataFrame([frame[name] for name in names])

    def take(self, frame: Any, rows: Any) -> Any:
        return frame[rows]

    def stack(self, frames: Sequence[Any]) -> Any:
        return self.module.concat(frames, how="vertical_relaxed")

    def beside(self, front: Any, results: Any) -> Any:
        return front.hstack(results)


class Pandas(TableLibrary):
    has_index = True

    def adopt(self, data: Any) -> Any:
        if isinstance(data, self.module.DataFrame):
            return data
        return data.to_frame(LONE_NAME if data.name is None else data.name)

    def like(self, frame: Any, data: Any) -> Any:
        lone = frame.shape[1] == 1 and isinstance(data, self.module.Series)
        return frame.iloc[:, 0] if lone else frame

    def names(self, frame: Any) -> list[str]:
        return [str(label) for label in frame.columns]

    def _levels(self, frame: Any) -> dict[str, int]:
        """The index's, by the names that no column has."""
        names = ["index" if name is None else str(name) for name in frame.index.names]
        taken = set(self.names(frame))
        return {name: level for level, name in enumerate(names) if name not in taken}

    def own_time(self, frame: Any) -> str | None:
        timed = isinstance(frame.index, self.module.DatetimeIndex)
        return next(iter(self._levels(frame)), None) if timed else None

    def export(self, frame: Any, spec: Spec) -> object:
        columns = [(str(label), column) for label, column in frame.items()]
        for name, level in self._levels(frame).items():
            if spec.mentions(name):
                columns.append((name, frame.index.get_level_values(level)))
        names, arrays = [], []
        for name, column in columns:
            # Python's objects take long to convert, and may be anything.
            cheap = (
                column.dtype.kind in "biufmM" or getattr(column.dtype, "storage", "") == "pyarrow"
            )
            if cheap or spec.mentions(name):
                names.append(name)
                arrays.append(self._to_arrow(name, column))
        return _pyarrow().table(arrays, names=names)

    def _to_arrow(self, name: str, column: Any) -> Any:
        arrow = _pyarrow()
        if isinstance(column.dtype, self.module.SparseDtype):
            column = column.sparse.to_dense()
        try:
            if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
                return arrow.array(column.to_numpy())  # whose NaN need not become nulls
            array = arrow.array(column, from_pandas=True)
        except arrow.ArrowException as error:
            raise TypeError(f"'{name}' is not numbers, text or times: {error}") from None
        # The codes of categories grow with their number, and batches must agree in their types.
        coded = arrow.types.is_dictionary(array.type)
        return (
            array.cast(arrow.dictionary(arrow.int32(), array.type.value_type)) if coded else array
        )

    def wrap(self, results: _core.ResultTable) -> Any:
        arrow = _pyarrow()
        table = arrow.table(results)
        frame = table.to_pandas(use_threads=False)
        for name, column in zip(table.column_names, table.columns, strict=True):
            gapped = column.null_count > 0 and arrow.types.is_integer(column.type)
            if gapped and frame[name].abs().max() >= 2**53:  # floats have rounded it
                exact = {arrow.int64(): self.module.Int64Dtype()}.get(column.type)
                exact = exact or self.module.UInt64Dtype()
                frame[name] = column.to_pandas(types_mapper={column.type: exact}.get)
        return frame

    def key_like(self, results: Any, name: str, frame: Any) -> Any:
        own = frame.dtypes.iloc[self.names(frame).index(name)]
        keys = results[name]
        if isinstance(own, self.module.CategoricalDtype):  # an earlier batch may have had others
            own = own if keys.dropna().isin(own.categories).all() else "category"
        elif own.kind in "mM" or (isinstance(own, np.dtype) and keys.hasnans):
            return results
        return results.astype({name: own})

    def select(self, frame: Any, names: Sequence[str]) -> Any:
        own = self.names(frame)
        return frame.iloc[:, [own.index(name) for name in names]]

    def cut(self, frame: Any, start: int, stop: int) -> Any:
        return frame.iloc[start:stop]

    def take(self, frame: Any, rows: Any) -> Any:
        return frame.take(rows)

    def stack(self, frames: Sequence[Any]) -> Any:
        return self.module.concat(frames)

    def beside(self, front: Any, results: Any) -> Any:
        results.index = front.index
        return self.module.concat([front, results], axis=1) if front.shape[1] > 0 else results


def table_library_of(data: object) -> TableLibrary | None:
    """None for an array."""
    for name, library, classes in (
        ("pandas", Pandas, ("DataFrame", "Series")),
        ("polars", Polars, ("DataFrame", "Series", "LazyFrame")),
        ("pyarrow", PyArrow, ("Array", "ChunkedArray", "RecordBatch", "Table")),
    ):
        module = sys.modules.get(name)
        if any(isinstance(data, getattr(module, own, ())) for own in classes):
            return library(module)
    arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return PyArrow(_pyarrow()) if arrow else None
