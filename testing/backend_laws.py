"""The laws that any least-squares backend obeys.

lm refines a doubtful answer from the rows, which would mend many a broken backend's coefficients and
leave its standard errors wrong. So the small matrix is judged first, as the backend returned it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..errors import WilkinsonError
from ..fit.leastsquares.backends.table import find_backend
from ..fit.leastsquares.problem import Backend, Problem, Solver, Triangle
from ..fit.models.lm import LinearModel, lm
from ..modelframe.matrix.dense import dense_rows
from .definition import RESPONSE, Floats
from .search import require, search
from .spaces import basis
from .strategies import Case, cases

_ROUNDING = 1e-10  # Of a column's length. Cross-products alone leave 1e-8 in the weak directions.
_WELL_CONDITIONED = 100
_MANY_ROWS = 2000
_HEIGHTS = {"few": 1, "many": 2, "blocks": 10}  # Each gets one example for so many of `max_examples`.


def check_backend(backend: str | Backend, *, max_examples: int = 100, seed: int = 0, **options: Any) -> None:
    """Hold a backend to its contract; raise AssertionError with a small example if it fails.

    Problems come with weights, aliased columns, responses of any size, and from two rows to several blocks
    of them. `options` are those of `formulas_with_data`.

    - The result is finite, and has the problem's columns and their inner products.
    - A combination of columns that nearly cancels keeps its length, since rank is decided by that.
    - lm then has the rank, fitted values and residual sum of squares of the formula's column space.
    - It may refuse a problem with a `WilkinsonError`, but not a well-conditioned one.

    >>> from wilkinson.testing import check_backend
    >>> check_backend(lambda problem: np.linalg.qr(np.vstack(list(problem.blocks())), mode="r"), max_examples=20)
    >>> check_backend(lambda problem: np.vstack(list(problem.blocks()))[1:])
    Traceback (most recent call last):
    AssertionError: the inner product of columns ...
    """
    if not options.get("response", True):
        raise WilkinsonError("a backend cannot be checked without a response")
    weights = st.none() | st.lists(st.sampled_from([1.0, 2.0, 0.25, 0.0]), min_size=1, max_size=5).map(tuple)
    units, judge = st.sampled_from([1.0, 1.0, 1e-12, 1e12]), partial(_judge, find_backend(backend))
    # One search for each height, so that none is left to chance, and most faults shrink on the quickest.
    for height, rarity in _HEIGHTS.items():
        trials = st.builds(_Trial, cases(options), weights, units, st.just(height))
        search(trials, judge, max_examples if rarity == 1 else math.ceil(max_examples / rarity), seed)


@dataclass(frozen=True, slots=True, eq=False)
class _Trial:
    case: Case
    pattern: tuple[float, ...] | None
    unit: float
    height: str

    @property
    def weights(self) -> Floats:
        """The pattern, repeated; but one complete row always counts."""
        weights = np.resize(self.pattern or (1.0,), len(self.case.frame))
        first = self.case.model.complete_rows(self.case.frame).argmax()
        weights[first] = weights[first] or 1.0
        return weights

    @property
    def copies(self) -> int:
        if self.height == "few":
            return 1
        rows, width = self.case.model.spanning_columns(self.case.frame).shape
        wanted = _MANY_ROWS if self.height == "many" else 2 * dense_rows(width + 1)
        return math.ceil(wanted / int(rows))

    def fit(self, backend: Backend) -> LinearModel:
        frame = self.case.frame.assign(**{RESPONSE: self.case.frame[RESPONSE] * self.unit})
        rows = np.tile(np.arange(len(frame)), self.copies)
        weights = None if self.pattern is None else self.weights[rows]
        return lm(self.case.formula, frame.iloc[rows].reset_index(drop=True), backend, weights=weights)

    def __str__(self) -> str:
        notes = {
            f"with weights {self.weights.tolist()}": self.pattern is not None,
            f"with {RESPONSE} multiplied by {self.unit:g}": self.unit != 1,
            f"with the rows repeated {self.copies:,} times": self.copies > 1,
        }
        return "\n".join([str(self.case), *(note for note, applies in notes.items() if applies)])


class _FairRefusalError(Exception):
    pass


def _judge(backend: Solver, trial: _Trial) -> None:
    try:
        fit = trial.fit(partial(_watched, backend))
    except _FairRefusalError:
        return
    _judge_fit(fit, trial)


def _watched(backend: Solver, problem: Problem) -> Floats:
    tall = np.vstack(list(problem.blocks()))
    lengths = np.linalg.norm(tall, axis=0)
    scales = np.where(lengths > 0, lengths, 1)
    upper = np.asarray(np.linalg.qr(tall / scales, mode="r"))
    try:
        found = backend(problem)
    except WilkinsonError as error:
        values = np.linalg.svd(upper[:, np.flatnonzero(lengths[: problem.predictors])], compute_uv=False)
        is_wide = len(values) < np.count_nonzero(lengths[: problem.predictors])
        is_hard = is_wide or (values * _WELL_CONDITIONED < values.max(initial=0)).any()
        require(is_hard, f"the backend refused a well-conditioned problem: {error}")
        raise _FairRefusalError from error
    small = found.small if isinstance(found, Triangle) else found
    shape = np.shape(small)
    require(shape[1:] == (problem.width,), f"the result has shape {shape}, but the problem has {problem.width} columns")
    require(np.isfinite(small).all(), "the result holds NaN or an infinity")
    _judge_reduction(small / scales, upper, scales)
    return small


def _judge_reduction(small: Floats, upper: Floats, scales: Floats) -> None:
    """Both matrices have had their columns divided by `scales`."""
    got, expected = small.T @ small, upper.T @ upper
    i, j = np.unravel_index(abs(got - expected).argmax(), got.shape)
    size = scales[i] * scales[j]
    require(
        abs(got[i, j] - expected[i, j]) <= _ROUNDING,
        f"the inner product of columns {i} and {j} is {got[i, j] * size:.12g}, not {expected[i, j] * size:.12g}",
    )
    directions = np.linalg.svd(upper)[2].T
    kept, true = (np.linalg.norm(matrix @ directions, axis=0) for matrix in (small, upper))
    worst = abs(kept - true).argmax()
    require(
        abs(kept[worst] - true[worst]) <= _ROUNDING,
        f"digits were lost, as they are in cross-products: a combination of the columns has length "
        f"{kept[worst]:.1e}, not {true[worst]:.1e}",
    )


def _judge_fit(fit: LinearModel, trial: _Trial) -> None:
    """Repeating the rows changes no fitted value, so the definition need see only one copy."""
    model, frame = trial.case.model, trial.case.frame
    complete = model.complete_rows(frame)
    roots = np.sqrt(trial.weights[complete])
    y = roots * frame[RESPONSE].to_numpy(float)[complete]
    directions = basis(roots[:, None] * model.spanning_columns(frame))
    projection, slack = directions @ (directions.T @ y), 1e-7 * (1 + np.linalg.norm(y))

    require(fit.rank == directions.shape[1], f"the fit has rank {fit.rank}, not {directions.shape[1]}")
    fitted = roots * fit.fitted_values.to_numpy()[: len(y)] / trial.unit
    require(np.linalg.norm(fitted - projection) <= slack, "the fitted values are not the projection of the response")
    got, expected = math.sqrt(fit._model.deviance / trial.copies) / trial.unit, np.linalg.norm(y - projection)
    require(abs(got - expected) <= slack, f"the residual sum of squares is {got**2:.12g}, not {expected**2:.12g}")
