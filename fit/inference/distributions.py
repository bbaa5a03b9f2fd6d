"""Tail areas and critical values. scipy.special is imported late, because a plain fit does not need it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...errors import WilkinsonError
from ...numerics.arrays import Floats

_WIDEST = 24.0  # A range of more standard deviations has a chance below 1e-60.


def t_tails(t: Floats, df: float) -> Floats:
    from scipy.special import stdtr

    return 2 * np.asarray(stdtr(df or math.nan, -abs(t)), dtype=np.float64)


def t_critical(level: float, df: float) -> float:
    from scipy.special import stdtrit

    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise WilkinsonError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return -float(stdtrit(df, (1 - level) / 2)) if df else math.nan


def f_tail(f: ArrayLike, df: ArrayLike, df_residual: ArrayLike) -> Floats:
    """With infinite `df_residual`, it is the tail of chi-squared over its degrees of freedom."""
    from scipy.special import chdtrc, fdtrc

    if np.all(np.isinf(df_residual)):
        return np.asarray(chdtrc(np.asarray(df, np.float64), np.multiply(f, df, dtype=np.float64)))
    return np.asarray(fdtrc(np.asarray(df, np.float64), _positive(df_residual), np.asarray(f, np.float64)))


def f_test(squares: Floats, df: Floats, rss: ArrayLike, df_residual: ArrayLike) -> tuple[Floats, Floats]:
    """F and its p-value; NaN where there is nothing to test, or nothing to test against."""
    with np.errstate(all="ignore"):
        f = np.where(df != 0, squares / df, np.nan) / (np.asarray(rss) / _positive(df_residual))
    f = np.where(f < 0, np.nan, f)
    return f, f_tail(f, abs(df), df_residual)


def _positive(df: ArrayLike) -> Floats:
    return np.where(np.greater(df, 0), df, np.nan)


def studentized_range_tail(q: Floats, means: float, df: float) -> Floats:
    """P(the range of `means` normals, over an estimate s of their deviation, exceeds q)."""
    if df < 2:
        return np.full(q.shape, np.nan)
    log_tail, (variances, chances) = _log_range_tail(means), _variance_rule(df)
    tails = np.array([np.exp(log_tail(np.minimum(one * np.sqrt(variances), _WIDEST))) @ chances for one in q])
    # Whatever mass the rule misses lies near s = 0, where any range is too large.
    missed = 1 - chances.sum()
    return np.asarray(np.clip(tails + (missed if abs(missed) > 1e-7 else 0), 0, 1))


@lru_cache(maxsize=8)
def _log_range_tail(means: float) -> Callable[[Floats], Floats]:
    """The largest is at z, and some other lies more than the width below. On such a bell the trapezoid rule excels."""
    from scipy.interpolate import CubicSpline
    from scipy.special import log_ndtr

    widths, z = np.linspace(0, _WIDEST, 1201), np.linspace(-9, 21, 301)
    below = log_ndtr(z)
    with np.errstate(divide="ignore"):
        all_near = (means - 1) * np.log1p(-np.exp(log_ndtr(z - widths[:, None]) - below))
    density = means * np.exp((means - 1) * below - z * z / 2) / math.sqrt(2 * math.pi)
    return CubicSpline(widths, np.log(-np.expm1(all_near) @ density * (z[1] - z[0])))


def _variance_rule(df: float) -> tuple[Floats, Floats]:
    """Values of s squared, and their probabilities: 16 Gauss points on each panel (Copenhaver and Holland, 1988).

    R follows this rule, so our p-values are R's. Below 5 df its unit panels are coarse, and both may
    be off by up to 4e-4.
    """
    if math.isinf(df):
        return np.ones(1), np.ones(1)
    width, reach = min(1, 10 / math.sqrt(df)), 80 / df + 14 / math.sqrt(df)
    points, weights = np.polynomial.legendre.leggauss(16)
    starts = np.arange(max(0, 1 - reach), 1 + reach, width)
    variances, half = np.add.outer(starts, width * (points + 1) / 2).ravel(), df / 2
    log_density = half * math.log(half) - math.lgamma(half) + (half - 1) * np.log(variances) - half * variances
    return variances, np.exp(log_density) * np.tile(weights, len(starts)) * width / 2
