"""Strips regrouped so that few passes over the rows serve them all.

Factors with few levels share one cell code. A bundle is then all the columns that are a function of
that code times one product of numbers; `table` is that function.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...numerics import routes
from ...numerics.arrays import Floats, Integers
from .arrays import Block
from .plan import Plan, Strip

_CELLS_IN_ALL = 4096
_CELLS_IN_EACH = 256  # Lower, because each pair of groups needs a table of their cells crossed.


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    group: tuple[int, ...]
    strip: Strip
    """One of its strips, for the product that they share."""
    columns: Integers
    table: Any
    """Cells by columns, dense or sparse."""

    def effects(self, vectors: Floats) -> Floats:
        """For each cell, what the bundle adds to X @ vectors where its product is one."""
        effects: Floats = self.table @ vectors[self.columns]
        return effects


def bundles_of(plan: Plan) -> tuple[list[Bundle], list[Strip]]:
    """The bundles, and the strips that have no factors."""
    homes = _groups(plan)
    members: dict[tuple[Any, ...], list[Strip]] = defaultdict(list)
    plain = []
    for strip in plan.strips:
        if strip.factors:
            members[homes[frozenset(strip.factors)], strip.product, strip.centre].append(strip)
        elif homes and not strip.product:  # The intercept's sums are a group's, added up.
            members[next(iter(homes.values())), (), 0.0].append(strip)
        else:
            plain.append(strip)
    return [_bundle(plan, group, strips) for (group, *_), strips in members.items()], plain


def _groups(plan: Plan) -> dict[frozenset[int], tuple[int, ...]]:
    sets = sorted({frozenset(strip.factors): 0 for strip in plan.strips if strip.factors}, key=plan.cell_count)[::-1]
    limit = _CELLS_IN_ALL if plan.cell_count(frozenset().union(*sets)) <= _CELLS_IN_ALL else _CELLS_IN_EACH
    groups: list[set[int]] = []
    homes = {}
    for factors in sets:
        fitting = (group for group in groups if factors <= group or plan.cell_count(factors | group) <= limit)
        if (home := next(fitting, None)) is None:
            groups.append(home := set())
        home |= factors
        homes[factors] = home
    return {factors: tuple(sorted(home)) for factors, home in homes.items()}


def _bundle(plan: Plan, group: tuple[int, ...], strips: list[Strip]) -> Bundle:
    count = plan.cell_count(group)
    levels = np.unravel_index(np.arange(count), [plan.level_counts[factor] for factor in group], order="F")
    by_factor = dict(zip(group, levels, strict=True))
    grid = Block(count, [], [by_factor.get(factor, levels[0]) for factor in range(group[-1] + 1)], plan.level_counts)
    columns = np.concatenate([strip.columns for strip in strips])
    if count * len(columns) <= routes.DENSE_TABLE:
        parts = [
            strip.coding.matrix[grid.cells(strip.factors)] if strip.coding else np.ones((count, 1)) for strip in strips
        ]
        return Bundle(group, strips[0], columns, np.hstack(parts))
    from scipy.sparse import csr_array, hstack

    def sparse_part(strip: Strip) -> Any:
        if strip.coding is None:
            return csr_array((np.ones(count), np.zeros(count, np.intp), np.arange(count + 1)), shape=(count, 1))
        return strip.coding.sparse() if strip.factors == group else strip.coding.sparse()[grid.cells(strip.factors)]

    return Bundle(group, strips[0], columns, hstack(list(map(sparse_part, strips)), format="csr"))
