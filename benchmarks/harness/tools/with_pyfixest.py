"""pyfixest, told to copy and keep as little as it can."""

import pyfixest

from ..cases import PROBE, Firms
from .trial import Trial, Workload

_OPTIONS = {"vcov": "iid", "fixef_rm": "none", "copy_data": False, "store_data": False, "lean": True}


def _fit(work: Workload):
    case = work.case
    # A shallow copy, because without `copy_data` it drops rows from the frame that it is given.
    data = work.subset(work.data).copy(deep=False)
    if case.firms:
        # Its default alternating projections are the quicker only where the factors are well mixed.
        is_thin = case.firms not in (Firms.NONE, Firms.RANDOM)
        options = _OPTIONS | ({"demeaner": pyfixest.LsmrDemeaner()} if is_thin else {})
        return (pyfixest.fepois if case.family else pyfixest.feols)(case.formula, data, **options)
    return pyfixest.feols(case.absorbing or case.python_formula, data, weights=case.weights, **_OPTIONS)


def _lm(work: Workload) -> Trial:
    return Trial(lambda _: _fit(work), lambda fit: [fit.coef()[PROBE]])


def _summary(work: Workload) -> Trial:
    return Trial(lambda _: _fit(work).tidy(), lambda table: table.loc[PROBE, work.case.compared])


TRIALS = {"lm": _lm, "summary": _summary}
