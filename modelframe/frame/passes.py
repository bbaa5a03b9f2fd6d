"""Learning a design from partitions, in as few passes as the formula's nesting needs.

Each pass evaluates the formula on every partition as far as it can. Whatever was found missing is
summarized, merged and known in the next pass. Factor levels are gathered in the first pass that can
tell which rows are kept.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ...errors import DataError, WilkinsonError
from ...formula.terms import Variable
from ...grammar.spelling import spell_name
from ..data.columns import read_column
from ..data.values import Factor, kind_of
from ..design.layout import Blueprint
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.learning import Column, Learned, Summary
from ..expressions.scope import Scope
from .frame import Sample, Survey, take_sample
from .options import Request
from .partitions import Partitions, prototype


@dataclass(frozen=True, slots=True, eq=False)
class Recipe:
    """How a partition becomes a sample. It is all that travels to the workers."""

    request: Request
    env: Mapping[str, Any]
    learned: Learned

    def evaluate(self, partition: pd.DataFrame) -> tuple[Evaluator, Sample | None]:
        evaluator = Evaluator(Scope.of(partition, self.env), Phase.PART, self.learned)
        return evaluator, take_sample(evaluator, self.request.terms.variables, self.request.selection)

    def sample(self, partition: pd.DataFrame) -> Sample:
        _, sample = self.evaluate(partition)
        assert sample is not None  # All has been learned.
        return sample


@dataclass(frozen=True, slots=True)
class _Findings:
    summaries: Mapping[str, Summary[Any]]
    survey: Survey | None

    @classmethod
    def of(cls, recipe: Recipe, partition: pd.DataFrame) -> _Findings:
        evaluator, sample = recipe.evaluate(partition)
        return cls(evaluator.summaries, Survey.of(sample) if sample else None)

    def merge(self, other: _Findings) -> _Findings:
        summaries = {key: summary.merge(other.summaries[key]) for key, summary in self.summaries.items()}
        return _Findings(summaries, self.survey and other.survey and self.survey.merge(other.survey))


def learn_in_passes(request: Request, data: Any, env: Mapping[str, Any]) -> tuple[Blueprint, Recipe]:
    partitions = Partitions.of(data, request.expressions)
    recipe, survey = Recipe(request, dict(env), Learned(_object_kinds(partitions))), None
    while True:
        # On no rows, evaluation shows what is still to be learned and what type each variable has.
        evaluator, sample = recipe.evaluate(prototype(data))
        recipe = replace(recipe, learned=evaluator.learned())
        if sample and not evaluator.summaries and (survey or not _has_factor(sample.values)):
            break
        findings = _observe(partitions, recipe)
        survey, recipe = survey or findings.survey, _taught(recipe, findings.summaries)
    # Without factors nothing depends on the kept rows, and the fit's own pass counts them.
    survey = survey or Survey(1, 1, 1, {}, {})
    return Blueprint.learn(request, sample.values, survey, recipe.learned), recipe


def _has_factor(values: Mapping[Variable, object]) -> bool:
    return any(isinstance(value, Factor) for value in values.values())


def _observe(partitions: Partitions, recipe: Recipe) -> _Findings:
    return partitions.reduce(lambda partition: _Findings.of(recipe, partition), _Findings.merge)


def _taught(recipe: Recipe, summaries: Mapping[str, Summary[Any]]) -> Recipe:
    states = dict(recipe.learned.states)
    for key, summary in summaries.items():
        try:
            states[key] = (*states.get(key, ()), summary.finish())
        except WilkinsonError as error:
            raise type(error)(f"{key}: {error}") from None
    return replace(recipe, learned=replace(recipe.learned, states=states))


def _object_kinds(partitions: Partitions) -> dict[str, Column]:
    """Columns of Python objects do not declare their type, so it takes a pass to find it."""
    keys = [key for key, dtype in prototype(partitions.frame).dtypes.items() if dtype == "O"]

    def kinds_in(partition: pd.DataFrame) -> dict[str, Column]:
        kinds = {str(key): _kind(partition[key]) for key in keys}
        return {spell_name(name): Column(name, kind) for name, kind in kinds.items() if kind}

    return Partitions(partitions.frame[keys]).reduce(kinds_in, lambda first, second: second | first) if keys else {}


def _kind(column: pd.Series[Any]) -> str | None:
    try:
        value = read_column(column)
    except DataError:  # Evaluation will say what is wrong with it, and where.
        return "text"
    return None if value.missing.all() else kind_of(value)
