"""A stratified Cox model through statsmodels, with the formulas of R's coxph."""

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

import wilkinson as wk


def cox(formula, data):
    m = wk.model_matrix(formula, data, specials=["Surv", "strata"])
    (time, event), *strata = (special.arguments for special in m.specials)
    cells = pd.MultiIndex.from_arrays([one for own in strata for one in own]).factorize()[0] if strata else None
    x = m.to_pandas().drop(columns="(Intercept)")  # The baseline hazard takes its place.
    result = PHReg(time, x.to_numpy(), event, strata=cells, offset=m.offset, ties="efron").fit()
    return pd.DataFrame({"Estimate": result.params, "Std. Error": result.bse}, x.columns)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    dose, site = random.normal(size=300), random.integers(3, size=300)
    time = random.exponential(np.exp(site - dose / 2))
    data = {"time": np.minimum(time, 5), "died": time < 5, "dose": dose, "site": site}
    print(cox("Surv(time, died) ~ dose + strata(site)", data))
