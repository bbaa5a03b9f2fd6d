"""The normal equations of the dummies, once the largest factor has been eliminated exactly by its means.

With C the weights in the cells of that factor and the other levels, w its own weights, and G the cross-products of the
other dummies, what remains is A = G - C' diag(1 / w) C. For two factors it is the Laplacian of a graph, in which
firms are joined by the workers whom they share. It is singular: a constant can move between factors within each
connected group.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ....numerics.arrays import Floats, Integers
from .tables import Crossing, Tables, by_size


@dataclass(frozen=True, eq=False)
class System:
    tables: Tables

    @cached_property
    def order(self) -> list[int]:
        return by_size(tuple(map(len, self.tables.weights)))

    @cached_property
    def spans(self) -> dict[int, slice]:
        """Where the levels of each factor but the largest stand among the unknowns."""
        ends = pairwise(accumulate((len(self.tables.weights[factor]) for factor in self.order[1:]), initial=0))
        return {factor: slice(*pair) for factor, pair in zip(self.order[1:], ends, strict=True)}

    @cached_property
    def weights(self) -> Floats:
        """The diagonal of G."""
        return np.concatenate([np.zeros(0), *(self.tables.weights[factor] for factor in self.spans)])

    @cached_property
    def shares(self) -> Floats:
        """1 / w."""
        return reciprocal(self.tables.weights[self.order[0]])

    @cached_property
    def links(self) -> dict[int, Crossing]:
        """C, by factor."""
        return {factor: self.tables.crossings[self.order[0], factor] for factor in self.spans}

    @cached_property
    def _others(self) -> list[tuple[slice, slice, Crossing]]:
        pairs = self.tables.crossings.items()
        return [(self.spans[i], self.spans[j], table) for (i, j), table in pairs if i != self.order[0]]

    def means(self, vectors: Floats) -> Floats:
        """The mean effect of the other factors in each level of the largest."""
        sums = sum(self.links[factor] @ vectors[span] for factor, span in self.spans.items())
        return np.asarray((np.transpose(sums) * self.shares).T)

    def spread(self, means: Floats) -> Floats:
        """C' times values for the largest factor."""
        return np.concatenate([np.zeros((0, *means.shape[1:])), *(link.T @ means for link in self.links.values())])

    def times(self, vector: Floats) -> Floats:
        """A times a vector. In a well-mixed graph A has far more entries than C, so it is not formed."""
        product = self.weights * vector - self.spread(self.means(vector))
        for rows, columns, table in self._others:
            product[rows] += table @ vector[columns]
            product[columns] += table.T @ vector[rows]
        return product

    @property
    def work(self) -> tuple[float, float]:
        """Operations on the sparse part of C: to multiply by it, and to form A."""
        degrees = sum(np.diff(link.indptr) for link in self.links.values() if not isinstance(link, np.ndarray))
        return float(np.sum(degrees)), float(np.square(degrees, dtype=np.float64).sum())

    @cached_property
    def matrix(self) -> Any:
        """A, as a sparse array."""
        from scipy.sparse import block_array, csr_array, diags_array

        factors, blocks = list(self.spans), dict[tuple[int, int], Any]()
        for at, second in enumerate(factors):
            scaled = diags_array(self.shares) @ self.links[second]
            for first in factors[: at + 1]:
                own = (
                    diags_array(self.tables.weights[first]) if first == second else self.tables.crossings[first, second]
                )
                block = csr_array(own) - csr_array(self.links[first].T @ scaled)
                blocks[second, first], blocks[first, second] = block.T, block
        return block_array([[blocks[first, second] for second in factors] for first in factors], format="csr")

    @cached_property
    def groups(self) -> Integers:
        """For each unknown, its connected group among the levels of its own factor and the largest."""
        found, start = [np.zeros(0, np.intp)], 0
        for link in self.links.values():
            found.append(start + (labels := components(link)))
            start += labels.max() + 1
        return np.concatenate(found)

    @cached_property
    def _group_shares(self) -> Floats:
        totals = np.bincount(self.groups, self.weights).astype(np.float64)
        return np.asarray(self.weights * reciprocal(totals)[self.groups])

    def consistent(self, vector: Floats) -> Floats:
        """In the range of A each group sums to zero. This removes the rounding that says otherwise."""
        return np.asarray(vector - self._group_shares * np.bincount(self.groups, vector)[self.groups])

    def centred(self, vectors: Floats) -> Floats:
        """The same effects, with a mean of zero in each group."""
        sizes = np.bincount(self.groups)
        return np.array([one - (np.bincount(self.groups, one) / sizes)[self.groups] for one in vectors.T]).T

    def by_factor(self, largest: Floats, others: Floats) -> Floats:
        """Values for all the levels, with the factors in the formula's order."""
        parts = {self.order[0]: largest} | {factor: others[span] for factor, span in self.spans.items()}
        return np.concatenate([parts[factor] for factor in sorted(parts)])


def reciprocal(weights: Floats) -> Floats:
    """Zero for a level without weight."""
    return np.asarray(np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 1e-300))


def components(table: Crossing) -> Integers:
    """For each column, its connected group: two are joined if some row has weight in both."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    if isinstance(table, np.ndarray):
        present = (table > 0).astype(np.float32)
        graph = csr_array(present.T @ present)
    else:  # It is enough to join each entry to its neighbour in the row.
        is_first = np.zeros(table.nnz + 1, bool)
        is_first[table.indptr] = True
        at = np.flatnonzero(~is_first[:-1])
        for some in (at[:: len(at) // (16 * table.shape[1]) + 1], at):  # A few links often join everything.
            ends = table.indices[some - 1], table.indices[some]
            graph = csr_array((np.ones(len(some), bool), ends), shape=(table.shape[1],) * 2)
            count, labels = connected_components(graph, directed=False)
            if count == 1 or len(some) == len(at):
                return np.asarray(labels, np.intp)
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)
