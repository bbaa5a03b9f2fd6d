"""Rows of the design matrix, averaged over a reference grid.

The whole grid can be vast, but a term's columns depend on only a few of its axes. So each term is
averaged over its own small grid.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...formula.terms import Variable
from ...modelframe.data.levels import codes_among
from ...modelframe.data.values import Value, as_factor, as_strings, as_vector, picked
from ...modelframe.design.reading import arrays_of
from ...modelframe.frame.frame import ModelFrame, new_frame
from ...modelframe.frame.options import Options
from ...modelframe.matrix.dense import dense_matrix
from ...numerics.arrays import Floats, Integers
from ..model import Model
from ..rows import Chunk
from .reference import data_keys, discrete_columns, kept_column


@dataclass(frozen=True, slots=True)
class Nest:
    """A factor whose levels belong to those of others, as wards belong to hospitals."""

    parents: tuple[str, ...]
    shares: Floats
    """By the parents' levels and then its own: 0 where it does not occur, else 1 over the number that do."""


@dataclass(frozen=True, slots=True)
class ReferenceGrid:
    model: Model
    axes: Mapping[str, Value]
    nests: Mapping[str, Nest] = field(default_factory=dict)

    def with_parents(self, names: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(names))
        for name in found:
            found += [
                parent for parent in (self.nests[name].parents if name in self.nests else ()) if parent not in found
            ]
        return found

    def points(self, names: Sequence[str]) -> tuple[dict[str, Integers], Floats]:
        """Every point on these axes, the first changing fastest, and its weight in an average."""
        shape = [self.axes[name].shape[0] for name in names]
        size = math.prod(shape)
        self.model.layout.require_memory(
            4 * size * (len(self.axes) + self.model.layout.width), "the grid", "narrow it with at="
        )
        codes = dict(zip(names, np.unravel_index(np.arange(size), shape, order="F") if names else (), strict=True))
        weights = np.ones(size)
        for name in self.nests.keys() & codes.keys():
            weights *= self.nests[name].shares[tuple(codes[axis] for axis in (*self.nests[name].parents, name))]
        return codes, weights

    def averages(self, targets: Sequence[str]) -> tuple[Floats, Floats]:
        """For each point on the target axes, the mean row of X and the mean offset."""
        layout, count = self.model.layout, math.prod(self.axes[name].shape[0] for name in targets)
        rows, offsets = np.ones((count, layout.width)), np.zeros(count)
        sharing = defaultdict(list)
        for term, span in zip(layout.terms, layout.spans, strict=True):
            sharing[frozenset(self.model.learned.required_columns(term)) - set(targets)].append(span)
        for names, spans in sharing.items():
            frame, weights = self._frame([*targets, *sorted(names)], layout.expanded.predictors, ())
            columns = [column for span in spans for column in span]
            matrix = dense_matrix(layout.plan, arrays_of(layout, frame, "error"))[:, columns]
            rows[:, columns] = _means(frame, matrix, weights, count)
        for offset in layout.expanded.offsets:
            frame, weights = self._frame([*targets, *self.model.learned.required_columns([offset])], (), (offset,))
            values = as_vector(frame.values[offset])[frame.positions, None]
            offsets += _means(frame, values, weights, count)[:, 0]
        return rows, offsets

    def _frame(
        self, names: Sequence[str], variables: Sequence[Variable], offsets: tuple[Variable, ...]
    ) -> tuple[ModelFrame, Floats]:
        """The other axes stay at their first values, which the columns that are wanted do not depend on."""
        codes, weights = self.points(self.with_parents(names))
        first = np.zeros(len(weights), np.intp)
        data = {name: picked(value, codes.get(name, first)) for name, value in self.axes.items()}
        selection = Options(subset=weights > 0)
        return new_frame(self.model.learned, data, variables, offsets, selection), weights


def _means(frame: ModelFrame, kept_rows: Floats, weights: Floats, count: int) -> Floats:
    """The target axes change fastest, so each run of `count` rows holds every target once."""
    values = np.zeros((frame.size, kept_rows.shape[1]))
    values[weights > 0] = np.nan  # It stays where a variable has no value, such as log(-1).
    values[frame.positions] = kept_rows
    weights = weights.reshape(-1, count)
    totals = np.einsum("rc,rcj->cj", weights, values.reshape(*weights.shape, -1))
    with np.errstate(invalid="ignore"):
        means: Floats = totals / weights.sum(axis=0)[:, None]
    return means


def find_nests(model: Model, axes: Mapping[str, Value]) -> dict[str, Nest]:
    """A factor is nested in another if the data tie each of its levels to one of the other's, or if the
    formula only ever has it with the other, as in a/b. Either way, cells are missing by design."""
    layout, discrete = model.layout, discrete_columns(model)
    names = [name for name, value in axes.items() if name in discrete and value.shape[0] > 1]
    if len(names) < 2 or not model.has_rows or model.rank == layout.width:
        return {}
    keys, levels = data_keys(model), {name: as_strings(axes[name]) for name in names}

    def cells_of(chunk: Chunk) -> pd.DataFrame:
        columns = {name: as_factor(kept_column(chunk, model, keys[name])) for name in names}
        return pd.DataFrame(
            {name: codes_among(column, levels[name]) for name, column in columns.items()}
        ).drop_duplicates()

    cells = model.rows("emmeans").reduce(cells_of, lambda first, second: pd.concat([first, second]).drop_duplicates())
    cells = cells[(cells >= 0).all(axis=1)]
    terms = [set(model.learned.required_columns(term)) for term in layout.terms]

    def lies_in(inner: str, outer: str) -> bool:
        return not cells[[inner, outer]].drop_duplicates()[inner].duplicated().any()

    def comes_with(inner: str, outer: str) -> bool:
        return all(outer in term for term in terms if inner in term)

    nests = {}
    for name in names:
        tests = (lies_in, comes_with)
        if parents := [other for other in names if any(test(name, other) and not test(other, name) for test in tests)]:
            occurs = np.zeros([len(levels[axis]) for axis in (*parents, name)])
            occurs[tuple(cells[[*parents, name]].to_numpy().T)] = 1
            nests[name] = Nest(tuple(parents), occurs / np.maximum(occurs.sum(axis=-1, keepdims=True), 1))
    return nests
