"""Time wilkinson along the axes other than rows, and see whether any call's cost grows faster than its job."""

import argparse
import math
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import machine
from harness.records import OURS
from harness.report.text import duration, table

import wilkinson as wk

# By so much may a measured power pass the job's: larger data fall out of the caches.
_LEEWAY = 0.35


class Setting:
    """Data of one size along an axis, and a model of them."""

    def __init__(self, formula: str, rows: int, numerics: int = 1, levels: int = 4, responses: int = 0) -> None:
        rng = np.random.default_rng(rows + levels)
        names = [*(f"x{at}" for at in range(numerics)), *(f"y{at}" for at in range(responses))]
        data = pd.DataFrame(rng.standard_normal((rows, len(names))), columns=names)
        self.data = data.assign(
            g=pd.Categorical([f"g{code}" for code in rng.permutation(rows) % levels]),
            h=pd.Categorical(rng.choice(list("abcde"), rows)),
            y=data["x0"] + rng.standard_normal(rows),
            count=rng.poisson(5, rows),
        )
        self.formula = formula.format(x=" + ".join(names[:numerics]), y=", ".join(names[numerics:]))

    def fit(self) -> Any:
        return wk.lm(self.formula, self.data)


class Call(NamedTuple):
    power: int
    """Of the axis, in the size of the result or the arithmetic that it takes."""
    run: Callable[[Setting, Any], Any]


class Axis(NamedTuple):
    name: str
    sizes: tuple[int, int]
    setting: Callable[[int], Setting]
    calls: dict[str, Call]


def _of_fit(power: int, function: Callable, *arguments: Any, **options: Any) -> Call:
    return Call(power, lambda _, fit: function(fit, *arguments, **options))


def _contrast(power: int, method: str, **options: Any) -> Call:
    return Call(power, lambda _, fit: wk.emmeans(fit, "g").contrast(method, **options).confint())


def _glm(setting: Setting, _: Any) -> Any:
    return wk.glm(wk.Formula(setting.formula).update("count ~ ."), setting.data, "poisson")


_OF_COLUMNS = {
    "lm": Call(2, lambda setting, _: setting.fit()),
    "glm": Call(2, _glm),
    "model_matrix": Call(1, lambda setting, _: wk.model_matrix(setting.formula, setting.data).X),
    "model_matrix(sparse)": Call(1, lambda setting, _: wk.model_matrix(setting.formula, setting.data, sparse=True).X),
    "predict": Call(1, lambda setting, fit: wk.predict(fit, setting.data)),
    "predict(interval)": Call(2, lambda setting, fit: wk.predict(fit, setting.data, interval="confidence")),
    "predict(terms)": _of_fit(1, wk.predict, type="terms"),
    "summary": Call(3, lambda _, fit: str(wk.summary(fit))),
    "anova": _of_fit(1, wk.anova),
    "anova(type=2)": _of_fit(3, wk.anova, type=2),
    "anova(type=3)": _of_fit(3, wk.anova, type=3),
    "drop1": _of_fit(3, wk.drop1),
    "vif": _of_fit(3, wk.vif),
    "hatvalues": _of_fit(2, wk.hatvalues),
    "vcov(HC3)": _of_fit(3, wk.vcov, "HC3"),
    "bp_test": _of_fit(2, wk.bp_test),
    "model_table": Call(3, lambda _, fit: wk.model_table({"one": fit}).to_latex()),
    "from_json": Call(2, lambda _, fit: wk.LinearModel.from_json(fit.to_json())),
    "emmeans": _of_fit(2, wk.emmeans, "g"),
}

AXES = (
    Axis("levels", (200, 800), lambda size: Setting("y ~ x0 + g + h", 20_000, levels=size), _OF_COLUMNS),
    Axis(
        "terms",
        (50, 200),
        lambda size: Setting("y ~ g + {x}", 20_000, numerics=size),
        _OF_COLUMNS | {"step": _of_fit(3, wk.step)},
    ),
    Axis(
        "groups",
        (10_000, 40_000),
        lambda size: Setting("y ~ x0 + h", 200_000, levels=size),
        {
            "vcov(cluster)": _of_fit(1, wk.vcov, cluster="g"),
            "vcov(two clusters)": _of_fit(1, wk.vcov, cluster="g + h"),
            "lm(absorbed)": Call(1, lambda setting, _: wk.lm("y ~ x0 | g + h", setting.data).summary()),
            "glm(absorbed)": Call(1, lambda setting, _: wk.glm("count ~ x0 | g + h", setting.data, "poisson")),
            "model_matrix(random)": Call(
                1, lambda setting, _: wk.model_matrix("y ~ (x0 | g)", setting.data, random=True).random[0].Z
            ),
        },
    ),
    Axis(
        "blocks",
        (200, 800),
        lambda size: Setting("y ~ x0 + h", 20_000, levels=size),
        {"aov": Call(1, lambda setting, _: wk.anova(wk.aov("y ~ x0 + h + Error(g)", setting.data)))},
    ),
    Axis(
        "responses",
        (50, 200),
        lambda size: Setting("cbind({y}) ~ x0 + g + h", 20_000, responses=size),
        {
            "lm": _OF_COLUMNS["lm"],
            "predict": _OF_COLUMNS["predict"],
            "residuals": _of_fit(1, wk.residuals),
            "summary": Call(1, _OF_COLUMNS["summary"].run),
            "anova": _of_fit(3, wk.anova),
        },
    ),
    Axis(
        "means",
        (15, 60),
        lambda size: Setting("y ~ x0 + g + h", 20_000, levels=size),
        {
            "pairs(tukey)": _contrast(2, "pairwise", adjust="tukey"),
            "pairs(holm)": _contrast(2, "pairwise", adjust="holm"),
            "against a control": _contrast(1, "trt.vs.ctrl"),
            "consecutive": _contrast(1, "consec"),
            "emtrends": _of_fit(1, wk.emtrends, "g", var="x0"),
        },
    ),
)


def seconds(call: Call, setting: Setting) -> float:
    """The best of three runs, each from a new fit that is not timed."""
    return min(timeit.timeit(partial(call.run, setting, setting.fit()), number=1) for _ in range(3))


def measured(axis: Axis) -> str:
    settings, rows = [axis.setting(size) for size in axis.sizes], []
    for name, call in axis.calls.items():
        times = [seconds(call, setting) for setting in settings]
        power = math.log(times[1] / times[0], axis.sizes[1] / axis.sizes[0])
        verdict = "met" if power <= call.power + _LEEWAY else "**missed**"
        rows.append([f"`{name}`", *map(duration, times), f"{power:.1f}", str(call.power), verdict])
        print(axis.name, *rows[-1], sep=" | ", flush=True)
    header = ["Work", *(f"{size:,} {axis.name}" for size in axis.sizes), "Power", "The job's", "Verdict"]
    return f"## {axis.name.capitalize()}, at {len(settings[0].data):,} rows\n\n{table(header, rows)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true", help="rewrite growth.md")
    is_reported, sections = parser.parse_args().report, list(map(measured, AXES))
    method = (
        "Each call is timed at two sizes. `Power` is the exponent that joins the two times, and must not pass that of\n"
        f"the job's own arithmetic or result by more than {_LEEWAY}."
    )
    footer = f"`python benchmarks/growth.py --report`. {machine.describe([OURS])}\n"
    if is_reported:
        page = "\n\n".join(["# Growth along other axes than rows", method, *sections, footer])
        Path(__file__).with_suffix(".md").write_text(page)


if __name__ == "__main__":
    main()
