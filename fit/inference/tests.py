"""The test columns of a table of terms or of models."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...numerics.arrays import Floats
from ..model import Model
from ..report.table import Column, test_columns
from .distributions import f_tail, f_test


def has_known_dispersion(model: Model) -> bool:
    return math.isinf(model.df_reference)


def require_test(model: Model, test: object) -> None:
    """R's `test=` may name the test that is made anyway."""
    if test not in (None, *(("Chisq", "LRT") if has_known_dispersion(model) else ("F",))):
        ours = (
            'known, so the test is "Chisq"; a quasi family has "F"'
            if has_known_dispersion(model)
            else 'estimated, so the test is "F"'
        )
        raise ModelError(f"test={test!r} does not suit this model: its dispersion is {ours}")


def deviance_tests(
    model: Model,
    changes: Floats,
    df: Floats,
    f_name: str,
    chi_names: tuple[str | None, str] = (None, "Pr(>Chi)"),
    residual: tuple[ArrayLike, ArrayLike] | None = None,
) -> dict[str, Column]:
    """Likelihood ratios where the dispersion is known, and F where it is estimated.

    F is against the model's own dispersion, or else against a `residual` deviance and its degrees of freedom.
    """
    if not has_known_dispersion(model):
        own = model.scale**2 * model.df_residual if model.family else model.deviance, model.df_residual
        return test_columns((f_name, "Pr(>F)"), *f_test(changes, df, *(residual or own)), df)
    with np.errstate(all="ignore"):
        ratios = np.where(changes * df >= 0, abs(changes), np.nan) / model.scale**2
        p = f_tail(ratios / abs(df), abs(df), math.inf)
    statistic, tail = test_columns(("", "p"), ratios, np.where(df != 0, p, np.nan), df).values()
    return {chi_names[1]: tail} if chi_names[0] is None else {chi_names[0]: statistic, chi_names[1]: tail}
