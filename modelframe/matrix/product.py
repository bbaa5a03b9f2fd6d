"""X @ vectors for the rows of a frame, in whichever way suits their number and the plan's width."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...numerics import routes
from ...numerics.arrays import Floats
from ...numerics.threads import join_blocks
from .arrays import Arrays, Block
from .bundles import Bundle
from .dense import dense_block, dense_rows
from .implicit import Implicit
from .plan import Plan


def map_product(plan: Plan, arrays: Arrays, vectors: Floats) -> Floats:
    """X @ vectors."""
    multiply, step = multiplier(plan, vectors, arrays.size)
    return join_blocks(lambda rows: multiply(arrays.block(rows)), (arrays.size, vectors.shape[1]), plan.width, step)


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
