"""R's operators, with R's rules for missing values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ....errors import DataError
from ....numerics.arrays import AnyArray, look_up
from ...data.labels import distinct_positions, sorted_labels
from ...data.levels import codes_among, known_codes
from ...data.values import (
    Factor,
    Logical,
    Numeric,
    Value,
    as_factor,
    as_labels,
    as_logical,
    as_numeric,
    as_stored,
    as_vector,
    is_calendar,
    recode,
)
from ...data.written_times import read_times
from ..learning import Learn
from .elementwise import mapped, power, sequence
from .factors import crossed_factors, settled
from .units import scaled_unit, shared_unit, unit_after, with_unit

Operator = Callable[[Learn, Value, Value], Value]


def prefix(operator: str, operand: Value) -> Value:
    if operator == "!":
        truth = as_logical(operand)
        return Logical.of(truth.codes == 0, truth.missing)
    number = as_numeric(operand)
    return with_unit(mapped(np.negative, number), scaled_unit(number)) if operator == "-" else number


def _arithmetic(operation: np.ufunc, learn: Learn, left: Value, right: Value) -> Value:
    first, second = as_numeric(left), as_numeric(right)
    result = power(first, second) if operation is np.power else mapped(operation, first, second)
    if not (first.unit or second.unit):
        return result
    return with_unit(result, unit_after(operation, first, second))


def _compare(test: np.ufunc, learn: Learn, left: Value, right: Value) -> Value:
    left, right = left if left.shape else _read_times(left, right), right if right.shape else _read_times(right, left)
    if isinstance(left, Factor) or isinstance(right, Factor):
        if test in (np.equal, np.not_equal):
            first, second = _matched(as_factor(left), as_factor(right))
        else:
            first, second = _ranked(learn, left, right)
        return Logical.of(test(first, second), (first < 0) | (second < 0))
    first, second = _exact(_beside(as_numeric(left), right), _beside(as_numeric(right), left))
    return Logical.of(test(first, second), left.missing | right.missing)


def _beside(number: Numeric, other: Value) -> Numeric:
    """A constant as the column that it is compared with would hold it."""
    if number.shape or number.stored.dtype.kind != "f" or not isinstance(other, Numeric):
        return number
    return replace(number, stored=as_stored(number.floats, other))


def _exact(left: Numeric, right: Numeric) -> tuple[AnyArray, AnyArray]:
    """Integers are compared as integers, since large ids are not all floats."""
    shared_unit((left, right))
    if all(side.stored.dtype.kind != "f" and len(side.shape) < 2 for side in (left, right)):
        return left.stored, right.stored
    return as_vector(left), as_vector(right)


def _read_times(constant: Value, other: Value) -> Value:
    """Text that is compared with dates or times is such itself."""
    unit = other.unit if isinstance(other, Numeric) else None
    if isinstance(constant, Factor) and unit and (unit in ("date", "datetime") or is_calendar(unit)):
        return read_times(constant, unit)
    return constant


def _matched(left: Factor, right: Factor) -> tuple[AnyArray, AnyArray]:
    """Codes that are equal where the labels are."""
    absent, found = len(left.levels), distinct_positions(right.levels, left.levels)
    return left.codes, recode(right.codes, [absent if at < 0 else at for at in found])


def _ranked(learn: Learn, left: Value, right: Value) -> tuple[AnyArray, AnyArray]:
    """Codes that are in the order of the values."""
    sides = as_factor(left), as_factor(right)
    if ordered := [side for side in sides if side.ordered]:
        levels = settled(learn, ordered[0]).levels
        return known_codes(sides[0], levels), known_codes(sides[1], levels)
    if not all(side.is_text for side in sides):
        raise DataError("only numbers, text with text, and ordered factors have an order; see ordered()")
    levels = tuple(sorted_labels([*{*sides[0].levels, *sides[1].levels}]))
    return codes_among(sides[0], levels), codes_among(sides[1], levels)


def _connect(decisive: int, learn: Learn, left: Value, right: Value) -> Value:
    """& and |. One FALSE decides &, and one TRUE decides |, even beside an NA."""
    if isinstance(left, Factor) or isinstance(right, Factor):
        raise DataError("& and | need TRUE or FALSE on both sides")
    first, second = as_logical(left), as_logical(right)
    decided = (first.codes == decisive) | (second.codes == decisive)
    return Logical.of(decided if decisive else ~decided, ~decided & (first.missing | second.missing))


def _is_in(learn: Learn, left: Value, right: Value) -> Value:
    right = _read_times(right, left)
    if isinstance(left, Factor) or isinstance(right, Factor):
        factor, wanted = as_factor(left), as_labels(right)
        found = distinct_positions(factor.levels, [label for label in wanted if label is not None])
        return Logical.of(look_up(np.array([*(at >= 0 for at in found), None in wanted]), factor.codes))
    numbers, choices = _exact(as_numeric(left), as_numeric(right))
    choices = as_stored(choices, as_numeric(left))
    return Logical.of(np.where(left.missing, right.missing.any(), np.isin(numbers, choices[~right.missing])))


def _sequence(learn: Learn, left: Value, right: Value) -> Value:
    if isinstance(left, Factor) and isinstance(right, Factor):
        return crossed_factors([settled(learn, left), settled(learn, right)], ":", first_fastest=False)
    first, last = as_vector(left), as_vector(right)
    if first.ndim or last.ndim or not np.isfinite(last - first):
        raise DataError("inside a function, a:b counts from one number to another; for a product write a * b")
    return sequence(float(first), float(last))


OPERATORS: dict[str, Operator] = {
    "+": partial(_arithmetic, np.add),
    "-": partial(_arithmetic, np.subtract),
    "*": partial(_arithmetic, np.multiply),
    "/": partial(_arithmetic, np.divide),
    "^": partial(_arithmetic, np.power),
    "%%": partial(_arithmetic, np.mod),
    "%/%": partial(_arithmetic, np.floor_divide),
    "==": partial(_compare, np.equal),
    "!=": partial(_compare, np.not_equal),
    "<": partial(_compare, np.less),
    "<=": partial(_compare, np.less_equal),
    ">": partial(_compare, np.greater),
    ">=": partial(_compare, np.greater_equal),
    "&": partial(_connect, 0),
    "|": partial(_connect, 1),
    "%in%": _is_in,
    ":": _sequence,
}
