"""The right side of a formula as parts, and the text of one formula filled into the dots of another."""

from __future__ import annotations

from itertools import zip_longest

from ..errors import FormulaError
from ..grammar.deparse import deparse
from ..grammar.tree import Chain, Node, Sides, Unary, walk
from .terms import is_bar, is_dot


def parts_of(right: Node) -> tuple[Node, ...]:
    if not (isinstance(right, Chain) and is_bar(right)):
        return (right,)
    if "||" in right.operators:
        raise FormulaError(right.span.point("|| is for random effects, as in (x || g); write a single | between parts"))
    return right.operands


def combined(old: Sides, new: Sides) -> str:
    """Each dot of `new` stands for the same side, and the same part, of `old`. Parts that it leaves out stay."""
    left = _filled(new.left, old.left) if new.left else _filled(old.left, None)
    parts = (
        _filled(template, filling, enclose=True) or "1" if template else _text(filling)
        for template, filling in zip_longest(parts_of(new.right), parts_of(old.right))
    )
    return f"{left} ~ {' | '.join(parts)}"


def _text(node: Node | None) -> str:
    return "1" if node is None else deparse(node, exact=True)


def _filled(template: Node | None, filling: Node | None, enclose: bool = False) -> str:
    """The text of `template` with `filling` in place of each dot."""
    if template is None:
        return ""
    if filling is None and not enclose:
        return "" if is_dot(template) else deparse(template, exact=True)
    text = _text(filling)
    if enclose or (isinstance(filling, Chain | Unary) and isinstance(template, Chain | Unary)):
        text = f"({text})"
    source, at, stop = template.span
    pieces = []
    for dot in filter(is_dot, walk(template)):
        pieces += [source[at : dot.span.start], text]
        at = dot.span.stop
    return "".join(pieces) + source[at:stop]
