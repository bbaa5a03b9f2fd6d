"""F tests between models, once it is shown that they are nested and share their rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...errors import ModelError
from ..model import Model
from ..report.table import Column, Kind, Table, test_columns
from ..rows import Chunk
from .distributions import f_test
from .same_rows import has_same_values, require_same_rows


def compare(models: Sequence[Model]) -> Table:
    largest = max(range(len(models)), key=lambda at: models[at].rank)
    pairs = set(pairwise(range(len(models))))
    if (ranks := [model.rank for model in models]) not in (sorted(ranks), sorted(ranks)[::-1]):
        pairs |= {(min(at, largest), max(at, largest)) for at in range(len(models)) if at != largest}
    for first, second in sorted(pairs):
        try:
            _require_nested(*sorted((models[first], models[second]), key=lambda model: model.rank))
        except ModelError as error:
            raise ModelError(f"models {first + 1} and {second + 1} cannot be compared: {error}") from None
    residual_df, rss = np.array([(model.df_residual, model.deviance) for model in models], np.float64).T
    df, squares = (np.append(np.nan, column[:-1] - column[1:]) for column in (residual_df, rss))
    squares[df == 0] = 0  # Nested models of one rank are one model.
    columns = {
        "Res.Df": Column.of(Kind.COUNT, residual_df),
        "RSS": Column.of(Kind.AMOUNT, rss),
        "Df": Column.of(Kind.COUNT, df),
        "Sum of Sq": Column.of(Kind.AMOUNT, squares),
        **test_columns(("F", "Pr(>F)"), *f_test(squares, df, rss[largest], models[largest].df_residual), df),
    }
    formulas = [f"Model {number}: {model.formula}" for number, model in enumerate(models, 1)]
    return Table(["Analysis of Variance Table", "", *formulas], range(1, len(models) + 1), columns)


def _require_nested(small: Model, large: Model) -> None:
    """Usually the smaller model is just some of the larger one's columns, which is quick to see."""
    variables, may_be_plain = tuple(small.layout.predictors), large.layout.has_columns_of(small.layout)

    def is_plain(first: Chunk, second: Chunk) -> bool:
        require_same_rows(first, second)
        return may_be_plain and has_same_values(first, second, variables)

    ours, theirs = small.rows("a comparison"), large.rows("a comparison")
    if not (ours.reduce_beside(theirs, is_plain, lambda *both: all(both)) or large.spans(small)):
        raise ModelError(f"they are not nested, since {large.formula} cannot reproduce {small.formula}; compare by aic")
