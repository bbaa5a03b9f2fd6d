"""The public face of a formula: parsed once, expanded against a table's columns, updated."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from ..errors import FormulaError, warn
from ..grammar.deparse import deparse
from ..grammar.parser import parse_expression, parse_formula
from ..grammar.spelling import quote_name
from ..grammar.tree import Call, Member, Name, Node, Sides, quoted_name, walk
from .algebra import expand
from .bars import bars_in
from .sides import combined, parts_of
from .terms import Terms, Variable, is_bar, is_dot

_CONSTANTS = frozenset({".", "True", "False", "pi", "np.pi"})


@dataclass(frozen=True, slots=True, eq=False)
class _Parsed:
    sides: Sides
    text: str
    parts: tuple[Terms, ...]
    has_dot: bool
    warnings: tuple[str, ...]


@lru_cache(maxsize=256)
def _parse(source: str) -> _Parsed:
    sides = parse_formula(source)
    parts, warnings = _expanded(sides)
    for special in (special for terms in parts for special in terms.specials if is_bar(special.node)):
        bars_in(special)
    text = _text(parts[0].response, deparse(sides.right, exact=True))
    return _Parsed(sides, text, parts, any(map(is_dot, walk(sides.right))), tuple(warnings))


def _expanded(
    sides: Sides, columns: Sequence[str] | None = None, specials: Sequence[str] = (), spares_specials: bool = False
) -> tuple[tuple[Terms, ...], list[str]]:
    found = [
        expand(Sides(sides.left, part), columns, specials, spares_specials=spares_specials, is_later_part=at > 0)
        for at, part in enumerate(parts_of(sides.right))
    ]
    return tuple(terms for terms, _ in found), [warning for _, warnings in found for warning in warnings]


def _text(response: Variable | None, right: str) -> str:
    return f"~{right}" if response is None else f"{response.text} ~ {right}"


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
        response = self._parsed.parts[0].response
        return None if response is None else response.label

    @property
    def terms(self) -> tuple[str, ...]:
        """The first part's terms in R's order, without the intercept. Until there are data, `.` is itself."""
        return self._parsed.parts[0].labels

    @property
    def intercept(self) -> bool:
        return self._parsed.parts[0].intercept

    @property
    def variables(self) -> tuple[str, ...]:
        """The labels of the response, the variables that the terms of any part use, and the offsets."""
        return tuple(dict.fromkeys(variable.label for terms in self._parsed.parts for variable in terms.variables))

    @property
    def parts(self) -> tuple[Formula, ...]:
        """A formula for each part between the bars of `y ~ x | z`, with the same response."""
        response, nodes = self._parsed.parts[0].response, parts_of(self._parsed.sides.right)
        later = [one.right_side for one in self._parsed.parts[1:]]
        texts = [deparse(node, exact=True) for node in nodes]
        texts[1:] = [
            own if "^" in text and "." not in text else text for text, own in zip(texts[1:], later, strict=True)
        ]
        return tuple(_quietly(_text(response, text)) for text in texts)

    @property
    def right(self) -> Formula:
        """The one-sided formula."""
        return _quietly(_text(None, deparse(self._parsed.sides.right, exact=True)))

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The names that it reads. Without data, a constant from `env` cannot be told from a column."""
        used = [one for terms in self._parsed.parts for one in (*terms.variables, *terms.specials)]
        return tuple(dict.fromkeys(name for one in used for name in _columns_in(one.node)))

    @classmethod
    def from_terms(cls, terms: Iterable[str], response: str | None = None, intercept: bool = True) -> Formula:
        """Each label stays one term, whatever operators it has. Spell the names of columns with `wk.quote`.

        >>> wk.Formula.from_terms(["z", "x > 1", "a:b", wk.quote("my size")], response="y")
        Formula('y ~ z + (x > 1) + a:b + `my size`')
        """
        if isinstance(terms, str):
            raise FormulaError("from_terms takes a list of labels, not one string")
        texts = []
        for label in terms:
            found = expand(Sides(None, parse_expression(label)))[0]
            if len(found.terms) + len(found.specials) != 1 or not found.intercept or len(found.removed_names) > 0:
                raise FormulaError(
                    f"{label!r} is not one term; write I({label}) for arithmetic, or wk.quote for a name"
                )
            texts.append(found.right_side)
        left = None if response is None else Variable.of(parse_expression(response))
        return cls(_text(left, " + ".join(texts or ["1"]) + " - 1" * (not intercept)))

    def update(self, change: str | Formula) -> Formula:
        """A simplified formula in which each `.` of `change` stands for the same side, and part, of this one."""
        text = combined(self._parsed.sides, (own := Formula(change)._parsed).sides)
        # Until there are data, nobody knows what ". - z" leaves, so it cannot be simplified.
        if self._parsed.has_dot:
            return Formula(text)
        parts, warnings = _expanded(
            parse_formula(text), spares_specials=any(one.specials for one in self._parsed.parts)
        )
        for message in (message for message in warnings if message not in own.warnings):
            warn(message)
        return Formula(_text(parts[0].response, " | ".join(terms.right_side for terms in parts)))

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Formula({self._text!r})"

    def __reduce__(self) -> tuple[type[Formula], tuple[str]]:
        return Formula, (self._text,)


