"""Tables of estimates, as R's emmeans package prints them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from ...numerics.arrays import Floats
from . import numbers
from .markup import Tabular
from .page import Grid, Page


@dataclass(frozen=True, eq=False, repr=False)
class EstimateTable(Tabular):
    """Estimates with their standard errors, as `emmeans` and its `pairs` give them.

    >>> wk.emmeans(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")), "sex").pairs()
     contrast estimate   SE df t.ratio p.value
     F - M        -163 72.8 21  -2.239  0.0361
    """

    _labels: Mapping[str, Sequence[str] | Sequence[float]]
    _by: Sequence[str]
    """The labels that divide the table into groups."""
    _columns: Mapping[str, Floats]
    """The estimate and its standard error come first."""
    _notes: Sequence[str]
    _warnings: Sequence[str]
    """Printed first."""

    def to_pandas(self) -> pd.DataFrame:
        """A column for each label, then R's columns."""
        return pd.concat([pd.DataFrame(dict(self._labels)), pd.DataFrame(dict(self._columns))], axis=1)

    def _spelled(self, name: str, digits: int = 15) -> list[str]:
        return [
            one if isinstance(one, str) else numbers.plain(np.array([one]), digits)[0] for one in self._labels[name]
        ]

    def _page(self) -> Page:
        digits = self._digits()
        shown = [name for name in self._labels if name not in self._by]
        texts = [*(self._label_column(name, digits) for name in shown), *self._number_columns(digits)]
        left = frozenset(at + 1 for at, name in enumerate(shown) if isinstance(self._labels[name][0], str))
        grid = Grid(["", *shown, *self._columns], [[""] * len(texts[0]), *texts], left)
        titles = [[f"{name} = {text}" for text in self._label_column(name, digits)] for name in self._by]
        page: list[str | Grid] = []
        for title, rows in groupby(range(len(texts[0])), key=lambda row: ", ".join(part[row] for part in titles)):
            page += [*[f"{title}:"] * bool(title), grid.part(list(rows)), ""]
        return [*self._warnings, *page, *self._notes] if self._notes else [*self._warnings, *page[:-1]]

    def _sheet(self) -> Page:
        names, digits = [*self._by, *(name for name in self._labels if name not in self._by)], self._digits()
        texts = [*(self._label_column(name, digits) for name in names), *self._number_columns(digits, True)]
        return [Grid([*names, *self._columns], texts, frozenset(range(len(names)))), *self._warnings, *self._notes]

    def _digits(self) -> int:
        """Enough to tell each estimate from the ends of its interval."""
        estimates, errors = list(self._columns.values())[:2]
        with np.errstate(all="ignore"):
            needed = np.rint(1.51 + np.log10((abs(estimates) + 2 * errors) / (4 * errors)))
        return int(min(needed[np.isfinite(needed)].max(initial=3), 15)) if np.isfinite(needed).any() else 7

    def _label_column(self, name: str, digits: int) -> list[str]:
        values = self._labels[name]
        return self._spelled(name) if isinstance(values[0], str) else numbers.plain(np.array(values, float), digits)

    def _number_columns(self, digits: int, keeps_small: bool = False) -> list[list[str]]:
        columns = []
        for at, (name, values) in enumerate(self._columns.items()):
            if not at:  # So far below its standard error, an estimate is rounding.
                values = np.where(abs(values) < 1e-9 * self._columns["SE"], 0, values)
            match name:
                case "p.value":
                    small = numbers.p_values(values, 2) if keeps_small else ["<0.0001"] * len(values)
                    texts = [text if p < 0.0001 else f"{p:.4f}" for p, text in zip(values, small, strict=True)]
                case "df" if (np.floor(values) < values).any():
                    texts = numbers.plain(numbers.to_decimals(values, 2), 7)
                case "t.ratio" | "z.ratio":
                    texts = [f"{value:.3f}" for value in numbers.to_decimals(values, 3) + 0.0]
                case "SE":
                    texts = numbers.plain(np.array([float(f"{value:.3g}") for value in values]), digits)
                case _:
                    texts = numbers.plain(values, digits)
            absent = "NA" if at else "nonEst"
            columns.append([absent if np.isnan(value) else text for value, text in zip(values, texts, strict=True)])
        return columns
