"""The data, with the model drawn through them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from ...errors import LimitError, ModelError, require_choice
from ...modelframe.data.values import SECONDS_A_DAY, Numeric, Unit, Value, as_numeric, picked
from ...numerics.arrays import Floats, Mask
from ..inference.means.axes import GridAxes
from ..inference.means.functions import to_response
from ..inference.prediction import Interval, Scale
from ..result import Fit
from .canvas import (
    BLUE,
    DASHES,
    MARKERS,
    PALETTE,
    Canvas,
    GivenAxes,
    date_places,
    mark_dates,
    mark_levels,
    name_axes,
    scatter,
    spread_out,
)
from .observations import Observations, left_out
from .slices import Slices, Split, described
from .thinning import MOST_POINTS

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Bands: TypeAlias = Interval | Literal["both"]

MOST_PANELS = 25
_MOST_NAMED = 8
_INK = "#333333"
_INTERVALS: dict[Bands, tuple[Interval, ...]] = {
    "confidence": ("confidence",),
    "prediction": ("prediction",),
    "both": ("confidence", "prediction"),
    "none": (),
    None: (),
}


def plot_fit(
    fit: Fit,
    x: str,
    by: str | None = None,
    interval: Bands = "confidence",
    *,
    level: float = 0.95,
    facet: str | None = None,
    at: Mapping[str, Any] | None = None,
    type: Scale = None,
    adjusted: bool = False,
    ax: GivenAxes = None,
) -> Figure:
    """The response against the column `x`, with the fitted lines and their bands, as a matplotlib Figure.

    - `by`, `facet`: a column that gives each group a colour, or a panel. A number is shown at its quartiles.
    - `interval`: "confidence", "prediction", "both" or None.
    - `at`: values for the other predictors, which are otherwise held or averaged over as by `emmeans`.
      For `by` and `facet` it gives the values to draw, and for `x` the range.
    - `type`: "response" undoes a transformation such as log(y). A GLM is always drawn on the response's scale.
    - `adjusted`: whether to move each point to the values at which the line is drawn, keeping its residual.
    - `ax`: axes to draw on, one for each panel.

    If `x` is a factor, each level gets a point and error bars.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> figure = wk.plot_fit(fit, "age", by="sex")
    >>> [text.get_text() for text in figure.legends[0].get_texts()]
    ['F', 'M']
    """
    observations = Observations.of(fit, "plot_fit")
    require_choice("interval", interval, _INTERVALS)
    require_choice("type", type, (None, "response") if observations.model.family else (None, "link", "response"))
    if observations.model.family and (adjusted or "prediction" in _INTERVALS[interval]):
        raise ModelError("a GLM has no prediction interval and no adjusted points; see plot_partial for its residuals")
    link = to_response(observations.model) if type == "response" else observations.model.link
    scene = _Scene.of(Slices.of(observations, at, link), x, by, facet, adjusted)
    intervals = _INTERVALS[interval] if fit.df_residual else ()
    # Whatever can fail comes first, so that an error leaves no half-drawn figure open.
    panels = [list(scene.curves(panel, intervals, level)) for panel in _groups(scene.panels)]
    scene.require_answers([curve for curves in panels for curve in curves])
    canvas = Canvas.of(ax, len(panels), (6.6, 4) if len(panels) == 1 else (3.7, 3.1), shared=True)
    for panel, axes, curves in zip(_groups(scene.panels), canvas.axes, panels, strict=True):
        scene.draw(axes, panel, curves)
    canvas.hide_inner_labels()
    if scene.colours:
        canvas.legend(scene.colours.name, list(zip(scene.colours.labels, scene.swatches(), strict=False)))
    notes = _band_notes(scene, _INTERVALS[interval], level) + scene.notes(panels)
    canvas.caption(str(observations.model.written), notes + observations.notes())
    return canvas.figure


_Group: TypeAlias = int | None
"""A group's number in its split; None where there is no split."""


def _groups(split: Split | None) -> Sequence[_Group]:
    return range(split.values.shape[0]) if split else [None]


@dataclass(frozen=True, slots=True)
class _Curve:
    colour: _Group
    x: Floats
    fitted: Floats
    bands: Mapping[Interval, Floats]
    """Two rows each: the lower ends and the upper."""


