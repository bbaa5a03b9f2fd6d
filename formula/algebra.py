"""Wilkinson and Rogers' algebra: the right side of a formula, multiplied out in R's order."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from ..errors import FormulaError, LimitError
from ..grammar.tree import (
    Argument,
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
from .terms import Terms, Variable, is_bar, is_call_of, is_dot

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


def expand(
    sides: Sides,
    columns: Sequence[str] | None = None,
    specials: Collection[str] = (),
    *,
    spares_specials: bool = False,
    is_later_part: bool = False,
) -> tuple[Terms, list[str]]:
    """The terms, and warnings about them. `.` stands for `columns`, or for itself where there are none.

    `specials` are functions to be treated as offset is. In a formula whose dot was filled in, those that came with
    the dot are spared: they stay, and are crossed with nothing. In a later part, a^b is fixest's spelling of a:b.
    """
    expansion = _Expansion(sides, columns, {"offset", *specials}, spares_specials, is_later_part)
    return expansion.result(descend(expansion.visit, sides.right)), expansion.warnings


@dataclass
class _Expansion:
    sides: Sides
    columns: Sequence[str] | None
    functions: Collection[str]
    spares_specials: bool
    is_later_part: bool

    def __post_init__(self) -> None:
        # Numbered by first mention, which is also their order within a term.
        self.numbers: dict[Variable, int] = {}
        self.specials: set[int] = set()
        self.spared: set[int] = set()
        self.products = 0
        self.warnings: list[str] = []
        self.response = None if self.sides.left is None else Variable.of(self.sides.left)
        if self.response:
            self.numbers[self.response] = 0

    def result(self, found: _Sum) -> Terms:
        variables = list(self.numbers)
        if self.response and frozenset({0}) in found.terms and not is_dot(self.response.node):
            message = f"the response {self.response.label} is also a term; remove it from the right side"
            raise FormulaError(self.response.node.span.point(message))
        added = {number for number in self.specials if frozenset({number}) in found.terms}
        specials = tuple(variables[number] for number in sorted(added | self.spared))
        model = Terms(self.response, (), found.intercept is not False, specials, tuple(variables))
        terms = (term for term in found.terms if self.specials.isdisjoint(term))
        return model.with_terms(tuple(variables[number] for number in sorted(term)) for term in terms)

    def visit(self, node: Node) -> Generator[Node, _Sum, _Sum]:
        match node:
            case Group():
                return (yield node.inner)
            case Unary(operator="+"):
                return (yield node.operand)
            case Unary(operator="-"):
                return self.combine(_Sum({}), "-", (yield node.operand), node.operand)
            case Chain(operators=("^",)) if self.is_later_part and not isinstance(node.operands[1], Number):
                return (yield replace(node, operators=(":",)))
            case Chain(operators=("^",)):
                return self.power((yield node.operands[0]), node)
            case Chain() if _OPERATORS.issuperset(node.operators):
                found = yield node.operands[0]
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    found = self.combine(found, operator, (yield operand), operand)
                return found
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
        if is_bar(node) or is_call_of(node, self.functions):
            self.specials.add(number)
        return frozenset({number})

    def dot(self, node: Name, columns: Sequence[str]) -> _Sum:
        left = () if self.sides.left is None else walk(self.sides.left)
        taken = {name.text for used in left if isinstance(name := quoted_name(used) or used, Name)}
        nodes = (
            Name(node.span, name) if name not in ("", ".") else _quoted(node, name)
            for name in columns
            if name not in taken
        )
        return _Sum(_limited(dict.fromkeys(map(self.term, nodes))))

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
            if term & self.specials and term not in left.terms and not any(map(is_dot, self.nodes())):
                advice = "; write + offset(-z)" * (self.kind(term) == "an offset")
                raise FormulaError(where.span.point(f"{self.kind(term)} cannot be subtracted{advice}"))
            left.terms.pop(term, None)

    def multiply(self, found: _Sum, operator: str, other: _Sum, where: Node) -> _TermSet:
        left, right = found.terms, other.terms
        if operator == ":" and (found.is_constant or other.is_constant) and (left or right):
            self.warnings.append("as in R, an interaction with 0 or 1 has no terms; leave the number out")
        self.cross_specials([*left, *right], where)
        if not left:
            if right and operator in "*/" and found.is_constant:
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
        self.cross_specials(base.terms, node)
        if len(base.terms) == 1 and not any(map(is_dot, walk(node))):
            text = Variable.of(node).label
            self.warnings.append(f"in a formula {text} crosses terms and changes nothing; for a power write I({text})")
        terms = base.terms
        for _ in range(int(exponent.value) - 1):
            previous, terms = terms, self.interact(base.terms, terms)
            if list(terms) == list(previous):
                break
        return _Sum(terms, base.intercept)

    def cross_specials(self, terms: Iterable[frozenset[int]], where: Node) -> None:
        self.spared.update(*(term & self.specials for term in terms) if self.specials else ())
        if self.spared and not self.spares_specials:
            kind = self.kind(self.spared)
            advice = 'add it with +, or for a logical "or" write I(a | b)' if "random" in kind else "add it with +"
            raise FormulaError(where.span.point(f"{kind} cannot be part of an interaction; {advice}"))

    def kind(self, numbers: Collection[int]) -> str:
        """What to call the first special among these variables, in a message."""
        node = list(self.nodes())[min(self.specials.intersection(numbers))]
        if is_bar(node):
            return "a random-effect term"
        name = next(name for name in self.functions if is_call_of(node, {name}))
        return "an offset" if name == "offset" else f"{name}()"


def _quoted(dot: Name, name: str) -> Call:
    """A column whose name no backticks can spell."""
    return Call(dot.span, "Q", (Argument(None, String(dot.span, name)),))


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
        case _:
            return
    raise FormulaError(node.span.point(message))
