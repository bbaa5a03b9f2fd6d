"""The rows, reduced to sums by the levels of the absorbed factors. Partitions merge by adding theirs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from ....modelframe.matrix.arrays import Arrays
from ....modelframe.matrix.cells import CellSums, sums_by_group
from ....modelframe.matrix.dense import dense_block
from ....modelframe.matrix.plan import Plan
from ....numerics import routes
from ....numerics.arrays import Floats, Integers, code_type
from ....numerics.threads import map_threads
from ..centring import centre_of
from ..source import response_block, with_responses

Crossing: TypeAlias = Any
"""The weight in each cell of two factors, as a dense or a sparse array."""

_EXAMPLES = 63


def by_size(counts: tuple[int, ...]) -> list[int]:
    """The factors, with the largest first."""
    return sorted(range(len(counts)), key=lambda factor: -counts[factor])


def absorbed_codes(arrays: Arrays) -> list[Integers]:
    """Of the kept rows."""
    return [arrays.kept_rows(codes) for codes in arrays.codes[len(arrays.level_counts) :]]


@dataclass(frozen=True, slots=True, eq=False)
class Tables:
    """Z is [X y], less its `centres`."""

    weights: list[Floats]
    """For each factor, of each level."""
    sums: list[Floats]
    """For each factor, the weighted sum of Z in each level."""
    crossings: dict[tuple[int, int], Crossing]
    """For each pair of factors, the larger first."""
    centres: Floats
    sizes: Floats
    """Roughly, the weighted norms of Z. They say how much of a sum is rounding."""

    @classmethod
    def of(cls, plan: Plan, arrays: Arrays, counts: tuple[int, ...]) -> Tables:
        whole, centres, spreads = _centred(plan, arrays)
        offset = arrays.offset
        responses = [y if offset is None else y - offset for y in arrays.responses]
        columns = replace(arrays, numbers=arrays.numbers + responses, responses=[], weights=None, offset=None)
        weights = np.ones(arrays.size) if arrays.weights is None else arrays.kept_rows(arrays.weights)
        index = code_type(max(4 * arrays.size, *counts, 2**16))
        codes, pairs = (
            [one.astype(index, copy=False) for one in absorbed_codes(arrays)],
            list(combinations(by_size(counts), 2)),
        )
        jobs: list[Any] = [partial(_crossing, weights, codes[i], codes[j], (counts[i], counts[j])) for i, j in pairs]
        jobs += [
            partial(sums_by_group, whole, columns, CellSums(*one), weights) for one in zip(codes, counts, strict=True)
        ]
        found = map_threads(lambda job: job(), jobs, arrays.size * len(jobs) * (len(jobs) > 1))
        crossings, sums = dict(zip(pairs, found, strict=False)), found[len(pairs) :]
        totals = [one[:, -1].copy() for one in sums]
        return cls(totals, [one[:, :-1] for one in sums], crossings, centres, spreads * np.sqrt(totals[0].sum()))

    def of_first(self, count: int) -> Tables:
        """For the first factors alone."""
        crossings = {pair: table for pair, table in self.crossings.items() if max(pair) < count}
        return replace(self, weights=self.weights[:count], sums=self.sums[:count], crossings=crossings)

    def merge(self, other: Tables) -> Tables:
        heavy, light = (self, other) if self.weights[0].sum() >= other.weights[0].sum() else (other, self)
        moved = (
            sums + np.outer(own, light.centres - heavy.centres)
            for sums, own in zip(light.sums, light.weights, strict=True)
        )
        return Tables(
            list(map(np.add, self.weights, other.weights)),
            list(map(np.add, heavy.sums, moved)),
            {pair: table + other.crossings[pair] for pair, table in self.crossings.items()},
            heavy.centres,
            np.hypot(self.sizes, other.sizes),
        )


def _centred(plan: Plan, arrays: Arrays) -> tuple[Plan, Floats, Floats]:
    """The plan of [Z 1], the centres, and the root mean squares of Z in a few rows. The dummies span any constant."""
    whole = with_responses(plan, arrays, len(arrays.responses), ones=True)
    examples = dense_block(whole, response_block(arrays, slice(None, None, arrays.size // _EXAMPLES + 1)))
    centres, strips = np.zeros(whole.width), []
    for strip in whole.strips:
        if strip.product and not strip.factors:
            centres[strip.columns[0]] = centre_of(sorted(examples[:, strip.columns[0]].tolist()))
        strips.append(strip._replace(centre=float(centres[strip.columns[0]])))
    spreads = np.hypot.reduce(examples - centres, axis=0, initial=0) / np.sqrt(len(examples) or 1)
    return replace(whole, strips=tuple(strips)), centres[:-1], spreads[:-1]


def _crossing(weights: Floats, rows: Integers, columns: Integers, shape: tuple[int, int]) -> Crossing:
    from scipy.sparse import coo_array

    if shape[0] * shape[1] <= routes.DENSE_CROSSING * len(weights):
        return CellSums(rows * shape[1] + columns, shape[0] * shape[1])(weights).reshape(shape)
    table = coo_array((weights, (rows, columns)), shape=shape).tocsr()
    table.eliminate_zeros()
    return table
