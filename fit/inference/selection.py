"""drop1 and add1: the effect of each single term."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import numpy as np

from ...errors import ModelError
from ...formula.terms import term_label
from ...numerics.threads import serial_blas
from ..model import Model
from ..report.table import Table
from ..result import Fit, single, warn_if_exact
from .submodels import Move, Submodel, TermScope, among, scope_terms, sizes_of, widest_model
from .tests import deviance_tests, require_test


def drop1(fit: Fit, scope: TermScope | None = None, k: float = 2, *, test: str | None = None) -> Table:
    """The test and AIC for dropping each term that no other contains, or each term of `scope`.

    >>> wk.drop1(wk.lm("weight ~ age * sex", wk.datasets.load("birthweight")))
    Single term deletions
    <BLANKLINE>
    Model:
    weight ~ age * sex
            Df Sum of Sq    RSS    AIC F value Pr(>F)
    <none>               652425 253.05
    age:sex  1    6346.2 658771 251.28  0.1945 0.6639
    """
    model = single(fit, "drop1")
    require_test(model, test)
    whole = Submodel(model, model.layout.terms, model.rank, model.deviance)
    with serial_blas():
        moves = whole.dropping(whole.droppable() if scope is None else among(model, scope_terms(model, scope)))
    return _table("deletions", model, whole, moves, k)


def add1(fit: Fit, scope: TermScope, k: float = 2, *, test: str | None = None) -> Table:
    """The test and AIC for adding each term of `scope` whose margins the model has.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> wk.add1(fit, "~ . * sex").to_pandas().round(3)
             Df   Sum of Sq         RSS      AIC  F value  Pr(>F)
    <none>  NaN         NaN  816074.429  254.421      NaN     NaN
    sex     1.0  157303.682  658770.747  251.282    5.014   0.036
    """
    model = single(fit, "add1")
    require_test(model, test)
    terms = scope_terms(model, scope)
    widest = widest_model(model, terms, sys._getframe(1))
    start = Submodel(model, tuple(among(widest, model.layout.terms)), model.rank, model.deviance)
    with serial_blas():
        moves = [start.adding(term, widest) for term in start.addable(among(widest, terms))]
    if not moves:
        raise ModelError("the scope has no term that the model lacks")
    return _table("additions", model, start, moves, k)


def _table(kind: str, model: Model, start: Submodel, moves: Sequence[Move], k: float) -> Table:
    """Each move is tested against the residuals of the larger of its two models."""
    warn_if_exact(model)
    df, changes = sizes_of(moves)
    larger = np.minimum(start.deviances(moves), model.deviance)
    left = model.df_residual - np.array([0, *(max(move.df, 0) for move in moves)])
    tests = deviance_tests(model, changes, df, "F value", ("LRT", "Pr(>Chi)"), (larger, left))
    rows = ["<none>", *(term_label(move.term) for move in moves)]
    return Table([f"Single term {kind}", "", "Model:", str(model.formula)], rows, start.figures(moves, k) | tests)
