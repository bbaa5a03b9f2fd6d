"""Variables on all rows, then `subset`, then missing values: R's order of evaluation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np

from ...errors import DataError
from ...formula.terms import Term, Variable
from ...grammar.tree import Name, walk
from ...numerics import routes
from ...numerics.arrays import Floats, Integers, Mask
from ...numerics.threads import STREAMED, map_threads, serial_blas
from ..data.levels import LevelCensus
from ..data.tables import as_rows
from ..data.values import Factor, Logical, Numeric, Value, as_vector, is_calendar, is_suspect, kind_of
from ..expressions.evaluate import Awaited, Evaluator, Phase
from ..expressions.learning import Learned
from ..expressions.scope import Scope
from .options import Options


@dataclass(frozen=True, slots=True, eq=False)
class ModelFrame:
    """Evaluated variables. They keep all their rows; `kept` says which are in the model."""

    scope: Scope
    values: Mapping[Variable, Value]
    options: Mapping[str, Value]
    """`weights=`, `offset=` and `subset=`, where given."""
    weights: Floats | None
    offset: Floats | None
    """The sum of the formula's offsets and the `offset=` option."""
    size: int
    kept: Integers | None
    """None for all."""
    chosen: Mask | None
    """The rows that `subset` leaves."""
    gaps: Mapping[str, Mask]
    """Where each variable that has missing values has them."""
    keeps_gaps: bool
    """Whether some kept rows may have missing values, as under na_action="pass"."""
    groups: dict[Term, Integers] = field(default_factory=dict)
    """The codes of the groupings that were learned from these very rows, which need not be looked up again."""

    @property
    def count(self) -> int:
        return self.size if self.kept is None else len(self.kept)

    @property
    def positions(self) -> Integers:
        return np.arange(self.size) if self.kept is None else self.kept


def whole_frame(
    evaluator: Evaluator, variables: Sequence[Variable], offsets: Sequence[Variable], options: Options
) -> ModelFrame:
    """For rows that have nothing to wait for."""
    frame = evaluate_frame(evaluator, variables, offsets, options)
    assert frame is not None
    return frame


def new_frame(
    learned: Learned, data: Any, variables: Iterable[Variable], offsets: Sequence[Variable], options: Options
) -> ModelFrame:
    evaluator = Evaluator(Scope.of(as_rows(data)), Phase.NEW, learned)
    return whole_frame(evaluator, list(dict.fromkeys([*variables, *offsets])), offsets, options)


def evaluate_frame(
    evaluator: Evaluator, variables: Sequence[Variable], offsets: Sequence[Variable], options: Options
) -> ModelFrame | None:
    """`offsets` are among the variables. None if a partition cannot yet tell which rows it keeps."""
    scope = evaluator.scope
    _copy_ahead(scope, variables)
    results = [evaluator.variable(variable) for variable in variables]
    beside = {
        name: evaluate_option(evaluator, getattr(options, name), name) for name in ("weights", "offset", "subset")
    }
    values = {
        variable: value
        for variable, result in zip(variables, results, strict=True)
        if (value := result.stand_in if isinstance(result, Awaited) else result)
    }
    given = {name: value for name, value in beside.items() if isinstance(value, Value)}
    if len(values) < len(variables) or any(isinstance(option, Awaited) for option in beside.values()):
        return None
    return _frame_of(scope, values, given, offsets, options.na_action)


def _copy_ahead(scope: Scope, variables: Sequence[Variable]) -> None:
    if scope.copies and (scope.table.size or 0) > routes.COPY_AHEAD_ROWS:
        # The response comes first among the variables, but last in [X y].
        nodes = (node for variable in (*variables[1:], *variables[:1]) for node in walk(variable.node))
        scope.copy_ahead(node for node in nodes if isinstance(node, Name))


def _frame_of(
    scope: Scope, values: dict[Variable, Value], options: dict[str, Value], offsets: Sequence[Variable], na_action: str
) -> ModelFrame:
    _require_plain_numbers(values)
    size, chosen = _size(scope), _chosen(options.get("subset"))
    suspects = _suspects(values, options, size, scope.complete)
    gaps = {label: missing for label, value in suspects if (missing := value.missing).any()}
    kept = _kept(scope, chosen, gaps, na_action)
    for label, value in suspects:
        if isinstance(value, Numeric) and value.stored.dtype.kind == "f":
            _refuse(scope, np.isinf(value.stored), kept, f"{label} is infinite", label)
    weights = _numbers(options["weights"], "weights") if "weights" in options else None
    if weights is not None:
        _refuse(scope, weights < 0, kept, "weights cannot be negative, but one is")
    offset, positions = _total_offset(values, options, offsets), None if kept is None else np.flatnonzero(kept)
    keeps_gaps = bool(gaps) and na_action == "pass"
    return ModelFrame(scope, values, options, weights, offset, size, positions, chosen, gaps, keeps_gaps)


