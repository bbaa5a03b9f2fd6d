"""What to tell someone whose formula does not parse."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..errors import FormulaError
from .tree import Span

_ADVICE = {
    ",": "a comma only separates a function's arguments; join terms with +",
    ";": "a formula has no ';'; separate arguments with a comma and terms with +",
    "=": "'=' only names a function's argument; write ~ between response and terms, or == to compare",
    "~": "a formula has one ~, between the response and the terms",
    "[": "[ takes the columns of a matrix, as in M[, 1]; for a table write d$x, and for a slope in each group g:x",
    "{": "braces are not supported; write arithmetic inside I()",
    "%": "unknown operator; the % operators are %%, %/% and %in%",
    "<": "'<-' would assign; to compare with a negative number, write '< -'",
    "$": "$ takes a table's name on its left and a column's on its right, as in d$x",
    "&": "write a single & for 'and'",
    "(": "only a function's name can stand before '('; write * or + if an operator was meant",
    **dict.fromkeys("\"'`", "this quote is empty or never closed"),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "write straight quotes"),
    **dict.fromkeys("\u2212\u2013\u2014", "write a plain hyphen, -, for minus"),
}
_WORD = re.compile(r"[\w.]+|`[^`]+`|\"[^\"]*\"|'[^']*'")


def unexpected(source: str, at: int, expected: Collection[str], unclosed: list[int]) -> FormulaError:
    """The error for text that cannot go on at `at`, with the parentheses at `unclosed` still open."""
    wants_operand = "NUMBER" in expected
    if at == len(source):
        return _ended_early(source, wants_operand, unclosed)
    char, stop = source[at], at + 1
    if word := _WORD.match(source, at):
        stop = word.end()
        message = (
            f"an operator is missing before {word[0][:40]!r}; "
            "write + between terms, or `backticks` round a name with spaces"
        )
    elif char == ")" and not unclosed:
        message = "this ')' closes nothing; remove it or add its '('"
    elif wants_operand and char in ")*/^:,":
        message = f"a name or a number is missing before {char!r}"
    elif char in "<>=!" and re.match("<[^-]|>|[=!]=", source[at : at + 2]):
        message = "a comparison needs one value on each side; join two comparisons with &"
    else:
        message = _ADVICE.get(char, f"unexpected {char!r}; put a name with such characters in `backticks`")
    return FormulaError(Span(source, at, stop).point(message))


def _ended_early(source: str, wants_operand: bool, unclosed: list[int]) -> FormulaError:
    at = len(source.rstrip())
    if wants_operand:
        message = "the formula ends too early; add a term, or 1 for the intercept alone"
    elif unclosed:
        message, at = "this '(' is never closed; add a ')'", unclosed[-1]
    else:
        message = "the formula is not complete; write 'response ~ terms', or '~ terms'"
    return FormulaError(Span(source, at, at + 1).point(message))
