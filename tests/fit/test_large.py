"""Many rows take other routes than few do: in blocks, by cell, or read in place. Plain NumPy is the judge."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wilkinson as wk

ROWS = 150_001
MANY = " + ".join(f"x{number}" for number in range(10))
MODELS = {
    "numbers": (f"y ~ {MANY}", {}),
    "in place": (f"y ~ 0 + {MANY}", {}),
    "by cell": ("y ~ x0 + x1 + wide", {}),
    "few dummies": (f"y ~ {MANY} + g", {}),
    "far from zero": ("y ~ x0 + far + x1 + g", {}),
    "a run among others": ("y ~ g + count + x0 + x1 + x2 + log(w) + x0:x1 + x2:g", {}),
    "another order": ("y ~ x2:x0 + x0 + x1 + x2", {}),
    "weights": (f"y ~ far + {MANY} + g", {"weights": "w"}),
    "an offset": ("y ~ x0 + x1 + wide + offset(x2)", {}),
    "missing rows": ("y ~ x0 + x1 + holed + g", {"weights": "w"}),
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(11)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 10)), columns=MANY.split(" + "))
    return frame.assign(
        y=frame.sum(axis=1) + rng.normal(size=ROWS) * (1 + abs(frame.x0)),
        far=rng.normal(50, 2, ROWS),
        count=rng.integers(0, 9, ROWS),
        holed=np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS)),
        w=rng.uniform(0.5, 2, ROWS),
        g=pd.Categorical(rng.integers(0, 3, ROWS)),
        wide=pd.Categorical(rng.integers(0, 30, ROWS)),
    )


@pytest.mark.parametrize(("formula", "options"), MODELS.values(), ids=MODELS)
def test_a_large_fit_is_that_of_its_matrix(frame, formula, options):
    fit, matrix = wk.lm(formula, frame, **options), wk.model_matrix(formula, frame, **options)
    roots = np.ones(len(matrix.y)) if matrix.weights is None else np.sqrt(matrix.weights)
    offset = 0 if matrix.offset is None else matrix.offset
    basis, upper = np.linalg.qr(matrix.X * roots[:, None])
    coefficients = np.linalg.solve(upper, basis.T @ ((matrix.y - offset) * roots))
    fitted, leverages = matrix.X @ coefficients + offset, (basis**2).sum(axis=1)
    assert_allclose(fit.coefficients, coefficients, atol=1e-10)
    for kind, shrinkage in {"HC0": 1, "HC3": 1 - leverages}.items():
        root = np.linalg.solve(upper, basis.T * ((matrix.y - fitted) * roots / shrinkage))
        assert_allclose(wk.vcov(fit, kind), root @ root.T, rtol=1e-9, atol=1e-15)
    assert_allclose(fit.residuals, matrix.y - fitted, atol=1e-10)
    assert_allclose(wk.hatvalues(fit), leverages, rtol=1e-9)
    assert_allclose(wk.predict(fit, frame).iloc[matrix.rows], fitted, atol=1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ 0 + x0:x1:x2",
        "y ~ 0 + x0:g + x1:x2:wide",
        "y ~ count * g * wide + holed",
        "y ~ poly(x0, 3) * g + C(wide, helmert) + factor(round(30 * far))",
        f"y ~ {MANY} + g + offset(far)",
    ],
)
def test_many_predictions_are_the_matrix_times_the_coefficients_however_the_columns_lie(frame, formula):
    fit = wk.lm(formula, frame)
    matrix = wk.model_matrix(formula, frame, sparse=True)
    want = matrix.X @ fit.coefficients.to_numpy() + (0 if matrix.offset is None else matrix.offset)
    predictions = wk.predict(fit, frame)
    assert_allclose(predictions.iloc[matrix.rows], want, atol=1e-11)
    assert_array_equal(wk.predict(fit, {name: column.copy() for name, column in frame.items()}), predictions)


def test_a_pickle_holds_the_rows_once_however_they_were_read(frame):
    fit = wk.lm(f"y ~ {MANY}", frame[["y", *MANY.split(" + ")]].to_dict("series"))
    table_and_copy = 2 * 11 * ROWS * 8
    saved = pickle.dumps(fit)
    assert len(saved) < 1.1 * table_and_copy
    assert_allclose(wk.vcov(pickle.loads(saved), "HC1"), wk.vcov(fit, "HC1"), atol=1e-18)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x0 + g + wide",
        "y ~ wide * g + x0:g",
        "y ~ 0 + g:wide + poly(x0, 2):g",
        "y ~ holed + g * x1 + many",
        "y ~ g:count + C(wide, sum)",
    ],
)
@pytest.mark.parametrize("contrasts", [None, "contr.helmert", "contr.SAS"])
def test_the_order_in_which_text_first_shows_its_levels_changes_nothing(frame, formula, contrasts):
    frame = frame[:70_000].assign(many=np.random.default_rng(5).integers(0, 200, 70_000))
    text = frame.assign(**{name: "L" + frame[name].astype(str) for name in ("g", "wide", "many")})
    text.loc[7, "g"] = None
    sorted_levels = text.astype(dict.fromkeys(("g", "wide", "many"), "category"))
    for options in ({}, {"sparse": True}, {"na_action": "pass"}):
        ours, theirs = (
            wk.model_matrix(formula, data, contrasts=contrasts, **options).X for data in (text, sorted_levels)
        )
        assert_array_equal(
            ours.toarray() if "sparse" in options else ours, theirs.toarray() if "sparse" in options else theirs
        )
    ours, theirs = (wk.lm(formula, data, contrasts=contrasts) for data in (text, sorted_levels))
    for measure in (
        lambda fit: fit.coefficients,
        wk.rstandard,
        lambda fit: wk.vcov(fit, "HC1", cluster="count"),
        lambda fit: wk.vcov(fit, "HC3"),
    ):
        assert_allclose(measure(ours), measure(theirs), rtol=1e-9, atol=1e-11)
    assert_allclose(
        theirs.predict(text[::-1], se_fit=True), theirs.predict(sorted_levels[::-1], se_fit=True), atol=1e-11
    )


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x,
        np.sort,
        np.round,
        lambda x: np.where(x > 2, np.nan, x),
        *(lambda x, period=period: x + 9 * (np.arange(ROWS) % period == 0) for period in (8, 9, 10)),
    ],
    ids=["shuffled", "sorted", "tied", "with gaps", "period 8", "period 9", "period 10"],
)
def test_quantiles_are_exact_however_badly_a_sample_stands_for_the_rows(arrange):
    x, shares = arrange(np.random.default_rng(4).normal(size=ROWS)), [0, 1e-5, 1 / 3, 0.5, 0.97, 1]
    formula = "~ 0 + " + " + ".join(f"I(x - quantile(x, {share}))" for share in shares)
    design = wk.model_matrix(formula, {"x": x}).design
    assert_allclose(-design.matrix({"x": [0]}).X[0], np.nanquantile(x, shares), rtol=1e-13)
    breaks = wk.model_matrix("~ 0 + cut(x, quantile(x, c(0, 0.3, 0.6, 1)), include.lowest = TRUE)", {"x": x})
    want = np.searchsorted(np.nanquantile(x, [0.3, 0.6]), x[~np.isnan(x)])
    assert_array_equal(breaks.X.argmax(axis=1), want)
