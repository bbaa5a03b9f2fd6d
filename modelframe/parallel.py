"""Work on threads. NumPy releases the GIL, so blocks of rows really run side by side.

No result depends on the number of threads: the work is cut up, and put together, in one fixed way.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, reduce
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_ROWS = 2**16
"""Long enough that a NumPy call outlasts the handing over of the GIL, short enough to stay in cache."""

_WORTH_THREADS = 2**19  # Numbers touched. Below this, starting threads costs more than it saves.
_RUNS = 16


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread while ours run. The setting is the process's, so the last caller restores it."""

    def __init__(self) -> None:
        self.lock, self.callers, self.restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def hold(self) -> Iterator[int]:
        """Yields the threads that the host allows; one, if another caller is using them."""
        with self.lock:
            threads = min((library.num_threads for library in _blas().lib_controllers), default=os.cpu_count() or 1)
            if not self.callers:
                self.restore.enter_context(_blas().limit(limits=1))
            self.callers += 1
        try:
            yield threads
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.restore.close()

    def reset(self) -> None:
        """In a forked child, the threads that held the lock and the limit are gone."""
        self.restore.close()
        self.lock, self.callers = threading.Lock(), 0


_serial_blas = _SerialBlas()
if os.name == "posix":
    os.register_at_fork(after_in_child=_serial_blas.reset)


def sharing_cores() -> AbstractContextManager[int]:
    """For work that a scheduler already runs on every core: inside, neither we nor BLAS start threads."""
    return _serial_blas.hold()


def map_threads(work: Callable[[Item], Result], items: Sequence[Item], size: int) -> list[Result]:
    """`work` on each item, on threads if the whole job touches enough numbers (`size`)."""
    if size < _WORTH_THREADS or len(items) < 2:
        return [work(item) for item in items]
    errors = np.geterr()

    def work_alike(item: Item) -> Result:
        with np.errstate(**errors):  # NumPy keeps this setting for each thread.
            return work(item)

    with _serial_blas.hold() as threads:
        if threads == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work_alike, items))


def _runs(rows: int, step: int, most: int) -> list[list[slice]]:
    """Blocks of at most `step` rows, in runs of neighbours so that threads keep to their own pages."""
    count = max(1, -(-rows // step))
    blocks = [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]
    runs = min(most, count)
    return [blocks[count * run // runs : count * (run + 1) // runs] for run in range(runs)]


def each_block(work: Callable[[slice], object], rows: int, width: int, step: int = BLOCK_ROWS) -> None:
    fold_blocks(work, lambda first, second: None, rows, width, step)


def fold_blocks(
    work: Callable[[slice], Result],
    merge: Callable[[Result, Result], Result],
    rows: int,
    width: int,
    step: int = BLOCK_ROWS,
) -> Result:
    """Merge `work` over blocks of rows, in order. Without rows there is one empty block."""
    if rows <= step:
        return work(slice(0, rows))
    runs = _runs(rows, step, _RUNS)
    return reduce(merge, map_threads(lambda run: reduce(merge, map(work, run)), runs, rows * width))
