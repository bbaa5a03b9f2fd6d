"""Tables of any library, as a mapping from names to columns that are fetched one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from .text import listed


@dataclass(frozen=True, eq=False)
class DataTable(Mapping[str, Any]):
    source: Any
    """The user's own object."""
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


def as_table(data: Any) -> DataTable:
    """A view that holds only until the user next changes the table."""
    if isinstance(data, DataTable):
        return data
    if isinstance(data, pd.DataFrame):
        # Not data[name]: the Series that it builds costs more than all else that a small fit does with a column.
        fetch: Any = data._get_column_array
        return _table(data, fetch, names := listed(data.columns), range(len(names)), len(data), data.index.view())
    if isinstance(data, Mapping):
        return _table(data, data.__getitem__, list(data), data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _table(data, data.__getitem__, list(data.dtype.names), data.dtype.names, len(data))
    if isinstance(data, pd.Series):
        raise DataError("data must be a table, not a Series; for one row write df.iloc[[i]]")
    if is_dask(data):
        raise DataError("Dask data suit lm, predict and Design.matrix; for a lazy matrix, use the design of a fit")
    return _foreign_table(data)


def as_rows(data: Any) -> Any:
    """Among new data, a Series or a mapping of single values is one row."""
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], [0 if data.name is None else data.name])
    if (
        isinstance(data, Mapping)
        and not isinstance(data, DataTable)
        and all(map(pd.api.types.is_scalar, data.values()))
    ):
        return {name: [value] for name, value in data.items()}
    return data


def unwrapped(data: Any) -> Any:
    """A narwhals object as the one that it wraps, and a Modin object as pandas', with its index and categories."""
    match type(data).__module__.partition(".")[0]:
        case "narwhals":
            return unwrapped(data.to_native())
        case "modin":
            return data.modin.to_pandas() if hasattr(data, "modin") else data
    return data


def is_table(data: Any) -> bool:
    data = unwrapped(data)
    is_arrow = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    return is_arrow or isinstance(data, pd.DataFrame | Mapping)


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def _foreign_table(data: Any) -> DataTable:
    import narwhals

    if (inner := unwrapped(data)) is not data:
        return replace(as_table(inner), source=data)
    if narwhals.dependencies.is_polars_dataframe(data):  # Wrapping it takes as long as reading a factor.
        return _table(data, data.get_column, names := data.columns, names, len(data))
    if hasattr(data, "column_names") and hasattr(data, "num_columns") and hasattr(data, "column"):
        return _table(data, data.column, data.column_names, range(data.num_columns), len(data))  # Names may repeat.
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise DataError("a lazy table cannot be used here; collect or compute it first")
    if not isinstance(frame, narwhals.DataFrame):
        raise DataError(
            "data must be a DataFrame, a Polars or Arrow table, or a mapping from names to arrays, "
            f"not a {type(data).__name__}"
        )
    return _table(data, data.__getitem__, frame.columns, frame.columns, len(frame))


def _table(
    source: Any,
    fetch: Callable[[Any], Any],
    labels: list[Any],
    keys: Iterable[Any],
    size: int | None = None,
    index: pd.Index[Any] | None = None,
) -> DataTable:
    """A column's label may be a number, but a formula can only spell it."""
    by_name = dict(zip(map(str, labels), keys, strict=True))
    if len(by_name) == len(labels):
        return DataTable(source, fetch, by_name, size, index)
    repeated = frozenset(name for name, count in Counter(map(str, labels)).items() if count > 1)
    return DataTable(source, fetch, by_name, size, index, repeated)
