"""The panels of R's plot.lm, and a histogram."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...errors import ModelError, WilkinsonError, listing
from ...modelframe.design.predictors import CodedFactor
from ...numerics.arrays import Floats, Integers
from ..inference.influence import Influence
from ..model import Model
from ..result import Fit
from .canvas import BLUE, GREY, GUIDE, RED, Canvas, GivenAxes, label_points, mark_levels, name_axes, scatter
from .observations import Observations, counted
from .smoother import lowess
from .thinning import MOST_POINTS, largest, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Which: TypeAlias = int | str | Iterable[int | str] | None

_STANDARDIZED = "Standardized residuals"
_COOKS = "Cook's distance"
_COOKS_LEVELS = (0.5, 1.0)
_ON_TOP: dict[str, Any] = GUIDE | {"zorder": 2.5}


def plot(fit: Fit, which: Which = None, *, ax: GivenAxes = None, id_n: int = 3, smooth: bool = True) -> Figure:
    """Diagnostic plots, as a matplotlib Figure.

    - `which`: one or more of R's panels, by number or name: 1 "residuals", 2 "qq", 3 "scale-location", 4 "cooks",
      5 "leverage", 6 "cooks-leverage"; or "histogram". The default is R's: 1, 2, 3 and 5.
    - `ax`: axes to draw on, one for each panel.
    - `id_n`: how many of the most extreme rows are labelled, with their labels in the data's index.
    - `smooth`: whether to draw a robust smoother through the points.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> [ax.get_title() for ax in wk.plot(fit).axes]
    ['Residuals vs fitted', 'Normal Q-Q', 'Scale-location', 'Residuals vs leverage']
    >>> [ax.get_title() for ax in wk.plot(fit, [4, "histogram"]).axes]
    ["Cook's distance", 'Histogram of residuals']
    """
    observations, panels = Observations.of(fit, "plot"), _panels(which)
    if not _is_integer(id_n) or id_n < 0:
        raise WilkinsonError(f"id_n must be a number of rows to label, 0 or more, not {id_n!r}")
    _require_residuals(observations.model)
    if not fit.rank and {_cooks, _cooks_against_leverage} & set(panels):
        raise ModelError("a model without coefficients has no Cook's distances")
    diagnosis = _Diagnosis(observations.model, observations, id_n, smooth)
    canvas = Canvas.of(ax, len(panels), (4.6, 3.5) if len(panels) > 1 else (6, 4))
    for panel, axes in zip(panels, canvas.axes, strict=True):
        axes.margins(0.06, 0.09)
        if canvas.is_ours:
            axes.locator_params(axis="x", nbins=6)
        panel(axes, diagnosis)
    pinned = 0 if set(panels) == {_residuals} else fit.nobs - len(diagnosis.standardized)
    notes = [f"No standardized residual for {counted(pinned)} of leverage 1."] * bool(pinned)
    canvas.caption(str(observations.model.written), observations.notes() + notes)
    return canvas.figure


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _panels(which: Which) -> list[_Panel]:
    which = (1, 2, 3, 5) if which is None else which
    asked = list(which) if isinstance(which, Iterable) and not isinstance(which, str) else [which]
    known: dict[Any, _Panel] = {**dict(zip(range(1, 7), _PANELS.values(), strict=False)), **_PANELS}
    if not asked or not all((isinstance(one, str) or _is_integer(one)) and one in known for one in asked):
        raise WilkinsonError(
            f"which must be panel numbers from 1 to 6, or names among {listing(_PANELS)}, not {which!r}"
        )
    return [known[one] for one in asked]


def _require_residuals(model: Model) -> None:
    if not model.df_residual:
        raise ModelError("the model has no residual degrees of freedom, so there are no residuals to plot")
    if model.is_exact:
        raise ModelError("the model fits exactly, so its residuals are only rounding errors; see plot_fit for the line")


@dataclass(frozen=True)
class _Diagnosis:
    """What the panels draw. Rows of leverage 1 have a residual, which is 0, but no other measure."""

    model: Model
    observations: Observations
    id_n: int
    smooth: bool

    @cached_property
    def influence(self) -> Influence:
        return Influence.of(self.model, self.observations.fitted)

    @cached_property
    def fitted(self) -> Floats:
        return self.observations.among_kept(self.observations.fitted.linear_predictors()[:, 0])

    @property
    def fitted_name(self) -> str:
        return "Linear predictor" if self.model.family else "Fitted values"

    @cached_property
    def rows(self) -> Integers:
        """The observations that have measures."""
        return np.flatnonzero(self.observations.among_kept(self.influence.leverages) < 1)

    def measured(self, values: Floats) -> Floats:
        """From an entry for each observation."""
        return values if len(self.rows) == len(values) else values[self.rows]

    @cached_property
    def leverages(self) -> Floats:
        return self.measured(self.observations.among_kept(self.influence.leverages))

    @cached_property
    def standardized(self) -> Floats:
        return self.measured(self.observations.among_kept(self.influence.standardized))

    @cached_property
    def cooks_distances(self) -> Floats:
        return self.measured(self.observations.among_kept(self.influence.cooks_distances))

    @cached_property
    def outlying(self) -> Integers:
        return largest(abs(self.standardized), self.id_n)

    @cached_property
    def influential(self) -> Integers:
        return largest(self.cooks_distances, self.id_n)

    def label(self, ax: Axes, x: Floats, y: Floats, extremes: Integers) -> None:
        label_points(ax, x[extremes], y[extremes], self.observations.labels(self.rows[extremes]))

    def cloud(self, ax: Axes, x: Floats, y: Floats) -> None:
        scatter(ax, x, y)
        if self.smooth and _varies(x):
            # A local line can overshoot, which must not squeeze the points.
            ax.add_artist(_line(*lowess(x, y, not self.model.family)))


def _line(x: Floats, y: Floats) -> Any:
    from matplotlib.lines import Line2D

    return Line2D(x, y, color=RED, linewidth=1.6, zorder=3, gid="smoother")


def _varies(values: Floats) -> bool:
    """By more than rounding."""
    return bool(np.ptp(values) > 1e-12 * max(values.max(), -values.min()))


def _residuals(ax: Axes, diagnosis: _Diagnosis) -> None:
    observations, fitted = diagnosis.observations, diagnosis.fitted
    # R draws them unweighted, which shows the very funnel that the weights were given to allow for.
    residuals = observations.among_kept(observations.fitted.pearson_residuals())
    name = "Residuals" if observations.chunk.weights is None else "Weighted residuals"
    name = "Pearson residuals" if diagnosis.model.family else name
    name_axes(ax, "Residuals vs fitted", diagnosis.fitted_name, name)
    ax.axhline(0, **_ON_TOP)
    diagnosis.cloud(ax, fitted, residuals)
    extremes = largest(abs(residuals), diagnosis.id_n)
    label_points(ax, fitted[extremes], residuals[extremes], observations.labels(extremes))


def _normal_quantiles(ax: Axes, diagnosis: _Diagnosis) -> None:
    from scipy.special import ndtri

    values, extremes = diagnosis.standardized, diagnosis.outlying
    ordered, count = np.sort(values), len(values)
    shift = 3 / 8 if count <= 10 else 1 / 2  # R's ppoints.
    expected = ndtri((np.arange(1, count + 1) - shift) / (count + 1 - 2 * shift))
    name_axes(ax, "Normal Q-Q", "Theoretical quantiles", _STANDARDIZED)
    scatter(ax, expected, ordered)
    lower, upper = np.quantile(ordered, [0.25, 0.75])
    ax.axline((0, (lower + upper) / 2), slope=(upper - lower) / (2 * ndtri(0.75)), **_ON_TOP)
    ranks = [np.searchsorted(ordered, values[row]) + np.count_nonzero(values[:row] == values[row]) for row in extremes]
    label_points(ax, expected[ranks], values[extremes], diagnosis.observations.labels(diagnosis.rows[extremes]))


def _scale_location(ax: Axes, diagnosis: _Diagnosis) -> None:
    fitted, roots = diagnosis.measured(diagnosis.fitted), np.sqrt(abs(diagnosis.standardized))
    name_axes(ax, "Scale-location", diagnosis.fitted_name, f"√|{_STANDARDIZED}|")
    diagnosis.cloud(ax, fitted, roots)
    ax.set_ylim(0, 1.06 * roots.max())
    diagnosis.label(ax, fitted, roots, diagnosis.outlying)


def _cooks(ax: Axes, diagnosis: _Diagnosis) -> None:
    places, distances = _row_numbers(diagnosis), diagnosis.cooks_distances
    shown = thinned(places, distances)[0] if len(places) > MOST_POINTS else slice(None)
    name_axes(ax, _COOKS, "Row position", _COOKS)
    ax.vlines(places[shown], 0, distances[shown], color=BLUE, linewidth=1.2)
    ax.locator_params(axis="x", integer=True)
    ax.set_ylim(bottom=0)
    diagnosis.label(ax, places, distances, diagnosis.influential)


def _row_numbers(diagnosis: _Diagnosis) -> Floats:
    return diagnosis.measured(diagnosis.observations.positions.astype(np.float64))


def _against_leverage(ax: Axes, diagnosis: _Diagnosis) -> None:
    leverages, values = diagnosis.leverages, diagnosis.standardized
    ax.axhline(0, **_ON_TOP)
    if np.ptp(leverages) <= 1e-9 * leverages.max():
        _against_levels(ax, diagnosis)
        return
    name_axes(ax, "Residuals vs leverage", "Leverage", _STANDARDIZED)
    diagnosis.cloud(ax, leverages, values)
    ax.set_xlim(0, min(1.02, 1.06 * leverages.max()))
    _cooks_contours(ax, diagnosis.model.rank)
    diagnosis.label(ax, leverages, values, diagnosis.influential)


def _cooks_contours(ax: Axes, rank: int) -> None:
    """Each is named near the right edge, if it is within the panel there."""
    bottom, top = ax.set_ylim(ax.get_ylim())
    leverages = np.geomspace(1e-3, 1, 200) * min(ax.get_xlim()[1], 0.999)
    for level in _COOKS_LEVELS:
        heights = np.sqrt(level * rank * (1 - leverages) / leverages)
        for sign in (1, -1):
            ax.plot(leverages, sign * heights, **{**GUIDE, "linestyle": ":", "linewidth": 1.1}, gid=f"cook {level:g}")
        # Near leverage 1 the contours meet, so there they are named further left.
        at = np.searchsorted(leverages, min(0.6, 0.8 * leverages[-1]))
        for height in (heights[at], -heights[at]):
            if 0.93 * bottom < height < 0.93 * top:
                _name_guide(ax, f"Cook's {level:g}", leverages[at], height)


def _name_guide(ax: Axes, text: str, x: float, y: float) -> None:
    patch = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1}
    ax.text(x, y, text, color=GREY, size="x-small", ha="center", va="center", bbox=patch, zorder=1.8, in_layout=False)


def _against_levels(ax: Axes, diagnosis: _Diagnosis) -> None:
    """A balanced design gives every row one leverage, so as in R the rows are spread by their cells instead."""
    predictors, observations = diagnosis.model.layout.predictors, diagnosis.observations
    factors = [(key.name, found.levels) for key, found in predictors.items() if isinstance(found, CodedFactor)]
    codes = [diagnosis.measured(observations.among_all(column)) for column in observations.chunk.arrays.codes]
    places, room = codes[0].astype(np.float64) if factors else _row_numbers(diagnosis), 0.8
    # The first factor's levels are one apart, and each later factor shares out the room of the one before.
    for (_, levels), column in zip(factors[1:], codes[1:], strict=True):
        room /= len(levels)
        places += room * (column - (len(levels) - 1) / 2)
    across = ", then ".join(name for name, _ in factors) or "Row position"
    name_axes(ax, f"Residuals at constant leverage ({diagnosis.leverages[0]:.2g})", across, _STANDARDIZED)
    scatter(ax, places, diagnosis.standardized)
    if factors:
        mark_levels(ax, factors[0][1])
    diagnosis.label(ax, places, diagnosis.standardized, diagnosis.outlying)


def _cooks_against_leverage(ax: Axes, diagnosis: _Diagnosis) -> None:
    """On these axes, rows with one size of standardized residual lie on a ray from the origin."""
    from matplotlib.ticker import MaxNLocator

    odds, distances = diagnosis.leverages / (1 - diagnosis.leverages), diagnosis.cooks_distances
    name_axes(ax, f"{_COOKS} vs leverage", "Leverage / (1 - leverage)", _COOKS)
    diagnosis.cloud(ax, odds, distances)
    right, top = ax.set_xlim(0, 1.08 * odds.max() or 1)[1], ax.set_ylim(0, 1.12 * distances.max() or 1)[1]
    diagonal = math.sqrt(diagnosis.model.rank * top / right)  # The size whose ray meets the far corner.
    for size in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, 1.7 * diagonal)[1:]:
        slope = size**2 / diagnosis.model.rank
        end = min(right, top / slope)
        ax.plot([0, end], [0, slope * end], **GUIDE)
        _name_guide(ax, f"|r| = {size:g}", 0.9 * end, 0.9 * slope * end)
    diagnosis.label(ax, odds, distances, diagnosis.influential)


def _histogram(ax: Axes, diagnosis: _Diagnosis) -> None:
    values = diagnosis.standardized
    # Bars as wide as Scott's rule has them for a standard normal, but never so many that they cannot be seen.
    width = max(min(0.5, 3.5 / len(values) ** (1 / 3)), np.ptp(values) / 100)
    first, last = math.floor(values.min() / width), math.floor(values.max() / width) + 1
    heights, edges = np.histogram(values, last - first, (first * width, last * width), density=True)
    name_axes(ax, "Histogram of residuals", _STANDARDIZED, "Density")
    ax.bar(edges[:-1], heights, width, align="edge", color=BLUE, alpha=0.45, edgecolor="white", linewidth=0.5)
    z = np.linspace(-3.5, 3.5, 141)
    ax.plot(z, np.exp(-z * z / 2) / math.sqrt(2 * math.pi), color=RED, linewidth=1.6)
    # One row in a million makes a bar too low to see, so the extremes are marked above the axis.
    diagnosis.label(ax, values, np.full(len(values), 0.03 * ax.get_ylim()[1]), diagnosis.outlying)


_Panel: TypeAlias = Callable[["Axes", _Diagnosis], None]
_PANELS: dict[str, _Panel] = {
    "residuals": _residuals,
    "qq": _normal_quantiles,
    "scale-location": _scale_location,
    "cooks": _cooks,
    "leverage": _against_leverage,
    "cooks-leverage": _cooks_against_leverage,
    "histogram": _histogram,
}
"""In the order of R's numbers."""
