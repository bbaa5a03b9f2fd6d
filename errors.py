"""Everything that wilkinson raises or warns about, and the wording that the layers share."""

from __future__ import annotations

import difflib
import numbers
import sys
import traceback
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice, takewhile
from types import NoneType
from typing import Any, Self

_CONTEXT = 60  # Characters of a long formula shown on each side of a fault.


class WilkinsonError(ValueError):
    """Bad input of any kind. The message names the cause.

    >>> try:
    ...     wk.Formula("y ~ x z")
    ... except wk.WilkinsonError as error:
    ...     print(error)
    an operator is missing before 'z'; write + between terms, or `backticks` round a name with spaces
      y ~ x z
            ^

    Where it can, it also holds what it names: the `span` of the formula's text, as a start and a stop; the `column`;
    the label of the `row`; and the `levels`. Each is otherwise None.
    """

    def __init__(
        self, message: str, *, column: str | None = None, row: Hashable = None, levels: tuple[str, ...] | None = None
    ) -> None:
        super().__init__(str.__str__(message))
        self.span = message.span if isinstance(message, _Pointed) else None
        self.column, self.row, self.levels = column, row, levels

    def reworded(self, message: str, **details: Any) -> Self:
        """The same error, as an outer layer tells it. What is already known of the cause stays."""
        error = type(self)(message)
        for name in ("span", "column", "row", "levels"):
            known = getattr(self, name)
            setattr(error, name, details.get(name, getattr(error, name)) if known is None else known)
        return error


class _Pointed(str):
    """A message with carets, which remembers where they point."""

    span: tuple[int, int]


class FormulaError(WilkinsonError):
    """The formula cannot be read, or asks for something that has no meaning.

    >>> wk.Formula("y ~ 1*x")  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    FormulaError: ...
    """


class DataError(WilkinsonError):
    """The data do not suit the formula.

    >>> wk.lm("y ~ x", {"y": [1, 2]})  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    DataError: no column 'x'
    """


class ModelError(WilkinsonError):
    """The model cannot answer the question that was put to it.

    >>> wk.vif(wk.lm("y ~ x", {"y": [1, 2, 4], "x": [1, 2, 3]}))  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    ModelError: vif needs at least two terms
    """


class LimitError(WilkinsonError):
    """The job is past a stated limit, or would not fit in memory.

    >>> wk.Formula("y ~ " + "*".join("abcdefghijklmnopqrst"))  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    LimitError: the formula expands to more than 20,000 terms
    """


class MissingExtraError(WilkinsonError, ImportError):
    """A feature needs an optional package that is not installed.

    >>> print(wk.MissingExtraError.of("matplotlib", "plot"))
    this needs matplotlib: pip install matplotlib, or install wilkinson with its [plot] extra
    """

    @classmethod
    def of(cls, package: str, extra: str) -> MissingExtraError:
        return cls(f"this needs {package}: pip install {package}, or install wilkinson with its [{extra}] extra")


class WilkinsonWarning(UserWarning):
    """The result is what was asked for, but perhaps not what was meant.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=wk.WilkinsonWarning):
    ...     wk.Formula("y ~ x^2").terms
    ('x',)
    """


_is_unwarned = ContextVar("is_unwarned", default=False)


@contextmanager
def unwarned() -> Iterator[None]:
    """For values that we chose and the user did not. Unlike `catch_warnings`, it leaves other threads alone."""
    token = _is_unwarned.set(True)
    try:
        yield
    finally:
        _is_unwarned.reset(token)


def warn(message: str) -> None:
    """At the user's own line, since Python shows a warning once for each line that it is blamed on."""
    if _is_unwarned.get():
        return
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda module: module.startswith(f"{__package__}."), modules)
    warnings.warn(message, WilkinsonWarning, stacklevel=1 + len(list(ours)))


def point_at(source: str, start: int, stop: int, message: str) -> str:
    """The message, above the line of `source` that holds the fault and a row of carets."""
    line_start = source.rfind("\n", 0, start) + 1
    line_stop = (source + "\n").find("\n", start)
    first, last = max(line_start, start - _CONTEXT), min(line_stop, start + 2 * _CONTEXT)
    before = "..." * (first > line_start) + source[first:start]
    shown = before + source[start:last] + "..." * (last < line_stop)
    shown = "".join(char if char.isprintable() else " " for char in shown)
    pointed = _Pointed(f"{message}\n  {shown}\n  {' ' * len(before)}{'^' * max(1, min(stop, last) - start)}")
    pointed.span = start, stop
    return pointed


def listing(names: Collection[object], most: int = 12) -> str:
    shown = ", ".join(map(repr, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest names, or nothing. Case and padding do not count as distance."""
    spellings: dict[str, list[str]] = {}
    for candidate in known:
        spellings.setdefault(candidate.strip().casefold(), []).append(candidate)
    wanted = name.strip().casefold()[:100]
    near = difflib.get_close_matches(wanted, spellings, n=3, cutoff=0.6)
    if len(wanted) <= 3:  # One letter changed makes another word, as lag is for log.
        near = [key for key in near if set(wanted) <= set(key) or set(key) <= set(wanted)]
    offers = [repr(spelling) for key in near for spelling in spellings[key]]
    return f"; did you mean {' or '.join(offers)}?" if offers else ""


def require_choice(option: str, given: object, choices: Collection[object]) -> None:
    if given is True or not (isinstance(given, (str, NoneType, numbers.Integral)) and given in choices):
        raise WilkinsonError(f"{option} must be one of {listing(choices)}, not {given!r}")
