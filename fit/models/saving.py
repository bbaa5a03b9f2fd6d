"""A fit as JSON: its design and its small matrices, and no rows.

The keys are the format's, and are written out so that no renaming in the code can change a user's file.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...formula.formula import Formula
from ...formula.terms import Variable, is_bar
from ...modelframe.design.documents import Record, ordered
from ...modelframe.design.layout import Layout
from ...modelframe.design.saving import design_from_record, design_record, option_from, option_record
from ...modelframe.expressions.learning import Learned
from ..leastsquares.absorbed.absorption import Absorbed
from ..leastsquares.absorbed.within import Projection
from ..leastsquares.solution import Solution
from ..model import Model


def model_record(model: Model) -> Record:
    """What every kind of model saves."""
    also = (model.weighting,) if isinstance(model.weighting, Variable) else ()
    return ordered(
        formula=str(model.written),
        design=design_record(model.layout, model.learned, also=also),
        solution=_solution_record(model._solution),
        omitted=model.omitted,
        weights_option=option_record(model.weighting),
    )


def model_fields(
    record: Record, env: Mapping[str, Any]
) -> tuple[Formula, Layout, Learned, Solution, int, Variable | bool, None]:
    """The fields of a `Model`, in order."""
    (layout, learned, *_), solution = design_from_record(record["design"], env), _solution_from(record["solution"])
    rank, width, responses = solution.rank, layout.width, len(layout.response_names)
    arrays = solution.upper, solution.effects, solution.coefficients, solution.residual_norms
    if [array.shape for array in arrays] != [(rank, width), (rank, responses), (width, responses), (responses,)]:
        raise ValueError("its matrices do not match its design")
    if solution.square.shape != (rank, rank) or solution.df_residual < 0:
        raise ValueError("its rank does not match its rows")
    weighting = option_from(record["weights_option"])
    # In version 1, a | between terms meant "or".
    written = str(layout.expanded) if any(is_bar(one.node) for one in layout.predictors) else record["formula"]
    return Formula(written), layout, learned, solution, int(record["omitted"]), weighting, None


def _solution_record(solution: Solution) -> Record:
    return ordered(
        upper=solution.upper,
        kept=solution.kept,
        effects=solution.effects,
        coefficients=solution.coefficients,
        residual_norms=solution.residual_norms,
        count=solution.count,
        weight=solution.weight,
        tol=solution.tol,
        amplification=solution.amplification,
        probe=solution.null_vector,
        corrections=solution.corrections,
        **({} if solution.residual_triangle is None else {"residual_triangle": solution.residual_triangle}),
        **({"absorbed": _absorbed_record(solution.absorbed, solution)} if solution.absorbed else {}),
    )


def _absorbed_record(absorbed: Absorbed, solution: Solution) -> Record:
    """Without rows, the effects on X serve only to tell which new rows are estimable."""
    return ordered(
        values=absorbed.values,
        counts=absorbed.projection.counts,
        on_columns=None if solution.null_vector is None else absorbed.projection.effects,
        centres=absorbed.projection.centres,
        probe=absorbed.null_vector,
        rank=absorbed.rank,
        is_rank_exact=absorbed.is_rank_exact,
        explained=absorbed.explained,
        limits=absorbed.limits,
    )


def _absorbed_from(record: Record) -> Absorbed:
    effects = np.zeros((0, 0)) if record["on_columns"] is None else record["on_columns"]
    projection = Projection(tuple(record["counts"]), effects, record["centres"])
    rest = record["probe"], record["rank"], record["is_rank_exact"], record["explained"], record["limits"]
    return Absorbed(record["values"], projection, *rest)


def _solution_from(record: Record) -> Solution:
    return Solution(
        upper=record["upper"],
        kept=record["kept"],
        effects=record["effects"],
        coefficients=record["coefficients"],
        residual_norms=record["residual_norms"],
        count=record["count"],
        weight=record["weight"],
        tol=record["tol"],
        amplification=record["amplification"],
        null_vector=record["probe"],
        corrections=record["corrections"],
        residual_triangle=record.get("residual_triangle"),
        absorbed=_absorbed_from(record["absorbed"]) if "absorbed" in record else None,
    )
