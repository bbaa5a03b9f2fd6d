"""Any formula, however wrong, gives a result or a WilkinsonError: never another exception, and never a hang.

For a long run: python tests/fuzz.py --count 100000 --seed 1
"""

import argparse
import faulthandler
import random
import re
import sys
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

import wilkinson as wk
from wilkinson.modelframe.expressions.functions.table import FUNCTIONS

ROWS = 14
PATIENCE = 20  # Seconds on one formula, after which a long run shows where it hangs, and stops.


def words(text):
    return text.split()


def every_kind_of_column():
    rng = np.random.default_rng(0)

    def cycled(*values):
        return [values[row % len(values)] for row in range(ROWS)]

    numbers = {"y": rng.normal(size=ROWS), "x": rng.uniform(1, 9, ROWS), "z": rng.normal(size=ROWS)}
    numbers |= {"k": np.int8(cycled(1, 2, 100)), "my x": np.float32(rng.random(ROWS)), "größe": rng.random(ROWS)}
    numbers |= {"gap": cycled(1.5, np.nan, 4, 0, -2), "count": pd.array(cycled(3, None, 7, 8), "Int64")}
    factors = {"a": pd.Categorical(cycled("p", "q"), ["p", "q", "unused"]), "g": cycled("i", "j", "k", None, "<b>")}
    factors |= {"o": pd.Categorical(cycled("lo", "mid", "hi"), ["lo", "mid", "hi"], True), "l": cycled(True, False)}
    factors |= {"maybe": pd.array(cycled(True, None, False), "boolean"), "code": cycled("1", "2", "5")}
    awkward = {"huge": cycled(1e300, -1e300, 1e154), "tiny": cycled(5e-324, 1e-300, 0), "inf": cycled(1, np.inf, 2)}
    awkward |= {
        "same": 3.0,
        "one": "only",
        "empty": np.nan,
        "none": None,
        "id": np.uint64(2**63) + np.uint64(range(14)),
    }
    awkward |= {"when": pd.date_range("2020", periods=ROWS, tz="UTC"), "span": pd.to_timedelta(range(ROWS), "h")}
    awkward |= {"price": cycled(Decimal("1.5"), Decimal(2)), "mixed": cycled(1, "a", 2.5), "lists": cycled([1], [2])}
    awkward |= {"complex": cycled(1j, 2), "bytes": cycled(b"a", b"b"), "bins": pd.cut(np.arange(ROWS), 2)}
    frame = pd.DataFrame(numbers | factors | awkward).set_axis(cycled("r", "s", "t"))
    return frame, *(
        [name if name.isidentifier() else f"`{name}`" for name in kind] for kind in (numbers, factors, awkward)
    )


