"""New data must bring what the training data brought, in any spelling of it."""

from __future__ import annotations

import numpy as np

from ...errors import DataError
from ..values import SECONDS_A_DAY, Factor, Logical, Numeric, Unit, Value, as_factor, kind_of

_UNITS: dict[str, Unit] = {"date": "date", "datetime": "datetime", "duration": "duration"}
_PLURALS = {"text": "text", "factor": "a factor", "ordered": "a factor", "matrix": "a matrix", "logical": "logical"}


def conformed(value: Value, kind: str, labels_only: bool = False) -> Value:
    """The value as `kind`. With `labels_only`, text may stand for numbers, as '2' does in factor(n)."""
    found = kind_of(value)
    if found == kind:
        return value
    if kind in ("text", "factor", "ordered") and found != "matrix":
        factor = as_factor(value)
        order = "text" if kind == "text" else factor.order
        return Factor(factor.codes, factor.levels, order, kind == "text", kind == "ordered")
    if isinstance(value, Numeric) and {found, kind} == {"date", "datetime"}:
        floats = value.floats * SECONDS_A_DAY if found == "date" else value.floats / SECONDS_A_DAY
        return Numeric(floats, unit=_UNITS[kind])
    if kind != "matrix" and value.missing.all():  # A column of nothing has no type of its own.
        blank = np.full(value.shape[0], np.nan)
        return Logical.of(blank > 0, np.isnan(blank)) if kind == "logical" else Numeric(blank, unit=_UNITS.get(kind))
    if labels_only and isinstance(value, Factor):
        return Factor(value.codes, value.levels, "text", is_text=True)
    raise DataError(
        f"it was {_PLURALS.get(kind, kind + 's')} in training, but is now {_PLURALS.get(found, found + 's')}"
    )
