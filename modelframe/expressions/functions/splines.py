"""bs() and ns(). A basis is turned into one polynomial for each stretch between knots, and evaluated as that."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ....errors import DataError, LimitError, warn
from ....numerics.arrays import Floats, Integers, look_up, require_memory
from ....numerics.threads import each_block
from ...data.values import Value, matrix_of
from ..learning import Learn
from .moments import moments
from .quantiles import quantiles
from .signature import FiniteNumbers, Flag, VectorRows, Whole

MAX_KNOTS = 1_000
MAX_DEGREE = 10


@dataclass(frozen=True, slots=True)
class _Pieces:
    """Piece 0 lies left of the boundary, and the last piece starts at its right end."""

    breaks: Floats
    coefficients: Floats
    """Indexed by column, power of (x - the piece's origin) / the boundary's width, and piece."""

    @classmethod
    def of(cls, knots: Floats, degree: int) -> "_Pieces":
        """The B-splines, by the Cox-de Boor recursion applied to coefficients instead of values."""
        padded = np.concatenate([np.full(degree, knots[0]), knots, np.full(degree, knots[-1])])
        spans = np.flatnonzero(np.diff(padded))
        breaks = np.append(padded[spans], knots[-1])
        origins, spans = np.append(breaks[0], breaks), np.concatenate([spans[:1], spans, spans[-1:]])
        basis = np.zeros((len(padded) - 1, degree + 1, len(spans)))
        basis[spans, 0, np.arange(len(spans))] = 1
        distance = ((origins - padded[:, None]) / (knots[-1] - knots[0]))[:, None]
        for order in range(1, degree + 1):
            support = (padded[order:] - padded[:-order]) / (knots[-1] - knots[0])
            basis /= np.where(support > 0, support, np.inf)[:, None, None]
            raised = distance[: -order - 1] * basis[:-1] - distance[order + 1 :] * basis[1:]
            raised[:, 1:] += basis[:-1, :-1] - basis[1:, :-1]
            basis = raised
        return cls(breaks, basis)

    def at(self, x: Floats) -> Value:
        x = x.reshape(-1)
        require_memory(len(x) * len(self.coefficients), "the spline basis")
        out = np.empty((len(x), len(self.coefficients)), order="F")
        origins = np.concatenate([self.breaks[:1], self.breaks])

        def write(rows: slice) -> None:
            pieces = self._locate(x[rows])
            step = (x[rows] - look_up(origins, pieces)) / (self.breaks[-1] - self.breaks[0])
            total = self.coefficients[:, -1].take(pieces, axis=1, mode="wrap")
            for power in reversed(range(self.coefficients.shape[1] - 1)):
                total *= step
                addend = self.coefficients[:, power].take(pieces, axis=1, mode="wrap")
                np.add(total, addend, out=total if power else out[rows].T)

        each_block(write, len(x), len(self.coefficients), step=max(1024, 2**18 // len(self.coefficients)))
        return matrix_of(out)

    def _locate(self, x: Floats) -> Integers:
        if len(self.breaks) > 32 or len(x) < 1024:
            return np.searchsorted(self.breaks, x, "right")
        # Counting has no branches to mispredict, which makes it several times quicker than a search.
        counts: Integers = (x >= self.breaks[:, None]).sum(axis=0, dtype=np.int8).astype(np.intp)
        return counts


def bs(
    learn: Learn,
    x: VectorRows,
    df: Whole | None = None,
    knots: FiniteNumbers | None = None,
    degree: Whole = 3,
    intercept: Flag = False,
    boundary_knots: FiniteNumbers | None = None,
) -> Value:
    if not 1 <= degree <= MAX_DEGREE:
        raise DataError(f"the degree must be from 1 to {MAX_DEGREE}")
    all_knots, outside = _knots(learn, x, df, degree + intercept, knots, boundary_knots)
    if ((x < all_knots[0]) | (x > all_knots[-1])).any():
        warn(
            f"bs() extrapolates beyond its boundary knots, {all_knots[0]:g} and {all_knots[-1]:g}; ns() is safer there"
        )
    return _b_splines(tuple(all_knots.tolist()), degree, intercept, outside).at(x)


@lru_cache(maxsize=8)
def _b_splines(knots: tuple[float, ...], degree: int, intercept: bool, outside: tuple[int, int]) -> _Pieces:
    """As in R, a knot beyond the boundary adds a column that is zero within it."""
    pieces = _Pieces.of(np.array(knots), degree)
    return _Pieces(pieces.breaks, np.pad(pieces.coefficients, [outside, (0, 0), (0, 0)])[not intercept :])


def ns(
    learn: Learn,
    x: VectorRows,
    df: Whole | None = None,
    knots: FiniteNumbers | None = None,
    intercept: Flag = False,
    boundary_knots: FiniteNumbers | None = None,
) -> Value:
    all_knots, outside = _knots(learn, x, df, 1 + intercept, knots, boundary_knots)
    if all_knots[0] == all_knots[1] or all_knots[-1] == all_knots[-2]:
        raise DataError("a knot lies on the boundary, as it does when most values are tied; give knots= inside it")
    return _natural_splines(tuple(all_knots.tolist()), intercept, outside).at(x)


@lru_cache(maxsize=8)
def _natural_splines(knots: tuple[float, ...], intercept: bool, outside: tuple[int, int]) -> _Pieces:
    pieces = _b_splines(knots, 3, intercept, outside)
    cubic = pieces.coefficients
    # Keep the combinations that have no curvature at either end, and continue them as straight lines.
    straight = np.linalg.qr(cubic[:, 2, [0, -1]] + 0.0, mode="complete").Q[:, 2:]
    natural = np.tensordot(straight, cubic, axes=(0, 0))
    natural[:, 2:, [0, -1]] = 0
    return _Pieces(pieces.breaks, natural)


def _knots(
    learn: Learn, x: Floats, df: int | None, least_df: int, inner: Floats | None, ends: Floats | None
) -> tuple[Floats, tuple[int, int]]:
    """The knots in order from boundary to boundary, and how many more lie below and above."""
    count = len(inner) if inner is not None else 0 if df is None else df - least_df
    if count > MAX_KNOTS:
        raise LimitError(f"a spline has at most {MAX_KNOTS:,} knots")
    if count < 0:
        warn(f"df = {df} is too small for this spline, so {least_df} is used")
    if ends is not None:
        if len(ends) != 2:
            raise DataError("Boundary.knots must be two numbers")
        ends = np.sort(ends)
        x = np.where((x < ends[0]) | (x > ends[1]), np.nan, x)
    if inner is None and count > 0:
        learned = quantiles(learn, x, np.array([*(at * (1 / (count + 1)) for at in range(count + 1)), 1]))
        ends = learned[[0, -1]] if ends is None else ends
        inner = _moved_inside(learned[1:-1], ends)
    elif ends is None:
        known = moments(learn, x, "min", "max")
        ends = np.array([known["min"], known["max"]])
    if not 0 < ends[1] - ends[0] < np.inf:
        raise DataError("the values do not vary, so a spline has no range")
    inner = np.sort([] if inner is None else inner)
    below, above = int((inner < ends[0]).sum()), int((inner > ends[1]).sum())
    return np.concatenate([ends[:1], inner[below : len(inner) - above], ends[1:]]), (below, above)


def _moved_inside(knots: Floats, ends: Floats) -> Floats:
    """Ties can put a quantile on the boundary. R moves it an eighth of the way to the next knot."""
    for end in ends.tolist():
        if end in knots.tolist() and len(others := knots[knots != end]):
            nearest = others[abs(others - end).argmin()]
            knots = np.where(knots == end, end + (nearest - end) / 8, knots)
    return knots
