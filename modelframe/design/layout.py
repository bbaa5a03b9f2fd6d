"""The columns that follow from the terms and what their variables are: how many, their names, and their plan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, pairwise

import pandas as pd

from ...errors import LimitError
from ...formula.terms import Term, Terms, Variable
from ...numerics import routes
from ...numerics.arrays import require_memory
from ..data.values import Factor, Numeric, Value
from ..expressions.monomials import monomials
from ..frame.frame import Survey
from ..frame.options import Options, remembered
from ..matrix.coding import Coding, crossed
from ..matrix.plan import Plan, Strip, term_strips
from .grouping import Grouping
from .margins import Ingredient, code_terms, column_names, made_unique
from .predictors import CodedFactor, Covariate, Predictor, learn_levels, learn_predictors

MAX_COLUMNS = 10_000_000
MAX_NUMERIC_COLUMNS = 100_000
INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class Layout:
    """The terms, what each of their variables turned out to be, and the columns that follow."""

    expanded: Terms
    predictors: Mapping[Variable, Predictor]
    response_names: tuple[str, ...] = ()
    response_levels: tuple[str, ...] | None = None
    offset: Variable | bool = False
    """The `offset=` option: its expression, or whether there was an array."""
    response_column: int | None = None
    """For the model of one among several responses, which."""
    counts_trials: bool = False
    """Whether the response is successes and failures, to be read as a proportion that is weighted by their sum."""
    full_rank: bool = True
    """If not, every factor has all its dummies."""
    absorbed: tuple[Grouping, ...] = ()
    """For each of the absorbed terms. They take the intercept's place."""
    spare_levels: int = 0
    """How many further levels each factor has, whose columns are all zero."""

    @classmethod
    def learn(cls, terms: Terms, options: Options, values: Mapping[Variable, Value], survey: Survey) -> Layout:
        """`values` show each variable's type, and need not have rows."""
        survey.require_rows()
        predictors = learn_predictors({key: values[key] for key in terms.predictors}, survey, options)
        names: tuple[str, ...] = ()
        levels, offset = None, remembered(options.offset)
        if terms.response:
            response = values[terms.response]
            names = _response_names(terms.response, response)
            levels = learn_levels(terms.response, response, survey, options) if isinstance(response, Factor) else None
        is_small = all(
            isinstance(one, Covariate) or len(one.levels) <= routes.CACHED_COLUMNS for one in predictors.values()
        )
        if is_small and options.full_rank:
            # A level that was a number equals the same text, but matches other labels by another rule.
            labels = [levels or (), *(one.levels for one in predictors.values() if isinstance(one, CodedFactor))]
            kinds = tuple(map(type, chain.from_iterable(labels)))
            if known := _remembered(terms, tuple(predictors.values()), names, levels, offset, kinds):
                return known
        return cls(terms, predictors, names, levels, offset, full_rank=options.full_rank)

    def with_terms(self, terms: Iterable[Term]) -> Layout:
        model = self.expanded.with_terms(terms)
        return replace(self, expanded=model, predictors={key: self.predictors[key] for key in model.predictors})

    def with_spare_level(self) -> Layout:
        return replace(self, spare_levels=1)

    def has_columns_of(self, other: Layout) -> bool:
        """Whether each of its columns is built just as one of ours is."""
        ours, theirs = self._suffixes(), other._suffixes()
        same_variables = other.predictors.items() <= self.predictors.items()
        has_constants = other.intercept <= self.intercept and {*other.expanded.absorbed} <= {*self.expanded.absorbed}
        return same_variables and has_constants and theirs.items() <= ours.items()

    def _suffixes(self) -> dict[Term, list[tuple[str, ...]]]:
        pairs = zip(self.terms, self.ingredients, strict=True)
        return {term: [ingredient.suffixes for ingredient in ingredients] for term, ingredients in pairs}

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.expanded.terms

    @property
    def labels(self) -> tuple[str, ...]:
        return self.expanded.labels

    @property
    def intercept(self) -> bool:
        """Whether it has a column for one."""
        return self.expanded.intercept and not self.expanded.absorbed

    @property
    def response(self) -> Variable | None:
        return self.expanded.response

    @cached_property
    def ingredients(self) -> list[tuple[Ingredient, ...]]:
        return code_terms(self.expanded, self.predictors, self.full_rank)

    @cached_property
    def spans(self) -> list[range]:
        """The columns of each term."""
        widths = [math.prod(len(ingredient.suffixes) for ingredient in ingredients) for ingredients in self.ingredients]
        self._require_few(widths, MAX_COLUMNS, "columns")
        return [range(*ends) for ends in pairwise(accumulate(widths, initial=int(self.intercept)))]

    @cached_property
    def width(self) -> int:
        return self.spans[-1].stop if self.spans else int(self.intercept)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = [INTERCEPT] * self.intercept
        for term, ingredients, _ in zip(self.terms, self.ingredients, self.spans, strict=True):
            names += column_names(term, ingredients)
        return made_unique(names)

    @cached_property
    def _index(self) -> pd.Index[str]:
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
        strips = [Strip(range(1))] * self.intercept
        cross = cache(crossed)  # So that a:b and x:a:b are seen to share their coding.
        spared = cache(lambda coding: replace(coding, levels=coding.levels + 1) if self.spare_levels else coding)
        for term, ingredients, span in zip(self.terms, self.ingredients, spans, strict=True):
            pairs = zip(term, ingredients, strict=True)
            sources = [
                (codes[key], spared(ingredient)) if isinstance(ingredient, Coding) else numbers[key]
                for key, ingredient in pairs
            ]
            strips += term_strips(span.start, sources, cross)
        level_counts = (
            len(one.levels) + self.spare_levels for one in self.predictors.values() if isinstance(one, CodedFactor)
        )
        return Plan(tuple(strips), self.width, tuple(level_counts), degrees)

    def _require_few(self, counts: list[int], limit: int, what: str) -> None:
        if sum(counts) > limit:
            label = self.labels[counts.index(max(counts))]
            raise LimitError(f"the term {label} would have {max(counts):,} {what}; the limit for a design is {limit:,}")

    def column_index(self) -> pd.Index[str]:
        """A view, because a user may name the index of one table without meaning that of all."""
        return self._index.view()

    def require_memory(self, floats: float, what: str, advice: str) -> None:
        try:
            require_memory(floats, what)
        except LimitError as error:
            raise LimitError(f"{error}: {self.widest_term()}; {advice}") from None

    def widest_term(self) -> str:
        widths = dict(zip(self.labels, map(len, self.spans), strict=True)) or {"1": 1}
        label = max(widths, key=widths.__getitem__)
        return f"the term {label} has {widths[label]:,} of the {self.width:,} columns"

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """What a new row must give, apart from any offset."""
        return (*self.predictors, *(variable for term in self.expanded.absorbed for variable in term))

    @property
    def absorbed_counts(self) -> tuple[int, ...]:
        """How many levels each absorbed factor has."""
        return tuple(len(grouping.keys) for grouping in self.absorbed)

    @property
    def offsets(self) -> tuple[Variable, ...]:
        """Those that are expressions."""
        return (*self.expanded.offsets, self.offset) if isinstance(self.offset, Variable) else self.expanded.offsets


@lru_cache(maxsize=32)
def _remembered(
    terms: Terms,
    predictors: tuple[Predictor, ...],
    names: tuple[str, ...],
    levels: tuple[str, ...] | None,
    offset: Variable | bool,
    _kinds: tuple[type, ...],
) -> Layout | None:
    """On small data, working out the columns takes longer than the fit; and a loop of fits asks again and again."""
    layout = Layout(terms, dict(zip(terms.predictors, predictors, strict=True)), names, levels, offset)
    return layout if layout.width <= routes.CACHED_COLUMNS else None


def _response_names(variable: Variable, value: Value) -> tuple[str, ...]:
    if not (isinstance(value, Numeric) and len(value.shape) == 2):
        return (variable.name,)
    names = value.names or [""] * value.shape[1]
    return made_unique([name or f"Y{number + 1}" for number, name in enumerate(names)])
