"""drop1, add1 and step. Candidates are judged on one small matrix, and so all on the same rows."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from types import FrameType
from typing import NamedTuple, TypeAlias

import numpy as np

from ..errors import ModelError, WilkinsonError, listing, require_choice
from ..formula.formula import Formula, terms_of
from ..formula.terms import Term, Variable, contains, term_label, term_text
from ..modelframe.arrays import Floats
from ..modelframe.coding import Part
from .inference.distributions import f_test
from .model import LinearModel, fitted
from .refit import refit
from .report.table import PlainTable, Table
from .state import Fit, single

Scope: TypeAlias = str | Formula | Sequence[str]
"""A formula such as "~ . + z", in which `.` is the model's own terms; or a list of terms."""


class _Move(NamedTuple):
    term: Term
    df: int
    """How the rank changes."""
    squares: float
    """How the residual sum of squares changes."""


@dataclass(frozen=True, slots=True)
class _Submodel:
    """Some of the terms of a fit, and their columns in its small matrix."""

    fit: Fit
    terms: tuple[Term, ...]
    rank: int
    rss: float

    @classmethod
    def of(cls, fit: Fit, terms: Iterable[Term]) -> _Submodel:
        chosen = fit.blueprint.with_terms(terms)
        # A term's coding depends on the others, so the same terms may need other columns than the fit has.
        if fit.origin and not _is_coded_alike(fit, chosen.model.terms, chosen.structure.parts):
            fit = _restricted(fit, chosen.model.terms)
        model = cls(fit, chosen.model.terms, 0, 0.0)
        inner = fit.solution.refitted(fit.solution.upper[:, model.columns(model.terms)])
        return replace(model, rank=inner.rank, rss=fit.solution.rss + inner.rss)

    def columns(self, terms: Iterable[Term], intercept: bool = True) -> list[int]:
        blueprint = self.fit.blueprint
        spans = dict(zip(blueprint.model.terms, blueprint.spans, strict=True))
        return [0] * (intercept and blueprint.model.intercept) + [column for term in terms for column in spans[term]]

    def dropping(self, term: Term) -> _Move:
        rest = self.columns(other for other in self.terms if other != term)
        df, squares = self.fit.solution.added(rest, self.columns([term], intercept=False))
        return _Move(term, -df, squares)

    def adding(self, term: Term, widest: Fit) -> _Move:
        larger = _Submodel.of(widest, (*self.terms, term))
        return _Move(term, larger.rank - self.rank, larger.rss - self.rss if larger.rank > self.rank else 0.0)

    def droppable(self, required: Sequence[Term] = ()) -> list[Term]:
        return [
            term
            for term in self.terms
            if term not in required and not any(contains(other, term) for other in self.terms)
        ]

    def addable(self, allowed: Sequence[Term]) -> list[Term]:
        absent = [term for term in allowed if term not in self.terms]
        return [term for term in absent if not any(contains(term, other) for other in absent)]

    def criteria(self, moves: Sequence[_Move], k: float) -> Floats:
        """AIC less a constant, as R's extractAIC: first for the model as it is, then after each move."""
        rss = self.rss + np.array([0, *(move.squares for move in moves)])
        with np.errstate(divide="ignore"):
            fit = self.fit.nobs * np.log(np.maximum(rss, 0) / self.fit.nobs)
        criteria: Floats = fit + k * (self.rank + np.array([0, *(move.df for move in moves)]))
        return criteria

    def figures(self, moves: Sequence[_Move], k: float) -> dict[str, Floats]:
        df, squares = abs(np.array([(np.nan, np.nan), *((move.df, move.squares) for move in moves)])).T
        rss = self.rss + np.array([0, *(move.squares for move in moves)])
        return {"Df": df, "Sum of Sq": squares, "RSS": rss, "AIC": self.criteria(moves, k)}


def _is_coded_alike(fit: Fit, terms: Sequence[Term], parts: Sequence[Sequence[Part]]) -> bool:
    own = dict(zip(fit.blueprint.model.terms, fit.blueprint.structure.parts, strict=True))
    return all(
        [one.suffixes for one in own[term]] == [one.suffixes for one in coded]
        for term, coded in zip(terms, parts, strict=True)
    )


