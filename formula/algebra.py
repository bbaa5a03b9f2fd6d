"""Wilkinson and Rogers' algebra: the right side of a formula, multiplied out in R's order."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..errors import FormulaError, LimitError
from ..grammar.tree import (
    Call,
    Chain,
    Group,
    Keyword,
    Name,
    Node,
    Number,
    Sides,
    String,
    Unary,
    descend,
    quoted_name,
    walk,
)
from .terms import Terms, Variable

MAX_TERMS = 20_000
# Products of term lists can be long to compute and still short, as in (a*b*c*...):(a*b*c*...).
MAX_PRODUCTS = 2_000_000

_OPERATORS = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})

# An ordered set of terms, each the set of its variables' numbers.
_TermSet: TypeAlias = dict[frozenset[int], None]


@dataclass(slots=True)
class _Sum:
    terms: _TermSet
    intercept: bool | None = None
    """What the last 0 or 1 in this part said, if there was one."""

    @property
    def is_constant(self) -> bool:
        return not self.terms and self.intercept is not None


def expand(sides: Sides, columns: Sequence[str] | None = None) -> tuple[Terms, list[str]]:
    """The terms, and warnings about them. `.` stands for `columns`, or for itself where there are none."""
    expansion = _Expansion(sides, columns)
    return expansion.result(descend(expansion.visit, sides.right)), expansion.warnings


def expand_updated(sides: Sides) -> Terms:
    """For a formula whose dot was filled in. An offset that came with the dot stays, and is crossed with nothing."""
    expansion = _Expansion(sides, None, spares_offsets=True)
    return expansion.result(descend(expansion.visit, sides.right))


def is_dot(node: Node) -> bool:
    return isinstance(node, Name) and node.text == "."


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


class _Expansion:
    def __init__(self, sides: Sides, columns: Sequence[str] | None, spares_offsets: bool = False) -> None:
        self.sides, self.columns, self.spares_offsets = sides, columns, spares_offsets
        # Numbered by first mention, which is also their order within a term.
        self.numbers: dict[Variable, int] = {}
        self.offsets: set[int] = set()
        self.spared: set[int] = set()
        self.products = 0
        self.warnings: list[str] = []
        self.response = None if sides.left is None else Variable.of(sides.left)
        if self.response:
            self.numbers[self.response] = 0

    def result(self, part: _Sum) -> Terms:
        variables = list(self.numbers)
        if self.response and frozenset({0}) in part.terms and not is_dot(self.response.node):
            message = f"the response {self.response.label} is also a term; remove it from the right side"
            raise FormulaError(self.response.node.span.point(message))
        added = {number for number in self.offsets if frozenset({number}) in part.terms}
        offsets = tuple(variables[number] for number in sorted(added | self.spared))
        model = Terms(self.response, (), part.intercept is not False, offsets, tuple(variables))
        terms = (term for term in part.terms if self.offsets.isdisjoint(term))
        return model.with_terms(tuple(variables[number] for number in sorted(term)) for term in terms)

    def visit(self, node: Node) -> Generator[Node, _Sum, _Sum]:
        match node:
            case Group():
                return (yield node.inner)
            case Unary(operator="+"):
                return (yield node.operand)
            case Unary(operator="-"):
                return self.combine(_Sum({}), "-", (yield node.operand), node.operand)
            case Chain(operators=("^",)):
                return self.power((yield node.operands[0]), node)
            case Chain() if _OPERATORS.issuperset(node.operators):
                part = yield node.operands[0]
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    part = self.combine(part, operator, (yield operand), operand)
                return part
            case Number(value=0 | 1):
                return _Sum({}, node.value == 1)
            case Keyword(word="TRUE" | "FALSE"):
                return _Sum({}, node.word == "TRUE")
            case Name(text=".") if self.columns is not None:
                return self.dot(node, self.columns)
        _require_variable(node)
        return _Sum({self.term(node): None})

    def nodes(self) -> Iterable[Node]:
        return (variable.node for variable in self.numbers)

    def term(self, node: Node) -> frozenset[int]:
        number = self.numbers.setdefault(Variable.of(node), len(self.numbers))
        if _is_offset(node):
            self.offsets.add(number)
        return frozenset({number})

    def dot(self, node: Name, columns: Sequence[str]) -> _Sum:
        left = () if self.sides.left is None else walk(self.sides.left)
        taken = {name.text for used in left if isinstance(name := quoted_name(used) or used, Name)}
        return _Sum(_limited({self.term(Name(node.span, name)): None for name in columns if name not in taken}))

    def combine(self, left: _Sum, operator: str, right: _Sum, where: Node) -> _Sum:
        if operator == "+":
            left.terms.update(right.terms)
        elif operator == "-":
            self.subtract(left, right, where)
        else:
            left.terms = self.multiply(left, operator, right, where)
        if right.intercept is not None:
            left.intercept = right.intercept != (operator == "-")
        _limited(left.terms)
        return left

    def subtract(self, left: _Sum, right: _Sum, where: Node) -> None:
        for term in right.terms:
            # A dot that is still a dot, as in update's ". - offset(z)", may hold the offset.
            if term & self.offsets and term not in left.terms and not any(map(is_dot, self.nodes())):
                raise FormulaError(where.span.point("an offset cannot be subtracted; write + offset(-z)"))
            left.terms.pop(term, None)

    def multiply(self, part: _Sum, operator: str, other: _Sum, where: Node) -> _TermSet:
        left, right = part.terms, other.terms
        if operator == ":" and (part.is_constant or other.is_constant) and (left or right):
            self.warnings.append("as in R, an interaction with 0 or 1 has no terms; leave the number out")
        self.cross_offsets([*left, *right], where)
        if not left:
            if right and operator in "*/" and part.is_constant:
                message = f"there is no term to the left of {operator}; for arithmetic write I(1{operator}x)"
                raise FormulaError(where.span.point(message))
            return {}
        match operator:
            case ":":
                return self.interact(left, right)
            case "*":
                return left | right | self.interact(left, right)
            case "/":
                return left | self.interact(_fused(left), right)
        return self.interact(left, _fused(right))

    def interact(self, left: _TermSet, right: _TermSet) -> _TermSet:
        self.products += len(left) * len(right)
        if self.products > MAX_PRODUCTS:
            raise LimitError(
                f"the formula multiplies more than {MAX_PRODUCTS:,} pairs of terms; "
                f"a model has at most {MAX_TERMS:,} terms"
            )
        terms: _TermSet = {}
        for first in left:
            terms.update(dict.fromkeys(map(first.union, right)))
            _limited(terms)
        return terms

    def power(self, base: _Sum, node: Chain) -> _Sum:
        exponent = node.operands[1]
        if not (isinstance(exponent, Number) and exponent.value >= 2):
            message = "a power of terms must be a plain number, 2 or more; for arithmetic write I(x^p)"
            raise FormulaError(exponent.span.point(message))
        self.cross_offsets(base.terms, node)
        if len(base.terms) == 1 and not any(map(is_dot, walk(node))):
            text = Variable.of(node).label
            self.warnings.append(f"in a formula {text} crosses terms and changes nothing; for a power write I({text})")
        terms = base.terms
        for _ in range(int(exponent.value) - 1):
            previous, terms = terms, self.interact(base.terms, terms)
            if list(terms) == list(previous):
                break
        return _Sum(terms, base.intercept)

    def cross_offsets(self, terms: Iterable[frozenset[int]], where: Node) -> None:
        self.spared.update(*(term & self.offsets for term in terms) if self.offsets else ())
        if self.spared and not self.spares_offsets:
            raise FormulaError(where.span.point("an offset cannot be part of an interaction; add it with +"))


def _fused(terms: _TermSet) -> _TermSet:
    return {frozenset().union(*terms): None}


def _limited(terms: _TermSet) -> _TermSet:
    if len(terms) > MAX_TERMS:
        raise LimitError(f"the formula expands to more than {MAX_TERMS:,} terms, which is the limit")
    return terms


def _require_variable(node: Node) -> None:
    match node:
        case Number() | Keyword():
            message = "the only constants among terms are 0 and 1; write arithmetic inside I()"
        case String():
            message = "a string is not a term; put a column's name in `backticks`"
        case Chain(operators=("|", *_)) if not all(map(_may_be_logical, node.operands)):
            message = (
                "random effects such as (1 | g) are not supported; "
                "write + g for a fixed effect, or I(a | b) for 'a or b'"
            )
        case _:
            return
    raise FormulaError(node.span.point(message))


def _may_be_logical(node: Node) -> bool:
    """A plain name may be: (x | g) is refused later, when g turns out to be a factor."""
    is_arithmetic = isinstance(node, Chain) and node.operators[0] in _OPERATORS - {"%in%"}
    return not (is_arithmetic or isinstance(node, Number))
