"""The first pass of a GLM: it checks the response, and gathers what the iterations start from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....modelframe.frame.frame import Survey
from ....modelframe.matrix.arrays import Arrays
from ....numerics import routes
from ....numerics.arrays import AnyArray, Floats
from ...families import Family, inner_mean
from ...rows import Chunk
from .regression import Cases

_THINNING = 16
_RUN = 8  # Neighbouring rows are taken together, since they share a cache line.
_MOST_SAMPLED = 2**17


@dataclass(frozen=True, slots=True, eq=False)
class Opening:
    survey: Survey
    sums: Floats
    """Of the weights, and of the weighted responses."""
    sample: Arrays | None
    """A thin sample, whose own fit is a start from which all the rows need two or three iterations."""

    @classmethod
    def of(cls, chunk: Chunk, cases: Cases) -> Opening:
        y, weights, size = cases.y, cases.weights, len(cases.y)
        sums = np.array([size, y.sum()] if weights is None else [weights.sum(), np.dot(weights, y)])
        sample = None
        if size >= routes.SAMPLED_START or chunk.is_partition:
            stride = _RUN * max(1, min(_THINNING, size * _THINNING // routes.SAMPLED_START), size // _MOST_SAMPLED) + 1
            rows = np.add.outer(np.arange(0, size, stride), np.arange(_RUN)).ravel()
            sample = _gathered(chunk.arrays, rows[rows < size])
        return cls(Survey.of(chunk.frame), sums, sample)

    def merge(self, other: Opening) -> Opening:
        assert self.sample and other.sample
        sample = _joined(self.sample, other.sample)
        if sample.size > _MOST_SAMPLED:
            sample = _gathered(sample, np.arange(_MOST_SAMPLED) * sample.size // _MOST_SAMPLED)
        return Opening(self.survey.merge(other.survey), self.sums + other.sums, sample)

    def mean(self, family: Family) -> float:
        mean = float(self.sums[1] / self.sums[0])
        return mean if family.bounds[0] < mean < family.bounds[1] else inner_mean(family)


def _gathered(arrays: Arrays, rows: AnyArray) -> Arrays:
    block = arrays.block(rows)
    numbers = list(np.array(block.numbers))  # Side by side, for BLAS.
    return Arrays(
        block.size, None, numbers, block.codes, block.level_counts, block.responses, block.weights, block.offset
    )


def _joined(first: Arrays, second: Arrays) -> Arrays:
    def join(ours: list[AnyArray], theirs: list[AnyArray]) -> list[AnyArray]:
        return [np.concatenate(pair) for pair in zip(ours, theirs, strict=True)]

    def join_any(ours: Floats | None, theirs: Floats | None) -> Floats | None:
        return None if ours is None or theirs is None else np.concatenate([ours, theirs])

    return replace(
        first,
        size=first.size + second.size,
        numbers=join(first.numbers, second.numbers),
        codes=join(first.codes, second.codes),
        responses=join(first.responses, second.responses),
        weights=join_any(first.weights, second.weights),
        offset=join_any(first.offset, second.offset),
    )
