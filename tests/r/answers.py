"""What record.R recorded, and the ways in which the tests compare with it."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wilkinson as wk

ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))


def _column(values, levels=None, ordered=False):
    return pd.Series(values) if levels is None else pd.Categorical(values, levels, ordered)


FRAMES = {
    frame["name"]: pd.DataFrame({name: _column(**column) for name, column in frame["columns"].items()})
    for frame in ANSWERS["frames"]
}


def _title(case):
    models = case.get("models") or [case.get("model", {"formula": case.get("formula")})]
    settings = [case.get(key) for key in ("options", "change", "type", "interval")]
    return " ".join(str(part) for part in [*(part for model in models for part in model.values()), *settings] if part)


def recorded(subject):
    """Run a test on each `case` of the subject."""
    return pytest.mark.parametrize("case", ANSWERS[subject], ids=_title)


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=wk.WilkinsonWarning):
        return function(*arguments, **options)


def built(function, model, **options):
    return quietly(function, **model | {"data": FRAMES[model["data"]]}, **options)


def fitted(case):
    return built(wk.lm, case["model"])


def assert_close(ours, theirs, rtol=1e-8, atol=1e-10):
    """R's numbers run down the columns, with null for NA and NaN."""
    ours = np.asarray(ours, dtype=float).ravel(order="F")
    np.testing.assert_allclose(ours, np.array(theirs, dtype=float), rtol, atol)


def assert_same_table(ours, theirs):
    assert list(map(str, ours.index)) == theirs["rows"]
    assert list(ours.columns) == theirs["columns"]
    assert_close(ours, theirs["values"])


def _tidied(lines, aligned):
    return [line.rstrip() if aligned else " ".join(line.split()) for line in lines if line.strip()]


def assert_prints(ours, theirs, aligned=True):
    """Line for line, after any call. Without `aligned`, the white space within a line is free."""
    text = str(ours)
    lines = (text.partition("\n\n")[2] if text.startswith("Call:") else text).splitlines()
    assert _tidied(lines, aligned) == _tidied(theirs, aligned), "\n".join(["We print", *lines, "R prints", *theirs])
