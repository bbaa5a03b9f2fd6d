"""[X y] within the absorbed factors, computed block by block and never stored."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ....modelframe.matrix.arrays import Arrays, Block
from ....modelframe.matrix.dense import dense_block
from ....modelframe.matrix.plan import Plan, Strip
from ....numerics.arrays import Floats, Integers
from ..source import ending_in_responses, with_responses


def at_levels(values: Floats, counts: tuple[int, ...], codes: list[Integers]) -> Floats:
    """For each row, the sum of its levels' values. The absorbed factors' codes are the last."""
    starts = accumulate(counts, initial=0)
    first, *others = (
        values[start:].take(own, axis=0) for start, own in zip(starts, codes[-len(counts) :], strict=False)
    )
    with np.errstate(invalid="ignore"):  # Opposite infinities leave the sum open.
        for other in others:
            first += other
    return first


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """The fit of the dummies to some columns."""

    counts: tuple[int, ...]
    effects: Floats
    """A row for each level, and a column for each column less its centre."""
    centres: Floats

    def of_columns(self, count: int) -> Projection:
        return Projection(self.counts, np.ascontiguousarray(self.effects[:, :count]), self.centres[:count])

    def of_combination(self, vector: Floats) -> Floats:
        """The effects of the columns times `vector`. The constant goes to the largest factor."""
        effects, largest = self.effects @ vector, int(np.argmax(self.counts))
        start = sum(self.counts[:largest])
        effects[start : start + self.counts[largest]] += self.centres @ vector
        return np.asarray(effects)

    def within(self, plan: Plan, arrays: Arrays) -> tuple[Plan, Arrays]:
        """What is left of X, and of any responses among our columns."""
        responses = len(self.centres) - plan.width
        plain = Plan(tuple(Strip(range(at, at + 1), (at,)) for at in range(plan.width)), plan.width, ())
        shared = arrays.numbers, arrays.codes, arrays.level_counts, arrays.responses[:responses], arrays.weights
        whole = with_responses(plan, arrays, responses)
        return plain, _Within(arrays.size, arrays.kept, *shared, arrays.offset, whole, self)


@dataclass(frozen=True, eq=False)
class _Within(Arrays):
    whole: Plan
    projection: Projection

    @property
    def number_count(self) -> int:
        return self.whole.width - len(self.responses)

    @property
    def is_free_to_slice(self) -> bool:
        return False

    def block(self, rows: slice | Integers) -> Block:
        given, projection = ending_in_responses(super().block(rows)), self.projection
        left = dense_block(self.whole, given)
        if projection.centres.any():
            left -= projection.centres
        left -= at_levels(projection.effects, projection.counts, given.codes)
        columns, count = list(left.T), self.number_count
        return Block(given.size, columns[:count], [], (), columns[count:], given.weights, None, lambda: left)
