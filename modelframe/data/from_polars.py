"""Polars' factors and text, without a detour through pandas or Arrow."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from ...errors import DataError
from ...numerics import routes
from ...numerics.arrays import Integers, code_type
from .text import Factorized, by_value, in_blocks
from .values import Factor

_GLANCE = 4096
_FEW_CATEGORIES = 128
_ROWS_A_CATEGORY = 128  # So many rows are hashed in the time that one category is looked up.
_SIGNED = {np.int8: pl.Int8, np.int16: pl.Int16, np.int32: pl.Int32, np.int64: pl.Int64}


@cache
def require_recent(version: str) -> None:
    """Categories were kept in another way before 1.32."""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (1, 32):
        raise DataError(f"Polars 1.32 or later is needed, but this is {version}; upgrade it, or pass a pandas table")


def polars_factor(column: pl.Series) -> Factor | None:
    """None if the column is of another type."""
    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        levels = tuple(dtype.categories.to_list())
        return Factor(_codes(column.to_physical(), len(levels)), levels)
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
            return _codes(coded.to_physical(), len(labels)), labels
        return _from_categorical(part.cast(pl.Categorical(pl.Categories.random())))

    return in_blocks(factorize, len(column))


def _from_categorical(column: Any) -> Factorized:
    """Columns share their categories, which may be millions, so only those that this one may use are looked up."""
    if len(column) < routes.HASHED_TEXT // 2:  # Each of Polars' own operations takes longer than a dictionary.
        return by_value(column.to_list())
    physical, categories = column.to_physical(), column.dtype.categories
    if (last := physical.max()) is None:
        return np.full(len(column), -1, np.int8), []
    narrow = _narrowed(physical, last + 1)
    stretch = range(narrow.min(), last + 1)
    codes = _nulls_as_missing(narrow - stretch.start if stretch.start else narrow)
    if len(stretch) <= _FEW_CATEGORIES + len(column) // _ROWS_A_CATEGORY:
        return codes, [_label(categories, code) for code in stretch]
    codes, used = pd.factorize(codes)
    return codes, [None if at < 0 else categories[stretch[at]] for at in used.tolist()]


def _label(categories: Any, code: int) -> str | None:
    try:
        label: str | None = categories[code]
    except IndexError:  # Another thread has taken this code, and not yet named it.
        return None
    return label


def _codes(physical: pl.Series, count: int) -> Integers:
    """Codes below `count` in our type, which is often Polars' own but for the sign."""
    if not physical.has_nulls() and (codes := physical.to_numpy()).itemsize == np.dtype(code_type(count)).itemsize:
        return codes.view(code_type(count))
    return _nulls_as_missing(_narrowed(physical, count))


def _narrowed(physical: pl.Series, count: int) -> Any:
    """They fit, and a cast that checked so takes ten times as long."""
    return physical.cast(_SIGNED[code_type(count)], wrap_numerical=True)


def _nulls_as_missing(codes: pl.Series) -> Integers:
    return (filled(codes, -1) if codes.has_nulls() else codes).to_numpy()
