"""The plan read as a dense matrix: allocated once, column-major, each entry written once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

import numpy as np

from ...numerics import routes
from ...numerics.arrays import Floats, Integers, look_up
from ...numerics.threads import each_block, map_threads, split
from .arrays import Arrays, Block
from .coding import Coding
from .plan import Plan, Strip, as_index


def dense_matrix(plan: Plan, arrays: Arrays) -> Floats:
    out = np.zeros((arrays.size, plan.width), order="F")
    if out.size <= 32 * routes.FEW_ENTRIES:
        _write(plan.strips, arrays.block(slice(None)), out, 0)
    elif arrays.is_free_to_slice:
        # Threads do best on whole columns, which are whole pages. Rows are split only to keep temporaries small.
        whole, pieces = arrays.block(slice(None)), split(arrays.size, 2 * routes.BLOCK_ROWS)
        tasks = [(strip, rows) for strip in plan.strips for rows in (pieces if _is_computed(strip) else [None])]

        def write(task: tuple[Strip, slice | None]) -> None:
            strip, rows = task
            _write([strip], arrays.block(rows) if rows else whole, out, rows.start if rows else 0)

        map_threads(write, tasks, out.size)
    else:
        step = arrays.block_rows(2 * routes.BLOCK_ROWS)
        each_block(lambda rows: _write(plan.strips, arrays.block(rows), out, rows.start), arrays.size, plan.width, step)
    return out


def _is_computed(strip: Strip) -> bool:
    return bool(strip.factors) or len(strip.product) > 1


def dense_block(plan: Plan, block: Block, scale: Floats | None = None) -> Floats:
    """With `scale`, each row is multiplied by its entry."""
    has_wide_strip = any(len(strip.columns) >= routes.MANY_DUMMIES for strip in plan.strips)
    out = (np.zeros if has_wide_strip else np.empty)((block.size, plan.width), order="F")
    _write(plan.strips, block, out, 0)
    return out if scale is None else np.multiply(out, scale[:, None], out=out)


def dense_writer(plan: Plan) -> Callable[[Block, Floats | None], Floats]:
    """`dense_block` for many blocks, whose results must not be written to.

    Every NumPy call is a chance for threads to collide on the GIL. So where a block has its numbers as one matrix,
    the longest run of them takes a single call; or none, if it is all that is asked for.
    """
    writer = cache(partial(_stacked_writer, plan))

    def write(block: Block, scale: Floats | None) -> Floats:
        stack = block.stack() if block.stack else None
        return dense_block(plan, block, scale) if stack is None else writer(stack.shape[1])(block, stack, scale)

    return write


def _stacked_writer(plan: Plan, stacked: int) -> Callable[[Block, Floats, Floats | None], Floats]:
    """For blocks whose first numbers, so many of them, lie side by side."""
    runs = (list(run) for shift, run in groupby(plan.strips, partial(_shift, stacked)) if shift is not None)
    if len(run := max(runs, key=len, default=[])) < 2:
        return lambda block, _, scale: dense_block(plan, block, scale)
    start, stop, first = run[0].columns[0], run[-1].columns[0] + 1, run[0].product[0]
    others = replace(plan, strips=tuple(strip for strip in plan.strips if not start <= strip.columns[0] < stop))
    sides = [side for side in (slice(0, start), slice(stop, plan.width)) if side.start < side.stop]
    centres = np.array([strip.centre for strip in run]) if any(strip.centre for strip in run) else None

    def write(block: Block, stack: Floats, scale: Floats | None) -> Floats:
        numbers = stack[:, first : first + len(run)]
        if not others.strips and centres is None and scale is None:
            return numbers
        out = dense_block(others, block)
        own = out[:, start:stop]
        if centres is not None:
            numbers = np.subtract(numbers, centres, out=own)
        if scale is not None:
            np.multiply(numbers, scale[:, None], out=own)
            for side in sides:
                out[:, side] *= scale[:, None]
        elif numbers is not own:
            own[:] = numbers
        return out

    return write


def _shift(stacked: int, strip: Strip) -> int | None:
    """How far a strip that is just one of the stacked numbers lies from that number's own position."""
    is_plain = len(strip.product) == 1 and strip.product[0] < stacked and not strip.factors
    return strip.columns[0] - strip.product[0] if is_plain else None


def dense_rows(width: int) -> int:
    """Rows in a dense block that stays in cache, and is still tall enough for BLAS."""
    return max(routes.DENSE_BLOCK_ROWS // (4 if width > 2048 else 1), min(routes.BLOCK_ROWS, 2**19 // max(width, 1)))


def _write(strips: Sequence[Strip], block: Block, out: Floats, start: int) -> None:
    """Fill the rows of `out` from `start`. The columns of wide strips must be zero already."""
    columns = out[start : start + block.size].T
    for strip in strips:
        if (coding := strip.coding) is None:
            column = columns[strip.columns[0]]
            if (product := block.product(strip, out=column)) is not column:
                column[:] = 1.0 if product is None else product
            continue
        product, cells = block.product(strip), block.cells(strip.factors)
        if max(block.size, coding.levels) * coding.width <= routes.FEW_ENTRIES:
            entries = coding.matrix.T.take(cells, axis=1)
            if product is not None:
                entries *= product
                entries += 0.0  # No -0.0.
            columns[as_index(strip.columns)] = entries
        elif not coding.is_indicator:
            _look_up(strip, coding, cells.astype(np.intp), product, columns)
        elif coding.width < routes.MANY_DUMMIES:
            _compare(strip, coding, cells, product, columns)
        else:
            _scatter(strip, coding, cells.astype(np.intp), product, out, start)


def _look_up(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, columns: Floats) -> None:
    for position, values in zip(strip.columns, coding.matrix.T, strict=True):
        column = values.take(cells, out=columns[position], mode="wrap")
        if product is not None:
            column *= product


def _compare(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, columns: Floats) -> None:
    dummies = (cells == coding.indicated).view(np.int8)
    if product is None:
        columns[as_index(strip.columns)] = dummies
        return
    # Masking the bits is quicker than multiplying, and never gives -0.0.
    for position, mask in zip(strip.columns, np.negative(dummies, out=dummies), strict=True):
        np.bitwise_and(mask, product.view(np.int64), out=columns[position].view(np.int64))


def _scatter(strip: Strip, coding: Coding, cells: Integers, product: Floats | None, out: Floats, start: int) -> None:
    """A baseline's row writes a zero, which is cheaper than leaving the row out."""
    targets = look_up(np.asarray(strip.columns)[coding.slots] * len(out), cells)
    targets += np.arange(start, start + len(cells))
    entries = look_up((coding.slots >= 0).astype(np.int64), cells)
    entries *= (np.ones(1) if product is None else product).view(np.int64)
    out.reshape(-1, order="F")[targets] = entries.view(np.float64)
