"""The plan read as a dense matrix: allocated once, column-major, each entry written once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Integers, look_up, times
from ..contrasts import Coding
from ..parallel import BLOCK_ROWS, each_block, map_threads, split
from .frame import Block, Frame
from .plan import Plan, Strip, as_index

_FEW_ENTRIES = 2**13  # Up to here the number of NumPy calls is the cost, not the number of entries.
_MANY_DUMMIES = 12  # From here, setting the one nonzero of each row beats a pass for each column.


def dense_matrix(plan: Plan, frame: Frame) -> Floats:
    out = np.zeros((frame.size, plan.width), order="F")
    if out.size <= 32 * _FEW_ENTRIES:
        _write(plan.strips, frame.block(slice(None)), out, 0)
    elif frame.is_free_to_slice:
        # Threads do best on whole columns, which are whole pages. Rows are split only to keep temporaries small.
        whole, pieces = frame.block(slice(None)), split(frame.size, 2 * BLOCK_ROWS)
        tasks = [(strip, rows) for strip in plan.strips for rows in (pieces if _is_computed(strip) else [None])]

        def write(task: tuple[Strip, slice | None]) -> None:
            strip, rows = task
            _write([strip], frame.block(rows) if rows else whole, out, rows.start if rows else 0)

        map_threads(write, tasks, out.size)
    else:
        step = frame.block_rows(2 * BLOCK_ROWS)
        each_block(lambda rows: _write(plan.strips, frame.block(rows), out, rows.start), frame.size, plan.width, step)
    return out


def _is_computed(strip: Strip) -> bool:
    return bool(strip.factors) or len(strip.product) > 1


def dense_block(plan: Plan, block: Block, scale: Floats | None = None) -> Floats:
    """With `scale`, each row is multiplied by its entry."""
    has_wide_strip = any(len(strip.columns) >= _MANY_DUMMIES for strip in plan.strips)
    out = (np.zeros if has_wide_strip else np.empty)((block.size, plan.width), order="F")
    _write(plan.strips, block, out, 0, scale)
    return out


def dense_rows(width: int) -> int:
    """Rows in a dense block that stays in cache, and is still tall enough for BLAS."""
    return max(2048 if width > 2048 else 8192, min(BLOCK_ROWS, 3 * 2**18 // max(width, 1)))


def _write(strips: Sequence[Strip], block: Block, out: Floats, start: int, scale: Floats | None = None) -> None:
    """Fill the rows of `out` from `start`. The columns of wide strips must be zero already."""
    columns = out[start : start + block.size].T
    for strip in strips:
        product, coding = block.product(strip), strip.coding
        if coding is None and product is not None and scale is not None:
            np.multiply(product, scale, out=columns[strip.columns[0]])
            continue
        product = times(product, scale)
        if coding is None:
            columns[strip.columns[0]] = 1.0 if product is None else product
            continue
        cells = block.cells(strip.factors)
        if max(block.size, coding.levels) * coding.width <= _FEW_ENTRIES:
            entries = coding.matrix.T.take(cells, axis=1)
            if product is not None:
                entries *= product
                entries += 0.0  # No -0.0.
            columns[as_index(strip.columns)] = entries
        elif not coding.is_indicator:
            _look_up(strip, coding, cells.astype(np.intp), product, columns)
        elif coding.width < _MANY_DUMMIES:
            _compare(strip, coding, cells, product, columns)
        else:
            _scatter(strip, coding, cells.astype(np.intp), product, out, start)


def _look_up(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, columns: Floats) -> None:
    for position, values in zip(strip.columns, coding.matrix.T, strict=True):
        column = values.take(cells, out=columns[position], mode="wrap")
        if product is not None:
            column *= product


def _compare(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, columns: Floats) -> None:
    for position, cell in zip(strip.columns, coding.rows.tolist(), strict=True):
        if product is None:
            np.copyto(columns[position], cells == cell)
        else:  # Masking the bits is quicker than multiplying, and never gives -0.0.
            np.bitwise_and(-(cells == cell).view(np.int8), product.view(np.int64), out=columns[position].view(np.int64))


def _scatter(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, out: Floats, start: int) -> None:
    """A baseline's row writes a zero, which is cheaper than leaving the row out."""
    targets = look_up(np.asarray(strip.columns)[coding.slots] * len(out), cells)
    targets += np.arange(start, start + len(cells))
    entries = look_up((coding.slots >= 0).astype(np.int64), cells)
    entries *= (np.ones(1) if product is None else product).view(np.int64)
    out.reshape(-1, order="F")[targets] = entries.view(np.float64)
