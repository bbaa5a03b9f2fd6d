"""The negative binomial's theta, by maximum likelihood.

It is orthogonal to the coefficients, so fitting them and taking one Newton step in log(theta), in turn, converges fast.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ....errors import ModelError
from ....numerics.arrays import Floats
from ...families import negative_binomial
from .regression import Cases
from .scoring import MAX_ITERATIONS, Maximum, Scoring
from .separation import is_remaining
from .working import Distribution

_POISSON = 1e7  # Times the mean count. Beyond it no data could tell the family from the Poisson.


def with_theta(scoring: Scoring, start: Floats | None) -> tuple[Maximum, float, float]:
    """The maximum, theta and its standard error. `scoring` is the Poisson's."""
    link, passes = scoring.distribution.link, scoring.regression.passes
    maximum = scoring.maximum(start, precision=1e-2)
    excess, squares = passes(partial(_moments, scoring.distribution, maximum), np.add)
    theta, iterations, previous = squares / excess if excess > 0 else 1.0, maximum.iterations, math.inf
    for _ in range(MAX_ITERATIONS):
        scoring = replace(scoring, distribution=Distribution(negative_binomial(theta), link))
        maximum = scoring.resumed(maximum, precision=None if previous < 1e-3 else 1e-2)
        score, information = passes(partial(_derivatives, scoring.distribution, maximum, theta), np.add)
        iterations, curvature = iterations + maximum.iterations, theta * (theta * information - score)
        step = float(np.clip(theta * score / curvature, -2, 2)) if curvature > 0 else math.copysign(1, score)
        # Digamma's rounding grows with theta, and then the steps stop shrinking.
        if previous < 1e-3 and (abs(step) < 1e-9 or abs(step) >= previous) and information > 0:
            return replace(maximum, iterations=iterations), theta, 1 / math.sqrt(information)
        theta, previous = theta * math.exp(step), abs(step)
        if not 1 / _POISSON < theta < _POISSON * max(scoring.mean, 1) or (
            excess <= 0 and theta > 1e4 * max(scoring.mean, 1)
        ):
            break
    raise ModelError(
        "theta has no finite estimate: the counts vary no more than Poisson counts do, so use the poisson family"
    )


def _counts(distribution: Distribution, maximum: Maximum, cases: Cases) -> tuple[Floats, Floats, Floats]:
    """The responses, means and weights of the rows that count."""
    eta, weights = (
        cases.product(maximum.coefficients),
        np.ones(len(cases.y)) if cases.weights is None else cases.weights,
    )
    eta = eta if cases.offset is None else eta + cases.offset
    weights = weights * is_remaining(cases, maximum.directions) if maximum.directions else weights
    rows = slice(None) if weights.all() else weights > 0
    return cases.y[rows], distribution.link.inverse(eta[rows]), weights[rows]


def _moments(distribution: Distribution, maximum: Maximum, cases: Cases) -> Floats:
    """The variance beyond the Poisson's is mu^2 / theta. Both sides are summed."""
    y, mu, weights = _counts(distribution, maximum, cases)
    return np.array([np.dot(weights, np.square(y - mu) - y), np.dot(weights, mu * mu)])


def _derivatives(distribution: Distribution, maximum: Maximum, theta: float, cases: Cases) -> Floats:
    """The score for theta, and its observed information."""
    from scipy.special import digamma, polygamma

    y, mu, weights = _counts(distribution, maximum, cases)
    codes, counts = pd.factorize(y)  # They are few, and the gamma functions are slow.
    totals, surprise = np.bincount(codes, weights, len(counts)), (y - mu) / (mu + theta)
    score = totals @ (digamma(counts + theta) - digamma(theta)) - np.dot(weights, np.log1p(mu / theta) + surprise)
    bend = np.dot(weights, (mu / theta + surprise) / (mu + theta))
    return np.array([score, totals @ (polygamma(1, theta) - polygamma(1, counts + theta)) - bend])