def _restricted(fit: Fit, terms: Iterable[Term]) -> LinearModel:
    """A fit of some of the terms, on the same rows."""
    blueprint, origin = fit.blueprint.with_terms(terms), fit.source("step")
    origin = replace(origin, rows=origin.rows.reading(blueprint))
    return fitted(Formula(str(blueprint.model)), blueprint, origin, fit.solution.tol)


def _scope_terms(fit: Fit, scope: Scope) -> tuple[Term, ...]:
    if not isinstance(scope, str | Formula):
        if not (isinstance(scope, Sequence) and all(isinstance(term, str) for term in scope)):
            raise WilkinsonError("a scope is a formula such as '~ . + z', or a list of terms")
        scope = " + ".join(["1", *(f"({term})" for term in scope)])
    text = str(scope)
    return terms_of(fit.design.formula.update(text if "~" in text else f"~ {text}")).terms


def _among(fit: Fit, terms: Iterable[Term]) -> list[Term]:
    """The fit's own spelling of each term: b:a is a:b."""
    own: dict[frozenset[Variable], Term] = {frozenset(term): term for term in fit.blueprint.model.terms}
    if absent := [term_label(term) for term in terms if frozenset(term) not in own]:
        raise ModelError(f"the model has no term {listing(absent)}")
    return [own[frozenset(term)] for term in terms]


def _widest(fit: Fit, terms: Sequence[Term], caller: FrameType) -> Fit:
    """The fit with every term that may be added."""
    own = set(map(frozenset, fit.blueprint.model.terms))
    if not (new := [term for term in terms if frozenset(term) not in own]):
        return fit
    widest = refit(fit, fit.design.formula.update(f". ~ . + {' + '.join(map(term_text, new))}"), caller, {})
    if widest.omitted != fit.omitted:
        raise ModelError(
            f"the scope's variables are missing in {widest.omitted - fit.omitted:,} of the model's rows; "
            "drop those rows first, so that the models are compared on the same ones"
        )
    if widest.blueprint.response_names != fit.blueprint.response_names:
        raise ModelError("terms cannot be added for one of several responses; fit that response on its own")
    return widest


def drop1(fit: LinearModel, scope: Scope | None = None, k: float = 2) -> Table:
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
    model = _Submodel(single(fit, "drop1"), fit.blueprint.model.terms, fit.rank, fit.solution.rss)
    moves = list(map(model.dropping, model.droppable() if scope is None else _among(fit, _scope_terms(fit, scope))))
    columns = model.figures(moves, k)
    f, p = f_test(columns["Sum of Sq"], columns["Df"], model.rss, fit.df_residual)
    return _table("deletions", fit, moves, columns | {"F value": f, "Pr(>F)": p})


def add1(fit: LinearModel, scope: Scope, k: float = 2) -> Table:
    """The F test and AIC for adding each term of `scope` whose margins the model has.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> wk.add1(fit, "~ . * sex").to_pandas().round(3)
             Df   Sum of Sq         RSS      AIC  F value  Pr(>F)
    <none>  NaN         NaN  816074.429  254.421      NaN     NaN
    sex     1.0  157303.682  658770.747  251.282    5.014   0.036
    """
    terms = _scope_terms(single(fit, "add1"), scope)
    widest = _widest(fit, terms, sys._getframe(1))
    model = _Submodel(widest, tuple(_among(widest, fit.blueprint.model.terms)), fit.rank, fit.solution.rss)
    if not (moves := [model.adding(term, widest) for term in model.addable(_among(widest, terms))]):
        raise ModelError("the scope has no term that the model lacks")
    columns = model.figures(moves, k)
    tests = [
        f_test(squares, df, rss, fit.df_residual - int(np.nan_to_num(df)))
        for df, squares, rss in zip(columns["Df"], columns["Sum of Sq"], columns["RSS"], strict=True)
    ]
    f, p = np.array(tests).T
    return _table("additions", fit, moves, columns | {"F value": f, "Pr(>F)": p})


def _table(kind: str, fit: Fit, moves: Sequence[_Move], columns: Mapping[str, Floats]) -> Table:
    rows = ["<none>", *(term_label(move.term) for move in moves)]
    return Table([f"Single term {kind}", "", "Model:", str(fit.formula)], rows, columns)


