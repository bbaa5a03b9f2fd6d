"""The rows behind a fit. Whatever reads them is written for one chunk, and merged over all."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ..errors import DataError, ModelError
from ..formula.terms import Variable
from ..grammar.tree import quoted_name, walk
from ..modelframe.data.values import Value, as_vector
from ..modelframe.design.layout import Layout
from ..modelframe.design.reading import arrays_of
from ..modelframe.expressions.evaluate import Evaluator, Phase
from ..modelframe.expressions.learning import Learned
from ..modelframe.expressions.scope import Scope
from ..modelframe.frame.frame import ModelFrame, evaluate_option, new_frame
from ..modelframe.frame.options import Options, Unseen, expression_for_dask
from ..modelframe.matrix.arrays import Arrays
from ..numerics.arrays import Floats

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound="Rows")


@dataclass(frozen=True, slots=True)
class Output:
    """How values for the kept rows are handed to the user."""

    columns: tuple[str, ...] | None = None
    """None for a Series."""
    name: str | None = None
    skips_weightless: bool = False
    excluded: float = np.nan
    """What rows get that were dropped under na_action="exclude"."""

    def table(self, values: Floats, index: pd.Index[Any]) -> pd.Series[float] | pd.DataFrame:
        if self.columns is None:
            return pd.Series(values.reshape(-1), index, name=self.name, copy=False)
        return pd.DataFrame(values, index, pd.Index(self.columns), copy=False)


@dataclass(frozen=True, eq=False)
class Chunk:
    """All the rows in memory, or one partition."""

    frame: ModelFrame
    arrays: Arrays
    pads: bool
    """Whether rows with missing values keep their place in results."""
    is_partition: bool = False
    copied: tuple[Variable, ...] = ()
    """The variables and options whose columns the fit has copied."""

    @classmethod
    def of_new(cls, layout: Layout, learned: Learned, data: Any, options: Options, unseen: Unseen) -> Chunk:
        """Rows to predict for. Those that can have no prediction are not kept."""
        frame = new_frame(learned, data, layout.inputs, layout.expanded.offsets, options)
        chunk = cls(frame, arrays_of(layout, frame, unseen), pads=True)
        return chunk.with_known_levels() if unseen == "nan" else chunk

    def scope(self, caller: FrameType | None = None, env: Mapping[str, Any] | None = None) -> Scope:
        """For reading further columns beside these rows."""
        nodes = [quoted_name(node) or node for variable in self.copied for node in walk(variable.node)]
        return self.frame.scope.again(nodes, caller, env)

    @property
    def weights(self) -> Floats | None:
        return None if self.arrays.weights is None else self.arrays.kept_rows(self.arrays.weights)

    def column(self, option: Variable | Any, name: str) -> Value:
        """An option that is given after the fit, for all the rows of the data."""
        return self.reader()(option, name)

    def reader(self) -> Callable[[Variable | Any, str], Value]:
        """`column`, for many that are read at one moment."""
        return partial(self._column, Evaluator(self.scope(), Phase.PARTITION if self.is_partition else Phase.WHOLE))

    def _column(self, evaluator: Evaluator, option: Variable | Any, name: str) -> Value:
        try:
            value = evaluate_option(evaluator, expression_for_dask(option, name) if self.is_partition else option, name)
        except DataError as error:
            if self.frame.scope.caller is None or not isinstance(option, Variable):
                raise
            raise DataError(f"{error}\nA fit keeps none of your other variables; pass {name} as an array.") from None
        if not isinstance(value, Value):
            raise DataError(f"with Dask data, {name} cannot use a function that learns from the data")
        return value

    def with_known_levels(self) -> Chunk:
        """Rows that have any other count as missing."""
        unknown = np.logical_or.reduce([np.zeros(self.frame.size, bool), *(codes < 0 for codes in self.arrays.codes)])
        kept = self.frame.positions[~self.arrays.kept_rows(unknown)]
        frame = replace(self.frame, kept=kept, gaps={**self.frame.gaps, "a level": unknown})
        return replace(self, frame=frame, arrays=replace(self.arrays, size=len(kept), kept=kept))

    def reweighted(self, option: Variable | Any) -> Floats:
        weights = self.arrays.kept_rows(as_vector(self.column(option, "weights")))
        if (weights < 0).any():
            raise DataError("weights cannot be negative")
        return weights

    def table(self, values: Floats, output: Output) -> pd.Series[float] | pd.DataFrame:
        frame, weights = self.frame, self.weights
        hidden = weights == 0 if output.skips_weightless and weights is not None and not weights.all() else None
        if hidden is None and not (self.pads and frame.gaps):
            return output.table(values, frame.scope.pairing.labels(frame.kept))
        padded = np.full((frame.size, *values.shape[1:]), output.excluded, order="F")
        for column, kept in zip(np.atleast_2d(padded.T), np.atleast_2d(values.T), strict=True):
            column[frame.positions] = kept
        if self.pads and hidden is None and frame.chosen is None:
            return output.table(padded, frame.scope.pairing.labels())
        shown = np.full(frame.size, self.pads) if frame.chosen is None else frame.chosen & self.pads
        shown[frame.positions] = True if hidden is None else ~hidden
        return output.table(padded[shown], frame.scope.pairing.labels(np.flatnonzero(shown)))


@dataclass(frozen=True, slots=True, eq=False)
class DaskData:
    frame: Any
    env: Mapping[str, Any]
    earlier: Rows | None = None
    """For a refit, the rows of the old fit."""


Data: TypeAlias = Scope | DaskData
"""Where a model's names are looked up."""


class Rows(Protocol):
    @property
    def is_partitioned(self) -> bool: ...

    @property
    def most_rows(self) -> float:
        """How many there are, or infinity if that would take a pass."""

    def reduce(self, work: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """One pass."""

    def reduce_beside(
        self, other: Rows, work: Callable[[Chunk, Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One pass over two fits' rows in step."""

    def tabulate(self, work: Callable[[Chunk], Floats], output: Output) -> Any:
        """Values for each row: a pandas object, or a lazy Dask one."""

    def reading(self, layout: Layout) -> Rows:
        """The same rows for some of the terms or responses."""

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        """The same rows, with the columns of these variables at hand for `Chunk.column`."""

    def data(self, caller: FrameType, env: Mapping[str, Any]) -> Data:
        """The same data for another model, with `env` added to the old one."""


def of_same_kind(ours: Kind, theirs: Rows) -> Kind:
    if not isinstance(theirs, type(ours)):
        raise ModelError("a model on Dask data cannot be compared with one in memory")
    return theirs


@dataclass(frozen=True, eq=False)
class RowsInMemory:
    chunk: Chunk
    is_partitioned = False

    @property
    def most_rows(self) -> float:
        return self.chunk.arrays.size

    def reduce(self, work: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return work(self.chunk)

    def reduce_beside(
        self, other: Rows, work: Callable[[Chunk, Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return work(self.chunk, of_same_kind(self, other).chunk)

    def tabulate(self, work: Callable[[Chunk], Floats], output: Output) -> Any:
        return self.chunk.table(work(self.chunk), output)

    def reading(self, layout: Layout) -> Rows:
        frame, dropped = self.chunk.frame, self.chunk.frame.values.keys() - set(layout.expanded.variables)
        copied = tuple(variable for variable in self.chunk.copied if variable not in dropped)
        return RowsInMemory(Chunk(frame, arrays_of(layout, frame), self.chunk.pads, copied=copied))

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return self

    def data(self, caller: FrameType, env: Mapping[str, Any]) -> Data:
        return self.chunk.scope(caller, env)
