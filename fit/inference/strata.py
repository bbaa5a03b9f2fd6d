"""A model with error strata: a table for each stratum, and the covariance that means take from them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import ModelError
from ...formula.formula import Formula
from ...numerics.arrays import Floats
from ..model import Gain, Model
from ..report.page import Page, Printable
from ..report.table import Column, Kind, Table, table_page, test_columns
from .covariance import Covariance
from .distributions import f_test


@dataclass(frozen=True, slots=True, eq=False)
class Stratum:
    label: str
    gains: Sequence[tuple[str, Gain]]
    """What each term that has a part in it adds to those before."""
    residual: Gain
    triangle: Floats
    """It has the inner products of the stratum's part of X, without the intercept."""


@dataclass(frozen=True, eq=False, repr=False)
class StratifiedModel(Printable):
    """What `aov` returns for a formula with `Error()`. It is for `anova`, `emmeans` and `emtrends`.

    >>> data = {"y": [1, 3, 2, 5, 4, 8], "time": list("ababab"), "id": list("ppqqrr")}
    >>> wk.aov("y ~ time + Error(id)", data).strata
    ('id', 'Within')
    """

    formula: Formula
    _strata: Sequence[Stratum]
    _has_top: bool
    """Whether the units of the first stratum hold those of all the others."""
    _ordinary: Callable[[], Model]
    """The least-squares fit without strata."""

    @property
    def strata(self) -> tuple[str, ...]:
        return tuple(stratum.label for stratum in self._strata)

    def anova(self) -> Table:
        """A table for each stratum. Its rows are pairs of a stratum and a term."""
        rows, figures = [], []
        for stratum in self._strata:
            rows += [(stratum.label, label) for label, _ in stratum.gains]
            figures += [(*gain, gain.df, *stratum.residual) for _, gain in stratum.gains]
            if stratum.residual.df:
                rows.append((stratum.label, "Residuals"))
                figures.append((*stratum.residual, 0, *stratum.residual))
        df, squares, tested, df_residual, rss = np.array(figures, np.float64).reshape(-1, 5).T
        columns = {
            "Df": Column.of(Kind.COUNT, df),
            "Sum Sq": Column.of(Kind.AMOUNT, squares),
            "Mean Sq": Column.of(Kind.AMOUNT, squares / df),
        }
        tests = test_columns(("F value", "Pr(>F)"), *f_test(squares, tested, rss, df_residual), tested * df_residual)
        return _StrataTable([], rows, columns | tests)

    def _page(self) -> Page:
        return ["Call:", f"aov(formula = {self.formula})", "", *self.anova()._page()]

    def _pooled(self) -> tuple[Model, Covariance]:
        """If each direction of X lies in one stratum, least squares is best, and takes that stratum's variance."""
        model = self._ordinary()
        shares = [root.T @ root for root in (stratum.triangle @ model.whitener[1:] for stratum in self._strata)]
        if not self._has_top or any(abs(share @ share - share).max() > 1e-7 for share in shares):
            raise ModelError(
                "means need a balanced design, in which each effect lies in one stratum and the first stratum holds "
                "the others; here they call for a mixed model, whose matrices model_matrix(random=True) builds"
            )
        shares[0][0, 0] += 1  # The grand mean varies as the largest units do.
        used = [(share, stratum) for share, stratum in zip(shares, self._strata, strict=True) if share.trace() > 0.5]
        if empty := [stratum.label for _, stratum in used if not stratum.residual.df]:
            raise ModelError(f"the stratum {empty[0]} has no residual degrees of freedom, so means have no error")
        parts = tuple((share * (one.residual.deviance / one.residual.df), one.residual.df) for share, one in used)
        return model, Covariance(
            model.whitener, model.df_residual, np.sum([part for part, _ in parts], axis=0), strata=parts
        )


class _StrataTable(Table):
    def _page(self) -> Page:
        index, page = self.to_pandas().index, []
        for stratum in index.unique(0):
            rows = np.flatnonzero(index.get_level_values(0) == stratum)
            columns = {name: column.picked(rows) for name, column in self._columns.items()}
            page += [f"Error: {stratum}", *table_page(index.get_level_values(1)[rows].tolist(), columns, 4), ""]
        return page[:-1]
