"""Whether two fits saw the same data, without which they cannot be compared."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...errors import ModelError
from ...formula.terms import Variable
from ...modelframe.data.copies import is_same
from ...numerics.arrays import AnyArray
from ...numerics.linalg import EPSILON
from ..rows import Chunk


def require_same_rows(first: Chunk, second: Chunk) -> None:
    sizes = first.arrays.size, second.arrays.size
    is_part_of_same_data = sizes[0] < first.frame.size == second.frame.size
    if sizes[0] != sizes[1] or (is_part_of_same_data and not _identical(first.frame.kept, second.frame.kept)):
        raise ModelError(
            f"they were fitted to different rows ({sizes[0]:,} and {sizes[1]:,}); "
            "drop the rows with missing values first"
        )
    if not _alike(*(chunk.arrays.kept_rows(chunk.arrays.responses[0]) for chunk in (first, second))):
        raise ModelError("their responses differ, or were taken from different rows")
    if not _alike(*(np.ones(1) if chunk.weights is None else chunk.weights for chunk in (first, second))):
        raise ModelError("their weights differ")


def has_same_values(first: Chunk, second: Chunk, variables: Iterable[Variable]) -> bool:
    """In these variables and the offset, to the bit."""
    pairs = ((first.frame.values[variable], second.frame.values[variable]) for variable in variables)
    return _identical(first.arrays.offset, second.arrays.offset) and all(is_same(*pair) for pair in pairs)


def _identical(first: AnyArray | None, second: AnyArray | None) -> bool:
    if first is second or first is None or second is None:
        return first is second
    return np.array_equal(first, second) or np.array_equal(first, second, equal_nan=True)


def _alike(first: AnyArray, second: AnyArray) -> bool:
    return _identical(first, second) or bool(np.allclose(first, second, rtol=8 * EPSILON, atol=0))
