"""Typical values of the data columns behind a fit: a factor's levels, and a number's mean."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from ....errors import DataError, ModelError, did_you_mean, listing
from ....grammar.tree import Call, Group, Member, Name, Node, quoted_name
from ....modelframe.data.columns import read_column
from ....modelframe.data.kinds import conformed
from ....modelframe.data.levels import LevelCensus
from ....modelframe.data.values import TRUTH_LEVELS, Factor, Logical, Numeric, Value, as_factor, matrix_of, picked
from ....modelframe.design.predictors import CodedFactor, find_variable
from ....modelframe.frame.options import variable_from
from ....numerics.arrays import AnyArray, Floats
from ...model import Model
from ...rows import Chunk

_RELABELLINGS = frozenset(
    {
        "factor",
        "as.factor",
        "ordered",
        "as.ordered",
        "as.character",
        "C",
        "relevel",
        "interaction",
        "addNA",
        "droplevels",
        "I",
    }
)


def data_keys(model: Model) -> dict[str, str]:
    """For each data column that the terms and offsets read, its key in what was learned."""
    layout = model.layout
    keys = model.learned.column_keys([*layout.expanded.predictors, *layout.offsets])
    return {model.learned.columns[key].name: key for key in keys}


def kept_column(chunk: Chunk, model: Model, key: str) -> Value:
    return next(_kept_columns(chunk, model, [key]))


def _kept_columns(chunk: Chunk, model: Model, keys: Iterable[str]) -> Iterator[Value]:
    read = chunk.reader()
    for key in keys:
        column = model.learned.columns[key]
        value = conformed(read(variable_from(key), column.name), column.kind)
        yield value if chunk.arrays.kept is None else picked(value, chunk.arrays.kept)


def is_relabelling(node: Node) -> bool:
    """Whether it has a level for each value of the columns that it reads, as factor(n) has and cut(x, 3) has not."""
    if isinstance(node, Group):
        return is_relabelling(node.inner)
    if not isinstance(node, Call) or quoted_name(node):
        return isinstance(node, Name | Member | Call)
    data = [one.value for one in node.arguments if one.name in (None, "x")]
    return node.function in _RELABELLINGS and all(
        map(is_relabelling, data if node.function == "interaction" else data[:1])
    )


def discrete_columns(model: Model, with_cut: bool = False) -> set[str]:
    """Those that are factors or logical, or that the formula makes into factors: `with_cut`, by any means."""
    factors = [
        variable
        for variable, predictor in model.layout.predictors.items()
        if isinstance(predictor, CodedFactor)
        and (is_relabelling(variable.node) or (with_cut and predictor.levels != TRUTH_LEVELS))
    ]
    kinds = ("text", "factor", "ordered", "logical")
    declared = (column.name for column in model.learned.columns.values() if column.kind in kinds)
    return {*declared, *model.learned.required_columns(factors)}


def reference_values(model: Model, names: Collection[str], with_cut: bool = False) -> dict[str, Value]:
    """For each column, a value with a row for each level; for a number, its mean, or its values if it has just two."""
    keys, discrete = (
        {name: key for name, key in data_keys(model).items() if name in names},
        discrete_columns(model, with_cut),
    )

    def tally(chunk: Chunk) -> dict[str, _Tally]:
        columns = zip(keys, _kept_columns(chunk, model, keys.values()), strict=True)
        return {name: _Tally.of(column, name in discrete) for name, column in columns}

    def merge(first: Mapping[str, _Tally], second: Mapping[str, _Tally]) -> dict[str, _Tally]:
        return {name: first[name].merge(second[name]) for name in keys}

    tallies = model.rows("finding typical values").reduce(tally, merge) if keys else {}
    values = {name: tallies[name].finish(name in discrete) for name in keys}
    if blank := [name for name, value in values.items() if not value.shape[0]]:
        raise ModelError(f"{listing(blank)} is missing in every row, so it has no typical value; give one in at=")
    return values


def predictor_names(model: Model, given: str | Sequence[str]) -> list[str]:
    """Data columns. A variable such as factor(n) stands for the column that it reads."""
    layout = model.layout
    names: list[str] = []
    known, variables = data_keys(model), layout.predictors
    for label in given if is_list_like(given) else [given]:
        variable = None if str(label) in known else find_variable(str(label), variables)
        found = model.learned.required_columns([variable]) if variable else (str(label),)
        if len(found) != 1 or found[0] not in known:
            raise ModelError(f"the model has no predictor {label!r}{did_you_mean(str(label), known)}")
        names += found
    return list(dict.fromkeys(names))


def chosen_values(model: Model, at: Mapping[str, Any] | None) -> dict[str, Value]:
    """`at=`, by column."""
    model.require_dummies("a mean at typical values")
    if not isinstance(at := {} if at is None else at, Mapping):
        raise ModelError("at must be a mapping from predictors to values")
    keys, given = data_keys(model), {}
    for label, values in at.items():
        [name] = predictor_names(model, [label])
        try:
            value = read_column(values if is_list_like(values) else [values])
            if value.missing.any() or not value.shape[0]:
                raise DataError("a value is missing")
            kind = model.learned.columns[keys[name]].kind
            given[name] = conformed(value, kind, labels_only=name in discrete_columns(model))
        except DataError as error:
            raise DataError(f"at[{label!r}]: {error}") from None
    return given


@dataclass(frozen=True, slots=True)
class _Tally:
    prototype: Value
    levels: LevelCensus | None = None
    distinct: AnyArray | None = None
    """All of them for a discrete number; for another, enough to tell whether there are more than two."""
    total: Floats | float = 0.0
    count: int = 0

    @classmethod
    def of(cls, value: Value, is_discrete: bool) -> _Tally:
        prototype = picked(value, np.arange(0))
        if not isinstance(value, Numeric):
            return cls(prototype, LevelCensus.of(as_factor(value)))
        present = value.stored[~value.missing]
        distinct = None
        if present.ndim == 1:
            distinct = np.unique(present[:64])
            distinct = np.unique(present) if is_discrete or len(distinct) <= 2 else distinct
        kept = distinct if is_discrete or distinct is None else distinct[:3]
        return cls(prototype, None, kept, present.sum(axis=0, dtype=np.float64), len(present))

    def merge(self, other: _Tally) -> _Tally:
        if self.levels and other.levels:
            return _Tally(self.prototype, self.levels.merge(other.levels))
        if not (self.count and other.count):
            return self if self.count else other
        distinct = (
            None if self.distinct is None or other.distinct is None else np.union1d(self.distinct, other.distinct)
        )
        return _Tally(self.prototype, None, distinct, self.total + other.total, self.count + other.count)

    def finish(self, is_discrete: bool) -> Value:
        if isinstance(self.prototype, Numeric):
            if self.distinct is not None and (is_discrete or len(self.distinct) <= 2):
                return Numeric(self.distinct, unit=self.prototype.unit)
            mean = np.array([self.total / (self.count or np.nan)])
            return matrix_of(mean, self.prototype.names) if mean.ndim == 2 else Numeric(mean, unit=self.prototype.unit)
        levels = self.levels.in_use() if self.levels else ()
        if isinstance(self.prototype, Logical):
            return Logical.of(np.array(levels) == "TRUE")
        return Factor(np.arange(len(levels)), levels)
