"""From a call's formula, data and options to a design and its rows; and from a model back to a changed call."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from ...errors import DataError, FormulaError, LimitError, ModelError, WilkinsonError, require_choice
from ...formula.formula import Formula, terms_of
from ...grammar.tree import Member, walk
from ...modelframe.data.tables import is_dask
from ...modelframe.design.compiling import compile_design
from ...modelframe.design.layout import Layout
from ...modelframe.design.predictors import find_variable
from ...modelframe.design.reading import arrays_of
from ...modelframe.expressions.learning import Learned
from ...modelframe.expressions.scope import Scope, checked_env
from ...modelframe.frame.options import Contrasts, Options, remembered, terms_to_fit
from ...numerics.arrays import Floats
from ..leastsquares.backends.table import find_backend
from ..leastsquares.problem import Solver
from ..model import Model, Origin
from ..rows import Chunk, DaskData, Data, Rows, RowsInMemory

MAX_RANK = 20_000
_WORKING_COPIES = 6  # Of the small matrix, at the worst moment.
_OPTIONS = ("weights", "subset", "offset", "contrasts", "na_action")


def data_of(data: Any, env: Mapping[str, Any] | None, caller: FrameType) -> Data:
    return DaskData(data, checked_env(env)) if is_dask(data) else Scope.of(data, env, caller, copies=True)


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """The arguments that every model takes."""

    formula: Formula
    data: Data
    options: Options
    backend: str | Solver
    tol: float

    def compile(self, name: str) -> tuple[Layout, Learned, Origin]:
        require_choice("na_action", self.options.na_action, ("omit", "exclude", "fail"))
        if not (isinstance(self.tol, numbers.Real) and 0 <= float(self.tol) < 1):
            raise WilkinsonError(f"tol must be a number from 0 to below 1, not {self.tol!r}")
        if self.formula.response is None:
            raise FormulaError(f"{name} needs a response on the left of ~, as in y {self.formula}")
        backend, data, options = find_backend(self.backend), self.data, self.options
        if isinstance(data, DaskData):
            from .partitioned import compile_partitions

            layout, learned, rows = compile_partitions(self.formula, data, options)
            return layout, learned, Origin(options, backend, rows)
        terms = terms_to_fit(self.formula, data)
        design, frame = compile_design(terms, options, data)
        layout, learned = design._layout, design._learned
        data.release_caller()
        pads, copied = options.na_action == "exclude", (*terms.variables, *options.expressions)
        chunk = Chunk(frame, arrays_of(layout, frame), pads, copied=copied)
        return layout, learned, Origin(options.holding(frame.options), backend, RowsInMemory(chunk))

    @classmethod
    def changed(cls, model: Model, tol: float, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> Call:
        """The model's own call, but for the formula and the `changes`."""
        origin, layout = model.origin("refitting"), model.layout
        if layout.response_column is not None and layout.response and model.formula.response == layout.response.label:
            raise ModelError("one column of a matrix response cannot be refitted on its own; fit that column instead")
        for name in changes:
            require_choice("an option of update", name, (*_OPTIONS, "data", "backend", "tol", "env"))
        data = origin.rows.data(caller, env := checked_env(changes.get("env")))
        nodes = (node for variable in layout.expanded.variables for node in walk(variable.node))
        if "data" in changes or any(isinstance(node, Member) and node.table in env for node in nodes):
            for name in ("weights", "subset", "offset"):
                if remembered(getattr(origin.options, name)) is True and name not in changes:
                    raise WilkinsonError(f"{name} was an array for the old data; pass {name}= for the new data too")
        if "data" in changes:
            data = data_of(changes["data"], data.env, caller)
        old = replace(origin.options, contrasts=_still_wanted(origin.options.contrasts, formula))
        options = Options.given(**{name: changes.get(name, getattr(old, name)) for name in _OPTIONS})
        return cls(formula, data, options, changes.get("backend", origin.backend), changes.get("tol", tol))


def _still_wanted(contrasts: Contrasts, formula: Formula) -> Contrasts:
    if not isinstance(contrasts, Mapping):
        return contrasts
    variables = terms_of(formula).predictors
    return {label: contrast for label, contrast in contrasts.items() if find_variable(label, variables)}


def require_feasible(name: str, layout: Layout, rows: Rows) -> None:
    rank, advice = (
        min(rows.most_rows, layout.width),
        "absorb a large factor, as in y ~ x | g; or model_matrix(sparse=True) can build the design for another solver",
    )
    if rank > MAX_RANK:
        raise LimitError(f"{name} estimates at most {MAX_RANK:,} coefficients, and {layout.widest_term()}; {advice}")
    layout.require_memory(_WORKING_COPIES * rank * layout.width, "the fit", advice)


def require_in_range(sizes: Floats, layout: Layout) -> None:
    """`sizes` are the norms of the columns of X, and perhaps of the responses and the weights."""
    for column, size in enumerate(sizes.tolist()):
        if size and not 1e-290 < size < 1e290:
            name = (*layout.columns, *layout.response_names, "the weights")[column]
            raise DataError(f"{name} is too large or too small for float64, or the backend failed on it; rescale it")
