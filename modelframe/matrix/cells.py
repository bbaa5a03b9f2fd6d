"""Sums within cells, which is most of the work of a fit with factors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numerics import routes
from ...numerics.arrays import SHORT_SUM, Floats, Integers, add_runs
from ...numerics.threads import map_threads
from .arrays import Arrays
from .plan import Plan, Strip, as_index


class CellSums:
    """Call it with a value for each row.

    Adding row after row loses digits, so short runs of rows are summed apart, and then pairwise.
    """

    def __init__(self, cells: Integers, count: int) -> None:
        self.cells, self.count, self._run = cells, count, max(SHORT_SUM, 16 * count)
        self._runs = -(-len(cells) // self._run)
        self._table: Any = None

    def __call__(self, values: Floats) -> Floats:
        values = np.ascontiguousarray(values)
        return add_runs(self._short(values) if len(values) < routes.LONG_SUM else self._long(values))

    def _short(self, values: Floats) -> Floats:
        if self._table is None:
            self._table = self.cells + np.arange(len(values)) // self._run * self.count
        sums = np.bincount(self._table, values, self._runs * self.count)
        return sums.astype(np.float64, copy=False).reshape(self._runs, self.count)

    def _long(self, values: Floats) -> Floats:
        """A sparse matrix adds up repeated entries when it is made dense. Unlike bincount, that releases the GIL."""
        if self._table is None:
            from scipy.sparse import csr_array

            bounds = np.arange(0, len(values) + self._run, self._run, dtype=self.cells.dtype)
            bounds[-1] = len(values)
            self._table = csr_array((values, self.cells, bounds), shape=(self._runs, self.count))
        self._table.data = values
        sums: Floats = self._table.toarray()
        return sums


def sums_by_group(plan: Plan, arrays: Arrays, groups: CellSums, weights: Floats) -> Floats:
    """The weighted sum of the rows of X within each group."""
    from scipy.sparse import coo_array, csc_array

    block, out = arrays.block(slice(None)), np.empty((groups.count, plan.width))
    adder: Any = csc_array(
        (weights, groups.cells, np.arange(block.size + 1, dtype=groups.cells.dtype)), shape=(groups.count, block.size)
    )

    def write(strip: Strip) -> None:
        product, coding = block.product(strip), strip.coding
        if coding is None:
            out[:, strip.columns[0]] = (
                CellSums(groups.cells, groups.count)(weights) if product is None else adder @ product
            )
            return
        values, cells = weights if product is None else weights * product, block.cells(strip.factors)
        if (size := groups.count * coding.levels) <= 4 * block.size:
            crossed = groups.cells * coding.levels
            table: Any = CellSums(np.add(crossed, cells, out=crossed), size)(values).reshape(
                groups.count, coding.levels
            )
            out[:, as_index(strip.columns)] = table @ coding.sparse()
        else:
            entries = coo_array((values, (groups.cells, cells)), shape=(groups.count, coding.levels))
            out[:, as_index(strip.columns)] = (entries @ coding.sparse()).toarray()

    map_threads(write, plan.strips, block.size * len(plan.strips))
    return out