FRAME, NUMBERS, FACTORS, AWKWARD = every_kind_of_column()
ENV = {"M": np.column_stack([FRAME.x, FRAME.z]), "three": 3, "cuts": [0, 4, 10], "d": FRAME, "twice": lambda x: 2 * x}
OTHER_NAMES = ["M", "M", "three", "cuts", "d", "d$x", "d$a", "d$nothing", "x$y", "twice", "nothing", ".", "pi", "T"]
CONSTANTS = words("""
    0 1 2 3 2 3 4 -1 0.5 2L 13 14 1000 1e9 1e308 1e-320 1e999 TRUE FALSE True NA NaN Inf -Inf NULL 1:3 3:1 c()
    c(1,NA) c(0,4,10) c(2,2) c("p","q") c(TRUE,FALSE) "p" "i" "" "1" "x" "contr.sum" sum helmert contr.poly
    contr.sum(3)
""")
ARGUMENTS = words("""
    x df degree knots Boundary.knots intercept raw base digits na.rm levels labels ordered ref drop sep contr
    how.many breaks right include.lowest dig.lab ordered_result center scale probs n yes nonsense
""")
# Calls with the right arguments get past the checks, to the code behind them. N is a number, G a factor, K a constant.
TEMPLATES = words("""
    poly(N,K) poly(N,2) poly(N,N,degree=2) poly(N,K,raw=TRUE) bs(N,df=K) bs(N) bs(N,knots=K) bs(N,degree=K) ns(N,K)
    ns(N,2) ns(N,knots=K,Boundary.knots=K) cut(N,K) cut(N,3) cut(N,3,labels=K) cut(N,2,dig.lab=K) scale(N)
    scale(N,K,K) factor(N) factor(G,K) factor(G,labels=K) ordered(G) relevel(G,K) interaction(G,G) C(G,K) C(G,K,K)
    C(G,base=K) ifelse(N>K,N,N) ifelse(l,G,G) round(N,K) log(N,K) pmin(N,N) cbind(N,N) I(N-mean(N)) I(N/sd(N))
    I(N>quantile(N,K)) I(G==K) I(G%in%K) I(N^K) I(N%%N) I(G:G) as.numeric(G) as.integer(N) as.character(N) is.na(G)
    offset(N) twice(N) M[,K] addNA(G) qnorm(N) pnorm(N) logit(N) C(G,contr.sdif) C(G,Treatment(K)) C(G,levels=[K,K])
    C(G,contr.poly(3,scores=K))
""")
WIDER = [
    *(" | {g}", " | {g}", " | {g} + {h}", " | {g}:{h}", " | {x} | {g}", " + ({x} | {g})", " + ({x} + {h} || {g})"),
    *(" + (1 | {g}/{h})", " + strata({g}, {x})", " + Error({g})", " + Error({g}/{h})", " * (1 | {g})"),
]
FAMILIES = words("binomial poisson quasipoisson Gamma gaussian negative_binomial")
TERM_OPERATORS = ["+"] * 6 + ["*", "*", ":", ":", "-", "/", "%in%"]
OPERATORS = words("+ - * / ^ ** %% %/% : %in% < <= > >= == != & |")
DEBRIS = [
    *"()[]{}~,;=$@#\\`'\"!?%.\n\t\0 é²٣\u2212\u200b\u202e\ud800😀",
    "::",
    "<-",
    "&&",
    "|>",
    "%*%",
    "\\u",
    "\\x",
    "0x1",
    "1e",
]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def chance(self, probability):
        return self.random.random() < probability

    def formula(self):
        left = "y" if self.chance(0.8) else self.pick(["", self.variable(NUMBERS, 2)])
        text = f"{left} ~ {self.terms(self.pick([0, 0, 1, 1, 2]))}"
        if self.chance(0.3):
            group, number = self.terms(0) if self.chance(0.2) else self.pick(FACTORS), self.variable(NUMBERS, 1)
            other = self.pick(FACTORS)
            text += self.pick(WIDER).format(g=group, h=other, x=number)
        while self.chance(0.2):
            text = self.mutated(text)
        return text

    def options(self):
        choices = {
            "weights": lambda: self.variable(NUMBERS, 1),
            "offset": lambda: self.variable(NUMBERS, 1),
            "subset": lambda: self.pick(["x > 3", 'a == "p"', "maybe", "x > 8", self.expression(2)]),
            "contrasts": lambda: self.pick(["contr.sum", "contr.poly", {"a": "contr.helmert"}, {"o": np.eye(3)}]),
            "na_action": lambda: self.pick(["exclude", "fail", "pass"]),
        }
        return {name: draw() for name, draw in choices.items() if self.chance(0.06)}

    def terms(self, depth):
        if not depth:
            return self.pick("01") if self.chance(0.05) else self.variable(self.pick([NUMBERS, FACTORS]), 2)
        text = f"{self.terms(depth - 1)} {self.pick(TERM_OPERATORS)} {self.terms(self.random.randrange(depth))}"
        return self.pick([text] * 6 + [f"({text})", f"({text})^2", f"({text})^{self.pick(CONSTANTS)}", f"-{text}"])

    def variable(self, names, depth):
        if not depth or self.chance(0.45):
            return self.pick(names if self.chance(0.85) else AWKWARD + OTHER_NAMES)
        if self.chance(0.25):
            return self.call(depth)
        slots = {
            "N": lambda: self.variable(NUMBERS, depth - 1),
            "G": lambda: self.variable(FACTORS, depth - 1),
            "K": lambda: self.pick(CONSTANTS),
        }
        return re.sub(r"\b[NGK]\b", lambda slot: slots[slot[0]](), self.pick(TEMPLATES))

    def call(self, depth):
        arguments = [
            f"{self.pick(ARGUMENTS)} = " * self.chance(0.3 if at else 0.03) + self.expression(depth - 1)
            for at in range(self.pick([0, 1, 1, 1, 1, 2, 2, 3]))
        ]
        function = self.pick(["I"] * 12 + [*FUNCTIONS, "Q", "twice", "stats::poly", "os::system", "unknown"])
        return f"{function}({', '.join(arguments)})"

    def expression(self, depth):
        if depth and self.chance(0.4):
            text = f"{self.expression(depth - 1)} {self.pick(OPERATORS)} {self.expression(depth - 1)}"
            return self.pick([text, text, f"({text})", f"!{text}", f"-{text}"])
        return self.pick(CONSTANTS) if self.chance(0.3) else self.variable(self.pick([NUMBERS, FACTORS]), depth)

    def mutated(self, text):
        start = self.random.randint(0, len(text))
        stop = start + self.pick([0, 0, 1, 1, 3])
        filling = self.pick(["", text[start:stop] * 2, self.pick(DEBRIS), self.pick(DEBRIS), self.pick(OPERATORS)])
        return text[:start] + filling + text[stop:]


