"""Text -> expression tree."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from ..errors import FormulaError, LimitError
from .diagnose import unexpected
from .spelling import KEYWORDS, unquote
from .tree import (
    INDEX,
    LIST,
    Argument,
    Call,
    Chain,
    Group,
    Keyword,
    Member,
    Name,
    Node,
    Number,
    Sides,
    Span,
    String,
    Unary,
)

MAX_CHARACTERS = 1_000_000
MAX_TOKENS = 200_000
MAX_WORDS = 25_000
MAX_NESTING = 200

_ROUGH_TOKEN = re.compile(r"""[\w.]+|`[^`]*`|"[^"]*"|'[^']*'|[^\s(),]""")

# One parser serves all threads, and Lark's callbacks are not told which text they are reading.
_source: ContextVar[str] = ContextVar("source")


def parse_formula(source: str) -> Sides:
    sides: Sides = _parse(source, "formula")
    return sides


@lru_cache(maxsize=256)
def parse_expression(source: str) -> Node:
    node: Node = _parse(source, "either")
    return node


def _parse(source: str, start: str) -> Any:
    if len(source) > MAX_CHARACTERS:
        raise LimitError(f"the formula has {len(source):,} characters; the limit is {MAX_CHARACTERS:,}")
    if len(source) > MAX_WORDS:
        _require_short(source)
    _source.set(source)
    parser = _lark(start).parse_interactive(source)
    stack = parser.parser_state.value_stack
    try:
        for token in parser.iter_parse():
            if len(stack) > MAX_NESTING and _nesting(stack) > MAX_NESTING:
                raise LimitError(_span(token).point(f"the formula is nested more than {MAX_NESTING} levels deep"))
        return parser.feed_token(Token("$END", ""))
    except UnexpectedCharacters as error:
        at, expected = error.pos_in_stream, error.allowed
    except UnexpectedToken as error:
        at, expected = None if error.token.type == "$END" else error.token.start_pos, error.expected
    if stack and getattr(stack[-1], "type", None) == "OPEN_SQUARE" and "COMMA" in expected:
        at = stack[-1].start_pos
    unclosed = [_span(item).start for item in stack if isinstance(item, Token) and item.type == "OPEN"]
    raise unexpected(source, len(source) if at is None else at, expected, unclosed)


def _require_short(source: str) -> None:
    """A rough count, since parsing a sum of far too many terms would take seconds before it was refused."""
    tokens = _ROUGH_TOKEN.findall(source)
    if len(tokens) > MAX_TOKENS or len(set(tokens)) > MAX_WORDS:
        raise LimitError(
            f"the formula is too long; the limits are {MAX_WORDS:,} different names and numbers, "
            f"and {MAX_TOKENS:,} of them and operators in all"
        )


def _nesting(stack: Sequence[object]) -> int:
    """Open parentheses, powers and prefix operators. A sign is a prefix if it follows no operand."""
    depth, previous = 0, None
    for item in stack:
        kind = item.type if isinstance(item, Token) else None
        depth += kind in ("OPEN", "OPEN_SQUARE", "POWER", "NOT") or (kind == "SIGN" and previous is not None)
        previous = kind
    return depth


@cache
def _lark(start: str) -> Lark:
    return Lark.open("r.lark", rel_to=__file__, parser="lalr", lexer="basic", start=start, transformer=_Builder())


def _span(token: Token) -> Span:
    start = token.start_pos or 0
    return Span(_source.get(), start, start + len(token))


class _Builder(Transformer[Token, Any]):
    """Makes each node as its rule is reduced, so that no parse tree is walked afterwards."""

    def formula(self, parts: list[Any]) -> Sides:
        return Sides(*parts)

    def _chain(self, parts: list[Any]) -> Chain:
        operators = tuple("^" if token == "**" else str(token) for token in parts[1::2])
        return Chain(parts[0].span.to(parts[-1].span), tuple(parts[::2]), operators)

    either = both = comparison = sum = product = special = range = power = _chain

    def unary(self, parts: list[Any]) -> Unary:
        operator, operand = parts
        return Unary(_span(operator).to(operand.span), str(operator), operand)

    def number(self, parts: list[Token]) -> Number | Keyword:
        span, value = _span(parts[0]), float(parts[0].removesuffix("L"))
        return Keyword(span, "Inf") if value == float("inf") else Number(span, value)

    def string(self, parts: list[Token]) -> String:
        return String(_span(parts[0]), unquote(parts[0].value))

    def name(self, parts: list[Token]) -> Name | Keyword:
        span, text = _span(parts[0]), parts[0].value
        return Keyword(span, text) if text in KEYWORDS else Name(span, unquote(text))

    def member(self, parts: list[Token]) -> Member:
        table, column = parts
        return Member(_span(table).to(_span(column)), _name(table), _name(column))

    def group(self, parts: list[Any]) -> Group:
        return Group(_span(parts[0]).to(_span(parts[2])), parts[1])

    def call(self, parts: list[Any]) -> Call:
        package, function, _, *arguments, close = parts
        span = _span(package or function).to(_span(close))
        return Call(span, _name(function), tuple(arguments), package and _name(package))

    def index(self, parts: list[Any]) -> Call:
        matrix, _, columns, close = parts
        return Call(matrix.span.to(_span(close)), INDEX, (Argument(None, matrix), Argument(None, columns)))

    def listed(self, parts: list[Any]) -> Call:
        return Call(_span(parts[0]).to(_span(parts[-1])), LIST, tuple(Argument(None, one) for one in parts[1:-1]))

    def argument(self, parts: list[Any]) -> Argument:
        name, value = parts
        return Argument(name and _name(name), value)


def _name(token: Token) -> str:
    if not (text := unquote(token.value)):
        raise FormulaError(_span(token).point("a name cannot be empty"))
    return text
