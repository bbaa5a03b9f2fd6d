"""The project's targets, each judged from one suite's comparisons."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import geometric_mean

from ..cases import CORE
from ..inputs import DEFAULT_INPUT
from ..suites import MILLION
from .comparison import Comparison
from .text import duration, megabytes, times

# The cases whose columns are only copied or set to 0 and 1.
_COPIED = ("numeric", "mixed", "50-levels", "500-numeric", "far-from-zero")
# Ten times the rows may cost this much and count as linear: the larger data fall out of the caches.
_LINEAR = 15
# Below these, a figure is mostly noise and its growth says nothing.
_NOISE = {"seconds": 1e-3, "extra_bytes": 8e6}

_PANDAS_TWINS = {"polars-enum": DEFAULT_INPUT, "polars-text": "text", "polars": DEFAULT_INPUT}

Figures = Iterable[tuple[str, float | None]]


@dataclass(frozen=True, slots=True)
class Verdict:
    what: str
    target: str
    measured: str
    met: bool


def _at_least(what: str, limit: float, figures: Figures) -> Iterator[Verdict]:
    if known := [(value, name) for name, value in figures if value is not None]:
        value, name = min(known)
        yield Verdict(what, f"at least {times(limit)}", f"{times(value)} ({name})", value >= limit)


def _at_most(what: str, limit: float, figures: Figures, show: Callable = times) -> Iterator[Verdict]:
    if known := [(value, name) for name, value in figures if value is not None]:
        value, name = max(known)
        yield Verdict(what, f"at most {show(limit)}", f"{show(value)} ({name})", value <= limit)


def _speedups(comparisons: Iterable[Comparison]) -> Figures:
    return [(each.task.case_name, each.speedup) for each in comparisons]


def _by_operation(comparisons: list[Comparison]) -> Iterator[tuple[str, list[Comparison]]]:
    for operation in dict.fromkeys(each.task.operation for each in comparisons):
        yield operation, [each for each in comparisons if each.task.operation == operation]


def _ours(comparisons: list[Comparison], field: str) -> dict:
    return {each.task: getattr(ours, field) for each in comparisons if (ours := each.finished())}


def _mean(operation: str, limit: float, group: list[Comparison]) -> Iterator[Verdict]:
    if speedups := [each.speedup for each in group if each.speedup]:
        figure = f"cases: {len(speedups)}", geometric_mean(speedups)
        yield from _at_least(f"{operation}: geometric mean", limit, [figure])


def _faster(comparisons: list[Comparison], worst: float, mean: float | None = None) -> Iterator[Verdict]:
    for operation, group in _by_operation(comparisons):
        yield from _mean(operation, mean, group) if mean else ()
        yield from _at_least(f"{operation}: worst case", worst, _speedups(group))


def _matrix(comparisons: list[Comparison]) -> Iterator[Verdict]:
    yield from _faster(comparisons, worst=3, mean=5)
    copied = [(c.task.case_name, c.time_over("fill")) for c in comparisons if c.task.case_name in _COPIED]
    yield from _at_most("matrix: time over filling an empty array", 2, copied)


def _lm(comparisons: list[Comparison]) -> Iterator[Verdict]:
    for operation, group in _by_operation(comparisons):
        dense = [each for each in group if not each.task.case.absorbing]
        core = [each for each in dense if each.task.case in CORE]
        absorbed = [each for each in group if each.task.case.absorbing]
        yield from _mean(operation, 10, group)
        yield from _at_least(f"{operation}: worst core model", 5, _speedups(core))
        yield from _at_least(f"{operation}: worst case", 3, _speedups(dense))
        yield from _at_least(f"{operation}: worst against absorbed factors", 2, _speedups(absorbed))


def _inputs(comparisons: list[Comparison]) -> Iterator[Verdict]:
    seconds = _ours(comparisons, "seconds")
    for kind, twin in _PANDAS_TWINS.items():
        for task, value in seconds.items():
            if (
                task.operation != "predict"
                and (task.input_kind, task.rows) == (kind, MILLION)
                and (base := seconds.get(replace(task, input_kind=twin)))
            ):
                yield from _at_most(f"{task.operation}: {kind} over {twin}", 1.25, [("a million rows", value / base)])


def _after(comparisons: list[Comparison]) -> Iterator[Verdict]:
    yield from _faster(comparisons, worst=3)
    plots = [(t.case_name, value) for t, value in _ours(comparisons, "seconds").items() if t.operation == "plot"]
    yield from _at_most("plot: drawn and saved", 3, plots, duration)


def _linear(comparisons: list[Comparison], field: str, what: str) -> Iterator[Verdict]:
    values = _ours(comparisons, field)
    growth = [
        (f"{task.operation}, {task.case_name}", larger / max(value, _NOISE[field]))
        for task, value in values.items()
        if task.rows >= MILLION and (larger := values.get(replace(task, rows=10 * task.rows)))
    ]
    yield from _at_most(f"{what} for ten times the rows", _LINEAR, growth)


def _growth(comparisons: list[Comparison]) -> Iterator[Verdict]:
    yield from _linear(comparisons, "seconds", "time")
    yield from _linear(comparisons, "extra_bytes", "memory")


def _memory(comparisons: list[Comparison]) -> Iterator[Verdict]:
    for operation, group in _by_operation(comparisons):
        shares = [(c.task.case_name, ours.extra_bytes / c.yardstick_bytes) for c in group if (ours := c.finished())]
        yield from _at_most(f"{operation}: peak over its yardstick", 1.2 if operation == "matrix" else 1, shares)
    yield from _growth(comparisons)


def _startup(comparisons: list[Comparison]) -> Iterator[Verdict]:
    ratios = [(each.task.case_name, each.time_over("formulaic")) for each in comparisons]
    yield from _at_most("import and first fit, over formulaic's import and first matrix", 1.15, ratios)


def _dask(comparisons: list[Comparison]) -> Iterator[Verdict]:
    peaks = [(f"{task.rows:,} rows", peak) for task, peak in _ours(comparisons, "peak_bytes").items()]
    yield from _at_most("peak memory of the process", 2e9, peaks, megabytes)
    yield from _linear(comparisons, "seconds", "time")
    ratios = [(f"{each.task.rows:,} rows", each.time_over_passes) for each in comparisons]
    yield from _at_most("time over as many passes that only read", 2, ratios)


TARGETS: dict[str, Callable[[list[Comparison]], Iterator[Verdict]]] = {
    "matrix": _matrix,
    "lm": _lm,
    "glm": partial(_faster, worst=3, mean=8),
    "absorbed": partial(_faster, worst=1, mean=3),
    "random": partial(_faster, worst=20),
    "parts": partial(_faster, worst=4),
    "tiny-glm": partial(_faster, worst=1),
    "analysis": partial(_faster, worst=3),
    "predict": partial(_faster, worst=2, mean=5),
    "tiny": partial(_faster, worst=1.5, mean=3),
    "sparse": partial(_faster, worst=3),
    "inputs": _inputs,
    "after": _after,
    "functions": _growth,
    "memory": _memory,
    "startup": _startup,
    "dask": _dask,
}
