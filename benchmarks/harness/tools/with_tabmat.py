"""tabmat, left in its own split format, which is quicker to build than one sparse matrix."""

import tabmat

from .trial import Trial, Workload, matrix_answer, right_side


def _sparse(work: Workload) -> Trial:
    formula = right_side(work.case.python_formula)
    return Trial(
        lambda _: tabmat.from_formula(formula, work.data, ensure_full_rank=True, include_intercept=True),
        matrix_answer,
    )


TRIALS = {"sparse": _sparse}
