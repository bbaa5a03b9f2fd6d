"""What is asked of a tool, and what comes back."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from .cases import CASES, Case

OURS = "wilkinson"


@dataclass(frozen=True, slots=True)
class Task:
    """One piece of work, which several tools may do."""

    suite: str
    operation: str
    case_name: str
    rows: int
    input_kind: str

    @property
    def case(self) -> Case:
        return CASES[self.case_name]

    def __str__(self) -> str:
        return f"{self.suite}: {self.operation}, {self.case_name}, {self.rows:,} rows, {self.input_kind}"


@dataclass(frozen=True, slots=True)
class Job:
    """A task as handed to one tool's process."""

    task: Task
    tool: str
    data: Path
    sample: Path
    budget: float  # seconds after which no further run is started
    cap: float  # seconds after which the first run is cut off
    patience: float  # a first run longer than this is not repeated


class Status(StrEnum):
    OK = "ok"
    CAPPED = "capped"
    NO_MEMORY = "out of memory"
    TOO_DENSE = "too dense"
    ABSENT = "not installed"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Result:
    task: Task
    tool: str
    status: Status
    seconds: float | None = None  # the best run, or the cap that was hit
    runs: int = 0
    answer: list[float] | None = None
    sample_answer: list[float] | None = None
    peak_bytes: int | None = None  # of the whole process, during the first run
    extra_bytes: int | None = None  # the part of that peak that the run itself added
    passes: int | None = None  # over data on disk
    message: str = ""
