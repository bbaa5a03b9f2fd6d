"""The columns that follow from the terms and what their variables are: how many, their names, their plan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import accumulate, pairwise

import pandas as pd

from ...errors import LimitError
from ...formula.terms import Terms, Variable
from ...numerics import routes
from ..data.contrasts import Coding
from ..expressions.monomials import monomials
from ..matrix.plan import Plan, Strip, crossed, term_strips
from .margins import Ingredient, code_terms, column_names, made_unique
from .predictors import CodedFactor, Covariate, Predictor

MAX_COLUMNS = 10_000_000
MAX_NUMERIC_COLUMNS = 100_000
INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class Structure:
    model: Terms
    predictors: Mapping[Variable, Predictor]

    @cached_property
    def ingredients(self) -> list[tuple[Ingredient, ...]]:
        return code_terms(self.model, self.predictors)

    @cached_property
    def spans(self) -> list[range]:
        """The columns of each term."""
        widths = [math.prod(len(ingredient.suffixes) for ingredient in ingredients) for ingredients in self.ingredients]
        self._require_few(widths, MAX_COLUMNS, "columns")
        return [range(*ends) for ends in pairwise(accumulate(widths, initial=int(self.model.intercept)))]

    @cached_property
    def width(self) -> int:
        return self.spans[-1].stop if self.spans else int(self.model.intercept)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = [INTERCEPT] * self.model.intercept
        for term, ingredients, _ in zip(self.model.terms, self.ingredients, self.spans, strict=True):
            names += column_names(term, ingredients)
        return made_unique(names)

    @cached_property
    def index(self) -> pd.Index[str]:
        return pd.Index(self.columns)

    @cached_property
    def plan(self) -> Plan:
        spans = self.spans
        products = [
            math.prod(len(p.suffixes) for p in ingredients if isinstance(p, Covariate))
            for ingredients in self.ingredients
        ]
        self._require_few(products, MAX_NUMERIC_COLUMNS, "products of numeric columns")
        numbers: dict[Variable, range] = {}
        codes: dict[Variable, int] = {}
        degrees: list[Counter[str]] = []
        for variable, predictor in self.predictors.items():
            if isinstance(predictor, Covariate):
                numbers[variable] = range(len(degrees), len(degrees) + len(predictor.suffixes))
                degrees += monomials(variable.node, predictor.suffixes)
            else:
                codes[variable] = len(codes)
        strips = [Strip(range(1))] * self.model.intercept
        cross = cache(crossed)  # So that a:b and x:a:b are seen to share their coding.
        for term, ingredients, span in zip(self.model.terms, self.ingredients, spans, strict=True):
            pairs = zip(term, ingredients, strict=True)
            sources = [
                (codes[key], ingredient) if isinstance(ingredient, Coding) else numbers[key]
                for key, ingredient in pairs
            ]
            strips += term_strips(span.start, sources, cross)
        level_counts = (len(one.levels) for one in self.predictors.values() if isinstance(one, CodedFactor))
        return Plan(tuple(strips), self.width, tuple(level_counts), degrees)

    def _require_few(self, counts: list[int], limit: int, what: str) -> None:
        if sum(counts) > limit:
            label = self.model.labels[counts.index(max(counts))]
            raise LimitError(f"the term {label} would have {max(counts):,} {what}; the limit for a design is {limit:,}")


def structure_of(model: Terms, predictors: Mapping[Variable, Predictor]) -> Structure:
    """On small data, working this out takes longer than the fit; and a loop of fits asks for it again and again."""
    if any(isinstance(one, CodedFactor) and len(one.levels) > routes.CACHED_COLUMNS for one in predictors.values()):
        return Structure(model, predictors)
    return _kept(model, tuple(predictors.values())) or Structure(model, predictors)


@lru_cache(maxsize=32)
def _kept(model: Terms, predictors: tuple[Predictor, ...]) -> Structure | None:
    structure = Structure(model, dict(zip(model.predictors, predictors, strict=True)))
    return structure if structure.width <= routes.CACHED_COLUMNS else None
