"""The rows of a fit, as the partitions of a Dask DataFrame. None is kept: each pass reads them again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, TypeVar

import pandas as pd

from ..formula.formula import Formula
from ..formula.terms import Variable
from ..modelframe.arrays import Floats
from ..modelframe.blueprint import Blueprint
from ..modelframe.partitions import Partitions, prototype
from ..modelframe.passes import Recipe, learn_in_passes
from ..modelframe.request import Options, Request
from ..modelframe.scope import Scope
from .rows import DaskSource, Layout, Part, Rows, Source, of_same_kind

Result = TypeVar("Result")


def compile_partitions(formula: Formula, source: DaskSource, options: Options) -> tuple[Request, Blueprint, Rows]:
    request = Request.of(formula, Scope.of(prototype(source.frame), source.env), options)
    blueprint, recipe = learn_in_passes(request, source.frame, source.env)
    return request, blueprint, RowsInPartitions(source.frame.copy(), _Reader(recipe, blueprint))


@dataclass(frozen=True, slots=True, eq=False)
class _Reader:
    """Apart from the rows, so that sending it to a worker does not send the whole DataFrame."""

    recipe: Recipe
    blueprint: Blueprint

    def __call__(self, partition: pd.DataFrame) -> Part:
        sample, pads = self.recipe.sample(partition), self.recipe.request.selection.na_action == "exclude"
        return Part(sample, self.blueprint.frame(sample), pads, is_partition=True)


@dataclass(frozen=True, eq=False)
class RowsInPartitions:
    frame: Any
    read: _Reader
    also: tuple[Variable, ...] = ()
    in_parts = True
    most_rows = math.inf

    @property
    def _partitions(self) -> Partitions:
        return Partitions.of(self.frame, (*self.read.recipe.request.expressions, *self.also))

    def reduce(self, work: Callable[[Part], Result], merge: Callable[[Result, Result], Result]) -> Result:
        read = self.read
        return self._partitions.reduce(lambda partition: work(read(partition)), merge)

    def reduce_beside(
        self, other: Rows, work: Callable[[Part, Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        other = of_same_kind(self, other)
        ours, theirs = self.read, other.read
        return self._partitions.reduce(lambda one, two: work(ours(one), theirs(two)), merge, other._partitions)

    def tabulate(self, work: Callable[[Part], Floats], layout: Layout) -> Any:
        read = self.read
        return self._partitions.map(lambda partition: (part := read(partition)).table(work(part), layout))

    def reading(self, blueprint: Blueprint) -> Rows:
        return replace(self, read=replace(self.read, blueprint=blueprint))

    def also_reading(self, variables: Sequence[Variable]) -> Rows:
        return replace(self, also=tuple(variables))

    def source(self, caller: FrameType, env: Mapping[str, Any]) -> Source:
        return DaskSource(self.frame, {**self.read.recipe.env, **env})
