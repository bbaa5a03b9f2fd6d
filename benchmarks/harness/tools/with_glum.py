"""glum without a penalty, on the table's own columns where the formula only adds them."""

from glum import GeneralizedLinearRegressor

from ..cases import PROBE
from .trial import Trial, Workload, right_side


def _fit(work: Workload) -> Trial:
    case, data = work.case, work.data
    options = {"family": (case.family or "normal").lower(), "alpha": 0, "drop_first": True, "gradient_tol": 1e-8}

    def run(_: None) -> GeneralizedLinearRegressor:
        formula = None if case.columns else right_side(case.python_formula)
        table = data[case.columns] if case.columns else data
        if text := [name for name in table if table[name].dtype.kind == "O" and table[name].dtype != "category"]:
            table = table.astype(dict.fromkeys(text, "category"))
        return GeneralizedLinearRegressor(formula=formula, **options).fit(table, data["y"], data.get(case.weights))

    return Trial(run, lambda fit: [fit.coef_[list(fit.feature_names_).index(PROBE)]])


TRIALS = {"lm": _fit, "glm": _fit}