@contextmanager
def succeeding():
    """For steps that have no excuse, since their input is the library's own output."""
    try:
        yield
    except wk.WilkinsonError as error:
        raise AssertionError(f"refused its own output: {error}") from error


def parse(formula, options):
    parsed = wk.Formula(formula)
    with succeeding():
        assert wk.Formula(str(parsed)) == parsed, "the formula's text reads as another formula"


def frame(formula, options):
    wk.model_frame(formula, FRAME, env=ENV, **options)


def matrix(formula, options):
    dense = wk.model_matrix(formula, FRAME, env=ENV, **options)
    sparse = wk.model_matrix(formula, FRAME, env=ENV, sparse=True, **options)
    np.testing.assert_allclose(sparse.X.toarray(), dense.X, atol=1e-300, err_msg="sparse is not dense")
    with succeeding():
        reloaded = wk.Design.from_json(dense.design.to_json(), ENV)
    again = reloaded.matrix(FRAME)
    assert again.columns == dense.columns, "the same data have other columns"
    np.testing.assert_allclose(again.X[dense.rows], dense.X, err_msg="the same data have another matrix")


def language(formula, options):
    for built in wk.model_matrices(formula, FRAME, env=ENV, random=True, specials=["strata"], **options):
        with succeeding():
            reloaded = wk.Design.from_json(built.design.to_json(), ENV)
        again = reloaded.matrix(FRAME, unseen="nan")
        for old, new in zip(built.random, again.random, strict=True):
            np.testing.assert_allclose(new.Z.toarray()[built.rows], old.Z.toarray(), err_msg="another Z")


