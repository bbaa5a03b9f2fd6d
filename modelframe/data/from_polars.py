"""Polars' factors and text, without a detour through pandas or Arrow."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from ..arrays import Integers, code_type
from ..values import Factor
from .text import Factorized, in_blocks

_GLANCE = 4096
_SIGNED = {1: pl.Int8, 2: pl.Int16, 4: pl.Int32, 8: pl.Int64}


def polars_factor(column: pl.Series) -> Factor | None:
    """None if the column is of another type."""
    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        levels = tuple(dtype.categories.to_list())
        return Factor(_codes(column, len(levels)), levels)
    if isinstance(dtype, pl.Categorical):  # Its order is an accident of what the process has seen, so it is text.
        return Factor.from_labels(*_from_categorical(column), "text", is_text=True)
    if isinstance(dtype, pl.String):
        return Factor.from_labels(*_from_strings(column), "text", is_text=True)
    return None


def filled(column: pl.Series, filler: float) -> pl.Series:
    """Not `fill_null`, which starts threads that a forked child would wait on for ever."""
    return column.set(column.is_null(), filler)


def _from_strings(column: pl.Series) -> Factorized:
    """The first rows usually show every level, and looking strings up is quicker than collecting them."""
    labels = sorted(column.head(_GLANCE).drop_nulls().unique())
    known = pl.Enum(labels)

    def factorize(rows: slice) -> Factorized:
        part = column[rows]
        if len(labels) < _GLANCE // 8 and (coded := part.cast(known, strict=False)).null_count() == part.null_count():
            return _codes(coded, len(labels)), labels
        return _from_categorical(part.cast(pl.Categorical(pl.Categories.random())))

    return in_blocks(factorize, len(column))


def _from_categorical(column: Any) -> Factorized:
    """Columns share their categories, so only the stretch that this one reaches is taken."""
    categories = column.dtype.categories.to_series()
    codes = _codes(column, len(categories))
    # Read as unsigned, the code for missing is never the least.
    high, low = int(codes.max(initial=-1)), int(codes.view(f"u{codes.itemsize}").min(initial=len(categories)))
    if 0 < low <= high:
        codes = np.subtract(codes, low, out=codes if codes.base is None else None)
        codes = np.maximum(codes, -1) if column.has_nulls() else codes
    return codes, categories.slice(low, max(high + 1 - low, 0)).to_list()


def _codes(column: pl.Series, count: int) -> Integers:
    physical, kind = column.to_physical(), np.dtype(code_type(count))
    if column.has_nulls():  # Every code fits; a cast that checked so would take ten times as long.
        physical = filled(physical.cast(_SIGNED[kind.itemsize], wrap_numerical=True), -1)
    codes = physical.to_numpy()
    return codes.view(kind) if codes.itemsize == kind.itemsize else codes.astype(kind)
