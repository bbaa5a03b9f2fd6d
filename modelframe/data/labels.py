"""Labels: the one rule for when two are equal, and the order that they stand in.

Text equals only the same text. A label that was stored as a number also equals any label of the same value.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from ...errors import DataError, listing

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9][0-9])?")


class Numeral(str):
    """The label of a number. The mark is on the label, so that it goes wherever levels are copied or merged."""

    __slots__ = ()


class IntervalLabel(str):
    """The label of a pandas Interval."""

    ends: tuple[Any, Any]


def positions(labels: Sequence[str], levels: Sequence[str]) -> list[int]:
    """Where each label stands among `levels`, or -1. A number that equals two texts is an error."""
    places = {level: at for at, level in enumerate(levels)}
    found = [places.get(label, -1) for label in labels]
    ours, theirs = set(map(type, labels)), set(map(type, levels))
    if Numeral not in ours | theirs or (-1 not in found and (Numeral not in ours or theirs == {Numeral})):
        return found
    by_value: dict[Decimal, list[str]] = {}
    for level in places:
        if (value := _value(level)) is not None:
            by_value.setdefault(value, []).append(level)
    for at, label in enumerate(labels):
        if (value := _value(label)) is not None and (equal := _equal(label, by_value.get(value, []))):
            found[at] = places[equal]
    return found


def distinct_positions(labels: Sequence[str], levels: Sequence[str]) -> list[int]:
    """As `positions`, where it would be as wrong for a number among `levels` to stand for two of the labels."""
    positions(levels, labels)
    return positions(labels, levels)


def _equal(label: str, of_its_value: list[str]) -> str | None:
    numerals = [level for level in of_its_value if isinstance(level, Numeral)]
    if isinstance(label, Numeral) and not numerals:
        if len(of_its_value) > 1:
            raise DataError(f"the number {label} may mean any of {listing(of_its_value)}; give it as text")
        return next(iter(of_its_value), None)
    return label if label in of_its_value else next(iter(numerals), None)


def _value(label: str) -> Decimal | None:
    """The number, if this is how a number is usually written. '01' is a code and not the number 1."""
    return Decimal(label) if _NUMBER.fullmatch(label) else None


def respellings(labels: Sequence[str]) -> dict[str, str]:
    """One partition may hold integers where another holds floats, which R spells as 1e+05 and not 100000."""
    floats = [label for label in labels if isinstance(label, Numeral) and "e+" in label]
    numerals = [label for label in labels if isinstance(label, Numeral)] if floats else []
    return {label: floats[at] for label, at in zip(numerals, positions(numerals, floats), strict=True) if at >= 0}


def sorted_labels(labels: list[str]) -> list[str]:
    """Intervals by their ends, and anything else by code point."""
    if not (labels and isinstance(labels[0], IntervalLabel)):
        return sorted(labels)
    try:
        return sorted(labels, key=lambda label: (getattr(label, "ends", None), label))
    except TypeError:  # They are mixed with text, or with intervals of another kind.
        return sorted(labels)


def agreed_order(rankings: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """The one order of all the levels that agrees with each ranking of some."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for ranking in rankings:
        for level in ranking[:1]:
            sorter.add(level)
        for lower, higher in pairwise(ranking):
            sorter.add(higher, lower)
    advice = "give the order, as in ordered(x, levels = c(...))"
    try:
        sorter.prepare()
    except CycleError as error:
        raise DataError(f"parts of the data disagree on the order of {listing(error.args[1][1:])}; {advice}") from None
    order: list[str] = []
    while lowest := sorter.get_ready():
        if len(lowest) > 1:
            raise DataError(f"no part of the data gives the order of {listing(lowest)}; {advice}")
        order += lowest
        sorter.done(*lowest)
    return tuple(order)
