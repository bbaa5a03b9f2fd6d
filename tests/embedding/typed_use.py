"""A user's script. `make lint` checks it under mypy --strict, where a result of type Any fails its assertion."""

from typing import assert_type

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

import wilkinson as wk


def analyse(data: pd.DataFrame) -> None:
    m = wk.model_matrix("weight ~ age + sex", data)
    assert_type(m.X, NDArray[np.float64])
    assert_type(m.design.matrix(data).X, NDArray[np.float64])
    assert_type(m.columns, tuple[str, ...])
    assert_type(wk.model_matrices("weight ~ age | sex", data)[0].X, NDArray[np.float64])
    assert_type(wk.model_matrix("age", data, sparse=True).X.nnz, int)
    assert_type(wk.model_frame("age", data), pd.DataFrame)

    fit = wk.lm(wk.Formula("weight ~ age").update(". ~ . + sex"), data)
    assert_type(fit.coefficients, "pd.Series[float]")
    assert_type(fit.residuals, "pd.Series[float]")
    assert_type(fit.predict(data), "pd.Series[float]")
    assert_type(wk.predict(fit, data, interval="confidence"), pd.DataFrame)
    assert_type(wk.summary(fit).r_squared, float)
    assert_type(fit.summary(vcov="HC3").coefficients, pd.DataFrame)
    assert_type(wk.anova(fit, type=2).to_latex(), str)
    assert_type(wk.update(fit, ". ~ . - sex"), wk.LinearModel)
    assert_type(wk.step(fit), wk.LinearModel)
    assert_type(wk.cooks_distance(fit), "pd.Series[float]")
    assert_type(wk.confint(fit), pd.DataFrame)
    assert_type(wk.tidy(fit), pd.DataFrame)
    assert_type(wk.boxcox(fit).interval, tuple[float, float])
    assert_type(wk.emmeans(fit, "sex").pairs().confint(), wk.ContrastTable)
    assert_type(wk.plot_fit(fit, "age"), Figure)
    assert_type(wk.LinearModel.from_json(fit.to_json()).sigma, float)

    logistic = wk.glm("sex ~ weight", data, "binomial")
    assert_type(wk.summary(logistic).dispersion, float)
    assert_type(logistic.predict(data, type="response"), "pd.Series[float]")
    assert_type(wk.lm("weight ~ age | sex", data).fixed_effects, "dict[str, pd.Series[float]]")
