"""Dates and times that are written as text."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import DataError
from ..arrays import Floats, look_up
from ..data.times import from_times
from ..values import SECONDS_A_DAY, Factor, Numeric, Value, as_numeric
from .signature import LabelRows


def seconds_of(texts: Sequence[str]) -> Floats:
    """Since 1970, from ISO 8601. Other orders of day and month would have to be guessed."""
    moments = pd.to_datetime(list(texts), format="ISO8601", utc=True, errors="coerce")
    # To pandas, "now" and "today" are dates too.
    if unread := [text for text, failed in zip(texts, moments.isna(), strict=True) if failed or text.isalpha()]:
        raise DataError(f"{unread[0]!r} is not a date; write it as 2024-12-31")
    return from_times(moments.tz_convert(None).to_numpy()).floats


def as_date(x: LabelRows) -> Value:
    if isinstance(x, Factor):
        days = seconds_of([re.split("[T ]", level.strip())[0] for level in x.levels]) / SECONDS_A_DAY
        return Numeric(np.asarray(look_up(np.append(days, np.nan), x.codes)), unit="date")
    number = as_numeric(x)
    if number.unit in ("duration", "days"):
        raise DataError("a duration is not a date; add it to one")
    return Numeric(np.asarray(number.floats // (SECONDS_A_DAY if number.unit == "datetime" else 1)), unit="date")
