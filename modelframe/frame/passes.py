"""Learning a design from partitions, in as few passes as the formula's nesting needs.

Each pass evaluates the formula on every partition as far as it can. Whatever was found missing is
digested, merged and known in the next pass. Factor levels are gathered in the first pass that can
tell which rows are kept.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ...errors import DataError, WilkinsonError
from ...formula.terms import Terms, Variable
from ...grammar.spelling import spell_name
from ..data.columns import read_column
from ..data.values import Factor, Value, kind_of
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.learning import Column, Digest, Learned
from ..expressions.scope import Scope
from .frame import ModelFrame, Survey, evaluate_frame
from .options import Options
from .partitions import Partitions, prototype


@dataclass(frozen=True, slots=True, eq=False)
class PartitionReader:
    """How a partition becomes a model frame. It is all that travels to the workers."""

    terms: Terms
    options: Options
    env: Mapping[str, Any]
    learned: Learned

    @property
    def expressions(self) -> tuple[Variable, ...]:
        return (*self.terms.variables, *self.options.for_dask())

    def evaluate(self, partition: pd.DataFrame) -> tuple[Evaluator, ModelFrame | None]:
        evaluator = Evaluator(Scope.of(partition, self.env), Phase.PARTITION, self.learned)
        return evaluator, evaluate_frame(evaluator, self.terms.variables, self.terms.offsets, self.options)

    def frame(self, partition: pd.DataFrame) -> ModelFrame:
        _, frame = self.evaluate(partition)
        assert frame is not None  # All has been learned.
        return frame


@dataclass(frozen=True, slots=True)
class _Findings:
    digests: Mapping[str, Digest[Any]]
    survey: Survey | None

    @classmethod
    def of(cls, reader: PartitionReader, partition: pd.DataFrame) -> _Findings:
        evaluator, frame = reader.evaluate(partition)
        return cls(evaluator.digests, Survey.of(frame, reader.terms.coded) if frame else None)

    def merge(self, other: _Findings) -> _Findings:
        digests = {key: digest.merge(other.digests[key]) for key, digest in self.digests.items()}
        return _Findings(digests, self.survey and other.survey and self.survey.merge(other.survey))


def learn_in_passes(reader: PartitionReader, data: Any) -> tuple[PartitionReader, Mapping[Variable, Value], Survey]:
    """The reader once it has learned all, values without rows that show each variable's type, and the survey."""
    partitions = Partitions.of(data, reader.expressions)
    reader, survey = replace(reader, learned=Learned(_object_kinds(partitions))), None
    while True:
        # On no rows, evaluation shows what is still to be learned and what type each variable has.
        evaluator, frame = reader.evaluate(prototype(data))
        reader = replace(reader, learned=evaluator.learned())
        if (
            frame
            and not evaluator.digests
            and (survey or not any(isinstance(frame.values[one], Factor) for one in reader.terms.coded))
        ):
            break
        findings = _observe(partitions, reader)
        survey, reader = survey or findings.survey, _taught(reader, findings.digests)
    # Without factors nothing depends on the kept rows, and the fit's own pass counts them.
    return reader, frame.values, survey or Survey(1, 1, 1, {}, {})


def _observe(partitions: Partitions, reader: PartitionReader) -> _Findings:
    return partitions.reduce(lambda partition: _Findings.of(reader, partition), _Findings.merge)


def _taught(reader: PartitionReader, digests: Mapping[str, Digest[Any]]) -> PartitionReader:
    states = dict(reader.learned.states)
    for key, digest in digests.items():
        try:
            states[key] = (*states.get(key, ()), digest.finish())
        except WilkinsonError as error:
            raise error.reworded(f"{key}: {error}") from None
    return replace(reader, learned=replace(reader.learned, states=states))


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
