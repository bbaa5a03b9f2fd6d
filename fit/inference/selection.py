"""drop1 and add1: the effect of each single term."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence

import numpy as np

from ...errors import ModelError
from ...formula.terms import term_label
from ...numerics.arrays import Floats
from ...numerics.threads import serial_blas
from ..model import Fit, single, warn_if_exact
from ..models.lm import LinearModel
from ..report.table import Table
from .distributions import f_test
from .submodels import Move, Submodel, TermScope, among, scope_terms, widest_fit


def drop1(fit: LinearModel, scope: TermScope | None = None, k: float = 2) -> Table:
    """The F test and AIC for dropping each term that no other contains, or each term of `scope`.

    >>> wk.drop1(wk.lm("weight ~ age * sex", wk.datasets.load("birthweight")))
    Single term deletions
    <BLANKLINE>
    Model:
    weight ~ age * sex
            Df Sum of Sq    RSS    AIC F value Pr(>F)
    <none>               652425 253.05
    age:sex  1    6346.2 658771 251.28  0.1945 0.6639
    """
    model = Submodel(single(fit, "drop1"), fit.layout.terms, fit.rank, fit.solution.rss)
    with serial_blas():
        moves = list(map(model.dropping, model.droppable() if scope is None else among(fit, scope_terms(fit, scope))))
    columns = model.figures(moves, k)
    f, p = f_test(columns["Sum of Sq"], columns["Df"], model.rss, fit.df_residual)
    return _table("deletions", fit, moves, columns | {"F value": f, "Pr(>F)": p})


def add1(fit: LinearModel, scope: TermScope, k: float = 2) -> Table:
    """The F test and AIC for adding each term of `scope` whose margins the model has.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> wk.add1(fit, "~ . * sex").to_pandas().round(3)
             Df   Sum of Sq         RSS      AIC  F value  Pr(>F)
    <none>  NaN         NaN  816074.429  254.421      NaN     NaN
    sex     1.0  157303.682  658770.747  251.282    5.014   0.036
    """
    terms = scope_terms(single(fit, "add1"), scope)
    widest = widest_fit(fit, terms, sys._getframe(1))
    model = Submodel(widest, tuple(among(widest, fit.layout.terms)), fit.rank, fit.solution.rss)
    with serial_blas():
        moves = [model.adding(term, widest) for term in model.addable(among(widest, terms))]
    if not moves:
        raise ModelError("the scope has no term that the model lacks")
    columns = model.figures(moves, k)
    tests = [
        f_test(squares, df, rss, fit.df_residual - int(np.nan_to_num(df)))
        for df, squares, rss in zip(columns["Df"], columns["Sum of Sq"], columns["RSS"], strict=True)
    ]
    f, p = np.array(tests).T
    return _table("additions", fit, moves, columns | {"F value": f, "Pr(>F)": p})


def _table(kind: str, fit: Fit, moves: Sequence[Move], columns: Mapping[str, Floats]) -> Table:
    warn_if_exact(fit)
    rows = ["<none>", *(term_label(move.term) for move in moves)]
    return Table([f"Single term {kind}", "", "Model:", str(fit.formula)], rows, columns)
