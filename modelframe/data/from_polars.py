"""Polars' factors and text, without a detour through pandas or Arrow."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from ..arrays import Integers, code_type
from ..values import Factor
from .text import Factorized, in_blocks


def polars_factor(column: pl.Series) -> Factor | None:
    """None if the column is of another type."""
    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        levels = tuple(dtype.categories)
        return Factor(_codes(column.to_physical(), 0, len(levels)), levels)
    if isinstance(dtype, pl.Categorical):  # Its order is an accident of what the process has seen, so it is text.
        return Factor.from_labels(*_from_categorical(column), "text", is_text=True)
    if isinstance(dtype, pl.String):
        found = in_blocks(lambda rows: _from_strings(column[rows]), len(column))
        return Factor.from_labels(*found, "text", is_text=True)
    return None


def _from_strings(column: pl.Series) -> Factorized:
    return _from_categorical(column.cast(pl.Categorical(pl.Categories.random())))


def _from_categorical(column: Any) -> Factorized:
    """Columns share their categories, so only the stretch that this one reaches is taken."""
    physical = column.to_physical()
    present = physical.drop_nulls().to_numpy()
    low, high = (int(present.min()), int(present.max())) if len(present) else (0, -1)
    return _codes(physical, low, high - low + 1), column.dtype.categories.to_series()[low : high + 1].to_list()


def _codes(physical: pl.Series, low: int, count: int) -> Integers:
    if physical.has_nulls():
        physical = physical.cast(pl.Int32).fill_null(low - 1)
    codes: Integers = physical.to_numpy().astype(code_type(count))
    # Narrowing wraps round, and so does this, which leaves the difference right.
    return np.subtract(codes, np.array(low).astype(codes.dtype), out=codes) if low else codes
