"""Accuracy, against least squares solved exactly in integers and fractions."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_triangular

import wilkinson as wk

EPSILON = np.finfo(float).eps
CONDITIONS = [1, 1e1, 1e2, 1e3, 1e4, 1e6, 1e8, 1e10, 1e12]
NOTICEABLE = 10  # One digit. Two sound methods differ by less than this through the luck of rounding.


def as_integers(values):
    """Python integers, and the denominator that they share."""
    ratios = [value.as_integer_ratio() for value in values.ravel().tolist()]
    denominator = max(below for _, below in ratios)
    integers = [above * (denominator // below) for above, below in ratios]
    return np.array(integers, object).reshape(values.shape), denominator


def exact_fit(design, response, weights):
    """Coefficients and standard errors, by sweeping the exact cross-products of [X y]."""
    rows, width = design.shape
    columns, _ = as_integers(np.column_stack([design, response]))  # A common scale cancels.
    products = columns.T @ (columns * as_integers(weights)[0][:, None]) * Fraction(1)
    table = np.hstack([products, np.eye(width + 1, width, dtype=object)])
    for pivot in range(width):
        row = table[pivot] / table[pivot, pivot]
        table -= np.outer(table[:, pivot], row)
        table[pivot] = row
    variances = table[:width, width + 1 :].diagonal() * table[width, width] / (rows - width)
    return table[:width, width].astype(float), np.sqrt(variances.astype(float))


def householder_fit(design, response, weights):
    rows, width = design.shape
    upper = np.linalg.qr(np.column_stack([design, response]) * np.sqrt(weights)[:, None], mode="r")
    inverse = solve_triangular(upper[:width, :width], np.eye(width))
    sigma = abs(upper[width, width]) / math.sqrt(rows - width)
    return solve_triangular(upper[:width, :width], upper[:width, width]), sigma * np.linalg.norm(inverse, axis=1)


def our_fit(formula, data, **options):
    # With no tolerance, only columns that are lost in rounding are aliased.
    table = wk.lm(formula, data, tol=0, **options).summary().coefficients
    return table["Estimate"].to_numpy(), table["Std. Error"].to_numpy()


def errors(estimate, exact):
    """Relative errors: of the coefficients as a vector, and of the worst standard error."""
    return np.array(
        [np.linalg.norm(estimate[0] - exact[0]) / np.linalg.norm(exact[0]), max(abs(estimate[1] / exact[1] - 1))]
    )


def conditioned(rows, condition, noise, seed):
    """Three columns with that condition number, a factor, weights and a response."""
    rng = np.random.default_rng(seed)
    left, right = np.linalg.qr(rng.normal(size=(rows, 3))).Q, np.linalg.qr(rng.normal(size=(3, 3))).Q
    columns = math.sqrt(rows) * (left * np.geomspace(1, 1 / condition, 3)) @ right
    g = rng.permutation(rows) % 3
    return pd.DataFrame(columns, columns=["x1", "x2", "x3"]).assign(
        y=1 + columns @ [1, -2, 3] + noise * (g + rng.normal(size=rows)),
        g=pd.Categorical(g),
        w=rng.lognormal(size=rows),
        one=1.0,
    )


@cache
def solved(formula, weights, rows, condition, noise, seed):
    """The data, their exact solution, and Householder's errors."""
    data = conditioned(rows, condition, noise, seed)
    matrix = wk.model_matrix(formula, data)
    problem = matrix.X, matrix.y, data[weights or "one"].to_numpy()
    exact = exact_fit(*problem)
    return data, exact, errors(householder_fit(*problem), exact)


def test_the_exact_solver_agrees_with_a_line_fitted_by_hand():
    # Through (0, 0), (1, 1), (2, 3): residuals 1/6, -1/3, 1/6, so that the variance is 1/6.
    coefficients, spreads = exact_fit(np.array([[1.0, 0], [1, 1], [1, 2]]), np.array([0.0, 1, 3]), np.ones(3))
    assert list(coefficients) == [-1 / 6, 3 / 2]
    assert list(spreads) == [math.sqrt(5 / 36), math.sqrt(1 / 12)]


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("rows", [30, 1_500])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ x1 + x2 + x3", "y ~ 0 + x1 + x2 + x3", "y ~ g + x1 + x2 + x3"])
def test_the_default_is_never_noticeably_less_accurate_than_householder(formula, weights, rows, condition):
    for noise in (1, 1e-6):
        # The worst of a few draws, since in any one Householder may be right by luck.
        draws = [solved(formula, weights, rows, condition, noise, seed) for seed in range(3)]
        ours = np.max([errors(our_fit(formula, data, weights=weights), exact) for data, exact, _ in draws], axis=0)
        theirs = np.max([error for _, _, error in draws], axis=0)
        assert (ours <= NOTICEABLE * np.maximum(theirs, EPSILON)).all(), (noise, ours, theirs)


