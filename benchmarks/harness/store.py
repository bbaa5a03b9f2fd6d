"""The results file, which outlives a run so that a partial run can replace only what it measured."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from .records import Result, Status, Task


@dataclass(frozen=True, slots=True)
class SuiteResults:
    machine: str
    results: Sequence[Result]


def read(path: Path) -> dict[str, SuiteResults]:
    suites = json.loads(path.read_text()) if path.exists() else {}
    return {
        name: SuiteResults(suite["machine"], [_result(**fields) for fields in suite["results"]])
        for name, suite in suites.items()
    }


def update(path: Path, suite: str, fresh: SuiteResults) -> None:
    """Replace whole tasks, so that the two times in a ratio always come from one run."""
    suites = read(path)
    tasks: dict[Task, list[Result]] = {}
    for source in (suites.get(suite), fresh):
        tasks |= by_task(source.results) if source else {}
    suites[suite] = SuiteResults(fresh.machine, [result for group in tasks.values() for result in group])
    path.write_text(json.dumps({name: asdict(results) for name, results in suites.items()}, indent=1))


def by_task(results: Sequence[Result]) -> dict[Task, list[Result]]:
    groups: dict[Task, list[Result]] = {}
    for result in results:
        groups.setdefault(result.task, []).append(result)
    return groups


def _result(task: dict, status: str, **fields) -> Result:
    return Result(task=Task(**task), status=Status(status), **fields)
