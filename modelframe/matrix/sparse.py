"""The plan read as a sparse matrix. Rows sorted by their dummy are already its compressed columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..arrays import Floats, Integers, code_type, require_memory
from ..contrasts import Coding
from ..parallel import map_threads
from .frame import Block, Frame
from .plan import Plan, Strip

Sparse: TypeAlias = "csc_array[np.float64]"


@dataclass(frozen=True, slots=True)
class _Pattern:
    """The entries of a coding's columns, column after column."""

    counts: Integers
    rows: list[Integers] | None = None
    """In pieces; None for every row."""
    values: Floats | None = None
    """None for ones."""


def sparse_matrix(plan: Plan, frame: Frame) -> Sparse:
    block, work = frame.block(slice(None)), frame.size * len(plan.strips)
    codings = list(dict.fromkeys((strip.factors, strip.coding) for strip in plan.strips))
    patterns = dict(zip(codings, map_threads(lambda key: _pattern(block, *key), codings, work), strict=True))
    counts = [patterns[strip.factors, strip.coding].counts for strip in plan.strips]
    bounds = np.concatenate([[0], *counts]).cumsum()
    require_memory(2 * bounds[-1], "the sparse matrix")
    index_type: Any = np.int32 if max(bounds[-1], frame.size) < 2**31 else np.int64
    data, indices = np.empty(bounds[-1]), np.empty(bounds[-1], index_type)
    every_row = np.arange(frame.size, dtype=index_type)

    def write(pair: tuple[Strip, Strip]) -> bool:
        strip, place = pair
        pattern = patterns[strip.factors, strip.coding]
        entries = slice(bounds[place.columns[0]], bounds[place.columns[-1] + 1])
        rows = np.concatenate(pattern.rows or [every_row], out=indices[entries])
        return _write_values(pattern, block.product(strip), rows, data[entries])

    has_zeros = map_threads(write, list(zip(plan.strips, plan.packed(plan.strips).strips, strict=True)), work)
    matrix = csc_array((data, indices, bounds.astype(index_type)), shape=(frame.size, plan.width))
    if any(has_zeros):
        matrix.eliminate_zeros()
    order = np.concatenate([[], *(strip.columns for strip in plan.strips)])
    return matrix if (np.diff(order) > 0).all() else matrix[:, order.argsort()]


def _pattern(block: Block, factors: tuple[int, ...], coding: Coding | None) -> _Pattern:
    if coding is None:
        return _Pattern(np.array([block.size]))
    cells = block.cells(factors)
    if not coding.is_indicator:
        table = coding.sparse()
        require_memory(4 * np.diff(table.indptr)[cells].sum(), "the sparse matrix")
        columns = table[cells].tocsc()
        return _Pattern(np.diff(columns.indptr), [columns.indices], columns.data)
    # Transposing a matrix with one entry a row sorts the rows by cell, in a single counting pass.
    kind = code_type(max(block.size, coding.levels, 2**16))
    entries = np.ones(block.size, np.int8), cells.astype(kind), np.arange(block.size + 1, dtype=kind)
    by_cell = csr_array(entries, shape=(block.size, coding.levels)).tocsc()
    starts, stops = by_cell.indptr[coding.rows], by_cell.indptr[coding.rows + 1]
    is_break = np.concatenate([[True], starts[1:] != stops[:-1], [True]])
    pieces = zip(starts[is_break[:-1]].tolist(), stops[is_break[1:]].tolist(), strict=True)
    return _Pattern(stops - starts, [by_cell.indices[start:stop] for start, stop in pieces])


def _write_values(pattern: _Pattern, product: Floats | None, rows: Integers, out: Floats) -> bool:
    """Returns whether any is zero."""
    if product is None:
        out[:] = 1.0 if pattern.values is None else pattern.values
        return False
    if pattern.rows is None:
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
    return csc_array(matrix + csc_array((np.full(at.shape[1], np.nan), (at[0], at[1])), shape=matrix.shape))
