"""A variable as the design knows it: some columns of numbers, or levels and a contrast."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from ...errors import DataError, FormulaError, WilkinsonError, did_you_mean, listing, warn
from ...formula.terms import Variable
from ...grammar.tree import Call, quoted_name
from ..data.contrasts import POLYNOMIAL, TREATMENT, Coding, Contrast, ContrastSpec, contrast_from, indicators
from ..data.disguises import misread_number
from ..data.levels import misread_number
from ..data.values import TRUTH_LEVELS, Factor, Logical, Numeric, Value
from ..frame.frame import Survey
from ..frame.options import Contrasts, variable_from
from ..matrix.coding import Coding, indicators


@dataclass(frozen=True, slots=True)
class Covariate:
    suffixes: tuple[str, ...] = ("",)


@dataclass(frozen=True)
class CodedFactor:
    levels: tuple[str, ...]
    contrast: Contrast

    @cached_property
    def contrasts(self) -> Coding:
        return self.contrast.coding(self.levels)

    @cached_property
    def dummies(self) -> Coding:
        return indicators(self.levels)


Predictor: TypeAlias = Covariate | CodedFactor

_ONE_COLUMN = Covariate()


def learn_predictors(
    values: Mapping[Variable, Value], survey: Survey, contrasts: Contrasts
) -> dict[Variable, Predictor]:
    asked = _asked_contrasts(values, contrasts)
    return {
        variable: (_ONE_COLUMN if len(value.shape) == 1 else Covariate(value.suffixes))
        if isinstance(value, Numeric)
        else _coded_factor(
            variable, value, survey, asked.get(variable), contrasts if isinstance(contrasts, str) else None
        )
        for variable, value in values.items()
    }


def learn_levels(variable: Variable, value: Factor, survey: Survey) -> tuple[str, ...]:
    label, node = variable.label, variable.node
    try:
        levels = survey.levels[variable].in_use()
    except DataError as error:
        raise DataError(node.span.point(f"{label}: {error}")) from None
    is_bare = value.is_text or not isinstance(node, Call) or quoted_name(node)
    if is_bare and (cell := misread_number(levels, survey.kept, not value.is_text)) is not None:
        kind, text = ("text", label) if value.is_text else ("a factor", f"as.character({label})")
        raise DataError(
            node.span.point(
                f"{label} is {kind}, but its values look like numbers (one is {cell!r}); mend the column or "
                f"write as.numeric({text}), or factor({label}) if they are codes"
            )
        )
    return levels


def _coded_factor(
    variable: Variable, value: Factor | Logical, survey: Survey, asked: ContrastSpec | None, for_all: str | None
) -> CodedFactor:
    levels, contrast = TRUTH_LEVELS, TREATMENT if for_all is None else Contrast.named(for_all)
    if isinstance(value, Factor):
        levels = learn_levels(variable, value, survey)
        if len(levels) < 2:
            message = f"{variable.label} has only the levels [{listing(levels)}] in the rows used; a factor needs two"
            raise DataError(variable.node.span.point(message))
        if value.contrast and levels == value.levels:
            contrast = value.contrast
        elif value.ordered and for_all is None:
            contrast = POLYNOMIAL
        if value.contrast and levels != value.levels:
            warn(f"{variable.label} has lost levels, so as in R its own contrast is dropped; use contrasts= instead")
    try:
        contrast = contrast if asked is None else contrast_from(asked, levels)
        contrast.require_levels(levels)
    except WilkinsonError as error:
        raise type(error)(f"contrast for {variable.label}: {error}") from None
    return CodedFactor(levels, contrast)


def _asked_contrasts(values: Mapping[Variable, Value], contrasts: Contrasts) -> dict[Variable, ContrastSpec]:
    if contrasts is None or isinstance(contrasts, str):
        return {}
    if not isinstance(contrasts, Mapping):
        raise DataError("contrasts must be a name such as 'contr.sum', or a mapping from factors to contrasts")
    factors = {variable.name: variable for variable, value in values.items() if not isinstance(value, Numeric)}
    asked = {}
    for label, spec in contrasts.items():
        if (variable := find_variable(label, factors)) is None:
            hint = did_you_mean(str(label), factors)
            raise DataError(f"contrasts names {label!r}, which is not a factor of the model{hint}")
        asked[variable] = spec
    return asked


def find_variable(label: str, variables: Mapping[str, Variable]) -> Variable | None:
    """By name, however it is spaced."""
    try:
        return variables.get(label) or variables.get(variable_from(str(label)).name)
    except FormulaError:
        return None
