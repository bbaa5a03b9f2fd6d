"""The slope of a reference grid's averages along one axis, by central differences.

No one step suits all models: powers of a year need a long one, and a log near zero a short one. So the step shrinks
until the slopes settle. They settle only where the two sides agree, and so never at a jump or a kink.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....errors import DataError, ModelError, unwarned
from ....modelframe.data.values import Numeric, as_numeric, as_vector
from ....numerics.arrays import Floats
from ....numerics.linalg import norms
from ...model import Model
from ...rows import Chunk
from .grid import ReferenceGrid
from .typical import data_keys, kept_column

_SHRINK = 8
_SETTLED = 1e-8
_UNSETTLED = 1e-3


def slopes(grid: ReferenceGrid, targets: Sequence[str], name: str) -> tuple[Floats, Floats]:
    """As `grid.averages`, but differentiated."""
    axes, value, model = grid.axes, as_numeric(grid.axes.values[name]), grid.axes.model
    here, spread = np.column_stack(grid.averages(targets)), _spread(model, name)

    def change(step: float) -> Floats:
        moved = replace(axes, values={**axes.values, name: Numeric(value.floats + step, unit=value.unit)})
        try:
            with unwarned():
                return np.column_stack(replace(grid, axes=moved).averages(targets)) - here
        except DataError:  # A shorter step may stay where the formula has a value.
            return here * math.nan

    def size(rows: Floats) -> Floats:
        """In standard errors, which no coding of the columns changes."""
        offsets = rows[:, -1] / (model.scale if model.scale > 0 else 1)
        return norms(np.column_stack([rows[:, :-1] @ model.whitener, offsets]).T)

    usual = 1 / (spread * math.sqrt(model.total_weight))  # The size of a straight line's slope.
    best, doubts = here * math.nan, np.full(len(here), math.inf)
    for found, errors in _extrapolated(change, _steps(spread, float(abs(value.floats).max()))):
        doubt = sum(map(size, errors)) / (size(found) + usual)
        best[doubt < doubts], doubts = found[doubt < doubts], np.fmin(doubt, doubts)
        if (doubts[np.isfinite(here).all(axis=1)] < _SETTLED).all():
            break
    if ((doubts > _UNSETTLED) & np.isfinite(doubts)).any():
        places = ", ".join(f"{place:g}" for place in value.floats[:12])
        raise ModelError(
            f"the model jumps or turns sharply at {'one of ' * (len(value.floats) > 1)}{name} = {places}, so it has "
            "one slope below and another above; with at=, choose a value a little to either side"
        )
    return best[:, :-1], best[:, -1]


def _extrapolated(change: Callable[[float], Floats], steps: list[float]) -> Iterator[tuple[Floats, list[Floats]]]:
    """From each step and the one before, the slopes, and two things that vanish if they are right.

    On a smooth curve, a central difference's error falls with the square of the step, and the gap between the two
    one-sided differences with the step itself.
    """
    sides = ((change(step) / step, change(-step) / -step) for step in steps)
    differences = (((ahead + behind) / 2, ahead - behind) for ahead, behind in sides)
    last = None
    for (coarse, coarse_gap), (fine, fine_gap) in pairwise(differences):
        found = fine + (fine - coarse) / (_SHRINK**2 - 1)
        yield found, [found - (coarse if last is None else last), fine_gap - coarse_gap / _SHRINK]
        last = found


def _steps(spread: float, place: float) -> list[float]:
    """None is round, or it might be a whole number of some term's periods. Each adds to `place` without rounding."""
    grain = math.ulp(max(place, 1e-9 * spread))
    shortest = max(1e-14 * spread, 8 * grain)
    longest = max(spread / (10 * math.sqrt(2)), shortest * _SHRINK**3)
    return [round(longest / _SHRINK**at / grain) * grain for at in range(int(math.log(longest / shortest, _SHRINK)))]


def _spread(model: Model, name: str) -> float:
    def ends(chunk: Chunk) -> Floats:
        values = as_vector(kept_column(chunk, model, data_keys(model)[name]))
        return np.array([-np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)])

    return float(model.rows("emtrends").reduce(ends, lambda *both: np.maximum(*both)).sum()) or 1.0
