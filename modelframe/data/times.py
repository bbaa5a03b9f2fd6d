"""Dates, times and durations as numbers."""

from __future__ import annotations

import numpy as np

from ...errors import DataError
from ..arrays import AnyArray
from ..values import (
    Numeric,
    Unit,
)

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def from_times(array: AnyArray) -> Numeric:
    step, multiple = np.datetime_data(array.dtype)
    unit: Unit = "duration" if array.dtype.kind == "m" else "date" if step in ("Y", "M", "W", "D") else "datetime"
    if unit == "duration" and step in ("Y", "M"):
        raise DataError("durations in months or years have no length in seconds; convert them to numbers")
    if step not in _TICKS_A_SECOND or multiple != 1:
        step = "D" if unit == "date" else "s" if step in ("W", "D", "h", "m") else "ns"
        array = array.astype(f"{array.dtype.kind}8[{step}]")
    ticks = _TICKS_A_SECOND.get(step, 1)
    # Whole seconds apart from the fraction, so that every resolution gives the same float.
    whole, fraction = np.divmod(array.view(np.int64), ticks)
    return Numeric(np.where(np.isnat(array), np.nan, whole + fraction / ticks), unit=unit)
