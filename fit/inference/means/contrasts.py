"""The weights of contrasts among some means, with the labels and default adjustments of R's emmeans."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import combinations, product
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from ....errors import ModelError, listing, require_choice
from ....numerics.arrays import Floats
from .adjustments import Adjustment

_Named: TypeAlias = Literal["pairwise", "revpairwise", "trt.vs.ctrl", "consec", "poly", "eff"]
Method: TypeAlias = _Named | Mapping[str, ArrayLike]
"""The name of a set of contrasts, or a mapping from labels of your own to weights."""

METHODS = get_args(_Named)
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")


@dataclass(frozen=True, slots=True, eq=False)
class Weights:
    labels: Sequence[tuple[str, ...]]
    """For each contrast, a label for each factor that it is crossed from."""
    matrix: Any
    """Sparse, with a column for each mean."""
    adjustment: Adjustment = "none"

    @classmethod
    def of(cls, method: Method, names: Sequence[str], ref: int | None = None, minus: str = "-") -> Weights:
        from scipy.sparse import csr_array

        count = len(names)
        if isinstance(method, Mapping):
            return cls([(str(label),) for label in method], csr_array(_custom(method, names)))
        require_choice("method", method, METHODS)
        if count < 2:
            raise ModelError("there is only one mean, so there is nothing to compare; give values with at=")
        if method == "poly":
            rows = _polynomials(count)
            return cls([(label,) for label in _DEGREES[: len(rows)]], csr_array(rows))
        if method == "eff":
            return cls([(f"{name} effect",) for name in names], csr_array(np.eye(count) - 1 / count), "fdr")
        pairs = _pairs(method, count, ref or 0)
        entries = np.tile([1.0, -1.0], len(pairs)), np.ravel(pairs), np.arange(0, 2 * len(pairs) + 1, 2)
        labels = [(f"{names[first]} {minus} {names[second]}",) for first, second in pairs]
        return cls(
            labels, csr_array(entries, shape=(len(pairs), count)), "tukey" if "pairwise" in method else "dunnett"
        )

    @classmethod
    def crossed(cls, parts: Sequence[Weights]) -> Weights:
        """Contrasts of contrasts. The first factor changes fastest, as among the means."""
        from scipy.sparse import kron

        labels = [sum(reversed(one), ()) for one in product(*(part.labels for part in reversed(parts)))]
        return cls(labels, reduce(lambda inner, outer: kron(outer, inner, "csr"), (part.matrix for part in parts)))


def _pairs(method: str, count: int, control: int) -> list[tuple[int, int]]:
    match method:
        case "pairwise":
            return list(combinations(range(count), 2))
        case "revpairwise":
            return [(first, second) for first in range(count) for second in range(first)]
        case "consec":
            return [(at + 1, at) for at in range(count - 1)]
    return [(at, control) for at in range(count) if at != control]


def _polynomials(count: int) -> Floats:
    """Orthogonal on equally spaced levels, in the smallest whole numbers, by their three-term recurrence."""
    places, rows = [Fraction(2 * at + 1 - count, 2) for at in range(count)], []
    before, last = [Fraction(0)] * count, [Fraction(1)] * count
    for k in range(min(count - 1, len(_DEGREES))):
        share = Fraction(k * k * (count * count - k * k), 4 * (4 * k * k - 1))
        before, last = last, [x * now - share * then for x, now, then in zip(places, last, before, strict=True)]
        unit = Fraction(math.gcd(*(one.numerator for one in last)), math.lcm(*(one.denominator for one in last)))
        rows.append([float(one / unit) for one in last])
    return np.array(rows)


def _custom(method: Mapping[str, Any], names: Sequence[str]) -> Floats:
    """Weights are in the order of the means, or are a mapping or a Series that names them."""
    rows = np.zeros((len(method), len(names)))
    for row, (label, weights) in zip(rows, method.items(), strict=True):
        try:
            if isinstance(weights, Mapping) or (hasattr(weights, "keys") and weights.index.dtype.kind == "O"):
                row[[place_of(name, names) for name in dict(weights)]] = list(dict(weights).values())
            else:
                row[:] = np.asarray(weights, np.float64).reshape(len(names))
        except ModelError:
            raise
        except (TypeError, ValueError):
            row[:] = np.nan
        if not (np.isfinite(row).all() and row.any()):
            raise ModelError(
                f"the contrast {label!r} needs a weight for each of {listing(names)}, not all of them zero"
            )
    if not len(rows):
        raise ModelError("there are no contrasts")
    return rows


def place_of(name: object, names: Sequence[str]) -> int:
    bare = [one.removeprefix("(").removesuffix(")") if one.startswith("(") else one for one in names]
    for spellings in (names, bare):
        if str(name) in spellings:
            return spellings.index(str(name))
    raise ModelError(f"there is no mean {name!r}; there are {listing(names)}")
