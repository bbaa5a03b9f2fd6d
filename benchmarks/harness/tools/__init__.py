"""The tools that are timed. An adapter is imported only in the process that runs its job."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from ..records import OURS, Task


@dataclass(frozen=True, slots=True)
class Tool:
    module: str  # the Python module or R package that must be installed
    adapter: str | None = None  # the module here whose TRIALS drive it; worker.R drives the others
    is_peer: bool = True
    dense: bool = True  # builds every dummy column in order to fit or predict
    lacks: tuple[str, ...] = ()  # operations of its suites that it has no counterpart of

    @property
    def in_r(self) -> bool:
        return self.adapter is None


TOOLS = {
    OURS: Tool("wilkinson", "ours", is_peer=False, dense=False),
    "R": Tool("stats", lacks=("plot",)),
    "fixest": Tool("fixest", dense=False),
    "lme4": Tool("lme4", dense=False),
    "formulae": Tool("formulae", "with_formulae", dense=False),
    "glum": Tool("glum", "with_glum", dense=False, lacks=("summary",)),
    "polars-ols": Tool("polars_ols", "with_polars_ols", lacks=("summary",)),
    "scikit-learn": Tool("sklearn.linear_model", "with_sklearn"),
    "Matrix": Tool("Matrix"),
    "formulaic": Tool("formulaic", "with_formulaic"),
    "patsy": Tool("patsy", "with_patsy"),
    "tabmat": Tool("tabmat", "with_tabmat"),
    "pyfixest": Tool("pyfixest.estimation", "with_pyfixest", dense=False),
    # Its deletion measures refit the model once for every row.
    "statsmodels": Tool("statsmodels.formula.api", "with_statsmodels", lacks=("deletion", "step", "plot")),
    "fill": Tool("numpy", "floors", is_peer=False),
    "read": Tool("dask.dataframe", "floors", is_peer=False),
}


def takes_part(name: str, task: Task) -> bool:
    if name == "fixest" and task.operation == "predict":
        # It stands in for the usual peers of `predict` where their dense matrix is too large.
        return task.case.absorbing is not None
    if name in ("glum", "scikit-learn") and task.case.link == "probit":
        return False
    if name in ("glum", "polars-ols") and task.operation == "lm" and not task.case.columns:
        return False
    return task.operation not in TOOLS[name].lacks


def installed(name: str) -> bool:
    tool = TOOLS[name]
    return bool(_r_version(tool.module) if tool.in_r else find_spec(_package(tool)))


def tool_version(name: str) -> str | None:
    tool = TOOLS[name]
    try:
        return _r_version(tool.module) if tool.in_r else version(_package(tool).replace("sklearn", "scikit-learn"))
    except PackageNotFoundError:
        return None


def _package(tool: Tool) -> str:
    return tool.module.partition(".")[0]


@cache
def _r_version(package: str) -> str | None:
    if not shutil.which("Rscript"):
        return None
    script = f'invisible(packageVersion("jsonlite")); cat(format(packageVersion("{package}")))'
    command = ["Rscript", "--vanilla", "-e", script]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout or None
