"""Exact quantiles, as R's default type 7.

Rows in partitions take two passes: a sketch brackets each order statistic, and then only the values
inside the brackets are gathered.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ....errors import DataError
from ....numerics.arrays import AnyArray, Floats, Integers
from ...data.values import Numeric, Value
from ..learning import Digest, Learn
from .moments import observed
from .signature import FiniteNumbers, Flag, VectorRows, Whole

SKETCH_POINTS = 2**16


Gather: TypeAlias = Callable[[Callable[[AnyArray], Digest[dict[str, Any]]]], dict[str, Any]]
"""Applies a function that digests rows to each set of rows, and returns what the merged digest finishes as."""


def quantiles(learn: Learn, values: AnyArray, probabilities: Floats) -> Floats:
    return gathered_quantiles(
        lambda digest_rows: learn(lambda: digest_rows(values)), probabilities, learn.is_partitioned
    )


def gathered_quantiles(gather: Gather, probabilities: Floats, is_partitioned: bool) -> Floats:
    known = gather(lambda values: _Sketch.of(values, probabilities, is_partitioned))
    if "quantiles" not in known:
        count, brackets = known["n"], np.array(known["brackets"])
        known = gather(lambda values: _Windows.of(values, probabilities, count, brackets))
    return np.array(known["quantiles"])


def _ranks(count: int, probabilities: Floats) -> Integers:
    """The order statistics below the quantiles, then those above."""
    index = (1 + (count - 1) * probabilities) - 1  # Rounded as R's index from 1 is.
    return np.concatenate([np.floor(index), np.ceil(index)]).astype(np.int64)


def _interpolated(count: int, probabilities: Floats, statistics: Floats) -> dict[str, Any]:
    below, above = statistics.reshape(2, -1)
    fraction = (1 + (count - 1) * probabilities) % 1
    return {"quantiles": np.where(below == above, below, (1 - fraction) * below + fraction * above).tolist()}


@dataclass(frozen=True, slots=True)
class _Sketch:
    """Every row's value, in any order; or, once thinned, sorted points that each stand for the rows since the last."""

    probabilities: Floats
    points: Floats
    weights: Integers | None = None
    """None while every row has its own point."""
    slack: int = 0
    """The most rows that can lie at or below a value without being counted there."""

    @classmethod
    def of(cls, values: AnyArray, probabilities: Floats, small: bool) -> "_Sketch":
        points = observed(values)
        return cls(probabilities, np.sort(points))._thinned() if small else cls(probabilities, points)

    def _counts(self) -> Integers:
        return np.ones(len(self.points), np.int64) if self.weights is None else self.weights

    def _thinned(self) -> "_Sketch":
        if len(self.points) <= SKETCH_POINTS:
            return self
        totals = np.cumsum(self._counts())
        step = -(-int(totals[-1]) // SKETCH_POINTS)
        kept = np.unique([*np.searchsorted(totals, np.arange(step, totals[-1], step)), len(totals) - 1])
        return _Sketch(self.probabilities, self.points[kept], np.diff(totals[kept], prepend=0), self.slack + step)

    def merge(self, other: "_Sketch") -> "_Sketch":
        points = np.concatenate([self.points, other.points])
        order = np.argsort(points, kind="stable")
        weights = np.concatenate([self._counts(), other._counts()])[order]
        return _Sketch(self.probabilities, points[order], weights, self.slack + other.slack)._thinned()

    def finish(self) -> dict[str, Any]:
        if not len(self.points):
            raise DataError("every value is missing, so there is nothing to learn from")
        if not self.slack:
            count = len(self.points)
            statistics = np.sort(self.points)[_ranks(count, self.probabilities)]
            return _interpolated(count, self.probabilities, statistics)
        totals = np.cumsum(self._counts())
        ranks = _ranks(int(totals[-1]), self.probabilities)
        low = np.concatenate([[-np.inf], self.points])[np.searchsorted(totals, ranks - self.slack)]
        high = self.points[np.searchsorted(totals, ranks + 1)]
        return {"n": int(totals[-1]), "brackets": np.column_stack([low, high]).tolist()}


@dataclass(frozen=True, slots=True)
class _Windows:
    """For each bracket, how many rows lie below it, and the distinct values within it with their counts."""

    probabilities: Floats
    count: int
    below: Integers
    inside: tuple[tuple[Floats, Integers], ...]

    @classmethod
    def of(cls, values: AnyArray, probabilities: Floats, count: int, brackets: Floats) -> "_Windows":
        values = np.sort(observed(values))
        starts, stops = np.searchsorted(values, brackets[:, 0]), np.searchsorted(values, brackets[:, 1], "right")
        inside = (np.unique(values[start:stop], return_counts=True) for start, stop in zip(starts, stops, strict=True))
        return cls(probabilities, count, starts, tuple(inside))

    def merge(self, other: "_Windows") -> "_Windows":
        inside = []
        for ours, theirs in zip(self.inside, other.inside, strict=True):
            values, codes = np.unique(np.concatenate([ours[0], theirs[0]]), return_inverse=True)
            inside.append((values, np.bincount(codes, np.concatenate([ours[1], theirs[1]])).astype(np.int64)))
        return replace(self, below=self.below + other.below, inside=tuple(inside))

    def finish(self) -> dict[str, Any]:
        ranks = _ranks(self.count, self.probabilities) - self.below
        statistics = [
            values[np.searchsorted(np.cumsum(counts), rank + 1)]
            for (values, counts), rank in zip(self.inside, ranks, strict=True)
        ]
        return _interpolated(self.count, self.probabilities, np.array(statistics))


def quantile(
    learn: Learn, x: VectorRows, probs: FiniteNumbers | None = None, na_rm: Flag = True, *, type: Whole = 7
) -> Value:
    probabilities = np.linspace(0, 1, 5) if probs is None else probs
    if type != 7:
        raise DataError("only R's default, type = 7, is supported")
    if not 0 < len(probabilities) <= 1001 or ((probabilities < 0) | (probabilities > 1 + 1e-14)).any():
        raise DataError("probs must be from 1 to 1,001 numbers between 0 and 1")
    return Numeric(quantiles(learn, x, np.minimum(probabilities, 1)).squeeze())


def median(learn: Learn, x: VectorRows, na_rm: Flag = True) -> Value:
    return quantile(learn, x, np.array([0.5]))
