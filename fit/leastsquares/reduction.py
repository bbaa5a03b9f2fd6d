"""The small matrix that stands for any number of rows. Partitions merge by stacking theirs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import ModelError
from ...numerics.arrays import Floats, Integers
from ...numerics.linalg import norms, stacked
from ...numerics.threads import serial_blas
from .centring import Centring
from .problem import Problem, Solver, Triangle
from .source import Source


class Removed(NamedTuple):
    """The norms of what absorbed factors took from each column."""

    varying: Floats
    constant: Floats
    noise: float
    """The share of the varying part that may have been left behind."""
    room: float = math.inf
    """How many dimensions they leave. Any further column is aliased, however its rounding has grown."""


@dataclass(frozen=True, eq=False)
class Reduction:
    small: Floats
    """Its columns are the problem's: X, the responses and perhaps ones, less their centres."""
    predictors: int
    responses: int
    centres: Floats
    bases: Integers
    count: int
    """Rows whose weight is not zero."""
    weight: float
    examples: Floats
    """A few values of each numeric variable, in rows."""
    independent: int = 0
    """How many leading columns need no test for aliasing."""
    triangle: Triangle | None = None
    """What the backend found out about `small`, which then need not be measured again."""
    removed: Removed | None = None

    @classmethod
    def of(cls, source: Source, backend: Solver, centring: Centring | None = None) -> Reduction:
        arrays, predictors = source.arrays, source.plan.width
        with serial_blas(predictors, arrays.size), np.errstate(all="ignore"):  # Whoever solves reports an overflow.
            problem = Problem(source, centring := centring or Centring.of(source))
            found = backend(problem) if arrays.size else np.zeros((0, problem.width))
        triangle = found if isinstance(found, Triangle) else None
        small = triangle.small if triangle else _checked(found, problem.width)
        count, weight = arrays.size, float(arrays.size)
        if arrays.weights is not None:
            weights = arrays.kept_rows(arrays.weights)
            count, weight = int(np.count_nonzero(weights > 0)), float(weights.sum())
        weight = source.total_weight() or weight
        moves = centring.centres, centring.bases
        return cls(small, predictors, source.responses, *moves, count, weight, centring.examples, triangle=triangle)

    @classmethod
    def bare(cls, x: Floats, y: Floats, ones: Floats, count: int, weight: float, independent: int = 0) -> Reduction:
        """From columns that are small already. `ones` is the constant, rotated as they are."""
        small = np.column_stack([x, y, ones])
        unmoved = np.zeros(small.shape[1]), np.zeros(small.shape[1], np.intp)
        return cls(small, x.shape[1], y.shape[1], *unmoved, count, weight, np.empty(0), independent)

    @property
    def has_intercept(self) -> bool:
        """If not, the last column is the constant."""
        return len(self.centres) == self.predictors + self.responses

    @cached_property
    def lengths(self) -> Floats:
        return self.triangle.lengths if self.triangle else norms(self.small)

    @cached_property
    def sizes(self) -> Floats:
        """A bound on the columns' norms before they were centred."""
        if self.removed:
            return self.lengths + self.removed.varying + self.removed.constant
        if not np.count_nonzero(self.centres):
            return self.lengths
        with np.errstate(all="ignore"):
            return self.lengths + abs(self.centres) * self.lengths[self.bases]

    def merge(self, other: Reduction) -> Reduction:
        """Keeps the centres of the heavier, so that data far from zero never pass through their own size."""
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        bases = np.maximum(heavy.bases, light.bases)  # Zero where a column was not moved.
        moved = light.small + light.small[:, bases] * (light.centres - heavy.centres)
        examples = np.sort(np.hstack([self.examples, other.examples]))
        ends = examples[..., [0, -1]] if examples.size else examples
        count, weight = self.count + other.count, self.weight + other.weight
        return Reduction(
            stacked(heavy.small, moved), self.predictors, self.responses, heavy.centres, bases, count, weight, ends
        )

    def uncentred(self, matrix: Floats) -> Floats:
        """`matrix`, whose columns are ours, with those of [X y] itself."""
        if not len(moved := self.centres.nonzero()[0]):
            return matrix
        restored = np.array(matrix, order="F")
        restored[:, moved] += matrix[:, self.bases[moved]] * self.centres[moved]
        return restored


def _checked(result: object, width: int) -> Floats:
    small = np.asarray(result)
    if small.ndim != 2 or small.shape[1] != width or small.dtype.kind not in "fiu":
        raise ModelError(f"a backend must return a matrix of {width} columns, not {small.dtype} of shape {small.shape}")
    return small.astype(np.float64, copy=False)