@pytest.mark.parametrize("condition", [1, 1e2, 1e4, 1e8, 1e12])
@pytest.mark.parametrize(("formula", "weights"), [("y ~ x1 + x2 + x3", None), ("y ~ g + x1 + x2 + x3", "w")])
def test_the_default_is_as_accurate_as_householder_across_blocks_and_threads(formula, weights, condition):
    # Copies of a sample have its coefficients, and its variances in the ratio of the degrees of freedom.
    rows, copies, ours, theirs = 1_500, 200, [], []
    for seed in range(2):
        data, (coefficients, spreads), _ = solved(formula, weights, rows, condition, 1, seed)
        exact = coefficients, spreads * math.sqrt((rows - len(spreads)) / (rows * copies - len(spreads)))
        data = data.iloc[np.random.default_rng(seed).permutation(rows * copies) % rows]
        matrix = wk.model_matrix(formula, data, weights=weights or "one")
        ours.append(errors(our_fit(formula, data, weights=weights), exact))
        theirs.append(errors(householder_fit(matrix.X, matrix.y, matrix.weights), exact))
    assert (np.max(ours, axis=0) <= NOTICEABLE * np.max(theirs, axis=0, initial=EPSILON)).all(), (ours, theirs)


@pytest.mark.parametrize("copies", [1, 100, 5_000])
@pytest.mark.parametrize("noise", [0, 1, 1e2, 1e4, 1e6])
def test_a_quintic_is_recovered_to_fifteen_digits_however_large_its_residuals(noise, copies):
    # Wampler's design. A sixth difference is orthogonal to every quintic, so each coefficient is exactly 1.
    x = np.arange(21.0)
    sixth_difference = [(-1) ** k * math.comb(6, k) for k in range(7)]
    residuals = noise * np.convolve(np.random.default_rng(0).integers(-3, 4, 15), sixth_difference)
    data = {"x": np.tile(x, copies), "y": np.tile(np.polyval(np.ones(6), x) + residuals, copies)}
    assert abs(wk.lm("y ~ poly(x, 5, raw = TRUE)", data).coefficients - 1).max() < 2e-15


@pytest.mark.parametrize("origin", [1, 1e6, 1e12])
@pytest.mark.parametrize("repeats", [10, 1_000, 30_000])
@pytest.mark.parametrize("weight", [None, 0.3])
def test_long_sums_within_cells_lose_no_digits(origin, repeats, weight):
    # Rounding errors of a repeated value do not cancel, as random ones would.
    pairs = origin + np.array([[0.3, 0.5], [0.2, 0.4], [0.4, 0.6], [0.1, 0.3], [0.5, 0.7]])
    data = {"y": np.repeat(pairs, repeats), "g": np.repeat(np.arange(5), 2 * repeats)}
    exact = np.vectorize(Fraction)(pairs)
    means, scale = exact.sum(axis=1) / 2, repeats * Fraction(weight or 1)
    between, within = 2 * ((means - means.sum() / 5) ** 2).sum(), ((exact - means[:, None]) ** 2).sum()
    fit = wk.lm("y ~ factor(g)", data, weights=weight and np.full(10 * repeats, weight))
    np.testing.assert_allclose(fit.coefficients, np.array([means[0], *means[1:] - means[0]], float), rtol=1e-14)
    np.testing.assert_allclose(
        fit.anova().to_pandas()["Sum Sq"], [float(scale * between), float(scale * within)], 1e-14
    )


@pytest.mark.parametrize("rows", [30, 1_500])
@pytest.mark.parametrize("condition", [1, 1e1, 1e2])
def test_cholesky_keeps_ten_digits_where_it_answers(condition, rows):
    formula = "y ~ g + x1 + x2 + x3"
    data, exact, _ = solved(formula, "w", rows, condition, 1, 0)
    assert errors(our_fit(formula, data, weights="w", backend="cholesky"), exact).max() < 1e-10


@pytest.mark.parametrize("rows", [30, 1_500])
@pytest.mark.parametrize(
    ("condition", "term"), [(1e5, "x3"), (1e8, "x3"), (1e12, "x3"), (1, "I(x1 - x2)"), (1, "I(x3 * 1e-200)")]
)
def test_cholesky_that_cannot_be_trusted_is_an_error(condition, term, rows):
    with pytest.raises(wk.ModelError, match="cannot be trusted"):
        wk.lm(f"y ~ x1 + x2 + {term}", conditioned(rows, condition, 1, 0), backend="cholesky")
