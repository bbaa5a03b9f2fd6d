"""Fisher scoring, to the maximum of the likelihood or to its limit.

Each iteration regresses the working residuals, and so solves for a step. Rounding in that regression only slows the
iterations: where they stop is decided by the score, which is a plain sum. A step that is invalid, or that raises the
deviance, is halved.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ....errors import ModelError
from ....numerics.arrays import Floats, Integers
from ....numerics.linalg import EPSILON, back_solve, norms
from ....numerics.threads import fold_blocks
from ...leastsquares.absorbed.absorption import Absorbed, Absorption
from ...leastsquares.solution import Solution
from .newton import approach
from .regression import Cases, Regression, Step, Target
from .separation import Directions, find_direction, is_remaining
from .working import Distribution

MAX_ITERATIONS = 200
_MAX_HALVINGS = 50
_PATIENCE = 7  # Iterations. Most fits that have a maximum are there by now.
_MEMORY = 4
_CLOSE = 1e-4  # A Pearson residual. A fit whose last step is shorter than this, and than all of them, is not separated.


@dataclass(frozen=True, slots=True, eq=False)
class Maximum:
    coefficients: Floats
    solution: Solution
    """Of the rows that are not separated, with the coefficients in place of the last step."""
    deviance: float
    iterations: int
    identified: Integers
    """The columns that are not aliased in all the rows."""
    directions: Directions
    evident: Directions
    opening: Absorption | None
    """That of all the rows."""
    absorbed: Callable[[], Absorbed | None]
    """Their rank takes some work, which smaller models do without."""


@dataclass(frozen=True, eq=False)
class Scoring:
    regression: Regression
    distribution: Distribution
    mean: float
    """Of the response, moved off any bound."""
    trace: Callable[[int, float], None] | None = None

    def maximum(self, start: Floats | None = None, precision: float | None = None) -> Maximum:
        """Stops at a step of `precision` standard errors; by default, where the covariance is right too."""
        search = self._approached(start) or _Search(self, *self._started(start))
        search.set_apart(self.regression.directions(self.distribution))
        search.evident = search.directions
        return search.finished(precision)

    def resumed(self, earlier: Maximum, precision: float | None) -> Maximum:
        """From the maximum under a like distribution. The rows that it found separated are far out, and stay apart."""
        step, tally = self.at(earlier.coefficients, earlier.directions)
        assert step
        search = _Search(
            self, earlier.coefficients, step, tally, directions=earlier.directions, evident=earlier.evident
        )
        search.identified, search.opening = earlier.identified, earlier.opening
        return search.finished(precision)

    def rough(self) -> Floats:
        """Coefficients within a standard error or so of the maximum. Separated rows stop at a moderate distance."""
        search = _Search(self, *self._started(None))
        while search.step.size > search.scale and search.iterations < 3 * _PATIENCE:
            search.advance()
        return search.coefficients + search.step.coefficients

    def at(self, coefficients: Floats, directions: Directions = ()) -> tuple[Step | None, Floats]:
        return self.regression.solve(partial(scoring_target, self.distribution, coefficients, directions))

    def deviance_at(self, coefficients: Floats) -> float:
        """NaN if the family does not allow the means."""
        target = partial(scoring_target, self.distribution, coefficients, ())
        return float(self.regression.passes(lambda cases: target(cases).tally[0], np.add))

    def best_start(self, guesses: Sequence[Floats]) -> Floats | None:
        """Under a wild offset the first valid point may be hundreds of steps away, and valid points may be few."""
        points = [one for one in (*guesses, *self._from_responses(), *self._from_mean()) if one is not None]
        deviances = np.array(list(map(self.deviance_at, points)))
        return points[int(np.nanargmin(deviances))] if np.isfinite(deviances).any() else None

    def _approached(self, start: Floats | None) -> _Search | None:
        """From where Newton's steps end, unless they moved a column that proves to be aliased."""
        first = partial(_first_target, self.distribution, self.mean)
        regression, steps = self.regression, partial(approach, self.distribution, first, start)
        if not (regression.is_in_memory and (end := regression.passes(steps, operator.or_))):
            return None
        (coefficients, deviances), (step, tally) = end, self.at(end[0])
        if step is None or step.solution.rank < len(coefficients):
            return None
        if self.trace:
            for iteration, deviance in enumerate(deviances, 1):
                self.trace(iteration, deviance)
        return _Search(self, coefficients, step, tally, len(deviances) + 1)

    def _started(self, start: Floats | None) -> tuple[Floats, Step, Floats]:
        """The first valid point among: the caller's, the data's own regression, and a constant mean."""
        guesses: list[Callable[[], list[Floats | None]]] = [lambda: [start], self._from_responses, self._from_mean]
        for guess in guesses:
            for coefficients in guess():
                if coefficients is not None and (found := self.at(coefficients))[0]:
                    return coefficients, found[0], found[1]
        family, link = self.distribution.family.name, self.distribution.link.name
        raise ModelError(
            f"no coefficients were found whose means the {family} family allows under the {link} link; "
            "use another link, or add an intercept; or rescale variables that are too large for float64"
        )

    def _from_responses(self) -> list[Floats | None]:
        step, _ = self.regression.solve(partial(_first_target, self.distribution, self.mean))
        return [step and step.coefficients]

    def _from_mean(self) -> list[Floats | None]:
        """With an offset, the mean is that of its average row, or else of its largest or its least."""
        constant, _ = self.regression.solve(lambda cases: Target(ones := np.ones(len(cases.y)), ones, np.zeros(1)))
        offsets = self.regression.passes(_offset_range, lambda one, other: np.sort([*one, *other])[[0, -1]])
        with np.errstate(all="ignore"):
            eta = self.distribution.link.link(np.array([self.mean]))
            return [constant and constant.coefficients * (eta - offset) for offset in (offsets.mean(), *offsets)]


