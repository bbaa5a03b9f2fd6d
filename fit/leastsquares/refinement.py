"""Iterative refinement, for the fits that would otherwise lose digits.

The residuals r and X'r are computed almost exactly, and the semi-normal equations R'R d = X'r give a correction d.
Each round gains as many digits as the plain solution had, so one or two reach all that the data determine.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ...modelframe.matrix.arrays import Arrays
from ...modelframe.matrix.dense import dense_block, dense_rows
from ...modelframe.matrix.plan import Plan
from ...numerics import routes
from ...numerics.arrays import Floats, Integers
from ...numerics.exact import Pair, Pieces, add, times, two_sum
from ...numerics.linalg import EPSILON, amplification, back_solve, norms
from ...numerics.threads import fold_blocks
from .solution import Solution
from .source import response_block, with_responses

Misfit: TypeAlias = tuple[Pair, Floats]
"""[X y]'r, and the norm of r."""

_MOST_ROUNDS = 8


def loses_digits(solution: Solution) -> bool:
    """Ill conditioning costs every coefficient. Large terms that cancel cost only small ones, such as an intercept."""
    if solution.amplification > 100 * math.sqrt(solution.rank + 1):
        return True
    if not solution.rank or solution.count * len(solution.coefficients) > routes.CHEAP_REFINEMENT:
        return False
    return bool((norms(solution.upper) @ abs(solution.coefficients) > 300 * solution.residual_norms).any())


def refined(solution: Solution, misfit: Callable[[Pair], Misfit]) -> Solution:
    upper, kept = solution.square, solution.kept
    scales = norms(upper)
    contraction = 10 * EPSILON * amplification(upper, scales) ** 2
    coefficients, previous = (solution.coefficients, np.zeros(solution.coefficients.shape)), math.inf
    for _ in range(_MOST_ROUNDS):
        products, lengths = misfit(coefficients)
        missed = back_solve(upper, products[0][kept], transposed=True)
        gaps = norms(missed)
        if not gaps.sum() < previous / 2:
            break
        step, previous = np.zeros(solution.coefficients.shape), gaps.sum()
        step[kept] = back_solve(upper, missed)
        coefficients = two_sum(coefficients[0], coefficients[1] + step)
        lengths = np.sqrt(np.maximum(lengths - gaps, 0)) * np.sqrt(lengths + gaps) * bool(solution.df_residual)
        solution = replace(solution, coefficients=coefficients[0], corrections=coefficients[1], residual_norms=lengths)
        sizes = abs(coefficients[0][kept]) * scales[:, None]
        error = min(contraction, 1) * (abs(step[kept]) * scales[:, None]).max(axis=0)
        if (error <= EPSILON * np.maximum(sizes.min(axis=0), EPSILON * sizes.max(axis=0))).all():
            break
    return solution


def measure_misfit(plan: Plan, arrays: Arrays, coefficients: Pair) -> Misfit:
    residuals_of, step = _exact_residuals(plan, arrays, coefficients)

    def work(rows: slice) -> Misfit:
        matrix, residuals, weights = residuals_of(rows)
        if weights is None:
            return matrix.transposed_dot(residuals), norms(residuals[0])
        weights = weights[:, None]
        return matrix.transposed_dot(times(residuals, weights)), norms(residuals[0] * np.sqrt(weights))

    with np.errstate(all="ignore"):  # An overflow ends the refinement, and the plain solution stands.
        return fold_blocks(work, merge_misfits, arrays.size, plan.width, step)


def merge_misfits(first: Misfit, second: Misfit) -> Misfit:
    return add(first[0], second[0]), np.hypot(first[1], second[1])


def exact_residuals(plan: Plan, arrays: Arrays, coefficients: Pair) -> tuple[Callable[[slice | Integers], Floats], int]:
    """A function from rows to their residuals, and the rows that suit it."""
    residuals_of, step = _exact_residuals(plan, arrays, coefficients)
    return (lambda rows: residuals_of(rows)[1][0]), step


def _exact_residuals(
    plan: Plan, arrays: Arrays, coefficients: Pair
) -> tuple[Callable[[slice | Integers], tuple[Pieces, Pair, Floats | None]], int]:
    """A function from rows to their [X y], residuals and weights; and the rows that suit it."""
    whole, identity = with_responses(plan, arrays, len(arrays.responses)), np.eye(len(arrays.responses))
    vectors = np.concatenate([-coefficients[0], identity]), np.concatenate([-coefficients[1], 0 * identity])

    def residuals_of(rows: slice | Integers) -> tuple[Pieces, Pair, Floats | None]:
        block = response_block(arrays, rows)
        matrix = Pieces.of(dense_block(whole, block), max(block.size, whole.width))
        return matrix, matrix.dot(vectors), block.weights

    return residuals_of, min(dense_rows(4 * whole.width), 2**14 - 1)
