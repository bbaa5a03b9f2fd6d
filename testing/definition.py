"""What a formula means, written to be read and not to be quick.

A term is a set of variables. It spans every product of one column from each of them, where a factor's
columns are the indicators of all its levels. A model spans what its terms span, and the constant if
it has an intercept. Contrasts only choose a basis, so they appear nowhere.

This is the judge of the rest of wilkinson, and so shares no code with it: formulas are built as
trees and written out, never parsed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

RESPONSE = "y"
KINDS = {"numeric": "xzw", "factor": "abc", "text": "s", "ordered": "o", "logical": "p", "integer": "k"}
"""The one-letter columns of each kind."""


@dataclass(frozen=True, slots=True)
class Function:
    template: str
    kinds: tuple[str, ...]
    span: Callable[[Floats], list[Floats]] | None
    """Columns that span what the function's own do, from a column with NaN where missing. None for a factor."""
    distinct: int = 2
    """How many distinct numbers give it, with the constant, full rank."""
    needs_positive: bool = False


def _centred(x: Floats) -> Floats:
    return x - float(np.nanmean(x))


FUNCTIONS = {
    "I": Function("I({}^2)", ("numeric", "integer"), lambda x: [x**2]),
    "log": Function("log({})", ("numeric", "integer"), lambda x: [np.log(x)], needs_positive=True),
    "sqrt": Function("sqrt({})", ("numeric",), lambda x: [np.sqrt(x)], needs_positive=True),
    "scale": Function("scale({})", ("numeric",), lambda x: [_centred(x)]),
    "poly": Function("poly({}, 2)", ("numeric",), lambda x: [_centred(x), _centred(x**2)], distinct=3),
    # Without inner knots, the cubics that vanish at the left boundary.
    "bs": Function("bs({})", ("numeric",), lambda x: [(x - np.nanmin(x)) ** n for n in (1, 2, 3)], distinct=4),
    "factor": Function("factor({})", ("integer", "text"), None),
    "C": Function("C({}, contr.sum)", ("factor", "ordered"), None),
}
_NUMBER, _FACTOR = Function("{}", (), lambda x: [x]), Function("{}", (), None)


@dataclass(frozen=True, slots=True)
class Variable:
    column: str
    kind: str
    call: str | None = None

    @property
    def function(self) -> Function:
        if self.call:
            return FUNCTIONS[self.call]
        return _NUMBER if self.kind in ("numeric", "integer") else _FACTOR

    @property
    def is_factor(self) -> bool:
        return self.function.span is None

    def columns(self, frame: pd.DataFrame) -> list[Floats]:
        """A function learns from all the rows that it can, even those that another column's gap will cost."""
        values = frame[self.column]
        if (span := self.function.span) is None:
            return [np.array(values.isin([level]), np.float64) for level in values.dropna().unique()]
        return span(values.to_numpy(float))

    def __str__(self) -> str:
        return self.function.template.format(self.column)


Term: TypeAlias = frozenset[Variable]
Terms: TypeAlias = frozenset[Term]


def _interact(left: Iterable[Term], right: Iterable[Term]) -> Terms:
    return frozenset(first | second for first, second in product(left, right))


def _all_of(terms: Terms) -> Term:
    return frozenset(variable for term in terms for variable in term)


BINARY: dict[str, Callable[[Terms, Terms], Terms]] = {
    "+": lambda left, right: left | right,
    ":": _interact,
    "*": lambda left, right: left | right | _interact(left, right),
    "/": lambda left, right: left | _interact([_all_of(left)], right),
    "%in%": lambda left, right: _interact(left, [_all_of(right)]),
    "-": lambda left, right: left - right,
}
OPERATORS = (*BINARY, "^")


