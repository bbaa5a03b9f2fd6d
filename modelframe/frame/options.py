"""The options that every call on a formula and data takes."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from ...errors import DataError, FormulaError, require_choice
from ...formula.formula import Formula, has_dot, parts_in, terms_of
from ...formula.terms import Terms, Variable, is_bar
from ...grammar.parser import parse_expression
from ..data.contrasts import Contrast, ContrastSpec
from ..data.values import Value
from ..expressions.scope import Scope

NaAction: TypeAlias = Literal["omit", "exclude", "fail", "pass"]
Unseen: TypeAlias = Literal["error", "nan", "zero"]
"""What a level that was never seen gives in the terms of its factor."""
Contrasts: TypeAlias = "str | Mapping[str, ContrastSpec] | None"
RowOption: TypeAlias = "str | ArrayLike | None"
"""A string in the formula language, or an array with one entry for each row of the data."""


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    """Each of the first three is a Variable, an array or None."""

    weights: Any = None
    subset: Any = None
    offset: Any = None
    contrasts: Contrasts = None
    na_action: NaAction = "omit"
    full_rank: bool = True
    drop_unused_levels: bool = True

    @classmethod
    def given(
        cls,
        weights: RowOption,
        subset: RowOption,
        offset: RowOption,
        contrasts: Contrasts,
        na_action: NaAction,
        full_rank: bool = True,
        drop_unused_levels: bool = True,
    ) -> Options:
        """From the caller's arguments."""
        require_choice("na_action", na_action, ("omit", "exclude", "fail", "pass"))
        if isinstance(contrasts, str):
            Contrast.named(contrasts)  # A misspelling is an error even where the model has no factor.
        elif isinstance(contrasts, Mapping):
            contrasts = {key: spec if callable(spec) else deepcopy(spec) for key, spec in contrasts.items()}
        return cls(
            as_option(weights),
            as_option(subset),
            as_option(offset),
            contrasts,
            na_action,
            full_rank,
            drop_unused_levels,
        )

    @property
    def expressions(self) -> tuple[Variable, ...]:
        return tuple(one for one in (self.weights, self.subset, self.offset) if isinstance(one, Variable))

    def for_dask(self) -> tuple[Variable, ...]:
        """The expressions, if there is no array: it could not be paired with the partitions."""
        options = {"weights": self.weights, "subset": self.subset, "offset": self.offset}
        return tuple(expression_for_dask(option, name) for name, option in options.items() if option is not None)

    def holding(self, values: Mapping[str, Value]) -> Options:
        """With our own copies in place of the user's arrays."""
        arrays: dict[str, Any] = {
            name: value for name, value in values.items() if not isinstance(getattr(self, name), Variable)
        }
        return replace(self, **arrays) if arrays else self


def parts_in_scope(
    formula: Formula, scope: Scope, specials: tuple[str, ...] = (), random: bool = False
) -> tuple[Terms, ...]:
    """With `.` expanded. Nothing that the caller has not asked for is passed over."""
    parts = parts_in(formula, scope.table.columns if scope.table else None, specials)
    for terms in parts:
        for name in terms.removed_names:  # It is never read, but a misspelling would leave the real one in.
            scope.require_known(name)
        if not random and (bar := next((one for one in terms.specials if is_bar(one.node)), None)):
            message = (
                "random effects are read by model_matrix(random=True); write y ~ x | g to absorb g, "
                "aov with Error(g) for strata, or I(a | b) for 'a or b'"
            )
            raise FormulaError(bar.node.span.point(message))
    return parts


def terms_in(formula: Formula, scope: Scope, specials: tuple[str, ...] = (), random: bool = False) -> Terms:
    """For a caller that reads one part."""
    first, *others = parts_in_scope(formula, scope, specials, random)
    if others:
        raise FormulaError(
            f"| divides {formula} into parts, which model_matrices reads, and of which lm and glm absorb the second; "
            "write I(a | b) for 'a or b'"
        )
    return first


def terms_to_fit(formula: Formula, scope: Scope) -> Terms:
    """The first part, with the second as its absorbed terms. They span the constant, and `.` leaves them out."""
    first, *others = parts_in_scope(formula, scope)
    if not others:
        return first
    if len(others) > 1 or others[0].specials or has_dot(formula.parts[1]):
        raise FormulaError(
            "a fit has at most two parts, y ~ x | factors to absorb, and any offset or dot in the first; "
            "model_matrices reads more, as for instruments"
        )
    if not (absorbed := others[0].terms):
        return first
    dotted = {one for term in absorbed for one in term} - set(terms_of(formula).mentioned)
    return replace(
        first.with_terms(term for term in first.terms if dotted.isdisjoint(term)), intercept=True, absorbed=absorbed
    )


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
