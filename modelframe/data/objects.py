"""Columns of Python objects, whose type shows only in their cells."""

from __future__ import annotations

import contextlib
import datetime
import enum
import numbers
import uuid
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ...errors import DataError
from ...numerics.arrays import AnyArray, Integers, Mask
from .labels import IntervalLabel, Numeral
from .text import factorize_objects
from .times import from_datetimes, from_periods, from_times, seconds_since_midnight
from .values import (
    TRUTH_LEVELS,
    Factor,
    Logical,
    Numeric,
    RowError,
    Value,
    as_factor,
    level_label,
)


class MixedColumnError(RowError):
    """Numbers and text in one column. Their labels still serve a function that asks for labels."""

    labels: Factor


def from_objects(objects: AnyArray) -> Value:
    if infer_dtype(objects[:64], skipna=True) == "string":
        codes, distinct = factorize_objects(objects)
        if all(label is None or isinstance(label, str) for label in distinct):
            return Factor.from_labels(codes, [label and str.__str__(label) for label in distinct], "text", True)
    if infer_dtype(objects, skipna=False) == "floating":
        return Numeric(objects.astype(np.float64))
    if set(map(type, objects)) & {Decimal, type(np.ma.masked)}:
        objects = np.fromiter(map(_plain, objects), object, len(objects))
    gaps = pd.isna(objects)
    kinds = {_kind(cls) for cls in set(map(type, objects[~gaps]))}
    if kinds <= {"logical"}:
        return Logical.of(np.where(gaps, False, objects).astype(bool), gaps)
    if kinds == {"integer"}:
        return _integers(np.where(gaps, 0, objects), gaps)
    if kinds <= {"logical", "integer", "real"}:
        return Numeric(_floats(np.where(gaps, np.nan, objects)))
    if kinds == {"date"}:
        return from_times(np.where(gaps, np.array(None), objects).astype("M8[D]"))
    if kinds <= {"date", "datetime"}:
        return from_datetimes(objects, gaps)
    if kinds == {"time of day"}:
        seconds = np.full(len(objects), np.nan)
        seconds[~gaps] = [*map(seconds_since_midnight, objects[~gaps])]
        return Numeric(seconds, unit="time")
    if kinds == {"period"} and len({cell.freqstr for cell in objects[~gaps]}) == 1:
        return from_periods(pd.PeriodIndex(np.where(gaps, np.array(None), objects)).array)
    if kinds == {"duration"}:
        return from_times(pd.to_timedelta(objects).to_numpy())
    return _from_labels(objects, gaps, kinds)


def _from_labels(objects: AnyArray, gaps: Mask, kinds: set[str]) -> Factor:
    def first(kind: str) -> int:
        return next(row for row, cell in enumerate(objects) if not gaps[row] and _kind(type(cell)) == kind)

    if "other" in kinds:
        row = first("other")
        raise RowError(f"a value of type {type(objects[row]).__name__} cannot be used in a model", row)
    labels = [None if gap else cell_label(cell) for cell, gap in zip(objects, gaps.tolist(), strict=True)]
    if kinds != {"text"}:  # Among text, a number counts as the text that it is shown as.
        labels = [label and str(label) for label in labels]
    codes: Integers = np.arange(len(labels))
    factor = Factor.from_labels(codes, labels, "text", is_text=True)
    if kinds == {"text"}:
        return factor
    row = first("text" if "text" in kinds else min(kinds))
    mixed = " and ".join(sorted(kinds)) if len(kinds) > 1 else "kinds of period"
    error = MixedColumnError(
        f"it mixes {mixed} values, such as {objects[row]!r}; mend them, or write as.numeric() or factor()",
        row,
    )
    error.labels = factor
    raise error


def _kind(cls: type) -> str:
    kinds: list[tuple[str, Any]] = [
        ("text", str | bytes | pd.Interval | enum.Enum | uuid.UUID),
        ("period", pd.Period),
        ("time of day", datetime.time),
        ("logical", bool | np.bool_),
        ("duration", datetime.timedelta | np.timedelta64),
        ("integer", numbers.Integral),
        ("real", numbers.Real | Decimal),
        ("datetime", datetime.datetime | np.datetime64),
        ("date", datetime.date),
    ]
    return next((kind for kind, types in kinds if issubclass(cls, types)), "other")


def _plain(cell: Any) -> Any:
    """A whole Decimal is an integer: databases deliver long ids so."""
    if isinstance(cell, Decimal) and cell.is_finite() and cell.adjusted() < 300 and cell == int(cell):
        return int(cell)
    return None if cell is np.ma.masked or (isinstance(cell, Decimal) and cell.is_nan()) else cell


def _integers(objects: AnyArray, gaps: Mask) -> Numeric:
    with contextlib.suppress(OverflowError):
        return Numeric(objects.astype(np.int64), gaps if gaps.any() else None)
    _floats(objects)  # They must fit when they come to be computed with.
    return Numeric(objects, gaps)


def _floats(objects: AnyArray) -> AnyArray:
    try:
        return objects.astype(np.float64)
    except OverflowError:
        raise DataError("it holds a number too large for float64") from None


def cell_label(cell: Any) -> str:
    match _kind(type(cell)):
        case "logical":
            return TRUTH_LEVELS[bool(cell)]
        case "integer":
            return Numeral(int(cell))
        case "real":
            return level_label(float(cell))
        case "datetime" | "duration":
            return as_factor(from_objects(np.array([cell], dtype=object))).levels[0]
    if isinstance(cell, pd.Interval):
        label = IntervalLabel(cell)
        label.ends = cell.left, cell.right
        return label
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
