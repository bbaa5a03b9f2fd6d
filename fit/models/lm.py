"""lm, and the model that it returns."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...errors import FormulaError, ModelError, WilkinsonError, require_choice
from ...formula.formula import Formula
from ...formula.terms import Variable
from ...modelframe.design.build import compile_request
from ...modelframe.design.design import ModelMatrix
from ...modelframe.design.layout import Layout
from ...modelframe.design.saving import from_json, to_json
from ...modelframe.frame.options import Contrasts, NaAction, Options, Request, RowOption, as_option, remembered
from ...numerics.threads import Crew
from ..inference.anova import anova
from ..inference.covariance import CovarianceSpec
from ..inference.prediction import Interval, predict
from ..inference.summary import summary
from ..leastsquares.backends.table import find_backend
from ..leastsquares.problem import Backend, Solver
from ..model import Estimate, Fit, Origin
from ..plots.diagnostics import Which, plot
from ..report.listing import coefficient_page
from ..report.page import Page, Printable
from ..report.table import Table
from ..rows import Chunk, DaskSource, Rows, RowsInMemory, Source, source_of
from .linear import estimate
from .saving import fit_from_record, fit_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Fit, Printable):
    """A fitted linear model. It keeps its own copy of the variables, so later edits to the data change nothing.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> fit.coefficients.round(2).to_dict()
    {'(Intercept)': -1773.32, 'age': 120.89, 'sexM': 163.04}
    >>> fit.nobs, fit.df_residual, round(fit.sigma, 1)
    (24, 21, 177.1)
    """

    path: Table | None = None
    """For a model that `step` chose, the steps that it took."""

    def summary(self, correlation: bool = False, vcov: CovarianceSpec = None, cluster: RowOption = None) -> Any:
        """See `wk.summary`."""
        return summary(self, correlation, vcov, cluster)

    def anova(self, *others: LinearModel, type: int | str = 1) -> Table:
        """See `wk.anova`."""
        return anova(self, *others, type=type)

    def predict(
        self,
        newdata: Any = None,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: RowOption = None,
        offset: RowOption = None,
    ) -> Any:
        """See `wk.predict`."""
        return predict(self, newdata, interval, level, se_fit, weights, offset)

    def plot(self, which: Which = None, **options: Any) -> Figure:
        """See `wk.plot`."""
        return plot(self, which, **options)

    def model_matrix(self, sparse: bool = False) -> ModelMatrix:
        """The design matrix of the rows that were fitted."""
        rows = self.rows("model_matrix")
        if not isinstance(rows, RowsInMemory):
            raise ModelError("the matrix of Dask data may not fit in memory; fit.design.matrix(data) gives a lazy one")
        return ModelMatrix.of(self.design, rows.chunk.frame, rows.chunk.arrays, sparse)

    def to_json(self) -> str:
        """A versioned text that holds no rows and no code, and loses no digit."""
        return to_json("LinearModel", fit_record(self))

    @classmethod
    def from_json(cls, text: str | bytes, env: Mapping[str, Any] | None = None) -> LinearModel:
        """Constants were saved; functions of your own must be given again in `env`."""
        fit = from_json("LinearModel", text, lambda record: fit_from_record(record, env or {}))
        return cls(fit.estimate, fit.written, fit.omitted, fit.weighting, None)

    def page(self) -> Page:
        layout, values = self.layout, self.solution.with_aliased(self.solution.coefficients)
        return ["Call:", self.call(), "", *coefficient_page(layout.columns, layout.response_names, values)]


def lm(
    formula: str | Formula,
    data: Any = None,
    backend: str | Backend = "auto",
    tol: float = 1e-7,
    *,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> LinearModel:
    """Fit a linear model by least squares, as R's lm does.

    - `data`: a pandas, Polars, Arrow or Dask table, or a mapping of columns. Without it, names are the caller's.
    - `backend`: "auto", "qr", "cholesky", "svd", or a `Backend`.
    - `tol`: a column is aliased if less than this share of it is new.
    - `weights`, `subset`, `offset`: a string in the formula language, or an array with an entry for each row.
    - `contrasts`: a name such as "contr.sum" for every factor, or a mapping from factors to contrasts.
    - `na_action`: "omit" rows with missing values; "exclude" them but keep their place in the residuals; or "fail".
    - `env`: constants, further columns and your own functions, by name.

    >>> wk.lm("weight ~ age", wk.datasets.load("birthweight"), subset='sex == "F"')
    Call:
    lm(formula = weight ~ age, subset = sex == "F")
    <BLANKLINE>
    Coefficients:
    (Intercept)          age
        -2141.7        130.4
    """
    source, options = source_of(data, env, sys._getframe(1)), Options(weights, subset, offset, contrasts, na_action)
    return fit_formula(Formula(formula), source, options, backend, tol)


def fit_formula(formula: Formula, source: Source, options: Options, backend: str | Solver, tol: float) -> LinearModel:
    require_choice("na_action", options.na_action, ("omit", "exclude", "fail"))
    if not (isinstance(tol, numbers.Real) and 0 <= float(tol) < 1):
        raise WilkinsonError(f"tol must be a number from 0 to below 1, not {tol!r}")
    if formula.response is None:
        raise FormulaError(f"lm needs a response on the left of ~, as in y {formula}")
    solver = find_backend(backend)
    with Crew():
        request, layout, rows = _compiled(formula, source, options)
        return fitted(formula, layout, Origin(request, solver, rows), tol)


def _compiled(formula: Formula, source: Source, options: Options) -> tuple[Request, Layout, Rows]:
    if isinstance(source, DaskSource):
        from .partitioned import compile_partitions

        return compile_partitions(formula, source, options)
    request = Request.of(formula, source, options)
    layout, frame = compile_request(request, source)
    source.release_caller()
    expressions = [one for one in map(as_option, options[:3]) if isinstance(one, Variable)]
    pads, fitted = options.na_action == "exclude", (*request.terms.variables, *expressions)
    chunk = Chunk(frame, layout.arrays(frame), pads, fitted=fitted)
    return request.holding(frame.options), layout, RowsInMemory(chunk)


def fitted(formula: Formula, layout: Layout, origin: Origin, tol: float) -> LinearModel:
    solution, omitted = estimate(layout, origin.rows, origin.backend, float(tol))
    weighting = remembered(origin.request.selection.weights)
    return LinearModel(Estimate(layout, solution), formula, omitted, weighting, origin)
