"""The rows behind a fit. Whatever reads them is written for one part, and merged over all."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ..errors import DataError, ModelError
from ..formula.terms import Variable
from ..grammar.tree import Node, quoted_name, walk
from ..modelframe.data.tables import is_dask
from ..modelframe.data.values import Value, as_vector
from ..modelframe.design.layout import Layout
from ..modelframe.expressions.evaluate import Evaluator, Phase
from ..modelframe.expressions.scope import Scope, checked_env
from ..modelframe.frame.frame import ModelFrame, evaluate_option
from ..modelframe.frame.options import expression_for_dask
from ..modelframe.matrix.arrays import Arrays
from ..numerics.arrays import Floats

if TYPE_CHECKING:
    from .models.partitioned import RowsInPartitions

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
    fitted: tuple[Variable, ...] = ()
    """The variables and options whose columns the fit has copied."""
    memo: dict[str, Floats] = field(default_factory=dict)
    """Residuals and leverages, which most diagnostics start from."""

    @property
    def copied(self) -> list[Node]:
        return [quoted_name(node) or node for variable in self.fitted for node in walk(variable.node)]

    @property
    def weights(self) -> Floats | None:
        return None if self.arrays.weights is None else self.arrays.kept_rows(self.arrays.weights)

    def column(self, option: Variable | Any, name: str) -> Value:
        """An option that is given after the fit, for all the rows of the data."""
        evaluator = Evaluator(
            self.frame.scope.again(self.copied), Phase.PARTITION if self.is_partition else Phase.WHOLE
        )
        try:
            value = evaluate_option(evaluator, expression_for_dask(option, name) if self.is_partition else option, name)
        except DataError as error:
            if self.frame.scope.caller is None or not isinstance(option, Variable):
                raise
            raise DataError(f"{error}\nA fit keeps none of your other variables; pass {name} as an array.") from None
        if not isinstance(value, Value):
            raise DataError(f"with Dask data, {name} cannot use a function that learns from the data")
        return value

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
class DaskSource:
    frame: Any
    env: Mapping[str, Any]
    earlier: RowsInPartitions | None = None
    """For a refit, the rows of the old fit."""


Source: TypeAlias = Scope | DaskSource
"""Where a model's names are looked up."""


def source_of(data: Any, env: Mapping[str, Any] | None, caller: FrameType) -> Source:
    return DaskSource(data, checked_env(env)) if is_dask(data) else Scope.of(data, env, caller, copies=True)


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

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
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
        fitted = tuple(variable for variable in self.chunk.fitted if variable not in dropped)
        return RowsInMemory(Chunk(frame, layout.arrays(frame), self.chunk.pads, fitted=fitted))

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return self

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
        return self.chunk.frame.scope.again(self.chunk.copied, caller, env)
