"""formulaic, with NumPy output, and no search for missing values where there are none."""

from functools import partial

from formulaic import model_matrix

from . import startup
from .trial import Trial, Workload, matrix_answer, parts_answer, right_side


def _build(formula: str, work: Workload, output: str):
    na_action = "drop" if work.case.has_missing else "ignore"
    return model_matrix(formula, work.subset(work.data), output=output, na_action=na_action, context={})


def _matrix(work: Workload) -> Trial:
    return Trial(lambda _: _build(work.case.python_formula, work, "numpy").rhs, matrix_answer)


def _sparse(work: Workload) -> Trial:
    return Trial(lambda _: _build(right_side(work.case.python_formula), work, "sparse"), matrix_answer)


def _parts(work: Workload) -> Trial:
    return Trial(lambda _: _build(work.case.formula, work, "numpy").rhs, parts_answer)


TRIALS = {
    "parts": _parts,
    "matrix": _matrix,
    "sparse": _sparse,
    "startup": partial(startup.trial, "formulaic", "model_matrix({formula!r}, data)"),
}
