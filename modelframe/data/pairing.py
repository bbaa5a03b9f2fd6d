"""The one place where rows are paired: by label where a column has labels, else by position."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...errors import DataError
from ...numerics.arrays import AnyArray


def row_labels(given: Any) -> tuple[str, ...] | None:
    """Those of a pandas object, unless they are only its positions."""
    has_labels = isinstance(given, pd.Series | pd.DataFrame) and not isinstance(given.index, pd.RangeIndex)
    return tuple(map(str, given.index)) if has_labels else None


def places_of(labels: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where each of `wanted` is among `labels`; None unless the two differ only in order."""
    if sorted(labels) != sorted(wanted):
        return None
    places = {label: at for at, label in reversed(list(enumerate(labels)))}
    return [places[label] for label in wanted]


@dataclass(slots=True)
class Pairing:
    """The rows that every column must match. Where there is no table, the first columns read decide."""

    size: int | None
    index: pd.Index[Any] | None

    def align(self, column: Any, name: str) -> Any:
        """The column in the order of the rows."""
        if not isinstance(column, pd.Series | pd.DataFrame):
            return column
        if self.index is None:
            if self.size in (None, len(column)):
                self.index = column.index
            return column
        if column.index is self.index or column.index.equals(self.index):
            return column
        if not column.index.is_unique:
            raise DataError(
                f"{name} and the data have different indexes, with repeated labels, so rows cannot be paired; "
                "pass an array to pair them by position"
            )
        positions = column.index.get_indexer(self.index)
        if (positions < 0).any():
            raise DataError(
                f"{name} has no entry for {self.row(int(positions.argmin()))}; a Series is paired with the data "
                "by label, and an array by position"
            )
        if not self.index.is_unique:
            raise DataError(f"the data's index has repeated labels, so {name} cannot be paired by label; pass an array")
        return column.iloc[positions]

    def require(self, length: int, name: str) -> None:
        if self.size is None:
            self.size = length
        elif length != self.size:
            raise DataError(f"{name} has length {length:,}, but the data have {self.size:,} rows")

    def label(self, position: int) -> Hashable:
        return position if self.index is None else self.index[position : position + 1].tolist()[0]

    def row(self, position: int) -> str:
        return f"row {self.label(position)!r}"

    def labels(self, rows: AnyArray | None = None) -> pd.Index[Any]:
        index = pd.RangeIndex(self.size or 0) if self.index is None else self.index
        return index.view() if rows is None else index[rows]
