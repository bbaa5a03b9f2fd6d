"""What a fit is: a design, a solution, and the rows if it still has them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import ModelError, listing, warn
from ..formula.formula import Formula, has_dot, terms_of
from ..formula.terms import Terms, Variable
from ..grammar.tree import Call
from ..modelframe.design.design import Design
from ..modelframe.design.layout import Layout
from ..modelframe.frame.options import Request, remembered
from ..modelframe.matrix.lengths import squared_lengths
from ..modelframe.matrix.product import map_product, multiplier
from ..numerics.arrays import Floats
from ..numerics.threads import join_blocks
from .leastsquares.problem import Solver, response_block, with_responses
from .leastsquares.refinement import exact_residuals
from .leastsquares.solution import Solution
from .rows import Chunk, Output, Rows


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """The call and the data, for whatever must go back to them."""

    request: Request
    backend: Solver
    rows: Rows


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    """What work on a part needs of a fit. It is small, and so can travel to a partition."""

    layout: Layout
    solution: Solution

    def fitted(self, chunk: Chunk) -> Floats:
        fitted = map_product(self.layout.plan, chunk.arrays, self.solution.coefficients)
        if chunk.arrays.offset is not None:
            fitted += chunk.arrays.kept_rows(chunk.arrays.offset)[:, None]
        return fitted

    def residuals(self, chunk: Chunk) -> Floats:
        if "residuals" not in chunk.memo:
            work, step = self.residuals_by_block(chunk)
            shape = chunk.arrays.size, len(chunk.arrays.responses)
            chunk.memo["residuals"] = join_blocks(work, shape, self.layout.width, step)
        return chunk.memo["residuals"]

    def residuals_by_block(self, chunk: Chunk) -> tuple[Callable[[slice], Floats], int]:
        """A function from rows to their residuals, and the rows that suit it."""
        solution, plan, arrays = self.solution, self.layout.plan, chunk.arrays
        if "residuals" in chunk.memo:
            return chunk.memo["residuals"].__getitem__, arrays.size
        if not solution.df_residual and arrays.weights is None:
            return np.zeros((arrays.size, len(arrays.responses))).__getitem__, arrays.size
        if solution.corrections is not None:
            return exact_residuals(plan, arrays, (solution.coefficients, solution.corrections))
        vectors = np.concatenate([-solution.coefficients, np.eye(len(arrays.responses))])
        multiply, step = multiplier(with_responses(plan, arrays), vectors, arrays.size)
        return (lambda rows: multiply(response_block(arrays, rows))), step

    def weighted_residuals(self, chunk: Chunk) -> Floats:
        residuals, weights = self.residuals(chunk)[:, 0], chunk.weights
        return residuals if weights is None else residuals * np.sqrt(weights)

    def unit_variances(self, chunk: Chunk) -> Floats:
        """x' inverse(X'X) x for each row."""
        if "variances" not in chunk.memo:
            chunk.memo["variances"] = squared_lengths(self.layout.plan, chunk.arrays, self.solution.whitener)
        return chunk.memo["variances"]

    def leverages(self, chunk: Chunk) -> Floats:
        variances, weights = self.unit_variances(chunk), chunk.weights
        with np.errstate(all="ignore"):
            leverages = variances if weights is None else variances * weights
        full = self.solution.full_leverage
        return np.where(leverages > full, 1.0, leverages) if leverages.max(initial=0) > full else leverages


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    estimate: Estimate
    written: Formula
    omitted: int
    """How many rows were lost to missing values."""
    weighting: Variable | bool
    """The `weights=` option: its expression, or whether there was an array."""
    origin: Origin | None

    @property
    def layout(self) -> Layout:
        return self.estimate.layout

    @property
    def solution(self) -> Solution:
        return self.estimate.solution

    @property
    def formula(self) -> Formula:
        """As in R, with the columns that `.` stood for in its place."""
        return self.formula_of(self.layout.expanded) if has_dot(self.written) else self.written

    @property
    def design(self) -> Design:
        """What builds the model's columns for any data."""
        return Design(self.layout)

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.solution.rank

    @property
    def nobs(self) -> int:
        """The rows used, not counting those of weight zero."""
        return self.solution.count

    @property
    def df_residual(self) -> int:
        return self.solution.df_residual

    @property
    def sigma(self) -> Any:
        """The residual standard error; a Series for several responses."""
        sigmas = self.solution.sigmas
        return float(sigmas[0]) if len(sigmas) == 1 else pd.Series(sigmas, pd.Index(self.layout.response_names))

    @property
    def coefficients(self) -> Any:
        """A Series, with NaN where aliased; a DataFrame for several responses."""
        values = self.solution.with_aliased(self.solution.coefficients)
        return self.output.table(values, self.layout.column_index())

    @property
    def fitted_values(self) -> Any:
        """On the data's index, with any offset included."""
        return self.rows("fitted_values").tabulate(self.estimate.fitted, self.output)

    @property
    def residuals(self) -> Any:
        """On the data's index, and not weighted."""
        estimate = self.estimate
        return self.rows("residuals").tabulate(lambda chunk: estimate.residuals(chunk).copy(), self.output)

    def by_response(self) -> dict[str, Self]:
        """For `cbind(y1, y2) ~ ...`, the model of each response."""
        names, model, models = self.layout.response_names, self.layout.expanded, {}
        if len(names) == 1:
            return {names[0]: self}
        node = model.response.node if model.response else None
        own = node.arguments if isinstance(node, Call) and node.function == "cbind" else ()
        for number, name in enumerate(names):
            layout = replace(self.layout, response_names=(name,), response_column=number)
            origin = self.origin and replace(self.origin, rows=self.origin.rows.reading(layout))
            response = Variable.of(own[number].value) if len(own) == len(names) else model.response
            # A formula cannot say that a response is also a term, as cbind(x, y) ~ x can.
            formula = Formula(str(model if response in model.predictors else replace(model, response=response)))
            estimate = Estimate(layout, self.solution.of_response(number))
            models[name] = replace(self, estimate=estimate, written=formula, origin=origin)
        return models

    def formula_of(self, model: Terms) -> Formula:
        """These terms with this fit's response, which may be one among several that the design has."""
        return Formula(str(replace(model, response=terms_of(self.written).response)))

    @property
    def output(self) -> Output:
        names = self.layout.response_names
        return Output(names if len(names) > 1 else None)

    def source(self, purpose: str) -> Origin:
        if self.origin is None:
            raise ModelError(f"{purpose} needs the training rows, which a model loaded from JSON does not have")
        return self.origin

    def rows(self, purpose: str) -> Rows:
        return self.source(purpose).rows

    def call(self) -> str:
        """The call as R would show it."""
        options = {"weights": self.weighting, "offset": self.layout.offset}
        if self.origin:
            options["subset"] = remembered(self.origin.request.selection.subset)
        shown = (
            f", {name} = {'<array>' if given is True else given.label}" for name, given in options.items() if given
        )
        return f"lm(formula = {self.written}{''.join(shown)})"


def require_fit(fit: object, purpose: str) -> Fit:
    if not isinstance(fit, Fit):
        raise ModelError(f"{purpose} needs a model from lm, not a {type(fit).__name__}")
    return fit


def warn_if_exact(fit: Fit) -> None:
    if fit.df_residual and fit.solution.is_exact:
        warn("the fit is perfect but for rounding, so its standard errors and tests mean nothing")


def single(fit: object, purpose: str) -> Fit:
    """The fit, if it has one response."""
    found = require_fit(fit, purpose)
    if len(names := found.layout.response_names) > 1:
        raise ModelError(f"{purpose} needs one response, not {listing(names)}; take one from fit.by_response()")
    return found
