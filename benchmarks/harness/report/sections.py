"""The heading, method note and table layout of each suite's part of the performance page."""

from collections.abc import Callable
from dataclasses import dataclass

from . import tables
from .comparison import Comparison


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    note: str
    layout: Callable[[list[Comparison]], str] = tables.against_peers


SECTIONS = {
    "matrix": Section("Design matrices", "`fill` is the time to fill an empty array of the same shape."),
    "lm": Section(
        "Fits",
        "`lm` is the fit alone; `summary` is the fit and its coefficient table. "
        "fixest and pyfixest absorb the factors only where a dense matrix is too large.",
    ),
    "glm": Section(
        "Generalised linear models",
        "The peers' times include their matrices. Their tolerances are tight enough for five digits.",
    ),
    "absorbed": Section(
        "Absorbed factors",
        "A fit with its coefficient table, on a panel with ten rows for each worker. pyfixest uses its LSMR "
        "demeaner on the thin graphs, and its default on the others.",
    ),
    "random": Section("Random-effect terms", "The sparse Z. lme4 is timed in `lFormula`."),
    "parts": Section("Formulas in parts", "Three dense matrices on shared rows."),
    "tiny-glm": Section("GLMs of 100 rows", "Every call gets the formula as a string, the same one each time."),
    "analysis": Section(
        "After the table", "R uses emmeans, lmtest, car, MASS and sandwich. The first fit is not timed."
    ),
    "predict": Section("Prediction", "The model is fitted beforehand, on a few thousand rows."),
    "tiny": Section("100 rows", "Every call gets the formula as a string, the same one each time."),
    "sparse": Section("Sparse matrices", "`Matrix` is R's `sparse.model.matrix`; tabmat keeps its own format."),
    "inputs": Section(
        "Kinds of input",
        "The `mixed` model. `mapping` holds a separate Python string in every cell. `polars` has Categorical "
        "columns, whose four-byte codes must be read and narrowed first. That shows most in `predict`, the quickest "
        "call; an Enum's codes are used as they are. With Dask, `matrix` includes the fit that learns the design. "
        "Each time is the best from five rounds through the whole table.",
        tables.by_size,
    ),
    "after": Section(
        "After the fit",
        "Each run starts from a new fit, which is not timed. `influence` is leverages, standardised "
        "residuals and Cook's distances; `deletion` is studentised residuals, DFFITS, DFBETAS and "
        "covariance ratios. R's robust errors come from sandwich.",
    ),
    "functions": Section(
        "Every function", "The `small-model` case. Each run starts from a new fit, not timed.", tables.by_size
    ),
    "memory": Section(
        "Memory",
        "The rise in resident memory during one call. The yardstick is the matrix's own size; for a fit, "
        "a float64 copy of the variables and four more vectors.",
        tables.memory,
    ),
    "startup": Section("Start-up", "A new process imports the package and makes its first fit or matrix."),
    "dask": Section(
        "Parquet through Dask",
        "A fit with its summary, on local threads. The files are copies of one million-row partition, in the "
        "page cache. `read` is one pass that only reads the model's columns. The fit's passes are counted "
        "separately, on partitions that record each load.",
        tables.on_disk,
    ),
}
