"""The few LAPACK calls that a fit needs, without the checks that would dominate a small one."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from scipy.linalg import bandwidth, blas, lapack

from .arrays import Floats, Integers, Mask

EPSILON = float(np.finfo(np.float64).eps)


def triangle(matrix: Floats, overwrite: bool = False) -> Floats:
    """R of a Householder QR without pivoting. It has the inner products of `matrix`, in fewer rows."""
    rows, width = matrix.shape
    if not matrix.size or (rows <= width and _is_upper(matrix)):
        return matrix[:width]
    packed: Floats = lapack.dgeqrf(matrix, lwork=32 * width, overwrite_a=overwrite)[0][:width]
    return np.where(_lower(*packed.shape), 0.0, packed) if width <= 128 else np.asfortranarray(np.triu(packed))


def _is_upper(matrix: Floats) -> bool:
    return not (bandwidth(matrix)[0] if matrix.shape[1] > 128 else np.count_nonzero(matrix[_lower(*matrix.shape)]))


@lru_cache(maxsize=64)
def _lower(rows: int, width: int) -> Mask:
    return np.asfortranarray(np.tri(rows, width, -1, dtype=bool))


def as_run(columns: Integers) -> Integers | slice:
    """Sorted columns are usually the leading ones, which a slice takes without copying."""
    return slice(len(columns)) if not len(columns) or columns[-1] == len(columns) - 1 else columns


def stacked(first: Floats, second: Floats) -> Floats:
    """The triangle of two sets of rows together."""
    return triangle(np.vstack([first, second]), overwrite=True)


def back_solve(upper: Floats, right: Floats, transposed: bool = False) -> Floats:
    """`upper` may have extra rows, which are not read."""
    if not right.size:
        return np.zeros(right.shape)
    solution: Floats = lapack.dtrtrs(upper, right, trans=int(transposed))[0]
    return solution


def invert(upper: Floats) -> Floats:
    """By way of the transpose, so that it is `upper @ inverse` that is near the identity, as X @ inverse = Q needs."""
    inverse: Floats = lapack.dtrtri(upper.T, lower=1)[0].T if upper.size else upper
    return inverse


def norms(matrix: Floats) -> Floats:
    """Of the columns, even where their squares would overflow or vanish."""
    if matrix.size <= 64:
        small: Floats = np.hypot.reduce(matrix, axis=0, initial=0.0)
        return small
    if len(matrix) > 8 * matrix.shape[1] + 128:  # Long sums keep their digits only if they are taken pairwise.
        whole = len(matrix) // 128
        runs, rest = matrix[: 128 * whole].T.reshape(-1, whole, 128), matrix[128 * whole :].T
        with np.errstate(over="ignore"):
            squares = np.vecdot(runs, runs, order="C").sum(axis=1) + np.vecdot(rest, rest)
    else:
        squares = np.einsum("ij,ij->j", matrix, matrix)
    found: Floats = np.sqrt(squares)
    for column, norm in enumerate(found.tolist()):
        if not 1e-140 < norm < 1e140:
            found[column] = blas.dnrm2(matrix[:, column])
    return found


def amplification(upper: Floats, scales: Floats) -> float:
    """About 1 / the least singular value, once the columns are divided by `scales`.

    With the columns' norms as scales, it is how much a solution magnifies rounding errors.
    `upper` may have extra rows of zeros.
    """
    if not upper.size:
        return 1.0
    if len(scales) <= 16:  # The Frobenius norm of the inverse is a little larger, and takes fewer calls.
        inverse, is_singular = lapack.dtrtri(upper[: len(scales)] / scales)
        estimate = float(blas.dnrm2(inverse.ravel("K")))
    else:  # Inverse iteration, from a start that no design is likely to be orthogonal to.
        upper, vector = np.asfortranarray(upper), np.cos(np.arange(len(scales)) * 2.39996)
        for _ in range(2):
            vector, is_singular = lapack.dtrtrs(upper, vector / blas.dnrm2(vector) * scales, trans=1)
            vector = back_solve(upper, vector / blas.dnrm2(vector)) * scales
        estimate = float(blas.dnrm2(vector))
    return estimate if estimate < math.inf and not is_singular else math.inf
