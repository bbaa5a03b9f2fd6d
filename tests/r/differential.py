"""Fit freshly generated models here and in R, and compare names, matrices, coefficients, errors and anova."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import wilkinson as wk

LEVELS = {"a": ["p", "q"], "b": ["v", "u", "w"], "g": ["i", "j", "k", "m"], "o": ["lo", "mid", "hi"]}
FACTORS = [*LEVELS, "s", "l"]
# The number aq has the name of a's dummy.
NUMBERS = ["x", "z", "u", "k", "aq"]
OF_NUMBERS = [
    *("log(x)", "sqrt(u)", "I({}^2)", "I({} * {})", "exp({}/10)", "abs({})", "round({})", "pmin({}, 2)", "log({})"),
    *("poly({}, 2)", "poly({}, 2, raw = TRUE)", "scale({})", "I({} - mean({}))", "I({}/sd({}))", "bs({}, df = 4)"),
    *("ns({}, 2)", "cut({}, 3)", "I({} > median({}))", "ifelse(l, {}, 0)", "cbind(x, z)", "factor(k)", "ordered(k)"),
]
OF_FACTORS = ["factor({})", "interaction(a, {})", "C(factor({}), sum)", 'relevel(b, "u")', 'I(g == "j")', "is.na({})"]
CONTRASTS = ["contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS"]
OPTIONS = {
    "weights": ["w", "1/x", "k - 1"],
    "subset": ["x > 3", 'g != "i"', "l | z > 0", 'o != "mid"', '!(a == "q" & b == "u")'],
    "offset": ["z", "log(u)"],
}
# Responses that cannot be separated, where R has no answer to compare with.
GLMS = {"poisson": "round(y + 6)", "quasibinomial": "(y + 6)/27"}


def draw_data(rng):
    size, gaps = rng.choice([8, 15, 30, 60]), rng.choice([0, 0, 0.03, 0.1])

    def column(draw):
        return {"values": [draw() if row < 2 or rng.random() >= gaps / 2 else None for row in range(size)]}

    def uneven(values):
        # Rare levels leave cells empty.
        shares = [rng.uniform(0.2, 1) for _ in values]
        return column(lambda: rng.choices(values, shares)[0])

    def uniform(low, high):
        return column(lambda: round(rng.uniform(low, high), 4))

    data = {"y": uniform(-5, 20), "x": uniform(1, 9), "z": uniform(-1, 3), "u": uniform(20, 60), "w": uniform(0.2, 3)}
    data |= {"aq": uniform(0, 4), "k": uneven([1, 2, 3, 5]), "s": uneven(["a", "B", "c"]), "l": uneven([True, False])}
    return data | {name: uneven(levels) | {"levels": levels, "ordered": name == "o"} for name, levels in LEVELS.items()}


def draw_variable(rng):
    names, calls = rng.choice([(NUMBERS, OF_NUMBERS), (FACTORS, OF_FACTORS)])
    name = rng.choice(names)
    return rng.choice(calls).format(name, name) if rng.random() < 0.35 else name


def draw_terms(rng, variables, size):
    if size == 1:
        return rng.choice(variables)
    split = rng.randrange(1, size)
    operator = rng.choice(["+", "+", "+", "+", "*", "*", ":", ":", "/", "%in%", "-"])
    text = f"{draw_terms(rng, variables, split)} {operator} {draw_terms(rng, variables, size - split)}"
    return rng.choice([text, text, text, f"({text})", f"({text})", f"({text})^2"])


def draw_model(rng):
    variables = [draw_variable(rng) for _ in range(rng.randint(2, 5))]
    right = draw_terms(rng, variables, rng.randint(1, 5)) if rng.random() < 0.97 else f". - {rng.choice(NUMBERS)}"
    right += rng.choice(["", "", "", "", " - 1", " + 0", " + offset(z)"])
    formula = f"{rng.choice(['y', 'y', 'y', 'log(y + 6)'])} ~ {right}"
    options = {name: rng.choice(choices) for name, choices in OPTIONS.items() if rng.random() < 0.2}
    coded = [name for name in wk.Formula(formula).variables if name in FACTORS and rng.random() < 0.3]
    if coded:
        options["contrasts"] = {name: rng.choice(CONTRASTS) for name in coded}
    family = rng.choice([None, None, None, *GLMS])
    formula = f"{GLMS[family]} ~ {right}" if family else formula
    return {"formula": formula, "family": family, "options": options, "data": draw_data(rng)}


def ask_r(models):
    with tempfile.TemporaryDirectory() as folder:
        questions, answers = Path(folder, "models"), Path(folder, "answers")
        questions.write_text("".join(json.dumps(model) + "\n" for model in models))
        command = ["Rscript", Path(__file__).with_suffix(".R"), questions, answers]
        subprocess.run(command, check=True, env=os.environ | {"LC_ALL": "C"})
        with answers.open() as lines:
            yield from map(json.loads, lines)


def _column(values, levels=None, ordered=False):
    return pd.Series(values) if levels is None else pd.Categorical(values, levels, ordered)


def ask_wilkinson(model):
    data = pd.DataFrame({name: _column(**column) for name, column in model["data"].items()})
    try:
        fit = (partial(wk.glm, family=model["family"]) if model["family"] else wk.lm)(
            model["formula"], data, **model["options"]
        )
    except wk.WilkinsonError as error:
        return {"error": str(error)}
    matrix, table = wk.model_matrix(fit), fit.anova().to_pandas().iloc[1 if model["family"] else 0 :]
    return {
        "columns": matrix.columns,
        "rows": matrix.rows,
        "X": matrix.X.ravel(order="F"),
        "coefficients": fit.coefficients,
        "errors": np.sqrt(np.diag(wk.vcov(fit))),
        "terms": table.index,
        "df": table["Df"],
        "squares": table["Deviance" if model["family"] else "Sum Sq"],
    }


def difference(ours, theirs):
    """The first, in words; or None."""
    if "error" in ours or "error" in theirs:
        return f"we: {ours.get('error', 'a fit')}; R: {theirs.get('error', 'a fit')}"
    # R's own error grows with the condition number of the columns that it kept, and its GLMs stop short.
    solving = (1e-7 if "family" in theirs else 1e-9) + 1e-13 * theirs["condition"][0]
    tolerances = {"X": 1e-11, "coefficients": solving, "errors": solving, "squares": solving}
    for key, values in ours.items():
        if key not in tolerances:
            if list(values) != theirs[key]:
                return f"{key}: {list(values)}; R has {theirs[key]}"
            continue
        got, want = np.asarray(values), np.array(theirs[key], dtype=float)
        allowed = tolerances[key] * np.nanmax(abs(want), initial=1)
        if not (same := np.isclose(got, want, rtol=0, atol=allowed, equal_nan=True)).all():
            return f"{key}[{same.argmin()}]: {got[same.argmin()]}; R has {want[same.argmin()]}"
    return None


def verdict(ours, plain, amended):
    if "error" in ours and "error" in plain and "error" in amended:
        return "both refuse"
    if not difference(ours, plain):
        return "agree"
    if amended.get("reasons") and not difference(ours, amended):
        return f"agree once R is told: {'; '.join(amended['reasons'])}"
    return "DIFFER"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments, verdicts = parser.parse_args(), Counter()
    print(f"{arguments.count:,} models from seed {arguments.seed}", flush=True)
    warnings.simplefilter("ignore", wk.WilkinsonWarning)
    rng = random.Random(arguments.seed)
    models = [draw_model(rng) for _ in range(arguments.count)]
    for number, (model, theirs) in enumerate(zip(models, ask_r(models), strict=True)):
        ours = ask_wilkinson(model)
        verdicts[found := verdict(ours, **theirs)] += 1
        if found == "DIFFER":
            print(f"model {number}: {model['formula']} {model['options']}\n  {difference(ours, theirs['amended'])}")
    for found, count in verdicts.most_common():
        print(f"{count:6,} {found}")
    return "DIFFER" in verdicts


if __name__ == "__main__":
    sys.exit(main())
