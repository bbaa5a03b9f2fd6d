"""Figures, text and points. All style is set on the artists, so the user's rcParams stay as they are."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...errors import MissingExtraError, WilkinsonError
from ...numerics.arrays import Floats
from ..report.page import visible
from .thinning import MOST_POINTS, isolated, thinned

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GivenAxes: TypeAlias = "Axes | Iterable[Axes] | None"

# The first six are Okabe and Ito's, which readers with any common colour blindness can tell apart.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c564b", "#8a9a00", "#222222", "#b2182b", "#999999"),
)
MARKERS = "os^DvP<X>p*h"
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2))) * 3
"""With the markers, they tell groups apart in print too."""
BLUE, RED = PALETTE[:2]
GREY = "#777777"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3)), "zorder": 1.7}

_LETTERS_AN_INCH = 14
_MOST_TICKS = 30
_LINE = 0.048
"""The height of a label, as a share of a usual panel's."""


def plain(text: str, most: int = 60) -> str:
    """Text that matplotlib shows as it is, cut to `most` letters. Use it with `PLAIN`."""
    return _escaped(_shortened(visible(text), most))


PLAIN: dict[str, Any] = {"usetex": False, "parse_math": True}
"""Whatever the user's settings, TeX never sees a name, and an escaped dollar is a dollar."""


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")


def _wrapped(text: str, inches: float, lines: int) -> str:
    width = max(20, int(inches * _LETTERS_AN_INCH))
    return _escaped(textwrap.fill(visible(text), width, max_lines=lines, placeholder=" …"))


@dataclass(frozen=True, slots=True)
class Canvas:
    figure: Figure
    axes: list[Axes]
    is_ours: bool
    """In the user's figure, nothing is drawn outside the axes that were given."""

    @classmethod
    def of(cls, given: GivenAxes, count: int, inches: tuple[float, float], shared: bool = False) -> Canvas:
        """The given axes, or a new figure with `count` panels of this size."""
        try:
            import matplotlib  # noqa: F401
        except ImportError:
            raise MissingExtraError.of("matplotlib", "plot") from None
        return cls._new(count, inches, shared) if given is None else cls._borrowed(given, count)

    @classmethod
    def _new(cls, count: int, inches: tuple[float, float], shared: bool) -> Canvas:
        from matplotlib import pyplot
        from matplotlib.layout_engine import ConstrainedLayoutEngine

        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08)
        figure = pyplot.figure(figsize=(columns * inches[0], rows * inches[1] + 0.5), layout=layout)
        grid, axes = figure.add_gridspec(rows, columns), list["Axes"]()
        for number in range(count):
            first = axes[0] if axes and shared else None
            axes.append(ax := figure.add_subplot(grid[number], sharex=first, sharey=first))
            ax.spines[["top", "right"]].set_visible(False)
            ax.spines[["left", "bottom"]].set_color(GREY)
            ax.tick_params(color=GREY, labelsize="small")
            ax.grid(color=GREY, alpha=0.15, linewidth=0.6)
            ax.set_axisbelow(True)
        return cls(figure, axes, True)

    @classmethod
    def _borrowed(cls, given: GivenAxes, count: int) -> Canvas:
        from matplotlib.axes import Axes

        axes = np.ravel(np.array(list(given) if isinstance(given, Iterable) else given, dtype=object)).tolist()
        if strays := [ax for ax in axes if not isinstance(ax, Axes)]:
            raise WilkinsonError(f"ax must be matplotlib Axes, one for each panel, not a {type(strays[0]).__name__}")
        if len(axes) != count:
            raise WilkinsonError(f"ax must hold one Axes for each panel: {count}, not {len(axes)}")
        return cls(axes[0].figure.figure, axes, False)  # The first figure may be a subfigure.

    def hide_inner_labels(self) -> None:
        """For panels on shared scales. One with no panel below it keeps its x axis."""
        if self.is_ours and (grid := self.axes[0].get_gridspec()):
            for number, ax in enumerate(self.axes):
                if number % grid.ncols:
                    ax.set_ylabel("")
                    ax.tick_params(labelleft=False)
                if number + grid.ncols < len(self.axes):
                    ax.set_xlabel("")
                    ax.tick_params(labelbottom=False)

    def caption(self, title: str, notes: Sequence[str]) -> None:
        """The notes say what the reader could not tell from the picture, so they are shown on any axes."""
        note, style = " ".join(notes), {"fontsize": "small", "color": GREY, **PLAIN}
        inches = self.figure.get_figwidth()
        if self.is_ours:
            self.figure.suptitle(_wrapped(title, 0.65 * inches, 2), x=0.01, ha="left", fontweight="bold", **PLAIN)
        if note and self.is_ours:
            self.figure.supxlabel(_wrapped(note, inches, 5), x=0.01, ha="left", **style)
        elif note:
            ax = self.axes[-1]
            text = _wrapped(note, inches * ax.get_position().width, 8)
            ax.annotate(
                text,
                (0.5, 0),
                (0, -4),
                xycoords=ax.xaxis.label,
                textcoords="offset points",
                ha="center",
                va="top",
                **style,
            )

    def legend(self, title: str, entries: Sequence[tuple[str, Artist]]) -> None:
        # Labels are set afterwards, because matplotlib leaves out those that start with an underscore.
        handles, blanks = [handle for _, handle in entries], [" "] * len(entries)
        style: dict[str, Any] = {"frameon": False, "fontsize": "small", "alignment": "left"}
        if self.is_ours:
            legend = self.figure.legend(handles, blanks, loc="outside right center", **style)
        else:
            legend = self.axes[0].legend(handles, blanks, loc="best", **style)
        legend.set_title(plain(title, 24))
        legend.get_title().set(**PLAIN)
        for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=plain(label, 24), **PLAIN)