def _require_plain_numbers(values: dict[Variable, Value]) -> None:
    for variable, value in values.items():
        if isinstance(value, Numeric) and value.unit and is_calendar(value.unit):
            label = variable.label
            kind, count = ("times of day", "seconds") if value.unit == "time" else ("periods", "periods")
            message = f"{label} holds {kind}; write factor({label}) for groups, or as.numeric({label}) to count {count}"
            raise DataError(variable.node.span.point(message))


def _suspects(
    values: dict[Variable, Value], options: dict[str, Value], size: int, complete: frozenset[Value]
) -> list[tuple[str, Value]]:
    """Those that may have missing or infinite entries, each with its name for messages."""
    labelled = [(variable.label, value) for variable, value in values.items() if value not in complete]
    labelled += [(f"{name}=", value) for name, value in options.items()]
    with serial_blas() if size > routes.COPY_AHEAD_ROWS and labelled else nullcontext():
        verdicts = map_threads(is_suspect, [value for _, value in labelled], STREAMED * size * len(labelled))
    return list(compress(labelled, verdicts))


def with_offsets(frame: ModelFrame, offsets: Sequence[Variable]) -> ModelFrame:
    return replace(frame, offset=_total_offset(frame.values, frame.options, offsets))


def _total_offset(
    values: Mapping[Variable, Value], options: Mapping[str, Value], offsets: Sequence[Variable]
) -> Floats | None:
    addends = [_numbers(values[offset], offset.label) for offset in offsets]
    addends += [_numbers(options["offset"], "offset")] if "offset" in options else []
    return reduce(np.add, addends) if addends else None


def evaluate_option(evaluator: Evaluator, option: Variable | Any, name: str) -> Value | Awaited | None:
    if option is None:
        return None
    return evaluator.variable(option) if isinstance(option, Variable) else evaluator.scope.paired(option, name)


def _size(scope: Scope) -> int:
    if scope.pairing.size is None:  # No column was read, as for ~ 1.
        if not (names := scope.table.columns()):
            raise DataError("the formula reads no column, so there is no telling how many rows there are")
        scope.pairing.size = len(scope.table[names[0]])
    return scope.pairing.size


def _chosen(subset: Value | None) -> Mask | None:
    if subset is not None and not isinstance(subset, Logical):
        raise DataError("subset must be TRUE or FALSE for each row, as in 'age > 30'; it takes no row numbers")
    return None if subset is None else subset.codes != 0  # As in R, an NA counts as a missing value.


def _kept(scope: Scope, chosen: Mask | None, gaps: Mapping[str, Mask], na_action: str) -> Mask | None:
    if na_action == "fail":
        for label, missing in gaps.items():
            _refuse(scope, missing, chosen, f"na_action is 'fail', and {label} is missing", label)
    if na_action == "pass":
        gaps = {label: missing for label, missing in gaps.items() if label == "subset="}
    if not gaps:
        return chosen
    complete: Mask = ~reduce(np.logical_or, gaps.values())
    return complete if chosen is None else complete & chosen


def _refuse(scope: Scope, bad: Mask, among: Mask | None, message: str, column: str | None = None) -> None:
    rows = bad.any(axis=1) if bad.ndim == 2 else bad
    if (rows := rows if among is None else rows & among).any():
        row = int(rows.argmax())
        raise DataError(f"{message} in {scope.pairing.row(row)}", column=column, row=scope.pairing.label(row))


def _numbers(value: Value, name: str) -> Floats:
    if isinstance(value, Factor) or len(value.shape) != 1:
        raise DataError(f"{name} must be one number for each row, but its type is {kind_of(value)}")
    return as_vector(value)


@dataclass(frozen=True, slots=True)
class Survey:
    """What coding needs to know of the kept rows. Partitions' surveys merge."""

    rows: int
    chosen: int
    kept: int
    missing: Mapping[str, int]
    levels: Mapping[Variable, LevelCensus]

    @classmethod
    def of(cls, frame: ModelFrame, coded: Iterable[Variable] = ()) -> Survey:
        """With the levels of those `coded` variables that are factors."""
        chosen = frame.size if frame.chosen is None else int(np.count_nonzero(frame.chosen))
        missing = {label: int(np.count_nonzero(gaps)) for label, gaps in frame.gaps.items()}
        levels = {
            variable: LevelCensus.of(value, frame.kept)
            for variable in coded
            if isinstance(value := frame.values[variable], Factor)
        }
        return cls(frame.size, chosen, frame.count, missing, levels)

    def merge(self, other: Survey) -> Survey:
        levels = {variable: census.merge(other.levels[variable]) for variable, census in self.levels.items()}
        counts = self.rows + other.rows, self.chosen + other.chosen, self.kept + other.kept
        return Survey(*counts, Counter(self.missing) + Counter(other.missing), levels)

    def require_rows(self) -> None:
        if self.kept:
            return
        if not self.chosen:
            raise DataError("no rows are left: subset chooses none" if self.rows else "the data have no rows")
        causes = [
            f"{label} is missing in {'all' if count == self.rows else count} of the {self.rows:,} rows"
            for label, count in Counter(self.missing).most_common(5)
        ]
        raise DataError(f"no rows are left: {'; '.join(causes)}")
