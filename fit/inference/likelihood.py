"""The log-likelihood, and the information criteria."""

from __future__ import annotations

import math
import numbers

from ...errors import WilkinsonError, warn
from ..result import Fit, single


def log_lik(fit: Fit) -> float:
    """The log-likelihood at its maximum, as R's logLik.

    >>> round(wk.log_lik(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    -156.7
    """
    if not (model := single(fit, "log_lik")).has_likelihood:
        warn("a quasi family has no likelihood, so that and its AIC are NaN; compare models by anova")
    return model.log_lik()


def require_penalty(k: object) -> None:
    if isinstance(k, Fit):
        raise WilkinsonError("k is the penalty, not a model; wk.model_table([m1, m2]) shows the AIC of several")
    if not (isinstance(k, numbers.Real) and 0 <= float(k) < math.inf):
        raise WilkinsonError(f"k is the penalty for each parameter, a number such as 2, not {k!r:.40}")


def aic(fit: Fit, k: float = 2) -> float:
    """Akaike's criterion, as R's AIC. The variance counts as a parameter.

    >>> round(wk.aic(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    321.39
    """
    require_penalty(k)
    return k * single(fit, "aic").parameters - 2 * log_lik(fit)


def bic(fit: Fit) -> float:
    """Schwarz's criterion, as R's BIC.

    >>> round(wk.bic(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    326.1
    """
    return aic(fit, math.log(single(fit, "bic").nobs))
