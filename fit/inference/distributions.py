"""Tail areas and critical values. scipy.special is imported late, because a plain fit does not need it."""

from __future__ import annotations

import math
import numbers

import numpy as np
from numpy.typing import ArrayLike

from ...errors import WilkinsonError
from ...modelframe.arrays import Floats


def t_tails(t: Floats, df: int) -> Floats:
    from scipy.special import stdtr

    return 2 * np.asarray(stdtr(df or math.nan, -abs(t)), dtype=np.float64)


def t_critical(level: float, df: int) -> float:
    from scipy.special import stdtrit

    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise WilkinsonError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return -float(stdtrit(df, (1 - level) / 2)) if df else math.nan


def f_tail(f: ArrayLike, df: ArrayLike, df_residual: int) -> Floats:
    from scipy.special import fdtrc

    return np.asarray(fdtrc(np.asarray(df, np.float64), df_residual or math.nan, np.asarray(f, np.float64)))


def f_test(squares: Floats, df: Floats, rss: float, df_residual: int) -> tuple[Floats, Floats]:
    """F and its p-value; NaN where there is nothing to test, or nothing to test against."""
    with np.errstate(all="ignore"):
        f = np.where(df != 0, squares / df, np.nan) / (rss / (df_residual or math.nan))
    f = np.where(f < 0, np.nan, f)
    return f, f_tail(f, abs(df), df_residual)


def studentized_range_tail(q: Floats, means: int, df: int) -> Floats:
    """P(range of `means` normals / s > q). Both integrals are over smooth bells, where the trapezoid rule excels."""
    from scipy.interpolate import CubicSpline
    from scipy.special import log_ndtr

    if not df:
        return np.full(q.shape, np.nan)
    # The range's own tail, tabulated: the largest is at z, and some other lies more than the width below it.
    widths, z = np.linspace(0, 24, 1201), np.linspace(-9, 21, 301)
    below = log_ndtr(z)
    with np.errstate(divide="ignore"):
        all_near = (means - 1) * np.log1p(-np.exp(log_ndtr(z - widths[:, None]) - below))
    density = means * np.exp((means - 1) * below - z * z / 2) / math.sqrt(2 * math.pi)
    log_tail = CubicSpline(widths, np.log(-np.expm1(all_near) @ density * (z[1] - z[0])))
    log_s = np.linspace(-(40 / df + 10 / math.sqrt(df)), min(2.5, 8 / math.sqrt(df)), 1001)
    chances = np.exp(df * (log_s - np.expm1(2 * log_s) / 2))
    tails = [np.exp(log_tail(np.minimum(one * np.exp(log_s), widths[-1]))) @ chances for one in q]
    return np.minimum(np.array(tails) / chances.sum(), 1)
