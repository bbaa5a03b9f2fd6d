"""A formula with its options: all that a caller asks for, apart from the data."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from ...errors import DataError, require_choice
from ...formula.formula import Formula, terms_of
from ...formula.terms import Terms, Variable
from ...grammar.parser import parse_expression
from ..data.contrasts import Contrast, ContrastSpec
from ..data.values import Value
from ..expressions.scope import Scope

NaAction: TypeAlias = Literal["omit", "exclude", "fail", "pass"]
Contrasts: TypeAlias = "str | Mapping[str, ContrastSpec] | None"
RowOption: TypeAlias = Any
"""A string in the formula language, or an array with one entry for each row of the data."""


class Options(NamedTuple):
    """As the caller gave them."""

    weights: RowOption = None
    subset: RowOption = None
    offset: RowOption = None
    contrasts: Contrasts = None
    na_action: NaAction = "omit"


@dataclass(frozen=True, slots=True, eq=False)
class Selection:
    """Which rows count, and how much. Each of the first three is a Variable, an array or None."""

    weights: Any = None
    subset: Any = None
    offset: Any = None
    na_action: NaAction = "omit"
    offsets: tuple[Variable, ...] = ()
    """The variables that add to `offset`."""

    def expressions_only(self) -> tuple[Variable, ...]:
        """The options, for Dask data: an array could not be paired with the partitions."""
        options = {"weights": self.weights, "subset": self.subset, "offset": self.offset}
        return tuple(expression_for_dask(option, name) for name, option in options.items() if option is not None)


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    terms: Terms
    selection: Selection
    contrasts: Contrasts = None

    @classmethod
    def of(cls, formula: Formula, scope: Scope, options: Options) -> Request:
        weights, subset, offset, contrasts, na_action = options
        require_choice("na_action", na_action, ("omit", "exclude", "fail", "pass"))
        if isinstance(contrasts, str):
            Contrast.named(contrasts)  # A misspelling is an error even where the model has no factor.
        terms = terms_of(formula, scope.table.columns if scope.table else None)
        for name in terms.removed_names:  # It is never read, but a misspelling would leave the real one in.
            scope.require_known(name)
        contrasts = (
            {key: (spec if callable(spec) else deepcopy(spec)) for key, spec in contrasts.items()}
            if isinstance(contrasts, Mapping)
            else contrasts
        )
        selection = Selection(as_option(weights), as_option(subset), as_option(offset), na_action, terms.offsets)
        return cls(terms, selection, contrasts)

    def holding(self, values: Mapping[str, Value]) -> Request:
        """With our own copies in place of the options that were the user's arrays."""
        arrays: dict[str, Any] = {
            name: value for name, value in values.items() if not isinstance(getattr(self.selection, name), Variable)
        }
        return replace(self, selection=replace(self.selection, **arrays)) if arrays else self

    @property
    def expressions(self) -> tuple[Variable, ...]:
        return (*self.terms.variables, *self.selection.expressions_only())


def as_option(option: RowOption) -> Variable | Any:
    return variable_from(option) if isinstance(option, str) else option


def expression_for_dask(option: Variable | Any, name: str) -> Variable:
    if not isinstance(option, Variable):
        raise DataError(f"with Dask data, {name} must be a string such as a column's name")
    return option


def remembered(option: Variable | Any) -> Variable | bool:
    """What a model keeps of an option: its expression, or whether there was an array."""
    return option if isinstance(option, Variable) else option is not None


@lru_cache(maxsize=256)
def variable_from(text: str) -> Variable:
    return Variable.of(parse_expression(text))
