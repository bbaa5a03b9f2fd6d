"""Tests of terms on several responses at once, from the effects and the residuals' triangle."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import ModelError, require_choice
from ...numerics.arrays import Floats
from ...numerics.linalg import back_solve, norms
from ..model import Model
from ..report.table import Column, Kind, Table, test_columns
from .distributions import f_tail

Figures = tuple[float, float, float, float]
"""A statistic, its approximate F, and the two degrees of freedom of that."""


def _pillai(roots: Floats, p: int, q: int, df: int) -> Figures:
    s, value = min(p, q), float((roots / (1 + roots)).sum())
    above, below = s * max(p, q), s * (df - p + s)
    return value, below / above * value / float((1 / (1 + roots[:s])).sum()), above, below


def _wilks(roots: Floats, p: int, q: int, df: int) -> Figures:
    """Rao's approximation."""
    t = math.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * p + q * q > 5 else 1
    log, below = float(np.log1p(roots).sum()), (df - (p - q + 1) / 2) * t - (p * q - 2) / 2
    return math.exp(-log), math.expm1(log / t) * below / (p * q), p * q, below


def _hotelling(roots: Floats, p: int, q: int, df: int) -> Figures:
    s = min(p, q)
    above, below = s * max(p, q), s * (df - p - 1) + 2
    return float(roots.sum()), float(roots.sum()) / s * below / above, above, below


def _roy(roots: Floats, p: int, q: int, df: int) -> Figures:
    """Its F is an upper bound."""
    above = max(p, q)
    return roots[0], roots[0] * (df - above + q) / above, above, df - above + q


TESTS: dict[str, Callable[[Floats, int, int, int], Figures]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling,
    "Roy": _roy,
}


def multivariate_table(model: Model, hypotheses: Sequence[tuple[str, list[int], range]], kind: int, test: str) -> Table:
    """Each hypothesis is a label, the columns that come first, and those that are tested."""
    require_choice("test", test, TESTS)
    count, one = len(model.layout.response_names), next(iter(model.by_response().values()))
    upper = model.residual_triangle if model.df_residual >= count else np.zeros((count, count))
    if not (abs(upper.diagonal()) > 1e-7 * norms(upper) + 1e-14 * norms(model.effects)).all():
        raise ModelError("the responses' residuals depend on one another, or there are too few rows; drop a response")
    labels, figures = [], []
    for label, first, then in hypotheses:
        if df := one.added(first, then).df:
            gained = _fitted(model, [*first, *then]) - _fitted(model, first)
            roots = np.linalg.svd(back_solve(upper[:count], gained.T, transposed=True), compute_uv=False) ** 2
            labels.append(label)
            figures.append((df, *TESTS[test](roots, count, df, model.df_residual)))
    dfs, values, f, above, below = np.array([*figures, (model.df_residual, *[np.nan] * 4)], np.float64).T
    tests = test_columns(("approx F", "Pr(>F)"), f, f_tail(f, above, below), above)
    columns = {"Df": Column.of(Kind.COUNT, dfs), test: Column.of(Kind.AMOUNT, values), "approx F": tests["approx F"]}
    columns |= {
        "num Df": Column.of(Kind.COUNT, above),
        "den Df": Column.of(Kind.COUNT, below),
        "Pr(>F)": tests["Pr(>F)"],
    }
    heading = "Analysis of Variance Table" if kind == 1 else f"Type {'I' * kind} MANOVA Tests"
    return Table([heading, ""], [*labels, "Residuals"], columns)


def _fitted(model: Model, columns: Sequence[int]) -> Floats:
    """The part of the effects that some columns explain."""
    chosen, rank = model.triangle[:, columns], model.on_columns(sorted(columns))[0] if columns else 0
    basis = np.linalg.svd(chosen / np.maximum(norms(chosen), 1e-300), full_matrices=False)[0][:, :rank]
    return np.asarray(basis @ (basis.T @ model.effects))
