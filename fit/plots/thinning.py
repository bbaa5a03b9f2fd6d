"""Fewer points that make the same picture.

A random sample would lose the outliers, which are what one looks for. So a grid is laid over the points and each
occupied cell is shown by one of its own rows: a row that stands alone is always drawn, and exactly where it is.
"""

from __future__ import annotations

import numpy as np

from ...numerics.arrays import Floats, Integers, Mask

MOST_POINTS = 5_000
"""Up to this many are all drawn."""
CELLS = 160
"""Along each axis. A cell is a little smaller than a marker."""


def spread_of(values: Floats) -> float:
    """The range, or 1 if there is none, so that it can divide."""
    return float(np.ptp(values)) or 1.0


def bins_of(values: Floats, count: int) -> Integers:
    """Which of `count` equal parts of their range the values are in."""
    scaled: Floats = values - values.min()
    scaled *= (count - 1e-6) / spread_of(values)
    return scaled.astype(np.intp)


def thinned(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A row from each occupied cell, and how many rows it stands for."""
    cells = bins_of(x, CELLS)
    cells *= CELLS
    cells += bins_of(y, CELLS)
    counts = np.bincount(cells)
    rows = np.empty(len(counts), np.intp)
    rows[cells] = np.arange(len(cells))
    return rows[counts > 0], counts[counts > 0]


def isolated(x: Floats, y: Floats, counts: Integers) -> Mask:
    """Which of the thinned points have hardly any row within a tenth of the picture."""
    side = 30
    across, up = bins_of(x, side), bins_of(y, side)
    grid = np.bincount((across + 1) * (side + 2) + up + 1, counts, (side + 2) ** 2).reshape(side + 2, side + 2)
    nearby = np.lib.stride_tricks.sliding_window_view(grid, (3, 3)).sum(axis=(2, 3))
    found: Mask = nearby[across, up] <= 5
    return found


def largest(sizes: Floats, count: int) -> Integers:
    """The rows with the `count` largest sizes, the largest first."""
    if not (count := min(count, len(sizes))):
        return np.zeros(0, np.intp)
    rows = np.flatnonzero(sizes >= np.partition(sizes, -count)[-count])
    return rows[np.argsort(-sizes[rows], kind="stable")[:count]]
