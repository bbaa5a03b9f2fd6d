"""Tests between models, once it is shown that they are nested and share their rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...errors import ModelError
from ..families import NEGATIVE_BINOMIAL
from ..model import Model
from ..report.table import Column, Kind, Table
from ..rows import Chunk
from .same_rows import has_same_values, require_same_rows
from .tests import deviance_tests


def compare(models: Sequence[Model]) -> Table:
    largest = max(range(len(models)), key=lambda at: -models[at].df_residual)
    pairs = set(pairwise(range(len(models))))
    if (ranks := [model.df_residual for model in models]) not in (sorted(ranks), sorted(ranks)[::-1]):
        pairs |= {(min(at, largest), max(at, largest)) for at in range(len(models)) if at != largest}
    for first, second in sorted(pairs):
        try:
            _require_nested(*sorted((models[first], models[second]), key=lambda model: -model.df_residual))
        except ModelError as error:
            raise ModelError(f"models {first + 1} and {second + 1} cannot be compared: {error}") from None
    residual_df, rss = np.array([(model.df_residual, model.deviance) for model in models], np.float64).T
    df, squares = (np.append(np.nan, column[:-1] - column[1:]) for column in (residual_df, rss))
    squares[df == 0] = 0  # Nested models of one rank are one model.
    counts, amounts, large = Column.of(Kind.COUNT, residual_df), Column.of(Kind.AMOUNT, rss), models[largest]
    names = ("Res.Df", "RSS", "Sum of Sq") if large.family is None else ("Resid. Df", "Resid. Dev", "Deviance")
    if large.family and large.family.name == NEGATIVE_BINOMIAL:  # Deviances under two thetas cannot be compared.
        twice = np.array([2 * model.log_lik() for model in models])
        names, amounts = (names[0], "2 x log-lik.", "LR stat."), Column.of(Kind.AMOUNT, twice)
        squares = np.diff(twice, prepend=np.nan) * (df != 0)
    columns = {
        names[0]: counts,
        names[1]: amounts,
        "Df": Column.of(Kind.COUNT, df),
        names[2]: Column.of(Kind.AMOUNT, squares),
    }
    heading = [f"Analysis of {'Deviance' if large.family else 'Variance'} Table", ""]
    heading += [f"Model {number}: {model.formula}" for number, model in enumerate(models, 1)]
    return Table(heading, range(1, len(models) + 1), columns | deviance_tests(large, squares, df, "F"))


def _kind(model: Model) -> str:
    return "least squares" if model.family is None else f"{model.family.name} with the {model.link.name} link"


def _require_nested(small: Model, large: Model) -> None:
    """Usually the smaller model is just some of the larger one's columns, which is quick to see."""
    if _kind(small) != _kind(large):
        raise ModelError(f"one is {_kind(small)}, and the other {_kind(large)}; compare by aic")
    if small.given_theta != large.given_theta:
        raise ModelError("they were not given the same theta")
    variables, may_be_plain = small.layout.inputs, large.layout.has_columns_of(small.layout)
    is_generalized = large.family is not None

    def is_plain(first: Chunk, second: Chunk) -> bool:
        require_same_rows(first, second)
        if is_generalized and not has_same_values(first, second, ()):
            raise ModelError("their offsets differ")
        return may_be_plain and has_same_values(first, second, variables)

    ours, theirs = small.rows("a comparison"), large.rows("a comparison")
    if not (ours.reduce_beside(theirs, is_plain, lambda *both: all(both)) or large.spans(small)):
        raise ModelError(f"they are not nested, since {large.formula} cannot reproduce {small.formula}; compare by aic")
