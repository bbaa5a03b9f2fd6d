"""What a design is made of, and the plan of its matrix."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import DataError, LimitError, listing
from ...formula.terms import Term, Terms, Variable
from ...grammar.deparse import deparse
from ...grammar.tree import Call, Member, Name, Node, children, quoted_name
from ...numerics.arrays import AnyArray, Integers, require_memory
from ..data.levels import codes_among, known_codes
from ..data.values import Factor, Numeric, RowError, Value, as_factor, as_numeric
from ..expressions.learning import Learned
from ..frame.frame import ModelFrame, Survey
from ..frame.options import Request, remembered
from ..matrix.arrays import Arrays
from ..matrix.plan import Plan
from .margins import made_unique
from .predictors import Covariate, Predictor, learn_levels, learn_predictors
from .structure import Structure, structure_of


@dataclass(frozen=True, eq=False)
class Layout:
    """The terms, what each of their variables turned out to be, and the columns that follow."""

    expanded: Terms
    predictors: Mapping[Variable, Predictor]
    learned: Learned
    response_names: tuple[str, ...] = ()
    response_levels: tuple[str, ...] | None = None
    offset: Variable | bool = False
    """The `offset=` option: its expression, or whether there was an array."""
    response_column: int | None = None
    """For the model of one among several responses, which."""

    @classmethod
    def learn(cls, request: Request, values: Mapping[Variable, Value], survey: Survey, learned: Learned) -> Layout:
        """`values` show each variable's type, and need not have rows."""
        survey.require_rows()
        model, levels = request.terms, None
        names: tuple[str, ...] = ()
        predictors = learn_predictors({key: values[key] for key in model.predictors}, survey, request.contrasts)
        if model.response:
            response = values[model.response]
            names = _response_names(model.response, response)
            levels = learn_levels(model.response, response, survey) if isinstance(response, Factor) else None
        return cls(model, predictors, learned, names, levels, remembered(request.selection.offset))

    def with_terms(self, terms: Iterable[Term]) -> Layout:
        model = self.expanded.with_terms(terms)
        return replace(self, expanded=model, predictors={key: self.predictors[key] for key in model.predictors})

    def has_columns_of(self, other: Layout) -> bool:
        """Whether each of its columns is built just as one of ours is."""
        ours, theirs = self._suffixes(), other._suffixes()
        same_variables = other.predictors.items() <= self.predictors.items()
        return same_variables and other.expanded.intercept <= self.expanded.intercept and theirs.items() <= ours.items()

    def _suffixes(self) -> dict[Term, list[tuple[str, ...]]]:
        pairs = zip(self.expanded.terms, self.structure.ingredients, strict=True)
        return {term: [ingredient.suffixes for ingredient in ingredients] for term, ingredients in pairs}

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.expanded.terms

    @property
    def labels(self) -> tuple[str, ...]:
        return self.expanded.labels

    @property
    def intercept(self) -> bool:
        return self.expanded.intercept

    @property
    def response(self) -> Variable | None:
        return self.expanded.response

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.expanded, self.predictors)

    @property
    def spans(self) -> list[range]:
        return self.structure.spans

    @property
    def width(self) -> int:
        return self.structure.width

    @property
    def columns(self) -> tuple[str, ...]:
        return self.structure.columns

    @property
    def plan(self) -> Plan:
        return self.structure.plan

    def column_index(self) -> pd.Index[str]:
        """A view, because a user may name the index of one table without meaning that of all."""
        return self.structure.index.view()

    def require_memory(self, floats: float, what: str, advice: str) -> None:
        try:
            require_memory(floats, what)
        except LimitError as error:
            raise LimitError(f"{error}: {self.widest_term()}; {advice}") from None

    def widest_term(self) -> str:
        widths = dict(zip(self.expanded.labels, map(len, self.spans), strict=True)) or {"1": 1}
        label = max(widths, key=widths.__getitem__)
        return f"the term {label} has {widths[label]:,} of the {self.width:,} columns"

    def arrays(self, frame: ModelFrame, is_new: bool = False) -> Arrays:
        """The sample in the order that the plan reads it. New rows are checked against what was learned."""
        numbers: list[AnyArray] = []
        codes: list[Integers] = []
        for variable, predictor in self.predictors.items():
            value = frame.values[variable]
            try:
                if isinstance(predictor, Covariate):
                    numbers += _matching_columns(value, predictor)
                else:
                    codes.append((known_codes if is_new else codes_among)(as_factor(value), predictor.levels))
            except DataError as error:
                where = f", {frame.scope.pairing.row(error.position)}" if isinstance(error, RowError) else ""
                raise DataError(f"{variable.label}{where}: {error}") from None
        responses = (
            [] if is_new or not self.expanded.response else self._responses(frame.values[self.expanded.response])
        )
        size, counts = frame.count, self.plan.level_counts
        return Arrays(size, frame.kept, numbers, codes, counts, responses, frame.weights, frame.offset)

    def _responses(self, value: Value) -> list[AnyArray]:
        if self.response_levels is None:
            columns = as_numeric(value).columns
            return columns if self.response_column is None else [columns[self.response_column]]
        codes = codes_among(as_factor(value), self.response_levels)
        return Numeric(codes, codes < 0).columns

    def gaps(self, frame: ModelFrame) -> list[tuple[Integers, range]]:
        """The kept rows in which a term has a missing variable, with the term's columns."""
        found = []
        for term, span in zip(self.expanded.terms, self.spans, strict=True):
            if masks := [frame.gaps[variable.label] for variable in term if variable.label in frame.gaps]:
                missing = np.logical_or.reduce(masks)
                found.append((np.flatnonzero(missing if frame.kept is None else missing[frame.kept]), span))
        return [(rows, span) for rows, span in found if len(rows)]

    def nodes(self, variables: Iterable[Variable]) -> Iterator[Node]:
        """The nodes that new data must evaluate: none below a statistic, which was learned."""
        pending = [variable.node for variable in variables][::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, Call) and (name := quoted_name(node)):
                node = name
            if not (isinstance(node, Call) and deparse(node, exact=True) in self.learned.constants):
                yield node
                pending.extend(reversed(children(node)))

    def column_keys(self, variables: Iterable[Variable]) -> list[str]:
        """The keys in `learned.columns` of what these variables read from new data."""
        keys = (deparse(node) for node in self.nodes(variables) if isinstance(node, Name | Member))
        return [key for key in dict.fromkeys(keys) if key in self.learned.columns]

    def required_columns(self, variables: Iterable[Variable]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.learned.columns[key].name for key in self.column_keys(variables)))

    @property
    def offsets(self) -> tuple[Variable, ...]:
        """Those that are expressions."""
        return (*self.expanded.offsets, self.offset) if isinstance(self.offset, Variable) else self.expanded.offsets


def _response_names(variable: Variable, value: Value) -> tuple[str, ...]:
    if not (isinstance(value, Numeric) and len(value.shape) == 2):
        return (variable.name,)
    names = value.names or [""] * value.shape[1]
    return made_unique([name or f"Y{number + 1}" for number, name in enumerate(names)])


def _matching_columns(value: Value, predictor: Covariate) -> list[AnyArray]:
    number = as_numeric(value)
    suffixes = number.suffixes
    if len(suffixes) != len(predictor.suffixes):
        raise DataError(f"it had {len(predictor.suffixes)} columns in training, but now has {len(suffixes)}")
    if suffixes == predictor.suffixes:
        return number.columns
    if set(suffixes) == set(predictor.suffixes):
        return [number.columns[suffixes.index(suffix)] for suffix in predictor.suffixes]
    if number.names and not all(suffix.isdigit() for suffix in predictor.suffixes):
        raise DataError(f"its columns were {listing(predictor.suffixes)} in training, but are now {listing(suffixes)}")
    return number.columns
