"""BLAS is left as it was found, and a pass stops when asked, however a call ends.

No test of restoring runs inside `threadpool_limits`, which would make its thread the owner of the setting.
"""

import dis
import functools
import inspect
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_limits

import wilkinson as wk
from wilkinson.numerics import threads

BLAS = ThreadpoolController().select(user_api="blas").lib_controllers
PATIENCE = 30
LARGE = 2**30

pytestmark = pytest.mark.skipif(not BLAS, reason="this BLAS has no limit to set")


def limits():
    return {library.num_threads for library in BLAS}


def on_a_new_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result(PATIENCE)


def set_limit(count):
    """For the process, and without keeping it: a thread that has ended owns nothing."""
    on_a_new_thread(threadpool_limits, count, "blas")


@pytest.fixture(autouse=True)
def three_threads():
    with threadpool_limits(None):  # Gives up any claim of this thread's.
        found = max(limits())
    set_limit(3)
    if limits() != {3}:
        pytest.skip("this BLAS's limit is not the whole process's")
    yield
    with threadpool_limits(None):
        pass
    set_limit(found)


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 3)), columns=list("yxz"))


def by_qr(problem):
    return np.vstack([np.linalg.qr(block, mode="r") for block in problem.blocks()])


def assert_as_found():
    assert limits() == {3}
    with threadpool_limits(2):
        assert limits() == {2}


class PausedFit:
    """A fit that waits in its backend, on a thread that outlives it."""

    def __init__(self, pool, frame):
        self.inside, self.resume = threading.Event(), threading.Event()
        self.future = pool.submit(wk.lm, "y ~ x", frame, backend=self.backend)
        assert self.inside.wait(PATIENCE)

    def backend(self, problem):
        self.inside.set()
        self.resume.wait(PATIENCE)
        self.seen = limits()
        return by_qr(problem)

    def finish(self):
        self.resume.set()
        self.future.result(PATIENCE)
        return self.seen


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_concurrent_fits_may_end_in_any_order(frame, order):
    with ThreadPoolExecutor(3) as pool:
        fits = [PausedFit(pool, frame) for _ in order]
        assert [fits[at].finish() for at in order] == [{1}] * 3
        assert_as_found()


def test_a_fit_does_not_keep_other_threads_from_setting_limits(frame):
    wk.lm("y ~ x", frame)
    on_a_new_thread(assert_as_found)


def test_a_fit_leaves_the_users_limit_in_the_users_hands(frame):
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert PausedFit(pool, frame).finish() == {1}
        assert limits() == {2}
    assert_as_found()


def test_a_limit_that_is_set_during_a_fit_is_kept(frame):
    with ThreadPoolExecutor(1) as pool:
        fit = PausedFit(pool, frame)
        set_limit(2)
        fit.finish()
    assert limits() == {2}


def test_results_are_the_same_on_any_thread():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(30_000, 60))).add_prefix("x")
    with threadpool_limits(3):
        here, there = wk.lm("x0 ~ .", wide), on_a_new_thread(wk.lm, "x0 ~ .", wide)
    assert_array_equal(here.coefficients, there.coefficients)
    assert_array_equal(wk.vcov(here), wk.vcov(there))


def test_a_limit_that_is_each_threads_own_is_set_and_restored_by_each(frame, monkeypatch):
    own = threading.local()
    library = threads._Library(lambda: getattr(own, "limit", 2), lambda limit: setattr(own, "limit", limit), True)
    monkeypatch.setattr(threads, "_blas", lambda: [library])
    both = threading.Barrier(2, timeout=PATIENCE)

    def limit_on_each(_):
        both.wait()
        return library.get_limit()

    assert threads.map_threads(limit_on_each, range(2), LARGE) == [1, 1]
    with ThreadPoolExecutor(1) as pool:
        fit = PausedFit(pool, frame)
        with threads.serial_blas():
            fit.finish()
            assert (library.get_limit(), pool.submit(library.get_limit).result()) == (1, 2)
    assert library.get_limit() == 2


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_a_dask_fit_and_its_predictions_leave_blas_as_found(frame, scheduler):
    data = dd.from_pandas(frame, npartitions=12)
    with dask.config.set(scheduler=scheduler, num_workers=4):
        fit = wk.lm("y ~ x + z", data)
        assert_as_found()
        wk.predict(fit, data).compute()
        assert_as_found()


def test_a_failed_dask_fit_restores_blas_while_other_partitions_still_run(frame):
    arrivals, both, over = itertools.count(), threading.Barrier(2, timeout=PATIENCE), threading.Event()

    def backend(problem):
        both.wait()
        if next(arrivals):
            raise ZeroDivisionError
        over.wait(PATIENCE)
        return by_qr(problem)

    try:
        with dask.config.set(scheduler="threads", num_workers=2), pytest.raises(ZeroDivisionError):
            wk.lm("y ~ x", dd.from_pandas(frame, npartitions=2), backend=backend)
        assert_as_found()
    finally:
        over.set()


def interrupted_at(instant, action):
    """Raise KeyboardInterrupt at one of the places where Python looks for signals. None if there are too few."""
    instants, previous = itertools.count(), {}

    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(("threads.py", "contextlib.py", "threadpoolctl.py")):
            return None
        frame.f_trace_opcodes = True
        last = previous.get(id(frame))
        previous[id(frame)] = frame.f_lasti if event == "opcode" else last if event == "line" else None
        starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        after_a_call = event == "opcode" and last is not None and follows_a_call(frame.f_code, last, frame.f_lasti)
        if (starts or after_a_call) and next(instants) == instant:
            raise KeyboardInterrupt
        return trace

    tracing = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.settrace(tracing)
    return None


@functools.cache
def follows_a_call(code, last, offset):
    """A signal after a call goes to the call's handler, so the next instruction stands for it only under the same."""
    entries = dis.Bytecode(code).exception_entries
    handlers = [[entry.target for entry in entries if entry.start <= at < entry.end] for at in (last, offset)]
    return dis.opname[code.co_code[last]] in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") and handlers[0] == handlers[1]


def test_an_interrupt_at_any_instant_leaves_blas_and_threads_as_found():
    def action():
        with threads.Crew(), threads.serial_blas():
            assert threads.map_threads(abs, range(4), LARGE) == [0, 1, 2, 3]

    action()
    running = set(threading.enumerate())
    for instant in itertools.count():
        # The traceback is kept, as a console keeps it, so that nothing is left to the garbage collector.
        if not (_interrupt := interrupted_at(instant, action)):
            break
        assert limits() == {3}, instant
        for thread in set(threading.enumerate()) - running:
            thread.join(PATIENCE)
            assert not thread.is_alive(), instant
        both = threading.Barrier(2, timeout=PATIENCE)
        assert threads.map_threads(lambda _, both=both: (both.wait(), limits())[1], range(2), LARGE) == [{1}, {1}]
    assert instant > 50
    on_a_new_thread(assert_as_found)


@pytest.mark.parametrize(
    ("error", "on_caller"), [(KeyboardInterrupt, True), (ZeroDivisionError, True), (ZeroDivisionError, False)]
)
def test_a_pass_stops_at_the_next_block(error, on_caller):
    caller, failed, late = threading.get_ident(), threading.Event(), []

    def work(rows):
        if (threading.get_ident() == caller) == on_caller and not failed.is_set():
            failed.set()
            raise error
        failed.wait(PATIENCE)
        late.append(rows)
        time.sleep(0.005)

    with pytest.raises(error):
        threads.each_block(work, rows=1600, width=LARGE, step=1)
    assert len(late) < 50  # Half of one thread's run of blocks.
    assert_as_found()
