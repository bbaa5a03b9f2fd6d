"""cut(): numbers -> the intervals that they fall in."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....errors import DataError, LimitError
from ....numerics.arrays import Floats
from ...data.values import Factor, Logical, Numeric, Value, as_labels, as_stored, as_vector
from ..learning import Learn
from .moments import moments
from .signature import Flag, NumberRows, Numbers, Setting, Whole

MAX_INTERVALS = 100_000


def cut(
    learn: Learn,
    x: NumberRows,
    breaks: Numbers,
    labels: Setting | None = None,
    include_lowest: Flag = False,
    right: Flag | None = None,
    dig_lab: Whole = 3,
    ordered_result: Flag = False,
) -> Value:
    if (breaks[0] if len(breaks) == 1 else len(breaks)) > MAX_INTERVALS:
        raise LimitError(f"it makes at most {MAX_INTERVALS:,} intervals")
    values, is_time = as_vector(x), x.unit in ("date", "datetime")
    right = not is_time if right is None else right  # As in R, a period starts at its break, and is named for it.
    breaks = _even_breaks(learn, values, breaks[0]) if len(breaks) == 1 else np.sort(breaks)
    if len(breaks) < 2 or not (np.diff(breaks) > 0).all():
        raise DataError("the breaks must be distinct numbers")
    edges = as_stored(breaks, x)
    codes = np.searchsorted(edges, values, "left" if right else "right") - 1
    codes = np.where(codes < len(breaks) - 1, codes, -1)
    if include_lowest:
        codes = np.where(values == edges[0 if right else -1], 0 if right else len(breaks) - 2, codes)
    if isinstance(labels, Logical) and not labels.shape and not labels.codes:
        return Numeric(np.asarray(codes + 1), np.asarray(codes < 0))
    if labels is not None:
        names = as_labels(labels)
    elif is_time:
        names = as_labels(Numeric(np.ceil(breaks[:-1]) if x.unit == "date" else breaks[:-1], unit=x.unit))
    else:
        names = _interval_names(breaks, right, include_lowest, dig_lab)
    if len(names) != len(breaks) - 1:
        raise DataError(f"there are {len(names)} labels for {len(breaks) - 1} intervals")
    return replace(Factor.from_labels(codes, names, "declared"), ordered=ordered_result)


def _even_breaks(learn: Learn, x: Floats, count: float) -> Floats:
    """Equal intervals over the range, whose ends move out by a thousandth of it."""
    if not count >= 2:
        raise DataError("it needs at least 2 intervals")
    known = moments(learn, x, "min", "max")
    low, high = known["min"], known["max"]
    if low == high:
        raise DataError("the values do not vary, so they cannot be cut")
    breaks = np.linspace(low, high, int(count) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    return breaks


def _interval_names(breaks: Floats, right: bool, include_lowest: bool, least_digits: int) -> list[str | None]:
    for digits in range(min(max(least_digits, 1), 17), 18):
        ends = [f"{end + 0.0:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf") for end in breaks]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest:
        at = 0 if right else -1
        names[at] = f"[{names[at][1:-1]}]"
    return [*names]
