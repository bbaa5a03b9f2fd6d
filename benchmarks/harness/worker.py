"""Times one job of a Python tool. `tools/worker.R` does the same for R, with the same three messages."""

import logging
import resource
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from . import data, memory
from .inputs import INPUTS
from .records import Job
from .tools import TOOLS
from .tools.trial import Trial, Workload

Send = Callable[[dict], None]


def serve(job: Job, connection: Connection) -> None:
    if TOOLS[job.tool].is_peer:
        warnings.simplefilter("ignore")
        resource.setrlimit(resource.RLIMIT_DATA, (memory.allowance(),) * 2)
    work(job, connection.send)


def work(job: Job, send: Send) -> None:
    """Send a message as the first timed run starts, one as it ends, and one with the outcome."""
    try:
        _measure(job, send)
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed on %s", job.tool, job.task)
        send({"message": f"{type(error).__name__}: {error}"})


def _measure(job: Job, send: Send) -> None:
    sample = _table(job, job.sample)
    sample_answer = _warm_up(_trial(job, sample, sample, None))
    trial = _trial(job, _table(job, job.data), sample, job.task.rows)
    state = trial.prepare()
    bytes_before = memory.reset_peak()

    send({"sample_answer": sample_answer})
    first, value = _timed(trial, state)
    send({"peak_bytes": (peak := memory.peak_bytes()), "extra_bytes": peak - bytes_before})

    answer = _floats(trial.answer(value))
    del value, state
    times = [first, *_repeat(trial, job.budget if first < job.patience else 0)]
    send({"seconds": min(times), "runs": len(times), "answer": answer, "passes": trial.count_passes()})


def _table(job: Job, folder: Path) -> Any:
    return INPUTS[job.task.input_kind].convert(data.load(job.task.case, folder))


def _trial(job: Job, table: Any, sample: Any, rows: int | None) -> Trial:
    module = import_module(f".tools.{TOOLS[job.tool].adapter}", __package__)
    workload = Workload(job.task.case, table, sample, rows, job.data.parent)
    return module.TRIALS[job.task.operation](workload)


def _warm_up(trial: Trial) -> list[float]:
    return _floats(trial.answer(trial.run(trial.prepare())))


def _timed(trial: Trial, state: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    value = trial.run(state)
    return time.perf_counter() - start, value


def _repeat(trial: Trial, budget: float) -> list[float]:
    deadline = time.perf_counter() + budget
    times = []
    while time.perf_counter() < deadline:
        times.append(_timed(trial, trial.prepare())[0])
    return times


def _floats(values: Any) -> list[float]:
    return [float(value) for value in values]
