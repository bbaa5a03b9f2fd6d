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
from ..modelframe.design.layout import Blueprint
from ..modelframe.expressions.evaluate import Evaluator, Phase
from ..modelframe.expressions.scope import Scope, checked_env
from ..modelframe.frame.frame import Sample, evaluate_option
from ..modelframe.frame.options import expression_for_dask
from ..modelframe.matrix.arrays import Frame
from ..numerics.arrays import Floats

if TYPE_CHECKING:
    from .models.partitioned import RowsInPartitions

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound="Rows")


@dataclass(frozen=True, slots=True)
class Layout:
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
class Part:
    """All the rows in memory, or one partition."""

    sample: Sample
    frame: Frame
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
        return None if self.frame.weights is None else self.frame.kept_rows(self.frame.weights)

    def column(self, option: Variable | Any, name: str) -> Value:
        """An option that is given after the fit, for all the rows of the data."""
        evaluator = Evaluator(self.sample.scope.again(self.copied), Phase.PART if self.is_partition else Phase.WHOLE)
        try:
            value = evaluate_option(evaluator, expression_for_dask(option, name) if self.is_partition else option, name)
        except DataError as error:
            if self.sample.scope.caller is None or not isinstance(option, Variable):
                raise
            raise DataError(f"{error}\nA fit keeps none of your other variables; pass {name} as an array.") from None
        if not isinstance(value, Value):
            raise DataError(f"with Dask data, {name} cannot use a function that learns from the data")
        return value

    def reweighted(self, option: Variable | Any) -> Floats:
        weights = self.frame.kept_rows(as_vector(self.column(option, "weights")))
        if (weights < 0).any():
            raise DataError("weights cannot be negative")
        return weights

    def table(self, values: Floats, layout: Layout) -> pd.Series[float] | pd.DataFrame:
        sample, weights = self.sample, self.weights
        hidden = weights == 0 if layout.skips_weightless and weights is not None and not weights.all() else None
        if hidden is None and not (self.pads and sample.gaps):
            return layout.table(values, sample.scope.pairing.labels(sample.kept))
        padded = np.full((sample.size, *values.shape[1:]), layout.excluded, order="F")
        for column, kept in zip(np.atleast_2d(padded.T), np.atleast_2d(values.T), strict=True):
            column[sample.positions] = kept
        if self.pads and hidden is None and sample.chosen is None:
            return layout.table(padded, sample.scope.pairing.labels())
        shown = np.full(sample.size, self.pads) if sample.chosen is None else sample.chosen & self.pads
        shown[sample.positions] = True if hidden is None else ~hidden
        return layout.table(padded[shown], sample.scope.pairing.labels(np.flatnonzero(shown)))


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
    def in_parts(self) -> bool: ...

    @property
    def most_rows(self) -> float:
        """How many there are, or infinity if that would take a pass."""

    def reduce(self, work: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """One pass."""

    def reduce_beside(
        self, other: Rows, work: Callable[[Part, Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One pass over two fits' rows in step."""

    def tabulate(self, work: Callable[[Part], Floats], layout: Layout) -> Any:
        """Values for each row: a pandas object, or a lazy Dask one."""

    def reading(self, blueprint: Blueprint) -> Rows:
        """The same rows for some of the terms or responses."""

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        """The same rows, with the columns of these variables at hand for `Part.column`."""

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
        """The same data for another model, with `env` added to the old one."""


def of_same_kind(ours: Kind, theirs: Rows) -> Kind:
    if not isinstance(theirs, type(ours)):
        raise ModelError("a model on Dask data cannot be compared with one in memory")
    return theirs


@dataclass(frozen=True, eq=False)
class RowsInMemory:
    part: Part
    in_parts = False

    @property
    def most_rows(self) -> float:
        return self.part.frame.size

    def reduce(self, work: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return work(self.part)

    def reduce_beside(
        self, other: Rows, work: Callable[[Part, Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return work(self.part, of_same_kind(self, other).part)

    def tabulate(self, work: Callable[[Part], Floats], layout: Layout) -> Any:
        return self.part.table(work(self.part), layout)

    def reading(self, blueprint: Blueprint) -> Rows:
        sample, dropped = self.part.sample, self.part.sample.values.keys() - set(blueprint.model.variables)
        fitted = tuple(variable for variable in self.part.fitted if variable not in dropped)
        return RowsInMemory(Part(sample, blueprint.frame(sample), self.part.pads, fitted=fitted))

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return self

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
        return self.part.sample.scope.again(self.part.copied, caller, env)
