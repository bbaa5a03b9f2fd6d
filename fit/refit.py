"""update: the same data and options, for another formula."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from ..errors import ModelError, WilkinsonError, listing, require_choice, warn
from ..formula.formula import Formula, terms_of
from ..modelframe.predictors import find_variable
from ..modelframe.request import Contrasts, remembered
from .model import LinearModel, lm
from .state import Fit, require_fit


def update(fit: LinearModel, change: str | Formula = ". ~ .", **options: Any) -> LinearModel:
    """Refit with a changed formula, in which each `.` stands for that side of the old one.

    Any argument of `lm` may be changed too. As in R, missing rows are dropped anew for the new
    variables; `anova` refuses to compare models whose rows differ.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> print(wk.update(fit, ". ~ . * sex").formula)
    weight ~ age + sex + age:sex
    """
    own = {variable.node for variable in require_fit(fit, "update").blueprint.model.variables}
    if idle := [name.text for name in terms_of(Formula(change)).removed_names if name not in own and name.text != "."]:
        warn(f"the model has no variable {listing(idle)}, so removing it changes nothing")
    return refit(fit, fit.formula_of(fit.blueprint.model).update(change), sys._getframe(1), options)


def refit(fit: Fit, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> LinearModel:
    origin = fit.source("refitting")
    if fit.blueprint.response_column is not None and fit.formula.response == fit.design.formula.response:
        raise ModelError("one column of a matrix response cannot be refitted on its own; fit that column instead")
    options = {name: getattr(origin.request.selection, name) for name in ("weights", "subset", "offset")}
    for name, option in options.items():
        if remembered(option) is True and "data" in changes and name not in changes:
            raise WilkinsonError(f"{name} was an array for the old data; pass {name}= for the new data too")
    for name in changes:
        require_choice(
            "an option of update", name, (*options, "data", "backend", "tol", "na_action", "contrasts", "env")
        )
    data, env = origin.rows.data(caller, changes.get("env"))
    options |= {
        "data": data,
        "backend": origin.backend,
        "tol": fit.solution.tol,
        "na_action": origin.request.selection.na_action,
        "contrasts": _still_wanted(origin.request.contrasts, formula),
    }
    return lm(formula, **{**options, **changes, "env": env})


def _still_wanted(contrasts: Contrasts, formula: Formula) -> Contrasts:
    if not isinstance(contrasts, Mapping):
        return contrasts
    variables = {variable.name: variable for variable in terms_of(formula).predictors}
    return {label: contrast for label, contrast in contrasts.items() if find_variable(label, variables)}
