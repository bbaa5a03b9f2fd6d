"""The rows of a fit, as the partitions of a Dask DataFrame. None is kept: each pass reads them again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any, TypeVar

import pandas as pd
from dask.tokenize import tokenize

from ...formula.formula import Formula
from ...formula.terms import Variable
from ...modelframe.design.grouping import Grouping, absorbed_in
from ...modelframe.design.layout import Layout
from ...modelframe.design.reading import arrays_of
from ...modelframe.expressions.learning import Learned
from ...modelframe.expressions.scope import Scope, changed_since_fit
from ...modelframe.frame.options import Options, terms_to_fit
from ...modelframe.frame.partitions import Partitions, prototype
from ...modelframe.frame.passes import PartitionReader, learn_in_passes
from ...numerics.arrays import Floats
from ..rows import Chunk, DaskData, Data, Output, Rows, of_same_kind

Result = TypeVar("Result")


def compile_partitions(formula: Formula, data: DaskData, options: Options) -> tuple[Layout, Learned, Rows]:
    terms = terms_to_fit(formula, Scope.of(prototype(data.frame), data.env))
    reader, earlier = PartitionReader(terms, options, dict(data.env), Learned()), data.earlier
    frame = earlier.frame_for(reader.expressions) if isinstance(earlier, RowsInPartitions) else data.frame.copy()
    reader, values, survey = learn_in_passes(reader, frame)
    layout = Layout.learn(terms, options, values, survey)
    if terms.absorbed:
        found = Partitions.of(frame, reader.expressions).reduce(partial(_groupings, reader), _merged)
        layout = replace(layout, absorbed=found)
    return layout, reader.learned, RowsInPartitions(frame, data.frame, reader, layout)


def _groupings(reader: PartitionReader, partition: pd.DataFrame) -> tuple[Grouping, ...]:
    frame = reader.frame(partition)
    return tuple(absorbed_in(frame, term, only_used=True) for term in reader.terms.absorbed)


def _merged(first: tuple[Grouping, ...], second: tuple[Grouping, ...]) -> tuple[Grouping, ...]:
    return tuple(map(Grouping.merge, first, second))


def _chunk(reader: PartitionReader, layout: Layout, partition: pd.DataFrame) -> Chunk:
    frame = reader.frame(partition)
    return Chunk(frame, arrays_of(layout, frame), reader.options.na_action == "exclude", is_partition=True)


@dataclass(frozen=True, eq=False)
class RowsInPartitions:
    frame: Any
    current: Any
    """The user's own object, to which columns may have been assigned since."""
    reader: PartitionReader
    layout: Layout
    also: tuple[Variable, ...] = ()
    is_partitioned = True
    most_rows = math.inf

    @property
    def read(self) -> Callable[[pd.DataFrame], Chunk]:
        """Apart from the rows, so that sending it to a worker does not send the whole DataFrame."""
        return partial(_chunk, self.reader, self.layout)

    @property
    def _expressions(self) -> tuple[Variable, ...]:
        return (*self.reader.expressions, *self.also)

    @property
    def _partitions(self) -> Partitions:
        return Partitions.of(self.frame, self._expressions)

    def _is_read_alike_from(self, frame: Any) -> bool:
        """Whether `frame` computes our columns just as our own frame does."""
        ours = self._partitions.frame
        return set(ours.columns) <= set(frame.columns) and _recipe_of(frame[list(ours.columns)]) == _recipe_of(ours)

    def frame_for(self, variables: Sequence[Variable]) -> Any:
        """A column that the fit did not use is read as it is now, provided that those which it used are unchanged."""
        if not set(Partitions.of(self.current, variables).frame.columns) - set(self._partitions.frame.columns):
            return self.frame
        if not self._is_read_alike_from(self.current):
            raise changed_since_fit("a column of the model")
        return self.current.copy()

    def reduce(self, work: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]) -> Result:
        read = self.read
        return self._partitions.reduce(lambda partition: work(read(partition)), merge)

    def reduce_beside(
        self, other: Rows, work: Callable[[Chunk, Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        other = of_same_kind(self, other)
        ours, theirs = self.read, other.read
        # Dask does not keep the order of rows after a shuffle, so two readings of one frame could not be paired.
        for first, second in ((self, other), (other, self)):
            if second._is_read_alike_from(first.frame):
                both = Partitions.of(first.frame, (*self._expressions, *other._expressions))
                return both.reduce(lambda partition: work(ours(partition), theirs(partition)), merge)
        return self._partitions.reduce(lambda one, two: work(ours(one), theirs(two)), merge, other._partitions)

    def tabulate(self, work: Callable[[Chunk], Floats], output: Output) -> Any:
        read = self.read
        return self._partitions.map(lambda partition: (chunk := read(partition)).table(work(chunk), output))

    def reading(self, layout: Layout) -> Rows:
        return replace(self, layout=layout)

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return replace(self, frame=self.frame_for(variables), also=tuple(variables)) if variables else self

    def data(self, caller: FrameType, env: Mapping[str, Any]) -> Data:
        return DaskData(self.current, {**self.reader.env, **env}, self)


def _recipe_of(frame: Any) -> str:
    """Equal for two frames that are computed in the same way."""
    return tokenize(frame.simplify())
