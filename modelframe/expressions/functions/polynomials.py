"""poly(): orthogonal polynomials, by the three-term recurrence that the data define."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ....errors import DataError, LimitError
from ....numerics.arrays import AnyArray, Floats, require_memory
from ....numerics.threads import each_block
from ...data.values import Numeric, Value, matrix_of
from ..learning import Learn
from .moments import ROUNDING, observed
from .signature import Flag, NumberRows, Whole, as_whole

MAX_DEGREE = 100
MAX_MONOMIALS = 10_000


@dataclass(frozen=True, slots=True)
class _Recurrence:
    """The Jacobi matrix of some rows: q[k+1] * beta[k] = (x - origin - alpha[k]) * q[k] - beta[k-1] * q[k-1].

    Its eigenvalues are a few weighted points with the same moments as the rows, up to twice the degree
    (Gauss quadrature). So partitions merge by pooling those points, and no power is ever summed.
    """

    degree: int
    examples: tuple[float, ...] = ()
    """Distinct values, up to the number that the degree needs."""
    count: float = 0
    origin: float = 0
    alpha: tuple[float, ...] = ()
    beta: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: AnyArray, degree: int) -> "_Recurrence":
        values = observed(values)
        examples = set(values[: 4 * degree + 64].tolist())
        if len(examples) <= degree:
            examples = set(pd.unique(values)[: degree + 1].tolist())
        if not examples:
            return cls(degree)
        origin = float(values.sum()) / len(values)
        return cls._lanczos(degree, tuple(examples), len(values), origin, values - origin, len(values) ** -0.5)

    @classmethod
    def _lanczos(
        cls, degree: int, examples: tuple[float, ...], count: float, origin: float, x: Floats, start: Floats | float
    ) -> "_Recurrence":
        examples = examples[: degree + 1]
        unit = max(float(x.max()), -float(x.min())) or 1.0  # So that squares neither overflow nor vanish.
        x /= unit
        alpha: list[float] = []
        beta: list[float] = []
        previous, current = np.zeros(len(x)), np.full(len(x), start)
        for _ in examples:
            following = x * current
            alpha.append(float(np.dot(following, current)))
            if len(alpha) == len(examples):
                break
            following -= alpha[-1] * current
            following -= beta[-1] * previous if beta else 0
            beta.append(math.sqrt(np.dot(following, following)))
            previous, current = current, np.divide(following, beta[-1], out=following)
        return cls(degree, examples, count, origin, *(tuple(unit * term for term in terms) for terms in (alpha, beta)))

    def _quadrature(self, origin: float) -> tuple[Floats, Floats]:
        points, vectors = np.linalg.eigh(np.diag(self.alpha) + np.diag(self.beta, -1))
        return points + (self.origin - origin), self.count * vectors[0] ** 2

    def merge(self, other: "_Recurrence") -> "_Recurrence":
        if not (self.count and other.count):
            return self if self.count else other
        points, weights = np.hstack([self._quadrature(self.origin), other._quadrature(self.origin)])
        examples, count = tuple({*self.examples, *other.examples}), self.count + other.count
        return self._lanczos(self.degree, examples, count, self.origin, points, np.sqrt(weights / count))

    def finish(self) -> dict[str, Any]:
        if len(self.examples) <= self.degree:
            raise DataError(f"degree {self.degree} needs more than the {len(self.examples)} distinct values there are")
        if not all(term > ROUNDING * abs(self.origin) for term in self.beta):
            raise DataError(f"the values are too close together for degree {self.degree}")
        return {"n": self.count, "origin": self.origin, "alpha": self.alpha[:-1], "beta": self.beta}


def poly(
    learn: Learn, x: NumberRows, *more: NumberRows, degree: Whole | None = None, raw: Flag = False, simple: Flag = False
) -> Value:
    if degree is None and more and not more[-1].shape:
        degree, more = as_whole(more[-1]), more[:-1]
    degree = 1 if degree is None else degree
    if not all(part.shape for part in (x, *more)):
        raise DataError("it takes columns and one degree; name the other arguments, as in raw = TRUE")
    columns = [column for part in (x, *more) for column in part.columns]
    if degree < 1:
        raise DataError("the degree must be at least 1")
    if degree > MAX_DEGREE or (width := math.comb(degree + len(columns), degree) - 1) > MAX_MONOMIALS:
        raise LimitError(f"the limits are degree {MAX_DEGREE} and {MAX_MONOMIALS:,} columns")
    require_memory(len(columns[0]) * width, "the polynomial")
    bases = [_powers(column, degree) if raw else _orthogonal(learn, column, degree) for column in columns]
    return matrix_of(bases[0]) if len(bases) == 1 else _monomials(bases, degree)


def _powers(x: AnyArray, degree: int) -> Floats:
    out = np.empty((len(x), degree), order="F")

    def write(rows: slice) -> None:
        for power in range(degree):
            out[rows, power] = x[rows].astype(np.float64, copy=False) ** (power + 1)

    each_block(write, len(x), degree)
    return out


def _orthogonal(learn: Learn, x: AnyArray, degree: int) -> Floats:
    known = learn(lambda: _Recurrence.of(x, degree))
    alpha, beta = known["alpha"], known["beta"]
    out = np.empty((len(x), degree), order="F")

    def write(rows: slice) -> None:
        centred = np.subtract(x[rows], known["origin"], dtype=np.float64)
        previous: Floats | float = 0.0
        current: Floats | float = known["n"] ** -0.5
        for k in range(degree):
            column = np.subtract(centred, alpha[k], out=out[rows, k])
            column *= current
            if k:
                column -= beta[k - 1] * previous
            column /= beta[k]
            previous, current = current, column

    each_block(write, len(x), degree)
    return out


def _monomials(bases: list[Floats], degree: int) -> Numeric:
    """Products up to a total degree, with the first variable's power changing fastest."""
    exponents = _exponents(len(bases), degree)[1:]
    out = np.ones((len(bases[0]), len(exponents)), order="F")
    for column, powers in zip(out.T, exponents, strict=True):
        for basis, power in zip(bases, powers, strict=True):
            if power:
                column *= basis[:, power - 1]
    return Numeric(out, names=tuple(".".join(map(str, powers)) for powers in exponents))


def _exponents(variables: int, degree: int) -> list[tuple[int, ...]]:
    exponents: list[tuple[int, ...]] = [()]
    for _ in range(variables):
        exponents = [
            (*powers, last) for last in range(degree + 1) for powers in exponents if sum(powers) + last <= degree
        ]
    return exponents
