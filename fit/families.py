"""Families: how the variance of a response follows its mean. They know nothing of matrices."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import WilkinsonError, listing
from ..numerics.arrays import Floats
from .links import Curve, Link

NEGATIVE_BINOMIAL = "negative_binomial"

_TINY = 1e-150  # It stands in for a response of zero under a logarithm that is multiplied by that zero.


@dataclass(frozen=True, slots=True)
class Family:
    """A family of your own, for `glm`. `variance(mu)` and `deviance(y, mu)` give each row's, for a weight of one.

    >>> def deviance(y, mu):
    ...     return 4 * (np.sqrt(y) - np.sqrt(mu)) ** 2 / np.sqrt(mu)
    >>> tweedie = wk.Family("Tweedie 1.5", lambda mu: mu**1.5, deviance, "log", bounds=(0, np.inf))
    >>> wk.glm("y ~ 1", {"y": [0, 1, 5]}, tweedie).fitted_values.round(6).tolist()
    [2.0, 2.0, 2.0]
    """

    name: str
    variance: Curve
    deviance: Callable[[Floats, Floats], Floats]
    link: str | Link = "identity"
    """The default."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The mean lies strictly between them."""
    dispersion: float | None = None
    """None if it is to be estimated."""
    log_density: Callable[[Floats, Floats, float], Floats] | None = None
    """Of y, the mean and the dispersion. Without it there is no likelihood, and no AIC."""


def is_binomial(family: Family) -> bool:
    return family.variance is _binomial_variance


def log_gamma(values: Floats | float) -> Floats:
    from scipy.special import gammaln

    return np.asarray(gammaln(values))


def _y_log(y: Floats, mu: Floats) -> Floats:
    """y log(y / mu)."""
    return np.asarray(y * np.log(np.maximum(y, _TINY) / mu))


def _power(exponent: int, mu: Floats) -> Floats:
    return mu if exponent == 1 else mu**exponent


def _binomial_variance(mu: Floats) -> Floats:
    return mu * (1 - mu)


def _binomial_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * (_y_log(y, mu) + _y_log(1 - y, 1 - mu))


def _poisson_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * (_y_log(y, mu) - (y - mu))


def _gaussian_deviance(y: Floats, mu: Floats) -> Floats:
    return np.square(y - mu)


def _gamma_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * ((ratio := y / mu) - 1 - np.log(ratio))


def _inverse_gaussian_deviance(y: Floats, mu: Floats) -> Floats:
    return np.square(y / mu - 1) / y


def _negative_binomial_variance(theta: float, mu: Floats) -> Floats:
    return mu + mu * mu / theta


def _negative_binomial_deviance(theta: float, y: Floats, mu: Floats) -> Floats:
    return 2 * (_y_log(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))


def _gaussian_density(y: Floats, mu: Floats, dispersion: float) -> Floats:
    return np.asarray(-0.5 * (np.log(2 * math.pi * dispersion) + np.square(y - mu) / dispersion))


def _bernoulli_density(y: Floats, mu: Floats, dispersion: float) -> Floats:
    """Without the binomial coefficient, which needs the number of trials."""
    from scipy.special import xlog1py, xlogy

    return np.asarray(xlogy(y, mu) + xlog1py(1 - y, -mu))


def _poisson_density(y: Floats, mu: Floats, dispersion: float) -> Floats:
    return np.asarray(y * np.log(np.maximum(mu, _TINY)) - mu - log_gamma(y + 1))


def _gamma_density(y: Floats, mu: Floats, dispersion: float) -> Floats:
    shape = 1 / np.float64(dispersion)
    return np.asarray(shape * (np.log(scaled := shape * y / mu) - scaled / shape) - np.log(y) - log_gamma(shape))


def _inverse_gaussian_density(y: Floats, mu: Floats, dispersion: float) -> Floats:
    return np.asarray(-0.5 * (np.log(2 * math.pi * dispersion * y**3) + _inverse_gaussian_deviance(y, mu) / dispersion))


def _negative_binomial_density(theta: float, y: Floats, mu: Floats, dispersion: float) -> Floats:
    ways = log_gamma(y + theta) - log_gamma(theta) - log_gamma(y + 1)
    return np.asarray(ways - theta * np.log1p(mu / theta) + y * np.log(np.maximum(mu, _TINY) / (mu + theta)))


_POSITIVE = (0.0, math.inf)

GAUSSIAN = Family("gaussian", np.ones_like, _gaussian_deviance, log_density=_gaussian_density)
BINOMIAL = Family("binomial", _binomial_variance, _binomial_deviance, "logit", (0, 1), 1.0, _bernoulli_density)
POISSON = Family("poisson", partial(_power, 1), _poisson_deviance, "log", _POSITIVE, 1.0, _poisson_density)

FAMILIES = {
    family.name: family
    for family in (
        GAUSSIAN,
        BINOMIAL,
        POISSON,
        Family("Gamma", np.square, _gamma_deviance, "inverse", _POSITIVE, None, _gamma_density),
        Family(
            "inverse.gaussian",
            partial(_power, 3),
            _inverse_gaussian_deviance,
            "1/mu^2",
            _POSITIVE,
            None,
            _inverse_gaussian_density,
        ),
        replace(BINOMIAL, name="quasibinomial", dispersion=None, log_density=None),
        replace(POISSON, name="quasipoisson", dispersion=None, log_density=None),
        replace(POISSON, name=NEGATIVE_BINOMIAL),  # Until its theta is known.
    )
}
_SPELLINGS = {name.lower().replace(".", "_"): family for name, family in FAMILIES.items()}


def negative_binomial(theta: float) -> Family:
    variance, deviance = partial(_negative_binomial_variance, theta), partial(_negative_binomial_deviance, theta)
    return Family(
        NEGATIVE_BINOMIAL, variance, deviance, "log", _POSITIVE, 1.0, partial(_negative_binomial_density, theta)
    )


def find_family(family: object) -> Family:
    """By R's name, or in snake case."""
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and (found := _SPELLINGS.get(family.lower().replace(".", "_"))):
        return found
    given = "glm needs a family" if family is None else f"{family!r:.60} is not a family"
    raise WilkinsonError(f"{given}; give one of {listing(FAMILIES)}, with any link as link=, or a wk.Family")


def inner_mean(family: Family) -> float:
    """Any mean that the family allows."""
    low, high = family.bounds
    return (max(low, min(high - 2, -1)) + min(high, max(low + 2, 1))) / 2
