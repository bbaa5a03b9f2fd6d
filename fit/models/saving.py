"""A fit as JSON: its design and its small matrices, and no rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ...formula.formula import Formula
from ...formula.terms import Variable
from ...modelframe.design.saving import (
    Record,
    layout_from_record,
    layout_record,
    option_from,
    option_record,
    ordered,
)
from ..leastsquares.solution import Solution
from ..model import Estimate, Fit


def fit_record(fit: Fit) -> Record:
    return ordered(
        formula=str(fit.written),
        design=layout_record(fit.layout, (fit.weighting,) if isinstance(fit.weighting, Variable) else ()),
        solution=ordered(**{field.name: getattr(fit.solution, field.name) for field in fields(Solution)}),
        omitted=fit.omitted,
        weights_option=option_record(fit.weighting),
    )


def fit_from_record(record: Record, env: Mapping[str, Any]) -> Fit:
    layout, solution = layout_from_record(record["design"], env), Solution(**record["solution"])
    rank, width, responses = solution.rank, layout.width, len(layout.response_names)
    arrays = solution.upper, solution.effects, solution.coefficients, solution.residual_norms
    if [array.shape for array in arrays] != [(rank, width), (rank, responses), (width, responses), (responses,)]:
        raise ValueError("its matrices do not match its design")
    if solution.square.shape != (rank, rank) or solution.df_residual < 0:
        raise ValueError("its rank does not match its rows")
    weighting = option_from(record["weights_option"])
    return Fit(Estimate(layout, solution), Formula(record["formula"]), int(record["omitted"]), weighting, None)
