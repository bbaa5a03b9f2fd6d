"""linear_hypothesis: Wald tests of equations in the coefficients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import ModelError
from ...grammar.spelling import spell_number
from ...modelframe.design.equations import read_equations
from ...numerics.arrays import Floats
from ...numerics.linalg import norms
from ..report.table import Column, Kind, Table, test_columns
from ..result import Fit, single, warn_if_exact
from .clusters import Cluster
from .covariance import Covariance, CovarianceSpec
from .distributions import f_tail, f_test

_SUPPLIED = "Note: Coefficient covariance matrix supplied."  # As car says it, unless there are clusters to count.


def linear_hypothesis(
    fit: Fit,
    hypothesis: str | Sequence[str] | Any,
    vcov: CovarianceSpec = None,
    rhs: Any = 0,
    cluster: Cluster = None,
) -> Table:
    """A Wald test of one equation in the coefficients' names, or of several at once.

    A name alone means that it is zero. A matrix, with `rhs`, may stand for the equations; so may
    a mapping, Series or DataFrame whose labels are coefficients.
    `vcov` is a type such as "HC3", or a matrix; `cluster` is as in `vcov`.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> wk.linear_hypothesis(fit, "sexM = 2 * age").to_pandas().round(3)
       Res.Df         RSS   Df  Sum of Sq      F  Pr(>F)
    1    22.0  689757.942  NaN        NaN    NaN     NaN
    2    21.0  658770.747  1.0  30987.195  0.988   0.332
    """
    model = single(fit, "linear_hypothesis")
    names = model.layout.columns
    equations = read_equations(hypothesis, rhs, names)
    weights, count = equations[:, :-1], len(equations)
    whitened = weights @ model.whitener
    if not model.can_estimate(weights).all():
        raise ModelError("the hypothesis is not estimable: it turns on aliased or infinite coefficients")
    if not (lengths := norms(whitened.T)).all() or np.linalg.matrix_rank(whitened / lengths[:, None]) < count:
        raise ModelError("the equations must each involve a coefficient, and none may follow from the others")
    warn_if_exact(model)
    distances = weights @ model.coefficients[:, 0] - equations[:, -1]
    heading = ["Linear hypothesis test:", *(_spelled(equation, names) for equation in equations), ""]
    heading += ["Model 1: restricted model", f"Model 2: {fit.formula}", ""]
    df, is_classical = np.array([np.nan, count]), vcov is None and cluster is None and not model.family
    covariance = Covariance.of(model, vcov, cluster)
    heading += [covariance.note if covariance.df < model.df_reference else _SUPPLIED, ""] if covariance.note else []
    columns = {"Res.Df": Column.of(Kind.COUNT, np.array([count, 0.0]) + min(covariance.df, model.df_residual))}
    if is_classical:
        squares = np.array([np.nan, Covariance(whitened, covariance.df).wald(distances)])
        rss = Column.of(Kind.AMOUNT, np.array([squares[1], 0]) + model.deviance)
        columns |= {"RSS": rss, "Df": Column.of(Kind.COUNT, df), "Sum of Sq": Column.of(Kind.AMOUNT, squares)}
        f, p = f_test(squares, df, model.deviance, covariance.df)
    else:
        columns["Df"] = Column.of(Kind.COUNT, df)
        wald = covariance.of_combinations(weights).wald(distances)
        f = np.array([np.nan, wald / count])
        p = f_tail(f, df, covariance.df)
    if math.isinf(covariance.df):
        return Table(heading, [1, 2], columns | test_columns(("Chisq", "Pr(>Chisq)"), f * count, p, df))
    return Table(heading, [1, 2], columns | test_columns(("F", "Pr(>F)"), f, p, df))


def _spelled(equation: Floats, names: Sequence[str]) -> str:
    addends = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else spell_number(abs(weight)) + ' '}{name}"
        for weight, name in zip(equation[:-1].tolist(), names, strict=True)
        if weight
    )
    return f"{' '.join(addends).removeprefix('+ ')} = {spell_number(float(equation[-1]))}"
