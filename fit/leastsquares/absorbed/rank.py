"""The rank of the dummies, and a vector in their null space.

For two factors the null space is just a constant for each connected group. More can have other dependencies, as age,
year and cohort do. A random vector, less the solution that gives the same product, is a random member of the null
space; so a few such probes span whatever the groups do not.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....numerics.arrays import Floats
from .solver import LevelSolver
from .system import components

MAX_PROBES = 256
_MOST_NUMBERS = 2 * 10**7


class Rank(NamedTuple):
    value: int
    is_exact: bool
    """If not, it is an upper bound, which makes tests conservative."""
    null_vector: Floats
    """A generic one, for all the levels. It is NaN at those without weight."""


def rank_of(solver: LevelSolver) -> Rank:
    system, random = solver.system, np.random.default_rng(0)
    is_used = system.weights > 0
    groups = len(np.unique(system.groups[is_used]))
    probes, hidden, is_exact = np.zeros((len(is_used), 0)), 0, True
    while len(system.spans) > 1 and hidden == probes.shape[1]:
        if not (is_exact := hidden < min(MAX_PROBES, _MOST_NUMBERS / len(is_used))):
            hidden = max(hidden, _pairwise_nullity(solver) - groups)
            break
        fresh = _in_null_space(solver, random.normal(size=(len(is_used), hidden or 1)))
        if abs(fresh).max() > 1e-7:  # What is only the solver's error shrinks again.
            fresh = _in_null_space(solver, fresh)
        probes = np.column_stack([probes, fresh])
        hidden = int(np.linalg.matrix_rank(probes, tol=1e-6))
    vector = random.uniform(1, 2, system.groups.max(initial=0) + 1)[system.groups] + probes[:, :hidden].sum(axis=1)
    levels = np.concatenate(system.tables.weights) > 0
    null_vector = np.where(levels, system.by_factor(-system.means(vector), vector), np.nan)
    return Rank(int(levels.sum()) - groups - hidden, is_exact, null_vector)


def _in_null_space(solver: LevelSolver, vectors: Floats) -> Floats:
    """Apart from the constants of the groups."""
    system = solver.system
    sides = np.array([system.times(vector) for vector in vectors.T]).T
    return system.centred(vectors - solver.solve(sides, np.sqrt(system.weights @ vectors**2)))


def _pairwise_nullity(solver: LevelSolver) -> int:
    """Each factor loses at least a level for each group that it forms with any one larger factor."""
    tables, lost = solver.system.tables, dict[int, int]()
    for (_, factor), table in tables.crossings.items():
        lost[factor] = max(lost.get(factor, 0), len(np.unique(components(table)[tables.weights[factor] > 0])))
    return sum(lost.values())
