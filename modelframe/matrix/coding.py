"""A coding: the matrix that takes a factor's levels, or the cells of several, to columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...numerics.arrays import Floats, Integers, code_type, require_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Coding:
    """A matrix of levels by columns, held as its nonzero entries since a factor may have 50,000 levels."""

    levels: int
    suffixes: tuple[str, ...]
    rows: Integers
    columns: Integers
    values: Floats
    is_indicator: bool = False
    """Each column is the indicator of one level: `rows` says which."""

    @classmethod
    def of(cls, matrix: Floats, suffixes: Sequence[str] | None = None) -> Coding:
        rows, columns = np.nonzero(matrix)
        return cls(len(matrix), tuple(suffixes or numbered(matrix.shape[1])), rows, columns, matrix[rows, columns])

    @property
    def width(self) -> int:
        return len(self.suffixes)

    @cached_property
    def slots(self) -> Integers:
        """For indicators, the column of each level; -1 for a baseline."""
        slots = np.full(self.levels, -1, code_type(self.width))
        slots[self.rows] = self.columns
        return slots

    @cached_property
    def indicated(self) -> Integers:
        """For indicators, the level of each column, shaped and typed to be compared with a row of codes."""
        return self.rows.astype(code_type(self.levels))[:, None]

    def of_columns(self, columns: Sequence[int]) -> Coding:
        """Some of them, in order."""
        if len(columns) == self.width:
            return self
        at, suffixes = np.isin(self.columns, columns), tuple(self.suffixes[column] for column in columns)
        moved = np.searchsorted(columns, self.columns[at])
        return Coding(self.levels, suffixes, self.rows[at], moved, self.values[at], self.is_indicator)

    def times(self, vector: Floats) -> Floats:
        return np.asarray(np.bincount(self.rows, self.values * vector[self.columns], self.levels), np.float64)

    def sparse(self) -> csr_array[np.float64]:
        from scipy.sparse import csr_array

        return csr_array((self.values, (self.rows, self.columns)), shape=(self.levels, self.width))

    @cached_property
    def matrix(self) -> Floats:
        shape = self.levels, self.width
        require_memory(shape[0] * shape[1], f"the contrast matrix for {self.levels:,} levels")
        matrix = np.zeros(shape, order="F")
        matrix[self.rows, self.columns] = self.values
        return matrix


def indicators(levels: tuple[str, ...], omit: int | None = None) -> Coding:
    """A dummy for each level, but for the baseline `omit`."""
    rows = np.arange(len(levels))
    suffixes = levels
    if omit is not None:
        rows, suffixes = rows[rows != omit], levels[:omit] + levels[omit + 1 :]
    return Coding(len(levels), suffixes, rows, np.arange(len(rows)), np.ones(len(rows)), is_indicator=True)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))


def crossed(first: Coding, *others: Coding) -> Coding:
    """The Kronecker product, with the first factor changing fastest in both cells and columns."""
    for other in others:
        require_memory(3 * len(first.rows) * len(other.rows), "the coding of an interaction")
        first = Coding(
            first.levels * other.levels,
            ("",) * (first.width * other.width),
            np.add.outer(other.rows * first.levels, first.rows).ravel(),
            np.add.outer(other.columns * first.width, first.columns).ravel(),
            np.multiply.outer(other.values, first.values).ravel(),
            first.is_indicator and other.is_indicator,
        )
    return first
