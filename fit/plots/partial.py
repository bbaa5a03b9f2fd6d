"""One term at a time: added-variable plots, and component-plus-residual plots. Neither refits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...errors import LimitError, ModelError, did_you_mean, listing
from ...modelframe.data.levels import codes_among
from ...modelframe.data.values import Numeric, Value, as_factor, picked
from ...modelframe.design.predictors import CodedFactor
from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats
from ..inference.effects import TermEffects
from ..inference.means.typical import data_keys, kept_column
from ..model import Model
from ..result import Fit
from .canvas import BLUE, RED, Canvas, GivenAxes, label_points, mark_levels, name_axes, scatter, spread_out
from .observations import Observations
from .smoother import lowess
from .thinning import largest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 25


def plot_added(fit: Fit, terms: str | Sequence[str] | None = None, *, ax: GivenAxes = None, id_n: int = 2) -> Figure:
    """For each column of the terms: what the other columns leave of the response, against what they leave of it.

    The line's slope is the coefficient, and the points show which rows decide it.

    >>> len(wk.plot_added(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).axes)
    2
    """
    observations = Observations.of(fit, "plot_added")
    model, fitted, layout = observations.model, observations.fitted, observations.model.layout
    columns = [column for at in _chosen(model, terms) for column in layout.spans[at] if column in model.kept]
    canvas, weights = _canvas(ax, len(columns)), fitted.working_weights
    for column, axes in zip(columns, canvas.axes, strict=True):
        # Column j of X inverse(X'WX) is orthogonal to all of X's but the j-th.
        row, slope = model.whitener[column], model.coefficients[column, 0]
        x = map_product(fitted.plan, fitted.arrays, model.whitener @ row[:, None] / (row @ row))[:, 0]
        x, residuals = (
            observations.among_kept(one if weights is None else one * np.sqrt(weights))
            for one in (x, fitted.working_residuals[:, 0])
        )
        name_axes(axes, "", f"{layout.columns[column]} | others", f"{layout.response_names[0]} | others")
        scatter(axes, x, y := slope * x + residuals)
        axes.plot(ends := np.array([x.min(), x.max()]), slope * ends, color=RED, linewidth=1.6, zorder=3, gid="fit")
        extremes = largest(abs(x * residuals), id_n)
        label_points(axes, x[extremes], y[extremes], observations.labels(extremes))
    notes = [
        "The slope of each line is the coefficient.",
        *["Rows are scaled by their root weights."] * (weights is not None),
    ]
    canvas.caption(f"Added variables: {model.written}", notes + observations.notes())
    return canvas.figure


def plot_partial(fit: Fit, terms: str | Sequence[str] | None = None, *, ax: GivenAxes = None) -> Figure:
    """For each term: its contribution plus the residuals, against its variable. A bend asks for another form.

    >>> len(wk.plot_partial(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).axes)
    2
    """
    observations = Observations.of(fit, "plot_partial")
    model, fitted, layout = observations.model, observations.fitted, observations.model.layout
    crossed = {variable for term in layout.terms if len(term) > 1 for variable in term}
    chosen = [at for at in _chosen(model, terms) if crossed.isdisjoint(layout.terms[at])]
    if terms is not None and len(chosen) < len(_chosen(model, terms)):
        raise ModelError("a variable in an interaction has no component of its own; see plot_fit, with adjusted=True")
    found = TermEffects.of(model)
    if infinite := [layout.labels[at] for at in chosen if np.isnan(found.means[at])]:
        raise ModelError(f"separation leaves {listing(infinite)} without a finite component; choose others with terms=")
    effects, along = found.of_rows(fitted), [_along(observations, at) for at in chosen]
    canvas, residuals = _canvas(ax, len(chosen)), observations.among_kept(fitted.working_residuals[:, 0])
    for at, (name, x, levels), axes in zip(chosen, along, canvas.axes, strict=True):
        y = (component := observations.among_kept(effects[:, at])) + residuals
        name_axes(axes, "", name, "Component + residual")
        scatter(axes, x + 0.3 * spread_out(len(x)) if levels else x, y, BLUE)
        shown = np.unique(x[:: len(x) // 2000 + 1], return_index=True)[1] * (len(x) // 2000 + 1)
        if levels:
            axes.hlines(component[shown], x[shown] - 0.3, x[shown] + 0.3, color=RED, linewidth=2, zorder=3, gid="fit")
            mark_levels(axes, levels)
        else:
            axes.plot(x[shown], component[shown], "--", color="#222222", linewidth=1.4, zorder=3, gid="fit")
            axes.plot(*lowess(x, y, not model.family), color=RED, linewidth=1.6, zorder=3, gid="smoother")
    canvas.caption(
        f"Partial residuals: {model.written}", ["Dashed: the model. Solid: the data, smoothed.", *observations.notes()]
    )
    return canvas.figure


def _along(observations: Observations, at: int) -> tuple[str, Floats, Sequence[str]]:
    """The axis of a main effect: its name, each row's place, and any levels. A spline goes along its column."""
    model, chunk, [variable] = observations.model, observations.chunk, observations.model.layout.terms[at]
    value: Value = picked(chunk.frame.values[variable], observations.positions)
    if isinstance(predictor := model.layout.predictors[variable], CodedFactor):
        return variable.label, codes_among(as_factor(value), predictor.levels).astype(np.float64), predictor.levels
    name, *others = model.learned.required_columns([variable]) if len(value.shape) > 1 else [variable.label]
    if len(value.shape) > 1:
        value = picked(kept_column(chunk, model, data_keys(model)[name]), observations.weighty)
    if others or not isinstance(value, Numeric) or len(value.shape) > 1:
        raise ModelError(f"{variable.label} has no single axis to be drawn along; choose other terms")
    return name, value.floats, ()


def _chosen(model: Model, terms: str | Sequence[str] | None) -> list[int]:
    labels = model.layout.labels
    wanted = labels if terms is None else [terms] if isinstance(terms, str) else terms
    for label in wanted:
        if label not in labels:
            raise ModelError(f"the model has no term {label!r}{did_you_mean(str(label), labels)}")
    return list(map(labels.index, wanted))


def _canvas(ax: GivenAxes, count: int) -> Canvas:
    if not 0 < count <= MOST_PANELS:
        raise LimitError(
            f"there are {count:,} panels to draw, but a plot has 1 to {MOST_PANELS}; choose some with terms="
        )
    return Canvas.of(ax, count, (6, 4) if count == 1 else (3.7, 3.1))
