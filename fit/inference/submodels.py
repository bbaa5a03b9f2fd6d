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
from ..families import NEGATIVE_BINOMIAL
from ..model import Model
from ..report.table import Column, Kind
from ..result import Fit
from .likelihood import require_penalty
from .same_rows import require_same_rows

TermScope: TypeAlias = str | Formula | Fit | Sequence[str]
"""A formula such as "~ . + z", in which `.` is the model's own terms; another fit; or a list of terms."""


class Move(NamedTuple):
    term: Term
    df: int
    """How the rank changes."""
    deviance: float
    """How the deviance changes."""


@dataclass(frozen=True, slots=True)
class Submodel:
    """Some of the terms of a model, and their columns among its own."""

    host: Model
    terms: tuple[Term, ...]
    rank: int
    deviance: float

    @classmethod
    def of(cls, host: Model, terms: Iterable[Term]) -> Submodel:
        chosen = host.layout.with_terms(terms)
        # A term's coding depends on the others, so the same terms may need other columns than the host has.
        # And only least squares can do without the rows, so the others lose nothing by being refitted.
        is_apart = len(chosen.terms) < len(host.layout.terms) if host.family else not host.layout.has_columns_of(chosen)
        if host.has_rows and is_apart:
            host = host.refit(chosen.terms)
        submodel = cls(host, chosen.terms, 0, 0.0)
        rank, unexplained = host.on_columns(submodel.columns(chosen.terms))
        return replace(submodel, rank=rank, deviance=host.deviance + unexplained)

    def columns(self, terms: Iterable[Term]) -> list[int]:
        layout = self.host.layout
        spans = dict(zip(layout.terms, layout.spans, strict=True))
        return [0] * layout.intercept + [column for term in terms for column in spans[term]]

    def dropping(self, terms: Sequence[Term]) -> list[Move]:
        spans, places = (
            dict(zip(self.host.layout.terms, self.host.layout.spans, strict=True)),
            {term: at for at, term in enumerate(self.terms, 1)},
        )
        groups = [range(self.host.layout.intercept), *map(spans.__getitem__, self.terms)]
        gains = self.host.losses(groups, map(places.__getitem__, terms))
        return [Move(term, -gain.df, gain.deviance) for term, gain in zip(terms, gains, strict=True)]

    def adding(self, term: Term, widest: Model) -> Move:
        larger = Submodel.of(widest, (*self.terms, term))
        if self.host.family and self.host.family.name == NEGATIVE_BINOMIAL:  # Each has its own theta.
            change = 2 * (self.host.log_lik() - larger.host.log_lik())
        else:
            change = larger.deviance - self.deviance
        return Move(term, larger.rank - self.rank, change if larger.rank > self.rank else 0.0)

    def after(self, move: Move, widest: Model) -> Submodel:
        others = [term for term in self.terms if term != move.term]
        return Submodel.of(widest, others if move.term in self.terms else [*others, move.term])

    def droppable(self, required: Sequence[Term] = ()) -> list[Term]:
        crossed = [term for term in self.terms if len(term) > 1]
        return [
            term for term in self.terms if term not in required and not any(contains(other, term) for other in crossed)
        ]

    def addable(self, allowed: Sequence[Term]) -> list[Term]:
        absent = [term for term in allowed if term not in self.terms]
        return [term for term in absent if not any(contains(term, other) for other in absent)]

    def criterion(self, k: float) -> float:
        return float(self.criteria([], k)[0])

    def criteria(self, moves: Sequence[Move], k: float) -> Floats:
        """As R's extractAIC: first for the model as it is, then after each move."""
        require_penalty(k)
        ranks = self.rank + self.host.absorbed_rank + np.array([0, *(move.df for move in moves)])
        return np.asarray(self.host.criterion(self.deviances(moves)) + k * ranks)

    def deviances(self, moves: Sequence[Move]) -> Floats:
        return np.array([self.deviance, *(self.deviance + move.deviance for move in moves)])

    def figures(self, moves: Sequence[Move], k: float) -> dict[str, Column]:
        df, changes = sizes_of(moves)
        amounts = (
            {"Deviance": self.deviances(moves)}
            if self.host.family
            else {"Sum of Sq": changes, "RSS": self.deviances(moves)}
        )
        if self.host.has_likelihood:
            amounts["AIC"] = self.criteria(moves, k)
        return {"Df": Column.of(Kind.COUNT, df), **{name: Column.of(Kind.AMOUNT, one) for name, one in amounts.items()}}


def sizes_of(moves: Sequence[Move]) -> Floats:
    """A row of degrees of freedom and a row of deviances, which start with NaN for the model as it is."""
    return np.abs(np.array([(np.nan, np.nan), *((move.df, move.deviance) for move in moves)], np.float64)).T


def scope_terms(model: Model, scope: TermScope) -> tuple[Term, ...]:
    if isinstance(scope, Fit):
        scope = scope.formula
    if not isinstance(scope, str | Formula):
        if not (isinstance(scope, Sequence) and all(isinstance(term, str) for term in scope)):
            raise WilkinsonError("a scope is a formula such as '~ . + z', a fit, or a list of terms")
        scope = " + ".join(["1", *(f"({term})" for term in scope)])
    text = str(scope)
    return terms_of(model.formula_of(model.layout.expanded).update(text if "~" in text else f"~ {text}")).terms


def among(model: Model, terms: Iterable[Term]) -> list[Term]:
    """The model's own spelling of each term: b:a is a:b."""
    own: dict[frozenset[Variable], Term] = {frozenset(term): term for term in model.layout.terms}
    if absent := [term_label(term) for term in terms if frozenset(term) not in own]:
        raise ModelError(f"the model has no term {listing(absent)}")
    return [own[frozenset(term)] for term in terms]


def widest_model(model: Model, terms: Sequence[Term], caller: FrameType) -> Model:
    """The model with every term that may be added."""
    own = set(map(frozenset, model.layout.terms))
    if not (new := [term for term in terms if frozenset(term) not in own]):
        return model
    formula = model.formula_of(model.layout.expanded).update(f". ~ . + {' + '.join(map(term_text, new))}")
    widest = model.update(formula, caller, {})
    if model.omitted or widest.omitted:
        try:
            model.rows("adding terms").reduce_beside(widest.rows("adding terms"), require_same_rows, lambda *_: None)
        except ModelError as error:
            raise ModelError(f"the model cannot be compared with those of the scope, since {error}") from None
    return widest
