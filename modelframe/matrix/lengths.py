"""The squared length of each row of X @ W, as for leverages, without holding the product."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ...numerics import routes
from ...numerics.arrays import Floats, look_up
from ...numerics.threads import join_blocks
from .arrays import Arrays, Block
from .bundles import bundles_of
from .plan import Plan, Strip
from .product import multiplier

_MOST_ENTRIES = 2**24


def squared_lengths(plan: Plan, arrays: Arrays, vectors: Floats) -> Floats:
    by_cell = _by_cell(plan, vectors) if arrays.size > routes.LENGTHS_BY_CELL else None
    if by_cell:
        measure, step = by_cell, routes.BLOCK_ROWS
    else:
        multiply, step = multiplier(plan, vectors, arrays.size)

        def measure(block: Block) -> Floats:
            return squared_norms(multiply(block))

    return join_blocks(lambda rows: measure(arrays.block(rows)), (arrays.size,), plan.width, step)


def squared_norms(rows: Floats) -> Floats:
    found: Floats = np.einsum("ij,ij->i", rows, rows)
    return found


def _by_cell(plan: Plan, vectors: Floats) -> Callable[[Block], Floats] | None:
    """Within a cell, a row of the product is a mix of a few fixed rows, one for each product of numbers.

    The triangle of their QR gives the same lengths from far fewer entries. None if that would not pay.
    """
    bundles, plain = bundles_of(plan)
    count = len({strip.product for strip in plan.strips})
    if len({bundle.group for bundle in bundles}) != 1 or count * (count + 1) > 1.5 * vectors.shape[1]:
        return None
    group = bundles[0].group
    if (cells := plan.cell_count(group)) * count * vectors.shape[1] > _MOST_ENTRIES:
        return None
    fixed: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros((cells, vectors.shape[1])))
    for bundle in bundles:
        fixed[bundle.strip.product] += bundle.effects(vectors)
    for strip in plain:
        fixed[strip.product] += vectors[strip.columns[0]]
    triangles = np.moveaxis(np.asarray(np.linalg.qr(np.stack(list(fixed.values()), axis=2), mode="r")), 0, -1).copy()

    def measure(block: Block) -> Floats:
        codes, products = block.cells(group).astype(np.intp), [block.product(Strip((), product)) for product in fixed]
        total = np.zeros(block.size)
        for first, row in enumerate(triangles):
            entry = np.zeros(block.size)
            for by_cell, product in zip(row[first:], products[first:], strict=True):
                part = look_up(by_cell, codes)
                entry += part if product is None else np.multiply(part, product, out=part)
            total += np.square(entry, out=entry)
        return total

    return measure
