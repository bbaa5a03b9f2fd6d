"""The manual and the docstrings are run, so they cannot drift from the code."""

import doctest
import importlib
import inspect
import tomllib

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from pages import PAGES, ROOT, agrees, examples, pictures, run

import wilkinson as wk
from wilkinson import testing
from wilkinson.integrations.sklearn import FormulaClassifier, FormulaRegressor, FormulaTransformer

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["packages"]
MODULES = sorted(
    f"{package}.{source.stem}".removesuffix(".__init__")
    for package in PACKAGES
    for source in ROOT.joinpath(*package.split(".")[1:]).glob("*.py")
    if ">>>" in source.read_text(encoding="utf-8")
)


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page, tmp_path):
    faults = run(page, tmp_path)
    assert not faults, "\n".join(faults)


def test_every_picture_that_a_page_shows_exists():
    assert [picture for page in PAGES for picture in pictures(page) if not picture.exists()] == []


@pytest.mark.parametrize("name", MODULES)
def test_a_docstring_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, report = (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS),
        [],
    )
    # Only the names that a reader has: an example may not lean on its module's own imports.
    for test in doctest.DocTestFinder().find(importlib.import_module(name), globs={"wk": wk, "np": np, "pd": pd}):
        runner.run(test, out=report.append)
    assert runner.tries
    assert not runner.failures, "".join(report)


def test_every_public_name_has_an_example():
    public = {
        name: value for name in wk.__all__ if inspect.isfunction(value := getattr(wk, name)) or inspect.isclass(value)
    }
    public |= {name: getattr(testing, name) for name in testing.__all__}
    public |= {one.__name__: one for one in (wk.datasets.load, FormulaClassifier, FormulaRegressor, FormulaTransformer)}
    assert [
        name for name, value in public.items() if not doctest.DocTestParser().get_examples(value.__doc__ or "")
    ] == []


def test_output_belongs_to_the_block_directly_before_it():
    text = "```python\na\n```\n\n```text\n1\n```\n```python\nb\n```\nProse.\n```text\n2\n```\n```sh\nc\n```\n"
    assert [(e.line, e.code, e.shown) for e in examples(text)] == [(2, "a\n", "1\n"), (9, "b\n", None)]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a 1.5\nb 2", True),
        ("a   1.5 b\n2\n", True),
        ("a ... 2", True),
        ("a 1.5", False),
        ("a ... 3", False),
        ("", False),
    ],
)
def test_only_white_space_and_ellipses_are_free(shown, expected):
    assert agrees(shown, "a 1.5\nb 2\n") is expected


def test_a_page_that_drifts_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 2\n```\n```python\nprint(x + 2)\n```\n```text\n5\n```\n")
    assert run(page, tmp_path) == ["page.md:5 shows\n5\nbut prints\n4\n"]


def test_the_ohm_data_give_the_known_resistance():
    fit = wk.lm("volts ~ 0 + I(milliamps / 1000)", wk.datasets.load("ohm"))
    assert fit.coefficients.item() == pytest.approx(341.2644, abs=5e-5)


def test_the_pulse_data_give_the_known_interaction():
    table = wk.anova(wk.lm("pulse ~ sex * time", wk.datasets.load("pulse"))).to_pandas()
    assert table.loc["sex:time", "Pr(>F)"] == pytest.approx(0.925175, abs=5e-7)
