"""Which factors of a term get contrasts, and what its columns are called.

Contrasts leave out the term's margin without that factor, so they suit only if the model has that
margin already. R takes any earlier term that contains the margin as proof of this. That holds when
the further variables are factors, whose dummies add up to one. It fails when they are numbers: x:z
does not span x. We ask for factors, so the column space never depends on the order of the terms.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ...formula.terms import Term, Terms, Variable
from ..matrix.coding import Coding
from .predictors import CodedFactor, Covariate, Predictor

Ingredient: TypeAlias = Coding | Covariate
"""What one variable brings to a term."""


def code_terms(terms: Terms, predictors: Mapping[Variable, Predictor], full_rank: bool) -> list[tuple[Ingredient, ...]]:
    earlier = _Margins()
    needs_constant = not terms.intercept
    coded = []
    for term in terms.terms:
        factors = frozenset(variable for variable in term if isinstance(predictors[variable], CodedFactor))
        numbers = frozenset(term) - factors if factors else frozenset(term)
        ingredients: list[Ingredient] = []
        for variable in term:
            predictor = predictors[variable]
            if isinstance(predictor, Covariate):
                ingredients.append(predictor)
                continue
            has_margin = full_rank and not needs_constant and earlier.span(numbers, factors - {variable})
            ingredients.append(predictor.contrasts if has_margin else predictor.dummies)
            needs_constant = False
        earlier.add(numbers, factors)
        coded.append(tuple(ingredients))
    return coded


class _Margins:
    """The terms so far, filed so that thousands of them need not be compared in pairs."""

    def __init__(self) -> None:
        self.terms: dict[frozenset[Variable], set[frozenset[Variable]]] = defaultdict(set, {frozenset(): set()})
        self.holding: dict[tuple[frozenset[Variable], Variable], list[frozenset[Variable]]] = defaultdict(list)

    def add(self, numbers: frozenset[Variable], factors: frozenset[Variable]) -> None:
        self.terms[numbers].add(factors)
        for factor in factors:
            self.holding[numbers, factor].append(factors)

    def span(self, numbers: frozenset[Variable], factors: frozenset[Variable]) -> bool:
        if numbers not in self.terms:
            return False
        if not factors or factors in self.terms[numbers]:
            return True
        fewest = min((self.holding[numbers, factor] for factor in factors), key=len)
        return any(map(factors.issubset, fewest))


def column_names(term: Term, ingredients: Sequence[Ingredient]) -> list[str]:
    """The first variable changes fastest."""
    names = [term[0].label + suffix for suffix in ingredients[0].suffixes]
    for variable, ingredient in zip(term[1:], ingredients[1:], strict=True):
        names = [f"{name}:{variable.label}{suffix}" for suffix in ingredient.suffixes for name in names]
    return names


def made_unique(names: Sequence[str]) -> tuple[str, ...]:
    """A name that was used already gets .1, .2 and so on."""
    taken = set(names)
    if len(taken) == len(names):
        return tuple(names)
    counts: dict[str, int] = {}
    unique = []
    for name in names:
        fresh = name
        while name in counts and fresh in taken:
            counts[name] += 1
            fresh = f"{name}.{counts[name]}"
        counts.setdefault(name, 0)
        taken.add(fresh)
        unique.append(fresh)
    return tuple(unique)
