"""Large jobs work, and impossible ones are refused before they use up the machine."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from traps import capped
from traps.entry_points import assert_close, assert_predicts, sample

import wilkinson as wk


@pytest.fixture(scope="module")
def outcomes():
    pytest.importorskip("resource", reason="memory cannot be capped")
    # Each BLAS thread reserves address space, which on a large machine would use up the cap.
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run([sys.executable, capped.__file__], stdout=subprocess.PIPE, timeout=120, check=True, env=env)
    return json.loads(run.stdout)


def test_five_thousand_terms_work():
    names = [f"x{number}" for number in range(5_000)]
    values = np.random.default_rng(0).normal(size=(4, len(names)))
    data = dict(zip(names, values.T, strict=True))
    design = wk.model_matrix("~ 0 + " + " + ".join(names), data).design
    assert_close(wk.Design.from_json(design.to_json()).matrix(data).X, values)
    assert_close(wk.model_matrix(f"~ 0 + I({' + '.join(names)})", data).X[:, 0], values.sum(axis=1))


@pytest.mark.parametrize("opening", ["(", "I(", "abs(", "(w + "])
def test_a_hundred_levels_of_nesting_work(opening):
    data = sample(12)
    fit = wk.lm("y ~ " + opening * 100 + "w" + ")" * 100, data)
    assert_predicts(wk.update(fit), data, wk.lm("y ~ w", data).fitted_values)


@pytest.mark.parametrize("build", ["model_matrix", "lm"])
@pytest.mark.parametrize("name", capped.HUGE_FORMULAS)
def test_a_formula_past_a_limit_is_refused(name, build, outcomes):
    message = outcomes[f"{build}: {name}"]
    assert re.match(f"refused: .*({capped.HUGE_FORMULAS[name][1]})", message)
    assert len(message) < 600


@pytest.mark.parametrize("build", ["model_matrix", "lm"])
@pytest.mark.parametrize("terms", capped.HUGE_DESIGNS)
def test_a_design_that_cannot_fit_in_memory_is_refused_with_its_term_and_size(terms, build, outcomes):
    assert re.match(r"(?s)refused: (?=.*\b(id|code)\b)(?=.*\d,\d{3})", outcomes[f"{build}: {terms}"])


@pytest.mark.parametrize("job", ["fit past the cap", "new data", "densified"])
def test_every_dense_result_is_checked_against_the_memory_there_is(job, outcomes):
    assert re.match(r"(?s)refused: (?=.*\bid\b)(?=.*GB)", outcomes[job])


def test_a_sparse_matrix_holds_what_a_dense_one_cannot(outcomes):
    assert outcomes["sparse"] == "built (100000, 50001)"
