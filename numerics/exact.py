"""Sums and matrix products with about 30 digits, from float64 alone.

A number is a pair (high, low). For products, each factor is cut into pieces of so few bits that BLAS
multiplies and adds them without rounding (Ozaki's scheme), so the extra digits cost a few more
matrix products and no loop.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .arrays import Floats

Pair: TypeAlias = tuple[Floats, Floats]


def two_sum(first: Floats, second: Floats) -> Pair:
    """The rounded sum, and exactly what rounding lost."""
    total = first + second
    share = total - first
    return total, (first - (total - share)) + (second - share)


def add(first: Pair, second: Pair) -> Pair:
    high, lost = two_sum(first[0], second[0])
    return two_sum(high, lost + first[1] + second[1])


def times(pair: Pair, factor: Floats) -> Pair:
    (first, first_rest), (second, second_rest) = _halves(pair[0]), _halves(factor)
    high = pair[0] * factor
    lost = ((first * second - high) + first * second_rest + first_rest * second) + first_rest * second_rest
    return high, lost + pair[1] * factor


def _halves(values: Floats) -> Pair:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high


@dataclass(frozen=True, slots=True)
class Pieces:
    """A matrix as (coarse + fine + rest) * scales, with a power of two for each column."""

    coarse: Floats
    fine: Floats
    rest: Floats
    scales: Floats
    bits: int

    @classmethod
    def of(cls, matrix: Floats, longest_sum: int) -> Pieces:
        return cls._cut(matrix, (52 - longest_sum.bit_length()) // 2)

    @classmethod
    def _cut(cls, matrix: Floats, bits: int) -> Pieces:
        scales = np.ldexp(1.0, np.frexp(abs(matrix).max(axis=0, initial=0))[1])
        rest, pieces = matrix / scales, []
        for grid in (bits, 2 * bits):
            rounder = 1.5 * 2.0 ** (52 - grid)  # Adding it pushes all finer bits off the end.
            pieces.append(piece := (rest + rounder) - rounder)
            rest -= piece
        return cls(pieces[0], pieces[1], rest, scales, bits)

    def dot(self, right: Pair) -> Pair:
        scales = self.scales[:, None]
        return self._product(self.coarse, self.fine, self.rest, right[0] * scales, right[1] * scales)

    def transposed_dot(self, right: Pair) -> Pair:
        high, low = self._product(self.coarse.T, self.fine.T, self.rest.T, *right)
        return high * self.scales[:, None], low * self.scales[:, None]

    def _product(self, coarse: Floats, fine: Floats, rest: Floats, high: Floats, low: Floats) -> Pair:
        right = self._cut(high, self.bits)
        tail = right.rest + low / right.scales
        middle = np.dot(coarse, right.fine) + np.dot(fine, right.coarse)  # Still exact: both are on one grid.
        total, lost = two_sum(np.dot(coarse, right.coarse), middle)
        lost += np.dot(coarse, tail) + np.dot(fine, right.fine + tail) + np.dot(rest, high / right.scales)
        total, lost = two_sum(total, lost)
        return total * right.scales, lost * right.scales
