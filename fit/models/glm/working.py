"""The weighted least-squares problem whose solution is the next step of Fisher scoring."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....numerics.arrays import Floats
from ...families import FAMILIES, NEGATIVE_BINOMIAL, Family, inner_mean, is_binomial
from ...links import Link

_NEAR_ONE = 1 - 1e-5
_LARGEST_PEARSON = 1e7


class Working(NamedTuple):
    """An entry for each row."""

    scales: Floats
    """The roots of the working weights, with the sign of the link's slope."""
    residuals: Floats
    """On the link's scale."""
    deviances: Floats
    """NaN if some mean is not one that the family allows."""


@dataclass(frozen=True)
class Distribution:
    family: Family
    link: Link

    def working(self, eta: Floats, y: Floats, weights: Floats | None) -> Working:
        family, link, (low, high) = self.family, self.link, self.family.bounds
        if link.reach and not link.reach[0] <= eta.min(initial=0) <= eta.max(initial=0) <= link.reach[1]:
            eta = eta.clip(*link.reach)
        mu = link.inverse(eta)
        slopes = mu if link.derivative is link.inverse else link.derivative(eta)
        if is_binomial(family) and link.complement and mu.max(initial=0) > _NEAR_ONE:
            # The binomial is the same with its outcomes swapped, and small probabilities keep their digits.
            near = mu > _NEAR_ONE
            y, mu, slopes = (
                np.where(near, 1 - y, y),
                np.where(near, link.complement(eta), mu),
                np.where(near, -slopes, slopes),
            )
        scales, residuals = slopes / np.sqrt(family.variance(mu)), (y - mu) / slopes
        least = mu.min(initial=math.inf)
        deviances = family.deviance(y, mu) if least > low and mu.max(initial=-math.inf) < high else mu * np.nan
        if is_binomial(family) and least < _LARGEST_PEARSON**-2:
            # So vast a residual would swamp the others in a QR. A little more weight gives it the same score.
            excess = np.maximum(abs(scales * residuals) / _LARGEST_PEARSON, 1)
            scales, residuals = scales * excess, residuals / excess / excess
        if weights is None:
            return Working(scales, residuals, deviances)
        return Working(scales * np.sqrt(weights), residuals, deviances * weights)

    @property
    def is_canonical(self) -> bool:
        """Whether scoring is Newton's method."""
        return self.link.name == self.family.link and self.family.name in FAMILIES.keys() - {NEGATIVE_BINOMIAL}

    @property
    def is_concave(self) -> bool:
        """Whether the log-likelihood is known to be, so that all methods find the same maximum."""
        family, link = self.family, self.link.name
        others = (
            ("probit", "cloglog") if is_binomial(family) else ("log",) * (family.name in ("Gamma", NEGATIVE_BINOMIAL))
        )
        return self.is_canonical or link in others

    @property
    def inner_predictor(self) -> float:
        return float(self.link.link(np.array([inner_mean(self.family)]))[0])

    @cached_property
    def _ends(self) -> dict[float, float]:
        """The predictor at each bound of the mean."""
        bounds = np.array([bound for bound in self.family.bounds if math.isfinite(bound)], np.float64)
        with np.errstate(all="ignore"):
            return dict(zip(bounds.tolist(), self.link.link(bounds).tolist(), strict=True))

    @property
    def edges(self) -> Floats:
        """The finite predictors at which the mean reaches a bound."""
        return np.array([end for end in self._ends.values() if math.isfinite(end)])

    @cached_property
    def infinite_bounds(self) -> dict[float, float]:
        """The responses that are fitted exactly only in a limit, each with the sign of its infinite predictor."""
        return {bound: math.copysign(1, end) for bound, end in self._ends.items() if math.isinf(end)}

    def sides(self, y: Floats) -> Floats:
        """For each row, which way its predictor may go for ever at no cost: 1, -1 or 0."""
        return sum((side * (y == bound) for bound, side in self.infinite_bounds.items()), np.zeros(len(y)))

    def start(self, y: Floats, weights: Floats | None, mean: float) -> Floats:
        """A predictor for each row: that of its own response, moved off any bound."""
        low, high = self.family.bounds
        if math.isfinite(low + high):
            trials = 1 if weights is None else weights
            return self.link.link((trials * y + mean) / (trials + 1))
        return self.link.link(np.where(y > low, y, low + 0.1 * min(mean - low, 1)))
