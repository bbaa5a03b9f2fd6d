"""The variables as plain arrays, handed out in blocks of kept rows.

Dropped rows are skipped block by block, so no variable is ever copied just to lose them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import itemgetter, methodcaller

import numpy as np

from ...numerics.arrays import AnyArray, Floats, Integers, code_type, side_by_side
from .plan import Strip


@dataclass(slots=True)
class Block:
    size: int
    numbers: list[Floats]
    codes: list[Integers]
    level_counts: tuple[int, ...]
    responses: list[Floats] = field(default_factory=list)
    weights: Floats | None = None
    offset: Floats | None = None
    stack: Callable[[], Floats | None] | None = None
    """Finds the numbers, and then perhaps the responses, as one matrix, if they lie so in memory."""
    _cells: dict[tuple[int, ...], Integers] = field(default_factory=dict)

    @property
    def root_weights(self) -> Floats | None:
        return None if self.weights is None else np.sqrt(self.weights)

    def cells(self, factors: tuple[int, ...]) -> Integers:
        """One code for each combination of levels; the first factor changes fastest."""
        if len(factors) == 1:
            return self.codes[factors[0]]
        if factors not in self._cells:
            counts = [self.level_counts[factor] for factor in factors]
            cells = np.multiply(self.codes[factors[-1]], math.prod(counts[:-1]), dtype=code_type(math.prod(counts)))
            self._cells[factors] = np.add(cells, self.cells(factors[:-1]), out=cells)
        return self._cells[factors]

    def product(self, strip: Strip, out: Floats | None = None) -> Floats | None:
        """The strip's numbers, or None where it has none. The result may be the data's own array, and not `out`."""
        if not strip.product:
            return None
        product = self.numbers[strip.product[0]]
        for number in strip.product[1:]:
            product = np.multiply(product, self.numbers[number], out=out)
        return np.subtract(product, strip.centre, out=out) if strip.centre else product


@dataclass(frozen=True, eq=False)
class Arrays:
    size: int
    """The number of kept rows."""
    kept: Integers | None
    numbers: list[AnyArray]
    codes: list[Integers]
    level_counts: tuple[int, ...]
    responses: list[AnyArray]
    weights: Floats | None
    offset: Floats | None

    def block(self, rows: slice | Integers) -> Block:
        at = rows if self.kept is None else self.kept[rows]
        is_slice = isinstance(at, slice)
        pick = itemgetter(at) if is_slice else methodcaller("take", at, mode="wrap")
        numbers, responses = list(map(pick, self.numbers)), list(map(pick, self.responses))
        if not self._holds_floats:
            numbers, responses = ([one.astype(np.float64, copy=False) for one in part] for part in (numbers, responses))
        return Block(
            len(range(self.size)[rows] if isinstance(rows, slice) else rows),
            numbers,
            list(map(pick, self.codes)),
            self.level_counts,
            responses,
            None if self.weights is None else pick(self.weights),
            None if self.offset is None else pick(self.offset),
            (lambda: None if self._stack is None else self._stack[at]) if is_slice else None,
        )

    @cached_property
    def _holds_floats(self) -> bool:
        return {column.dtype.char for column in self.numbers + self.responses} <= {"d"}

    @cached_property
    def _stack(self) -> Floats | None:
        stack = side_by_side(self.numbers + self.responses) if self.offset is None else None
        return side_by_side(self.numbers) if stack is None else stack

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, which a pickle would hold as second copies."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def picked(self, rows: Integers) -> Arrays:
        """Some of the kept rows."""
        return replace(self, size=len(rows), kept=rows if self.kept is None else self.kept[rows])

    def kept_rows(self, column: AnyArray) -> AnyArray:
        return column if self.kept is None else column.take(self.kept, mode="wrap")

    def all_rows(self, column: Floats) -> Floats:
        """The reverse of `kept_rows`, as far as the last row kept."""
        if self.kept is None:
            return column
        spread = np.zeros(self.kept[-1] + 1 if self.size else 0)
        spread[self.kept] = column
        return spread

    @property
    def number_count(self) -> int:
        """How many numbers a block has."""
        return len(self.numbers)

    @property
    def is_free_to_slice(self) -> bool:
        return self.kept is None and all(column.dtype == np.float64 for column in self.numbers)

    def block_rows(self, most: int) -> int:
        """Rows in a block, fewer where picking or converting many variables would take much memory."""
        return most if self.is_free_to_slice else min(most, max(1024, 2**19 // (self.number_count + 1)))
