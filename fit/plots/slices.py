"""Which slices of a model `plot_fit` draws: what varies, what is held, and the predictions along them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...errors import ModelError
from ...formula.terms import Variable
from ...grammar.tree import Name, Span
from ...modelframe.data.levels import LevelCensus, codes_among
from ...modelframe.data.values import Factor, Numeric, Value, as_factor, as_strings, as_vector, picked
from ...modelframe.frame.frame import new_frame
from ...modelframe.frame.options import Options
from ...numerics.arrays import Floats, Integers
from ..inference.covariance import Covariance
from ..inference.distributions import t_critical
from ..inference.means.axes import GridAxes
from ..inference.means.functions import Functions
from ..inference.means.grid import ReferenceGrid
from ..inference.means.typical import (
    chosen_values,
    data_keys,
    discrete_columns,
    kept_column,
    predictor_names,
    reference_values,
)
from ..inference.prediction import Interval
from ..links import Link, interval_of_means
from ..model import Model
from .observations import Observations

FEW_VALUES = 6
"""A number with no more values than this is shown at each."""
MANY_VALUES = 24
"""A number with more values than this is not shown as a factor, even if the formula cuts it into one."""
STEPS = 200


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    """The observations divided by a column: into colours, panels, or places along the x axis."""

    name: str
    values: Value
    """A row for each group."""
    codes: Integers
    """Each observation's group, or -1."""
    is_rough: bool = False
    """Whether observations only lie near their group's value."""

    @property
    def labels(self) -> list[str]:
        return _spelled(self.values)


@dataclass(frozen=True, eq=False)
class Slices:
    model: Model
    observations: Observations
    typical: Mapping[str, Value]
    """For each column that the model reads, the values in `at`, or else its levels or its mean."""
    chosen: Mapping[str, Value]
    """`at`, by column."""
    link: Link
    """What is undone before drawing."""

    @classmethod
    def of(cls, observations: Observations, at: Mapping[str, Any] | None, link: Link) -> Slices:
        given, keys = chosen_values(model := observations.model, at), data_keys(model)
        found = reference_values(model, keys.keys() - given.keys(), with_cut=True) | given
        return cls(model, observations, {name: found[name] for name in keys}, given, link)

    def predictor(self, label: str) -> str:
        if not isinstance(label, str):
            raise ModelError(f"a plot needs the name of one column, not {label!r}")
        [name] = predictor_names(self.model, label)
        if len(self.typical[name].shape) > 1:
            raise ModelError(f"{name} is a matrix, so it has no single axis to be drawn along")
        return name

    def column(self, name: str) -> Value:
        """Its value in each observation."""
        chunk, model = self.observations.chunk, self.model
        return picked(kept_column(chunk, model, data_keys(model)[name]), self.observations.weighty)

    def is_factor(self, name: str) -> bool:
        column = self.column(name)
        return not isinstance(column, Numeric) or (
            name in self._discrete and _distinct(column, MANY_VALUES) is not None
        )

    @cached_property
    def _discrete(self) -> set[str]:
        return discrete_columns(self.model, with_cut=True)

    def split(self, label: str) -> Split:
        """By any column of the data. One that the model does not read divides the points, but not the lines."""
        chunk = self.observations.chunk
        if isinstance(label, str) and label not in self.typical and label in chunk.scope().table:
            column = chunk.column(Variable.of(Name(Span(label, 0, len(label)), label)), label)
            return _split(label, picked(column, self.observations.positions), None)
        name = self.predictor(label)
        column, given = self.column(name), self.typical[name]
        if self.is_factor(name):
            # Numbers that agree to 15 digits are one level.
            rows = {level: row for row, level in enumerate(as_strings(given))}
            return Split(name, picked(given, np.array([*rows.values()])), codes_among(as_factor(column), [*rows]))
        return _split(name, column, given if name in self.chosen else None)

    def axes(self, varied: Collection[str]) -> GridAxes:
        """Those of `emmeans`: what the picture does not vary is held at its mean, or averaged over."""
        for name in self.chosen.keys() - set(varied):
            if self.chosen[name].shape[0] > 1:
                raise ModelError(f"at gives {name} several values; give one, or draw them all with by={name!r}")
        return GridAxes.of(
            self.model, {**self.chosen, **{name: self.typical[name] for name in varied if name in self.typical}}
        )

    def path(self, name: str, present: Floats) -> Floats:
        """Where to predict along a number, for a group whose own values are `present`."""
        if name in self.chosen and isinstance(given := self.typical[name], Numeric):
            present = given.floats
        if name in self._discrete:  # Between the values that were seen, there may be levels that were not.
            return np.unique(np.quantile(present, np.linspace(0, 1, STEPS), method="nearest"))
        return np.linspace(present.min(), present.max(), STEPS)

    def means(self, axes: GridAxes, columns: Mapping[str, Value]) -> Functions:
        """Along the one column that has several rows."""
        grid = ReferenceGrid.of(replace(axes, values={**axes.values, **columns}))
        rows, offsets = grid.averages(list(columns))
        return Functions(self.model, Covariance.of(self.model), rows, offsets + self.offset_at(axes, columns))

    def band(self, means: Functions, interval: Interval, level: float, weights: Floats | float) -> Floats:
        """A row of lower ends and a row of upper ends."""
        noise = self.model.scale / np.sqrt(weights) if interval == "prediction" else 0
        centres, margins = means.estimates, t_critical(level, self.model.df_reference) * np.hypot(means.errors, noise)
        with np.errstate(all="ignore"):
            return interval_of_means(self.link, centres, centres - margins, centres + margins)

    def weights_at(self, axes: GridAxes, columns: Mapping[str, Value]) -> Floats | float:
        if self.weight is not None or not isinstance(self.model.weighting, Variable):
            return self.weight or 1.0
        return self._evaluated(self.model.weighting, axes, columns)

    def offset_at(self, axes: GridAxes, columns: Mapping[str, Value]) -> Floats | float:
        """Of the `offset=` option."""
        offset = self.model.layout.offset
        return self._evaluated(offset, axes, columns) if isinstance(offset, Variable) else self.offset or 0.0

    def _evaluated(self, variable: Variable, axes: GridAxes, columns: Mapping[str, Value]) -> Floats:
        """Its mean over the grid of the columns that it reads, for each row along `columns`."""
        values = {**self.typical, **axes.values, **columns}
        names = list(dict.fromkeys([*columns, *self.model.learned.required_columns([variable])]))
        codes, _ = ReferenceGrid(replace(axes, values=values), {}).points(names)
        data, count = (
            {name: picked(values[name], at) for name, at in codes.items()},
            max(one.shape[0] for one in columns.values()),
        )
        found = as_vector(new_frame(self.model.learned, data, [variable], (), Options()).values[variable])
        return np.asarray(found.reshape(-1, count).mean(axis=0))

    def responses(self) -> Floats:
        """Of the observations, on the scale of the picture."""
        y, link = self.observations.among_kept(self.observations.fitted.responses()), self.model.link
        with np.errstate(all="ignore"):
            return y if self.link is link else self.link.inverse(link.link(y))

    def adjusted(self, axes: GridAxes, varied: Collection[str]) -> Floats:
        """Each observation's residual, added to the line at its own values of the columns that the picture varies."""
        names = [name for name in varied if name in self.typical]
        columns, heights = [self.column(name) for name in names], np.empty(len(self.observations.positions))
        keys = [column.floats if isinstance(column, Numeric) else as_factor(column).codes for column in columns[1:]]
        for rows in pd.Series(heights).groupby(keys or np.zeros(len(heights)), dropna=False).indices.values():
            values = [picked(column, np.asarray(rows)[: 1 if at else None]) for at, column in enumerate(columns)]
            grid = ReferenceGrid(replace(axes, values={**axes.values, **dict(zip(names, values, strict=True))}), {})
            means, offsets = grid.averages(names)
            heights[rows] = (
                means @ self.model.coefficients[:, 0]
                + offsets
                + self.offset_at(axes, dict(zip(names, values, strict=True)))
            )
        with np.errstate(all="ignore"):
            return self.link.inverse(
                heights + self.observations.among_kept(self.observations.fitted.working_residuals[:, 0])
            )

    @cached_property
    def weight(self) -> float | None:
        """For prediction intervals: the mean weight, unless the weights follow from the predictors, as 1/x does."""
        weighting, weights = self.model.weighting, self.observations.weights
        if isinstance(weighting, Variable) and {*self.model.learned.required_columns([weighting])} <= {*self.typical}:
            return None
        return None if weights is None else float(weights.mean())

    @cached_property
    def offset(self) -> float | None:
        """The mean of an offset that was an array. Any other follows from the columns."""
        given = self.observations.chunk.frame.options.get("offset")
        if self.model.layout.offset is not True or not isinstance(given, Numeric):
            return None
        return float(self.observations.among_all(given.floats).mean())


