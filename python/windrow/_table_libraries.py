"""The few things that windrow asks of a table's library, and how Polars and PyArrow do them."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._keywords import LONE_NAME, Spec


def pyarrow_module() -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this table needs PyArrow: pip install pyarrow") from error


class TableLibrary(ABC):
    """A frame is the library's own table. Its rows are `len(frame)`.

    One of these serves one call, or all batches of one stream.
    """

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

    def has_column(self, frame: Any, name: str) -> bool:
        return name in self.names(frame)

    def own_time(self, frame: Any) -> str | None:
        """The time that a frame has without being asked."""
        return None

    @abstractmethod
    def export(self, frame: Any, spec: Spec) -> object:
        """Something with `__arrow_c_stream__`. Keys that floats would merge are text there."""

    @abstractmethod
    def wrap(self, results: _core.ResultTable) -> Any:
        """A frame."""

    @abstractmethod
    def restore(self, results: Any, name: str, frame: Any, source: str) -> Any:
        """`results`, whose column `name` has the type of the frame's `source`, if it can."""

    @abstractmethod
    def is_duration(self, frame: Any, name: str) -> bool: ...

    @abstractmethod
    def select(self, frame: Any, names: Sequence[str]) -> Any: ...

    def cut(self, frame: Any, start: int, stop: int) -> Any:
        return frame[start:stop]

    @abstractmethod
    def take(self, frame: Any, rows: Any) -> Any: ...

    def copy(self, frame: Any) -> Any:
        return self.take(frame, np.arange(len(frame)))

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

    def export(self, frame: Any, spec: Spec) -> object:
        for i, field in enumerate(frame.schema):
            if field.name in spec.keys and self.module.types.is_decimal(field.type):
                frame = frame.set_column(i, field.name, frame[i].cast("string"))
        return frame

    def wrap(self, results: _core.ResultTable) -> Any:
        return self.module.table(results)

    def restore(self, results: Any, name: str, frame: Any, source: str) -> Any:
        types, own = self.module.types, frame[source].type
        own = own.value_type if types.is_dictionary(own) else own
        if types.is_timestamp(own) or types.is_null(own):
            return results
        return results.set_column(self.names(results).index(name), name, results[name].cast(own))

    def is_duration(self, frame: Any, name: str) -> bool:
        return bool(self.module.types.is_duration(frame[name].type))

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
        # Arrow would have the addresses of Python's objects.
        columns = [c for c in frame.get_columns() if c.dtype != self.module.Object]
        return self.module.DataFrame([self._readable(c, c.name in spec.keys) for c in columns])

    def _readable(self, column: Any, is_key: bool) -> Any:
        if is_key and column.dtype.is_decimal():
            return column.cast(self.module.String)
        if not str(column.dtype).endswith("Int128"):
            return column
        narrow = column.cast(self.module.Int64, strict=False)
        return narrow if narrow.null_count() == column.null_count() else column

    def wrap(self, results: _core.ResultTable) -> Any:
        return self.module.DataFrame(results)

    def restore(self, results: Any, name: str, frame: Any, source: str) -> Any:
        own = frame.schema[source]
        if own in (self.module.Datetime, self.module.Null):
            return results
        return results.with_columns(results[name].cast(own))

    def is_duration(self, frame: Any, name: str) -> bool:
        return bool(frame.schema[name] == self.module.Duration)

    def select(self, frame: Any, names: Sequence[str]) -> Any:
        return self.module.DataFrame([frame[name] for name in names])

    def take(self, frame: Any, rows: Any) -> Any:
        return frame[rows]

    def stack(self, frames: Sequence[Any]) -> Any:
        return self.module.concat(frames, how="vertical_relaxed")

    def beside(self, front: Any, results: Any) -> Any:
        return front.hstack(results)