def quote(name: str) -> str:
    """Any name at all, as a formula must spell it.

    >>> wk.quote("age"), wk.quote("weight (kg)")
    ('age', '`weight (kg)`')
    """
    return quote_name(str(name))


def _quietly(text: str) -> Formula:
    """For a piece of a formula that has given its warnings already."""
    formula = object.__new__(Formula)
    object.__setattr__(formula, "_parsed", parsed := _parse(text))
    object.__setattr__(formula, "_text", parsed.text)
    return formula


def _columns_in(root: Node) -> Iterable[str]:
    """The bare name of a contrast, as in C(g, sum), is none."""
    calls = [node for node in walk(root) if isinstance(node, Call) and node.function == "C"]
    contrasts = {id(one.value) for call in calls for one in call.arguments[1:]}
    flags = {id(one.value) for node in walk(root) if isinstance(node, Call) for one in node.arguments if one.name}
    for node in walk(root):
        if name := quoted_name(node):
            yield name.text
        elif isinstance(node, Member):
            yield node.column
        elif isinstance(node, Name) and not (node.text in _CONSTANTS or id(node) in contrasts):
            yield from [] if node.text in ("T", "F") and id(node) in flags else [node.text]


def one_sided(formula: str | Formula) -> Formula:
    """Where no response is needed, "x + z" is "~ x + z"."""
    if isinstance(formula, str) and "~" not in formula:
        with suppress(FormulaError):  # The message must point into the user's own text, as in "y = x".
            parse_expression(formula)
            formula = f"~ {formula}"
    return Formula(formula)


def has_dot(formula: Formula) -> bool:
    return formula._parsed.has_dot


def terms_of(formula: Formula) -> Terms:
    """Of the first part, with any `.` as itself."""
    return formula._parsed.parts[0]


def parts_in(
    formula: Formula, columns: Callable[[], Sequence[str]] | None = None, specials: tuple[str, ...] = ()
) -> tuple[Terms, ...]:
    """The terms of each part. `columns` is asked what `.` stands for, if the formula has one."""
    parsed = formula._parsed
    if not (specials or (parsed.has_dot and columns)):
        return parsed.parts
    return _expanded_again(parsed, tuple(columns()) if parsed.has_dot and columns else None, specials)


@lru_cache(maxsize=32)
def _expanded_again(parsed: _Parsed, columns: tuple[str, ...] | None, specials: tuple[str, ...]) -> tuple[Terms, ...]:
    return _expanded(parsed.sides, columns, specials)[0]
