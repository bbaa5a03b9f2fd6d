"""Work on threads. NumPy releases the GIL, so blocks of rows really run side by side.

No result depends on the number of threads: the work is cut up, and put together, in one fixed way.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from typing import TypeVar

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from .arrays import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_ROWS = 2**17
"""Long enough that a NumPy call outlasts the handing over of the GIL, short enough to stay in cache."""

STREAMED = 0.125
"""What a number counts for, if it is only copied or added up. On a busy machine, waking a core takes milliseconds."""

_WORTH_THREADS = 2**19  # Numbers touched. Below this, starting threads costs more than it saves.
_RUNS = 16
_GRAIN = 512  # Long blocks hold a multiple of this, so that their columns stay aligned for vector instructions.

_allowance: ContextVar[int | None] = ContextVar("threads", default=None)
_crew: ContextVar[Crew | None] = ContextVar("crew", default=None)


class Crew:
    """Passes inside this context share their helper threads, since starting one takes as long as a block.

    None is started before it is needed, and none outlives the outermost context.
    """

    _helpers: ThreadPoolExecutor | None = None

    def __enter__(self) -> Crew:
        """The outermost crew, which alone has helpers."""
        self._token = _crew.set(crew := _crew.get() or self)
        return crew

    def __exit__(self, *_: object) -> None:
        _crew.reset(self._token)
        if self._helpers:
            self._helpers.shutdown()

    def helpers(self, count: int) -> ThreadPoolExecutor:
        """The first pass settles how many there are."""
        self._helpers = self._helpers or ThreadPoolExecutor(count)
        return self._helpers


@cache
def _blas() -> list[LibController]:
    libraries: list[LibController] = ThreadpoolController().select(user_api="blas").lib_controllers
    return libraries


class _SerialBlas:
    """Holds BLAS to one thread while ours run. The setting is the process's, so the last caller restores it."""

    def __init__(self) -> None:
        self.lock, self.callers = threading.Lock(), 0
        self.found: list[tuple[LibController, int]] = []

    @contextmanager
    def hold(self, share: bool = False) -> Iterator[int]:
        """Yields the threads that this caller may start: what the host allows BLAS, or one if they are taken."""
        outer = _allowance.get()
        with self.lock:
            if not self.callers:
                self.found = [(library, library.num_threads) for library in _blas()]
                for library in _blas():
                    library.set_num_threads(1)
            self.callers += 1
            allowed = min(count for _, count in self.found) if self.found else os.cpu_count() or 1
            threads = 1 if share else outer or (allowed if self.callers == 1 else 1)
        token = _allowance.set(threads)
        try:
            with Crew():
                yield threads
        finally:
            _allowance.reset(token)
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self._restore()

    def _restore(self) -> None:
        while self.found:
            library, count = self.found.pop()
            library.set_num_threads(count)

    def reset(self) -> None:
        """In a forked child, the threads that held the lock and the limit are gone."""
        self._restore()
        self.lock, self.callers = threading.Lock(), 0
        _crew.set(None)


_serial_blas = _SerialBlas()
if os.name == "posix":
    os.register_at_fork(after_in_child=_serial_blas.reset)


def sharing_cores() -> AbstractContextManager[int]:
    """For work that a scheduler already runs on every core: inside, neither we nor BLAS start threads."""
    return _serial_blas.hold(share=True)


def serial_blas() -> AbstractContextManager[int]:
    """For BLAS calls between our threaded passes. BLAS's threads spin after each call, on the cores we need."""
    return _serial_blas.hold()


def map_threads(work: Callable[[Item], Result], items: Sequence[Item], size: float) -> list[Result]:
    """`work` on each item, on threads if the whole job touches enough numbers (`size`)."""
    if size < _WORTH_THREADS or len(items) < 2:
        return [work(item) for item in items]
    with _serial_blas.hold() as threads, Crew() as crew:
        if threads == 1:
            return [work(item) for item in items]
        return _in_shares(work, items, min(threads, len(items)), crew.helpers(threads - 1))


def _in_shares(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, pool: ThreadPoolExecutor
) -> list[Result]:
    """Each thread starts at its own stretch of the items, and then helps with whatever is left.

    Threads that wrote neighbouring rows would fault in the same fresh pages, and clear each twice.
    """
    errors, results = np.geterr(), dict[int, Result]()
    claims: dict[int, int] = {}

    def share(thread: int) -> None:
        own = range(len(items) * thread // threads, len(items) * (thread + 1) // threads)
        with np.errstate(**errors):  # NumPy keeps this setting for each thread.
            for at in (*own, *reversed(range(len(items)))):
                if claims.setdefault(at, thread) == thread and at not in results:
                    results[at] = work(items[at])

    helpers = [pool.submit(share, thread) for thread in range(1, threads)]
    try:
        share(0)
    finally:
        wait(woken := [helper for helper in helpers if not helper.cancel()])  # The others have nothing left to do.
    for helper in woken:
        helper.result()
    return [results[at] for at in range(len(items))]


def split(count: int, most: int) -> list[slice]:
    """As few equal stretches as hold at most `most` each."""
    return _cut(count, max(1, -(-count // max(most, 1))))


def _cut(count: int, pieces: int) -> list[slice]:
    return [slice(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces)]


def each_block(work: Callable[[slice], object], rows: int, width: int, step: int = BLOCK_ROWS) -> None:
    fold_blocks(work, lambda first, second: None, rows, width, step)


def join_blocks(work: Callable[[slice], Floats], shape: tuple[int, ...], width: int, step: int = BLOCK_ROWS) -> Floats:
    """What `work` gives for each block of rows, as one array of this shape."""
    if shape[0] <= step:
        return work(slice(0, shape[0]))
    out = np.empty(shape, order="F")
    each_block(lambda rows: np.copyto(out[rows], work(rows)), shape[0], width, step)
    return out


def fold_blocks(
    work: Callable[[slice], Result],
    merge: Callable[[Result, Result], Result],
    rows: int,
    width: float,
    step: int = BLOCK_ROWS,
) -> Result:
    """Merge `work` over blocks of rows, in order. Without rows there is one empty block."""
    if rows <= step:
        return work(slice(0, rows))
    grain = _GRAIN if step >= 8 * _GRAIN else 1
    blocks = [
        slice(part.start * grain, min(part.stop * grain, rows)) for part in split(-(-rows // grain), step // grain)
    ]
    runs = [blocks[run] for run in _cut(len(blocks), min(len(blocks), _RUNS))]
    return reduce(merge, map_threads(lambda run: reduce(merge, map(work, run)), runs, rows * width))
