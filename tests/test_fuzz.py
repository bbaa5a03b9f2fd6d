"""A short, seeded run of the fuzzer."""

import fuzz
import pytest

import wilkinson as wk


@pytest.mark.parametrize("seed", range(3))
def test_any_formula_gives_a_result_or_a_wilkinson_error(seed):
    outcome = fuzz.Outcome()
    for formula, options in fuzz.inputs(500, seed):
        outcome.attempt(formula, options)
    assert not outcome.faults, outcome.report()
    assert outcome.passed["fit"] > 75, "too few formulas get as far as a fit for the run to mean much"


def test_the_fuzzer_notices_another_exception(monkeypatch):
    monkeypatch.setattr(wk, "lm", lambda *arguments, **options: float("not a number"))
    outcome = fuzz.Outcome()
    outcome.attempt("y ~ x", {})
    assert "ValueError" in outcome.report()
