"""The laws of the term algebra, and Formula as a value."""

import copy
import pickle
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wilkinson as wk

pytestmark = pytest.mark.filterwarnings("ignore::wilkinson.WilkinsonWarning")
law = settings(derandomize=True, deadline=None, database=None, max_examples=80)


def _joined(parts):
    return st.builds("({} {} {})".format, parts, st.sampled_from(["+", "+", "*", ":", "/", "%in%"]), parts)


# These always have a term, since there is no minus.
sides = st.recursive(st.sampled_from(["a", "b", "c", "x", "log(x)", "`my z`"]), _joined, max_leaves=5)
formulas = st.builds(
    "{} ~ {}{}".format,
    st.sampled_from(["y", "log(y)", "y + w", ""]),
    sides,
    st.sampled_from(["", " - 1", " + offset(w)", " - a", " - a:b + 0", " + (x > 1)"]),
)


def in_order(formula):
    return [frozenset(label.split(":")) for label in wk.Formula(formula).terms]


def terms(side):
    return set(in_order(f"~ {side}"))


def fused(side):
    return frozenset().union(*terms(side))


@law
@given(sides, sides)
def test_plus_is_union_and_minus_is_difference(left, right):
    assert terms(f"{left} + {right}") == terms(left) | terms(right)
    assert terms(f"{left} - {right}") == terms(left) - terms(right)


@law
@given(sides, sides)
def test_a_colon_joins_each_term_on_the_left_with_each_on_the_right(left, right):
    assert terms(f"{left}:{right}") == {one | other for one in terms(left) for other in terms(right)}


@law
@given(sides, sides)
def test_crossing_is_both_sides_and_their_interaction(left, right):
    assert wk.Formula(f"~ {left}*{right}").terms == wk.Formula(f"~ {left} + {right} + {left}:{right}").terms


@law
@given(sides, sides)
def test_nesting_fuses_the_outer_side(outer, inner):
    within = {term | fused(outer) for term in terms(inner)}
    assert terms(f"{inner} %in% {outer}") == within
    assert terms(f"{outer}/{inner}") == terms(outer) | within


@law
@given(sides, sides, sides, st.sampled_from("+:*"))
def test_sums_and_products_commute_associate_and_distribute(first, second, third, by):
    assert terms(f"{first} {by} {second}") == terms(f"{second} {by} {first}")
    assert terms(f"({first} {by} {second}) {by} {third}") == terms(f"{first} {by} ({second} {by} {third})")
    assert terms(f"{first} {by} ({second} + {third})") == terms(f"{first} {by} {second} + {first} {by} {third}")


@law
@given(sides, st.integers(2, 4))
def test_a_power_joins_up_to_that_many_terms(side, power):
    choices = (chosen for size in range(1, power + 1) for chosen in combinations(terms(side), size))
    assert terms(f"({side})^{power}") == {frozenset().union(*chosen) for chosen in choices}


@law
@given(sides, sides)
def test_terms_are_distinct_and_sorted_stably_by_degree(left, right):
    written = dict.fromkeys(in_order(f"~ {left}") + in_order(f"~ {right}"))
    assert in_order(f"~ {left} + {right}") == sorted(written, key=len)


@law
@given(sides, st.lists(st.sampled_from(["+ 1", "- 0", "+ 0", "- 1"]), min_size=1))
def test_the_last_zero_or_one_sets_the_intercept_and_nothing_else(side, switches):
    formula = wk.Formula(f"~ {side} {' '.join(switches)}")
    assert formula.intercept == (switches[-1] in ("+ 1", "- 0"))
    assert formula.terms == wk.Formula(f"~ {side}").terms


@law
@given(formulas)
def test_a_formula_survives_text_copies_and_pickles(text):
    formula = wk.Formula(text)
    for twin in (
        wk.Formula(str(formula)),
        wk.Formula(formula),
        copy.copy(formula),
        pickle.loads(pickle.dumps(formula)),
    ):
        assert (twin, hash(twin), twin.terms) == (formula, hash(formula), formula.terms)


@law
@given(formulas)
def test_updating_with_dots_keeps_the_model(text):
    formula = wk.Formula(text)
    updated = formula.update(". ~ .")
    assert in_order(updated) == in_order(formula)
    assert (updated.response, updated.intercept) == (formula.response, formula.intercept)
    assert set(updated.variables) == set(formula.variables)


@law
@given(sides, sides, st.sampled_from(["+", "-", "*", ":", "/"]))
def test_a_dot_in_an_update_is_the_whole_old_side(old, new, by):
    updated = wk.Formula(f"y ~ a + {old}").update(f". ~ . {by} {new}")
    assert set(in_order(updated)) == terms(f"(a + {old}) {by} {new}")


def test_an_update_keeps_the_parentheses_that_a_variable_needs():
    assert str(wk.Formula("y ~ (x > 1) + a").update(". ~ .")) == "y ~ (x > 1) + a"


def test_a_formula_names_its_parts():
    formula = wk.Formula("log(y)~a*poly(x,2)+offset(z)-1")
    assert formula.response == "log(y)"
    assert formula.terms == ("a", "poly(x, 2)", "a:poly(x, 2)")
    assert formula.variables == ("log(y)", "a", "poly(x, 2)", "offset(z)")
    assert not formula.intercept
    assert repr(formula) == "Formula('log(y) ~ a * poly(x, 2) + offset(z) - 1')"
    assert wk.Formula("~ a").response is None


def test_formulas_are_equal_up_to_spelling_but_not_up_to_order():
    assert wk.Formula("y~I(x**2L)+`a`") == wk.Formula("y ~ I(x^2.0) + a")
    assert wk.Formula("y ~ a + b") != wk.Formula("y ~ b + a")


def test_a_formula_cannot_be_changed():
    formula = wk.Formula("y ~ x")
    for name in ("terms", "_text"):
        # Up to Python 3.13, a frozen class with slots raises TypeError for a name that is no field.
        with pytest.raises((AttributeError, TypeError)):
            setattr(formula, name, "z")
    assert formula.update(". ~ . + z") != formula == wk.Formula("y ~ x")


@pytest.mark.parametrize("source", [None, 3, b"y ~ x", "", "y", "y ~", "y ~ x ~ z", "y ~ x + 2", 'y ~ "x"', "y ~ x^z"])
def test_what_is_no_formula_is_refused(source):
    with pytest.raises(wk.FormulaError):
        wk.Formula(source)
