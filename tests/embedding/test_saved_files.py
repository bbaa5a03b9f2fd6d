"""Files saved by any version open for ever, and give R's answers.

Never edit or remake a file in saved/. For a new version of the format, run this module, with tests/ on
PYTHONPATH, to add its files.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r.recorded import DATA, R

import wilkinson as wk
from wilkinson.modelframe.design.documents import VERSION

SAVED = Path(__file__).with_name("saved")
VERSIONS = range(1, VERSION + 1)

EVERY_STATE = """
    poly(x1, 2) + poly(x2, x3, degree = 1) + bs(x4, df = 4) + ns(x5, df = 2) + cut(x6, 3)
    + I(scale(x7)^2) + center(x7) + I((x8 - mean(x8)) / sd(x8) + var(x8) / sum(x8))
    + pmin(x9, quantile(x9, 0.8)) + I(x9 > median(x9)) + I((x10 - min(x10)) / max(x10)) + cut(x11, breaks)
    + unit(x12) + I(cube(x13) * half * on) + relevel(factor(a), "q") + interaction(b, d) + g + C(h, helmert) + o
    + factor(k) + l + I(class == wanted) + day + I(2 * x7) + l:x1 + offset(log(t))
"""
CONSTANTS = {"breaks": [0, 4, 10], "half": 0.5, "on": True, "wanted": "yes"}
FUNCTIONS = {
    "cube": lambda x: x**3,
    "unit": wk.Transform(
        learn=lambda x: {"range": np.array([x.min(), x.max()])},
        apply=lambda state, x: (x - state["range"][0]) / np.ptp(state["range"]),
    ),
}


def typed(frame):
    ordered = pd.Categorical(frame["o"], ["lo", "mid", "hi"], ordered=True)
    return frame.assign(o=ordered, day=pd.to_datetime(frame["day"]).dt.date)


def saved_now(training):
    options = {"contrasts": {"g": [[-1, 1], [0, -3], [1, 2]]}, "env": CONSTANTS | FUNCTIONS}
    return {
        "design": wk.model_matrix(f"factor(count > 5) ~ {EVERY_STATE}", typed(training), **options).design.to_json(),
        "model": wk.lm(f"y ~ {EVERY_STATE}", typed(training), weights="w", **options).to_json(),
    }


@pytest.fixture(params=[*VERSIONS, "now"])
def texts(request, training):
    if request.param == "now":
        return saved_now(training)
    return {kind: (SAVED / f"{kind}-v{request.param}.json").read_bytes() for kind in ("design", "model")}


def test_a_saved_design_builds_rs_matrix(texts, answers, new):
    design = wk.Design.from_json(texts["design"], FUNCTIONS)
    built = design.matrix(typed(new))
    assert_allclose(built.X, answers["saved"]["matrix"], rtol=1e-10, atol=1e-13)
    assert_allclose(built.offset, answers["saved"]["offset"])
    assert design.response_levels == ("FALSE", "TRUE")
    assert design.levels["factor(k)"] == ("2", "10", "30")


def test_a_saved_model_gives_rs_inference(texts, answers, new):
    fit, r = wk.LinearModel.from_json(texts["model"], FUNCTIONS), answers["saved"]
    assert fit.df_residual == r["df_residual"]
    assert_allclose(fit.coefficients, np.array(r["coefficients"], float), rtol=1e-7)
    assert_allclose(np.sqrt(np.diag(wk.vcov(fit))), np.array(r["errors"], float), rtol=1e-7)
    assert_allclose(fit.anova().to_pandas()["Sum Sq"], r["sums_of_squares"], rtol=1e-7)
    assert_allclose(fit.predict(typed(new), interval="prediction"), r["intervals"], rtol=1e-7)


def wider_now():
    return {
        "glm": wk.glm("n ~ x * k + offset(log(z))", DATA, "poisson").to_json(),
        "absorbed": wk.lm("y ~ x + z | g:k + h", DATA).to_json(),
        "language": wk.model_matrix("Surv(t, b) ~ k + (x | h)", DATA, random=True, specials=["Surv"]).design.to_json(),
    }


@pytest.mark.parametrize("version", [*VERSIONS[1:], "now"])
def test_saved_glms_effects_and_bars_open(version):
    texts = (
        wider_now()
        if version == "now"
        else {kind: (SAVED / f"{kind}-v{version}.json").read_bytes() for kind in wider_now()}
    )
    glm = wk.GeneralizedLinearModel.from_json(texts["glm"])
    assert_allclose(glm.predict(DATA[:5], type="response", se_fit=True), R["glm"]["poisson"]["new"], rtol=1e-6)
    dummies = wk.lm("y ~ x + z + factor(g):k + factor(h)", DATA)
    assert_allclose(wk.LinearModel.from_json(texts["absorbed"]).predict(DATA), dummies.fitted_values)
    m = wk.Design.from_json(texts["language"]).matrix({"k": "v", "x": 7, "h": 2, "t": 3, "b": 1}, response=True)
    assert m.random[0].Z.toarray().tolist() == [[0, 0, 1, 7, *[0] * 8]]
    assert_allclose(m.specials[0].arguments, [[3], [1]])


if __name__ == "__main__":
    recorded = json.loads(SAVED.with_name("answers.json").read_text(encoding="utf-8"))
    for kind, text in (saved_now(pd.DataFrame(recorded["training"])) | wider_now()).items():
        with (SAVED / f"{kind}-v{VERSION}.json").open("x", encoding="utf-8") as file:
            print(text, file=file)
