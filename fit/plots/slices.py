"""Which slices of a model `plot_fit` draws: what varies, what is held, and the predictions along them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import ModelError
from ...formula.terms import Variable
from ...grammar.tree import Name, Span
from ...modelframe.data.levels import LevelCensus, codes_among
from ...modelframe.data.values import Factor, Numeric, Value, as_factor, as_strings, picked
from ...numerics.arrays import Floats, Integers
from ..inference.prediction import Interval, predict
from ..inference.reference import data_keys, discrete_columns, kept_column, predictor_names, reference_axes
from ..model import Model
from ..result import Fit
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
    chosen: frozenset[str]
    """The columns that `at` names."""

    @classmethod
    def of(cls, model: Model, observations: Observations, at: Mapping[str, Any]) -> Slices:
        return cls(model, observations, reference_axes(model, at), frozenset(predictor_names(model, list(at))))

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
        return discrete_columns(self.model)

    def split(self, label: str) -> Split:
        """By any column of the data. One that the model does not read divides the points, but not the lines."""
        chunk = self.observations.chunk
        if isinstance(label, str) and label not in self.typical and label in chunk.frame.scope.table:
            column = chunk.column(Variable.of(Name(Span(label, 0, len(label)), label)), label)
            return _split(label, picked(column, self.observations.positions), None)
        name = self.predictor(label)
        column, given = self.column(name), self.typical[name]
        if self.is_factor(name):
            # Numbers that agree to 15 digits are one level.
            rows = {level: row for row, level in enumerate(as_strings(given))}
            return Split(name, picked(given, np.array([*rows.values()])), codes_among(as_factor(column), [*rows]))
        return _split(name, column, given if name in self.chosen else None)

    def held(self, name: str) -> Value:
        """One value for a column that the picture does not vary: its mean, or its most common level."""
        typical = self.typical[name]
        if typical.shape[0] == 1:
            return typical
        if name in self.chosen:
            raise ModelError(f"at gives {name} several values; give one, or draw them all with by={name!r}")
        if typical.shape[0] > MANY_VALUES and isinstance(column := self.column(name), Numeric):
            return _quantiles(column, [0.5])
        split = self.split(name)
        return picked(
            split.values, np.bincount(split.codes[split.codes >= 0], minlength=1).argmax(axis=0, keepdims=True)
        )

    def path(self, name: str, present: Floats) -> Floats:
        """Where to predict along a number, for a group whose own values are `present`."""
        if name in self.chosen and isinstance(given := self.typical[name], Numeric):
            present = given.floats
        if name in self._discrete:  # Between the values that were seen, there may be levels that were not.
            return np.unique(np.quantile(present, np.linspace(0, 1, STEPS), method="nearest"))
        return np.linspace(present.min(), present.max(), STEPS)

    def predictions(self, columns: Mapping[str, Value], interval: Interval, level: float) -> Floats:
        """Columns of model, and lwr and upr if there is an interval. A value with one row is repeated."""
        count = max(value.shape[0] for value in columns.values())
        data = {name: picked(value, np.arange(count) % value.shape[0]) for name, value in columns.items()}
        weights, offset = (None if mean is None else np.full(count, mean) for mean in (self.weight, self.offset))
        found = predict(Fit(self.model), data, interval, level, weights=weights, offset=offset)
        return np.asarray(found, np.float64).reshape(count, -1)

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
