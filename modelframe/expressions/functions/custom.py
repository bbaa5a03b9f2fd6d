"""The user's own functions, given in `env`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....errors import DataError, WilkinsonError
from ....numerics.arrays import Integers
from ...data.columns import read_column
from ...data.copies import exact_integers, owned, to_python
from ...data.values import Factor, Numeric, Value, as_labels, kind_of, picked
from ..learning import Learn
from .factors import settled

_MOST_COLUMNS = 8


@dataclass(frozen=True, slots=True)
class Transform:
    """A function for formulas that learns from the data, and treats new rows by what it learned.

    `learn(*arguments)` returns a state made of numbers, strings, arrays, lists and dicts.
    `apply(state, *arguments)` returns a column or a matrix, each row from that row alone.
    `merge(state, state)` returns the state of both sets of rows; only Dask needs it.

    >>> unit = wk.Transform(learn=lambda x: np.nanmax(x), apply=lambda top, x: x / top, merge=max)
    >>> design = wk.model_matrix("~ unit(x) - 1", {"x": [1, 2, 4]}, env={"unit": unit}).design
    >>> design.matrix({"x": [8]}).X
    array([[2.]])
    """

    learn: Callable[..., Any]
    apply: Callable[..., Any]
    merge: Callable[[Any, Any], Any] | None = None


def is_function(candidate: object) -> bool:
    return callable(candidate) or isinstance(candidate, Transform)


@dataclass(frozen=True, slots=True)
class _UserDigest:
    state: Any
    combine: Callable[[Any, Any], Any] | None
    is_empty: bool = False

    def merge(self, other: _UserDigest) -> _UserDigest:
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        if self.combine is None:
            raise DataError("a Transform needs merge= to learn from data in partitions")
        return _UserDigest(self.combine(self.state, other.state), self.combine)

    def finish(self) -> Any:
        return copy.deepcopy(self.state)


@dataclass(frozen=True, slots=True)
class Operand:
    name: str | None
    value: Value
    per_row: bool


@dataclass(frozen=True, slots=True)
class CustomCall:
    """A user's function, with what it learned, and its arguments."""

    function: Callable[..., Any]
    operands: Sequence[Operand]

    @classmethod
    def of(cls, learn: Learn, function: Any, operands: Sequence[Operand]) -> CustomCall:
        operands = [
            Operand(one.name, settled(learn, one.value), True)
            if one.per_row and isinstance(one.value, Factor) and not one.value.is_text
            else one
            for one in operands
        ]
        if not isinstance(function, Transform):
            return cls(function, operands)
        is_empty = any(one.per_row and not one.value.shape[0] for one in operands)
        study = cls(function.learn, operands)
        state = learn(lambda: _UserDigest(None if is_empty else study._run(), function.merge, is_empty))
        return cls(partial(function.apply, state), operands)

    def value(self, rows: Integers | None = None) -> Value:
        return owned(read_column(self._run(rows)))

    def _run(self, rows: Integers | None = None) -> Any:
        values = [picked(one.value, rows) if one.per_row and rows is not None else one.value for one in self.operands]
        pairs = [(one.name, to_python(value)) for one, value in zip(self.operands, values, strict=True)]
        named = {name.replace(".", "_"): value for name, value in pairs if name}
        try:
            return self.function(*(value for name, value in pairs if not name), **named)
        except Exception as error:
            has_ids = any(isinstance(one, Numeric) and exact_integers(one) is not None for one in values)
            hint = "; integers beyond 2^53 come as Python's own, so for floats pass x + 0" * has_ids
            raise DataError(f"the function raised {type(error).__name__}: {error}{hint}") from error

    def depends_on_other_rows(self, result: Value) -> bool:
        """Whether some rows, given on their own, get other values than they got among all."""
        try:
            return not all(_alike(self.value(rows), picked(result, rows)) for rows in self._trials(result))
        except WilkinsonError:
            return True

    def _trials(self, result: Value) -> list[Integers]:
        size = result.shape[0]
        spread = np.linspace(size - 1, 0, min(size // 2 + 1, 256)).astype(np.intp)
        columns = [result, *(one.value for one in self.operands if one.per_row)]
        alone = {0, size // 2, size - 1}.union(*map(_telling_rows, columns))
        return [spread, *(np.array([row]) for row in sorted(alone))]


def _telling_rows(value: Value) -> set[int]:
    """Clipping, ranks and ranges show at the extremes, pooling in the rarest levels, and filling in at a gap."""
    if not len(missing := value.missing) or missing.all():
        return set()
    if isinstance(value, Numeric):
        columns = value.columns[:_MOST_COLUMNS]
        ends = (int(find(one)) for one in columns for find in (np.nanargmin, np.nanargmax) if not pd.isna(one).all())
        has_repeats = 2 * len(pd.unique(first := columns[0][:256])) <= len(first)
        return {int(missing.argmax()), *ends, *(_by_frequency(pd.factorize(columns[0])[0]) if has_repeats else ())}
    return {int(missing.argmax()), *_by_frequency(value.codes)}


def _by_frequency(codes: Integers) -> list[int]:
    """A row of each of the two rarest codes, and of the commonest."""
    counts = np.bincount(codes[codes >= 0], minlength=1)
    present = np.flatnonzero(counts)
    ordered = present[np.argsort(counts[present], kind="stable")]
    return [int((codes == code).argmax()) for code in (*ordered[:2], *ordered[-1:])]


def _alike(first: Value, second: Value) -> bool:
    if first.shape != second.shape:
        return False
    if first.missing.all() and second.missing.all():
        return True
    if isinstance(first, Numeric) and isinstance(second, Numeric):
        return bool(np.allclose(first.floats, second.floats, rtol=1e-10, atol=0, equal_nan=True))
    return kind_of(first) == kind_of(second) and as_labels(first) == as_labels(second)
