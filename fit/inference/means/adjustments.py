"""Adjustments for several comparisons at once: of their p-values, and of their intervals."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from ....numerics.arrays import Floats
from ....numerics.linalg import norms
from ..covariance import Covariance
from ..distributions import f_tail, studentized_range_tail, t_critical, t_tails
from .maximum_t import maximum_t_tail

Adjustment: TypeAlias = Literal["tukey", "dunnett", "sidak", "scheffe", "holm", "bonferroni", "fdr", "none"]
ADJUSTMENTS = get_args(Adjustment)


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One family of estimable functions."""

    method: Adjustment
    covariance: Covariance
    df: Floats

    @property
    def _means(self) -> float:
        """How many have this many pairs."""
        return (1 + math.sqrt(1 + 8 * len(self.df))) / 2

    @cached_property
    def _rank(self) -> int:
        rows = self.covariance.bread
        return int(np.linalg.matrix_rank(rows / np.maximum(norms(rows.T), 1e-300)[:, None], tol=1e-9))

    @property
    def _known_df(self) -> set[float]:
        return set(self.df[~np.isnan(self.df)].tolist())

    def p_values(self, t: Floats) -> Floats:
        p = np.full(len(t), np.nan)
        for df in self._known_df:
            p[self.df == df] = self._tail(df)(abs(t[self.df == df]))
        order, ranks = np.argsort(p), np.arange(1, len(p) + 1)
        if self.method == "holm":
            p[order] = np.maximum.accumulate(p[order] * ranks[::-1])
        elif self.method == "fdr":
            p[order] = np.fmin.accumulate((p[order] * len(p) / ranks)[::-1])[::-1]
        return np.asarray(np.minimum(p, 1))

    def critical_values(self, level: float) -> Floats:
        found = {df: self._critical(level, df) for df in self._known_df}
        return np.array([found.get(df, math.nan) for df in self.df.tolist()])

    def _critical(self, level: float, df: float) -> float:
        from scipy.optimize import brentq

        lowest, tail = t_critical(level, df), self._tail(df)
        if self.method == "none" or len(self.df) < 2 or math.isnan(lowest + tail(np.ones(1))[0]):
            return lowest if self.method == "none" or len(self.df) < 2 else math.nan
        highest = 2 * t_critical(1 - (1 - level) / len(self.df), df) * math.sqrt(len(self.df))
        return float(brentq(lambda t: tail(np.array([t]))[0] - (1 - level), lowest / 2, highest, xtol=1e-10))

    def _tail(self, df: float) -> Callable[[Floats], Floats]:
        """From |t| to the chance that some comparison of the family exceeds it."""
        count = len(self.df)
        match self.method if count > 1 else "none":
            case "tukey":
                return lambda t: studentized_range_tail(math.sqrt(2) * t, self._means, df)
            case "dunnett":
                return maximum_t_tail(self.covariance.matrix(), df)
            case "scheffe":
                return lambda t: f_tail(t * t / self._rank, self._rank, df)
            case "sidak":  # Rounded as in R, to within 1e-16 of the true value.
                return lambda t: 1 - (1 - t_tails(t, df)) ** count
            case "bonferroni":
                return lambda t: count * t_tails(t, df)
        return lambda t: t_tails(t, df)

    def described(self, unit: str) -> str:
        if self.method == "tukey":
            return f"comparing a family of {self._means:.3g} estimates"
        return f"rank {self._rank}" if self.method == "scheffe" else f"{len(self.df)} {unit}"
