"""What dates and times are after arithmetic, so that days are never taken for seconds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...errors import DataError
from ..values import Numeric, Unit, Value

_SPANS: dict[Unit, Unit] = {"date": "days", "days": "days", "datetime": "duration", "duration": "duration"}
_MOMENTS = ("date", "datetime")


def shared_unit(values: Iterable[Value]) -> Unit | None:
    """The unit of values that are combined. A plain number takes on that of the others."""
    units = {value.unit for value in values if isinstance(value, Numeric) and value.unit}
    if len({_SPANS[unit] for unit in units}) > 1:
        raise DataError("dates count days, but times and durations count seconds; see as.Date() and as.numeric()")
    return max(units, key=lambda unit: unit in _MOMENTS, default=None)


def unit_after(operation: np.ufunc, left: Numeric, right: Numeric) -> Unit | None:
    unit = shared_unit((left, right))
    if operation is np.subtract and right.unit in _MOMENTS:
        return _SPANS[right.unit] if left.unit == right.unit else None
    if operation in (np.add, np.subtract):
        return unit
    if operation in (np.multiply, np.divide, np.mod) and not right.unit:
        return scaled_unit(left)
    return scaled_unit(right) if operation is np.multiply and not left.unit else None


def scaled_unit(number: Numeric) -> Unit | None:
    """Half a duration is a duration, but half a date is just a number."""
    return None if number.unit in _MOMENTS else number.unit


def with_unit(value: Value, unit: Unit | None) -> Value:
    return replace(value, unit=unit) if unit and isinstance(value, Numeric) else value
