"""Functions whose result in a row depends on that row alone."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ....errors import DataError, LimitError, listing
from ....numerics import routes
from ....numerics.arrays import AnyArray, Floats, require_memory
from ....numerics.threads import each_block
from ...data.disguises import read_number
from ...data.labels import IntervalLabel
from ...data.levels import LevelCensus, codes_among
from ...data.values import (
    Factor,
    Logical,
    Numeric,
    RowError,
    Value,
    as_factor,
    as_numeric,
    as_strings,
    as_vector,
    matrix_of,
)
from ..learning import Learn
from .factors import settled
from .signature import AnyRows, FiniteNumber, Flag, LabelRows, NumberRows, Setting, TruthRows, Whole

MAX_CONSTANT_LENGTH = 1_000_000


def mapped(operation: Callable[..., AnyArray], *operands: Numeric) -> Numeric:
    """`operation` on each entry. A vector is paired with every column of a matrix."""
    arrays = [operand.floats for operand in operands]
    matrices = [operand for operand in operands if len(operand.shape) == 2]
    if matrices:
        if len({matrix.shape for matrix in matrices}) > 1:
            raise DataError("the matrices differ in shape")
        arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
        return Numeric(operation(*arrays), names=matrices[0].names)
    rows = max(array.size for array in arrays)
    if rows <= 2 * routes.BLOCK_ROWS or not isinstance(operation, np.ufunc):
        return Numeric(np.asarray(operation(*arrays)))
    out = np.empty(rows)
    each_block(lambda block: operation(*(x[block] if x.ndim else x for x in arrays), out=out[block]), rows, 1)
    return Numeric(out)


def of_numbers(operation: Callable[[Floats], AnyArray]) -> Callable[[Numeric], Value]:
    def function(x: NumberRows) -> Value:
        return mapped(operation, x)

    return function


def identity(x: AnyRows) -> Value:
    return x


def offset(x: NumberRows) -> Value:
    return x


def power(x: NumberRows, y: NumberRows) -> Value:
    return mapped(np.square, x) if not y.shape and y.floats == 2 else mapped(np.power, x, y)


def log(x: NumberRows, base: NumberRows | None = None) -> Value:
    if base is None:
        return mapped(np.log, x)
    if not base.shape and base.floats in (2, 10):
        return mapped(np.log2 if base.floats == 2 else np.log10, x)
    return mapped(np.divide, mapped(np.log, x), mapped(np.log, base))


def round_(x: NumberRows, digits: Whole = 0) -> Value:
    return mapped(partial(rounded, digits=digits) if digits else np.rint, x)


def numpy_round(x: NumberRows, decimals: Whole = 0) -> Value:
    return mapped(lambda values: values.round(max(-308, min(decimals, 308))), x)


def rounded(values: Floats, digits: int) -> Floats:
    """The nearer of the two candidates as floats: 0.15 is below a tie, though 0.15 * 10 is not."""
    scale = 10.0 ** min(abs(digits), 308)
    shifted = values * scale if digits > 0 else values / scale
    low, high = np.floor(shifted), np.ceil(shifted)
    down, up = (low / scale, high / scale) if digits > 0 else (low * scale, high * scale)
    goes_down = (values - down < up - values) | ((values - down == up - values) & (low % 2 == 0))
    return np.where(abs(shifted) < 1e15, np.where(goes_down, down, up), values)


def pmin(*values: NumberRows, na_rm: Flag = False) -> Value:
    return reduce(lambda left, right: mapped(np.fmin if na_rm else np.minimum, left, right), values)


def pmax(*values: NumberRows, na_rm: Flag = False) -> Value:
    return reduce(lambda left, right: mapped(np.fmax if na_rm else np.maximum, left, right), values)


def ifelse(test: TruthRows, yes: AnyRows, no: AnyRows) -> Value:
    def choose(first: AnyArray, second: AnyArray, missing: float) -> AnyArray:
        return np.where(test.missing, missing, np.where(test.codes == 1, first, second))

    if isinstance(yes, Factor) or isinstance(no, Factor):
        first, second = as_factor(yes), as_factor(no)
        levels = tuple(dict.fromkeys(first.levels + second.levels))
        return Factor(choose(codes_among(first, levels), codes_among(second, levels), -1), levels, "text", True)
    if isinstance(yes, Logical) and isinstance(no, Logical):
        return Logical(choose(yes.codes, no.codes, -1))
    return Numeric(choose(as_vector(yes), as_vector(no), np.nan))


def is_na(x: LabelRows) -> Value:
    return Logical.of(x.missing)


def as_number(learn: Learn, x: LabelRows) -> Value:
    if not isinstance(x, Factor):
        number = as_numeric(x)
        return Numeric(number.stored, number.gaps, number.names)
    if not x.is_text:
        codes = settled(learn, x, _Positions).codes
        return Numeric(np.asarray(np.add(codes, 1, dtype=np.int64)), np.asarray(codes < 0))
    numbers = [read_number(label) for label in x.levels]
    if (unreadable := np.isin(x.codes, [code for code, number in enumerate(numbers) if number is None])).any():
        row = int(unreadable.argmax())
        raise RowError(f"{x.levels[x.codes.flat[row]]!r} is not a number; mend it, or make it missing", row)
    return Numeric(np.asarray(np.array([*numbers, np.nan], dtype=np.float64)[x.codes]))


class _Positions(LevelCensus):
    """Levels that will be replaced by their positions. Those of factor(x) were asked for in so many words."""

    def finish(self) -> list[str]:
        levels = super().finish()
        numbers = enumerate(map(read_number, levels if self.order == "declared" else ()), 1)
        if any(number is not None and math.isfinite(number) and number != at for at, number in numbers):
            raise DataError(
                f"it may mean the values {listing(levels)} or their positions 1 to {len(levels)}; "
                "write as.numeric(as.character(x)) for the values, or as.numeric(factor(x)) for the positions"
            )
        return levels


def as_integer(learn: Learn, x: LabelRows) -> Value:
    number = as_numeric(as_number(learn, x))
    if number.stored.dtype.kind != "f":
        return number
    floats = as_vector(number)
    gaps = np.asarray(~(abs(floats) < 2**63))
    return Numeric(np.where(gaps, 0, floats).astype(np.int64), gaps)


def as_character(x: LabelRows) -> Value:
    factor = as_factor(x)
    levels = tuple(str(level) if isinstance(level, IntervalLabel) else level for level in factor.levels)
    return Factor(factor.codes, levels, "text", is_text=True)


def as_truth(x: TruthRows) -> Value:
    return x


def sequence(
    from_: FiniteNumber, to: FiniteNumber, by: FiniteNumber | None = None, length_out: Whole | None = None
) -> Value:
    """R's seq(), and a:b."""
    if by is not None and length_out is not None:
        raise DataError("give by or length.out, but not both")
    step = math.copysign(1, to - from_) if by is None else by
    # The allowance lets seq(0, 0.3, 0.1) reach its end.
    count = ((to - from_) / step + 1e-10) // 1 + 1 if length_out is None and step else length_out or 0
    if count > MAX_CONSTANT_LENGTH:
        raise LimitError(f"a constant holds at most {MAX_CONSTANT_LENGTH:,} values, not {count:,.0f}")
    if not count >= 1:
        raise DataError(f"no such steps lead from {from_:g} to {to:g}")
    values = np.linspace(from_, to, length_out) if length_out else from_ + step * np.arange(count)
    return Numeric(values.clip(min(from_, to), max(from_, to)).squeeze())


