"""The plan of a design matrix. Each term is (a cell code from its factors) x (a product of numeric columns)."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .coding import Coding


class Strip(NamedTuple):
    """The columns of a term that share one product of numeric columns."""

    columns: Sequence[int]
    product: tuple[int, ...] = ()
    """Positions among a block's numbers."""
    factors: tuple[int, ...] = ()
    """Positions among a block's codes."""
    coding: Coding | None = None
    """From the cells of `factors` to `columns`."""
    centre: float = 0.0
    """Taken from the product."""


@dataclass(frozen=True, slots=True)
class Plan:
    strips: tuple[Strip, ...]
    width: int
    level_counts: tuple[int, ...]
    monomials: Sequence[Counter[str]] = ()
    """For each number, its degree in each of the quantities that it is a power or a product of."""

    def cell_count(self, factors: Iterable[int]) -> int:
        return math.prod(self.level_counts[factor] for factor in factors)

    def packed(self, strips: Iterable[Strip]) -> Plan:
        """A plan of these strips alone, side by side."""
        strips = list(strips)
        bounds = list(itertools.accumulate((len(strip.columns) for strip in strips), initial=0))
        moved = (
            Strip(range(*ends), *strip[1:]) for strip, ends in zip(strips, itertools.pairwise(bounds), strict=True)
        )
        return Plan(tuple(moved), bounds[-1], self.level_counts)

    def of_columns(self, columns: Sequence[int]) -> Plan:
        """A plan of these columns alone. They must be in order."""
        places, strips = {column: at for at, column in enumerate(columns)}, []
        codings: dict[tuple[Coding, tuple[int, ...]], Coding] = {}  # Strips that shared one still do.
        for strip in self.strips:
            if own := tuple(at for at, column in enumerate(strip.columns) if column in places):
                coding = strip.coding and codings.setdefault((strip.coding, own), strip.coding.of_columns(own))
                moved = [places[strip.columns[at]] for at in own]
                is_run = moved[-1] - moved[0] == len(moved) - 1
                strips.append(
                    strip._replace(columns=range(moved[0], moved[-1] + 1) if is_run else moved, coding=coding)
                )
        return replace(self, strips=tuple(strips), width=len(places))


def as_index(columns: Sequence[int]) -> slice | Sequence[int]:
    return slice(columns.start, columns.stop) if isinstance(columns, range) else columns


def term_strips(
    start: int, ingredients: Sequence[tuple[int, Coding] | range], cross: Callable[..., Coding]
) -> list[Strip]:
    """A term's strips, given for each variable its codes and their coding, or its numbers."""
    factors = [ingredient for ingredient in ingredients if isinstance(ingredient, tuple)]
    numbers = [ingredient for ingredient in ingredients if isinstance(ingredient, range)]
    positions = tuple(position for position, _ in factors)
    coding = cross(*(coding for _, coding in factors)) if factors else None
    if all(len(ingredient) == 1 for ingredient in numbers):
        columns = range(start, start + (coding.width if coding else 1))
        return [Strip(columns, tuple(sorted(ingredient[0] for ingredient in numbers)), positions, coding)]
    widths = [len(ingredient) if isinstance(ingredient, range) else ingredient[1].width for ingredient in ingredients]
    grid = np.arange(start, start + math.prod(widths)).reshape(widths, order="F")
    choices: list[Iterable[tuple[Any, int]]] = [
        enumerate(ingredient) if isinstance(ingredient, range) else [(slice(None), -1)] for ingredient in ingredients
    ]
    return [
        Strip(
            grid[tuple(at for at, _ in choice)].ravel(order="F").tolist(),
            tuple(sorted(number for _, number in choice if number >= 0)),
            positions,
            coding,
        )
        for choice in itertools.product(*choices)
    ]
