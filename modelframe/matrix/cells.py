"""Sums within cells, which is most of the work of a fit with factors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..parallel import map_threads
from .frame import Frame
from .plan import Plan, Strip, as_index

_LONG = 2**14


class CellSums:
    """Call it with a value for each row, or with None to count the rows."""

    def __init__(self, cells: Integers, count: int) -> None:
        self.cells, self.count = cells, count
        self._row: Any = None

    def __call__(self, values: Floats | None) -> Floats:
        if len(self.cells) < _LONG:
            return np.bincount(self.cells, values, self.count).astype(np.float64, copy=False)
        values = np.ones(len(self.cells)) if values is None else np.ascontiguousarray(values)
        # A sparse row adds up repeated entries when it is made dense. Unlike bincount, that releases the GIL.
        if self._row is None:
            from scipy.sparse import csr_array

            self._row = csr_array((values, self.cells, np.array([0, len(values)])), shape=(1, self.count))
        self._row.data = values
        sums: Floats = self._row.toarray()[0]
        return sums


def sums_by_group(plan: Plan, frame: Frame, groups: CellSums, weights: Floats) -> Floats:
    """The weighted sum of the rows of X within each group."""
    from scipy.sparse import coo_array, csc_array

    block, out = frame.block(slice(None)), np.empty((groups.count, plan.width))
    adder: Any = csc_array((weights, groups.cells, np.arange(block.size + 1)), shape=(groups.count, block.size))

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