def step(
    fit: LinearModel,
    scope: Scope | Mapping[str, Scope] | None = None,
    direction: str | None = None,
    k: float = 2,
    trace: bool = False,
) -> LinearModel:
    """Add and drop terms, one at a time, while AIC falls. Returns the chosen fit, with its `path`.

    `scope` is the largest model, or a mapping with "lower" and "upper". `direction` is "backward" without a
    scope and "both" with one, or "forward". `k=log(n)` gives BIC. `trace` prints each step's table.

    >>> chosen = wk.step(wk.lm("weight ~ age * sex", wk.datasets.load("birthweight")))
    >>> print(chosen.formula)
    weight ~ age + sex
    >>> chosen.path
              Df Deviance Resid. Df Resid. Dev      AIC
    <start>                      20   652424.5 253.0495
    - age:sex  1 6346.225        21   658770.7 251.2818
    """
    direction = direction or ("backward" if scope is None else "both")
    require_choice("direction", direction, ("backward", "forward", "both"))
    bounds = scope if isinstance(scope, Mapping) else {} if scope is None else {"upper": scope}
    for key in bounds:
        require_choice("a key of scope", key, ("lower", "upper"))
    if not single(fit, "step").solution.residual_norms[0]:
        raise ModelError("the fit is perfect, so its AIC is minus infinity and step cannot proceed")
    lower, upper = (_scope_terms(fit, bounds[key]) if key in bounds else None for key in ("lower", "upper"))
    widest = fit if direction == "backward" else _widest(fit, upper or (), sys._getframe(1))
    start = _among(widest, fit.blueprint.model.terms)
    required = start if direction == "forward" else _among(widest, _among(fit, lower or ()))
    allowed = [] if direction == "backward" else _among(widest, start if upper is None else upper)
    models = _descend(_Submodel.of(widest, start), widest, required, allowed, k, trace)
    chosen = fit if len(models) == 1 else _restricted(widest, models[-1].terms)
    return replace(chosen, path=_path(models, k))


def _descend(
    model: _Submodel, widest: Fit, required: Sequence[Term], allowed: Sequence[Term], k: float, trace: bool
) -> list[_Submodel]:
    models = [model]
    while True:
        moves = list(map(model.dropping, model.droppable(required)))
        idle = [move for move in moves if not move.df]
        moves = idle[-1:] or [
            *moves,
            *(move for term in model.addable(allowed) if (move := model.adding(term, widest)).df),
        ]
        criteria = model.criteria(moves, k)
        if trace:
            print(_trace(model, moves, k, "Start" if len(models) == 1 else "Step"), end="\n\n")
        # A term that is wholly aliased goes first, since it costs nothing.
        if not (best := len(idle[-1:]) or int(criteria.argmin())):
            return models
        term = moves[best - 1].term
        model = _Submodel.of(
            widest, [other for other in model.terms if other != term] + [term] * (term not in model.terms)
        )
        if any(set(model.terms) == set(earlier.terms) for earlier in models):
            return models
        models.append(model)
        if model.criteria([], k)[0] >= criteria[0] + 1e-7:
            return models


def _trace(model: _Submodel, moves: Sequence[_Move], k: float, title: str) -> Table:
    columns = model.figures(moves, k)
    order = np.argsort(columns["AIC"], kind="stable")
    rows = ["<none>", *(f"{'-' if move.term in model.terms else '+'} {term_label(move.term)}" for move in moves)]
    heading = [
        f"{title}:  AIC={round(columns['AIC'][0], 2):.7g}",
        str(model.fit.blueprint.model.with_terms(model.terms)),
        "",
    ]
    return Table(heading, [rows[at] for at in order], {name: column[order] for name, column in columns.items()})


def _path(models: Sequence[_Submodel], k: float) -> Table:
    rows = ["<start>"]
    for before, after in pairwise(models):
        [term] = set(before.terms) ^ set(after.terms)
        rows.append(f"{'+' if term in after.terms else '-'} {term_label(term)}")
    df = np.array([model.fit.nobs - model.rank for model in models], dtype=np.float64)
    rss = np.array([model.rss for model in models])
    columns = {
        "Df": np.diff(df, prepend=np.nan),
        "Deviance": abs(np.diff(rss, prepend=np.nan)),
        "Resid. Df": df,
        "Resid. Dev": rss,
        "AIC": np.array([model.criteria([], k)[0] for model in models]),
    }
    return PlainTable([], rows, columns, {})
