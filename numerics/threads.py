"""Work on threads. NumPy releases the GIL, so blocks of rows really run side by side.

No result depends on the number of threads: the work is cut up, and put together, in one fixed way.

Ctrl-C can strike as any Python function starts, or as any call returns. So each change of state here is made inside
the `try` that undoes it, and the undoing is safe to repeat, and is repeated. Threads meet only at locks and queues
that are written in C: an interrupt can leave a `Future` locked for ever.
"""

from __future__ import annotations

import io
import math
import os
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial, reduce
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numpy as np
import threadpoolctl

from . import routes
from .arrays import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")


STREAMED = 0.125
"""What a number counts for, if it is only copied or added up. On a busy machine, waking a core takes milliseconds."""

_RUNS = 16
_GRAIN = 512  # Long blocks hold a multiple of this, so that their columns stay aligned for vector instructions.


class _ThisThread(threading.local):
    allowance = 0
    """How many threads its passes may use, while it holds BLAS to one."""
    helpers: _Helpers | None = None


_this_thread = _ThisThread()


class _Scope(io.IOBase):
    """A generator as a context, whose cleanup no interrupt can skip.

    An `__exit__` in Python can be interrupted before its first line. That of `IOBase` is in C, and only calls `close`.
    """

    def __init__(self, steps: Generator[None]) -> None:
        self._steps, self.close = steps, steps.close  # type: ignore[method-assign]

    def __enter__(self) -> _Scope:
        try:
            next(self._steps)
        except BaseException:
            self.close()
            raise
        return self


class _Helpers:
    """Threads that take jobs from one queue."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.threads: list[threading.Thread] = []

    def start(self, jobs: Sequence[Callable[[], None]]) -> None:
        for job in jobs:
            self.jobs.put(job)
        while len(self.threads) < len(jobs):
            (thread := threading.Thread(target=self._serve, daemon=True)).start()
            self.threads.append(thread)

    def _serve(self) -> None:
        with sharing_cores(as_guest=True):
            while job := self.jobs.get():
                job()
                del job  # It holds its pass's arrays.
        self.jobs.put(None)  # For the next helper.

    def dismiss(self) -> None:
        _this_thread.helpers = None
        self.jobs.put(None)
        for thread in self.threads:
            thread.join()


class Crew(_Scope):
    """Passes inside this context share their helper threads, since starting one takes as long as a block.

    None is started before it is needed, and none outlives the outermost context.
    """

    def __init__(self) -> None:
        super().__init__(_keeping_helpers())


def _keeping_helpers() -> Generator[None]:
    if _this_thread.helpers:
        yield
        return
    helpers = _Helpers()
    try:
        try:
            _this_thread.helpers = helpers
            yield
        finally:
            helpers.dismiss()
    finally:
        helpers.dismiss()


@dataclass(frozen=True, slots=True, eq=False)
class _Library:
    """A BLAS, and its limit on threads."""

    get_limit: Callable[[], int]
    set_limit: Callable[[int], object]
    is_per_thread: bool

    @classmethod
    def of(cls, control: threadpoolctl.LibController) -> _Library:
        # From 3.8, `set_num_threads` gives OpenBLAS to the first thread that calls it, and ignores all others.
        # We must neither take it from the user nor be ignored, so we use the setter beneath that rule.
        setter = getattr(control, "_real_set_num_threads", control.set_num_threads)
        # From 3.7, a limit is the calling thread's alone wherever the library allows that.
        is_recent = tuple(map(int, threadpoolctl.__version__.split(".")[:2])) >= (3, 7)
        on_openmp = control.internal_api == "openblas" and control.threading_layer == "openmp" and os.name == "posix"
        return cls(control.get_num_threads, setter, is_recent and (on_openmp or control.internal_api == "mkl"))


@cache
def _blas() -> list[_Library]:
    return list(map(_Library.of, threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers))


class _SerialBlas:
    """Holds BLAS to one thread while ours run. The last holder restores a limit that is the whole process's."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), set[int]()
        self.found: dict[tuple[_Library, int | None], int] = {}  # By library, and by thread if the limit is its own.

    def hold(self, share: bool, as_guest: bool) -> Generator[None]:
        thread = threading.get_ident()
        try:
            try:
                allowed = self._take(thread, as_guest)
                _this_thread.allowance = 1 if share else allowed
                with Crew():
                    yield
            finally:
                self._release(thread)
        finally:
            self._release(thread)

    def _take(self, thread: int, as_guest: bool) -> int:
        """The threads that this caller may use: what the host allows BLAS, or one if they are taken."""
        with self.lock:
            if not as_guest:
                self.holders.add(thread)
            for library in _blas():
                key = library, thread if library.is_per_thread else None
                if key not in self.found and (library.is_per_thread or not as_guest):
                    self.found[key] = library.get_limit()
                    library.set_limit(1)
            return 1 if len(self.holders) > 1 else min(self.found.values(), default=0) or os.cpu_count() or 1

    def _release(self, thread: int) -> None:
        _this_thread.allowance = 0
        with self.lock:
            self.holders.discard(thread)
            for (library, owner), limit in list(self.found.items()):
                if owner == thread or (owner is None and not self.holders):
                    if library.get_limit() == 1:  # Any other limit is one that the user has set since.
                        library.set_limit(limit)
                    del self.found[library, owner]

    def reset(self) -> None:
        """In a forked child, the threads that held the lock and the limit are gone."""
        self.lock, self.holders = threading.Lock(), set()
        self._release(threading.get_ident())
        self.found.clear()
        _this_thread.helpers = None


_serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_serial_blas.reset)


def sharing_cores(as_guest: bool = False) -> AbstractContextManager[object]:
    """For work that a scheduler already runs on every core: inside, neither we nor BLAS start threads.

    A guest works for a thread that holds BLAS already, and so cannot delay its restoring.
    """
    return nullcontext() if _this_thread.allowance else _Scope(_serial_blas.hold(True, as_guest))


def serial_blas(columns: int = 0, rows: float = math.inf) -> AbstractContextManager[object]:
    """For BLAS calls between our threaded passes. BLAS's threads spin after each call, on the cores we need."""
    if _this_thread.allowance or (rows <= 1000 and columns < routes.NARROW) or columns >= routes.WIDE_FACTORIZATION:
        return nullcontext()
    return _Scope(_serial_blas.hold(False, False))


def map_threads(work: Callable[[Item], Result], items: Sequence[Item], size: float) -> list[Result]:
    """`work` on each item, on threads if the whole job touches enough numbers (`size`)."""
    if size < routes.THREADS:
        return [work(item) for item in items]
    return _fold_runs(work, lambda first, second: first, [[item] for item in items], size)


def _fold_runs(
    work: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    runs: Sequence[Sequence[Item]],
    size: float,
) -> list[Result]:
    """Merge `work` over each run of items. A run stays on one thread."""
    with serial_blas() if size >= routes.THREADS and len(runs) > 1 else nullcontext():
        threads, helpers = min(_this_thread.allowance, len(runs)), _this_thread.helpers
        if size < routes.THREADS or threads < 2 or not helpers:
            return [reduce(merge, map(work, run)) for run in runs]
        return _Pass(work, merge, runs, threads).run(helpers)


class _Pass(Generic[Item, Result]):
    """Each thread starts at its own stretch of the runs, and then helps with whatever is left.

    Threads that wrote neighbouring rows would fault in the same fresh pages, and clear each twice.
    After an error or an interrupt, no thread starts another item.
    """

    def __init__(
        self,
        work: Callable[[Item], Result],
        merge: Callable[[Result, Result], Result],
        runs: Sequence[Sequence[Item]],
        threads: int,
    ) -> None:
        self.work, self.merge, self.runs, self.threads = work, merge, runs, threads
        self.busy = {thread: threading.Lock() for thread in range(1, threads)}
        self.claims, self.results = dict[int, int](), dict[int, Result]()
        self.failures: list[BaseException] = []

    def run(self, helpers: _Helpers) -> list[Result]:
        try:
            helpers.start([partial(self._help, thread, np.geterr()) for thread in self.busy])
            self._share(0)
            self._wait()
        except BaseException as error:
            self.failures.append(error)
            self._wait()
            raise
        if self.failures:
            raise self.failures[0]
        return [self.results[at] for at in range(len(self.runs))]

    def _wait(self) -> None:
        """A helper that has yet to wake will find nothing to do."""
        for lock in self.busy.values():
            with lock:
                pass

    def _help(self, thread: int, errors: Any) -> None:
        with self.busy[thread], np.errstate(**errors):  # NumPy keeps this setting for each thread.
            try:
                self._share(thread)
            except BaseException as error:
                self.failures.append(error)

    def _share(self, thread: int) -> None:
        count = len(self.runs)
        own = range(count * thread // self.threads, count * (thread + 1) // self.threads)
        with suppress(_StoppedError):
            for at in (*own, *reversed(range(count))):
                if self.claims.setdefault(at, thread) == thread and at not in self.results:
                    self.results[at] = reduce(self.merge, map(self._step, self.runs[at]))

    def _step(self, item: Item) -> Result:
        if self.failures:
            raise _StoppedError
        return self.work(item)


class _StoppedError(Exception):
    """Another thread of the pass has failed."""


def split(count: int, most: int) -> list[slice]:
    """As few equal stretches as hold at most `most` each."""
    return _cut(count, max(1, -(-count // max(most, 1))))


def _cut(count: int, pieces: int) -> list[slice]:
    return [slice(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces)]


def each_block(work: Callable[[slice], object], rows: int, width: int, step: int = 0) -> None:
    fold_blocks(work, lambda first, second: None, rows, width, step)


def join_blocks(work: Callable[[slice], Floats], shape: tuple[int, ...], width: int, step: int = 0) -> Floats:
    """What `work` gives for each block of rows, as one array of this shape."""
    if shape[0] <= (step or routes.BLOCK_ROWS):
        return work(slice(0, shape[0]))
    out = np.empty(shape, order="F")
    each_block(lambda rows: np.copyto(out[rows], work(rows)), shape[0], width, step)
    return out


def fold_blocks(
    work: Callable[[slice], Result],
    merge: Callable[[Result, Result], Result],
    rows: int,
    width: float,
    step: int = 0,
) -> Result:
    """Merge `work` over blocks of rows, in order. Without rows there is one empty block."""
    step = step or routes.BLOCK_ROWS
    if rows <= step:
        return work(slice(0, rows))
    grain = _GRAIN if step >= 8 * _GRAIN else 1
    blocks = [
        slice(part.start * grain, min(part.stop * grain, rows)) for part in split(-(-rows // grain), step // grain)
    ]
    runs = [blocks[run] for run in _cut(len(blocks), min(len(blocks), _RUNS))]
    return reduce(merge, _fold_runs(work, merge, runs, rows * width))
