"""residuals: R's four kinds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import pandas as pd

from ...errors import require_choice
from ...numerics.arrays import Floats
from ..fitted import Fitted
from ..result import Fit, model_of, single

_KINDS: dict[str, Callable[[Fitted], Floats]] = {
    "deviance": lambda fitted: fitted.deviance_residuals().copy(),
    "pearson": lambda fitted: fitted.pearson_residuals().copy(),
    "working": lambda fitted: fitted.working_residuals.copy(),
    "response": lambda fitted: fitted.response_residuals().copy(),
}


def residuals(fit: Fit, type: Literal["deviance", "pearson", "working", "response"] | None = None) -> pd.Series[float]:
    """On the data's index. The default is `fit.residuals`: "deviance" for `glm`, and "response" for `lm`.

    >>> wk.residuals(wk.glm("y ~ 1", {"y": [2, 6]}, "poisson"), "pearson").round(6).tolist()
    [-1.0, 1.0]
    """
    kind = ("deviance" if model_of(fit, "residuals").family else "response") if type is None else type
    require_choice("type", kind, _KINDS)
    model = model_of(fit, "residuals") if kind in ("working", "response") else single(fit, f"type={kind!r}")
    found: pd.Series[float] = model.tabulate("residuals", _KINDS[kind], model.output)
    return found
