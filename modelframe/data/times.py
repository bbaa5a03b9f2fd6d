"""Dates, times and durations as numbers."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ...numerics.arrays import AnyArray, Mask
from .clocks import NAIVE, UNNAMED, Clock, require_comparable, zone_name
from .values import Numeric, Unit

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def from_times(array: AnyArray, zone: str = NAIVE) -> Numeric:
    """Times that have a zone are given in UTC."""
    step, multiple = np.datetime_data(array.dtype)
    unit: Unit = "duration" if array.dtype.kind == "m" else "date" if step in ("Y", "M", "W", "D") else "datetime"
    if unit == "duration" and step in ("Y", "M"):
        raise DataError("durations in months or years have no length in seconds; convert them to numbers")
    if step not in _TICKS_A_SECOND or multiple != 1:
        step = "D" if unit == "date" else "s" if step in ("W", "D", "h", "m") else "ns"
        array = array.astype(f"{array.dtype.kind}8[{step}]")
    unit = Clock.of(zone) if unit == "datetime" else unit
    ticks = _TICKS_A_SECOND.get(step, 1)
    # Whole seconds apart from the fraction, so that every resolution gives the same float.
    whole, fraction = np.divmod(array.view(np.int64), ticks)
    return Numeric(np.where(np.isnat(array), np.nan, whole + fraction / ticks), unit=unit)


def from_datetimes(objects: AnyArray, gaps: Mask) -> Numeric:
    zones = {zone_name(getattr(cell, "tzinfo", None)) for cell in objects[~gaps]}
    for zone in zones if NAIVE in zones else ():
        require_comparable(Clock.of(NAIVE), Clock.of(zone))
    try:
        times = pd.to_datetime(objects, utc=True).tz_convert(None).to_numpy()
    except pd.errors.OutOfBoundsDatetime:  # pandas 2 converts a column to nanoseconds, but not a single time.
        times = np.array([pd.Timestamp(cell).asm8 for cell in np.where(gaps, np.array(None), objects)], "M8[us]")
    return from_times(times, zones.pop() if len(zones) == 1 else UNNAMED)


def from_periods(periods: Any) -> Numeric:
    gaps = np.array(periods.isna())
    return Numeric(np.where(gaps, 0, periods.asi8), gaps if gaps.any() else None, unit=str(periods.dtype))


def seconds_since_midnight(time: datetime.time) -> float:
    if time.tzinfo is not None:
        raise DataError("a time of day with a time zone has no fixed place in the day; drop the zone")
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6
