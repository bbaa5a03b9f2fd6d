"""Random-effect terms, as lme4 writes them: (1 + x | g), (x || g), (1 | a/b)."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import FormulaError
from ..grammar.tree import Chain, Sides, walk
from .algebra import expand
from .terms import Term, Terms, Variable, is_dot


@dataclass(frozen=True, slots=True)
class Bar:
    effects: Terms
    """What varies from group to group. It has an intercept unless it says not."""
    group: Term
    is_split: bool
    """Whether each column is a term of its own."""


def bars_in(variable: Variable) -> list[Bar]:
    """One for each term of the right side: (1 | a/b) is (1 | a) + (1 | a:b)."""
    node = variable.node
    assert isinstance(node, Chain)
    sides = [expand(Sides(None, operand))[0] for operand in node.operands]
    effects, groups = sides[0], sides[-1]
    if len(sides) > 2 or effects.specials or groups.specials or any(map(is_dot, walk(node))):
        message = "a random-effect term has one bar, as in (1 + x | g), and no offset or dot; for 'or' write I(a | b)"
        raise FormulaError(node.span.point(message))
    if not (groups.terms and (effects.terms or effects.intercept)):
        raise FormulaError(node.span.point("a random-effect term needs an effect and a group, as in (1 | g)"))
    return [Bar(effects, group, node.operators == ("||",)) for group in groups.terms]
