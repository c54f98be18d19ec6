"""pandas' frames, whose columns cross by way of PyArrow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._keywords import LONE_NAME, Spec
from ._table_libraries import TableLibrary, pyarrow_module


class Pandas(TableLibrary):
    has_index = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._spelt: dict[str, object] = {}  # the keys so far that have crossed as text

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
        """The index's, by the names that they would have as columns, unless a column has that."""
        taken = set(self.names(frame))
        plain = frame.index.nlevels == 1 and "index" not in taken
        levels = {
            str(name) if name is not None else "index" if plain else f"level_{level}": level
            for level, name in enumerate(frame.index.names)
        }
        return {name: level for name, level in levels.items() if name not in taken}

    def _column(self, frame: Any, name: str) -> Any:
        if name in (names := self.names(frame)):
            return frame.iloc[:, names.index(name)]
        return frame.index.get_level_values(self._levels(frame)[name])

    def has_column(self, frame: Any, name: str) -> bool:
        return name in self.names(frame) or name in self._levels(frame)

    def own_time(self, frame: Any) -> str | None:
        pd, index = self.module, frame.index
        if not isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
            return None
        name = next(iter(self._levels(frame)), str(index.name))
        return name if index.equals(pd.Index(self._column(frame, name))) else None

    def export(self, frame: Any, spec: Spec) -> object:
        columns = [(str(label), column) for label, column in frame.items()]
        columns += ((n, self._column(frame, n)) for n in self._levels(frame) if spec.mentions(n))
        names, arrays = [], []
        for name, column in columns:
            # Python's objects take long to convert, and may be anything.
            if self._is_plain(column.dtype) or spec.mentions(name):
                names.append(name)
                arrays.append(self._to_arrow(name, column, spec))
        return pyarrow_module().table(arrays, names=names)

    def _is_plain(self, dtype: Any) -> bool:
        return dtype.kind in "biufmM" or getattr(dtype, "storage", "") == "pyarrow"

    def _is_spelt(self, keys: Any) -> bool:
        """Keys such as periods, intervals and decimals cross as their text."""
        values = keys.dtype.categories if hasattr(keys.dtype, "categories") else keys
        kind = self.module.api.types.infer_dtype(values)
        return values.dtype.kind not in "biufmM" and kind not in ("string", "boolean", "empty")

    def _to_arrow(self, name: str, column: Any, spec: Spec) -> Any:
        arrow = pyarrow_module()
        if name in spec.keys and self._is_spelt(column):
            codes, keys = self.module.factorize(column)
            spelt = list(map(str if spec.joins else repr, keys))
            self._spelt.update(zip(spelt, keys, strict=True))
            texts = arrow.array(spelt, "string")
            return arrow.DictionaryArray.from_arrays(codes.astype("i4"), texts, mask=codes < 0)
        if isinstance(column.dtype, self.module.SparseDtype):
            column = column.sparse.to_dense()
        if isinstance(column.dtype, self.module.PeriodDtype):
            column = column.array.to_timestamp()
        try:
            if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
                return arrow.array(column.to_numpy())  # whose NaN need not become nulls
            array = arrow.array(column, from_pandas=True)
        except arrow.ArrowException as error:
            raise TypeError(f"'{name}' is not numbers, text or times: {error}") from None
        if not arrow.types.is_dictionary(array.type):
            return array
        # The codes of categories grow with their number, and batches must agree in their types.
        return array.cast(arrow.dictionary(arrow.int32(), array.type.value_type))

    def wrap(self, results: _core.ResultTable) -> Any:
        arrow = pyarrow_module()
        table = arrow.table(results)
        frame = table.to_pandas(use_threads=False)
        for name, column in zip(table.column_names, table.columns, strict=True):
            gapped = column.null_count > 0 and arrow.types.is_integer(column.type)
            if gapped and frame[name].abs().max() >= 2**53:  # floats have rounded it
                exact = {arrow.int64(): self.module.Int64Dtype()}.get(column.type)
                exact = exact or self.module.UInt64Dtype()
                frame[name] = column.to_pandas(types_mapper={column.type: exact}.get)
        return frame

    def restore(self, results: Any, name: str, frame: Any, source: str) -> Any:
        column, keys = self._column(frame, source), results[name]
        own = column.dtype
        if self._is_spelt(column):
            keys = keys.astype(object).map(self._spelt)
        if isinstance(own, self.module.CategoricalDtype):  # an earlier batch may have had others
            own = own if keys.dropna().isin(own.categories).all() else "category"
        elif own.kind == "M" or (isinstance(own, np.dtype) and own.kind in "biu" and keys.hasnans):
            return results
        return results.assign(**{name: keys.astype(own)})

    def is_duration(self, frame: Any, name: str) -> bool:
        return bool(self._column(frame, name).dtype.kind == "m")

    def select(self, frame: Any, names: Sequence[str]) -> Any:
        own = self.names(frame)
        return frame.iloc[:, [own.index(name) for name in names]]

    def cut(self, frame: Any, start: int, stop: int) -> Any:
        return frame.iloc[start:stop]

    def take(self, frame: Any, rows: Any) -> Any:
        return frame.take(rows)

    def copy(self, frame: Any) -> Any:
        return frame.copy()

    def stack(self, frames: Sequence[Any]) -> Any:
        return self.module.concat(frames)

    def beside(self, front: Any, results: Any) -> Any:
        results.index = front.index
        return self.module.concat([front, results], axis=1) if front.shape[1] > 0 else results
