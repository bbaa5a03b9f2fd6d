"""What an adapter is given, what it returns, and the answers by which tools are compared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import Case


@dataclass(frozen=True, slots=True)
class Workload:
    case: Case
    data: Any
    sample: Any  # a few rows of the same kind, to fit the model that `predict` uses
    rows: int | None  # None while warming up
    scratch: Path

    def subset(self, frame: Any) -> Any:
        """Select the case's rows, for a tool that has no `subset` argument."""
        return frame[frame.eval(self.case.subset)] if self.case.subset else frame


@dataclass(frozen=True, slots=True)
class Trial:
    """Only `run` is timed. It gets a new result of `prepare` every time, so a fit's caches start cold."""

    run: Callable[[Any], Any]
    answer: Callable[[Any], Iterable[float]] = lambda _: ()
    prepare: Callable[[], Any] = lambda: None
    count_passes: Callable[[], int | None] = lambda: None


def vector_answer(values: Any) -> tuple[float, ...]:
    """Sums that change when a value is wrong or in another row. `worker.R` computes the same."""
    values = np.asarray(values, dtype=float).ravel()
    values = values[~np.isnan(values)]
    return len(values), np.abs(values) @ (1 + np.arange(len(values)) % 7), values @ values


def matrix_answer(matrix: Any) -> tuple[float, ...]:
    """Row sums do not depend on the names or the order of the columns."""
    width = matrix.shape[1]
    return width, *vector_answer(matrix @ np.ones(width))


def parts_answer(matrices: Iterable[Any]) -> list[float]:
    return [figure for matrix in matrices for figure in matrix_answer(matrix)]


def right_side(formula: str) -> str:
    return formula[formula.index("~") :]
