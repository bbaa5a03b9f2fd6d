"""Which numeric columns are powers and products of others, as the rule for rank needs to know."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Sequence

from ...grammar.deparse import deparse
from ...grammar.tree import Call, Chain, Group, Keyword, Name, Node, Number, Unary, descend

_TRANSPARENT = ("I", "as.numeric")


def monomials(node: Node, suffixes: Sequence[str]) -> list[Counter[str]]:
    """For each column of a variable, its degree in each of the expressions that it is a power or a product of."""
    if len(suffixes) == 1:
        return [descend(_degrees, node)]
    if isinstance(node, Call) and node.function == "poly" and _is_raw(node):
        bases = [degrees for one in node.arguments if not one.name and (degrees := descend(_degrees, one.value))]
        powers = [suffix.split(".") for suffix in suffixes]  # The column 2.1 is x^2 z.
        if all(len(own) <= len(bases) and "".join(own).isdigit() for own in powers):
            return [sum(map(_raised, bases, map(int, own)), Counter[str]()) for own in powers]
    return [Counter([deparse(node, exact=True) + suffix]) for suffix in suffixes]


def _is_raw(call: Call) -> bool:
    flags = (one.value for one in call.arguments if one.name and "raw".startswith(one.name))
    return any(isinstance(flag, Keyword | Name | Number) and deparse(flag) not in ("FALSE", "F", "0") for flag in flags)


def _raised(degrees: Counter[str], power: int) -> Counter[str]:
    return Counter({base: degree * power for base, degree in degrees.items()})


def _degrees(node: Node) -> Generator[Node, Counter[str], Counter[str]]:
    """Constant factors and shifts change no degree."""
    match node:
        case Number():
            return Counter()
        case Group():
            return (yield node.inner)
        case Unary(operator="-" | "+"):
            return (yield node.operand)
        case Call(arguments=(only,)) if node.function in (*_TRANSPARENT, "np.square"):
            return _raised((yield only.value), 1 if node.function in _TRANSPARENT else 2)
        case Chain(operators=("^",), operands=(base, Number(value=power))) if power.is_integer():
            return _raised((yield base), int(power))
        case Call(function="np.power", arguments=(first, second)) if isinstance(second.value, Number):
            return (yield Chain(node.span, (first.value, second.value), ("^",)))
        case Chain() if {"*", "/", "+", "-"}.issuperset(node.operators):
            parts = []
            for operator, operand in zip(("*", *node.operators), node.operands, strict=True):
                if degrees := (yield operand):
                    parts.append((operator, degrees))
            operators = [operator for operator, _ in parts]
            if set(operators) <= {"*"} or operators in (["+"], ["-"]):
                return sum((degrees for _, degrees in parts), Counter[str]())
    return Counter([deparse(node, exact=True)])
