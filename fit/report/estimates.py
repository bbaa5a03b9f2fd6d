"""Tables of estimates, as R's emmeans package prints them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from ...numerics.arrays import Floats
from . import numbers
from .page import Grid, Page, Printable


@dataclass(frozen=True, eq=False, repr=False)
class EstimateTable(Printable):
    """Estimates with their standard errors, as `emmeans` and its `pairs` give them.

    >>> wk.emmeans(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")), "sex").pairs()
     contrast estimate   SE df t.ratio p.value
     F - M        -163 72.8 21  -2.239  0.0361
    """

    labels: Mapping[str, Sequence[str] | Sequence[float]]
    by: Sequence[str]
    """The labels that divide the table into groups."""
    columns: Mapping[str, Floats]
    """The estimate and its standard error come first."""
    notes: Sequence[str]

    def to_pandas(self) -> pd.DataFrame:
        """A column for each label, then R's columns."""
        return pd.concat([pd.DataFrame(dict(self.labels)), pd.DataFrame(dict(self.columns))], axis=1)

    def spelled(self, name: str, digits: int = 15) -> list[str]:
        return [one if isinstance(one, str) else numbers.plain(np.array([one]), digits)[0] for one in self.labels[name]]

    def _page(self) -> Page:
        digits = self._digits()
        shown = [name for name in self.labels if name not in self.by]
        texts = [*(self._label_column(name, digits) for name in shown), *self._number_columns(digits)]
        left = frozenset(at + 1 for at, name in enumerate(shown) if isinstance(self.labels[name][0], str))
        grid = Grid(["", *shown, *self.columns], [[""] * len(texts[0]), *texts], left)
        titles = [[f"{name} = {text}" for text in self._label_column(name, digits)] for name in self.by]
        page: list[str | Grid] = []
        for title, rows in groupby(range(len(texts[0])), key=lambda row: ", ".join(part[row] for part in titles)):
            page += [*[f"{title}:"] * bool(title), grid.part(list(rows)), ""]
        return [*page, *self.notes] if self.notes else page[:-1]

    def _digits(self) -> int:
        """Enough to tell each estimate from the ends of its interval."""
        estimates, errors = list(self.columns.values())[:2]
        with np.errstate(all="ignore"):
            needed = np.rint(1.51 + np.log10((abs(estimates) + 2 * errors) / (4 * errors)))
        return int(min(needed[np.isfinite(needed)].max(initial=3), 15)) if np.isfinite(needed).any() else 7

    def _label_column(self, name: str, digits: int) -> list[str]:
        values = self.labels[name]
        return self.spelled(name) if isinstance(values[0], str) else numbers.plain(np.array(values, float), digits)

    def _number_columns(self, digits: int) -> list[list[str]]:
        columns = []
        for at, (name, values) in enumerate(self.columns.items()):
            match name:
                case "p.value":
                    texts = ["<0.0001" if value < 0.0001 else f"{value:.4f}" for value in values]
                case "t.ratio":
                    texts = [f"{value:.3f}" for value in numbers.to_decimals(values, 3) + 0.0]
                case "SE":
                    texts = numbers.plain(np.array([float(f"{value:.3g}") for value in values]), digits)
                case _:
                    texts = numbers.plain(values, digits)
            absent = "NA" if at else "nonEst"
            columns.append([absent if np.isnan(value) else text for value, text in zip(values, texts, strict=True)])
        return columns