def name_axes(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set_title(plain(title, 48), fontsize="medium", **PLAIN)
    ax.set_xlabel(plain(x, 48), **PLAIN)
    ax.set_ylabel(plain(y, 48), **PLAIN)


def mark_levels(ax: Axes, levels: Sequence[str]) -> None:
    """An x axis with the levels at 0, 1, 2 and so on."""
    step = math.ceil(len(levels) / _MOST_TICKS)
    labels = [plain(level, 20) for level in levels[::step]]
    is_crowded = max(map(len, labels)) * len(labels) > 45
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(0, len(levels), step), labels, **slant, **PLAIN)
    ax.set_xlim(-0.6, len(levels) - 0.4)
    ax.grid(False, axis="x")


def date_places(days: Floats) -> Floats:
    """Days since 1970 on a date axis, whose own epoch the user can change."""
    from matplotlib.dates import date2num

    places: Floats = days + date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
    return places


def mark_dates(ax: Axes) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    ax.xaxis_date()
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def spread_out(count: int) -> Floats:
    """Steps of the golden ratio spread any number of points evenly from -0.5 to 0.5, and the same way every time."""
    return np.asarray((np.arange(count) * 0.618034 + 0.5) % 1 - 0.5)


def scatter(
    ax: Axes,
    x: Floats,
    y: Floats,
    colour: str = BLUE,
    areas: Floats | None = None,
    ink: float = 1,
    crowd: int = 0,
    marker: str = "o",
) -> None:
    """Points that get smaller as they get more. `crowd` counts those of all groups, so that they are drawn alike."""
    crowd = max(crowd, len(x), 1)
    size: Any = np.interp(math.log10(crowd), [1.5, 3.7], [30, 7])
    alpha: Any = ink * np.interp(math.log10(crowd), [1.5, 3.7], [0.8, 0.4])
    if crowd > MOST_POINTS and len(x):
        rows, counts = thinned(x, y)
        x, y, areas = x[rows], y[rows], None if areas is None else areas[rows]
        density, is_alone = np.log(counts) / math.log(max(counts.max(), 10)), isolated(x, y, counts)
        size, alpha = np.where(is_alone, 2 * size, size), np.where(is_alone, 0.8, ink * (0.3 + 0.7 * density**2))
    ax.scatter(
        x, y, size if areas is None else size * areas, color=colour, marker=marker, alpha=alpha, linewidths=0, zorder=2
    )


def label_points(ax: Axes, x: Floats, y: Floats, labels: Sequence[str]) -> None:
    """Marks the points, and puts each label where it hides least of what was drawn before."""
    if not labels:
        return
    ax.scatter(x, y, 30, color=RED, linewidths=0, zorder=4)
    ax.autoscale_view()
    drawn = np.vstack([np.asarray(collection.get_offsets()) for collection in ax.collections])
    cloud, taken = ax.transLimits.transform(drawn), list[_Box]()
    for point, label in zip(zip(x, y, strict=True), labels, strict=True):
        text, (across, up) = plain(label, 20), ax.transLimits.transform(point)
        box = min(_places(across, up, len(text)), key=lambda place: place.cost(cloud, taken))
        taken.append(box)
        style: dict[str, Any] = {"ha": "left" if box.side > 0 else "right", "va": "center", "size": "small", **PLAIN}
        if box.lines:  # A label that had to move is tied to its point.
            style["arrowprops"] = {"arrowstyle": "-", "color": GREY, "shrinkA": 0, "relpos": (box.side < 0, 0.5)}
        offset = (10 if box.lines else 5) * box.side, 10 * box.lines
        ax.annotate(text, point, offset, textcoords="offset points", zorder=5, in_layout=False, **style)


@dataclass(frozen=True, slots=True)
class _Box:
    """A place for a label, to one side of its point and some lines above it. Lengths are shares of the axes."""

    side: int
    lines: int
    left: float
    right: float
    height: float

    def cost(self, cloud: Floats, taken: Sequence[_Box]) -> tuple[bool, bool, bool]:
        """Whether it leaves the axes, covers a label, and covers a point: the worst first."""
        across, up = cloud.T
        return (
            not (self.left > 0 and self.right < 1.02 and 0.02 < self.height < 0.98),
            any(self._covers(box.left, box.right, box.height, 0.9 * _LINE) for box in taken),
            bool(np.any(self._covers(across - 0.01, across + 0.01, up, 0.6 * _LINE))),
        )

    def _covers(self, left: Any, right: Any, height: Any, reach: float) -> Any:
        return (self.left < right) & (left < self.right) & (abs(self.height - height) < reach)


def _places(across: float, up: float, letters: int) -> Iterator[_Box]:
    """The best first. Labels that must move lean towards the middle, so that their ties do not cross."""
    inward = 1 if across < 0.5 else -1
    for side, lines in [(inward, 0), (-inward, 0), *product((inward, -inward), (1, -1, 2, -2))]:
        start = across + side * (0.035 if lines else 0.018)
        left, right = sorted((start, start + side * 0.02 * letters))
        yield _Box(side, lines, left, right, up + lines * _LINE)
