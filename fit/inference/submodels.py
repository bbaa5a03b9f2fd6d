"""Models made of some of a fit's terms. They share its rows and, where they are coded alike, its small matrix."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import NamedTuple, TypeAlias

import numpy as np

from ...errors import ModelError, WilkinsonError, listing
from ...formula.formula import Formula, terms_of
from ...formula.terms import Term, Variable, contains, term_label, term_text
from ...numerics.arrays import Floats
from ..model import Fit
from ..models.lm import LinearModel, fitted
from ..models.update import refit
from .likelihood import require_penalty
from .same_rows import require_same_rows

TermScope: TypeAlias = str | Formula | Fit | Sequence[str]
"""A formula such as "~ . + z", in which `.` is the model's own terms; another fit; or a list of terms."""


class Move(NamedTuple):
    term: Term
    df: int
    """How the rank changes."""
    squares: float
    """How the residual sum of squares changes."""


@dataclass(frozen=True, slots=True)
class Submodel:
    """Some of the terms of a fit, and their columns in its small matrix."""

    fit: Fit
    terms: tuple[Term, ...]
    rank: int
    rss: float

    @classmethod
    def of(cls, fit: Fit, terms: Iterable[Term]) -> Submodel:
        chosen = fit.layout.with_terms(terms)
        # A term's coding depends on the others, so the same terms may need other columns than the fit has.
        if fit.origin and not fit.layout.has_columns_of(chosen):
            fit = restricted(fit, chosen.expanded.terms)
        model = cls(fit, chosen.expanded.terms, 0, 0.0)
        rank, unexplained = fit.solution.on_columns(model.columns(model.terms))
        return replace(model, rank=rank, rss=fit.solution.rss + unexplained)

    def columns(self, terms: Iterable[Term], intercept: bool = True) -> list[int]:
        layout = self.fit.layout
        spans = dict(zip(layout.terms, layout.spans, strict=True))
        return [0] * (intercept and layout.intercept) + [column for term in terms for column in spans[term]]

    def dropping(self, term: Term) -> Move:
        rest = self.columns(other for other in self.terms if other != term)
        df, squares = self.fit.solution.added(rest, self.columns([term], intercept=False))
        return Move(term, -df, squares)

    def adding(self, term: Term, widest: Fit) -> Move:
        larger = Submodel.of(widest, (*self.terms, term))
        return Move(term, larger.rank - self.rank, larger.rss - self.rss if larger.rank > self.rank else 0.0)

    def after(self, move: Move, widest: Fit) -> Submodel:
        others = [term for term in self.terms if term != move.term]
        return Submodel.of(widest, others if move.term in self.terms else [*others, move.term])

    def droppable(self, required: Sequence[Term] = ()) -> list[Term]:
        return [
            term
            for term in self.terms
            if term not in required and not any(contains(other, term) for other in self.terms)
        ]

    def addable(self, allowed: Sequence[Term]) -> list[Term]:
        absent = [term for term in allowed if term not in self.terms]
        return [term for term in absent if not any(contains(term, other) for other in absent)]

    def criterion(self, k: float) -> float:
        return float(self.criteria([], k)[0])

    def criteria(self, moves: Sequence[Move], k: float) -> Floats:
        """AIC less a constant, as R's extractAIC: first for the model as it is, then after each move."""
        require_penalty(k)
        with np.errstate(divide="ignore"):
            fit = self.fit.nobs * np.log(np.maximum(self._rss_after(moves), 0) / self.fit.nobs)
        criteria: Floats = fit + k * (self.rank + np.array([0, *(move.df for move in moves)]))
        return criteria

    def figures(self, moves: Sequence[Move], k: float) -> dict[str, Floats]:
        df, squares = abs(np.array([(np.nan, np.nan), *((move.df, move.squares) for move in moves)])).T
        return {"Df": df, "Sum of Sq": squares, "RSS": self._rss_after(moves), "AIC": self.criteria(moves, k)}

    def _rss_after(self, moves: Sequence[Move]) -> Floats:
        return np.array([self.rss, *(self.rss + move.squares for move in moves)])


def restricted(fit: Fit, terms: Iterable[Term]) -> LinearModel:
    """A fit of some of the terms, on the same rows."""
    layout, origin = fit.layout.with_terms(terms), fit.source("step")
    origin = replace(origin, rows=origin.rows.reading(layout))
    return fitted(fit.formula_of(layout.expanded), layout, origin, fit.solution.tol)


def scope_terms(fit: Fit, scope: TermScope) -> tuple[Term, ...]:
    if isinstance(scope, Fit):
        scope = scope.formula
    if not isinstance(scope, str | Formula):
        if not (isinstance(scope, Sequence) and all(isinstance(term, str) for term in scope)):
            raise WilkinsonError("a scope is a formula such as '~ . + z', a fit, or a list of terms")
        scope = " + ".join(["1", *(f"({term})" for term in scope)])
    text = str(scope)
    return terms_of(fit.formula_of(fit.layout.expanded).update(text if "~" in text else f"~ {text}")).terms


def among(fit: Fit, terms: Iterable[Term]) -> list[Term]:
    """The fit's own spelling of each term: b:a is a:b."""
    own: dict[frozenset[Variable], Term] = {frozenset(term): term for term in fit.layout.terms}
    if absent := [term_label(term) for term in terms if frozenset(term) not in own]:
        raise ModelError(f"the model has no term {listing(absent)}")
    return [own[frozenset(term)] for term in terms]


def widest_fit(fit: Fit, terms: Sequence[Term], caller: FrameType) -> Fit:
    """The fit with every term that may be added."""
    own = set(map(frozenset, fit.layout.terms))
    if not (new := [term for term in terms if frozenset(term) not in own]):
        return fit
    widest = refit(
        fit, fit.formula_of(fit.layout.expanded).update(f". ~ . + {' + '.join(map(term_text, new))}"), caller, {}
    )
    if fit.omitted or widest.omitted:
        try:
            fit.rows("adding terms").reduce_beside(widest.rows("adding terms"), require_same_rows, lambda *_: None)
        except ModelError as error:
            raise ModelError(f"the model cannot be compared with those of the scope, since {error}") from None
    return widest