@dataclass(frozen=True, eq=False)
class _Scene:
    slices: Slices
    name: str
    x: Floats
    """Each observation's number, or its level's place."""
    unit: Unit | None
    levels: Split | None
    colours: Split | None
    panels: Split | None
    axes: GridAxes
    y: Floats
    is_adjusted: bool

    @classmethod
    def of(cls, slices: Slices, x: str, by: str | None, facet: str | None, adjusted: bool) -> _Scene:
        name = slices.predictor(x)
        colours, panels = (None if label is None else slices.split(label) for label in (by, facet))
        for split, most, what in ((colours, len(PALETTE), "colours"), (panels, MOST_PANELS, "panels")):
            if split and not 0 < (count := split.values.shape[0]) <= most:
                advice = "; choose some with at=" * (split.name in slices.typical)
                raise LimitError(f"{split.name} has {count:,} levels, but a plot has 1 to {most} {what}{advice}")
        varied = {split.name for split in (colours, panels) if split}
        axes = slices.axes(names := list(dict.fromkeys([name, *varied])))
        rest = colours, panels, axes, slices.adjusted(axes, names) if adjusted else slices.responses(), adjusted
        if slices.is_factor(name):
            levels = slices.split(name)
            return cls(slices, name, np.where(levels.codes < 0, np.nan, levels.codes), None, levels, *rest)
        if name in varied:
            raise ModelError(f"{name} runs along the x axis, so it cannot also be by or facet")
        column = as_numeric(slices.column(name))
        return cls(slices, name, column.floats, column.unit, None, *rest)

    @property
    def held(self) -> dict[str, Value]:
        varied = {self.name, *(split.name for split in (self.colours, self.panels) if split)}
        return {name: value for name, value in self.axes.values.items() if name not in varied}

    def members(self, panel: _Group, colour: _Group) -> Mask:
        rows: Mask = np.isfinite(self.x)
        for split, group in ((self.panels, panel), (self.colours, colour)):
            if split:
                rows &= split.codes >= 0 if group is None else split.codes == group
        return rows

    def _in_model(self, split: Split | None) -> Split | None:
        return split if split and split.name in self.slices.typical else None

    def curves(self, panel: _Group, intervals: Sequence[Interval], level: float) -> Iterator[_Curve]:
        for colour in _groups(self._in_model(self.colours)):
            if (setting := self._setting(panel, colour)) is None:
                continue
            x, along = self._along(self.x[self.members(panel, colour)], setting)
            groups = {name: picked(split.values, np.array([group])) for name, (split, group) in setting.items()}
            means = self.slices.means(self.axes, columns := {**groups, self.name: along})
            weights = self.slices.weights_at(self.axes, columns) if "prediction" in intervals else 1.0
            bands = {kind: self.slices.band(means, kind, level, weights) for kind in intervals}
            yield _Curve(colour, x, self.slices.link.inverse(means.estimates), bands)

    def _setting(self, panel: _Group, colour: _Group) -> dict[str, tuple[Split, _Group]] | None:
        """The predictors that a panel and a colour fix; None if they are two levels of one factor."""
        if self.panels and self.colours and self.panels.name == self.colours.name and colour not in (panel, None):
            return None
        pairs = ((self._in_model(self.panels), panel), (self._in_model(self.colours), colour))
        return {split.name: (split, group) for split, group in pairs if split}

    def _along(self, present: Floats, setting: Mapping[str, tuple[Split, _Group]]) -> tuple[Floats, Value]:
        """Places on the x axis, and the column's values there. A line spans its own group's data, if it can."""
        if self.levels:
            places = np.array([setting[self.name][1]] if self.name in setting else _groups(self.levels))
            return places.astype(np.float64), picked(self.levels.values, places)
        path = self.slices.path(self.name, present if len(present) and np.ptp(present) else self.x[np.isfinite(self.x)])
        return path, Numeric(path, unit=self.unit)

    def require_answers(self, curves: Sequence[_Curve]) -> None:
        if not any(np.isfinite(curve.fitted).sum() >= (1 if self.levels else min(2, len(curve.x))) for curve in curves):
            where = ", ".join(described(*pair) for pair in self.held.items())
            raise ModelError(
                f"the model cannot estimate the response along {self.name}{f' with {where}' * bool(where)}; drop the "
                "aliased terms, or choose values that occur together with by= or at="
            )

    def draw(self, ax: Axes, panel: _Group, curves: Sequence[_Curve]) -> None:
        title = f"{self.panels.name} = {self.panels.labels[panel]}" if self.panels and panel is not None else ""
        across = self.name + " (seconds)" * (self.unit == "duration")
        name_axes(ax, title, across, self._response_name + ", adjusted" * self.is_adjusted)
        self._draw_points(ax, panel)
        for curve in curves:
            colour = _INK if self.colours and curve.colour is None else _colour(curve.colour)
            if self.levels:
                is_joined = curve.colour is not None
                _draw_bars(ax, curve.x + self._dodge(curve.colour), curve, colour, is_joined)
            else:
                _draw_bands(ax, self._on_axis(curve.x), curve, colour, len(self.x) > MOST_POINTS)
        if self.levels:
            mark_levels(ax, self.levels.labels)
        elif self.unit in ("date", "datetime"):
            mark_dates(ax)

    @property
    def _response_name(self) -> str:
        model = self.slices.model
        name, columns = model.layout.response_names[0], model.written.required_columns
        if model.layout.counts_trials:
            return f"Proportion of {columns[0]}"
        if self.slices.link is model.link:
            return name
        return (
            columns[0] if name.replace("np.", "").partition("(")[2] == f"{columns[0]})" else f"{name}, transformed back"
        )

    def _draw_points(self, ax: Axes, panel: _Group) -> None:
        observations = self.slices.observations
        y, weights = self.y, observations.weights
        areas = None if weights is None else np.clip(weights / weights.mean(), 0.15, 6)
        for colour in _groups(self.colours):
            rows = np.flatnonzero(self.members(panel, colour))
            x = self._on_axis(self.x[rows])
            if self.levels:
                x = x + self._dodge(colour) + 0.5 * self._lane * spread_out(len(rows))
            ink = 0.55 if self.levels or len(y) > MOST_POINTS else 1
            scatter(
                ax,
                x,
                y[rows],
                _colour(colour),
                None if areas is None else areas[rows],
                ink,
                len(y),
                MARKERS[colour or 0],
            )

    @property
    def _lanes(self) -> int:
        """How many colours stand side by side at each level of x."""
        shared = {self.name, self.panels.name if self.panels else None}
        return len(_groups(self.colours)) if self.colours and self.colours.name not in shared else 1

    @property
    def _lane(self) -> float:
        return min(0.3, 0.7 / self._lanes)

    def _dodge(self, colour: _Group) -> float:
        return 0 if colour is None or self._lanes == 1 else (colour - (self._lanes - 1) / 2) * self._lane

    def _on_axis(self, x: Floats) -> Floats:
        if self.unit not in ("date", "datetime"):
            return x
        return date_places(x if self.unit == "date" else x / SECONDS_A_DAY)

    def swatches(self) -> list[Artist]:
        from matplotlib.lines import Line2D

        dashes: Any = DASHES if self._in_model(self.colours) else [""] * len(DASHES)
        styles = zip(PALETTE, dashes, MARKERS, strict=True)
        return [
            Line2D([], [], color=colour, linestyle=dash, marker=marker, markersize=5) for colour, dash, marker in styles
        ]

    def notes(self, panels: Sequence[Sequence[_Curve]]) -> list[str]:
        slices, notes = self.slices, []
        chosen_first = sorted(self.held, key=lambda name: name not in slices.chosen)
        held = [described(name, self.held[name]) for name in chosen_first]
        held += [] if slices.offset is None else [described("offset", Numeric(np.array([slices.offset])))]
        if len(held) > _MOST_NAMED + 1:
            held[_MOST_NAMED:] = [f"and {len(held) - _MOST_NAMED:,} more at typical values"]
        if held:
            notes.append(f"Fitted at {', '.join(held)}; the points are {'' if self.is_adjusted else 'not '}adjusted.")
        rough = dict.fromkeys(split.name for split in (self.colours, self.panels) if split and split.is_rough)
        notes += [f"Each point goes with the nearest value of {name}." for name in rough]
        if any(np.isnan(curve.fitted).any() for curves in panels for curve in curves):
            notes.append("Nothing is drawn where the model has no estimate.")
        if slices.observations.weights is not None:
            notes.append("Larger points have more weight.")
        return notes + left_out(int(np.count_nonzero(~self.members(None, None))), "with other or missing values")


