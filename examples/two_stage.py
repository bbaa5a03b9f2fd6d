"""Two-stage least squares, with the formulas of R's ivreg: y ~ regressors | instruments."""

import numpy as np
import pandas as pd

import wilkinson as wk


def two_stage(formula, data):
    model, instruments = wk.model_matrices(formula, data)
    y, basis = model.y if model.offset is None else model.y - model.offset, np.linalg.qr(instruments.X)[0]
    projected = basis.T @ model.X
    if np.linalg.matrix_rank(projected) < len(model.columns):
        raise ValueError("the instruments do not identify every coefficient")
    inverse = np.linalg.pinv(projected)
    beta = inverse @ (basis.T @ y)
    sigma = np.linalg.norm(y - model.X @ beta) / np.sqrt(len(y) - len(beta))
    return pd.DataFrame({"Estimate": beta, "Std. Error": sigma * np.linalg.norm(inverse, axis=1)}, list(model.columns))


if __name__ == "__main__":
    cost, shock, noise = np.random.default_rng(0).normal(size=(3, 500))
    price = cost + shock
    print(two_stage("demand ~ price | cost", {"demand": 2 * shock - price + noise, "price": price, "cost": cost}))
