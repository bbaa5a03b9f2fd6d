"""The three kinds of value that a formula computes with.

A single constant has no axes, so that it broadcasts; anything else has one entry per row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ...errors import DataError
from ...grammar.spelling import spell_number
from ...numerics.arrays import AnyArray, Floats, Integers, Mask, code_type, look_up
from .clocks import moment_label
from .contrasts import Contrast
from .labels import Numeral

Unit: TypeAlias = str
"""Seconds or days since 1970: "datetime", which may be a `Clock`, or "date". From one moment to another: "duration"
or "days". Seconds since midnight: "time". Periods since 1970: "period[M]" and the like."""
Order: TypeAlias = Literal["declared", "used", "text", "number"]
"""How levels line up: as listed; as listed, less the unused; by code point; by value."""

SECONDS_A_DAY = 86_400


class RowError(DataError):
    """A fault in one row, raised where the row's label is not known."""

    def __init__(self, message: str, position: int = 0, levels: tuple[str, ...] | None = None) -> None:
        super().__init__(message, levels=levels)
        self.position = position


@dataclass(frozen=True, slots=True, eq=False)
class Numeric:
    stored: AnyArray
    """A vector or a matrix. Integers stay as they came, so that large ids stay distinct."""
    gaps: Mask | None = None
    """Where stored integers are missing. Floats use NaN."""
    names: tuple[str, ...] | None = None
    unit: Unit | None = None
    labels: tuple[str, ...] | None = None
    """Of the rows of a constant that came as a pandas object."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def floats(self) -> Floats:
        floats = self.stored.astype(np.float64, copy=False)
        return floats if self.gaps is None else np.where(self.gaps, np.nan, floats)

    @property
    def missing(self) -> Mask:
        missing: Mask = np.isnan(self.stored) if self.gaps is None else self.gaps
        return np.asarray(missing.any(axis=1)) if missing.ndim == 2 else missing

    @property
    def columns(self) -> list[AnyArray]:
        values = self.stored if self.gaps is None else self.floats
        return list(values.T) if values.ndim == 2 else [values]

    @property
    def suffixes(self) -> tuple[str, ...]:
        """What R appends to the label for each column."""
        if self.stored.ndim < 2:
            return ("",)
        return self.names or tuple(str(number + 1) for number in range(self.shape[1]))


@dataclass(frozen=True, slots=True, eq=False)
class Logical:
    codes: Integers
    """0 for FALSE, 1 for TRUE, -1 for NA."""

    @classmethod
    def of(cls, truth: Mask, missing: Mask | None = None) -> Logical:
        codes = np.asarray(truth).view(np.int8)
        return cls(codes if missing is None or not missing.any() else np.where(missing, np.int8(-1), codes))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def missing(self) -> Mask:
        return self.codes < 0


@dataclass(frozen=True, slots=True, eq=False)
class Factor:
    codes: Integers
    """Positions in `levels`; -1 is missing."""
    levels: tuple[str, ...]
    order: Order = "declared"
    """Levels are put in this order only when that matters, since it takes all the rows."""
    is_text: bool = False
    """Strings that nobody has declared to be a factor."""
    ordered: bool = False
    contrast: Contrast | None = None

    @classmethod
    def from_labels(cls, codes: Integers, labels: list[str | None], order: Order, is_text: bool = False) -> Factor:
        """A factor from labels that may repeat, or be None for missing."""
        numbers = {label: number for number, label in enumerate(dict.fromkeys(x for x in labels if x is not None))}
        if len(numbers) < len(labels):
            codes = recode(codes, [-1 if label is None else numbers[label] for label in labels])
        return cls(codes.astype(code_type(len(numbers)), copy=False), tuple(numbers), order, is_text)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def missing(self) -> Mask:
        return self.codes < 0


Value: TypeAlias = Numeric | Logical | Factor

TRUTH_LEVELS: tuple[str, ...] = ("FALSE", "TRUE")


def matrix_of(values: AnyArray, names: tuple[str, ...] | None = None) -> Numeric:
    """A matrix of one column is that column: R gives it no suffix."""
    return Numeric(values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values, names=names)


def text_of(text: str) -> Factor:
    return Factor(np.zeros((), np.int8), (text,), "text", is_text=True)


def picked(value: Value, rows: Integers | slice | int) -> Value:
    """Some rows of a value. One position gives a constant."""
    if isinstance(value, Numeric):
        gaps = None if value.gaps is None else np.asarray(value.gaps[rows])
        return replace(value, stored=np.asarray(value.stored[rows]), gaps=gaps)
    return replace(value, codes=np.asarray(value.codes[rows]))


def recode(codes: Integers, targets: list[int]) -> Integers:
    """Replace code k by `targets[k]`; missing stays missing."""
    if targets == list(range(len(targets))):
        return codes
    table = np.array([*targets, -1], code_type(max(targets)))
    if codes.itemsize == table.itemsize == 1 and codes.size > 4096:
        # NumPy would first widen every code to eight bytes.
        return np.frombuffer(bytearray(codes.data).translate(table.tobytes().ljust(256, b"\xff")[:256]), np.int8)
    return np.asarray(look_up(table, codes))


def is_suspect(value: Value) -> bool:
    """Whether a value may be missing or infinite. A sum of squares is the quickest way to see that none is."""
    if not isinstance(value, Numeric):
        return bool(value.codes.size and value.codes[value.codes.argmin()] < 0)
    if value.stored.dtype.kind != "f":
        return value.gaps is not None
    return not math.isfinite(np.vdot(flat := value.stored.ravel("K"), flat))


def kind_of(value: Value) -> str:
    match value:
        case Numeric():
            return value.unit or ("matrix" if value.stored.ndim == 2 else "number")
        case Logical():
            return "logical"
    return "text" if value.is_text else "ordered" if value.ordered else "factor"


def is_calendar(unit: Unit | None) -> bool:
    """Periods and times of day, which are as often groups as points on a line."""
    return unit is not None and unit.startswith(("period[", "time"))


def frequency_of(unit: Unit) -> str:
    return unit.removeprefix("period[").removesuffix("]")


def as_numeric(value: Value) -> Numeric:
    match value:
        case Numeric():
            return value
        case Logical():
            return Numeric(np.where(value.missing, np.nan, value.codes))
    raise DataError(f"arithmetic needs numbers, not {'text' if value.is_text else 'a factor'}; see as.numeric()")


def as_logical(value: Value) -> Logical:
    if isinstance(value, Factor):
        raise DataError(f"TRUE or FALSE is needed here, not {'text' if value.is_text else 'a factor'}")
    if isinstance(value, Numeric):
        return Logical.of(as_vector(value) != 0, value.missing)
    return value


def as_vector(value: Value) -> Floats:
    floats = as_numeric(value).floats
    if floats.ndim == 2:
        raise DataError(f"a single column is needed here, not a matrix of {floats.shape[1]}")
    return floats


def as_factor(value: Value) -> Factor:
    """The value's labels. Numbers that agree to 15 digits are one level, as in R."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        return Factor(value.codes, TRUTH_LEVELS, "used")
    if value.stored.ndim == 2:
        raise DataError("a matrix cannot be a factor")
    codes, distinct = _distinct(value.stored.reshape(-1))
    if value.gaps is not None:
        codes = np.where(value.gaps, -1, codes)
    labels: list[str | None] = [level_label(number, value.unit) for number in distinct]
    order: Order = "text" if value.unit in ("date", "datetime") or is_calendar(value.unit) else "number"
    return Factor.from_labels(codes.reshape(value.shape), labels, order)


