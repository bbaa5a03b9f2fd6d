"""The tables of anova and its relatives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...numerics.arrays import Floats, Mask
from . import numbers
from .page import Grid, Page, Printable

_DIGITS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Table(Printable):
    """A table of tests. It prints as R prints it, shows as HTML in a notebook, and converts to pandas.

    >>> table = wk.anova(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))
    >>> table.to_pandas()["Df"].to_dict()
    {'age': 1.0, 'sex': 1.0, 'Residuals': 21.0}
    """

    heading: Sequence[str]
    rows: Sequence[str | int]
    columns: Mapping[str, Floats]

    def to_pandas(self) -> pd.DataFrame:
        """With R's labels, and NaN where R leaves a blank."""
        return pd.DataFrame(dict(self.columns), pd.Index(self.rows))

    def page(self) -> Page:
        values = {
            name: column if name.endswith("Df") else numbers.zapped(column, _DIGITS)
            for name, column in self.columns.items()
            if not name.startswith(("F", "Pr("))
        }
        texts = [numbers.plain(column, _DIGITS) for column in values.values()]
        numbers.unhide(texts, list(values.values()), _DIGITS)
        texts += [numbers.statistics(column, _DIGITS) for name, column in self.columns.items() if name.startswith("F")]
        # A test that cannot be computed reads NaN, but a row that has no test is blank.
        has_test = abs(self.columns["Df"]) > 0
        has_test[-1] &= self.rows[-1] != "Residuals"
        blanks = [
            np.isnan(column) & (name != "Mean Sq") & ~(has_test & (name not in values))
            for name, column in self.columns.items()
        ]
        return [*self.heading, *tests_page(list(map(str, self.rows)), self.columns, texts, _DIGITS, blanks, "")]


def tests_page(
    rows: Sequence[str],
    columns: Mapping[str, Floats],
    texts: list[list[str]],
    digits: int,
    absent: list[Mask],
    mark: str,
) -> Page:
    """`texts` are for all the columns but the p-values, which if there are any come last."""
    stars = None
    if len(texts) < len(columns):
        p = list(columns.values())[-1]
        texts, stars = [*texts, numbers.p_values(p, digits - 1)], numbers.stars(p)
    cells = [np.where(gaps, mark, column).tolist() for gaps, column in zip(absent, texts, strict=True)]
    if stars is None:
        return [Grid(["", *columns], [rows, *cells], frozenset({0}))]
    return [Grid(["", *columns, ""], [rows, *cells, stars], frozenset({0, len(cells) + 1})), "---", numbers.LEGEND]


@dataclass(frozen=True, eq=False, repr=False)
class PlainTable(Table):
    """A table that R prints as a plain matrix, perhaps with columns of text at its right."""

    notes: Mapping[str, Sequence[str]]

    def to_pandas(self) -> pd.DataFrame:
        return super().to_pandas().assign(**{name: list(column) for name, column in self.notes.items()})

    def page(self) -> Page:
        figures = (np.where(np.isnan(column), "", numbers.plain(column, 7)) for column in self.columns.values())
        cells = [*(column.tolist() for column in figures), *self.notes.values()]
        return [
            *self.heading,
            Grid(["", *self.columns, *self.notes], [list(map(str, self.rows)), *cells], frozenset({0})),
        ]
