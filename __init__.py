"""R-style formulas, design matrices, and linear and generalised linear models."""

import typing as _typing

from . import datasets
from .errors import DataError, FormulaError, LimitError, MissingExtraError, ModelError, WilkinsonError, WilkinsonWarning
from .fit.analysis.boxcox import BoxCox, boxcox
from .fit.analysis.estimates import ContrastTable, MarginalMeans
from .fit.analysis.means import Specs, Weighting, emmeans, emtrends
from .fit.families import Family
from .fit.inference.anova import anova
from .fit.inference.assumptions import bp_test, dw_test, outlier_test
from .fit.inference.clusters import Cluster
from .fit.inference.collinearity import vif
from .fit.inference.covariance import CovarianceSpec, newey_west, vcov
from .fit.inference.influence import cooks_distance, covratio, dfbetas, dffits, hatvalues, rstandard, rstudent
from .fit.inference.intervals import confint
from .fit.inference.likelihood import aic, bic, log_lik
from .fit.inference.means.adjustments import Adjustment
from .fit.inference.means.contrasts import Method
from .fit.inference.prediction import Interval, Scale, predict
from .fit.inference.reporting import glance, model_table, tidy
from .fit.inference.residuals import residuals
from .fit.inference.selection import add1, drop1
from .fit.inference.stepwise import step
from .fit.inference.strata import StratifiedModel
from .fit.inference.submodels import TermScope
from .fit.inference.summary import FStatistic, GeneralizedSummary, Summaries, Summary, summary
from .fit.inference.wald import linear_hypothesis
from .fit.leastsquares.problem import Backend, Problem
from .fit.links import Link
from .fit.models.aov import aov
from .fit.models.glm.call import GeneralizedLinearModel, glm
from .fit.models.lm import LinearModel, lm
from .fit.models.update import update
from .fit.plots.canvas import GivenAxes
from .fit.plots.curves import Bands, plot_fit
from .fit.plots.diagnostics import Which, plot
from .fit.plots.partial import plot_added, plot_partial
from .fit.report.estimates import EstimateTable
from .fit.report.table import Table
from .fit.result import Fit
from .formula.formula import Formula, quote
from .modelframe.data.contrasts import ContrastSpec
from .modelframe.design.build import model_frame, model_matrices, model_matrix
from .modelframe.design.design import Design, ModelMatrix
from .modelframe.design.random import RandomTerm
from .modelframe.design.specials import Special
from .modelframe.expressions.functions.custom import Transform
from .modelframe.frame.options import Contrasts, NaAction, RowOption, Unseen

__all__ = [
    "Adjustment",
    "Backend",
    "Bands",
    "BoxCox",
    "Cluster",
    "ContrastSpec",
    "ContrastTable",
    "Contrasts",
    "CovarianceSpec",
    "DataError",
    "Design",
    "EstimateTable",
    "FStatistic",
    "Family",
    "Fit",
    "Formula",
    "FormulaError",
    "GeneralizedLinearModel",
    "GeneralizedSummary",
    "GivenAxes",
    "Interval",
    "LimitError",
    "LinearModel",
    "Link",
    "MarginalMeans",
    "Method",
    "MissingExtraError",
    "ModelError",
    "ModelMatrix",
    "NaAction",
    "Problem",
    "RandomTerm",
    "RowOption",
    "Scale",
    "Special",
    "Specs",
    "StratifiedModel",
    "Summaries",
    "Summary",
    "Table",
    "TermScope",
    "Transform",
    "Unseen",
    "Weighting",
    "Which",
    "WilkinsonError",
    "WilkinsonWarning",
    "add1",
    "aic",
    "anova",
    "aov",
    "bic",
    "boxcox",
    "bp_test",
    "confint",
    "cooks_distance",
    "covratio",
    "datasets",
    "dfbetas",
    "dffits",
    "drop1",
    "dw_test",
    "emmeans",
    "emtrends",
    "glance",
    "glm",
    "hatvalues",
    "linear_hypothesis",
    "lm",
    "log_lik",
    "model_frame",
    "model_matrices",
    "model_matrix",
    "model_table",
    "newey_west",
    "outlier_test",
    "plot",
    "plot_added",
    "plot_fit",
    "plot_partial",
    "predict",
    "quote",
    "residuals",
    "rstandard",
    "rstudent",
    "step",
    "summary",
    "tidy",
    "update",
    "vcov",
    "vif",
]

if not _typing.TYPE_CHECKING:  # Or a type checker would take any name for ours.
    from .habits import missing_name as __getattr__  # noqa: F401
