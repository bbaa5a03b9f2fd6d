"""Column spaces, compared in floating point.

Generated data are small round numbers, so a direction is either plainly there or only rounding.
The thresholds below lie in the wide gap between the two.
"""

from __future__ import annotations

import numpy as np

from .definition import Floats

_ZERO_COLUMN = 1e-10
_ZERO_DIRECTION = 1e-11
_STRAY = 1e-6


def unit_columns(matrix: Floats) -> Floats:
    """A column that is only rounding, as x - mean(x) may be in one cell, becomes zero."""
    lengths = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(lengths > _ZERO_COLUMN, lengths, np.inf)


def basis(matrix: Floats) -> Floats:
    """Orthonormal columns with the same span."""
    vectors, values, _ = np.linalg.svd(unit_columns(matrix), full_matrices=False)
    return vectors[:, values > _ZERO_DIRECTION]


def outside(matrix: Floats, space: Floats) -> list[int]:
    """The columns of `matrix` that the columns of `space` do not span."""
    columns, directions = unit_columns(matrix), basis(space)
    remainders = np.linalg.norm(columns - directions @ (directions.T @ columns), axis=0)
    return [column for column, remainder in enumerate(remainders) if remainder > _STRAY]
