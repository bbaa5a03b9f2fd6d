"""Names for the kinds of array that are passed around, and the checks that one fits in memory and in float64."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ..errors import DataError, LimitError

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]
AnyArray: TypeAlias = NDArray[Any]
Sparse: TypeAlias = "csc_array[np.float64]"

SHORT_SUM = 64
"""So many numbers can be added one after another without losing a digit."""

_SURELY_FITS = 2**24


def require_memory(floats: float, what: str) -> None:
    """Refuse a job before it starts. The allocator knows the limits, and memory that is never touched is free."""
    if floats < _SURELY_FITS:
        return
    try:
        np.empty(int(floats))
    except (MemoryError, ValueError, OverflowError):
        raise LimitError(f"{what} needs {floats * 8e-9:,.1f} GB, more memory than there is") from None


@contextmanager
def refusing_overflow() -> Iterator[None]:
    """For products of variables, each of which is known not to be infinite."""
    try:
        with np.errstate(all="ignore", over="raise"):
            yield
    except FloatingPointError:
        raise DataError("a product of the variables is too large for float64; rescale them") from None


def code_type(levels: int) -> type[np.signedinteger[Any]]:
    """The narrowest integers that hold codes from -1 to `levels`."""
    return np.int8 if levels < 2**7 else np.int16 if levels < 2**15 else np.int32 if levels < 2**31 else np.int64


def look_up(table: AnyArray, codes: Integers) -> AnyArray:
    """`table[codes]`. Wrapping is NumPy's quickest mode, and reads code -1 as the last entry."""
    found: AnyArray = table.take(codes, axis=0, mode="wrap")
    return found


def times(first: Floats | None, second: Floats | None) -> Floats | None:
    """A product in which None stands for a column of ones."""
    return second if first is None else first if second is None else first * second


def add_runs(sums: Floats) -> Floats:
    """The total over the first axis. Many are added pairwise, which NumPy does only along a contiguous axis."""
    total: Floats = sums.sum(axis=0) if len(sums) <= SHORT_SUM else np.ascontiguousarray(sums.T).sum(axis=-1).T
    return total


def side_by_side(columns: list[AnyArray]) -> Floats | None:
    """The columns as one matrix without copying, if they are evenly spaced in one allocation, as a fit's copies are."""
    if len(columns) < 2 or columns[0].base is None or any(one.base is not columns[0].base for one in columns):
        return None
    if not all(one.dtype == np.float64 and one.flags.c_contiguous for one in columns):
        return None
    gaps = set(np.diff([one.ctypes.data for one in columns]).tolist())
    if len(gaps) > 1 or min(gaps) < columns[0].nbytes:
        return None
    return as_strided(columns[0], (len(columns[0]), len(columns)), (columns[0].itemsize, *gaps), writeable=False)
