"""patsy, with no search for missing values where there are none."""

import sys

import patsy

from .trial import Trial, Workload, matrix_answer

# It recurses for each term, and 500 terms pass Python's default limit.
sys.setrecursionlimit(10_000)


def _matrix(work: Workload) -> Trial:
    formula = work.case.python_formula
    na_action = "drop" if work.case.has_missing else patsy.NAAction(NA_types=[])
    return Trial(lambda _: patsy.dmatrices(formula, work.subset(work.data), NA_action=na_action)[1], matrix_answer)


TRIALS = {"matrix": _matrix}
