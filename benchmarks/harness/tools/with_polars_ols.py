"""polars-ols by Cholesky. It is given a Polars table, and the time includes making the dummies."""

import polars as pl
from polars_ols import OLSKwargs, compute_least_squares

from ..cases import PROBE
from .trial import Trial, Workload


def _lm(work: Workload) -> Trial:
    case, table = work.case, pl.from_pandas(work.data)
    factors = [name for name in case.columns if not table[name].dtype.is_numeric()]

    def run(_: None) -> pl.DataFrame:
        dummies = table.to_dummies(factors, drop_first=True) if factors else table
        features = [name for name in dummies.columns if name.partition("_")[0] in case.columns]
        options = {"add_intercept": True, "mode": "coefficients", "ols_kwargs": OLSKwargs(solve_method="chol")}
        return dummies.select(compute_least_squares("y", *features, sample_weights=case.weights, **options))

    return Trial(run, lambda found: [found.item()[PROBE]])


TRIALS = {"lm": _lm}
