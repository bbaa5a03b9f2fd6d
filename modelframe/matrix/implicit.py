"""The plan read as an operator: X @ b, X' @ r and X' @ X without ever building X.

Plain numeric columns go through BLAS in small blocks. A bundle's columns go through sums within
cells, and gathers from a table of cells.

Take y ~ g * x, where g has three levels. Its columns make two bundles over the cells of g, and one plain column:

    (Intercept), gb, gc  =  T1[cell]       T1 = [1 0 0]      Tx = [0 0]
    gb:x, gc:x           =  Tx[cell] * x        [1 1 0]           [1 0]
    x                                           [1 0 1]           [0 1]

Within a cell the tables are constant, so they come out of every sum over rows. What is left are *tallies*: the sums
within each cell of 1, x and x^2, called n, s and q. The blocks of X'X are then

    T1' diag(n) T1      T1' diag(s) Tx      Tx' diag(q) Tx      T1' s      Tx' q

and x'x. That is three sums over the rows however many levels g has, where dense columns take its square.
Two bundles over different factors need the tally of their cells crossed, a matrix N, and give T' N U. With weights,
each *feature*, here 1 and x, is first multiplied by their root.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np

from ...numerics.arrays import Floats, Integers, add_runs, look_up, times
from .arrays import Block
from .bundles import Bundle, bundles_of
from .cells import CellSums
from .dense import dense_rows, dense_writer
from .plan import Plan

_RUN = 512
_BAND = 8

Sums: TypeAlias = list[Floats]
"""What one block adds to a product. Blocks' sums add up entry by entry."""

_Group: TypeAlias = tuple[int, ...]
_Tally: TypeAlias = tuple[_Group, _Group, frozenset[Hashable]]
"""A sum within the cells of two groups crossed, or of one, of the product of two features."""


def add_sums(first: Sums, second: Sums) -> Sums:
    return [np.add(ours, theirs, out=ours) for ours, theirs in zip(first, second, strict=True)]


@dataclass(frozen=True, slots=True)
class Reading:
    """A block, ready for products. Each row may have been scaled."""

    plain: Floats
    features: dict[Hashable, Floats | None]
    """The plain columns and the bundles' products; None for a column of ones."""
    cells: dict[tuple[_Group, _Group], CellSums]
    """By a group twice; or by two groups, once their crossed cells have been needed."""


