"""The tall least-squares problem, as a backend sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from ...modelframe.matrix.bundles import Bundle
from ...modelframe.matrix.dense import dense_block, dense_rows
from ...modelframe.matrix.implicit import Implicit, Reading, Sums, add_sums
from ...numerics import routes
from ...numerics.arrays import Floats
from ...numerics.linalg import norms, stacked, triangle
from ...numerics.threads import fold_blocks
from .centring import Centring
from .source import Source

Result = TypeVar("Result")


class Backend(Protocol):
    """A way to solve least squares. Pass one as `lm(..., backend=)`; every table then follows from it.

    >>> def numpy_qr(problem):
    ...     return np.linalg.qr(np.vstack(list(problem.blocks())), mode="r")
    >>> wk.lm("y ~ x", {"y": [1, 3, 5], "x": [0, 1, 2]}, backend=numpy_qr).coefficients.tolist()
    [1.0, 2.0]
    """

    def __call__(self, problem: Problem, /) -> Floats:
        """Return a small matrix whose columns have the same inner products as those of the problem.

        It may have any shape of `(rows, problem.width)`, and need be neither triangular nor of full rank.
        """


class Triangle(NamedTuple):
    """A small matrix whose predictors are upper triangular, from a backend of ours that has measured them."""

    small: Floats
    lengths: Floats
    """The norms of all the columns."""
    amplification: float


Solver: TypeAlias = "Callable[[Problem], Floats | Triangle]"
"""A user's backend, or one of ours."""


class Problem:
    """The weighted `[X y]`, in `rows` rows and `width` columns, of which the first `predictors` are X.

    Columns far from zero have been moved near it, and a model without an intercept has a column of
    ones at the end. A backend need not know: it treats all columns alike.

    >>> def show(problem):
    ...     print(problem.rows, problem.width, problem.predictors)
    ...     return np.vstack(list(problem.blocks()))
    >>> fit = wk.lm("y ~ x", {"y": [1, 3, 4], "x": [0, 1, 2]}, backend=show)
    3 3 2
    """

    def __init__(self, source: Source, centring: Centring) -> None:
        # Our own backends also read what is private here, to take short cuts that no other backend needs.
        self._source, self._plan, self._is_extreme = source, centring.plan, centring.is_extreme
        self.rows, self.width, self.predictors = source.arrays.size, centring.plan.width, source.plan.width

    def blocks(self) -> Iterator[Floats]:
        """The rows, as dense blocks of a few megabytes. Each is the backend's to overwrite."""
        step = dense_rows(self.width)
        return (self._dense(slice(start, start + step)) for start in range(0, self.rows, step))

    def fold(self, work: Callable[[Floats], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """`work` on each dense block, on threads, with the results merged in order."""
        step = max(dense_rows(self.width), 4 * self.width)
        return fold_blocks(lambda rows: work(self._dense(rows)), merge, self.rows, self.width, step)

    def _dense(self, rows: slice) -> Floats:
        return dense_block(self._plan, *self._source.read(rows))

    @cached_property
    def _implicit(self) -> Implicit:
        def prefer_dense(bundles: list[Bundle], plain: int) -> bool:
            # Nanoseconds a row: a sum within cells for each pair with a bundle, against BLAS on every column.
            pairs = len(bundles) * (len(bundles) / 2 + plain + 2)
            return 1.5 * (self.width - plain) + 0.03 * (self.width**2 - plain**2) < routes.CELL_SUM_COST * pairs

        return Implicit(self._plan, prefer_dense)

    @property
    def _dummies(self) -> range:
        """The longest run of columns that are orthogonal because each row has only one of them."""
        runs = (strip.columns for strip in self._plan.strips if strip.coding and strip.coding.is_indicator)
        return max((run for run in runs if isinstance(run, range)), key=len, default=range(0))

    @property
    def _sums_by_cell(self) -> bool:
        """Whether `cross_products` adds up rows one by one, which loses a digit or two more than BLAS does."""
        return bool(self._implicit.bundles)

    def _fold_readings(
        self, work: Callable[[Reading], Result], merge: Callable[[Result, Result], Result], step: int
    ) -> Result:
        read, width = self._implicit.read, self._implicit.plain.width + len(self._implicit.bundles)
        return fold_blocks(lambda rows: work(read(*self._source.read(rows))), merge, self.rows, width, step)

    def cross_products(self) -> Floats:
        """The columns' inner products, from sums within cells and without building the columns."""
        implicit = self._implicit
        tallies = implicit.tallies()
        # A block shorter than its tables would spend its time clearing them.
        step = max(implicit.block_rows, min(max(map(implicit.tally_size, tallies), default=0), 4 * implicit.block_rows))
        ones = np.ones(min(step, self.rows) if tallies else 0)
        sums = self._fold_readings(lambda reading: implicit.gram_sums(reading, tallies, ones), add_sums, step)
        return implicit.gram(sums, tallies)

    def combine(self, vectors: Floats) -> tuple[Floats, Floats]:
        """For E = [X y] @ vectors: the columns' inner products with E, and the triangle of E's own QR."""
        implicit = self._implicit
        multiply = implicit.multiplier(vectors)

        def work(reading: Reading) -> tuple[Sums, Floats]:
            combined = multiply(reading)
            sums = implicit.transposed_sums(reading, combined)
            return sums, triangle(combined, overwrite=True) if combined.shape[1] > 1 else norms(combined)[None]

        def merge(first: tuple[Sums, Floats], second: tuple[Sums, Floats]) -> tuple[Sums, Floats]:
            return add_sums(first[0], second[0]), stacked(first[1], second[1])

        sums, upper = self._fold_readings(work, merge, min(implicit.block_rows, dense_rows(vectors.shape[1])))
        return implicit.transposed(sums), upper
