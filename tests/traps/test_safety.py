"""A formula or a saved model is data: it runs no code, and its names stay text."""

import hashlib
import json
import os
import sys

import numpy as np
import pytest
from traps.entry_points import assert_refused, sample

import wilkinson as wk

CODE = [
    "__import__('this')",
    "this::s",
    "this.s(x)",
    "open('mark', 'w')",
    "file.create('mark')",
    "eval('x')",
    "get('x')",
    "np.save('mark', x)",
    "x.__class__",
    "x$size",
    "d$index",
    "d$`__class__`",
    "d@x",
    "d.x",
    "d$to_csv('mark')",
    "(function(v) v)(x)",
    "I(lambda: 0)",
    "Q('d.x')",
    "C(a, 'os.getcwd')",
]


@pytest.fixture(autouse=True)
def nothing_is_written_or_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not os.listdir()
    assert "this" not in sys.modules


@pytest.mark.parametrize("code", CODE)
def test_code_in_a_formula_or_an_option_is_refused(code):
    data = sample(12)
    assert_refused(f"y ~ {code}", data, None, env={"d": data})
    assert_refused("y ~ x", data, None, weights=code, env={"d": data})


def test_the_callers_functions_and_attributes_are_out_of_reach():
    touched = []

    class Watched:
        @property
        def x(self):
            touched.append("attribute")

    def spy(column):
        touched.append("call")

    y, x, watched = [1, 2, 4], [1, 2, 3], Watched()
    for formula in ("y ~ spy(x)", "y ~ spy", "y ~ watched$x", "y ~ watched.x", "y ~ os$sep"):
        with pytest.raises(wk.WilkinsonError):
            wk.lm(formula)
    assert_refused("y ~ watched$x", {"y": y, "x": x}, "watched", env={"watched": watched})
    assert_refused("y ~ spy(x)", {"y": y, "x": x, "spy": spy}, "spy")
    assert not touched


def test_the_callers_variables_are_not_read_when_there_are_data():
    z = np.arange(12.0)
    with pytest.raises(wk.WilkinsonError, match="'z'"):
        wk.lm("y ~ z", {"y": z})


def resealed(text, old, new):
    """The saved model with some text replaced, under a checksum that matches."""
    document = json.loads(text)
    content = json.dumps(document["content"], sort_keys=True)
    assert old in content
    content = content.replace(old, json.dumps(new)[1:-1])
    return json.dumps(
        document | {"content": json.loads(content), "sha256": hashlib.sha256(content.encode()).hexdigest()}
    )


@pytest.mark.parametrize("code", CODE)
def test_code_in_a_saved_model_is_refused(code):
    data = sample(12)
    text = wk.lm("y ~ log(w)", data).to_json()
    assert wk.LinearModel.from_json(resealed(text, "log(w)", "exp(w)")).design.terms == ("exp(w)",)
    with pytest.raises(wk.WilkinsonError):
        wk.LinearModel.from_json(resealed(text, "log(w)", code)).predict(data)


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "$x^2$", "\x1b[2J\x00", '"><img src=x>'])
def test_names_and_levels_stay_text_in_html(name):
    data = sample(30).rename(columns={"x": name}).replace({"a": {"q": name}})
    fit = wk.lm("y ~ .", data)
    means = wk.emmeans(fit, "a")
    for table in (fit.summary(), fit.anova(), wk.vif(fit), wk.drop1(fit), means, means.pairs()):
        html = table._repr_html_()
        assert not any(markup in html for markup in ("<script", "<img", "\x1b", "\x00"))
        assert "$x^2$" not in html
        assert "\x1b" not in str(table)
