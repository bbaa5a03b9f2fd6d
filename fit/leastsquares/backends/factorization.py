"""Cholesky's factorization, in quadratic time where most columns are the dummies of one factor."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from ....numerics import routes
from ....numerics.arrays import Floats
from ....numerics.linalg import back_solve

_BLOCK = 64


def cholesky_into(upper: Floats, gram: Floats, orthogonal: range) -> bool:
    """Write the factor of `gram` into the zeros of `upper`, if it has one. `gram` is diagonal on `orthogonal`."""
    size, first, last = len(gram), orthogonal.start, orthogonal.stop
    try:
        if len(orthogonal) < max(routes.DIAGONAL_BLOCK, 4 * first):
            upper[:size, :size] = _dense(gram)
            return True
        upper[:first, :first] = _dense(gram[:first, :first])
        upper[:first, first:last] = back_solve(upper[:, :first], gram[:first, first:last], transposed=True)
        _downdated_diagonal(upper[first:last, first:last], gram.diagonal()[first:last], upper[:first, first:last])
        upper[:last, last:size] = above = back_solve(upper[:, :last], gram[:last, last:], transposed=True)
        upper[last:size, last:size] = _dense(gram[last:, last:] - np.dot(above.T, above))
    except np.linalg.LinAlgError:
        return False
    return True


def _dense(gram: Floats) -> Floats:
    upper, failed = lapack.dpotrf(gram) if gram.size else (gram, 0)
    if failed:
        raise np.linalg.LinAlgError
    return upper


def _downdated_diagonal(upper: Floats, diagonal: Floats, rows: Floats) -> None:
    """The factor of diag(diagonal) - rows' rows.

    Eliminating some columns leaves the others as diag - rows' middle rows, so only `middle` need be carried along.
    """
    middle = np.eye(len(rows))
    for start in range(0, len(diagonal), _BLOCK):
        block, later = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        mixed = rows[:, block].T @ middle
        upper[block, block] = corner = _dense(np.diag(diagonal[block]) - mixed @ rows[:, block])
        shares = back_solve(corner, mixed, transposed=True)
        np.matmul(rows[:, later].T, -shares.T, out=upper[block, later].T)
        middle += shares.T @ shares