def described(name: str, value: Value) -> str:
    if value.shape[0] > 1:
        return f"the mean over {name}"
    return f"{name} at its column means" if len(value.shape) > 1 else f"{name} = {_spelled(value)[0]}"


def _split(name: str, column: Value, given: Value | None) -> Split:
    if not isinstance(column, Numeric):
        levels = LevelCensus.of(factor := as_factor(column)).in_use()
        return Split(name, Factor(np.arange(len(levels)), levels), codes_among(factor, levels))
    if len(column.shape) > 1 or column.missing.all():
        raise ModelError(f"{name} cannot divide the rows into groups: it is a matrix, or has no values")
    values = given if isinstance(given, Numeric) else _distinct(column, FEW_VALUES)
    values = values or _quantiles(column, [0.25, 0.5, 0.75])
    ordered, numbers = np.unique(values.floats), column.floats
    codes = np.searchsorted((ordered[1:] + ordered[:-1]) / 2, numbers)
    is_rough = bool((abs(ordered[codes] - numbers) > 0).any())
    return Split(name, Numeric(ordered, unit=column.unit), np.where(column.missing, -1, codes), is_rough)


def _distinct(column: Numeric, most: int) -> Numeric | None:
    """Its values, unless there are too many."""
    values = np.unique(column.floats[~column.missing])
    return Numeric(values, unit=column.unit) if len(values) <= most else None


def _quantiles(column: Numeric, shares: list[float]) -> Numeric:
    """Values that occur, so that the model is sure to know them."""
    return Numeric(np.nanquantile(column.floats, shares, method="nearest"), unit=column.unit)


def _spelled(value: Value) -> list[str]:
    """Numbers to four digits, or as many more as it takes to tell them apart. Whole parts are never rounded."""
    if not isinstance(value, Numeric) or value.stored.dtype.kind != "f":
        return as_strings(value)
    if value.unit in ("date", "datetime"):
        return as_strings(Numeric(value.floats.round(), unit=value.unit))
    numbers = value.floats.tolist()
    for digits in range(4, 18):
        texts = [f"{n:.0f}" if 10**digits <= abs(n) < 1e17 else f"{n:.{digits}g}" for n in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts
