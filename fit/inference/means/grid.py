"""Rows of the design matrix, averaged over a reference grid.

The whole grid can be vast, but a term's columns depend on only a few of its axes. So each term is
averaged over its own small grid.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....errors import ModelError, listing
from ....formula.terms import Variable
from ....modelframe.data.values import as_vector, picked
from ....modelframe.design.reading import arrays_of
from ....modelframe.frame.frame import ModelFrame, new_frame
from ....modelframe.frame.options import Options
from ....modelframe.matrix.arrays import Arrays
from ....modelframe.matrix.cells import CellSums, sums_by_group
from ....modelframe.matrix.plan import Plan, Strip
from ....numerics.arrays import Floats, Integers, require_memory
from .axes import GridAxes
from .typical import discrete_columns


@dataclass(frozen=True, slots=True)
class Nest:
    """A factor whose levels belong to those of others, as wards belong to hospitals."""

    parents: tuple[str, ...]
    shares: Floats
    """By the parents' levels and then its own: 0 where it does not occur, else 1 over the number that do."""


@dataclass(frozen=True, slots=True)
class ReferenceGrid:
    axes: GridAxes
    nests: Mapping[str, Nest]
    frequencies: pd.Series[float] | None = None
    """`GridAxes.cells`, if levels are to be weighted by them and not equally."""

    @classmethod
    def of(cls, axes: GridAxes, is_proportional: bool = False) -> ReferenceGrid:
        nests, counted = _find_nests(axes), axes.counted() if is_proportional else []
        if nests and is_proportional:
            raise ModelError(f'{listing(nests)} is nested in another factor, and so takes only weights="equal"')
        return cls(axes, nests, axes.cells(counted) if counted else None)

    def with_parents(self, names: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(names))
        for name in found:
            found += [
                parent for parent in (self.nests[name].parents if name in self.nests else ()) if parent not in found
            ]
        return found

    def points(self, names: Sequence[str]) -> tuple[dict[str, Integers], Floats]:
        """Every point on these axes, the first changing fastest, and its weight in an average."""
        size = math.prod(shape := list(map(self.axes.size, names)))
        require_memory(4 * size * (len(self.axes.values) + 4), f"a grid of {size:,} points, which at= can narrow,")
        codes = dict(zip(names, np.unravel_index(np.arange(size), shape, order="F") if names else (), strict=True))
        weights = np.ones(size)
        for name in self.nests.keys() & codes.keys():
            weights *= self.nests[name].shares[tuple(codes[axis] for axis in (*self.nests[name].parents, name))]
        return codes, weights

    def averages(self, targets: Sequence[str]) -> tuple[Floats, Floats]:
        """For each point on the target axes, the mean row of X and the mean offset."""
        layout, count = self.axes.model.layout, math.prod(map(self.axes.size, targets))
        layout.require_memory(3 * count * layout.width, f"{count:,} means", "narrow them with at=")
        rows, offsets = np.ones((count, layout.width)), np.zeros(count)
        sharing, varying = (
            defaultdict(list),
            {name for name in self.axes.values if self.axes.size(name) > 1} - {*targets},
        )
        for term, span in zip(layout.terms, layout.spans, strict=True):
            sharing[frozenset(self.axes.read_by(term)) & varying].append((term, span))
        for names, members in sharing.items():
            frame, weights = self._frame(targets, sorted(names), [one for term, _ in members for one in term], ())
            columns = [column for _, span in members for column in span]
            rows[:, columns] = _means(
                layout.plan.of_columns(columns), arrays_of(layout, frame, "error"), weights, count
            )
        for offset in layout.expanded.offsets:
            frame, weights = self._frame(targets, self.axes.read_by([offset]), (), (offset,))
            arrays = Arrays(frame.count, frame.kept, [as_vector(frame.values[offset])], [], (), [], None, None)
            offsets += _means(Plan((Strip(range(1), (0,)),), 1, ()), arrays, weights, count)[:, 0]
        return rows, offsets

    def _frame(
        self,
        targets: Sequence[str],
        others: Sequence[str],
        variables: Sequence[Variable],
        offsets: tuple[Variable, ...],
    ) -> tuple[ModelFrame, Floats]:
        """On the grid of some axes. The variables that are wanted read no other that has several points."""
        axes, (codes, weights) = self.axes, self.points(self.with_parents([*targets, *others]))
        if self.frequencies is not None and (
            names := [name for name in others if name in self.frequencies.index.names and name not in targets]
        ):
            margins, table = self.frequencies.groupby(level=names).sum(), np.zeros(list(map(axes.size, names)))
            table[tuple(margins.index.to_frame().to_numpy().T)] = margins
            weights *= table[tuple(codes[name] for name in names)]
        codes = dict.fromkeys(axes.read_by(variables), np.zeros(len(weights), np.intp)) | codes
        data = {name: picked(axes.values[name], at) for name, at in codes.items()}
        evaluated = [variable for variable in variables if variable not in axes.computed]
        frame = new_frame(axes.model.learned, data, evaluated, offsets, Options(subset=weights > 0))
        given = {variable: data[name] for variable, name in axes.computed.items() if variable in variables}
        return replace(frame, values={**frame.values, **given}), weights


def _means(plan: Plan, arrays: Arrays, weights: Floats, count: int) -> Floats:
    """The target axes change fastest, so each run of `count` points holds every target once."""
    targets, is_kept = np.arange(len(weights)) % count, np.zeros(len(weights), bool)
    is_kept[arrays.kept_rows(np.arange(len(weights)))] = True
    totals = np.bincount(targets, weights, count).astype(np.float64)
    totals[targets[(weights > 0) & ~is_kept]] = np.nan  # A variable has no value there, such as log(-1).
    with np.errstate(all="ignore"):
        return np.asarray(
            sums_by_group(plan, arrays, CellSums(targets[is_kept], count), weights[is_kept]) / totals[:, None]
        )


def _find_nests(axes: GridAxes) -> dict[str, Nest]:
    """A factor is nested in another if the data tie each of its levels to one of the other's, or if the
    formula only ever has it with the other, as in a/b. Either way, cells are missing by design."""
    model, layout = axes.model, axes.model.layout
    discrete = {*discrete_columns(model), *axes.computed.values()}
    names = [name for name in axes.values if name in discrete and axes.size(name) > 1]
    if len(names) < 2 or not model.has_rows or model.rank == layout.width:
        return {}
    cells = axes.cells(names).index.to_frame(index=False)
    terms = [set(axes.read_by(term)) for term in layout.terms]

    def lies_in(inner: str, outer: str) -> bool:
        return not cells[[inner, outer]].drop_duplicates()[inner].duplicated().any()

    def comes_with(inner: str, outer: str) -> bool:
        return all(outer in term for term in terms if inner in term)

    nests = {}
    for name in names:
        tests = (lies_in, comes_with)
        if parents := [other for other in names if any(test(name, other) and not test(other, name) for test in tests)]:
            occurs = np.zeros([axes.size(axis) for axis in (*parents, name)])
            occurs[tuple(cells[[*parents, name]].to_numpy().T)] = 1
            nests[name] = Nest(tuple(parents), occurs / np.maximum(occurs.sum(axis=-1, keepdims=True), 1))
    return nests
