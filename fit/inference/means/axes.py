"""The axes of a reference grid: the data columns behind a fit, and the factors that its formula computes.

A factor such as cut(x, 3) or age > 25 has an axis of its own, just as if it had been stored. Averaging over the values
of x would weight its levels unequally, and holding x at its mean would show only one of them.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ....errors import ModelError, listing
from ....formula.terms import Variable
from ....modelframe.data.levels import codes_among
from ....modelframe.data.values import Factor, Value, as_factor, as_strings, as_vector, picked
from ....modelframe.design.predictors import CodedFactor, find_variable
from ....numerics.arrays import Floats
from ...model import Model
from ...rows import Chunk
from .typical import data_keys, discrete_columns, is_relabelling, kept_column, predictor_names, reference_values


@dataclass(frozen=True, eq=False)
class GridAxes:
    model: Model
    values: Mapping[str, Value]
    """A row for each point on each axis."""
    computed: Mapping[Variable, str]
    """The variables that are axes, with their names."""

    @classmethod
    def of(cls, model: Model, given: Mapping[str, Value]) -> GridAxes:
        """`given` are the columns whose values have been chosen."""
        computed = _computed_factors(model, given)
        reads = model.learned.required_columns
        owners = {name: variable for variable in computed for name in reads([variable])}
        typical = reference_values(model, data_keys(model).keys() - given.keys() - owners.keys())
        values: dict[str, Value] = {}
        for name in data_keys(model):
            if name in owners:
                levels = computed[owners[name]].levels
                values[owners[name].label] = Factor(np.arange(len(levels)), levels)
            else:
                values[name] = given.get(name) or typical[name]
        return cls(model, values, {variable: variable.label for variable in computed})

    def size(self, name: str) -> int:
        return self.values[name].shape[0]

    def read_by(self, variables: Iterable[Variable]) -> list[str]:
        reads = self.model.learned.required_columns
        found = ([self.computed[one]] if one in self.computed else reads([one]) for one in variables)
        return list(dict.fromkeys(name for names in found for name in names))

    @property
    def in_formula(self) -> list[str]:
        """All but those that only `offset=` reads."""
        return self.read_by([*self.model.layout.predictors, *self.model.layout.expanded.offsets])

    def named(self, labels: str | Sequence[str]) -> list[str]:
        """A computed factor goes by its own name, or by that of its column."""
        names, reads = [], self.model.learned.required_columns
        for label in map(str, labels if is_list_like(labels) else [labels]):
            if label in self.values:
                names.append(label)
                continue
            variable = find_variable(label, self.model.layout.predictors)
            owners = [one for one in self.computed if one == variable or label in reads([one])]
            if (
                variable
                and not (owners or is_relabelling(variable.node))
                and isinstance(self.model.layout.predictors[variable], CodedFactor)
            ):
                raise ModelError(
                    f"{label} is tied to other terms by {listing(reads([variable]))}; choose values of that with at="
                )
            names += [self.computed[owners[0]]] if owners else predictor_names(self.model, [label])
        return list(dict.fromkeys(names))

    def counted(self) -> list[str]:
        """The axes whose points are the rows' own values: factors, and numbers that have only those two."""
        discrete = {*discrete_columns(self.model), *self.computed.values()}
        own = reference_values(self.model, [name for name in self.values.keys() - discrete if self.size(name) > 1])
        pairs = (name for name, value in own.items() if value.shape == (2,))
        discrete |= {name for name in pairs if {*as_strings(self.values[name])} == {*as_strings(own[name])}}
        return [name for name in self.values if name in discrete]

    def cells(self, names: Iterable[str]) -> pd.Series[float]:
        """The weight of the rows in each cell of these axes that has any. Its index holds places on the axes."""
        model, keys, variables = self.model, data_keys(self.model), {name: one for one, name in self.computed.items()}
        levels = {name: as_strings(self.values[name]) for name in names}

        def codes(chunk: Chunk, name: str) -> Value:
            if name not in variables:
                return kept_column(chunk, model, keys[name])
            return picked(chunk.frame.values[variables[name]], chunk.frame.positions)

        def cells_of(chunk: Chunk) -> pd.Series[float]:
            table = pd.DataFrame(
                {name: codes_among(as_factor(codes(chunk, name)), own) for name, own in levels.items()}
            )
            weights = pd.Series(np.ones(len(table)) if chunk.weights is None else chunk.weights)
            return weights.groupby([table[name] for name in table]).sum()

        found = model.rows("emmeans").reduce(cells_of, lambda first, second: first.add(second, fill_value=0))
        return found[(found.index.to_frame() >= 0).all(axis=1).to_numpy()]

    def mean_offset(self) -> float:
        """Of the `offset=` option. One in the formula is evaluated on the grid instead."""

        def total(chunk: Chunk) -> Floats:
            return np.array([chunk.arrays.kept_rows(as_vector(chunk.frame.options["offset"])).sum(), chunk.arrays.size])

        model = self.model
        return (
            float(np.divide(*model.rows("the mean offset").reduce(total, operator.add))) if model.layout.offset else 0.0
        )


def _computed_factors(model: Model, given: Mapping[str, Value]) -> dict[Variable, CodedFactor]:
    """Those whose columns nothing else reads. Beside x itself, x > 2 follows the value at which x is held."""
    layout, reads = model.layout, model.learned.required_columns
    factors = {
        variable: predictor
        for variable, predictor in layout.predictors.items()
        if isinstance(predictor, CodedFactor) and not is_relabelling(variable.node)
    }
    others = {*given, *reads([*(one for one in layout.predictors if one not in factors), *layout.expanded.offsets])}
    readers = Counter(name for variable in factors for name in reads([variable]))
    if shared := [
        name for name, count in readers.items() if count > 1 and name not in others | discrete_columns(model)
    ]:
        raise ModelError(
            f"several factors are cut from {listing(shared)}, so they cannot be crossed; choose its values with at="
        )
    return {
        variable: predictor
        for variable, predictor in factors.items()
        if reads([variable]) and all(readers[name] == 1 and name not in others for name in reads([variable]))
    }
