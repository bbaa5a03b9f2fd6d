"""Backends that only ever rotate the rows, and so suit any condition number."""

from __future__ import annotations

from functools import partial

import numpy as np

from ....numerics.arrays import Floats
from ....numerics.linalg import norms, stacked, triangle
from ..problem import Problem


def householder(problem: Problem) -> Floats:
    """TSQR: the triangle of each block of rows, and then of the triangles stacked."""
    return problem.fold(partial(triangle, overwrite=True), stacked)


def svd(problem: Problem) -> Floats:
    """diag(s) @ Vt, of columns that were scaled alike so that small ones keep their digits."""
    upper = householder(problem)
    if not np.isfinite(upper).all():
        return upper
    scales = norms(upper)
    _, values, vectors = np.linalg.svd(upper / np.where(scales > 0, scales, 1), full_matrices=False)
    small: Floats = values[:, None] * vectors * scales
    return small
