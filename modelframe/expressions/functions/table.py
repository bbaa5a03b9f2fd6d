"""Every function that a formula can call without being given it."""

from dataclasses import replace

import numpy as np

from ....grammar.tree import INDEX, LIST
from . import elementwise, factors, intervals, moments, polynomials, quantiles, splines, times
from .signature import Builtin

_OF_NUMBERS: dict[str, np.ufunc] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "expm1": np.expm1,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceiling": np.ceil,
    "trunc": np.trunc,
}
_KEEPING_UNITS = ("abs", "floor", "ceiling", "trunc")

FUNCTIONS = {
    **{
        name: Builtin(elementwise.of_numbers(operation), keeps_unit=name in _KEEPING_UNITS)
        for name, operation in _OF_NUMBERS.items()
    },
    "qlogis": Builtin(elementwise.of_numbers(lambda p: np.log(p / (1 - p)))),
    "plogis": Builtin(elementwise.of_numbers(lambda x: 1 / (1 + np.exp(-x)))),
    "I": Builtin(elementwise.identity),
    "offset": Builtin(elementwise.offset),
    "log": Builtin(elementwise.log),
    "round": Builtin(elementwise.round_, keeps_unit=True),
    "pmin": Builtin(elementwise.pmin, keeps_unit=True),
    "pmax": Builtin(elementwise.pmax, keeps_unit=True),
    "ifelse": Builtin(elementwise.ifelse, keeps_unit=True),
    "is.na": Builtin(elementwise.is_na),
    "as.numeric": Builtin(elementwise.as_number),
    "as.integer": Builtin(elementwise.as_integer),
    "as.character": Builtin(elementwise.as_character),
    "as.logical": Builtin(elementwise.as_truth),
    "as.Date": Builtin(times.as_date),
    "seq": Builtin(elementwise.sequence, keeps_unit=True),
    "c": Builtin(elementwise.combine, keeps_unit=True),
    "cbind": Builtin(elementwise.cbind),
    "poly": Builtin(polynomials.poly, keeps_rows=True),
    "scale": Builtin(moments.scale, keeps_rows=True),
    "center": Builtin(moments.center, keeps_rows=True),
    "bs": Builtin(splines.bs, keeps_rows=True),
    "ns": Builtin(splines.ns, keeps_rows=True),
    "cut": Builtin(intervals.cut),
    "mean": Builtin(moments.statistic("mean"), is_statistic=True, keeps_unit=True),
    "sd": Builtin(moments.statistic("sd"), is_statistic=True),
    "var": Builtin(moments.statistic("sd", power=2), is_statistic=True),
    "min": Builtin(moments.pooled("min", np.min), is_statistic=True, keeps_unit=True),
    "max": Builtin(moments.pooled("max", np.max), is_statistic=True, keeps_unit=True),
    "sum": Builtin(moments.pooled("sum", np.sum), is_statistic=True),
    "range": Builtin(moments.extremes, is_statistic=True, keeps_unit=True),
    "median": Builtin(quantiles.median, is_statistic=True, keeps_unit=True),
    "quantile": Builtin(quantiles.quantile, is_statistic=True, keeps_unit=True),
    "factor": Builtin(factors.factor),
    "as.factor": Builtin(factors.to_factor),
    "ordered": Builtin(factors.ordered),
    "as.ordered": Builtin(factors.to_ordered),
    "droplevels": Builtin(factors.drop_levels),
    "relevel": Builtin(factors.relevel),
    "interaction": Builtin(factors.interaction),
    "C": Builtin(factors.with_contrast),
    "contr.treatment": Builtin(factors.treatment),
    "contr.poly": Builtin(factors.polynomial_contrast),
    **{f"contr.{name}": Builtin(factors.contrast_function(name)) for name in ("sum", "helmert", "sdif", "SAS")},
    "addNA": Builtin(factors.add_na),
    "pnorm": Builtin(elementwise.pnorm),
    "qnorm": Builtin(elementwise.qnorm),
    INDEX: Builtin(elementwise.columns_of),
}

_PYTHON_SPELLINGS = {
    **{f"np.{name}": name for name in (*_OF_NUMBERS, "log", "mean", "median", "quantile")},
    **{f"np.arc{name}": f"a{name}" for name in ("sin", "cos", "tan")},
    "np.ceil": "ceiling",
    "np.minimum": "pmin",
    "np.maximum": "pmax",
    "np.where": "ifelse",
    "np.isnan": "is.na",
    "standardize": "scale",
    "logit": "qlogis",
    LIST: "c",
}
FUNCTIONS |= {spelling: FUNCTIONS[name] for spelling, name in _PYTHON_SPELLINGS.items()}
FUNCTIONS |= {
    "Treatment": Builtin(factors.patsy_treatment),
    **{name: Builtin(factors.patsy_contrast(name)) for name in ("Sum", "Helmert", "Poly", "Diff")},
    "np.square": Builtin(elementwise.of_numbers(np.square)),
    "np.power": Builtin(elementwise.power),
    "np.round": Builtin(elementwise.numpy_round, keeps_unit=True),
    # A second argument is more data to R, but an axis to NumPy.
    **{f"np.{name}": replace(FUNCTIONS[name], body=moments.statistic(name)) for name in ("min", "max", "sum")},
}

PACKAGES = ("base", "stats", "splines")

ELSEWHERE = {
    "Error": "strata are read by aov, as in wk.aov('y ~ a + Error(block)', data)",
    **{name: f"model_matrix(specials=[{name!r}]) hands it to you" for name in ("Surv", "strata", "cluster", "s", "te")},
    "i": 'write relevel(factor(year), "2010"), with its baseline, and cross it by :',
    "cr": "write ns(x, df = 3), R's natural spline",
    "lag": "make the lagged column first, as with groupby().shift()",
    "diff": "make the differences first, as with groupby().diff()",
    "ln": "write log(x)",
}
"""What to write for functions that other tools have."""
