"""R-style formulas, design matrices and linear models."""

from . import datasets
from .errors import DataError, FormulaError, LimitError, MissingExtraError, ModelError, WilkinsonError, WilkinsonWarning
from .fit.inference.anova import anova
from .fit.inference.collinearity import vif
from .fit.inference.covariance import confint, vcov
from .fit.inference.influence import cooks_distance, covratio, dfbetas, dffits, hatvalues, rstandard, rstudent
from .fit.inference.likelihood import aic, bic, log_lik
from .fit.inference.means import MarginalMeans, emmeans
from .fit.inference.prediction import predict
from .fit.inference.summary import FStatistic, Summaries, Summary, summary
from .fit.inference.wald import linear_hypothesis
from .fit.model import LinearModel, lm
from .fit.plots.curves import plot_fit
from .fit.plots.diagnostics import plot
from .fit.problem import Backend, Problem
from .fit.refit import update
from .fit.report.estimates import EstimateTable
from .fit.report.table import Table
from .fit.selection import add1, drop1
from .fit.stepwise import step
from .formula.formula import Formula
from .modelframe.build import model_frame, model_matrix
from .modelframe.design import Design, ModelMatrix
from .modelframe.functions.custom import Transform

__all__ = [
    "Backend",
    "DataError",
    "Design",
    "EstimateTable",
    "FStatistic",
    "Formula",
    "FormulaError",
    "LimitError",
    "LinearModel",
    "MarginalMeans",
    "MissingExtraError",
    "ModelError",
    "ModelMatrix",
    "Problem",
    "Summaries",
    "Summary",
    "Table",
    "Transform",
    "WilkinsonError",
    "WilkinsonWarning",
    "add1",
    "aic",
    "anova",
    "bic",
    "confint",
    "cooks_distance",
    "covratio",
    "datasets",
    "dfbetas",
    "dffits",
    "drop1",
    "emmeans",
    "hatvalues",
    "linear_hypothesis",
    "lm",
    "log_lik",
    "model_frame",
    "model_matrix",
    "plot",
    "plot_fit",
    "predict",
    "rstandard",
    "rstudent",
    "step",
    "summary",
    "update",
    "vcov",
    "vif",
]
