"""The largest of several correlated t statistics, for Dunnett's test. No value depends on the run.

Comparisons of independent groups with one control have correlations a_i a_j. Given the control's own error they are
then independent, which leaves an integral in two dimensions (Dunnett, 1955). Other correlations are integrated over a
fixed set of directions, with the radius done exactly, to about four digits.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ....numerics.arrays import Floats
from ..distributions import f_tail, t_tails

_DIRECTIONS = 2**17
_BINS = 4096


def maximum_t_tail(covariance: Floats, df: float) -> Callable[[Floats], Floats]:
    """From |t| to the chance that the largest exceeds it."""
    if not (df > 0 and (covariance.diagonal() > 0).all()):
        return lambda t: np.full(len(t), np.nan)
    correlation = covariance / np.outer(*[np.sqrt(covariance.diagonal())] * 2)
    loadings = _loadings(correlation)
    tail = _by_directions(correlation, df) if loadings is None else _by_quadrature(loadings, df)
    return lambda t: np.clip(
        [tail(one) for one in t], single := t_tails(t, df), np.minimum(len(covariance) * single, 1)
    )


def _loadings(correlation: Floats) -> Floats | None:
    """The a_i, if there are such. Their signs do not matter to a two-sided test."""
    count, apart = len(correlation), correlation - np.eye(len(correlation))
    if count == 2 or abs(apart).max() < 1e-12:
        loadings = np.full(count, math.sqrt(abs(apart[0, 1])))
        return loadings if loadings[0] < 0.99 else None
    at = np.arange(count)
    with np.errstate(all="ignore"):
        loadings = np.sqrt(apart[at, at - 1] * apart[at, at - 2] / apart[at - 1, at - 2])
    signed = loadings * np.sign(correlation[0])
    fits = np.allclose(np.outer(signed, signed) - np.diag(loadings**2), apart, rtol=0, atol=1e-10)
    return loadings if fits and loadings.max() < 0.99 else None


def _by_quadrature(loadings: Floats, df: float) -> Callable[[float], float]:
    """Both integrands are smooth bells, on which the trapezoid rule excels."""
    from scipy.special import ndtr

    loadings, repeats = np.unique(loadings.round(12), return_counts=True)
    z, spreads = np.linspace(-12, 12, 321), np.sqrt(1 - loadings**2)
    scales, chances = np.ones(1), np.ones(1)
    if math.isfinite(df):
        logs = np.linspace(-40 / df - 7 / math.sqrt(df), min(3, 7 / math.sqrt(df)), 400 if df < 10 else 120)
        scales, chances = np.exp(logs), np.exp(df * (logs - np.expm1(2 * logs) / 2))
    density = np.exp(-z * z / 2)

    def tail(t: float) -> float:
        bounds, inside = t * scales[:, None], 0.0
        for loading, spread, repeat in zip(loadings, spreads, repeats, strict=True):
            outside = ndtr((loading * z - bounds) / spread) + ndtr((-loading * z - bounds) / spread)
            inside = inside + repeat * np.log1p(-np.minimum(outside, 1 - 1e-16))
        return float(chances @ -np.expm1(inside) @ density / (chances.sum() * density.sum()))

    return tail


def _by_directions(correlation: Floats, df: float) -> Callable[[float], float]:
    """Along a direction u, the largest exceeds t once the radius passes t / max|L u|, whose square is an F."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(abs(values)))[:, values > 1e-10][:, ::-1]
    rank, points, reaches = root.shape[1], qmc.Sobol(root.shape[1], bits=52, seed=0), []
    for _ in range(16):
        directions = ndtri(points.random(_DIRECTIONS // 16))
        reaches.append(abs(directions @ root.T).max(axis=1) / np.linalg.norm(directions, axis=1))
    groups = np.sort(np.concatenate(reaches)).reshape(_BINS, -1).mean(axis=1)
    return lambda t: float(f_tail((t / groups) ** 2 / rank, rank, df).mean())