@dataclass(frozen=True, slots=True)
class Expression:
    """The text of a right-hand side, beside the terms that it stands for."""

    text: str
    terms: Terms
    mentioned: Term
    operator: str | None = None

    @classmethod
    def of(cls, term: Iterable[Variable]) -> Expression:
        variables = sorted(term, key=str)
        whole = frozenset(variables)
        return cls(":".join(map(str, variables)), frozenset([whole]), whole, ":" if len(whole) > 1 else None)

    def joined(self, operator: str, right: Expression) -> Expression:
        spelled = operator if operator in ":/" else f" {operator} "
        text = self._operand(operator, is_left=True) + spelled + right._operand(operator, is_left=False)
        return Expression(text, BINARY[operator](self.terms, right.terms), self.mentioned | right.mentioned, operator)

    def raised(self, power: int) -> Expression:
        terms = self.terms
        for _ in range(power - 1):
            terms = _interact(terms, self.terms)
        return Expression(f"({self.text})^{power}", terms, self.mentioned, "^")

    def _operand(self, of: str, is_left: bool) -> str:
        """Parentheses wherever the reader would need more than that sums bind last."""
        is_bare = self.operator is None or (of in "+-" and (is_left or self.operator not in "+-"))
        return self.text if is_bare or (is_left and self.operator == of) else f"({self.text})"

    def missing_margins(self) -> list[Term]:
        """The lower-order terms that it would need to be hierarchical."""
        margins = {
            frozenset(part) for term in self.terms for n in range(1, len(term)) for part in combinations(term, n)
        }
        return sorted(margins - self.terms, key=lambda term: (len(term), sorted(map(str, term))))


@dataclass(frozen=True, slots=True)
class Model:
    right: Expression
    intercept: bool
    response: bool

    def __str__(self) -> str:
        return f"{RESPONSE + ' ' if self.response else ''}~ {self.right.text}{'' if self.intercept else ' - 1'}"

    def complete_rows(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        used = [variable.column for variable in _all_of(self.right.terms)] + [RESPONSE] * self.response
        return frame[used].notna().all(axis=1).to_numpy()

    def spanning_columns(self, frame: pd.DataFrame, rows: NDArray[np.bool_] | None = None) -> Floats:
        """More columns than are needed, in the complete rows or in those given."""
        columns = [np.ones(len(frame))] * self.intercept
        values = {variable: variable.columns(frame) for variable in self.right.mentioned}
        # Sorted, so that rounding does not depend on the order in which this process holds a set.
        for term in sorted((sorted(term, key=str) for term in self.right.terms), key=str):
            columns += [np.prod(choice, axis=0) for choice in product(*(values[variable] for variable in term))]
        return np.column_stack(columns)[self.complete_rows(frame) if rows is None else rows]

    def degrees_of_freedom(self, frame: pd.DataFrame) -> int | None:
        """The textbook count, which holds for a hierarchical model only."""
        if self.right.missing_margins():
            return None
        widths = {variable: len(variable.columns(frame)) - variable.is_factor for variable in _all_of(self.right.terms)}
        spans_constant = self.intercept or any(variable.is_factor for variable in widths)
        return spans_constant + sum(math.prod(widths[variable] for variable in term) for term in self.right.terms)


@dataclass(frozen=True, slots=True)
class Whole:
    """A formula of the wider language. Its random-effect terms stand in the first part."""

    parts: Sequence[Model]
    bars: Mapping[Variable, Model]
    """For each group, its effects."""

    def __str__(self) -> str:
        bars = "".join(f" + ({str(effects)[2:]} | {group.column})" for group, effects in self.bars.items())
        return " | ".join([f"{self.parts[0]}{bars}", *(str(part).partition("~ ")[2] for part in self.parts[1:])])

    @property
    def mentioned(self) -> list[Variable]:
        models = (*self.parts, *self.bars.values())
        return list(dict.fromkeys([*(one for model in models for one in model.right.mentioned), *self.bars]))

    def complete_rows(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        masks = [model.complete_rows(frame) for model in (*self.parts, *self.bars.values())]
        masks += [frame[group.column].notna().to_numpy() for group in self.bars]
        return np.asarray(np.all(masks, axis=0))
