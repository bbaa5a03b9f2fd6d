"""The public face of a formula: parsed once, expanded against a table's columns, updated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ..errors import FormulaError, warn
from ..grammar.deparse import deparse
from ..grammar.parser import parse_formula
from ..grammar.tree import Chain, Node, Sides, Unary, walk
from .algebra import expand, expand_updated, is_dot
from .terms import Terms


@dataclass(frozen=True, slots=True, eq=False)
class _Parsed:
    sides: Sides
    text: str
    model: Terms
    has_dot: bool
    warnings: tuple[str, ...]


@lru_cache(maxsize=256)
def _parse(source: str) -> _Parsed:
    sides = parse_formula(source)
    model, warnings = expand(sides)
    right = deparse(sides.right, exact=True)
    text = f"~{right}" if model.response is None else f"{model.response.text} ~ {right}"
    return _Parsed(sides, text, model, any(map(is_dot, walk(sides.right))), tuple(warnings))


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Formula:
    """A model formula in R's notation. It is immutable, and accepted wherever a string is.

    >>> f = wk.Formula("log(y) ~ a*b + poly(x,2)")
    >>> f.response, f.terms, f.intercept
    ('log(y)', ('a', 'b', 'poly(x, 2)', 'a:b'), True)
    >>> print(f.update(". ~ . - a:b"))
    log(y) ~ a + b + poly(x, 2)
    """

    _text: str
    _parsed: _Parsed = field(compare=False)

    def __init__(self, source: str | Formula) -> None:
        if isinstance(source, Formula):
            parsed = source._parsed
        elif isinstance(source, str):
            parsed = _parse(source)
            for message in parsed.warnings:
                warn(message)
        else:
            raise FormulaError(f"a formula is a string such as 'y ~ x', not a {type(source).__name__}")
        object.__setattr__(self, "_text", parsed.text)
        object.__setattr__(self, "_parsed", parsed)

    @property
    def response(self) -> str | None:
        """The label of the left side, if there is one."""
        response = self._parsed.model.response
        return None if response is None else response.label

    @property
    def terms(self) -> tuple[str, ...]:
        """The terms' labels in R's order, without the intercept. Until there are data, `.` is itself."""
        return self._parsed.model.labels

    @property
    def intercept(self) -> bool:
        return self._parsed.model.intercept

    @property
    def variables(self) -> tuple[str, ...]:
        """The labels of the response, the variables that the terms use, and the offsets."""
        return tuple(variable.label for variable in self._parsed.model.variables)

    def update(self, change: str | Formula) -> Formula:
        """A simplified formula in which each `.` of `change` stands for the same side of this one."""
        old, new = self._parsed.sides, Formula(change)._parsed.sides
        left = _filled(new.left, old.left) if new.left else _filled(old.left, None)
        combined = f"{left} ~ {_filled(new.right, old.right, enclose=True)}"
        if self._parsed.model.offsets and not self._parsed.has_dot:
            return Formula(str(expand_updated(parse_formula(combined))))
        updated = Formula(combined)
        # Until there are data, nobody knows what ". - z" leaves, so it cannot be simplified.
        return updated if has_dot(updated) else Formula(str(updated._parsed.model))

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Formula({self._text!r})"

    def __reduce__(self) -> tuple[type[Formula], tuple[str]]:
        return Formula, (self._text,)


def has_dot(formula: Formula) -> bool:
    return formula._parsed.has_dot


def terms_of(formula: Formula, columns: Callable[[], Sequence[str]] | None = None) -> Terms:
    """The formula's terms. `columns` is asked what `.` stands for, if the formula has one."""
    parsed = formula._parsed
    return _with_columns(parsed, tuple(columns())) if parsed.has_dot and columns else parsed.model


@lru_cache(maxsize=32)
def _with_columns(parsed: _Parsed, columns: tuple[str, ...]) -> Terms:
    return expand(parsed.sides, columns)[0]


def _filled(template: Node | None, filling: Node | None, enclose: bool = False) -> str:
    """The text of `template` with `filling` in place of each dot."""
    if template is None:
        return ""
    if filling is None:
        return "" if is_dot(template) else deparse(template, exact=True)
    text = deparse(filling, exact=True)
    if enclose or (isinstance(filling, Chain | Unary) and isinstance(template, Chain | Unary)):
        text = f"({text})"
    source, at, stop = template.span
    pieces = []
    for dot in filter(is_dot, walk(template)):
        pieces += [source[at : dot.span.start], text]
        at = dot.span.stop
    return "".join(pieces) + source[at:stop]