def _offset_range(cases: Cases) -> Floats:
    return (
        np.zeros(2) if cases.offset is None or not len(cases.y) else np.array([cases.offset.min(), cases.offset.max()])
    )


def _first_target(distribution: Distribution, mean: float, cases: Cases) -> Target:
    with np.errstate(all="ignore"):
        eta = distribution.start(cases.y, cases.weights, mean)
        scales, residuals, deviances = distribution.working(eta, cases.y, cases.weights)
        response = eta + residuals if cases.offset is None else eta + residuals - cases.offset
        return Target(scales, response, np.array([deviances.sum() + response.sum()]))


def scoring_target(distribution: Distribution, coefficients: Floats, directions: Directions, cases: Cases) -> Target:
    """Its tally is the deviance, and the number of rows that are all but fitted at a bound."""
    multiply, step = cases.multiplier(coefficients)
    scales, residuals = np.empty((2, len(cases.y)))
    weights, may_separate = cases.weights, bool(distribution.infinite_bounds)
    if directions:
        weights = np.where(is_remaining(cases, directions), 1.0 if weights is None else weights, 0.0)

    def work(rows: slice) -> Floats:
        eta, y = multiply(rows) if cases.offset is None else multiply(rows) + cases.offset[rows], cases.y[rows]
        own = None if weights is None else weights[rows]
        if own is not None and not own.all():  # Rows that do not count must not make a step invalid.
            eta = np.where(own > 0, eta, eta[own.argmax()] if own.any() else distribution.inner_predictor)
        scales[rows], residuals[rows], deviances = distribution.working(eta, y, own)
        close = 0
        if may_separate and (is_close := abs(scales[rows] * residuals[rows]) < _CLOSE).any():
            close = int(np.count_nonzero(distribution.sides(y[is_close]) * scales[rows][is_close]))
        return np.array([deviances.sum(), close])

    with np.errstate(all="ignore"):
        return Target(scales, residuals, fold_blocks(work, np.add, len(cases.y), cases.plan.width + 8, step))


