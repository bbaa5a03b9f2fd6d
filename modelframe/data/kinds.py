"""New data must bring what the training data brought, in any spelling of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...errors import DataError
from .clocks import instants_at, require_comparable, wall_seconds
from .values import SECONDS_A_DAY, Factor, Logical, Numeric, Value, as_factor, is_calendar, kind_of
from .written_times import read_times

_PLURALS = {"text": "text", "factor": "a factor", "ordered": "a factor", "matrix": "a matrix", "logical": "logical"}


def conformed(value: Value, kind: str, labels_only: bool = False) -> Value:
    """The value as `kind`. With `labels_only`, text may stand for numbers, as '2' does in factor(n)."""
    found = kind_of(value)
    if found == kind == "datetime" and isinstance(value, Numeric):
        require_comparable(kind, found)
        return replace(value, unit=kind)  # The same instants, in the zone that was learned.
    if found == kind:
        return value
    if kind in ("text", "factor", "ordered") and found != "matrix":
        factor = as_factor(value)
        order = "text" if kind == "text" else factor.order
        return Factor(factor.codes, factor.levels, order, kind == "text", kind == "ordered")
    if isinstance(value, Numeric) and {found, kind} == {"date", "datetime"}:
        if found == "date":
            return Numeric(instants_at(value.floats * SECONDS_A_DAY, kind), unit=kind)
        return Numeric(wall_seconds(value.floats, found) / SECONDS_A_DAY, unit=kind)
    if kind != "matrix" and value.missing.all():  # A column of nothing has no type of its own.
        blank = np.full(value.shape[0], np.nan)
        unit = None if kind == "number" else kind
        return Logical.of(blank > 0, np.isnan(blank)) if kind == "logical" else Numeric(blank, unit=unit)
    if is_calendar(kind) and isinstance(value, Factor):
        return read_times(value, kind)
    if labels_only and isinstance(value, Factor):
        return Factor(value.codes, value.levels, "text", is_text=True)
    raise DataError(
        f"it was {_PLURALS.get(kind, kind + 's')} in training, but is now {_PLURALS.get(found, found + 's')}"
    )
