"""What dates and times are after arithmetic, so that days are never taken for seconds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ....errors import DataError
from ...data.clocks import require_comparable, zone_of
from ...data.values import Numeric, Unit, Value, is_calendar

_SPANS = {"date": "days", "datetime": "duration", "time": "duration"}


def shared_unit(values: Iterable[Value]) -> Unit | None:
    """The unit of values that are combined. A plain number takes on that of the others."""
    units = [value.unit for value in values if isinstance(value, Numeric) and value.unit]
    if not units:
        return None
    if len({_SPANS.get(unit, unit) for unit in units}) > 1:
        if any(map(is_calendar, units)):
            raise DataError(f"{' and '.join(sorted(set(units)))} values count different things; see as.numeric()")
        raise DataError("dates count days, but times and durations count seconds; see as.Date() and as.numeric()")
    shared = max(units, key=lambda unit: (_is_moment(unit), zone_of(unit) is not None))
    for unit in units:
        if _is_moment(unit) and unit != shared:
            raise DataError("a time of day has no date, so it cannot be mixed with datetimes; see as.numeric()")
        require_comparable(shared, unit)
    return shared


def _is_moment(unit: Unit | None) -> bool:
    return unit in ("date", "datetime") or is_calendar(unit)


def unit_after(operation: np.ufunc, left: Numeric, right: Numeric) -> Unit | None:
    unit = shared_unit((left, right))
    if operation is np.subtract and right.unit and _is_moment(right.unit):
        return _SPANS.get(right.unit) if left.unit == right.unit else None
    if operation in (np.add, np.subtract):
        return unit
    if operation in (np.multiply, np.divide, np.mod) and not right.unit:
        return scaled_unit(left)
    return scaled_unit(right) if operation is np.multiply and not left.unit else None


def scaled_unit(number: Numeric) -> Unit | None:
    """Half a duration is a duration, but half a date is just a number."""
    return None if _is_moment(number.unit) else number.unit


def with_unit(value: Value, unit: Unit | None) -> Value:
    return replace(value, unit=unit) if unit and isinstance(value, Numeric) else value
