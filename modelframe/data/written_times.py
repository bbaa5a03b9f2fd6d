"""Dates, times and periods that are written as text."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import DataError
from ...numerics.arrays import Floats, look_up
from .clocks import Clock, instants_at, require_comparable
from .times import from_times, seconds_since_midnight
from .values import SECONDS_A_DAY, Factor, Numeric, Unit, frequency_of, is_calendar, level_label

_OFFSET = re.compile(r"\d[T ]\d[\d:.,]* ?[Z+-]")


def read_times(text: Factor, unit: Unit) -> Numeric:
    """As a column of this unit would hold them. A time that gives no offset is in that column's zone."""
    if is_calendar(unit):
        numbers = np.array([_calendar_number(level, unit) for level in text.levels])
    elif unit == "date":
        numbers = seconds_of(text.levels) / SECONDS_A_DAY
    else:
        numbers = seconds_of(text.levels)
        is_local = np.array([not _OFFSET.search(level) for level in text.levels], bool)
        if not is_local.all():
            require_comparable(unit, Clock.of("UTC"))
        if is_local.any():
            numbers[is_local] = instants_at(numbers[is_local], unit)
    return Numeric(np.asarray(look_up(np.append(numbers, np.nan), text.codes)), unit=unit)


def seconds_of(texts: Sequence[str]) -> Floats:
    """Since 1970, from ISO 8601. Other orders of day and month would have to be guessed."""
    moments = pd.to_datetime(list(texts), format="ISO8601", utc=True, errors="coerce")
    seconds = from_times(moments.tz_convert(None).to_numpy()).floats
    for at, text in enumerate(texts):
        if np.isnan(seconds[at]) or text.isalpha():  # To pandas, "now" and "today" are dates too.
            seconds[at] = _distant_seconds(text)
    return seconds


def _distant_seconds(text: str) -> float:
    """pandas 2 reads only the years that nanoseconds can reach."""
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise DataError(f"{text!r} is not a date; write it as 2024-12-31") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def _calendar_number(text: str, unit: Unit) -> float:
    with contextlib.suppress(ValueError):
        if unit == "time":
            return seconds_since_midnight(datetime.time.fromisoformat(text))
        if str(period := pd.Period(text, frequency_of(unit))) == text != "NaT":
            return period.ordinal
    raise DataError(f"{text!r} is not a {unit}; write it as {level_label(0, unit)}")
