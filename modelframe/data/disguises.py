"""Numbers in disguise: the one rule for when labels are measurements that failed to be read, and not codes."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ...numerics import routes

_QUANTITY = re.compile(
    r"(?P<before>[-+]?[$€£¥]?-?)"
    r"(?P<number>(\d+([,' ]\d{2,3})*(\.\d*)?|\d+([.' ]\d{3})*(,\d+)?|[.,]\d+)([eE][-+]?\d+)?)"
    r" ?(?P<unit>[%$€£¥]|(°|[^\W\d_])(/|[^\W\d_])*)?"
)
_PLAIN = re.compile(r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)? *")
_CODE = re.compile(r" *-?(0[0-9]*|[1-9]|1[0-2]) *")
_NO_VALUE = re.compile(r"\W*|#.*|n\W?a\W?|nan|null|missing", re.IGNORECASE)
_MINUS_SIGNS = dict.fromkeys((0x2010, 0x2012, 0x2013, 0x2212), "-")


def read_number(text: str) -> float | None:
    """None if it is no number, and NaN if it is missing."""
    if (text := _plain(text)) in ("", "NA"):
        return math.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def _plain(text: str) -> str:
    if text.isascii():
        return text.strip()
    # Only wide forms and spaces: to normalize all would turn a square into the digit 2.
    narrow = (unicodedata.normalize("NFKC", one) if one >= "\uff00" or one.isspace() else one for one in text)
    return "".join(narrow).translate(_MINUS_SIGNS).strip()


def misread_number(levels: Sequence[str], rows: int, is_declared: bool) -> str | None:
    """A cell to show, if these levels are mostly numbers, and are too many for codes or show why a reader failed.

    To declare a factor is to say that its numerals are codes, so then only text among them raises a doubt.
    """
    if len(text := "\0".join(levels)) <= routes.CACHED_LABELS and _are_words(text):
        return None
    quantities = _quantities(levels, with_units=not is_declared)
    if len(quantities) < 2:
        return None
    strays = [level for level in levels if level not in quantities]
    if is_declared and not strays:
        return None
    odd = [level for level in quantities if not _PLAIN.fullmatch(level)]
    has_fractions = any(not match["number"].isdigit() for match in quantities.values())
    seldom_repeat = 2 * len(levels) > rows and len(levels) >= (3 if has_fractions else 6)
    if (len(levels) > 20 or (seldom_repeat and not is_declared)) and 5 * len(strays) <= len(levels):
        return (strays or odd or levels)[0]
    if sum(not _NO_VALUE.fullmatch(stray.strip()) for stray in strays) >= len(quantities):
        return None
    # A few whole amounts, such as doses of 10 mg and 20 mg, are the names of groups.
    if not has_fractions and all(match["unit"] or match["before"].strip("+-") for match in quantities.values()):
        return None
    return None if all(map(_CODE.fullmatch, quantities)) else next(iter(strays or odd), None)


@lru_cache(maxsize=256)
def _are_words(levels: str) -> bool:
    """A loop of small fits asks this of the same levels again and again."""
    return not _quantities(levels.split("\0"), with_units=True)


def _quantities(levels: Sequence[str], with_units: bool) -> dict[str, re.Match[str]]:
    """The levels that are numbers, bare or in the most common unit."""
    matches = {level: match for level in levels if (match := _QUANTITY.fullmatch(_plain(level)))}
    units = Counter(match["unit"] for match in matches.values() if with_units and match["unit"])
    shared = [unit for unit, count in units.most_common(1) if count > 1]
    return {level: match for level, match in matches.items() if match["unit"] in (None, *shared)}
