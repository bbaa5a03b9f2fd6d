"""Logistic regression with a formula front end, by iteratively reweighted least squares, as R's glm does it."""

import numpy as np
import pandas as pd
from scipy.special import expit

import wilkinson as wk


def logistic(formula, data):
    """The design and the coefficient table. The response is 0 or 1, or a factor whose first level is failure."""
    m = wk.model_matrix(formula, data)
    if not np.isin(m.y, (0, 1)).all():
        raise ValueError("the response must be 0 or 1, or a factor of two levels")
    y, offset = m.y, 0 if m.offset is None else m.offset
    beta = np.zeros(len(m.columns))
    for _ in range(50):
        p = expit(m.X @ beta + offset)
        information = m.X.T @ (m.X * (p * (1 - p))[:, None])
        step = np.linalg.solve(information, m.X.T @ (y - p))
        beta += step
        if abs(m.X @ step).max() < 1e-10:
            errors = np.sqrt(np.linalg.inv(information).diagonal())
            return m.design, pd.DataFrame({"Estimate": beta, "Std. Error": errors}, list(m.columns))
    raise ArithmeticError("no convergence: do the predictors separate the classes?")


def probability(design, table, newdata):
    m = design.matrix(newdata)
    return expit(m.X @ table["Estimate"].to_numpy() + (0 if m.offset is None else m.offset))


if __name__ == "__main__":
    design, table = logistic("sex ~ poly(age, 2) + scale(weight)", wk.datasets.load("birthweight"))
    print(table, end="\n\n")
    print(f"P({design.response_levels[1]}) =", probability(design, table, {"age": [38, 40], "weight": [3000, 3000]}))
