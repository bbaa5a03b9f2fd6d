"""Estimates with their intervals, one above another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...errors import LimitError
from ...numerics.arrays import Floats
from .canvas import BLUE, GUIDE, PLAIN, Canvas, GivenAxes, name_axes, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_INTERVALS = 200


def plot_intervals(
    values: Floats,
    labels: Sequence[str],
    panels: Sequence[str],
    names: tuple[str, str],
    null: float | None,
    caption: tuple[str, Sequence[str]],
    ax: GivenAxes,
) -> Figure:
    """`values` has rows of estimates, lower ends and upper ends. `null` is the value of no difference."""
    if len(labels) > MOST_INTERVALS:
        raise LimitError(f"a plot has at most {MOST_INTERVALS} intervals, not {len(labels):,}; narrow them with at=")
    titles, places = list(dict.fromkeys(panels)), {label: at for at, label in enumerate(dict.fromkeys(labels))}
    canvas = Canvas.of(ax, len(titles), (6 if len(titles) == 1 else 3.3, 1.5 + 0.3 * len(places)), shared=True)
    for title, axes in zip(titles, canvas.axes, strict=True):
        rows = np.flatnonzero(np.array(panels) == title)
        heights, (centres, lower, upper) = [places[labels[row]] for row in rows.tolist()], values[:, rows]
        name_axes(axes, title, *names)
        if null is not None:
            axes.axvline(null, **GUIDE)
        if null == 1:  # A ratio and its reciprocal are equally far from it.
            axes.set_xscale("log", base=2 ** (1 if np.nanmax(values) > 4 * np.nanmin(values) else 0.25))
            axes.xaxis.set_major_formatter("{x:.3g}")
        axes.hlines(heights, lower, upper, color=BLUE, linewidth=2, gid="confidence")
        axes.plot(centres, heights, "o", color=BLUE, markersize=7, markeredgecolor="white", gid="fit")
        axes.set_yticks(range(len(places)), [plain(label, 36) for label in places], **PLAIN)
        axes.set_ylim(len(places) - 0.4, -0.6)
    canvas.hide_inner_labels()
    canvas.caption(caption[0], [note.rstrip(".") + "." for note in caption[1]])
    return canvas.figure
