"""A variable as the design knows it: some columns of numbers, or levels and a contrast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from ...errors import DataError, FormulaError, WilkinsonError, did_you_mean, listing
from ...formula.terms import Variable
from ...grammar.spelling import quote_name
from ...grammar.tree import Call, quoted_name
from ..data.contrasts import POLYNOMIAL, TREATMENT, Contrast, ContrastSpec, contrast_from
from ..data.disguises import misread_number
from ..data.values import TRUTH_LEVELS, Factor, Logical, Numeric, Value
from ..frame.frame import Survey
from ..frame.options import Contrasts, Options, variable_from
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


def learn_predictors(values: Mapping[Variable, Value], survey: Survey, options: Options) -> dict[Variable, Predictor]:
    asked = _asked_contrasts(values, options.contrasts)
    return {
        variable: (_ONE_COLUMN if len(value.shape) == 1 else Covariate(value.suffixes))
        if isinstance(value, Numeric)
        else _coded_factor(variable, value, survey, asked.get(variable), options)
        for variable, value in values.items()
    }


def learn_levels(variable: Variable, value: Factor, survey: Survey, options: Options) -> tuple[str, ...]:
    label, node, census = variable.label, variable.node, survey.levels[variable]
    try:
        levels = census.in_use() if options.drop_unused_levels else tuple(census.finish())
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
    variable: Variable, value: Factor | Logical, survey: Survey, asked: ContrastSpec | None, options: Options
) -> CodedFactor:
    levels = learn_levels(variable, value, survey, options) if isinstance(value, Factor) else TRUTH_LEVELS
    if not options.full_rank:
        return CodedFactor(levels, TREATMENT)
    if len(levels) < 2:
        message = f"{variable.label} has only the levels [{listing(levels)}] in the rows used; a factor needs two"
        raise DataError(variable.node.span.point(message), column=variable.name, levels=levels)
    for_all = options.contrasts if isinstance(options.contrasts, str) else None
    contrast = (
        Contrast.named(for_all) if for_all else POLYNOMIAL if isinstance(value, Factor) and value.ordered else TREATMENT
    )
    if isinstance(value, Factor) and value.contrast and asked is None:
        if levels != value.levels and value.contrast.matrix is not None:
            message = f"{variable.label} has a contrast for the levels {listing(value.levels)}, "
            message += f"but the rows used have only {listing(levels)}"
            raise DataError(variable.node.span.point(f"{message}; give one for those in contrasts="))
        contrast = value.contrast
    try:
        contrast = contrast if asked is None else contrast_from(asked, levels)
        contrast.require_levels(levels)
    except WilkinsonError as error:
        raise error.reworded(f"contrast for {variable.label}: {error}") from None
    return CodedFactor(levels, contrast)


def _asked_contrasts(values: Mapping[Variable, Value], contrasts: Contrasts) -> dict[Variable, ContrastSpec]:
    if contrasts is None or isinstance(contrasts, str):
        return {}
    if not isinstance(contrasts, Mapping):
        raise DataError("contrasts must be a name such as 'contr.sum', or a mapping from factors to contrasts")
    factors = [variable for variable, value in values.items() if not isinstance(value, Numeric)]
    asked = {}
    for label, spec in contrasts.items():
        if (variable := find_variable(label, factors)) is None:
            hint = did_you_mean(str(label), (one.name for one in factors))
            raise DataError(f"contrasts names {label!r}, which is not a factor of the model{hint}")
        if variable in asked:
            raise DataError(f"contrasts names {variable.label} twice")
        asked[variable] = spec
    return asked


def find_variable(label: str, variables: Iterable[Variable]) -> Variable | None:
    """By name, however it is spaced or quoted."""
    known = {spelling: one for one in variables for spelling in (one.key, quote_name(one.name), one.name)}
    try:
        return known.get(label) or known.get(quote_name(str(label))) or known.get(variable_from(str(label)).key)
    except FormulaError:
        return None
