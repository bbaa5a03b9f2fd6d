"""The laws that any design matrix obeys, whatever its contrasts and the order of its columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import WilkinsonError
from ..numerics.arrays import Floats
from .search import require, search, search_each
from .spaces import basis, outside
from .strategies import Case, cases


def check_design(
    build: Callable[[str, pd.DataFrame], Any],
    *,
    max_examples: int = 200,
    seed: int = 0,
    report_all: bool = False,
    **options: Any,
) -> None:
    """Hold `build(formula, frame)` to the laws of design matrices; raise AssertionError with a small example.

    It may return an array, a DataFrame or a SciPy sparse matrix. `options` are those of `formulas_with_data`.
    With `report_all`, the search goes on, and gives an example of each law that is the first to break in one.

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
    if options.get("parts", 1) != 1 or options.get("bars"):
        raise WilkinsonError("check_design is for one matrix; see check_parts and check_random")
    if not callable(build):
        raise WilkinsonError(f"build must be a function of a formula and a frame, not a {type(build).__name__}")
    (search_each if report_all else search)(cases(options), partial(_judge, build), max_examples, seed)


def _judge(build: Callable[[str, pd.DataFrame], Any], case: Case) -> None:
    frame = case.frame.copy()
    built = build(case.formula, frame)
    require(frame.equals(case.frame), "the builder changed the frame that it was given")

    judge_span(as_dense(built), case.model.spanning_columns(case.frame))
    most, width = case.model.degrees_of_freedom(case.frame), as_dense(built).shape[1]
    require(
        most is None or width <= most,
        f"the matrix has redundant columns: {width} of them, for {most} degrees of freedom",
    )


def as_dense(built: Any) -> Floats:
    return np.asarray(built.toarray() if hasattr(built, "toarray") else built, dtype=np.float64)


def judge_span(matrix: Floats, space: Floats) -> None:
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
