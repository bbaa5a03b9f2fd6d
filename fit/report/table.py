"""Tables whose columns say what they hold, and so how R would print them."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...numerics.arrays import AnyArray, Floats, Mask
from . import numbers
from .markup import Tabular
from .page import Grid, Page


class Kind(enum.Enum):
    COUNT = enum.auto()
    AMOUNT = enum.auto()
    """Rounded to the decimals that its largest entry needs, as sums of squares are."""
    ESTIMATE = enum.auto()
    """All of a table's share one format, as estimates and their standard errors do."""
    STATISTIC = enum.auto()
    P_VALUE = enum.auto()
    """It brings stars, and their legend."""
    NUMBER = enum.auto()
    """To seven digits, as in a plain matrix."""
    TEXT = enum.auto()


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    values: AnyArray
    kind: Kind
    is_absent: Mask
    """Where the table has no entry. A figure that could not be computed is not absent, and reads NaN."""

    @classmethod
    def of(cls, kind: Kind, values: ArrayLike, expected: Mask | bool = False) -> Column:
        """A NaN is absent, unless a figure was `expected` there."""
        if kind is Kind.TEXT:
            return cls(texts := np.array(values, object), kind, np.zeros(len(texts), bool))
        return cls(floats := np.asarray(values, np.float64), kind, np.isnan(floats) & ~np.asarray(expected))

    def picked(self, rows: AnyArray) -> Column:
        return Column(self.values[rows], self.kind, self.is_absent[rows])


Columns: TypeAlias = Mapping[str, Column]


def test_columns(names: tuple[str, str], statistics: Floats, p: Floats, df: AnyArray) -> dict[str, Column]:
    """A row has a test if it has degrees of freedom."""
    has_test = abs(df) > 0
    return {names[0]: Column.of(Kind.STATISTIC, statistics, has_test), names[1]: Column.of(Kind.P_VALUE, p, has_test)}


@dataclass(frozen=True, eq=False, repr=False)
class Table(Tabular):
    """A table of tests. It prints as R prints it, shows as HTML in a notebook, and converts to pandas.

    >>> table = wk.anova(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))
    >>> table.to_pandas()["Df"].to_dict()
    {'age': 1.0, 'sex': 1.0, 'Residuals': 21.0}
    """

    _heading: Sequence[str]
    _rows: Sequence[Hashable]
    _columns: Columns
    _notes: Sequence[str] = ()

    def to_pandas(self) -> pd.DataFrame:
        """With R's labels, and NaN where R leaves a blank."""
        columns = {
            name: one.values.tolist() if one.kind is Kind.TEXT else one.values for name, one in self._columns.items()
        }
        return pd.DataFrame(columns, pd.Index(list(self._rows)))

    def _page(self) -> Page:
        return [*self._heading, *table_page(list(map(str, self._rows)), self._columns, digits=5), *self._notes]


def table_page(rows: Sequence[str], columns: Columns, digits: int, absent: str = "") -> Page:
    texts = _texts(columns, digits)
    cells = [np.where(column.is_absent, absent, texts[name]).tolist() for name, column in columns.items()]
    stars = next((numbers.stars(column.values) for column in columns.values() if column.kind is Kind.P_VALUE), None)
    if stars is None:
        return [Grid(["", *columns], [rows, *cells], frozenset({0}))]
    return [Grid(["", *columns, ""], [rows, *cells, stars], frozenset({0, len(cells) + 1})), "---", numbers.LEGEND]


def _texts(columns: Columns, digits: int) -> dict[str, list[str]]:
    figures = {
        name: numbers.zapped(column.values, digits) if column.kind is Kind.AMOUNT else column.values
        for name, column in columns.items()
        if column.kind in (Kind.COUNT, Kind.AMOUNT, Kind.ESTIMATE)
    }
    texts = {name: numbers.plain(values, digits) for name, values in figures.items()}
    if shared := [name for name, column in columns.items() if column.kind is Kind.ESTIMATE]:
        together = numbers.estimates(np.array([figures[name] for name in shared]), digits)
        texts |= zip(shared, np.reshape(together, (len(shared), -1)).tolist(), strict=True)
    numbers.unhide(list(texts.values()), list(figures.values()), digits)
    return texts | {name: _own_texts(column, digits) for name, column in columns.items() if name not in texts}


def _own_texts(column: Column, digits: int) -> list[str]:
    match column.kind:
        case Kind.STATISTIC:
            return numbers.statistics(column.values, digits)
        case Kind.P_VALUE:
            return numbers.p_values(column.values, digits - 1)
        case Kind.NUMBER:
            return numbers.plain(column.values, 7)
    return list(column.values)