def combine(*values: Setting, names: tuple[str | None, ...]) -> Value:
    """R's c(). Names are allowed, and mean nothing here."""
    if sum(int(np.prod(value.shape)) for value in values) > MAX_CONSTANT_LENGTH:
        raise LimitError(f"a constant holds at most {MAX_CONSTANT_LENGTH:,} values")
    if len(values) == 1:
        return values[0]
    if any(isinstance(value, Factor) for value in values):
        factors = [as_factor(value) for value in values]
        levels = tuple(dict.fromkeys(level for factor in factors for level in factor.levels))
        return Factor(np.hstack([codes_among(factor, levels) for factor in factors]), levels, "text", True)
    if len(truths := [value.codes for value in values if isinstance(value, Logical)]) == len(values):
        return Logical(np.hstack(truths))
    return Numeric(np.hstack([as_vector(value) for value in values]))


def cbind(*values: NumberRows, names: tuple[str | None, ...]) -> Value:
    columns = [column for value in values for column in value.columns]
    require_memory(len(columns) * max(column.size for column in columns), "the matrix")
    labels: list[str] = []
    for value, name in zip(values, names, strict=True):
        labels += (value.names or [""] * value.shape[1]) if len(value.shape) == 2 else [name or ""]
    matrix = np.array(np.broadcast_arrays(*columns), dtype=np.float64).T
    return matrix_of(matrix, tuple(labels) if any(labels) and matrix.ndim == 2 else None)


def columns_of(x: NumberRows, j: Setting) -> Value:
    """M[, j]: by names, by positions from 1, or all but those at negative positions."""
    if len(x.shape) != 2:
        raise DataError("[, j] takes the columns of a matrix, and this is one column")
    names = x.names or ()
    if isinstance(j, Factor):
        if unknown := [name for name in as_strings(j) if name not in names]:
            raise DataError(f"the matrix has no column {unknown[0]!r}; it has {listing(names) or 'no names'}")
        places = list(map(names.index, as_strings(j)))
    else:
        wanted, every = as_vector(j).reshape(-1).tolist(), range(1, x.shape[1] + 1)
        is_inside = all(at in every for at in wanted)
        places = [int(at) - 1 for at in (wanted if is_inside else [at for at in every if -at not in wanted])]
        if not (isinstance(j, Numeric) and places and (is_inside or all(-at in every for at in wanted))):
            raise DataError(f"its columns are counted from 1 to {x.shape[1]}, as in R; -1 means all but the first")
    return matrix_of(x.stored[:, places], tuple(x.suffixes[at] for at in places) if len(places) > 1 and names else None)


def pnorm(q: NumberRows, mean: FiniteNumber = 0, sd: FiniteNumber = 1) -> Value:
    from scipy.special import ndtr

    return mapped(lambda values: np.asarray(ndtr((values - mean) / sd)), q)


def qnorm(p: NumberRows, mean: FiniteNumber = 0, sd: FiniteNumber = 1) -> Value:
    from scipy.special import ndtri

    return mapped(lambda values: np.asarray(mean + sd * ndtri(values)), p)
