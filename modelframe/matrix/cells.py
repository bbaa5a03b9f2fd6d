"""Sums within cells, which is most of the work of a fit with factors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats, Integers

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