class Implicit:
    def __init__(self, plan: Plan, prefer_dense: Callable[[list[Bundle], int], bool]) -> None:
        """`prefer_dense(bundles, plain columns)` may choose to treat every column as plain."""
        self.plan = plan
        self.bundles, plain = bundles_of(plan)
        if prefer_dense(self.bundles, len(plain)):
            self.bundles, plain = [], list(plan.strips)
        self.plain = plan.packed(plain)
        self.plain_columns = np.array([column for strip in plain for column in strip.columns], dtype=np.intp)
        self.plain_features = [(strip.product, strip.centre) for strip in plain] if self.bundles else []
        self.write_plain = dense_writer(self.plain)
        self.sizes = {bundle.group: plan.cell_count(bundle.group) for bundle in self.bundles}

    @property
    def block_rows(self) -> int:
        return dense_rows(self.plain.width + len(self.bundles))

    def read(self, block: Block, scale: Floats | None = None) -> Reading:
        plain = self.write_plain(block, scale)
        features: dict[Hashable, Floats | None] = dict(zip(self.plain_features, plain.T, strict=False))
        for bundle in self.bundles:
            if _feature(bundle) not in features:
                features[_feature(bundle)] = times(block.product(bundle.strip), scale)
        cells = {
            (group, group): CellSums(block.cells(group).astype(np.intp), size) for group, size in self.sizes.items()
        }
        return Reading(plain, features, cells)

    def multiplier(self, vectors: Floats) -> Callable[[Reading], Floats]:
        """A function from a reading to X @ vectors."""
        plain = vectors[self.plain_columns]
        effects = [np.ascontiguousarray(bundle.effects(vectors).T) for bundle in self.bundles]

        def multiply(reading: Reading) -> Floats:
            # Transposed, so that each column of the result is contiguous, as in everything else.
            total: Floats = (plain.T @ reading.plain.T).T
            for bundle, effect in zip(self.bundles, effects, strict=True):
                cells, feature = reading.cells[bundle.group, bundle.group].cells, reading.features[_feature(bundle)]
                for column, by_cell in zip(total.T, effect, strict=True):
                    part = look_up(by_cell, cells)
                    column += part if feature is None else np.multiply(part, feature, out=part)
            return total

        return multiply

    def transposed_sums(self, reading: Reading, vectors: Floats) -> Sums:
        # np.dot copies columns that are spaced apart, and with so small a result matmul would hold the GIL.
        is_spaced = not reading.plain.flags.f_contiguous
        sums = [
            np.array([np.dot(one, vectors) for one in reading.plain.T])
            if is_spaced
            else np.dot(reading.plain.T, vectors)
        ]
        for bundle in self.bundles:
            by_cell, feature = reading.cells[bundle.group, bundle.group], reading.features[_feature(bundle)]
            sums.append(np.array([by_cell(vector if feature is None else vector * feature) for vector in vectors.T]).T)
        return sums

    def transposed(self, sums: Sums) -> Floats:
        """X' @ vectors."""
        out = np.empty((self.plan.width, sums[0].shape[1]))
        out[self.plain_columns] = sums[0]
        for bundle, tally in zip(self.bundles, sums[1:], strict=True):
            out[bundle.columns] = bundle.table.T @ tally
        return out

    def tallies(self) -> list[_Tally]:
        pairs = combinations_with_replacement(self.bundles, 2)
        between = [_tally(first.group, second.group, _feature(first), _feature(second)) for first, second in pairs]
        beside = [
            _tally(one.group, one.group, _feature(one), plain) for one in self.bundles for plain in self.plain_features
        ]
        return list(dict.fromkeys(between + beside))

    def tally_size(self, tally: _Tally) -> int:
        first, second, _ = tally
        return self.sizes[first] * (1 if first == second else self.sizes[second])

    def gram_sums(self, reading: Reading, tallies: list[_Tally], ones: Floats) -> Sums:
        """`ones` are at least as many as the rows."""
        sums = [_inner_products(reading.plain)]
        for tally in tallies:
            first, second, features = tally
            if (first, second) not in reading.cells:
                cells = reading.cells[first, first].cells * self.sizes[second]
                cells += reading.cells[second, second].cells
                reading.cells[first, second] = CellSums(cells, self.tally_size(tally))
            one, *other = (reading.features[feature] for feature in features)
            product = times(one, other[0] if other else one)
            sums.append(reading.cells[first, second](ones[: len(reading.plain)] if product is None else product))
        return sums

    def gram(self, sums: Sums, tallies: list[_Tally]) -> Floats:
        """X' @ X."""
        found = dict(zip(tallies, sums[1:], strict=True))
        gram = np.zeros((self.plan.width, self.plan.width), order="F")
        _place(gram, self.plain_columns, self.plain_columns, np.tril(sums[0]) + np.tril(sums[0], -1).T)
        for first, second in combinations_with_replacement(sorted(self.bundles, key=lambda bundle: bundle.group), 2):
            tally = found[_tally(first.group, second.group, _feature(first), _feature(second))]
            if first.group == second.group:
                inner = first.table.T @ (second.table * tally[:, None])
            else:
                inner = first.table.T @ tally.reshape(self.sizes[first.group], -1) @ second.table
            _place(gram, first.columns, second.columns, inner)
        for bundle in self.bundles if self.plain_features else ():
            beside = [
                found[_tally(bundle.group, bundle.group, _feature(bundle), plain)] for plain in self.plain_features
            ]
            _place(gram, bundle.columns, self.plain_columns, bundle.table.T @ np.array(beside).T)
        return gram


def _inner_products(columns: Floats) -> Floats:
    """Only the lower triangle is to be read. Short runs of rows are summed apart, to lose fewer digits."""
    rows, width = columns.shape
    count = rows // _RUN if 0 < width <= 64 else 0
    rest = columns[count * _RUN :]
    if not count:
        return np.asarray(np.dot(rest.T, rest))
    runs, by_run = columns[: count * _RUN].T.reshape(width, count, _RUN), np.zeros((count, width, width))
    # On so few columns, BLAS's general product is up to four times as fast as the symmetric one that NumPy picks for
    # a matrix with itself. So one triangle is taken in bands that stop short of the last column.
    for first in range(0, width - 1, _BAND):
        band = slice(first, min(first + _BAND, width - 1))
        np.matmul(runs[band].transpose(1, 0, 2), runs[first:].transpose(1, 2, 0), out=by_run[:, band, first:])
    by_run[:, -1, -1] = np.vecdot(runs[-1], runs[-1])
    lower = add_runs(by_run).T
    return lower + np.dot(rest.T, rest) if len(rest) else lower


def _feature(bundle: Bundle) -> Hashable:
    return bundle.strip.product, bundle.strip.centre


def _tally(first: _Group, second: _Group, *features: Hashable) -> _Tally:
    return min(first, second), max(first, second), frozenset(features)


def _place(gram: Floats, rows: Integers, columns: Integers, inner: Any) -> None:
    if isinstance(inner, np.ndarray):
        gram[_crossing(rows, columns)] = inner
        gram[_crossing(columns, rows)] = inner.T
    else:
        entries = inner.tocoo()
        gram[rows[entries.row], columns[entries.col]] = gram[columns[entries.col], rows[entries.row]] = entries.data


def _crossing(rows: Integers, columns: Integers) -> tuple[Any, ...]:
    """Runs are taken as slices, which a large table is copied into many times faster."""
    if all(len(at) and (np.diff(at) == 1).all() for at in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)
