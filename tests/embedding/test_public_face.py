"""Public objects show only the names that the manual gives."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from pages import PAGES

import wilkinson as wk

MANUAL = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
BABIES = wk.datasets.load("birthweight")
FIT, LOGIT = wk.lm("weight ~ age + sex", BABIES), wk.glm("sex ~ age", BABIES, "binomial")
MATRIX = wk.model_matrix("weight ~ age + s(age) + (1 | sex)", BABIES, random=True, specials=["s"])
RESULTS = [
    FIT,
    LOGIT,
    FIT.formula,
    FIT.design,
    MATRIX,
    *MATRIX.random,
    *MATRIX.specials,
    FIT.summary(),
    LOGIT.summary(),
]
RESULTS += [FIT.anova(), wk.emmeans(FIT, "sex"), wk.boxcox(FIT), wk.aov("weight ~ age + Error(sex)", BABIES)]


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: type(result).__name__)
def test_every_attribute_is_documented(result):
    names = [name for name in dir(result) if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", MANUAL)] == []


def test_every_public_name_is_in_the_reference():
    assert [name for name in wk.__all__ if not re.search(rf"`{name}\b", MANUAL)] == []


def test_the_typed_script_runs():
    matplotlib.use("agg")
    runpy.run_path(str(Path(__file__).with_name("typed_use.py")))["analyse"](BABIES)
    assert pyplot.get_fignums()
    pyplot.close("all")
