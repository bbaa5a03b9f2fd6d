"""Specials: calls such as strata(g), to which the caller gives a meaning. Only their arguments are evaluated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...errors import DataError
from ...formula.terms import Variable
from ...grammar.tree import Call
from ..data.copies import to_python
from ..data.levels import codes_among, known_codes
from ..data.values import Factor, Value, as_factor, picked
from ..expressions.evaluate import Evaluator
from ..frame.frame import ModelFrame, Survey
from ..frame.options import Unseen
from .reading import located


@dataclass(frozen=True, eq=False)
class Special:
    """A special, evaluated on the kept rows. A column is an array, or a Categorical if it is text or a factor.

    >>> data = {"t": [5, 8, None], "e": [1, 0, 1], "x": [1, 2, 3]}
    >>> [special] = wk.model_matrix("Surv(t, event = e) ~ x", data, specials=["Surv"]).specials
    >>> special.name, special.label, special.arguments, special.keywords
    ('Surv', 'Surv(t, event = e)', (array([5., 8.]),), {'event': array([1., 0.])})
    """

    name: str
    label: str
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]


def arguments_of(special: Variable) -> list[Variable]:
    assert isinstance(special.node, Call)
    return [Variable.of(argument.value) for argument in special.node.arguments]


@dataclass(frozen=True, slots=True, eq=False)
class CodedSpecial:
    variable: Variable
    columns: Mapping[Variable, tuple[str, ...] | None]
    """The arguments that have a value for each row, with the levels of those that are factors."""

    @classmethod
    def learn(cls, variable: Variable, frame: ModelFrame, survey: Survey) -> CodedSpecial:
        columns = [one for one in arguments_of(variable) if one in frame.values]
        return cls(variable, {one: survey.levels[one].in_use() if one in survey.levels else None for one in columns})

    def on(self, frame: ModelFrame, evaluator: Evaluator, unseen: Unseen | None) -> Special:
        node = self.variable.node
        assert isinstance(node, Call)
        values = [
            to_python(self._column(one, frame, unseen) if one in self.columns else evaluator.found(one).value)
            for one in arguments_of(self.variable)
        ]
        named = list(zip((argument.name for argument in node.arguments), values, strict=True))
        arguments = tuple(value for name, value in named if not name)
        return Special(node.function, self.variable.label, arguments, {name: value for name, value in named if name})

    def _column(self, argument: Variable, frame: ModelFrame, unseen: Unseen | None) -> Value:
        value = frame.values[argument]
        if (levels := self.columns[argument]) is not None:
            factor = as_factor(value)
            try:
                codes = (known_codes if unseen == "error" else codes_among)(factor, levels)
            except DataError as error:
                raise located(error, argument, frame) from None
            value = Factor(codes, levels, ordered=factor.ordered)
        return value if frame.kept is None else picked(value, frame.kept)