@dataclass(eq=False)
class _Search:
    scoring: Scoring
    coefficients: Floats
    step: Step
    tally: Floats
    iterations: int = 1
    halvings: int = 0
    last_size: float = math.inf
    directions: Directions = ()
    evident: Directions = ()
    """The first of them, which move only absorbed effects."""
    has_maximum: bool = False
    """Whether the remaining rows have been shown not to be separated."""
    history: list[tuple[Floats, Floats]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.identified, self.opening = self.step.solution.kept, self.step.absorption
        self.rank = len(self.identified)
        self.has_maximum = not self.scoring.distribution.infinite_bounds
        self._report()

    def finished(self, precision: float | None) -> Maximum:
        while not self.has_converged(precision):
            self.advance()
        return self.result()

    def set_apart(self, directions: Directions) -> None:
        """Goes on without the rows that these separate."""
        if directions:
            self.directions, self.history = (*self.directions, *directions), []
            self._move_to(self.coefficients, math.inf)
            self.rank = self.step.solution.rank

    def _report(self) -> None:
        if self.scoring.trace:
            self.scoring.trace(self.iterations, self.tally[0])

    @property
    def scale(self) -> float:
        solution, known = self.step.solution, self.scoring.distribution.family.dispersion
        return (
            math.sqrt(known) if known else float(solution.residual_norms[0]) / math.sqrt(max(solution.df_residual, 1))
        )

    def _is_short(self, precision: float | None) -> bool:
        """In standard errors, which shrink as rows are added; or as short as rounding allows."""
        size = self.step.size
        if size <= self.scale * (precision or min(1e-5, 2e-11 * self.step.solution.count)):
            return True
        return size > self.last_size / 2 and self._may_be_rounding()

    def _may_be_rounding(self) -> bool:
        """By a generous bound, which alone would stop the steps while they still shrink."""
        solution, size = self.step.solution, self.step.size
        if size > 1e-3 * self.scale and self.scoring.distribution.family.dispersion:
            return False
        terms = norms(solution.upper) @ abs(self.coefficients[: solution.upper.shape[1]])
        return bool(size <= 32 * EPSILON * (terms + self._level))

    @cached_property
    def _level(self) -> float:
        """The norm of the responses themselves, in the units of a step."""
        mean = np.array([self.scoring.mean])
        return float(
            (abs(mean) * np.sqrt(self.step.solution.count / self.scoring.distribution.family.variance(mean)))[0]
        )

    def has_converged(self, precision: float | None) -> bool:
        is_short = self._is_short(precision)
        self.has_maximum |= self.step.size < _CLOSE and not self.tally[1]
        if not self.has_maximum and (is_short or self.iterations >= _PATIENCE):
            regression, distribution = self.scoring.regression, self.scoring.distribution
            self.has_maximum, direction = find_direction(
                regression, distribution, self.coefficients, self.step.coefficients, self.directions
            )
            if direction is not None:
                self.set_apart((direction,))
                return self.has_converged(precision)
        return is_short and self.has_maximum

    def advance(self) -> None:
        if self.iterations >= MAX_ITERATIONS or self.halvings > 10 * _MAX_HALVINGS:
            raise self._failure()
        self.iterations += 1
        # The deviance cannot judge a step whose promised gain is near its rounding.
        is_minute = self.step.size < 1e-3 * self.scale or (
            not self.scale > 1e-6 * self._level and self.step.size < 1e-6 * self._level
        )
        self.last_size = self.step.size
        ceiling = math.inf if is_minute or self._may_be_rounding() else self.tally[0] * (1 + 1e-12)
        start, step, mixed = self.coefficients, self.step.coefficients, self._extrapolated()
        if mixed is not None and self._move_to(mixed, ceiling):
            return
        for halving in range(_MAX_HALVINGS):
            if self._move_to(start + step / 2**halving, ceiling):
                return
            self.halvings += 1
        raise self._failure()

    def _move_to(self, coefficients: Floats, ceiling: float) -> bool:
        step, tally = self.scoring.at(coefficients, self.directions)
        if step is None or not tally[0] <= ceiling:
            return False
        self.coefficients, self.step, self.tally = coefficients, step, tally
        self._report()
        return True

    def _extrapolated(self) -> Floats | None:
        """Under a link that is not canonical, scoring converges only linearly. Anderson's mixing restores its speed."""
        if self.scoring.distribution.is_canonical or not (self.has_maximum or self.step.size < _CLOSE**0.5):
            return None
        point, step = self.coefficients, self.step.coefficients
        self.history = [*self.history[-_MEMORY:], (point + step, step)]
        if len(self.history) < 2 or self.step.size > self.scale:
            return None
        ends, steps = (np.diff(part, axis=0).T for part in zip(*self.history, strict=True))
        upper = self.step.solution.upper
        shares = np.linalg.lstsq(upper @ steps[: upper.shape[1]], upper @ step[: upper.shape[1]], rcond=1e-8)[0]
        return np.asarray(point + step - ends @ shares)

    def _failure(self) -> ModelError:
        family, link = self.scoring.distribution.family, self.scoring.distribution.link
        if self.halvings > self.iterations / 2:
            return ModelError(
                f"glm found no maximum: the steps keep running into the bounds of the {family.name} mean under the "
                f"{link.name} link, where standard errors have no meaning; use another link"
            )
        return ModelError(f"glm did not converge in {self.iterations} iterations; try another link, or fewer terms")

    def result(self) -> Maximum:
        solution, coefficients = self.step.solution, self.coefficients + self.step.coefficients
        if solution.rank < self.rank:
            raise ModelError(
                "the data are so nearly separated that float64 cannot tell where the maximum is; "
                "use fewer terms, or merge rare levels"
            )
        if self._is_pinned(coefficients):
            self.halvings = self.iterations
            raise self._failure()
        own = coefficients[: solution.upper.shape[1], None]
        effects = solution.upper @ own
        if np.count_nonzero(own) > np.count_nonzero(own[solution.kept]):  # Aliased columns must have none.
            own = np.zeros(own.shape)
            own[solution.kept] = back_solve(solution.square, effects)
        solution = replace(solution, coefficients=own, effects=effects)
        deviance = max(float(self.tally[0]) - self.step.size**2, 0.0)
        found = self.iterations, self.identified, self.directions, self.evident, self.opening
        return Maximum(coefficients, solution, deviance, *found, partial(self._absorbed, coefficients, own[:, 0]))

    def _absorbed(self, coefficients: Floats, slopes: Floats) -> Absorbed | None:
        if not (self.opening and (absorption := self.step.absorption)):
            return None
        width, limits = len(slopes), None
        # The effects take over what the aliased columns gave.
        values = coefficients[width:] + absorption.projection.of_combination(
            np.append(coefficients[:width] - slopes, 0)
        )
        if self.directions:
            signs = sum(self.evident, np.zeros(len(coefficients)))[width:]
            limits = np.where(signs == 0, 0, np.copysign(np.inf, signs))
        return absorption.kept(values, self.opening.rank, limits)

    def _is_pinned(self, coefficients: Floats) -> bool:
        """Whether some mean has reached a bound at a finite predictor, where its weight has no limit."""
        if not len(edges := self.scoring.distribution.edges):
            return False

        def reaches(cases: Cases) -> bool:
            eta = cases.product(coefficients) + (0 if cases.offset is None else cases.offset)
            gaps = abs(eta[slice(None) if cases.weights is None else cases.weights > 0, None] - edges)
            return bool((gaps < 1e-9 * gaps.max(initial=0)).any())

        return bool(self.scoring.regression.passes(reaches, max))
