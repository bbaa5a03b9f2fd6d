"""How R writes and reads numbers, strings and names."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import lru_cache

KEYWORDS = frozenset({"TRUE", "FALSE", "NA", "NULL", "NaN", "Inf"})
_RESERVED = KEYWORDS | {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
_PLAIN_NAME = re.compile(r"([^\W\d_]|\.(?![0-9]))[\w.]*")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPED = {char: "\\" + letter for letter, char in _CONTROLS.items()} | {"\\": "\\\\"}


def format_numbers(values: Iterable[float], digits: int) -> list[str]:
    """One notation for all: the fewest decimals that show each value to `digits` significant digits.

    Fixed notation wins unless scientific is shorter.
    """
    values = list(values)
    shapes = [(value < 0, *_shape(value, digits)) for value in values if math.isfinite(value)]
    decimals = max((max(0, figures - exponent - 1) for _, figures, exponent in shapes), default=0)
    whole = max((negative + max(1, exponent + 1) for negative, _, exponent in shapes), default=1)
    mantissa = max((figures - 1 for _, figures, _ in shapes), default=0)
    fixed_width = whole + (decimals + 1 if decimals else 0)
    scientific_width = (
        any(negative for negative, _, _ in shapes)
        + (mantissa + 2 if mantissa else 1)
        + (5 if any(abs(exponent) >= 100 for _, _, exponent in shapes) else 4)
    )
    notation = f".{decimals}f" if fixed_width <= scientific_width else f".{mantissa}e"
    return [format(value + 0.0, notation) if math.isfinite(value) else _special(value) for value in values]


def _shape(value: float, digits: int) -> tuple[int, int]:
    """The significant figures that are needed, at most `digits`, and the power of ten."""
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return max(1, len(mantissa.replace(".", "").rstrip("0"))), int(exponent)


def _special(value: float) -> str:
    return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def spell_number(value: float, exact: bool = False) -> str:
    """Up to 15 significant digits, as in R's labels; with `exact`, more where they are needed."""
    if abs(value) < 1e5 and value == int(value):
        return str(int(value))
    [text] = format_numbers([value], 15)
    return repr(value) if exact and float(text) != value else text


def quote(text: str, mark: str = '"') -> str:
    return mark + "".join("\\" + char if char == mark else _escape(char) for char in text) + mark


def _escape(char: str) -> str:
    if char in _ESCAPED or char.isprintable():
        return _ESCAPED.get(char, char)
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def unquote(token: str) -> str:
    """The text of a string or a name, without its quotes and escapes."""
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "\"'`" else token


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)


@lru_cache(maxsize=4096)
def spell_name(text: str) -> str:
    return text if _PLAIN_NAME.fullmatch(text) and text not in _RESERVED else quote(text, "`")


def quote_name(name: str) -> str:
    """As a formula must spell it. Backticks cannot hold nothing, and round a dot they leave it the dot."""
    return f"Q({quote(name)})" if name in ("", ".") else spell_name(name)