def as_labels(value: Value) -> list[str | None]:
    factor = as_factor(value)
    return [None if code < 0 else factor.levels[code] for code in factor.codes.reshape(-1).tolist()]


def as_strings(value: Value) -> list[str]:
    return [label for label in as_labels(value) if label is not None]


def _distinct(numbers: AnyArray) -> tuple[Integers, list[float]]:
    """Codes, and numbers that include all of those present."""
    if numbers.dtype.kind == "i" and numbers.size > 4096:
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 4096:  # Close integers need no hashing.
            return np.subtract(numbers, low, dtype=np.int64), list(range(low, high + 1))
    codes, distinct = pd.factorize(numbers)
    if not _is_narrow(numbers):
        return codes, distinct.tolist()
    written = _shortened(distinct, numbers.dtype)
    return codes, np.where(written.astype(numbers.dtype) == distinct, written, distinct).tolist()


def as_stored(constants: Floats, column: Numeric) -> Floats:
    """A float32 column cannot hold 0.1, so for it that constant means the nearest that it can hold."""
    if not _is_narrow(column.stored):
        return constants
    narrow = column.stored.dtype
    return np.where(_shortened(constants, narrow) == constants, constants.astype(narrow), constants)


def _is_narrow(numbers: AnyArray) -> bool:
    return numbers.dtype.kind == "f" and numbers.itemsize < 8


def _shortened(numbers: AnyArray, narrow: np.dtype[Any]) -> Floats:
    """To the decimal digits that the type is sure to keep. Whole numbers stay as they are."""
    short = np.char.mod(f"%.{np.finfo(narrow).precision}g", numbers).astype(np.float64)
    return np.where(numbers == np.rint(numbers), numbers, short)


def level_label(number: float, unit: Unit | None = None) -> str:
    if unit in ("date", "datetime") and abs(number) < (2e10 if unit == "datetime" else 2e5):
        return moment_label(number * SECONDS_A_DAY if unit == "date" else number, unit)
    if unit and is_calendar(unit) and math.isfinite(number):
        if unit == "time":
            return moment_label(number % SECONDS_A_DAY, None)[len("1970-01-01 ") :] or "00:00:00"
        return str(pd.Period(ordinal=math.floor(number), freq=frequency_of(unit)))
    if isinstance(number, int):
        return Numeral(number)
    text = spell_number(number)
    # Ids that arrive as floats, because one is missing, must not be merged by rounding.
    return Numeral(int(number) if number.is_integer() and float(text) != number else text)
