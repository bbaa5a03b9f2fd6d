"""Run as a script: try jobs that are too large under a 4 GB cap on memory, and print what came of each."""

import json
from functools import partial

import numpy as np
import pandas as pd

import wilkinson as wk

NAMES = [f"x{number}" for number in range(1, 26)]
HUGE_FORMULAS = {
    "crossed terms": ("*".join(NAMES[:20]), "20,000 terms"),
    "power of a sum": (f"({'+'.join(NAMES)})^25", "20,000 terms"),
    "power of the dot": (".^25", "20,000 terms"),
    "sum of terms": ("+".join(f"v{number}" for number in range(20_001)), "20,000 terms"),
    "parentheses": ("(" * 201 + "x1" + ")" * 201, "200"),
    "calls": ("abs(" * 10_000 + "x1" + ")" * 10_000, "200"),
    "signs": ("I(" + "-" * 10_000 + "x1)", "200"),
    "powers": ("I(" + "x1^" * 10_000 + "1)", "200"),
    "tokens": ("x1+" * 300_000 + "x1", "200,000"),
    "characters": ("x1 + " * 200_001 + "x1", "1,000,000"),
    "polynomial": ("poly(x1, 1e9)", "degree"),
    "raw polynomial": ("poly(x1, 1e9, raw = TRUE)", "degree"),
    "monomials": (f"poly({', '.join(NAMES)}, degree = 20)", "columns"),
    "sequence": ("I(x1 %in% 1:1e12)", "1,000,000"),
    "spline": ("bs(x1, df = 1e9)", "df|knots"),
    "natural spline": ("ns(x1, df = 1e9)", "df|knots"),
    "intervals": ("cut(x1, 1e9)", "breaks|intervals"),
    "contrast": ("C(factor(x1), contr.helmert(1e9))", "levels"),
    "products of bases": (":".join(f"poly({name}, 9)" for name in NAMES), "columns"),
}
HUGE_DESIGNS = ["id", "x * id", "factor(code)", "C(id, helmert)", "C(id, sum)", "ordered(id)", "id:factor(code)"]


def ids():
    code = np.arange(100_000) // 2
    return pd.DataFrame({"y": code % 7, "x": np.sin(code), "code": code, "id": [f"id{one}" for one in code]})


def jobs():
    narrow = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 26)), columns=["y", *NAMES])
    long = ids()
    for build in (wk.model_matrix, wk.lm):
        for name, (terms, _) in HUGE_FORMULAS.items():
            yield f"{build.__name__}: {name}", partial(build, f"y ~ {terms}", narrow)
        for terms in HUGE_DESIGNS:
            yield f"{build.__name__}: {terms}", partial(build, f"y ~ {terms}", long)
    yield "fit past the cap", partial(wk.lm, "y ~ id", long[:36_000])
    yield "sparse", lambda: wk.model_matrix("y ~ x + id", long, sparse=True).X.shape
    yield "new data", lambda: wk.model_matrix("y ~ id", long, sparse=True).design.matrix(long)
    yield "densified", lambda: np.asarray(wk.model_matrix("y ~ id", long, sparse=True))


def outcome(job):
    try:
        return f"built {job()}"
    except Exception as error:
        return f"{'refused' if isinstance(error, wk.WilkinsonError) else type(error).__name__}: {error}"


if __name__ == "__main__":
    import resource  # Not on every system, and the tests import this file for its tables.

    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
    print(json.dumps({name: outcome(job) for name, job in jobs()}))
