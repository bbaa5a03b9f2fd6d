"""Generalised variance inflation factors (Fox and Monette, 1992)."""

from __future__ import annotations

import numpy as np

from ...errors import ModelError, require_choice, warn
from ...numerics.arrays import Floats
from ...numerics.linalg import invert, triangle
from ..model import Model
from ..report.table import Column, Kind, Table
from ..result import Fit, model_of


def vif(fit: Fit, type: str = "terms") -> Table:
    """How much collinearity inflates each term's confidence region.

    With `type="predictor"`, as in R's car, each data column is taken together with all that it interacts with.

    >>> wk.vif(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))
            GVIF Df GVIF^(1/(2*Df))
    age 1.013904  1        1.006928
    sex 1.013904  1        1.006928
    """
    require_choice("type", type, ("terms", "predictor"))
    model = model_of(fit, "vif")
    layout, learned = model.layout, model.learned
    if len(layout.spans) < 2:
        raise ModelError("vif needs at least two terms")
    model.require_dummies("vif")
    if len(model.kept) < model.rank:
        raise ModelError("vif is undefined with infinite coefficients, as under separation")
    if model.rank < layout.width:
        raise ModelError("vif is undefined with aliased coefficients: their inflation is infinite")
    if not layout.intercept:
        warn("without an intercept, vif measures collinearity about zero and may not be sensible")
    if type == "terms":
        return _table(model, dict(zip(layout.labels, map(list, layout.spans), strict=True)), [], {})
    reads = [learned.required_columns(term) for term in layout.terms]
    names = learned.required_columns(layout.expanded.predictors)
    related = {name: [other for other in names if any({name, other} <= set(term) for term in reads)] for name in names}
    groups = {
        name: [
            column for term, span in zip(reads, layout.spans, strict=True) if set(term) <= set(kin) for column in span
        ]
        for name, kin in related.items()
    }
    notes = {
        "Interacts With": [", ".join(other for other in kin if other != name) or "--" for name, kin in related.items()],
        "Other Predictors": [
            ", ".join(other for other in names if other not in kin) or "--" for kin in related.values()
        ],
    }
    return _table(model, groups, ["GVIFs computed for predictors"], notes)


def _table(model: Model, groups: dict[str, list[int]], heading: list[str], notes: dict[str, list[str]]) -> Table:
    """A group's GVIF is the determinant of its block of X'X, centred, times that of its block of the inverse."""
    first = int(model.layout.intercept)
    centred = model.triangle[first:, first:]
    inverse = invert(centred).T
    blocks = [np.array(columns) - first for columns in groups.values()]
    logs = np.array([_log_determinant(centred[:, block]) + _log_determinant(inverse[:, block]) for block in blocks])
    df = np.array(list(map(len, blocks)), dtype=np.float64)
    columns = {"GVIF": np.exp(logs), "Df": df, "GVIF^(1/(2*Df))": np.exp(logs / (2 * df))}
    typed = {name: Column.of(Kind.NUMBER, values) for name, values in columns.items()}
    return Table(heading, list(groups), typed | {name: Column.of(Kind.TEXT, texts) for name, texts in notes.items()})


def _log_determinant(columns: Floats) -> float:
    """Of their inner products."""
    return 2 * float(np.log(abs(triangle(columns).diagonal())).sum())
