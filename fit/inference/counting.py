"""What counts in the small-sample factor of a clustered covariance.

With absorbed factors the rules are those of R's fixest. Rows that are alone in a level say nothing, and are not
counted. Nor are effects that are nested in the clusters: they use up no degrees of freedom between clusters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from ...numerics.arrays import AnyArray, Floats, Integers, Mask
from ..fitted import Fitted
from ..model import Model
from .clusters import Way, variables_of

_PURPOSE = "a clustered covariance"
_SEVERAL = -1.0


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    rows: int
    parameters: int
    live: Sequence[Mask] = ()
    """For each absorbed factor, the levels whose rows count."""

    @classmethod
    def of(cls, model: Model, ways: Sequence[Way]) -> Counts:
        if not (sizes := model.layout.absorbed_counts):
            return cls(model.nobs, model.rank)
        found = cls(0, 0, [np.ones(size, bool) for size in sizes])
        while True:  # Dropping one row may leave another alone.
            tallies = model.reduce(_PURPOSE, found._tally, lambda *both: list(map(np.add, *both)))
            found = cls(int(tallies[0].sum()), 0, [tally > 1 for tally in tallies])
            if not any((tally == 1).any() for tally in tallies):
                break
        homes = model.reduce(_PURPOSE, lambda fitted: found._homes(fitted, ways), _agreed, variables_of(ways))
        free = [
            int(live.sum()) - 1
            for live, own in zip(found.live, homes, strict=True)
            if (own == _SEVERAL).any(axis=1).all()
        ]
        return cls(found.rows, len(model.kept) + 1 + sum(free), found.live)

    def counted(self, fitted: Fitted) -> Mask | None:
        """Among the kept rows. None if all are."""
        weights = fitted.working_weights if self.live else fitted.chunk.weights
        masks = [live[codes] for live, codes in zip(self.live, fitted.absorbed_codes, strict=True) if not live.all()]
        masks += [] if weights is None else [weights > 0]
        return reduce(np.logical_and, masks) if masks else None

    def _tally(self, fitted: Fitted) -> list[Integers]:
        counted, pairs = self.counted(fitted), zip(self.live, fitted.absorbed_codes, strict=True)
        return [np.bincount(codes, counted, len(live)) for live, codes in pairs]

    def _homes(self, fitted: Fitted, ways: Sequence[Way]) -> list[Floats]:
        """For each factor, way and level, a number for its cluster: NaN if it has none, or else _SEVERAL."""
        rows = slice(None) if (counted := self.counted(fitted)) is None else counted
        homes = [np.full((len(ways), len(live)), np.nan) for live in self.live]
        for at, way in enumerate(ways):
            groups = way.groups(fitted.chunk)
            ids: AnyArray = groups.codes[rows].astype(np.float64)
            if fitted.chunk.is_partition:  # Only the keys mean the same in every partition.
                ids = pd.util.hash_pandas_object(groups.keys).to_numpy(np.float64)[groups.codes[rows]]
            for home, codes in zip(homes, fitted.absorbed_codes, strict=True):
                home[at][own := codes[rows]] = ids
                if (strays := home[at].take(own) != ids).any():
                    home[at][own[strays.argmax()]] = _SEVERAL
        return homes


def _agreed(first: list[Floats], second: list[Floats]) -> list[Floats]:
    pairs = zip(first, second, strict=True)
    return [
        np.where(np.fmin(*pair) == np.fmax(*pair), np.fmin(*pair), np.minimum(_SEVERAL, np.fmin(*pair)))
        for pair in pairs
    ]
