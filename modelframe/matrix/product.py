"""X @ vectors for the rows of a frame, in whichever way suits their number and the plan's width."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Floats
from ...numerics.threads import BLOCK_ROWS, each_block, join_blocks
from .arrays import Arrays, Block
from .bundles import Bundle, bundles_of
from .dense import dense_block, dense_rows
from .implicit import Implicit
from .numbering import as_numbered
from .plan import Plan, Strip

_SMALL = 2**17  # Entries of X. Up to here it is quickest to build it.


def map_product(plan: Plan, arrays: Arrays, vectors: Floats) -> Floats:
    """X @ vectors."""
    plan, arrays = as_numbered(plan, arrays)
    if vectors.shape[1] == 1 and arrays.size * plan.width > _SMALL:
        return _term_by_term(plan, arrays, vectors[:, 0])[:, None]
    multiply, step = multiplier(plan, vectors, arrays.size)
    return join_blocks(lambda rows: multiply(arrays.block(rows)), (arrays.size, vectors.shape[1]), plan.width, step)


def multiplier(plan: Plan, vectors: Floats, rows: int) -> tuple[Callable[[Block], Floats], int]:
    """A function from a block to X @ vectors, and the rows that suit a block. `rows` is how many there are in all."""
    count: int = vectors.shape[1]
    if rows * plan.width <= _SMALL:
        return (lambda block: np.dot(dense_block(plan, block), vectors)), max(rows, 1)

    def prefer_dense(bundles: list[Bundle], plain: int) -> bool:
        # Nanoseconds a row: writing and multiplying each column, against a gather for each bundle and vector.
        return (plan.width - plain) * (0.6 + 0.06 * count) < len(bundles) * (1 + 1.5 * count)

    implicit = Implicit(plan, prefer_dense)
    multiply = implicit.multiplier(vectors)
    step = dense_rows(implicit.plain.width + len(implicit.bundles) + count)
    return (lambda block: multiply(implicit.read(block))), step


class _Summand(NamedTuple):
    """A product of numbers, times an effect that may depend on the cell of some factors."""

    strip: Strip
    factors: tuple[int, ...]
    effects: Floats
    """One for each cell. Without factors there is one cell."""

    def write(self, block: Block, out: Floats) -> Floats:
        if not self.factors:
            product = block.product(self.strip, out)
            return np.multiply(1.0 if product is None else product, self.effects, out=out)
        self.effects.take(block.cells(self.factors), out=out, mode="wrap")
        product = block.product(self.strip)
        return out if product is None else np.multiply(out, product, out=out)


def _term_by_term(plan: Plan, arrays: Arrays, vector: Floats) -> Floats:
    """BLAS would need the columns copied side by side, which for one vector takes longer than the arithmetic."""
    bundles, plain = bundles_of(plan)
    summands = [_Summand(bundle.strip, bundle.group, bundle.effects(vector)) for bundle in bundles]
    summands += [_Summand(strip, (), vector[strip.columns]) for strip in plain]
    out = np.empty(arrays.size)

    def write(rows: slice) -> None:
        block = arrays.block(rows)
        _add_up(summands, block, out[rows], np.empty((len(summands).bit_length() - 1, block.size)))

    each_block(write, arrays.size, plan.width, arrays.block_rows(BLOCK_ROWS))
    return out


def _add_up(summands: list[_Summand], block: Block, out: Floats, spares: Floats) -> Floats:
    """In pairs, since a running total would lose more digits than BLAS does. Each halving takes one of the spares."""
    if len(summands) == 1:
        return summands[0].write(block, out)
    half = (len(summands) + 1) // 2
    _add_up(summands[:half], block, out, spares)
    return np.add(out, _add_up(summands[half:], block, spares[0], spares[1:]), out=out)
