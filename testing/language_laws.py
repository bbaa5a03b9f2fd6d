"""The laws of formulas in parts, and of random-effect terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .design_laws import as_dense, judge_span
from .search import require, search
from .strategies import Case, cases

Builder = Callable[[str, pd.DataFrame], Iterable[Any]]


def check_parts(build: Builder, *, max_examples: int = 200, seed: int = 0, **options: Any) -> None:
    """`build(formula, frame)` gives a matrix for each part. Each must span its part, in the rows complete in all.

    >>> from wilkinson.testing import check_parts
    >>> check_parts(wk.model_matrices, max_examples=20, missing=True)
    """

    def judge(case: Case) -> None:
        matrices, rows = list(build(case.formula, case.frame.copy())), case.whole.complete_rows(case.frame)
        require(len(matrices) == len(case.whole.parts), f"the number of matrices is {len(matrices)}")
        for matrix, part in zip(matrices, case.whole.parts, strict=True):
            judge_span(as_dense(matrix), part.spanning_columns(case.frame, rows))

    search(cases({"parts": 3, **options}), judge, max_examples, seed)


def check_random(build: Builder, *, max_examples: int = 200, seed: int = 0, **options: Any) -> None:
    """`build(formula, frame)` gives Z for each random-effect term, as written, with its columns level by level.

    Z must be the row-wise product of the group's dummies and of columns that span the term's effects.

    >>> from wilkinson.testing import check_random
    >>> check_random(lambda *both: [term.Z for term in wk.model_matrix(*both, random=True).random], max_examples=20)
    """

    def judge(case: Case) -> None:
        matrices, rows = list(build(case.formula, case.frame.copy())), case.whole.complete_rows(case.frame)
        require(len(matrices) == len(case.whole.bars), f"the number of matrices is {len(matrices)}")
        for z, (group, effects) in zip(map(as_dense, matrices), case.whole.bars.items(), strict=True):
            codes, levels = pd.factorize(case.frame[group.column][rows], sort=True)
            require(len(z) == len(codes) and z.shape[1] % len(levels) == 0, f"Z has shape {z.shape}")
            blocks = z.reshape(len(z), len(levels), -1)
            require(
                not blocks[codes[:, None] != np.arange(len(levels))].any(), "Z has entries outside a row's own level"
            )
            judge_span(blocks.sum(axis=1), effects.spanning_columns(case.frame, rows))

    search(cases({"bars": 2, **options}), judge, max_examples, seed)
