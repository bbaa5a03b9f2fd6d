"""Copies of values: ours, that the user cannot edit, and the user's, that we will not read again."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.threads import STREAMED, map_threads, serial_blas
from .values import Factor, Logical, Numeric, Value, as_factor, as_labels, is_suspect, recode


def declares_numbers(column: Any) -> bool:
    """By the name of its type, which NumPy, pandas, Polars and Arrow spell much alike."""
    name = str(column.dtype if hasattr(column, "dtype") else column.type).lower()
    return (
        getattr(column, "ndim", 1) == 1
        and name.startswith(("float", "double", "int", "uint"))
        and not name.startswith("interval")
    )


def owned(value: Value) -> Value:
    """A value that the user cannot edit."""
    if isinstance(value, Numeric):
        return Numeric(value.stored.copy(order="F"), value.gaps, value.names, value.unit)
    if isinstance(value, Logical):
        return Logical(value.codes.copy())
    return Factor(value.codes.copy(), value.levels, value.order, value.is_text, value.ordered, value.contrast)


def all_owned(values: list[Value]) -> list[tuple[Value, bool]]:
    """Each value's copy, and whether it `is_suspect`, which is quick to see while the copy is still in cache.

    Columns of floats are copied side by side into one allocation, which the system clears in larger pages.
    """
    floats = {at: one for at, one in enumerate(values) if isinstance(one, Numeric) and one.stored.dtype == np.float64}
    copies = dict(zip(floats, np.empty((len(floats), values[0].shape[0] if values else 0)), strict=True))

    def copy(at: int) -> Value:
        if at not in floats:
            return owned(values[at])
        copies[at][:] = floats[at].stored
        return replace(floats[at], stored=copies[at])

    def checked_copy(at: int) -> tuple[Value, bool]:
        return (value := copy(at)), is_suspect(value)

    with serial_blas():
        return map_threads(checked_copy, range(len(values)), STREAMED * sum(one.shape[0] for one in values))


def is_same(first: Value, second: Value) -> bool:
    """Row for row, however they are stored."""
    if first is second or first.shape != second.shape:
        return first is second
    if isinstance(first, Numeric) and isinstance(second, Numeric):
        pairs = zip(first.columns, second.columns, strict=True)
        return all(np.array_equal(*pair) or np.array_equal(*pair, equal_nan=True) for pair in pairs)
    if isinstance(first, Numeric) or isinstance(second, Numeric):
        return False
    ours, theirs = as_factor(first), as_factor(second)
    places = {level: at for at, level in enumerate(ours.levels)}
    return np.array_equal(ours.codes, recode(theirs.codes, [places.get(level, len(places)) for level in theirs.levels]))


def to_pandas(value: Logical | Factor) -> Any:
    """A copy, in the type that pandas users expect."""
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(value.codes.copy(), pd.Index(value.levels), value.ordered)
    return pd.arrays.BooleanArray(value.codes == 1, value.missing) if value.missing.any() else value.codes == 1


def exact_integers(value: Numeric) -> Any:
    """A copy of integers that float64 would round, as it would long ids; otherwise None."""
    stored = value.stored
    if (
        stored.dtype.kind == "f"
        or stored.ndim != 1
        or not (stored.max(initial=0) > 2**53 or stored.min(initial=0) < -(2**53))
    ):
        return None
    if value.gaps is None or not value.gaps.any():
        return stored.copy()
    return (
        np.where(value.gaps, np.array(None), stored)
        if stored.dtype == object
        else pd.arrays.IntegerArray(stored.copy(), value.gaps.copy())
    )


def to_python(value: Value) -> Any:
    """A copy, so that a function which works in place does no harm."""
    if isinstance(value, Numeric):
        if value.shape and exact_integers(value) is not None:  # As Python's integers, which cannot overflow.
            return np.where(value.missing, np.array(np.nan, object), value.stored.astype(object))
        if not (value.shape or value.stored.dtype.kind == "f" or value.missing):
            return int(value.stored)
        floats = value.floats
        return floats.copy() if floats.ndim else int(floats) if float(floats).is_integer() else float(floats)
    if not value.shape:
        return None if value.missing else bool(value.codes) if isinstance(value, Logical) else as_labels(value)[0]
    if isinstance(value, Factor) and value.is_text:
        return np.array([*value.levels, None], dtype=object)[value.codes]
    return to_pandas(value)
