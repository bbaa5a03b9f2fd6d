"""Rows divided into groups, such as clusters or firms. There may be millions, so none need be spelled as a level."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.arrays import AnyArray, Integers, look_up
from .labels import Numeral
from .levels import LevelCensus, codes_among, codes_present
from .values import Factor, Numeric, Value, as_factor


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    codes: Integers
    """Positions in `keys`; -1 is missing."""
    keys: pd.Index[Any]
    """What each group is, in terms that are equal in every partition. Some may have no rows."""

    @classmethod
    def of(cls, value: Value, in_order: bool = False) -> Groups:
        """With `in_order`, the keys stand as a factor's levels would."""
        if isinstance(value, Numeric) and (whole := whole_numbers(value)) is not None:
            codes, keys = _numbered(whole, in_order)
            is_complete = value.gaps is None and value.stored.dtype.kind != "f"
            return cls(codes if is_complete else np.where(value.missing, -1, codes), pd.Index(keys))
        factor = as_factor(value)
        if in_order:
            factor = Factor(codes_among(factor, levels := LevelCensus.of(factor).in_use()), levels, factor.order)
        labels = factor.levels if factor.order != "number" else tuple(map(_plain_numeral, factor.levels))
        return cls(factor.codes, pd.Index(labels, dtype=object))

    def crossed(self, other: Groups, in_order: bool = False) -> Groups:
        """Their cells, the first changing slowest."""
        cells = np.maximum(self.codes, 0, dtype=np.int64) * len(other.keys) + np.maximum(other.codes, 0)
        codes, cells = _numbered(cells, in_order)
        if min(self.codes.min(initial=0), other.codes.min(initial=0)) < 0:
            codes = np.where((self.codes < 0) | (other.codes < 0), -1, codes)
        cells = cells[: len(self.keys) * len(other.keys)]  # None at all, if either has no keys.
        axes: list[Any] = []
        places: list[Any] = []
        for keys, at in zip((self.keys, other.keys), np.divmod(cells, len(other.keys) or 1), strict=True):
            axes += keys.levels if isinstance(keys, pd.MultiIndex) else [keys]
            places += [own[at] for own in keys.codes] if isinstance(keys, pd.MultiIndex) else [at]
        return Groups(codes, pd.MultiIndex(axes, places, verify_integrity=False))

    def in_use(self, rows: Integers | None) -> Groups:
        """Without the keys that none of these rows has."""
        if (used := codes_present(self.codes, rows, len(self.keys))).all():
            return self
        return Groups(look_up(np.append(np.where(used, used.cumsum() - 1, -1), -1), self.codes), self.keys[used])


def whole_numbers(value: Numeric) -> AnyArray | None:
    """The values as integers, if all are whole: ids often arrive as floats, because one is missing."""
    if value.stored.ndim != 1 or value.unit:
        return None
    if value.stored.dtype.kind != "f":
        return value.stored
    floats = np.nan_to_num(value.stored, nan=0.0)
    with np.errstate(invalid="ignore"):
        whole = floats.astype(np.int64)
    return whole if (whole == floats).all() else None


def _plain_numeral(label: str) -> str:
    """1e+05 is the label of a float, and 100000 that of the same integer."""
    return Numeral(int(Decimal(label))) if "e+" in label else label


def _numbered(numbers: AnyArray, in_order: bool) -> tuple[Integers, AnyArray]:
    """Codes, and the number that each stands for. Integers that lie close together need no hashing."""
    if numbers.dtype.kind == "i" and numbers.size:
        low, high = int(numbers.min()), int(numbers.max())
        if high - low <= numbers.size // 2:
            return np.subtract(numbers, low, dtype=np.int64), low + np.arange(high - low + 1)
    return pd.factorize(numbers, sort=in_order)
