"""The rows that a plot shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics.arrays import AnyArray, Floats, Integers
from ..fitted import Fitted
from ..model import Model
from ..result import Fit, single
from ..rows import Chunk


@dataclass(frozen=True)
class Observations:
    """The rows that had a say in the fit: as in R, not those of weight zero."""

    model: Model
    fitted: Fitted

    @classmethod
    def of(cls, fit: Fit, purpose: str) -> Observations:
        advice = "fit the model to a sample, such as data.sample(frac=0.01).compute(), and plot that"
        (model := single(fit, purpose)).require_dummies(purpose)
        return cls(model, model.require_in_memory(purpose, advice))

    @property
    def chunk(self) -> Chunk:
        return self.fitted.chunk

    @cached_property
    def weighty(self) -> Integers | slice:
        """Where they stand among the kept rows."""
        weights = self.chunk.weights
        return slice(None) if weights is None or weights.all() else np.flatnonzero(weights)

    @cached_property
    def positions(self) -> Integers:
        """Where they stand in the data."""
        return self.among_kept(self.chunk.frame.positions)

    @cached_property
    def weights(self) -> Floats | None:
        return None if self.chunk.weights is None else self.among_kept(self.chunk.weights)

    def among_kept(self, values: AnyArray) -> AnyArray:
        """Their entries, from an entry for each kept row."""
        return values[self.weighty]

    def among_all(self, values: AnyArray) -> AnyArray:
        """Their entries, from an entry for each row of the data."""
        return self.among_kept(self.chunk.arrays.kept_rows(values))

    def labels(self, rows: Integers) -> list[str]:
        """Their labels in the data's index."""
        labels = self.chunk.frame.scope.pairing.labels(self.positions[rows]).tolist()
        return [", ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]

    def notes(self) -> list[str]:
        return left_out(self.model.omitted, "with missing values") + left_out(
            self.chunk.arrays.size - self.model.nobs, "of weight 0"
        )


def left_out(count: int, reason: str) -> list[str]:
    return [f"{counted(count)} {reason} not shown."] if count else []


def counted(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"
