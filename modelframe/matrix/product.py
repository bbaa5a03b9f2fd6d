"""X @ vectors for the rows of a frame, in whichever way suits their number and the plan's width."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...numerics import routes
from ...numerics.arrays import Floats, look_up
from ...numerics.threads import each_block, join_blocks
from .arrays import Arrays, Block
from .bundles import Bundle
from .dense import dense_block, dense_rows
from .implicit import Implicit
from .plan import Plan, as_index


def map_product(plan: Plan, arrays: Arrays, vectors: Floats) -> Floats:
    """X @ vectors."""
    multiply, step = multiplier(plan, vectors, arrays.size)
    return join_blocks(lambda rows: multiply(arrays.block(rows)), (arrays.size, vectors.shape[1]), plan.width, step)


def add_by_term(out: Floats, plan: Plan, arrays: Arrays, vector: Floats, spans: Sequence[range]) -> None:
    """Adds to each column of `out` what one span of the columns gives to X @ vector."""
    terms = {column: term for term, span in enumerate(spans) for column in span}
    strips = [strip for strip in plan.strips if strip.columns[0] in terms]
    slopes = [vector[as_index(strip.columns)] for strip in strips]
    by_cell = [strip.coding.times(own) if strip.coding else own for strip, own in zip(strips, slopes, strict=True)]

    def add(rows: slice) -> None:
        block = arrays.block(rows)
        for strip, table in zip(strips, by_cell, strict=True):
            values, product = (
                look_up(table, block.cells(strip.factors)) if strip.factors else table,
                block.product(strip),
            )
            out[rows, terms[strip.columns[0]]] += values if product is None else values * product

    each_block(add, arrays.size, len(strips), arrays.block_rows(routes.BLOCK_ROWS // 4))


def multiplier(plan: Plan, vectors: Floats, rows: int) -> tuple[Callable[[Block], Floats], int]:
    """A function from a block to X @ vectors, and the rows that suit a block. `rows` is how many there are in all."""
    count: int = vectors.shape[1]
    if rows * plan.width <= routes.SMALL_PRODUCT:
        return (lambda block: np.dot(dense_block(plan, block), vectors)), max(rows, 1)

    def prefer_dense(bundles: list[Bundle], plain: int) -> bool:
        # Nanoseconds a row: writing and multiplying each column, against a gather for each bundle and vector.
        return (plan.width - plain) * (0.6 + 0.06 * count) < len(bundles) * routes.CELL_SUM_COST * (0.5 + 0.75 * count)

    implicit = Implicit(plan, prefer_dense)
    multiply = implicit.multiplier(vectors)
    step = dense_rows(implicit.plain.width + len(implicit.bundles) + count)
    return (lambda block: multiply(implicit.read(block))), step
