"""The normal log-likelihood, and the information criteria."""

from __future__ import annotations

import math
import numbers
import operator

import numpy as np

from ...errors import WilkinsonError
from ..model import Fit, single
from ..rows import Chunk


def log_lik(fit: Fit) -> float:
    """The log-likelihood at its maximum, as R's logLik.

    >>> round(wk.log_lik(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    -156.7
    """
    count, length = single(fit, "log_lik").nobs, float(fit.solution.residual_norms[0])
    log_weights = fit.rows("a weighted likelihood").reduce(_log_weights, operator.add) if fit.weighting else 0.0
    log_rss = 2 * math.log(length) if length else -math.inf
    return (log_weights - count * (math.log(2 * math.pi / count) + 1 + log_rss)) / 2


def _log_weights(chunk: Chunk) -> float:
    weights = chunk.weights
    return 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())


def require_penalty(k: object) -> None:
    if not (isinstance(k, numbers.Real) and 0 <= float(k) < math.inf):
        raise WilkinsonError(f"k is the penalty for each parameter, a number such as 2, not {k!r:.40}")


def aic(fit: Fit, k: float = 2) -> float:
    """Akaike's criterion, as R's AIC. The variance counts as a parameter.

    >>> round(wk.aic(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    321.39
    """
    require_penalty(k)
    return -2 * log_lik(fit) + k * (fit.rank + 1)


def bic(fit: Fit) -> float:
    """Schwarz's criterion, as R's BIC.

    >>> round(wk.bic(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))), 2)
    326.1
    """
    return aic(fit, math.log(single(fit, "bic").nobs))