ANALYSES = [
    *(wk.tidy, wk.glance, wk.model_table, wk.bp_test, wk.dw_test, wk.outlier_test, wk.boxcox),
    lambda model: model.predict(type="terms"),
    lambda model: model.anova(type=2, vcov="HC4").to_latex(),
    lambda model: model.fixed_effects,
    lambda model: wk.emmeans(model, model.formula.variables[-1], type="response", weights="proportional").contrast(),
    lambda model: wk.emtrends(model, model.formula.variables[-1], "x"),
    *(wk.anova, wk.drop1, wk.step, wk.vif, wk.confint, wk.aic, wk.update, wk.rstudent, wk.cooks_distance, wk.dfbetas),
    lambda model: model.predict(FRAME, "prediction", se_fit=True),
    lambda model: model.summary(correlation=True, vcov="HC3"),
    lambda model: model.anova(type=2),
    lambda model: model.anova(type=3),
    lambda model: model.anova(wk.update(model, ". ~ . + z")),
    lambda model: wk.vif(model, "predictor"),
    lambda model: wk.vcov(model, "HC2", cluster="code"),
    lambda model: wk.add1(model, "~ . * l"),
    lambda model: wk.linear_hypothesis(model, model.design.columns[-1:]),
    lambda model: wk.emmeans(model, model.formula.variables[-1]).pairs(),
]


def fit(formula, options):
    analyse(wk.lm(formula, FRAME, env=ENV, **options), formula)


def generalized(formula, options):
    family = random.Random(ascii(formula)).choice(FAMILIES)
    response = {"binomial": "y > 0", "gaussian": "y", "Gamma": "exp(y)"}.get(family, "round(y^4)")
    analyse(wk.glm(re.sub("^y ~", f"{response} ~", formula), FRAME, family, env=ENV, **options), formula)


def strata(formula, options):
    if "Error" in formula:
        str(model := wk.aov(formula, FRAME, env=ENV))
        str(wk.emmeans(model, wk.Formula(formula).variables[:2][-1]))


def analyse(model, formula):
    with succeeding():
        str(model), str(model.summary())
        reloaded = type(model).from_json(model.to_json(), ENV)
    np.testing.assert_array_equal(
        *(one.predict(FRAME, type="link") for one in (reloaded, model)), "saving changed the predictions"
    )
    # Two of them for each formula keep a long run short.
    for analysis in random.Random(ascii(formula)).sample(ANALYSES, 2):
        with suppress(wk.WilkinsonError):
            str(analysis(model))


STAGES = parse, frame, matrix, language, fit, generalized, strata


@dataclass
class Outcome:
    passed: Counter = field(default_factory=Counter)
    """How many formulas gave a result at each stage."""

    faults: dict = field(default_factory=dict)
    """The inputs that led to each place where something else than a WilkinsonError was raised."""

    def attempt(self, formula, options):
        for stage in STAGES:
            try:
                with warnings.catch_warnings(action="error"):
                    warnings.simplefilter("ignore", wk.WilkinsonWarning)
                    stage(formula, options)
            except wk.WilkinsonError:
                if stage is parse:
                    return
            except Exception as error:
                self.faults.setdefault(_place(error), []).append((stage.__name__, formula, options, str(error)[:200]))
                return
            else:
                self.passed[stage.__name__] += 1

    def report(self):
        shortest = {place: min(inputs, key=lambda given: len(str(given[1:3]))) for place, inputs in self.faults.items()}
        return "\n".join(f"{len(self.faults[place])} x {place}: {given!a}" for place, given in shortest.items())


def _place(error):
    homes = str(Path(wk.__file__).parent), __file__
    ours = [step for step in traceback.extract_tb(error.__traceback__) if step.filename.startswith(homes)]
    return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"


def inputs(count, seed):
    generator = Generator(seed)
    return ((generator.formula(), generator.options()) for _ in range(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments, outcome = parser.parse_args(), Outcome()
    print(f"{arguments.count:,} formulas from seed {arguments.seed}", flush=True)
    for formula, options in inputs(arguments.count, arguments.seed):
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        outcome.attempt(formula, options)
    faulthandler.cancel_dump_traceback_later()
    print(f"results: {dict(outcome.passed)}\n{outcome.report() or 'no faults'}")
    return bool(outcome.faults)


if __name__ == "__main__":
    sys.exit(main())
