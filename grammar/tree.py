"""The expression tree. Where a node came from is not part of what it is."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from ..errors import point_at


class Span(NamedTuple):
    source: str
    start: int
    stop: int

    def point(self, message: str) -> str:
        return point_at(self.source, self.start, self.stop, message)

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.stop)


@dataclass(frozen=True, slots=True)
class _Located:
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Number(_Located):
    value: float


@dataclass(frozen=True, slots=True)
class String(_Located):
    value: str


@dataclass(frozen=True, slots=True)
class Keyword(_Located):
    """TRUE, FALSE, NA and the other words that no column can shadow."""

    word: str


@dataclass(frozen=True, slots=True)
class Name(_Located):
    text: str


@dataclass(frozen=True, slots=True)
class Member(_Located):
    """`table$column`."""

    table: str
    column: str


@dataclass(frozen=True, slots=True)
class Group(_Located):
    """Parentheses, which R keeps in its labels."""

    inner: Node


@dataclass(frozen=True, slots=True)
class Unary(_Located):
    operator: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Chain(_Located):
    """Operands joined from left to right by binary operators of one precedence."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Argument:
    name: str | None
    value: Node


@dataclass(frozen=True, slots=True)
class Call(_Located):
    function: str
    arguments: tuple[Argument, ...]
    package: str | None = None


INDEX, LIST = "[,]", "[]"
"""M[, j] and [a, b] are calls of these functions."""

Node: TypeAlias = Number | String | Keyword | Name | Member | Group | Unary | Chain | Call


@dataclass(frozen=True, slots=True)
class Sides:
    left: Node | None
    right: Node


def quoted_name(node: Node) -> Name | None:
    """Q("a b") is how Python users write `a b`."""
    match node:
        case Call(function="Q", arguments=(Argument(value=String(value=text)),)):
            return Name(node.span, text)
    return None


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Group():
            return (node.inner,)
        case Unary():
            return (node.operand,)
        case Chain():
            return node.operands
        case Call():
            return tuple(argument.value for argument in node.arguments)
    return ()


def walk(root: Node) -> Iterator[Node]:
    """Every node of the tree, in the order of the text."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(children(node)))


Task = TypeVar("Task")
Result = TypeVar("Result")


def descend(visit: Callable[[Task], Generator[Task, Result, Result]], root: Task) -> Result:
    """Run a recursive `visit` that writes `yield child` for `visit(child)`.

    A formula within the nesting limit can still be deeper than Python's stack.
    """
    stack = [visit(root)]
    results: list[Result] = []
    while stack:
        try:
            child = stack[-1].send(results.pop()) if results else next(stack[-1])
        except StopIteration as finished:
            stack.pop()
            results.append(finished.value)
        else:
            stack.append(visit(child))
    return results[0]
