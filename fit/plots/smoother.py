"""Cleveland's robust local linear smoother, with the span and the passes of R's lowess.

It works on sums over the rows that share an x. With many rows they share a narrow bin instead, so a pass costs two
`bincount`s however many there are.
"""

from __future__ import annotations

import numpy as np

from ...numerics.arrays import Floats, Integers
from .thinning import bins_of, spread_of

SPAN = 2 / 3
ROBUST_PASSES = 3
BINS = 400
_ENOUGH_FOR_A_MEDIAN = 50_000


def lowess(x: Floats, y: Floats, is_robust: bool = True) -> tuple[Floats, Floats]:
    """The curve's corners, from left to right. A robust one would miss the mean of a GLM's skewed residuals."""
    unit = spread_of(x)
    codes, counts, centres = _grouped(x)
    gaps = (centres - centres[:, None]) / unit
    kernel = _kernel(abs(gaps), counts)
    means = np.bincount(codes, y) / counts
    curve = _local_lines(gaps, kernel * counts, means, means)
    for _ in range(ROBUST_PASSES * is_robust):
        if (trust := _trust(y - curve.take(codes))) is None:
            break
        totals = np.bincount(codes, trust)
        means = np.bincount(codes, trust * y) / np.where(totals > 0, totals, 1)
        curve = _local_lines(gaps, kernel * totals, means, curve)
    return centres, curve


def _grouped(x: Floats) -> tuple[Integers, Integers, Floats]:
    """Each row's group, and each group's size and mean x."""
    if len(x) <= BINS:
        centres, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
        return codes, counts, centres
    bins = bins_of(x, BINS)
    counts = np.bincount(bins)
    used = counts > 0
    return (np.cumsum(used) - 1).take(bins), counts[used], np.bincount(bins, x)[used] / counts[used]


def _kernel(distances: Floats, counts: Integers) -> Floats:
    """Tricube weights. Each row of them reaches as far as it takes to cover the span."""
    order = np.argsort(distances, axis=1)
    is_covered = np.cumsum(counts[order], axis=1) >= max(1, int(SPAN * counts.sum() + 1e-7))
    reach = np.where(is_covered, np.take_along_axis(distances, order, axis=1), np.inf).min(axis=1, keepdims=True)
    shares = np.divide(distances, reach, out=np.sign(distances), where=distances < reach)
    weights: Floats = (1 - shares**3) ** 3
    return weights


def _local_lines(gaps: Floats, weights: Floats, means: Floats, otherwise: Floats) -> Floats:
    """For each row of weights, the height at gap 0 of the line that they fit to the means."""
    totals = weights.sum(axis=1)
    weights = weights / np.where(totals > 0, totals, 1)[:, None]
    centres = (weights * gaps).sum(axis=1)
    deviations = gaps - centres[:, None]
    variances = (weights * deviations**2).sum(axis=1)
    # Neighbours that are bunched together say nothing about a slope.
    slopes = (weights * deviations) @ means / np.where(variances > 1e-6, variances, np.inf)
    return np.where(totals > 0, weights @ means - slopes * centres, otherwise)


def _trust(residuals: Floats) -> Floats | None:
    """Bisquare weights, which are zero beyond six median residuals; None if most rows are on the curve already."""
    sizes = np.abs(residuals, out=residuals)
    sample = sizes[:: 1 + len(sizes) // _ENOUGH_FOR_A_MEDIAN]
    if (limit := 6 * np.median(sample)) <= 1e-7 * sample.mean():
        return None
    trust: Floats = np.square(1 - np.square(np.minimum(sizes, limit) / limit))
    return trust
