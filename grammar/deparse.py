"""Expression tree -> text, spelled and spaced as in R's labels."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial

from .spelling import quote, quote_name, spell_name, spell_number
from .tree import (
    INDEX,
    LIST,
    Call,
    Chain,
    Group,
    Keyword,
    Member,
    Name,
    Node,
    Number,
    String,
    Unary,
    descend,
    quoted_name,
)

_UNSPACED = frozenset({"/", "^", ":", "%%", "%/%"})


def deparse(node: Node, exact: bool = False, unquoted: bool = False) -> str:
    """R rounds numbers to 15 digits. With `exact` they keep all, so that the text parses back to `node`.

    With `unquoted`, Q("a b") is spelled as the name that it is.
    """
    return descend(partial(_spell, exact=exact, unquoted=unquoted), node)


def _spell(node: Node, exact: bool, unquoted: bool) -> Generator[Node, str, str]:
    match node:
        case Call() if unquoted and (bare := quoted_name(node)):
            return quote_name(bare.text)
        case Number():
            return spell_number(node.value, exact)
        case String():
            return quote(node.value)
        case Keyword():
            return node.word
        case Name():
            return spell_name(node.text)
        case Member():
            return f"{spell_name(node.table)}${spell_name(node.column)}"
        case Group():
            return f"({(yield node.inner)})"
        case Unary():
            return node.operator + (yield node.operand)
        case Chain():
            parts = [(yield node.operands[0])]
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                parts += [operator if operator in _UNSPACED else f" {operator} ", (yield operand)]
            return "".join(parts)
        case Call():
            arguments = []
            for argument in node.arguments:
                name = "" if argument.name is None else f"{spell_name(argument.name)} = "
                arguments.append(name + (yield argument.value))
            if node.function == INDEX and len(arguments) == 2:
                return f"{arguments[0]}[, {arguments[1]}]"
            if node.function == LIST and arguments:
                return f"[{', '.join(arguments)}]"
            package = f"{spell_name(node.package)}::" if node.package else ""
            return f"{package}{spell_name(node.function)}({', '.join(arguments)})"