def _colour(group: _Group) -> str:
    return BLUE if group is None else PALETTE[group]


def _band_notes(scene: _Scene, intervals: Sequence[Interval], level: float) -> list[str]:
    if not intervals:
        return []
    if not scene.slices.model.df_residual:
        return ["No residual degrees of freedom, so no intervals."]
    marks = ("Thick bars", "Thin bars") if scene.levels else ("Shaded", "Dashed")
    notes = [f"{marks[kind == 'prediction']}: {100 * level:g}% {kind} interval." for kind in intervals]
    if "prediction" in intervals and (weight := scene.slices.weight) is not None:
        notes[-1] = f"{notes[-1][:-1]}, at the mean weight of {weight:.4g}."
    return notes


def _draw_bands(ax: Axes, x: Floats, curve: _Curve, colour: str, is_crowded: bool) -> None:
    from matplotlib.patheffects import withStroke

    # In a dense cloud of its own colour, a line needs an edge to be seen.
    edge = [withStroke(linewidth=3.8, foreground="white")] if is_crowded else []
    ax.plot(
        x,
        curve.fitted,
        color=colour,
        linewidth=2,
        linestyle=DASHES[curve.colour or 0],
        zorder=3,
        path_effects=edge,
        gid="fit",
    )
    if (band := curve.bands.get("confidence")) is not None:
        ax.fill_between(x, band[0], band[1], color=colour, alpha=0.16, linewidth=0, zorder=1, gid="confidence")
    if (band := curve.bands.get("prediction")) is not None:
        ax.plot(x, band.T, color=colour, linewidth=1, linestyle=(0, (4, 3)), zorder=3, gid="prediction")


def _draw_bars(ax: Axes, x: Floats, curve: _Curve, colour: str, is_joined: bool) -> None:
    for kind, (lower, upper) in curve.bands.items():
        ax.vlines(x, lower, upper, color=colour, linewidth=2.6 if kind == "confidence" else 0.9, zorder=3, gid=kind)
    marker: dict[str, Any] = {
        "marker": "D" if curve.colour is None else MARKERS[curve.colour],
        "markersize": 8,
        "markeredgecolor": "white",
    }
    ax.plot(
        x,
        curve.fitted,
        color=colour,
        linestyle=DASHES[curve.colour or 0] if is_joined else "",
        linewidth=1.2,
        zorder=4,
        gid="fit",
        **marker,
    )
