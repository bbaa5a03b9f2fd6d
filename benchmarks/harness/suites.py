"""Which operations are timed on which cases, at which sizes, against whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from .cases import (
    CASES,
    CORE,
    FIFTEEN_TERMS,
    FORTY_COLUMNS,
    GLMS,
    MODELS,
    PANELS,
    RANDOM_EFFECTS,
    SMALL_MODEL,
    THREE_PARTS,
    Case,
)
from .inputs import DEFAULT_INPUT, INPUTS
from .records import Task
from .tools.functions import ANALYSES, FUNCTIONS

MILLION = 1_000_000
SIZES = (100, 10_000, MILLION, 10 * MILLION)


@dataclass(frozen=True, slots=True)
class Selection:
    """The command line's choices. Cases and operations narrow a suite; rows and inputs replace its own."""

    cases: Sequence[str] = ()
    operations: Sequence[str] = ()
    rows: Sequence[int] = ()
    inputs: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Suite:
    name: str
    operations: tuple[str, ...]
    cases: tuple[Case, ...]
    # The likeliest winner comes first, because the best time so far sets the cap for the rest.
    rivals: tuple[str, ...] = ()
    rows: tuple[int, ...] = (MILLION,)
    inputs: tuple[str, ...] = (DEFAULT_INPUT,)
    budget: float = 0.4  # seconds spent on repeating a call
    patience: float = 2.0  # a call that takes longer is run once
    rounds: int = 1  # through all the tasks; a slow spell outlasts several turns, and would skew a ratio of two tasks

    def tasks(self, selection: Selection) -> Iterator[Task]:
        cases = [case for case in self.cases if _chosen(case.name, selection.cases)]
        operations = [name for name in self.operations if _chosen(name, selection.operations)]
        for case, operation, kind in product(cases, operations, selection.inputs or self.inputs):
            # Our own dense matrix would not fit either, and Dask has no sparse frame.
            if not (case.absorbing and operation == "matrix") and (operation, kind) != ("sparse", "dask"):
                for rows in selection.rows or [min(rows, case.max_rows or rows) for rows in self.rows]:
                    yield Task(self.name, operation, case.name, rows, kind)


def _chosen(name: str, choices: Sequence[str]) -> bool:
    return not choices or name in choices


_BASICS = ("matrix", "lm", "predict")
_AFTER = ("influence", "deletion", "HC1", "HC3", "cluster", "step", "plot")
_NARROW = tuple(case for case in MODELS if case.width < 100)
_WITH_FACTORS = tuple(case for case in CORE if case.levels)
_GROWING_DUMMIES = tuple(CASES[name] for name in ("mixed", "50-levels", "1000-levels"))

SUITES = {
    suite.name: suite
    for suite in (
        Suite("matrix", ("matrix",), MODELS, ("fill", "R", "formulaic", "patsy")),
        Suite("lm", ("lm", "summary"), MODELS, ("polars-ols", "glum", "fixest", "R", "pyfixest", "statsmodels")),
        Suite("glm", ("glm",), GLMS, ("glum", "scikit-learn", "fixest", "R", "statsmodels"), budget=1),
        Suite("absorbed", ("summary",), PANELS, ("fixest", "pyfixest"), budget=1),
        Suite("random", ("random",), (RANDOM_EFFECTS,), ("lme4", "formulae")),
        Suite("parts", ("parts",), (THREE_PARTS,), ("formulaic",)),
        Suite("predict", ("predict",), MODELS, ("statsmodels", "R", "fixest")),
        Suite("tiny", _BASICS, _NARROW, ("R",), rows=(100,), budget=0.2),
        Suite("tiny-glm", ("glm",), (GLMS[1], GLMS[3], *GLMS[4:7]), ("R",), rows=(100,), budget=0.2),
        Suite("sparse", ("sparse",), _WITH_FACTORS, ("tabmat", "formulaic", "Matrix")),
        Suite("inputs", (*_BASICS, "sparse"), (CASES["mixed"],), rows=SIZES[:3], inputs=tuple(INPUTS), rounds=5),
        Suite("after", _AFTER, (FIFTEEN_TERMS,), ("statsmodels", "R"), budget=1),
        Suite("analysis", tuple(ANALYSES), (SMALL_MODEL,), ("R",), budget=1),
        Suite("functions", tuple(FUNCTIONS), (SMALL_MODEL,), rows=SIZES, budget=0.2),
        Suite("memory", ("matrix", "lm", "summary"), _GROWING_DUMMIES, rows=SIZES[2:], budget=1, patience=20),
        Suite("startup", ("startup",), (SMALL_MODEL,), ("formulaic",), rows=(100,), budget=2),
        Suite("dask", ("parquet",), (FORTY_COLUMNS,), ("read",), (10 * MILLION, 100 * MILLION), budget=1, patience=20),
    )
}
