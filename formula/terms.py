"""What a formula means: variables, and terms that are sets of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from ..grammar.deparse import deparse
from ..grammar.tree import Chain, Name, Node, Unary


@dataclass(frozen=True, slots=True)
class Variable:
    """An expression that is evaluated as a whole: `x`, `log(x)`, `x > 0`."""

    text: str
    """Exact, where the label is rounded. Variables with one text are one variable."""
    label: str = field(compare=False)
    node: Node = field(compare=False, repr=False)

    def __hash__(self) -> int:
        return hash(self.text)

    @classmethod
    def of(cls, node: Node) -> Variable:
        return cls(deparse(node, exact=True), deparse(node), node)

    @property
    def name(self) -> str:
        """The label without a bare name's backticks, as in R's model frame."""
        return self.node.text if isinstance(self.node, Name) else self.label

    @property
    def operand(self) -> str:
        """The text, safe to write next to a formula operator."""
        return f"({self.text})" if isinstance(self.node, Chain | Unary) else self.text


Term: TypeAlias = tuple[Variable, ...]


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def term_text(term: Term) -> str:
    return ":".join(variable.operand for variable in term)


def contains(outer: Term, inner: Term) -> bool:
    """Whether `inner` is a proper margin of `outer`, as `a` is of `a:b`."""
    return len(inner) < len(outer) and set(inner) < set(outer)


@dataclass(frozen=True, eq=False)
class Terms:
    """A formula with its operators multiplied out."""

    response: Variable | None
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Variable, ...]
    mentioned: tuple[Variable, ...]
    """Every variable in order of first mention, even if its terms were removed."""

    @cached_property
    def predictors(self) -> tuple[Variable, ...]:
        """The variables that some term uses."""
        used = {variable for term in self.terms for variable in term}
        return tuple(variable for variable in self.mentioned if variable in used)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        response = () if self.response is None else (self.response,)
        return tuple(dict.fromkeys((*response, *self.predictors, *self.offsets)))

    @cached_property
    def removed_names(self) -> tuple[Name, ...]:
        used = set(self.variables)
        return tuple(one.node for one in self.mentioned if one not in used and isinstance(one.node, Name))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(term_label, self.terms))

    def with_terms(self, terms: Iterable[Term]) -> Terms:
        # Stable, so that terms of one degree keep their written order: sequential ANOVA depends on it.
        return replace(self, terms=tuple(sorted(terms, key=len)))

    def __str__(self) -> str:
        parts = [*map(term_text, self.terms), *(offset.text for offset in self.offsets)]
        right = " + ".join(parts or ["1"]) + ("" if self.intercept else " - 1")
        return f"~{right}" if self.response is None else f"{self.response.text} ~ {right}"
