"""A factor's levels: learned from rows, merged over partitions, and imposed on other rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress

import numpy as np

from ..errors import listing
from .arrays import Integers, Mask
from .values import Factor, Order, RowError, recode

_GLANCE = 2**14
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9][0-9])?")
_NUMERAL = re.compile(r"\s*[-+]?[$€£]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?\s*%?\s*")


@dataclass(frozen=True, slots=True)
class LevelCensus:
    """The levels that some rows declare, and those that they use."""

    labels: tuple[str, ...]
    used: frozenset[str]
    order: Order

    @classmethod
    def of(cls, factor: Factor, rows: Integers | None = None) -> LevelCensus:
        present = codes_present(factor.codes.reshape(-1), rows, len(factor.levels))
        used = frozenset(compress(factor.levels, present.tolist()))
        return cls(factor.levels, used, factor.order)

    def merge(self, other: LevelCensus) -> LevelCensus:
        # One partition may hold integers where another holds floats, which R spells as 1e+05 and not 100000.
        both = self.labels + other.labels
        floats = {_value(label): label for label in both if "e+" in label and _value(label) is not None}
        spelling = {
            label: floats.get(_value(label), label) if floats and self.order == "number" else label for label in both
        }
        used = frozenset(spelling[label] for label in self.used | other.used)
        return LevelCensus(tuple(dict.fromkeys(spelling.values())), used, self.order if self.labels else other.order)

    def finish(self) -> list[str]:
        return list(self.labels if self.order == "declared" else self.in_use())

    def in_use(self) -> tuple[str, ...]:
        labels = [label for label in self.labels if label in self.used]
        if self.order in ("text", "number"):
            labels.sort(key=Decimal if self.order == "number" else None)
        return tuple(labels)


def codes_present(codes: Integers, rows: Integers | None, count: int) -> Mask:
    """Which codes occur. The first rows usually show them all."""
    seen = np.zeros(count + 1, dtype=bool)
    total = len(codes if rows is None else rows)
    start, step = 0, _GLANCE
    while start < total and not (start and seen[:count].all()):
        part = slice(start, start + step)
        fresh = codes[part] if rows is None else codes[rows[part]]
        if start and fresh.itemsize == 1:  # Striking out the known bytes is quicker than visiting each.
            fresh = np.frombuffer(
                fresh.tobytes().translate(None, bytes(np.flatnonzero(seen[:count]).tolist())), np.int8
            )
        seen[fresh.astype(np.intp)] = True
        start, step = start + step, 4 * _GLANCE
    return seen[:count]


def positions(labels: Sequence[str], levels: Sequence[str]) -> list[int]:
    """Where each label stands among `levels`, or -1. Numbers match by value: 1e+05 is 100000."""
    numbers = {level: number for number, level in enumerate(levels)}
    found = [numbers.get(label, -1) for label in labels]
    if -1 in found:
        taken = set(found)
        values = {_value(level): number for level, number in numbers.items() if number not in taken}
        values.pop(None, None)
        found = [values.get(_value(label), -1) if at < 0 else at for label, at in zip(labels, found, strict=True)]
    return found


def _value(label: str) -> Decimal | None:
    """The number, if this is how a number is usually written. '01' is a code and not the number 1."""
    return Decimal(label) if _NUMBER.fullmatch(label) else None


def codes_among(factor: Factor, levels: Sequence[str]) -> Integers:
    """The factor's codes for other levels; missing where its level is not one of them."""
    return factor.codes if factor.levels == levels else recode(factor.codes, positions(factor.levels, levels))


def shuffle_of(factor: Factor, levels: Sequence[str]) -> list[int] | None:
    """Where each of the factor's levels stands among `levels`, if they are the same ones in another order."""
    if len(factor.levels) != len(levels) or factor.levels == levels:
        return None
    targets = positions(factor.levels, levels)
    return targets if len(set(targets) - {-1}) == len(levels) else None


def known_codes(factor: Factor, levels: Sequence[str]) -> Integers:
    """As `codes_among`, but a level that was never seen is an error."""
    if factor.levels == levels:
        return factor.codes
    targets = positions(factor.levels, levels)
    codes = recode(factor.codes, targets)
    if -1 in targets and (unseen := (codes < 0) & (factor.codes >= 0)).any():
        row = int(unseen.argmax())
        label = factor.levels[factor.codes.flat[row]]
        raise RowError(f"the level {label!r} was never seen; the known levels are {listing(levels)}", row)
    return codes


def misread_number(levels: Sequence[str], rows: int) -> str | None:
    """A cell to show, if text with these levels looks like numbers that were read as text."""
    if len(levels) <= 20 and (len(levels) < 6 or 2 * len(levels) <= rows):
        return None
    others = [level for level in levels if not _NUMERAL.fullmatch(level)]
    if len(others) > len(levels) / 5:
        return None
    return next(iter(others or [level for level in levels if _value(level) is None] or levels))
