"""The rows of a fit, as the partitions of a Dask DataFrame. None is kept: each pass reads them again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, TypeVar

import pandas as pd
from dask.tokenize import tokenize

from ...formula.formula import Formula
from ...formula.terms import Variable
from ...modelframe.design.layout import Layout
from ...modelframe.expressions.scope import Scope, changed_since_fit
from ...modelframe.frame.options import Options, Request
from ...modelframe.frame.partitions import Partitions, prototype
from ...modelframe.frame.passes import PartitionReader, learn_in_passes
from ...numerics.arrays import Floats
from ..rows import Chunk, DaskSource, Output, Rows, Source, of_same_kind

Result = TypeVar("Result")


def compile_partitions(formula: Formula, source: DaskSource, options: Options) -> tuple[Request, Layout, Rows]:
    request = Request.of(formula, Scope.of(prototype(source.frame), source.env), options)
    frame = source.earlier.frame_for(request.expressions) if source.earlier else source.frame.copy()
    layout, reader = learn_in_passes(request, frame, source.env)
    return request, layout, RowsInPartitions(frame, source.frame, _Reader(reader, layout))


@dataclass(frozen=True, slots=True, eq=False)
class _Reader:
    """Apart from the rows, so that sending it to a worker does not send the whole DataFrame."""

    reader: PartitionReader
    layout: Layout

    def __call__(self, partition: pd.DataFrame) -> Chunk:
        frame, pads = self.reader.frame(partition), self.reader.request.selection.na_action == "exclude"
        return Chunk(frame, self.layout.arrays(frame), pads, is_partition=True)


@dataclass(frozen=True, eq=False)
class RowsInPartitions:
    frame: Any
    current: Any
    """The user's own object, to which columns may have been assigned since."""
    read: _Reader
    also: tuple[Variable, ...] = ()
    is_partitioned = True
    most_rows = math.inf

    @property
    def _expressions(self) -> tuple[Variable, ...]:
        return (*self.read.reader.request.expressions, *self.also)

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
        return replace(self, read=replace(self.read, layout=layout))

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return replace(self, frame=self.frame_for(variables), also=tuple(variables))

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
        return DaskSource(self.current, {**self.read.reader.env, **env}, self)


def _recipe_of(frame: Any) -> str:
    """Equal for two frames that are computed in the same way."""
    return tokenize(frame.simplify())
