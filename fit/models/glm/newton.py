"""A start for a small GLM, by plain Newton steps on its dense matrix.

With few rows, an iteration of scoring is mostly the overhead of its safeguards. These steps have none, and give up
at the first sign of trouble. Nothing rests on them: scoring goes on from their end, and as a rule finds it the maximum.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ....numerics import routes
from ....numerics.arrays import Floats
from .regression import Cases, Target
from .working import Distribution

_MOST_STEPS = 10  # Separated rows close in by a factor of only e at each.
_LAST_GAIN = 1e-10  # Of the dispersion. The gain of the next step would be about its square.
_NUDGE = 1e-7


def approach(
    distribution: Distribution, first: Callable[[Cases], Target], start: Floats | None, cases: Cases
) -> tuple[Floats, list[float]] | None:
    """The coefficients, and the deviance at each point on the way. Without a `start`, `first` is regressed for one."""
    y, weights, width = cases.y, cases.weights, cases.plan.width
    if cases.absorbed or not (distribution.is_concave and 0 < len(y) * width <= routes.NEWTON_START):
        return None
    x, offset, deviances = cases.centred_matrix(), 0.0 if cases.offset is None else cases.offset, [math.inf]
    if start is None:
        scales, response, _ = first(cases)
        point, _ = _step(x, scales * scales, scales * scales * response)
    else:
        point = start + cases.shift(start)
    is_canonical = distribution.is_canonical
    for _ in range(_MOST_STEPS):
        scales, residuals, terms = distribution.working(eta := np.dot(x, point) + offset, y, weights)
        if not (deviance := float(terms.sum())) < deviances[-1] * (1 + 1e-9):
            return None
        deviances.append(deviance)
        scores = (curvatures := scales * scales) * residuals
        if not is_canonical:  # A link brings no second derivative, so the observed information is a difference.
            scales, residuals, _ = distribution.working(eta + _NUDGE, y, weights)
            curvatures = (scores - scales * scales * residuals) / _NUDGE
        step, gain = _step(x, curvatures, scores)
        point += step
        if gain < _LAST_GAIN * (distribution.family.dispersion or deviance / len(y)):
            return point - cases.shift(point), deviances[1:]
    return None


def _step(x: Floats, curvatures: Floats, scores: Floats) -> tuple[Floats, float]:
    """With the fall in deviance that it promises. Both are NaN where the information is singular."""
    gradient = np.dot(scores, x)
    _, step, is_singular = lapack.dposv(np.dot(x.T * curvatures, x), gradient)
    step = step * math.nan if is_singular else step
    return step, float(np.dot(step, gradient))
