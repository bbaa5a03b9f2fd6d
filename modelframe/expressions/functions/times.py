"""as.Date()."""

import re

import numpy as np

from ....errors import DataError
from ....numerics.arrays import look_up
from ...data.clocks import wall_seconds
from ...data.values import SECONDS_A_DAY, Factor, Numeric, Value, as_factor, as_numeric, is_calendar
from ...data.written_times import seconds_of
from .signature import LabelRows


def as_date(x: LabelRows) -> Value:
    if isinstance(x, Factor):
        days = seconds_of([re.split("[T ]", level.strip())[0] for level in x.levels]) / SECONDS_A_DAY
        return Numeric(np.asarray(look_up(np.append(days, np.nan), x.codes)), unit="date")
    number = as_numeric(x)
    if number.unit in ("duration", "days", "time"):
        raise DataError("a duration or a time of day is not a date; add it to one")
    if is_calendar(number.unit):
        return as_date(as_factor(number))
    days = wall_seconds(number.floats, number.unit) // (SECONDS_A_DAY if number.unit == "datetime" else 1)
    return Numeric(np.asarray(days), unit="date")
