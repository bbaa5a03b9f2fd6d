"""What dates and times are after arithmetic, so that days are never taken for seconds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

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


def difference_unit(left: Numeric, right: Numeric) -> Unit | None:
    unit = shared_unit((left, right))
    if unit and right.unit in _MOMENTS:
        return _SPANS[unit] if left.unit == right.unit else None
    return unit


def with_unit(value: Value, unit: Unit | None) -> Value:
    return replace(value, unit=unit) if unit and isinstance(value, Numeric) else value
