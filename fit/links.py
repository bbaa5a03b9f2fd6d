"""Links: from the mean of a response to the scale on which the model is linear."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from ..errors import require_choice
from ..numerics.arrays import Floats

Curve = Callable[[Floats], Floats]


@dataclass(frozen=True, slots=True)
class Link:
    """A link of your own, for `glm`. Each function takes an array; `derivative` is that of `inverse`.

    >>> cube_root = wk.Link("cube root", np.cbrt, lambda eta: eta**3, lambda eta: 3 * eta**2)
    >>> wk.glm("y ~ 1", {"y": [7, 9]}, "poisson", cube_root).coefficients.round(6).tolist()
    [2.0]
    """

    name: str
    link: Curve
    inverse: Curve
    derivative: Curve
    complement: Curve | None = None
    """For probabilities, one minus `inverse`, with the digits that a subtraction would lose."""
    reach: tuple[float, float] | None = None
    """The linear predictors beyond which the mean is all but at its bound, and its square would underflow."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Ours are pickled by name, since they hold lambdas."""
        return (find_link, (self.name,)) if LINKS.get(self.name) is self else object.__reduce_ex__(self, protocol)


def _identity(values: Floats) -> Floats:
    return values


def _reciprocal(values: Floats) -> Floats:
    return 1 / values


def _logistic(eta: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-eta)))


def _logistic_density(eta: Floats) -> Floats:
    odds = np.exp(-abs(eta))
    return np.asarray(odds / np.square(1 + odds))


def _normal(eta: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr(eta))


def _normal_quantile(mu: Floats) -> Floats:
    from scipy.special import ndtri

    return np.asarray(ndtri(mu))


def _cauchy(eta: Floats) -> Floats:
    return np.asarray(np.arctan2(1, -eta) / math.pi)


IDENTITY = Link("identity", _identity, _identity, np.ones_like)

LINKS = {
    link.name: link
    for link in (
        IDENTITY,
        Link("log", np.log, np.exp, np.exp, lambda eta: -np.expm1(eta), (-300, math.inf)),
        Link(
            "logit",
            lambda mu: np.log(mu / (1 - mu)),
            _logistic,
            _logistic_density,
            lambda eta: _logistic(-eta),
            (-300, 300),
        ),
        Link(
            "probit",
            _normal_quantile,
            _normal,
            lambda eta: np.exp(-0.5 * eta * eta) / math.sqrt(2 * math.pi),
            lambda eta: _normal(-eta),
            (-24, 24),
        ),
        Link(
            "cloglog",
            lambda mu: np.log(-np.log1p(-mu)),
            lambda eta: -np.expm1(-np.exp(eta)),
            lambda eta: np.exp(eta - np.exp(eta)),
            lambda eta: np.exp(-np.exp(eta)),
            (-300, 5.7),
        ),
        Link(
            "cauchit",
            lambda mu: np.where(mu * (1 - mu) == 0, np.copysign(math.inf, mu - 0.5), np.tan(math.pi * (mu - 0.5))),
            _cauchy,
            lambda eta: 1 / (math.pi * (1 + eta * eta)),
            lambda eta: _cauchy(-eta),
        ),
        Link("sqrt", np.sqrt, lambda eta: np.where(eta >= 0, eta * eta, np.nan), lambda eta: 2 * eta),
        Link("inverse", _reciprocal, _reciprocal, lambda eta: -1 / (eta * eta)),
        Link("1/mu^2", lambda mu: 1 / (mu * mu), lambda eta: 1 / np.sqrt(eta), lambda eta: -0.5 / (eta * np.sqrt(eta))),
    )
}


def find_link(link: str | Link) -> Link:
    if isinstance(link, Link):
        return link
    require_choice("link, unless it is a wk.Link,", link, LINKS)
    return LINKS[link]


def interval_of_means(link: Link, centres: Floats, lower: Floats, upper: Floats) -> Floats:
    """The ends on the response's scale. An end that lies past a pole or a bound of the inverse is that limit."""
    means, ends = link.inverse(centres), np.array([lower, upper])
    slopes, found = link.derivative(centres), link.inverse(ends)
    has_turned = ~((found - means) * slopes * (ends - centres) >= 0) & ~np.isnan(ends + means)
    limits = np.where(
        np.isnan(found) & np.isfinite(edge := link.inverse(0 * ends)), edge, (ends - centres) * slopes * np.inf
    )
    return np.sort(np.where(has_turned, limits, found), axis=0)
