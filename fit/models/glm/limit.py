"""The limit of a separated fit: which combinations of the coefficients are infinite, and with what sign.

The coefficients may leave along any direction that the remaining rows cannot see and that moves every separated row
towards its bound. By Farkas's lemma, all those directions take a combination to +inf just if, in that null space, it
is a positive mix of the separated rows times their signs. If neither it nor its negative is, its sign is open.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ....modelframe.matrix.product import map_product
from ....numerics.arrays import Floats, Integers
from ....numerics.linalg import back_solve, norms
from ....numerics.threads import fold_blocks
from ...leastsquares.absorbed.absorption import Absorbed
from ...leastsquares.solution import Solution
from .regression import Cases, Regression
from .separation import Directions, escapes

_MOST_ROWS = 1000  # Those nearest to the separating plane. With fewer than all, a sign can only be left open.
_ROUNDING = 1e-7


@dataclass(frozen=True, slots=True, eq=False)
class Limit:
    directions: Floats
    """As columns."""
    basis: Floats
    """Of the null space of the remaining rows, with a column for each column of X that is aliased in them."""
    cone: Floats
    """Separated rows times their signs, in that basis."""
    count: int
    """Of the separated rows."""

    @classmethod
    def of(cls, regression: Regression, solution: Solution, directions: Directions) -> Limit:
        basis = null_space(solution)
        cone, count = regression.passes(partial(_cone_of, basis, directions, solution.absorbed), _merged)
        return cls(np.column_stack(directions), basis, cone[:, :-1], count)

    def of_coefficients(self, identified: Integers) -> Floats:
        """0 where finite. Columns that are aliased in all the rows are held at zero."""
        own = self.among(identified)
        return signs(own.cone, own.basis)

    def among(self, identified: Integers) -> Limit:
        """That of the model which has only these columns."""
        is_free = ~np.delete(self.basis, identified, axis=0).any(axis=0)
        return replace(self, basis=self.basis[:, is_free], cone=self.cone[:, is_free])

    def share_of(self, solution: Solution) -> Floats | None:
        """The part of the solution's null vector that lies along the basis. Each of that is 1 in its aliased column."""
        if solution.null_vector is None:
            return None
        aliased = np.setdiff1d(np.arange(len(self.basis)), solution.kept)
        return self.basis @ (solution.null_vector[aliased] @ self.basis[aliased])


def null_space(solution: Solution) -> Floats:
    upper, kept = solution.upper, solution.kept
    aliased = np.setdiff1d(np.arange(upper.shape[1]), kept)
    slopes, lengths = back_solve(solution.square, upper[:, aliased]), norms(upper)
    basis = np.zeros((upper.shape[1], len(aliased)))
    basis[aliased, range(len(aliased))] = 1
    basis[kept] = -slopes * (abs(slopes) * lengths[kept, None] > max(1e-10, solution.rounding) * lengths[aliased])
    return basis


def _cone_of(basis: Floats, directions: Directions, absorbed: Absorbed | None, cases: Cases) -> tuple[Floats, int]:
    """Each row is followed by its distance from the separating plane."""
    moves = escapes(np.column_stack([cases.product(one) for one in directions]))
    separated = np.flatnonzero(moves if cases.weights is None else moves * cases.weights)
    plan, arrays, count = cases.plan, cases.arrays, len(separated)
    if absorbed:  # A row whose effects are free of the remaining rows puts no bound on the slopes.
        separated = separated[absorbed.can_estimate(arrays.picked(separated))]
        plan, arrays = absorbed.projection.within(plan, arrays)
    if not (len(separated) and basis.size):
        return np.zeros((0, basis.shape[1] + 1)), count

    def work(rows: slice) -> tuple[Floats, int]:
        at = separated[rows]
        points = map_product(plan, arrays.picked(at), basis) * np.sign(moves[at, None])
        return _thinned(np.column_stack([points, abs(moves[at])])), len(at)

    return fold_blocks(work, _merged, len(separated), basis.shape[1], 2**20 // (basis.shape[1] + 1) + 1)[0], count


def _merged(first: tuple[Floats, int], second: tuple[Floats, int]) -> tuple[Floats, int]:
    return _thinned(np.vstack([first[0], second[0]])), first[1] + second[1]


def _thinned(rows: Floats) -> Floats:
    """The nearest distinct rows, and the extremes in each coordinate."""
    rows = rows[_distinct(rows[:, :-1])[0]]
    if len(rows) <= _MOST_ROWS:
        return rows
    chosen: Integers = np.unique([*np.argsort(rows[:, -1])[:_MOST_ROWS], *rows.argmin(axis=0), *rows.argmax(axis=0)])
    return rows[chosen]


def _distinct(rows: Floats) -> tuple[Integers, Integers]:
    """A row of each kind, and each row's kind. They are told apart by a random mix of their entries."""
    mix = np.random.default_rng(0).uniform(1, 2, rows.shape[1]) / np.maximum(abs(rows).max(axis=0, initial=0), 1e-300)
    return np.unique(rows @ mix, return_index=True, return_inverse=True)[1:]


def signs(cone: Floats, points: Floats) -> Floats:
    """For each point: inf if it lies in the cone of the rows, -inf if its negative does, 0 if it is 0, else NaN."""
    from scipy.optimize import nnls

    if not cone.any():
        return np.where(points.any(axis=1), np.nan, 0)
    scales = np.where(cone.any(axis=0), norms(cone), 1)
    _, values, axes = np.linalg.svd(cone / scales, full_matrices=False)
    axes, values = axes[is_real := values > 1e-13 * values[0]], values[is_real]
    # In these coordinates the cone's rows are orthonormal columns, however far from zero the variables lie.
    generators = axes @ (cone / scales).T / values[:, None]

    def sign(point: Floats) -> float:
        if not point.any():
            return 0.0
        inside = axes @ point
        if np.linalg.norm(point - inside @ axes) <= _ROUNDING * np.linalg.norm(point):
            for side in (1, -1):
                wanted = side * inside / values
                with suppress(RuntimeError):  # If nnls gives up, nothing is proved, and the sign stays open.
                    missed = generators @ nnls(generators, wanted)[0] - wanted  # The norm that it reports can be wrong.
                    if np.linalg.norm(missed) <= _ROUNDING * np.linalg.norm(wanted):
                        return side * np.inf
        return np.nan

    examples, kinds = _distinct(points)
    sizes = np.maximum(abs(scaled := points[examples] / scales).max(axis=1, keepdims=True), 1e-300)
    return np.array([sign(point) for point in scaled / sizes])[kinds]
