"""The same model under other contrasts, as a change of basis that needs no data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...modelframe.arrays import Floats
from ...modelframe.blueprint import Blueprint
from ...modelframe.contrasts import SUM
from ...modelframe.matrix.dense import dense_block
from ...modelframe.matrix.frame import Block
from ...modelframe.predictors import Classifier, Predictor


def sum_to_zero(blueprint: Blueprint) -> Floats:
    """M such that X @ M is the design matrix under sum-to-zero contrasts."""
    recoded = replace(blueprint, predictors={key: _summed(one) for key, one in blueprint.predictors.items()})
    if recoded.predictors == blueprint.predictors:
        return np.eye(blueprint.width)
    anchors = _anchors(blueprint)
    ours = dense_block(blueprint.plan, anchors)
    scales = abs(ours).max(axis=0)
    change = np.linalg.lstsq(ours / scales, dense_block(recoded.plan, anchors))[0]
    # What rounding leaves in place of a zero would be magnified by columns of large numbers.
    return np.asarray(np.where(abs(change) < 1e-11, 0, change) / scales[:, None])


def _summed(predictor: Predictor) -> Predictor:
    """Fewer contrasts than a full set are a smaller model, and stay as they are."""
    if isinstance(predictor, Classifier) and predictor.contrasts.width == len(predictor.levels) - 1:
        return Classifier(predictor.levels, SUM)
    return predictor


def _anchors(blueprint: Blueprint) -> Block:
    """Made-up rows that determine any function in the model: each strip's cells, with its numbers at 1.

    All other factors are at their first level, and all other numbers at 0.
    """
    plan = blueprint.plan
    sizes = [plan.cell_count(strip.factors) for strip in plan.strips]
    blueprint.require_memory(6 * sum(sizes) * plan.width, "a type 3 table", "use type=2")
    number_count = 1 + max((number for strip in plan.strips for number in strip.product), default=-1)
    numbers, codes = np.zeros((number_count, sum(sizes))), np.zeros((len(plan.level_counts), sum(sizes)), np.intp)
    for strip, size, stop in zip(plan.strips, sizes, np.cumsum(sizes), strict=True):
        numbers[list(strip.product), stop - size : stop] = 1
        shape = [plan.level_counts[factor] for factor in strip.factors]
        codes[list(strip.factors), stop - size : stop] = np.indices(shape).reshape(len(shape), size)
    return Block(sum(sizes), list(numbers), list(codes), plan.level_counts)
