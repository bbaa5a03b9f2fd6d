"""Separation: rows that the model fits ever better as some coefficients grow without limit.

Give each row whose response is at a bound the sign s of that bound's predictor, as +1 for a success and -1 for a
failure. A direction d separates if s x'd >= 0 in all those rows, x'd = 0 in the others, and x'd is not zero throughout
(Albert and Anderson, 1984). The likelihood then has no maximum, but it has a limit: the rows with x'd != 0 are fitted
exactly, and the coefficients come from those that remain.

Scoring itself tells the two cases apart. Its step leaves working residuals that are orthogonal to X under positive
weights. If they all still have their signs s, then by Stiemke's lemma no d exists. If not, the rows that the step
moves furthest are suspects. What the step does to the other rows is regressed out of it, and what is left is tested
against the definition. So no linear program is solved, and nothing is called separated without a proof.
"""

from __future__ import annotations

from functools import partial
from typing import TypeAlias

import numpy as np

from ....numerics.arrays import Floats, Mask
from .regression import Cases, Regression, Target
from .working import Distribution

Directions: TypeAlias = tuple[Floats, ...]
"""Each separates some of the rows that those before it leave."""

_ZERO = 1e-6  # On the link's scale, where a step moves separated rows by about one.
_SUSPECT = 0.1  # Of its working residual. A step covers all of a separated row's, and in the end none of the others'.


def escapes(products: Floats) -> Floats:
    """From X @ directions, how far the first that moves each row moves it; 0 for the rows that remain."""
    moved = abs(products) > _ZERO
    return np.asarray(products[np.arange(len(products)), moved.argmax(axis=1)] * moved.any(axis=1))


def is_remaining(cases: Cases, directions: Directions) -> Mask:
    found: Mask = escapes(np.column_stack([cases.product(one) for one in directions])) == 0
    return found


def find_direction(
    regression: Regression, distribution: Distribution, coefficients: Floats, step: Floats, known: Directions
) -> tuple[bool, Floats | None]:
    """Whether the remaining rows are proved to have a maximum; and a direction, if one is proved to separate them."""
    rest, tally = regression.solve(partial(_unsuspected, distribution, coefficients, step, known))
    if not tally[0]:
        return True, None
    if rest is None:
        return False, None
    direction = step - rest.coefficients
    separated, wrong = regression.passes(partial(_tested, distribution, direction, known), np.add)
    return False, direction if separated and not wrong else None


def counted_rows(cases: Cases, known: Directions) -> Mask:
    counted: Mask = np.ones(len(cases.y), bool) if cases.weights is None else cases.weights > 0
    return counted & is_remaining(cases, known) if known else counted


def _unsuspected(
    distribution: Distribution, coefficients: Floats, step: Floats, known: Directions, cases: Cases
) -> Target:
    """The step's moves in the rows that are not suspects. The tally counts the suspects."""
    eta, moves, counted = cases.product(coefficients), cases.product(step), counted_rows(cases, known)
    with np.errstate(all="ignore"):
        residuals = distribution.working(eta if cases.offset is None else eta + cases.offset, cases.y, None).residuals
        suspects = counted & (distribution.sides(cases.y) * moves > _SUSPECT * abs(residuals))
    return Target((counted & ~suspects).astype(np.float64), moves, np.array([np.count_nonzero(suspects)]))


def _tested(distribution: Distribution, direction: Floats, known: Directions, cases: Cases) -> Floats:
    """How many rows the direction moves towards their bounds, and how many it moves otherwise."""
    moves = cases.product(direction)
    is_moved = counted_rows(cases, known) & (abs(moves) > _ZERO)
    is_right = distribution.sides(cases.y) * moves > 0
    return np.array([np.count_nonzero(is_moved & is_right), np.count_nonzero(is_moved & ~is_right)])
