"""The plan read as a sparse matrix. Rows sorted by their dummy are already its compressed columns."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from ...numerics.arrays import Floats, Integers, Sparse, code_type, look_up, require_memory
from ...numerics.threads import map_threads
from .arrays import Arrays, Block
from .plan import Plan, Strip

_FEW_BASELINES = 8  # Up to here, a pass for each is quicker than looking up every row.


@dataclass(frozen=True, slots=True)
class _Pattern:
    """The entries of a coding's columns, column after column."""

    counts: Integers
    rows: list[Integers]
    """In pieces."""
    values: Floats | None = None
    """None for ones."""


def sparse_matrix(plan: Plan, arrays: Arrays) -> Sparse:
    """The entries are counted first, so that some strips can be written while the rows of others are sorted."""
    block, strips = arrays.block(slice(None)), plan.strips
    families = _families(strips)
    sizes = np.zeros(len(strips), np.int64)
    for family in families:
        sizes[family] = _size(block, strips[family[0]])
    starts = [0, *sizes.cumsum().tolist()]
    require_memory(2 * starts[-1] + 3 * sizes.max(initial=0), "the sparse matrix")
    index_type = code_type(max(starts[-1], arrays.size, plan.width, 2**16))  # SciPy wants 32 bits at least.
    data, indices = np.empty(starts[-1]), np.empty(starts[-1], index_type)
    every_row = np.arange(arrays.size + 1, dtype=index_type)
    counts: dict[int, Integers] = {}

    def write(at: int, pattern: _Pattern) -> bool:
        counts[at] = pattern.counts
        entries = slice(starts[at], starts[at + 1])
        rows = np.concatenate(pattern.rows, out=indices[entries])
        return _write_values(pattern, block.product(strips[at]), rows if strips[at].coding else None, data[entries])

    def write_family(family: list[int]) -> bool:
        pattern = _pattern(block, strips[family[0]], every_row)
        return any(map_threads(lambda at: write(at, pattern), family, arrays.size * len(family)))

    has_zeros = map_threads(write_family, families, arrays.size * len(strips))
    bounds = np.concatenate([[0], *(counts[at] for at in range(len(strips)))]).cumsum(dtype=index_type)
    matrix = csc_array((data, indices, bounds), shape=(arrays.size, plan.width))
    if any(has_zeros):
        matrix.eliminate_zeros()
    order = np.concatenate([[], *(strip.columns for strip in strips)])
    return matrix if (np.diff(order) > 0).all() else matrix[:, order.argsort()]


def _families(strips: tuple[Strip, ...]) -> list[list[int]]:
    """The positions of the strips that share each coding, and then of each strip that has none."""
    coded = defaultdict(list)
    for at, strip in enumerate(strips):
        if strip.coding:
            coded[strip.factors, strip.coding].append(at)
    return [*coded.values(), *([at] for at, strip in enumerate(strips) if not strip.coding)]


def _size(block: Block, strip: Strip) -> int:
    if (coding := strip.coding) is None:
        return block.size
    cells = block.cells(strip.factors)
    if coding.is_indicator and coding.levels - coding.width <= _FEW_BASELINES:
        return block.size - sum(
            int(np.count_nonzero(cells == cell)) for cell in np.flatnonzero(coding.slots < 0).tolist()
        )
    return int(look_up(np.bincount(coding.rows, minlength=coding.levels), cells).sum())


def _pattern(block: Block, strip: Strip, every_row: Integers) -> _Pattern:
    """`every_row` counts up to the number of rows, inclusive."""
    if (coding := strip.coding) is None:
        return _Pattern(np.array([block.size]), [every_row[:-1]])
    cells = block.cells(strip.factors)
    if not coding.is_indicator:
        columns = coding.sparse()[cells].tocsc()
        return _Pattern(np.diff(columns.indptr), [columns.indices], columns.data)
    # Transposing a matrix with one entry a row sorts the rows by cell, in a single counting pass.
    entries = np.ones(block.size, np.int8), cells.astype(every_row.dtype), every_row
    by_cell = csr_array(entries, shape=(block.size, coding.levels)).tocsc()
    starts, stops = by_cell.indptr[coding.rows], by_cell.indptr[coding.rows + 1]
    is_break = np.concatenate([[True], starts[1:] != stops[:-1], [True]])
    pieces = zip(starts[is_break[:-1]].tolist(), stops[is_break[1:]].tolist(), strict=True)
    return _Pattern(stops - starts, [by_cell.indices[start:stop] for start, stop in pieces])


def _write_values(pattern: _Pattern, product: Floats | None, rows: Integers | None, out: Floats) -> bool:
    """Returns whether any is zero. `rows` is None for all."""
    if product is None:
        out[:] = 1.0 if pattern.values is None else pattern.values
        return False
    if rows is None:
        out[:] = product
    else:
        product.take(rows, out=out, mode="wrap")
    if pattern.values is not None:
        out *= pattern.values
    return bool((out == 0).any())


def with_gaps(matrix: Sparse, gaps: list[tuple[Integers, range]]) -> Sparse:
    """The matrix with NaN in some rows of some runs of columns."""
    require_memory(4 * sum(len(rows) * len(columns) for rows, columns in gaps), "the NaNs of the sparse matrix")
    at = np.hstack([np.reshape(np.meshgrid(rows, columns), (2, -1)) for rows, columns in gaps])
    rows, columns = at.astype(code_type(max(matrix.nnz + at.shape[1], *matrix.shape, 2**16)))  # As scikit-learn wants.
    return csc_array(matrix + csc_array((np.full(len(rows), np.nan), (rows, columns)), shape=matrix.shape))
