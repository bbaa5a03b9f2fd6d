"""Means, spreads and ranges, and scale(). They are learned from the rows that are not missing."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....errors import DataError, listing
from ....numerics.arrays import AnyArray, Floats
from ...data.pairing import places_of
from ...data.values import Logical, Numeric, RowError, Value, as_vector, matrix_of
from ..learning import Learn
from .signature import Flag, NumberRows, Setting, VectorRows

ROUNDING = 1e-15
"""A spread that is a smaller share of the mean is only rounding, and must not be scaled up into a predictor."""


def observed(values: AnyArray) -> Floats:
    """The values that can be learned from."""
    values = values.astype(np.float64, copy=False).reshape(-1)
    if math.isfinite(values.sum()):
        return values
    if (infinite := np.isinf(values)).any():
        raise RowError("an infinite value cannot be learned from", int(infinite.argmax()))
    return values[~np.isnan(values)]


@dataclass(frozen=True, slots=True)
class Moments:
    count: int = 0
    origin: float = 0.0
    shift: float = 0.0
    """The mean less the origin. Kept apart, they merge without loss even for timestamps."""
    spread: float = 0.0
    """The root of the sum of squared deviations, which does not overflow as the sum may."""
    total: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, values: AnyArray) -> "Moments":
        values = observed(values)
        if not (count := len(values)):
            return cls()
        total, low, high = float(values.sum()), float(values.min()), float(values.max())
        origin = min(max(total / count, low), high)
        unit = math.ldexp(0.5, math.frexp(high - low)[1])
        deviations = values - origin
        deviations /= unit
        shift = float(deviations.sum()) / count
        squares = float(np.square(deviations, out=deviations).sum()) - count * shift * shift
        return cls(count, origin, shift * unit, unit * math.sqrt(max(squares, 0)), total, low, high)

    def merge(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        gap = (other.origin - self.origin) + (other.shift - self.shift)
        spread = math.hypot(self.spread, other.spread, gap * math.sqrt(self.count * other.count / count))
        shift = self.shift + gap * other.count / count
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Moments(count, self.origin, shift, spread, self.total + other.total, low, high)

    def figures(self) -> dict[str, float]:
        if not self.count:
            raise DataError("every value is missing, so there is nothing to learn from")
        sd = self.spread / math.sqrt(self.count - 1) if self.count > 1 else math.nan
        mean = self.origin + self.shift
        return {"n": self.count, "mean": mean, "sd": sd, "sum": self.total, "min": self.low, "max": self.high}


@dataclass(frozen=True, slots=True)
class _Wanted:
    """Only the figures that are asked for are kept: a minimum is one of the training values."""

    names: tuple[str, ...]
    moments: Moments

    def merge(self, other: "_Wanted") -> "_Wanted":
        return _Wanted(self.names, self.moments.merge(other.moments))

    def finish(self) -> dict[str, float]:
        figures = self.moments.figures()
        return {name: figures[name] for name in sorted(self.names)}


def moments(learn: Learn, values: AnyArray, *names: str) -> dict[str, float]:
    return learn(lambda: _Wanted(names, Moments.of(values)))


def statistic(name: str, power: int = 1) -> Callable[..., Value]:
    def function(learn: Learn, x: VectorRows, *, na_rm: Flag = True) -> Value:
        return Numeric(np.asarray(np.float64(moments(learn, x, name)[name]) ** power))

    return function


def pooled(name: str, pool: Callable[[list[float]], float]) -> Callable[..., Value]:
    """min, max and sum, which take any number of arguments."""

    def function(learn: Learn, *values: VectorRows, na_rm: Flag = True) -> Value:
        return Numeric(np.array(pool([moments(learn, x, name)[name] if x.ndim else float(x) for x in values])))

    return function


def extremes(learn: Learn, x: VectorRows, *, na_rm: Flag = True) -> Value:
    """R's range()."""
    known = moments(learn, x, "min", "max")
    return Numeric(np.array([known["min"], known["max"]]))


def scale(learn: Learn, x: NumberRows, center: Setting | None = None, scale: Setting | None = None) -> Value:
    columns = x.columns
    centres, units = _choices(center, x, 0.0), _choices(scale, x, 1.0)
    out = np.empty((columns[0].size, len(columns)), order="F")
    for at, (column, centre, unit) in enumerate(zip(columns, centres, units, strict=True)):
        is_learned = unit is None
        if centre is None or unit is None:
            known = moments(learn, column, "n", "mean", "sd")
            centre = known["mean"] if centre is None else centre
            # The root mean square about the centre that was chosen, which need not be the mean.
            offset = (known["mean"] - centre) * math.sqrt(known["n"] / max(known["n"] - 1, 1))
            unit = math.hypot(known["sd"], offset) if unit is None else unit
        if not abs(unit) > ROUNDING * abs(centre) * is_learned:
            raise DataError("the values do not vary, so they cannot be scaled")
        np.subtract(column, centre, out=out[:, at], dtype=np.float64)
        out[:, at] /= unit
    return matrix_of(out, x.names)


def _choices(setting: Value | None, x: Numeric, neutral: float) -> list[float | None]:
    """A number for each column, or None where it is to be learned."""
    width = len(x.suffixes)
    if setting is None or (isinstance(setting, Logical) and not setting.shape):
        return [None if setting is None or setting.codes else neutral] * width
    numbers = as_vector(setting).reshape(-1)
    if len(numbers) != width or not np.isfinite(numbers).all():
        raise DataError("center and scale are TRUE, FALSE, or one number for each column")
    labels = setting.labels if isinstance(setting, Numeric) else None
    if labels and x.names and set(labels) & set(x.names):
        if (places := places_of(labels, x.names)) is None:
            raise DataError(f"center or scale is given for {listing(labels)}, but the columns are {listing(x.names)}")
        numbers = numbers[places]
    return [*numbers.tolist()]


def center(learn: Learn, x: NumberRows) -> Value:
    return scale(learn, x, scale=Logical.of(np.array(False)))
