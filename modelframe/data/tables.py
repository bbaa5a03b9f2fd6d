"""Tables of any library, as a mapping from names to columns that are fetched one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from .text import listed

_COPIES_ON_WRITE = not pd.__version__.startswith("2.")
_CHEAP_TO_COPY = 10**6
_EDITABLE = np.ndarray, pd.api.extensions.ExtensionArray, pd.Series, pd.DataFrame, list


@dataclass(frozen=True, eq=False)
class DataTable(Mapping[str, Any]):
    fetch: Callable[[Any], Any]
    keys_by_name: Mapping[str, Any]
    """What `fetch` takes for each column."""
    size: int | None = None
    """Unknown for a mapping, whose unused entries may have any length."""
    index: pd.Index[Any] | None = None
    repeated: frozenset[str] = frozenset()

    def __getitem__(self, name: str) -> Any:
        if name in self.repeated:
            raise DataError(f"the data have more than one column named {name!r}; rename or drop one")
        return self.fetch(self.keys_by_name[name])

    def __contains__(self, name: object) -> bool:
        return name in self.keys_by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys_by_name)

    def __len__(self) -> int:
        return len(self.keys_by_name)

    def columns(self) -> list[str]:
        """What `.` stands for. A mapping may also hold single values, which are not columns."""
        return [name for name in self if self.size is not None or not np.isscalar(self[name])]


def as_table(data: Any, detach: bool = False) -> DataTable:
    """With `detach`, columns that the user adds, drops or replaces later are not seen; nor, if it is small, edits."""
    if isinstance(data, DataTable):
        return data
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=not _COPIES_ON_WRITE and data.size <= _CHEAP_TO_COPY) if detach else data
        names = listed(frame.columns)
        # Not frame[name]: the Series that it builds costs more than all else that a small fit does with a column.
        fetch: Any = frame._get_column_array
        return _table(fetch, names, range(len(names)), len(frame), frame.index.view() if detach else frame.index)
    if isinstance(data, Mapping):
        return _table((detached(data) if detach else dict(data)).__getitem__, list(data), data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _table(data.__getitem__, list(data.dtype.names), data.dtype.names, len(data))
    if isinstance(data, pd.Series):
        raise DataError("data must be a table, not a Series; for one row write df.iloc[[i]]")
    if is_dask(data):
        raise DataError("Dask data suit lm, predict and Design.matrix; for a lazy matrix, use the design of a fit")
    return _foreign_table(data)


def detached(data: Mapping[Any, Any]) -> dict[Any, Any]:
    """With copies of whatever can be edited in place, if that is little."""
    editable = {key: one for key, one in data.items() if isinstance(one, _EDITABLE)}
    is_small = sum(len(one) if isinstance(one, list) else one.size for one in editable.values()) <= _CHEAP_TO_COPY
    return {**data, **{key: one.copy() for key, one in editable.items()}} if is_small else dict(data)


def is_table(data: Any) -> bool:
    is_arrow = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    return is_arrow or isinstance(data, pd.DataFrame | Mapping)


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def _foreign_table(data: Any) -> DataTable:
    import narwhals

    if narwhals.dependencies.is_polars_dataframe(data):  # Wrapping it takes as long as reading a factor.
        return _table(data.clone().get_column, names := data.columns, names, len(data))
    if type(data).__name__ == "RecordBatch":
        return _table(data.column, data.column_names, range(data.num_columns), len(data))
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise DataError("a lazy table cannot be used here; collect or compute it first")
    if not isinstance(frame, narwhals.DataFrame):
        raise DataError(
            "data must be a DataFrame, a Polars or Arrow table, or a mapping from names to arrays, "
            f"not a {type(data).__name__}"
        )
    return _table(frame.clone().to_native().__getitem__, frame.columns, frame.columns, len(frame))


def _table(
    fetch: Callable[[Any], Any],
    labels: list[Any],
    keys: Iterable[Any],
    size: int | None = None,
    index: pd.Index[Any] | None = None,
) -> DataTable:
    """A column's label may be a number, but a formula can only spell it."""
    by_name = dict(zip(map(str, labels), keys, strict=True))
    if len(by_name) == len(labels):
        return DataTable(fetch, by_name, size, index)
    repeated = frozenset(name for name, count in Counter(map(str, labels)).items() if count > 1)
    return DataTable(fetch, by_name, size, index, repeated)
