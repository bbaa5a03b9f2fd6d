"""Contrasts: how the levels of a factor become columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import DataError, LimitError, did_you_mean, listing
from ...numerics.arrays import Floats, require_memory
from ..matrix.coding import Coding, indicators, numbered
from .pairing import places_of, row_labels

MAX_POLYNOMIAL_LEVELS = 95  # R's limit too: the high degrees mean nothing in float64.


@dataclass(frozen=True, slots=True)
class Contrast:
    """One of R's named contrasts, or a matrix."""

    name: str
    matrix: tuple[tuple[float, ...], ...] | None = None
    suffixes: tuple[str, ...] | None = None
    base: str | None = None
    """For contr.treatment, a baseline other than the first level."""

    @classmethod
    def named(cls, name: str) -> Contrast:
        full_names = {full.casefold(): full for full in _NAMED}
        full_names["contr.diff"] = "contr.sdif"  # patsy's name.
        if full := full_names.get("contr." + name.casefold().removeprefix("contr.")):
            return cls(full)
        raise DataError(f"unknown contrast {name!r}{did_you_mean(name, _NAMED) or '; use ' + listing(_NAMED)}")

    @classmethod
    def of(cls, matrix: Floats, suffixes: Sequence[str] | None = None) -> Contrast:
        if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
            raise DataError("a contrast matrix needs finite numbers, one row for each level")
        rows = tuple(map(tuple, matrix.reshape(len(matrix), -1).tolist()))
        return cls("custom", rows, None if suffixes is None else tuple(suffixes))

    def require_levels(self, levels: tuple[str, ...]) -> None:
        if self.matrix is not None and len(self.matrix) != len(levels):
            raise DataError(f"the contrast matrix has {len(self.matrix)} rows, but the levels are {listing(levels)}")
        if self.name == "contr.poly" and len(levels) > MAX_POLYNOMIAL_LEVELS:
            raise LimitError(
                f"contr.poly takes at most {MAX_POLYNOMIAL_LEVELS} levels, not {len(levels):,}; use contr.treatment"
            )
        if self.base is not None and self.base not in levels:
            raise DataError(f"the baseline {self.base!r} is not among the levels {listing(levels)}")
        if self.name in ("contr.helmert", "contr.sdif"):
            require_memory(4 * len(levels) ** 2, f"{self.name} for {len(levels):,} levels")

    def coding(self, levels: tuple[str, ...]) -> Coding:
        self.require_levels(levels)
        if self.base is not None:
            return indicators(levels, omit=levels.index(self.base))
        return _NAMED[self.name](levels) if self.matrix is None else Coding.of(np.array(self.matrix), self.suffixes)


ContrastSpec: TypeAlias = "str | ArrayLike | Callable[[tuple[str, ...]], Any]"
"""A name, a matrix, or a function from the levels to a matrix. A DataFrame's labels are used."""


def contrast_from(spec: ContrastSpec, levels: tuple[str, ...]) -> Contrast:
    if isinstance(spec, str):
        return Contrast.named(spec)
    matrix: Any = spec(levels) if callable(spec) else spec
    has_names = isinstance(matrix, pd.DataFrame) and not isinstance(matrix.columns, pd.RangeIndex)
    suffixes, labels = list(map(str, matrix.columns)) if has_names else None, row_labels(matrix)
    if isinstance(matrix, pd.Series | pd.DataFrame) and not labels:
        spelled = tuple(map(str, matrix.index))
        if spelled != levels and set(spelled) == set(levels):
            raise DataError(
                f"its index may mean positions or the levels {listing(levels)}; pass text labels, or an array"
            )
    try:
        numbers = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError("a contrast is a name such as 'contr.sum', a matrix of numbers, or a function") from None
    contrast = Contrast.of(rows_by_label(numbers, labels, levels), suffixes)
    # As in R, only a matrix that is given as one says how many columns are wanted.
    is_short = (numbers.ndim == 1 or callable(spec)) and numbers.size < len(levels) * (len(levels) - 1)
    return resized(contrast, levels, len(levels) - 1) if is_short else contrast


def resized(contrast: Contrast, levels: tuple[str, ...], width: int) -> Contrast:
    """The first `width` columns. Too few are made up to a full set, orthogonal to those given."""
    if not 1 <= width < len(levels):
        raise DataError(f"a factor with {len(levels)} levels has from 1 to {len(levels) - 1} contrasts")
    coding = contrast.coding(levels)
    given = len(coding.suffixes)
    if given >= width:
        return Contrast.of(coding.matrix[:, :width], coding.suffixes[:width])
    require_memory(4 * len(levels) ** 2, f"a full set of contrasts for {len(levels):,} levels")
    spanned = np.column_stack([np.ones(len(levels)), coding.matrix])
    if np.linalg.matrix_rank(spanned) <= given:
        raise DataError("the contrast matrix is singular")
    complete: Floats = np.linalg.qr(spanned, mode="complete").Q
    suffixes = contrast.suffixes and (*contrast.suffixes, *[""] * (width - given))
    return Contrast.of(np.hstack([coding.matrix, complete[:, given + 1 : width + 1]]), suffixes)


def rows_by_label(matrix: Floats, labels: Sequence[str] | None, levels: Sequence[str]) -> Floats:
    if labels is None:
        return matrix
    if (places := places_of(labels, levels)) is None:
        raise DataError(f"the contrast's rows are {listing(labels)}, but the levels are {listing(levels)}")
    return matrix[places]


def _sum_to_zero(levels: tuple[str, ...]) -> Coding:
    last = len(levels) - 1
    columns = np.arange(last)
    rows = np.concatenate([columns, np.full(last, last)])
    return Coding(len(levels), numbered(last), rows, np.tile(columns, 2), np.repeat([1.0, -1.0], last))


def _helmert(levels: tuple[str, ...]) -> Coding:
    level, column = np.arange(len(levels))[:, None], np.arange(1.0, len(levels))
    return Coding.of(np.where(level < column, -1.0, np.where(level == column, column, 0.0)))


def _successive_differences(levels: tuple[str, ...]) -> Coding:
    level, column = np.arange(len(levels))[:, None], np.arange(1, len(levels))
    return Coding.of(
        column / len(levels) - (level < column), [f"{later}-{earlier}" for earlier, later in pairwise(levels)]
    )


def polynomial(scores: Floats) -> Coding:
    count, scores = len(scores), scores - scores.mean()
    basis = np.full((count, count), count**-0.5)
    for degree in range(1, count):
        column, lower = scores * basis[:, degree - 1], basis[:, :degree]
        for _ in range(2):  # Once is not enough to keep high degrees orthogonal.
            column -= lower @ (column @ lower)
        basis[:, degree] = column / np.linalg.norm(column)
    suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))]
    return Coding.of(basis[:, 1:], suffixes[: count - 1])


_NAMED: dict[str, Callable[[tuple[str, ...]], Coding]] = {
    "contr.treatment": lambda levels: indicators(levels, omit=0),
    "contr.sum": _sum_to_zero,
    "contr.helmert": _helmert,
    "contr.poly": lambda levels: polynomial(np.arange(float(len(levels)))),
    "contr.sdif": _successive_differences,
    "contr.SAS": lambda levels: indicators(levels, omit=len(levels) - 1),
}

TREATMENT, SUM, POLYNOMIAL = map(Contrast, ("contr.treatment", "contr.sum", "contr.poly"))
