"""Runs each job in a process of its own, so that it can be cut off and leaves nothing for the next."""

import json
import multiprocessing
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Timer

from . import memory, worker
from .cases import CLUSTER, PROBE
from .machine import cores
from .records import Job, Result, Status
from .tools import TOOLS

_R_WORKER = Path(__file__).parent / "tools" / "worker.R"
_OUT_OF_MEMORY = re.compile("MemoryError|cannot allocate|memory limit|bad_alloc")


def preload(modules: list[str]) -> None:
    """Import these once, in the idle process from which every Python job is forked."""
    multiprocessing.set_forkserver_preload(modules)


def run_isolated(job: Job) -> Result:
    return _run_r(job) if TOOLS[job.tool].in_r else _run_python(job)


def run_here(job: Job) -> Result:
    """Run a Python job in this process, where a profiler can see it. No cap applies."""
    fields: dict = {}
    worker.work(job, fields.update)
    return _result(job, fields, capped=False)


def _run_python(job: Job) -> Result:
    # The whole process's peak is the figure for data on disk, so it must not inherit the preloaded peers.
    context = multiprocessing.get_context("spawn" if job.task.operation == "parquet" else "forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=worker.serve, args=(job, sender))
    process.start()
    sender.close()
    with receiver:
        result = _follow(job, _received(receiver), process.kill)
    process.join()
    return result


def _received(connection: Connection) -> Iterator[dict]:
    with suppress(EOFError):
        while True:
            yield connection.recv()


def _run_r(job: Job) -> Result:
    command = ["Rscript", "--vanilla", "--default-packages=stats,splines,methods,utils", str(_R_WORKER)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        # Not an argument: R silently drops a command line as long as the widest formula.
        with process.stdin:
            print(json.dumps(_r_request(job)), file=process.stdin)
        return _follow(job, map(json.loads, process.stdout), process.kill)


_FIELDS = ("formula", "absorbing", "weights", "subset", "contrasts", "family", "link", "compared")


def _r_request(job: Job) -> dict:
    case = job.task.case
    return {
        **{name: getattr(case, name) for name in _FIELDS},
        "trait": case.trait.name if case.trait else "",
        "tool": job.tool,
        "operation": job.task.operation,
        "data": str(job.data),
        "sample": str(job.sample),
        "budget": job.budget,
        "patience": job.patience,
        "probe": PROBE,
        "cluster": CLUSTER,
        "cores": cores(),
        "megabytes": memory.allowance() // 2**20,
    }


def _follow(job: Job, messages: Iterator[dict], kill: Callable[[], None]) -> Result:
    """Gather a worker's messages, and kill it if the second comes later than the cap after the first."""
    fields = next(messages, {})
    start = time.monotonic()
    timer = Timer(job.cap, kill)
    timer.start()
    try:
        fields |= next(messages, {})
        capped = time.monotonic() - start >= job.cap
    finally:
        timer.cancel()
    for message in messages:
        fields |= message
    return _result(job, fields, capped)


def _result(job: Job, fields: dict, capped: bool) -> Result:
    if "seconds" in fields:
        return Result(job.task, job.tool, Status.OK, **fields)
    if capped:
        return Result(job.task, job.tool, Status.CAPPED, seconds=job.cap, **fields)
    fields.setdefault("message", "the process died")
    status = Status.NO_MEMORY if _OUT_OF_MEMORY.search(fields["message"]) else Status.FAILED
    return Result(job.task, job.tool, status, **fields)
