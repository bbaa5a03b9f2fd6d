"""update: the same data and options, for another formula."""

from __future__ import annotations

import sys
from typing import Any

from ...errors import FormulaError, listing, warn
from ...formula.formula import Formula, terms_of
from ...grammar.tree import quoted_name
from ..result import AnyFit, model_of


def update(fit: AnyFit, change: str | Formula = ". ~ .", **options: Any) -> AnyFit:
    """Refit with a changed formula, in which each `.` stands for that side of the old one.

    Any argument of the call may be changed too. As in R, missing rows are dropped anew for the new
    variables; `anova` refuses to compare models whose rows differ.

    >>> fit = wk.lm("weight ~ age", wk.datasets.load("birthweight"))
    >>> print(wk.update(fit, ". ~ . * sex").formula)
    weight ~ age + sex + age:sex
    """
    model, change = model_of(fit, "update"), Formula(change)
    own = {quoted_name(variable.node) or variable.node for variable in model.layout.expanded.variables}
    if idle := [name.text for name in terms_of(change).removed_names if name not in own and name.text != "."]:
        warn(f"the model has no variable {listing(idle)}, so removing it changes nothing")
    removed = {name.text for name in terms_of(change).removed_names} - {one.name for one in model.layout.predictors}
    if absorbed := [one.name for one in model.layout.inputs if one.name in removed]:
        raise FormulaError(
            f'{absorbed[0]} is absorbed, in the second part; to remove it write ". ~ . | . - {absorbed[0]}"'
        )
    return type(fit)(model.update(model.formula_of(model.layout.expanded).update(change), sys._getframe(1), options))
