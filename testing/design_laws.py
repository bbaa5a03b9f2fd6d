"""The laws that any design matrix obeys, whatever its contrasts and the order of its columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import WilkinsonError
from .search import require, search
from .spaces import basis, outside
from .strategies import Case, cases


def check_design(
    build: Callable[[str, pd.DataFrame], Any], *, max_examples: int = 200, seed: int = 0, **options: Any
) -> None:
    """Hold `build(formula, frame)` to the laws of design matrices; raise AssertionError with a small example.

    It may return an array, a DataFrame or a SciPy sparse matrix. `options` are those of `formulas_with_data`.

    - The frame is left as it was.
    - The matrix is finite, and has the frame's complete rows, in order.
    - It spans the formula's column space, no more and no less.
    - If every term's margins are in the model, it has no more columns than degrees of freedom.

    >>> from wilkinson.testing import check_design
    >>> check_design(wk.model_matrix, max_examples=20, missing=True)
    >>> check_design(lambda formula, frame: wk.model_matrix(formula, frame).X[:, 1:])
    Traceback (most recent call last):
    AssertionError: the matrix spans too little: it has rank 1, and the formula's column space has dimension 2
    <BLANKLINE>
    y ~ x
    ...
    """
    if not callable(build):
        raise WilkinsonError(f"build must be a function of a formula and a frame, not a {type(build).__name__}")
    search(cases(options), partial(_judge, build), max_examples, seed)


def _judge(build: Callable[[str, pd.DataFrame], Any], case: Case) -> None:
    frame = case.frame.copy()
    built = build(case.formula, frame)
    require(frame.equals(case.frame), "the builder changed the frame that it was given")

    matrix = np.asarray(built.toarray() if hasattr(built, "toarray") else built, dtype=np.float64)
    space = case.model.spanning_columns(case.frame)
    require(
        matrix.ndim == 2 and len(matrix) == len(space),
        f"the matrix has shape {matrix.shape}, but the frame has {len(space)} complete rows",
    )
    require(np.isfinite(matrix).all(), "the matrix holds NaN or an infinity")

    strays = outside(matrix, space)
    require(not strays, f"the matrix spans too much: its columns {strays} lie outside the formula's column space")
    require(
        not outside(space, matrix),
        f"the matrix spans too little: it has rank {basis(matrix).shape[1]}, "
        f"and the formula's column space has dimension {basis(space).shape[1]}",
    )
    most = case.model.degrees_of_freedom(case.frame)
    require(
        most is None or matrix.shape[1] <= most,
        f"the matrix has redundant columns: {matrix.shape[1]} of them, for {most} degrees of freedom",
    )
