"""scikit-learn's newton-cholesky without a penalty, on formulaic's matrix."""

from functools import partial

import numpy as np
from formulaic import model_matrix
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor

from ..cases import PROBE
from .trial import Trial, Workload, right_side

_MODELS = {
    "binomial": partial(LogisticRegression, C=np.inf),
    "poisson": partial(PoissonRegressor, alpha=0),
    "Gamma": partial(GammaRegressor, alpha=0),
}


def _glm(work: Workload) -> Trial:
    case, data = work.case, work.data

    def run(_: None) -> float:
        matrix = model_matrix(right_side(case.python_formula), data, output="numpy", na_action="ignore", context={})
        model = _MODELS[case.family](solver="newton-cholesky", tol=1e-8, fit_intercept=False)
        model.fit(np.asarray(matrix), data["y"], data.get(case.weights))
        return model.coef_.ravel()[matrix.model_spec.column_names.index(PROBE)]

    return Trial(run, lambda slope: [slope])


TRIALS = {"glm": _glm}
