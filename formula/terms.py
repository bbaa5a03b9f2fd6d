"""What a formula means: variables, and terms that are sets of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from ..grammar.deparse import deparse
from ..grammar.tree import Call, Chain, Name, Node, Unary, quoted_name


@dataclass(frozen=True, slots=True)
class Variable:
    """An expression that is evaluated as a whole: `x`, `log(x)`, `x > 0`."""

    key: str
    """Variables with one key are one variable. It is the text, with every name spelled in one way."""
    text: str = field(compare=False)
    """Exact, where the label is rounded."""
    label: str = field(compare=False)
    node: Node = field(compare=False, repr=False)

    def __hash__(self) -> int:
        return hash(self.key)

    @classmethod
    def of(cls, node: Node) -> Variable:
        text = deparse(node, exact=True)
        return cls(deparse(node, exact=True, unquoted=True) if "Q(" in text else text, text, deparse(node), node)

    @property
    def name(self) -> str:
        """The label without a bare name's backticks, as in R's model frame."""
        return self.node.text if isinstance(self.node, Name) else self.label

    @property
    def operand(self) -> str:
        """The text, safe to write next to a formula operator."""
        return f"({self.text})" if isinstance(self.node, Chain | Unary) else self.text


def is_dot(node: Node) -> bool:
    return isinstance(node, Name) and node.text == "."


def is_bar(node: Node) -> bool:
    return isinstance(node, Chain) and node.operators[0] in ("|", "||")


def is_call_of(node: Node, functions: Collection[str]) -> bool:
    return isinstance(node, Call) and node.function in functions


Term: TypeAlias = tuple[Variable, ...]


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def term_text(term: Term) -> str:
    return ":".join("I" * is_bar(variable.node) + variable.operand for variable in term)  # Version 1 saved a bare 'or'.


def contains(outer: Term, inner: Term) -> bool:
    """Whether `inner` is a proper margin of `outer`, as `a` is of `a:b`."""
    return len(inner) < len(outer) and set(inner) < set(outer)


@dataclass(frozen=True, eq=False)
class Terms:
    """A formula with its operators multiplied out."""

    response: Variable | None
    terms: tuple[Term, ...]
    intercept: bool
    specials: tuple[Variable, ...]
    """What is added to the terms but has no column: offsets, random-effect terms, and calls that a caller named."""
    mentioned: tuple[Variable, ...]
    """Every variable in order of first mention, even if its terms were removed."""
    absorbed: tuple[Term, ...] = ()
    """For a fit, the terms of the formula's second part."""

    @cached_property
    def offsets(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.specials if is_call_of(variable.node, ("offset",)))

    @cached_property
    def predictors(self) -> tuple[Variable, ...]:
        """The variables that some term uses."""
        used = {variable for term in self.terms for variable in term}
        return tuple(variable for variable in self.mentioned if variable in used)

    @cached_property
    def coded(self) -> tuple[Variable, ...]:
        """The variables that become columns."""
        return self.predictors if self.response is None else (self.response, *self.predictors)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys((*self.coded, *self.offsets, *chain.from_iterable(self.absorbed))))

    @cached_property
    def removed_names(self) -> tuple[Name, ...]:
        used = set(self.variables)
        nodes = (quoted_name(one.node) or one.node for one in self.mentioned if one not in used)
        return tuple(node for node in nodes if isinstance(node, Name))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(term_label, self.terms))

    def with_terms(self, terms: Iterable[Term]) -> Terms:
        # Stable, so that terms of one degree keep their written order: sequential ANOVA depends on it.
        return replace(self, terms=tuple(sorted(terms, key=len)))

    @property
    def right_side(self) -> str:
        addends = [*map(term_text, self.terms), *(special.operand for special in self.specials)]
        absorbed = f" | {' + '.join(map(term_text, self.absorbed))}" if self.absorbed else ""
        return " + ".join(addends or ["1"]) + ("" if self.intercept else " - 1") + absorbed

    def __str__(self) -> str:
        return f"~{self.right_side}" if self.response is None else f"{self.response.text} ~ {self.right_side}"
