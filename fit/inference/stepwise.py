"""step: selection of terms by AIC."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import Term, term_label
from ...numerics.threads import serial_blas
from ..model import Model
from ..report.table import Column, Kind, Table
from ..result import AnyFit, single
from .submodels import Move, Submodel, TermScope, among, scope_terms, widest_model


def step(
    fit: AnyFit,
    scope: TermScope | Mapping[str, TermScope] | None = None,
    direction: str | None = None,
    k: float = 2,
    trace: bool = False,
) -> AnyFit:
    """Add and drop terms, one at a time, while AIC falls. Returns the chosen fit, with its `path`.

    `scope` is the largest model, as a formula or a fit, or a mapping with "lower" and "upper". `direction` is
    "backward" without a scope and "both" with one, or "forward". `k=log(n)` gives BIC. `trace` prints each step.

    >>> chosen = wk.step(wk.lm("weight ~ age * sex", wk.datasets.load("birthweight")))
    >>> print(chosen.formula)
    weight ~ age + sex
    >>> chosen.path
              Df Deviance Resid. Df Resid. Dev      AIC
    <start>                      20   652424.5 253.0495
    - age:sex  1 6346.225        21   658770.7 251.2818
    """
    direction = ("backward" if scope is None else "both") if direction is None else direction
    require_choice("direction", direction, ("backward", "forward", "both"))
    bounds = scope if isinstance(scope, Mapping) else {} if scope is None else {"upper": scope}
    for key in bounds:
        require_choice("a key of scope", key, ("lower", "upper"))
    if (own := single(fit, "step")).is_exact:
        raise ModelError("the fit is perfect, so its AIC measures only rounding errors and step cannot proceed")
    if not own.has_likelihood:
        raise ModelError("a quasi family has no AIC, so step cannot proceed; test the terms with drop1")
    lower, upper = (scope_terms(own, bounds[key]) if key in bounds else None for key in ("lower", "upper"))
    widest = own if direction == "backward" else widest_model(own, upper or (), sys._getframe(1))
    start = among(widest, own.layout.terms)
    required = start if direction == "forward" else among(widest, among(own, lower or ()))
    allowed = [] if direction == "backward" else among(widest, start if upper is None else upper)
    if not (set(start) - set(required) or set(allowed) - set(start)) and (scope is not None or direction != "backward"):
        raise ModelError(
            "step has no term to add or drop; in a scope, . stands for the model's own terms, so name the others, "
            "or give the fit of y ~ . as the scope"
        )
    with serial_blas():
        models = _descend(Submodel.of(widest, start), widest, required, allowed, k, trace)
    return type(fit)(own if len(models) == 1 else widest.refit(models[-1].terms), _path(models, k))


def _descend(
    model: Submodel, widest: Model, required: Sequence[Term], allowed: Sequence[Term], k: float, trace: bool
) -> list[Submodel]:
    models = [model]
    while True:
        moves = _candidates(model, widest, required, allowed)
        if trace:
            print(_trace(model, moves, k, "Start" if len(models) == 1 else "Step"), end="\n\n")
        if (move := _best(model, moves, k)) is None:
            return models
        before, model = model, model.after(move, widest)
        if any(set(model.terms) == set(earlier.terms) for earlier in models):
            return models
        models.append(model)
        # Recoding the other terms can undo what the move promised.
        if model.criterion(k) >= before.criterion(k) + 1e-7:
            return models


def _candidates(model: Submodel, widest: Model, required: Sequence[Term], allowed: Sequence[Term]) -> list[Move]:
    """A term that is wholly aliased goes first, since it costs nothing."""
    drops = model.dropping(model.droppable(required))
    if idle := [move for move in drops if not move.df]:
        return [idle[-1]]
    additions = (model.adding(term, widest) for term in model.addable(allowed))
    return [*drops, *(move for move in additions if move.df)]


def _best(model: Submodel, moves: Sequence[Move], k: float) -> Move | None:
    if moves and not moves[0].df:
        return moves[0]
    return [None, *moves][model.criteria(moves, k).argmin()]


def _trace(model: Submodel, moves: Sequence[Move], k: float, title: str) -> Table:
    columns = model.figures(moves, k)
    order = np.argsort(columns["AIC"].values, kind="stable")
    rows = ["<none>", *(f"{'-' if move.term in model.terms else '+'} {term_label(move.term)}" for move in moves)]
    heading = [
        f"{title}:  AIC={round(columns['AIC'].values[0], 2):.7g}",
        str(model.host.formula_of(model.host.layout.expanded.with_terms(model.terms))),
        "",
    ]
    return Table(heading, [rows[at] for at in order], {name: column.picked(order) for name, column in columns.items()})


def _path(models: Sequence[Submodel], k: float) -> Table:
    rows = ["<start>"]
    for before, after in pairwise(models):
        [term] = set(before.terms) ^ set(after.terms)
        rows.append(f"{'+' if term in after.terms else '-'} {term_label(term)}")
    df = np.array([model.host.nobs - model.host.absorbed_rank - model.rank for model in models], dtype=np.float64)
    rss = np.array([model.deviance for model in models])
    columns = {
        "Df": np.diff(df, prepend=np.nan),
        "Deviance": abs(np.diff(rss, prepend=np.nan)),
        "Resid. Df": df,
        "Resid. Dev": rss,
        "AIC": np.array([model.criterion(k) for model in models]),
    }
    return Table([], rows, {name: Column.of(Kind.NUMBER, values) for name, values in columns.items()})
