"""Frames that suit given variables.

A frame is a scaffold of complete rows, just enough for every variable to compile, and then free rows.
Hypothesis draws plain integers that mean something for any kind of column. So it can simplify the
formula without disturbing the rows, and delete any free row without breaking the formula.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from string import ascii_uppercase
from typing import Any

import pandas as pd
from hypothesis import strategies as st

from .definition import RESPONSE, Variable

# Simplest first. Exact in binary, and too coarse for columns to be nearly but not quite dependent.
_POSITIVE = (1.0, 2.0, 3.0, 4.0, 0.5, 1.5, 2.5, 3.5)
_NUMBERS = (*_POSITIVE, 0.0, *(-number for number in _POSITIVE))
MOST_LEVELS = len(_NUMBERS)
_GAPS = 3  # Further choices for a cell, all of which mean that it is missing.


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: str
    values: tuple[Any, ...]
    """What it may hold."""
    needed: int
    """It must hold the first so many of them."""

    @classmethod
    def of(cls, uses: Collection[Variable], choice: int, max_levels: int) -> Column:
        name, kind = next((use.column, use.kind) for use in uses)
        if kind == "numeric":
            start = choice % len(_POSITIVE)
            others = () if any(use.function.needs_positive for use in uses) else _NUMBERS[len(_POSITIVE) :]
            numbers = (*_POSITIVE[start:], *_POSITIVE[:start], *others)
            return cls(name, kind, numbers, max(use.function.distinct for use in uses))
        count = 2 + choice % (max_levels - 1)
        kinds: dict[str, Sequence[Any]] = {"logical": (False, True), "integer": range(1, count + 1)}
        levels = tuple(kinds.get(kind, ascii_uppercase[:count]))
        return cls(name, kind, levels, len(levels))

    def filled(self, cells: Sequence[int | None]) -> Any:
        values = [None if cell is None else self.values[cell % len(self.values)] for cell in cells]
        match self.kind:
            case "factor":  # Not in sorted order, which code that ignores the categories would get right by luck.
                return pd.Categorical(values, self.values[::-1])
            case "ordered":
                return pd.Categorical(values, self.values, ordered=True)
            case "logical" if None in values:
                return pd.array(values, "boolean")
        return values


@dataclass(frozen=True, slots=True)
class Layout:
    missing: bool
    empty_cells: bool
    full_rank: bool
    max_levels: int
    max_free_rows: int

    def draw(self, draw: st.DrawFn, slots: Sequence[Collection[Variable]], response: bool) -> pd.DataFrame:
        """Each slot holds the uses of one column. An empty one is drawn for all the same, and left out."""
        choice = st.integers(0, len(_NUMBERS) - 1)
        cell = st.integers(0, len(_NUMBERS) - 1 + _GAPS * self.missing).map(lambda n: n if n < len(_NUMBERS) else None)
        choices = draw(st.tuples(*[choice] * len(slots)))
        is_grid, free_first = draw(st.booleans()) or self.full_rank, draw(st.booleans())
        free = draw(st.lists(st.tuples(*[cell] * (len(slots) + 1)), max_size=self.max_free_rows))

        columns = {at: Column.of(uses, choices[at], self.max_levels) for at, uses in enumerate(slots) if uses}
        scaffold = self._scaffold(columns, is_grid)
        if response:
            columns = {len(slots): Column(RESPONSE, "numeric", _NUMBERS, 1), **columns}

        def cells(at: int) -> list[int | None]:
            # Squares, so that the response follows none of the predictors.
            fixed: list[int | None] = [row.get(at, number**2) for number, row in enumerate(scaffold)]
            drawn = [row[at] for row in free]
            return drawn + fixed if free_first else fixed + drawn

        return pd.DataFrame({column.name: column.filled(cells(at)) for at, column in columns.items()})

    def _scaffold(self, columns: dict[int, Column], is_grid: bool) -> list[dict[int, int]]:
        """On a grid of all the needed values, products of independent columns are independent."""
        is_grid = is_grid and (self.full_rank or len(columns) <= 4)  # More would make thousands of rows.
        crossed = [at for at, one in columns.items() if is_grid or (one.kind != "numeric" and not self.empty_cells)]
        cells = list(product(*(range(columns[at].needed) for at in crossed)))
        count = max(len(cells), *(column.needed for column in columns.values()))
        return [
            dict.fromkeys(columns, row) | dict(zip(crossed, cells[row % len(cells)], strict=True))
            for row in range(count)
        ]
