"""update: the same data and options, for another formula."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from ...errors import ModelError, WilkinsonError, listing, require_choice, warn
from ...formula.formula import Formula, terms_of
from ...grammar.tree import Member, walk
from ...modelframe.design.predictors import find_variable
from ...modelframe.expressions.scope import checked_env
from ...modelframe.frame.options import Contrasts, Options, remembered
from ..model import Fit, require_fit
from ..rows import source_of
from .lm import LinearModel, fit_formula


def update(fit: LinearModel, change: str | Formula = ". ~ .", **options: Any) -> LinearModel:
    """Refit with a changed formula, in which each `.` stands for that side of the old one.

    Any argument of `lm` may be changed too. As in R, missing rows are dropped anew for the new
    variables; `anova` refuses to compare models whose rows differ.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> print(wk.update(fit, ". ~ . * sex").formula)
    weight ~ age + sex + age:sex
    """
    own = {variable.node for variable in require_fit(fit, "update").layout.expanded.variables}
    if idle := [name.text for name in terms_of(Formula(change)).removed_names if name not in own and name.text != "."]:
        warn(f"the model has no variable {listing(idle)}, so removing it changes nothing")
    return refit(fit, fit.formula_of(fit.layout.expanded).update(change), sys._getframe(1), options)


def refit(fit: Fit, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> LinearModel:
    origin = fit.source("refitting")
    if fit.layout.response_column is not None and fit.formula.response == fit.design.formula.response:
        raise ModelError("one column of a matrix response cannot be refitted on its own; fit that column instead")
    for name in changes:
        require_choice("an option of update", name, (*Options._fields, "data", "backend", "tol", "env"))
    old, contrasts = origin.request.selection, _still_wanted(origin.request.contrasts, formula)
    options = Options(old.weights, old.subset, old.offset, contrasts, old.na_action)
    source = origin.rows.source(caller, env := checked_env(changes.get("env")))
    nodes = (node for variable in fit.layout.expanded.variables for node in walk(variable.node))
    if "data" in changes or any(isinstance(node, Member) and node.table in env for node in nodes):
        for name in ("weights", "subset", "offset"):
            if remembered(getattr(old, name)) is True and name not in changes:
                raise WilkinsonError(f"{name} was an array for the old data; pass {name}= for the new data too")
    if "data" in changes:
        source = source_of(changes["data"], source.env, caller)
    options = options._replace(**{name: changes[name] for name in Options._fields if name in changes})
    backend, tol = changes.get("backend", origin.backend), changes.get("tol", fit.solution.tol)
    return fit_formula(formula, source, options, backend, tol)


def _still_wanted(contrasts: Contrasts, formula: Formula) -> Contrasts:
    if not isinstance(contrasts, Mapping):
        return contrasts
    variables = {variable.name: variable for variable in terms_of(formula).predictors}
    return {label: contrast for label, contrast in contrasts.items() if find_variable(label, variables)}
