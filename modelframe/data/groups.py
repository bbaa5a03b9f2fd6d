"""Rows divided into groups, such as clusters. There may be millions, so none is ever spelled as a level."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.arrays import AnyArray, Integers
from .values import Numeric, Value, as_factor


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    codes: Integers
    """Positions in `keys`; -1 is missing."""
    keys: pd.Index[Any]
    """What each group is, in terms that are equal in every partition. Some may have no rows."""

    @classmethod
    def of(cls, value: Value) -> Groups:
        if isinstance(value, Numeric) and (whole := _whole_numbers(value)) is not None:
            codes, keys = _numbered(whole)
            return cls(np.where(missing, -1, codes) if (missing := _gaps(value)) is not None else codes, pd.Index(keys))
        factor = as_factor(value)
        labels = pd.Index(factor.levels, dtype=object)
        return cls(factor.codes, labels.astype(float) if factor.order == "number" else labels)

    def crossed(self, other: Groups) -> Groups:
        """The cells that occur. No row may be missing."""
        codes, cells = _numbered(self.codes.astype(np.int64) * len(other.keys) + other.codes)
        sides = zip((self.keys, other.keys), np.divmod(cells, len(other.keys)), strict=True)
        keys = [taken.get_level_values(at) for own, rows in sides for taken in [own[rows]] for at in range(own.nlevels)]
        return Groups(codes, pd.MultiIndex.from_arrays(keys))


def _gaps(value: Numeric) -> AnyArray | None:
    return value.missing if value.gaps is not None or value.stored.dtype.kind == "f" else None


def _whole_numbers(value: Numeric) -> AnyArray | None:
    """Ids often arrive as floats, because one is missing."""
    if value.stored.ndim != 1:
        return None
    if value.stored.dtype.kind != "f":
        return value.stored
    floats = np.nan_to_num(value.stored, nan=0.0)
    with np.errstate(invalid="ignore"):
        whole = floats.astype(np.int64)
    return whole if (whole == floats).all() else None


def _numbered(numbers: AnyArray) -> tuple[Integers, AnyArray]:
    """Codes, and the number that each stands for. Integers that lie close together need no hashing."""
    if numbers.dtype.kind == "i" and numbers.size:
        low, high = int(numbers.min()), int(numbers.max())
        if high - low <= numbers.size // 4:
            return np.subtract(numbers, low, dtype=np.int64), low + np.arange(high - low + 1)
    return pd.factorize(numbers)
