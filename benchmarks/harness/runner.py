"""Takes a suite's tasks to each tool in turn."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from . import data, supervisor
from .inputs import DEFAULT_INPUT, INPUTS, PARTITION_ROWS
from .records import OURS, Job, Result, Status, Task
from .suites import Suite
from .tools import TOOLS, installed, takes_part

_PEER_CAP = 8.0
_LOSER_CAP = 1.5  # the least that a peer gets once another has finished
_OUR_CAP = 600.0  # only so that a hang ends
_COLD_START = 0.3  # what a first run may lose to touching fresh pages


@dataclass(frozen=True, slots=True)
class Runner:
    scratch: Path
    tools: frozenset[str]
    cap: float | None = None
    in_process: bool = False

    def run(self, suite: Suite, task: Task) -> list[Result]:
        """A shared machine has slow spells, so both sides of a ratio get a second turn."""
        results = {result.tool: result for result in self._first_turns(suite, task)}
        for first in _contenders(suite, list(results.values())):
            results[first.tool] = self.again(suite, first)
        return list(results.values())

    def again(self, suite: Suite, first: Result) -> Result:
        """The quicker of this turn and another. A failure in either stands."""
        if first.status is not Status.OK:
            return first
        second = self._run_tool(suite, first.task, first.tool, [])
        return second if second.status is not Status.OK or second.seconds < first.seconds else first

    def _first_turns(self, suite: Suite, task: Task) -> Iterator[Result]:
        # The peers are given a pandas frame or R's equivalent, so other inputs have nothing to match.
        rivals = suite.rivals if task.input_kind == DEFAULT_INPUT else ()
        peer_times: list[float] = []
        for tool in (OURS, *rivals):
            if tool in self.tools and takes_part(tool, task):
                result = self._run_tool(suite, task, tool, peer_times)
                if result.status is Status.OK and TOOLS[tool].is_peer:
                    peer_times.append(result.seconds)
                yield result

    def _run_tool(self, suite: Suite, task: Task, tool: str, peer_times: list[float]) -> Result:
        if not installed(tool) or not all(map(find_spec, _packages(task))):
            return Result(task, tool, Status.ABSENT)
        if task.case.absorbing and TOOLS[tool].dense and task.operation != "sparse":
            return Result(task, tool, Status.TOO_DENSE)
        # Data on disk are copies of one partition, so only that one is generated.
        rows = min(task.rows, PARTITION_ROWS) if task.operation == "parquet" else task.rows
        full, sample = (data.stored(task.case, n, self.scratch) for n in (rows, min(rows, task.case.sample_rows)))
        job = Job(
            task, tool, full, sample, suite.budget, self._cap(tool, peer_times), _patience(suite, tool, peer_times)
        )
        return supervisor.run_here(job) if self.in_process else supervisor.run_isolated(job)

    def _cap(self, tool: str, peer_times: list[float]) -> float:
        if not TOOLS[tool].is_peer:
            return _OUR_CAP
        # Only the fastest peer enters a ratio, and one that is this far behind will not be it.
        return self.cap or (max(_LOSER_CAP, 2 * min(peer_times)) if peer_times else _PEER_CAP)


def _contenders(suite: Suite, results: list[Result]) -> list[Result]:
    """Ours and the fastest peer."""
    finished = [result for result in results if result.status is Status.OK]
    ours = [result for result in finished if result.tool == OURS]
    peers = sorted((result for result in finished if TOOLS[result.tool].is_peer), key=lambda result: result.seconds)
    return [*ours, peers[0]] if ours and peers and peers[0].seconds < suite.patience else []


def _patience(suite: Suite, tool: str, peer_times: list[float]) -> float:
    if TOOLS[tool].is_peer and peer_times:
        # Generous, since passing over the true winner would flatter us.
        return min(suite.patience, 2 * min(peer_times) + _COLD_START)
    return suite.patience


def _packages(task: Task) -> tuple[str, ...]:
    return ("dask", "pyarrow") if task.operation == "parquet" else (INPUTS[task.input_kind].package,)
