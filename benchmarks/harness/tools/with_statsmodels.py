"""statsmodels through its formula interface. Its default solver, the pseudoinverse, is faster than its QR."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import statsmodels.formula.api as smf
from statsmodels.formula import options
from statsmodels.genmod import families
from statsmodels.stats.sandwich_covariance import cov_cluster

from ..cases import CLUSTER, PROBE
from .trial import Trial, Workload, vector_answer

# Several times as fast as the default, patsy, on text columns and in prediction.
if find_spec("formulaic"):
    options.formula_engine = "formulaic"


def _fit(work: Workload, data: Any) -> Any:
    case, data = work.case, work.subset(data)
    model = partial(smf.wls, weights=data[case.weights]) if case.weights else smf.ols
    return model(case.python_formula, data, hasconst=True).fit()


def _lm(work: Workload) -> Trial:
    return Trial(lambda _: _fit(work, work.data), lambda fit: [fit.params[PROBE]])


def _summary(work: Workload) -> Trial:
    def run(_: None) -> tuple:
        # Its own summary() adds tests of the residuals that R's does not make.
        fit = _fit(work, work.data)
        return fit.params, fit.bse, fit.pvalues, fit.rsquared, fit.fvalue

    return Trial(run, lambda parts: [parts[0][PROBE], parts[1][PROBE]])


def _glm(work: Workload) -> Trial:
    case, data = work.case, work.data
    link = {None: None, "probit": families.links.Probit(), "log": families.links.Log()}[case.link]
    family = getattr(families, case.family.capitalize())(link)
    return Trial(
        lambda _: smf.glm(case.python_formula, data, family=family, var_weights=data.get(case.weights)).fit(),
        lambda fit: [fit.params[PROBE]],
    )


def _predict(work: Workload) -> Trial:
    return Trial(lambda fit: fit.predict(work.data), vector_answer, lambda: _fit(work, work.sample))


def _influence(work: Workload) -> Trial:
    def run(fit: Any) -> tuple:
        influence = fit.get_influence()
        return influence.hat_matrix_diag, influence.resid_studentized_internal, influence.cooks_distance[0]

    return Trial(
        run,
        lambda measures: [vector_answer(measure)[-1] for measure in measures],
        lambda: _fit(work, work.data),
    )


def _robust(covariance: Any, work: Workload) -> Trial:
    def run(fit: Any) -> float:
        position = fit.model.exog_names.index(PROBE)
        return covariance(fit, work.data)[position, position]

    return Trial(run, lambda variance: [variance], lambda: _fit(work, work.data))


TRIALS = {
    "lm": _lm,
    "glm": _glm,
    "summary": _summary,
    "predict": _predict,
    "influence": _influence,
    "HC1": partial(_robust, lambda fit, _: fit.cov_HC1),
    "HC3": partial(_robust, lambda fit, _: fit.cov_HC3),
    "cluster": partial(_robust, lambda fit, data: cov_cluster(fit, data[CLUSTER].cat.codes.to_numpy(int))),
}
