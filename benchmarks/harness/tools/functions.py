"""One call of every public function whose time could depend on the data."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from types import ModuleType
from typing import Any


@dataclass(frozen=True, slots=True)
class Context:
    wk: ModuleType  # passed in, so that the suites can be listed and the peers timed without it
    formula: str
    data: Any
    fit: Any


def computed(value: Any) -> Any:
    return value.compute() if hasattr(value, "compute") else value


def save(figure: Any) -> None:
    figure.savefig(BytesIO(), format="png")
    import_module("matplotlib.pyplot").close(figure)


def _of_fit(name: str, *arguments: Any, **options: Any) -> Callable[[Context], Any]:
    return lambda c: getattr(c.wk, name)(c.fit, *arguments, **options)


def _printed(name: str, *arguments: Any, **options: Any) -> Callable[[Context], str]:
    # Printing a table forces every number in it.
    return lambda c: str(_of_fit(name, *arguments, **options)(c))


def _estimator(name: str, formula: str) -> Any:
    return getattr(import_module("wilkinson.integrations.sklearn"), name)(formula)


_PLAIN = ("model_matrix", "confint", "vcov", "log_lik", "aic", "bic", "step")
_PER_ROW = ("hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "dfbetas", "covratio")

FUNCTIONS: dict[str, Callable[[Context], Any]] = {
    "Formula.update": lambda c: c.wk.Formula(c.formula).update(". ~ . + x3").terms,
    "model_frame(formula)": lambda c: c.wk.model_frame(c.formula, c.data),
    "model_matrix(formula)": lambda c: c.wk.model_matrix(c.formula, c.data).X,
    "model_matrix(sparse)": lambda c: c.wk.model_matrix(c.formula, c.data, sparse=True).X,
    "model_matrix.to_pandas": lambda c: c.wk.model_matrix(c.formula, c.data).to_pandas(),
    "Design.matrix": lambda c: c.fit.design.matrix(c.data),
    "Design.from_json": lambda c: c.wk.Design.from_json(c.fit.design.to_json()),
    "lm(formula)": lambda c: c.wk.lm(c.formula, c.data).coefficients,
    "lm(qr)": lambda c: c.wk.lm(c.formula, c.data, backend="qr").coefficients,
    "fitted_values": lambda c: c.fit.fitted_values,
    "residuals": lambda c: c.fit.residuals,
    "LinearModel.from_json": lambda c: c.wk.LinearModel.from_json(c.fit.to_json()),
    "predict(newdata)": lambda c: c.wk.predict(c.fit, c.data),
    "predict(interval)": lambda c: c.wk.predict(c.fit, c.data, interval="prediction"),
    **{f"{name}(fit)": _of_fit(name) for name in _PLAIN + _PER_ROW},
    **{f"{name}(fit)": _printed(name) for name in ("summary", "anova", "vif", "drop1")},
    "anova(type=2)": _printed("anova", type=2),
    "anova(type=3)": _printed("anova", type=3),
    "anova(fit, update(fit))": lambda c: str(c.wk.anova(c.fit, c.wk.update(c.fit, ". ~ . + x3"))),
    "update(fit)": _of_fit("update", ". ~ . + x3"),
    "add1(fit)": _printed("add1", "~ . + x3 + B"),
    "vcov(HC3)": _of_fit("vcov", type="HC3"),
    "vcov(cluster)": _of_fit("vcov", type="HC1", cluster="B"),
    "linear_hypothesis(fit)": _printed("linear_hypothesis", "x1 = x2"),
    "emmeans(fit)": _printed("emmeans", "A"),
    "emmeans.pairs": lambda c: str(c.wk.emmeans(c.fit, "A").pairs()),
    "plot(fit)": lambda c: save(c.wk.plot(c.fit)),
    "plot_fit(fit)": lambda c: save(c.wk.plot_fit(c.fit, "x1", by="A")),
    "glm(formula)": lambda c: c.wk.glm("y > 1 ~ x1 + x2 + A", c.data, "binomial").coefficients,
    "lm(absorbed)": lambda c: c.wk.lm("y ~ x1 + x2 | A + B", c.data).coefficients,
    "model_matrices": lambda c: c.wk.model_matrices("y ~ x1 + A | x2 + B", c.data),
    "model_matrix(random)": lambda c: c.wk.model_matrix("y ~ x1 + (x1 | B)", c.data, random=True).random[0].Z,
    "tidy(fit)": _of_fit("tidy"),
    "glance(fit)": _of_fit("glance"),
    "model_table": lambda c: c.wk.model_table({"one": c.fit}).to_latex(),
    "plot_added(fit)": lambda c: save(c.wk.plot_added(c.fit)),
    "plot_partial(fit)": lambda c: save(c.wk.plot_partial(c.fit)),
    "FormulaTransformer": lambda c: _estimator("FormulaTransformer", "~ x1 + x2 + A").fit_transform(c.data),
    "FormulaRegressor": lambda c: _estimator("FormulaRegressor", "~ x1 + x2 + A").fit(c.data, c.data["y"]),
}

# Each gives one figure, which R must give too.
ANALYSES: dict[str, Callable[[Context], float]] = {
    "dunnett": lambda c: c.wk.emmeans(c.fit, "A").contrast("trt.vs.ctrl")["SE"].iloc[0],
    "emtrends": lambda c: c.wk.emtrends(c.fit, "A", var="x1")["SE"].iloc[0],
    "terms": lambda c: computed(c.wk.predict(c.fit, type="terms"))["x1"].iloc[0],
    "bp_test": lambda c: c.wk.bp_test(c.fit)["BP"].iloc[0],
    "dw_test": lambda c: c.wk.dw_test(c.fit)["DW"].iloc[0],
    "outlier_test": lambda c: c.wk.outlier_test(c.fit)["rstudent"].iloc[0],
    "boxcox": lambda c: round(c.wk.boxcox(c.wk.lm("exp(y / 4) ~ x1 + x2 + A", c.data)).estimate, 1) + 1,
    "HC4": lambda c: c.wk.vcov(c.fit, "HC4").loc["x1", "x1"],
    "newey_west": lambda c: c.wk.newey_west(c.fit, 4).loc["x1", "x1"],
    "manova": lambda c: c.wk.anova(c.wk.lm("cbind(y, x3) ~ x1 + x2 + A", c.data))["Pillai"]["A"],
    "aov": lambda c: c.wk.anova(c.wk.aov("y ~ x1 + A + Error(B)", c.data))["Sum Sq"]["Within", "A"],
}
