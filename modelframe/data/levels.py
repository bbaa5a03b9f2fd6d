"""A factor's levels: learned from rows, merged over partitions, and imposed on other rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress

import numpy as np

from ...errors import listing
from ...numerics.arrays import Integers, Mask
from .labels import agreed_order, positions, respellings, sorted_labels
from .values import Factor, Order, RowError, recode

_GLANCE = 2**14


@dataclass(frozen=True, slots=True)
class LevelCensus:
    """The levels that some rows declare, and those that they use."""

    labels: tuple[str, ...]
    used: frozenset[str]
    order: Order
    rankings: tuple[tuple[str, ...], ...] = ()
    """Of an ordered factor, each order that some partition declares."""

    @classmethod
    def of(cls, factor: Factor, rows: Integers | None = None) -> LevelCensus:
        present = codes_present(factor.codes.reshape(-1), rows, len(factor.levels))
        used = frozenset(compress(factor.levels, present.tolist()))
        is_ranked = factor.ordered and factor.order in ("declared", "used")
        return cls(factor.levels, used, factor.order, (factor.levels,) if is_ranked else ())

    def merge(self, other: LevelCensus) -> LevelCensus:
        spelling = respellings(self.labels + other.labels)

        def spelled(labels: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(spelling.get(label, label) for label in labels))

        labels, used = spelled(self.labels + other.labels), frozenset(spelled(self.used | other.used))
        rankings = tuple(dict.fromkeys(map(spelled, self.rankings + other.rankings)))
        return type(self)(labels, used, self.order if self.labels else other.order, rankings)

    def finish(self) -> list[str]:
        return list(self._declared() if self.order == "declared" else self.in_use())

    def in_use(self) -> tuple[str, ...]:
        labels = [label for label in self._declared() if label in self.used]
        if self.order == "number":
            labels.sort(key=Decimal)
        return tuple(sorted_labels(labels) if self.order == "text" else labels)

    def _declared(self) -> tuple[str, ...]:
        return agreed_order(self.rankings) if len(self.rankings) > 1 else self.labels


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


def codes_among(factor: Factor, levels: Sequence[str]) -> Integers:
    """The factor's codes for other levels; missing where its level is not one of them."""
    return factor.codes if factor.levels == levels else recode(factor.codes, positions(factor.levels, levels))


def known_codes(factor: Factor, levels: Sequence[str]) -> Integers:
    """As `codes_among`, but a level that was never seen is an error."""
    if factor.levels == levels:
        return factor.codes
    targets = positions(factor.levels, levels)
    codes = recode(factor.codes, targets)
    if -1 in targets and (unseen := (codes < 0) & (factor.codes >= 0)).any():
        row = int(unseen.argmax())
        label = factor.levels[factor.codes.flat[row]]
        raise RowError(
            f"the level {label!r} was never seen; the known levels are {listing(levels)}", row, _unseen(factor, unseen)
        )
    return codes


def _unseen(factor: Factor, rows: Mask) -> tuple[str, ...]:
    return tuple(factor.levels[code] for code in np.unique(factor.codes[rows]).tolist())
