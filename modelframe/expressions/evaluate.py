"""Expression tree -> value, with R's meaning and without eval.

Fitting, learning from a partition and predicting all run this code; they differ in `Phase`.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...errors import DataError, FormulaError, WilkinsonError, did_you_mean, listing
from ...formula.terms import Variable
from ...grammar.deparse import deparse
from ...grammar.spelling import spell_name
from ...grammar.tree import Call, Chain, Group, Keyword, Member, Name, Node, Number, String, Unary, descend, quoted_name
from ..data.kinds import conformed
from ..data.values import Logical, Numeric, RowError, Value, kind_of, text_of
from .functions.custom import CustomCall, Operand, is_function
from .functions.operators import OPERATORS, prefix
from .functions.signature import Builtin, Mode, Slot, match_arguments
from .functions.table import ELSEWHERE, FUNCTIONS, PACKAGES
from .learning import Column, Digest, Learned, State
from .scope import Found, Scope

_KEYWORDS: dict[str, Value] = {
    "TRUE": Logical.of(np.array(True)),
    "FALSE": Logical.of(np.array(False)),
    "NA": Logical(np.array(-1, np.int8)),
    "NaN": Numeric(np.array(np.nan)),
    "Inf": Numeric(np.array(np.inf)),
}
_NOTHING = Learned()
_SETTINGS = (Mode.SETTING, Mode.CONTRAST)


class Phase(enum.Enum):
    WHOLE = enum.auto()
    """All the training rows are here, so whatever is not known is learned at once."""
    PARTITION = enum.auto()
    """One partition: what is not known is digested, and whatever needs it has to wait."""
    NEW = enum.auto()
    """Nothing is learned."""


@dataclass(frozen=True, slots=True)
class Awaited:
    """A value that needs a state which the partitions have not yet been merged for."""

    stand_in: Value | None = None
    """Missing in the rows where the value will be, if that can be known already."""


class _NotLearnedYetError(Exception):
    pass


_Result: TypeAlias = Found | Awaited
_Task: TypeAlias = tuple[Node, Mode]
_Visit: TypeAlias = Generator[_Task, _Result, _Result]


class Evaluator:
    def __init__(self, scope: Scope, phase: Phase, known: Learned = _NOTHING) -> None:
        self.scope, self.phase = scope, phase
        self.columns, self.constants, self.states = dict(known.columns), dict(known.constants), dict(known.states)
        self.functions, self.row_dependent = dict(known.functions), set(known.row_dependent)
        self.digests: dict[str, Digest[Any]] = {}

    def learned(self) -> Learned:
        return Learned(self.columns, self.constants, self.states, self.functions, frozenset(self.row_dependent))

    def variable(self, variable: Variable) -> Value | Awaited:
        """The variable's value in every row."""
        node = variable.node
        result = self._read(node, Mode.ROWS) if isinstance(node, Name) else self._evaluate(node)
        if isinstance(result, Awaited):
            return result
        if not result.per_row:
            try:
                self._require_rows(result.value, variable.label)
            except WilkinsonError as error:
                raise self.located(error, node) from None
        return result.value

    def found(self, variable: Variable) -> Found:
        """Its value, which may be a constant. Not for partitions."""
        result = self._evaluate(variable.node)
        assert isinstance(result, Found)
        return result

    def located(self, error: WilkinsonError, node: Node) -> WilkinsonError:
        """The error with the expression, the row and a caret added."""
        label = deparse(node)
        label = label if len(label) <= 80 else label[:77] + "..."
        name, pairing = quoted_name(node) or node, self.scope.pairing
        column = name.text if isinstance(name, Name) else None
        if isinstance(error, RowError):
            where, row = (
                ("", None)
                if pairing.size is None
                else (f", {pairing.row(error.position)}", pairing.label(error.position))
            )
            return DataError(node.span.point(f"{label}{where}: {error}"), column=column, row=row, levels=error.levels)
        is_named = isinstance(node, Name) and repr(node.text) in str(error)
        return error.reworded(node.span.point(str(error) if is_named else f"{label}: {error}"), column=column)

    def _evaluate(self, node: Node) -> _Result:
        with np.errstate(all="ignore"):  # As in R, log(-1) is just missing.
            return descend(self._visit, (node, Mode.ROWS))

    def _visit(self, task: _Task) -> _Visit:
        node, mode = task
        match node:
            case Name() | Member():
                return self._read(node, mode)
            case Call() if name := quoted_name(node):
                return self._read(name, mode)
            case Group():
                return (yield node.inner, mode)
            case Number():
                return Found(Numeric(np.array(node.value)), False)
            case String():
                return Found(text_of(node.value), False)
            case Keyword() if node.word in _KEYWORDS:
                return Found(_KEYWORDS[node.word], False)
            case Keyword():
                raise FormulaError(node.span.point("NULL is not a value; it can only stand for an omitted argument"))
        mode = Mode.SETTING if mode in _SETTINGS else Mode.ROWS
        try:
            if isinstance(node, Call):
                return (yield from self._call(node, mode))
            return (yield from self._operate(node, mode))
        except _NotLearnedYetError:
            return Awaited()
        except WilkinsonError as error:
            raise self.located(error, node) from error.__cause__

    def _read(self, node: Name | Member, mode: Mode) -> Found:
        key = spell_name(node.text) if isinstance(node, Name) else deparse(node)
        if key in self.constants and (mode in _SETTINGS or key not in self.columns):
            return Found(self.constants[key], False)
        if mode is Mode.CONTRAST and isinstance(node, Name) and not self.scope.has_constant(node.text):
            return Found(text_of(node.text), False)
        try:
            if (column := self.columns.get(key)) and self.phase is not Phase.WHOLE:
                return Found(self._known_column(node, column, mode is Mode.LABELS), True)
            found = self.scope.find(node, mode in _SETTINGS, mode is Mode.LABELS)
        except WilkinsonError as error:
            raise self.located(error, node) from None
        if found.per_row:
            self.columns[key] = Column(node.text if isinstance(node, Name) else node.column, kind_of(found.value))
        else:
            self.constants[key] = found.value
        return found

    def _known_column(self, node: Name | Member, column: Column, labels_only: bool) -> Value:
        if isinstance(node, Member) and node.table not in self.scope.table:
            if sum(other.name == column.name for other in self.columns.values()) > 1:
                raise DataError(f"two columns called {column.name!r} were used; give new data as a mapping of tables")
            node = Name(node.span, column.name)
        value = self.scope.column(node, labels_only)
        return conformed(value, column.kind, labels_only)

    def _operate(self, node: Unary | Chain, mode: Mode) -> _Visit:
        if isinstance(node, Unary):
            result = yield node.operand, mode
            return (
                Awaited() if isinstance(result, Awaited) else Found(prefix(node.operator, result.value), result.per_row)
            )
        learn = _Lesson(self, node)
        result = yield node.operands[0], mode
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = yield operand, Mode.SETTING if operator == "%in%" else mode
            if isinstance(result, Awaited) or isinstance(right, Awaited):
                result = Awaited()
                continue
            if operator == "||":
                raise FormulaError("write a single | for 'or'")
            if operator == "%in%" and right.per_row:
                raise FormulaError("the right side of %in% must be a constant, such as c(1, 2)")
            learn.per_row = self._pair([result] if operator == "%in%" else [result, right])
            result = Found(OPERATORS[operator](learn, result.value, right.value), learn.per_row)
        return result

    def _call(self, node: Call, mode: Mode) -> _Visit:
        function = self._function(node)
        if not isinstance(function, Builtin):
            return (yield from self._call_custom(node, function, mode))
        if function.is_statistic and (key := deparse(node, exact=True)) in self.constants:
            return Found(self.constants[key], False)
        slots = match_arguments(function, tuple(argument.name for argument in node.arguments))
        given, is_waiting = [], False
        for argument, slot in zip(node.arguments, slots, strict=True):
            if slot.is_required or not (isinstance(argument.value, Keyword) and argument.value.word == "NULL"):
                inherits = mode is Mode.SETTING and slot.role.mode not in _SETTINGS and not function.is_statistic
                result = yield argument.value, mode if inherits else slot.role.mode
                if isinstance(result, Found):
                    given.append((slot, result))
                is_waiting |= isinstance(result, Awaited)
        return Awaited() if is_waiting else self._apply(node, function, given)

    def _apply(self, node: Call, function: Builtin, given: list[tuple[Slot, Found]]) -> _Result:
        rows = [found for slot, found in given if slot.role.mode not in _SETTINGS]
        learn = _Lesson(self, node)
        learn.per_row = self._pair(rows)
        try:
            value = function.run(learn, given, node)
        except _NotLearnedYetError:
            columns = [found.value for found in rows if found.per_row]
            return Awaited(columns[0] if function.keeps_rows and len(columns) == 1 else None)
        if function.is_statistic:
            self.constants[deparse(node, exact=True)] = value
        return Found(value, learn.per_row and not function.is_statistic)

    def _call_custom(self, node: Call, function: Any, mode: Mode) -> _Visit:
        key = deparse(node, exact=True)
        if key in self.constants:
            return Found(self.constants[key], False)
        results = []
        for argument in node.arguments:
            results.append((yield argument.value, mode))  # noqa: PERF401 - a comprehension cannot yield
        if len(found := [result for result in results if isinstance(result, Found)]) < len(results):
            return Awaited()
        learn = _Lesson(self, node)
        learn.per_row = any(result.per_row for result in found)
        operands = [Operand(argument.name, *result) for argument, result in zip(node.arguments, found, strict=True)]
        call = CustomCall.of(learn, function, operands)
        value = call.value()
        if not learn.per_row or (not value.shape and self.phase is Phase.WHOLE):
            self.constants[key] = value  # One number from all the rows is a statistic, like mean(x).
            return Found(value, False)
        self.scope.pairing.require(value.shape[0] if value.shape else 1, "the result")
        # New rows are tried too: a gap that is filled from other rows may first occur there.
        if self.scope.pairing.size and call.depends_on_other_rows(value):
            self.row_dependent.add(key)
        if key in self.row_dependent and self.phase is not Phase.WHOLE:
            raise DataError(
                "its value in one row depends on other rows, so it cannot be applied to new rows or to partitions; "
                "declare what it learns with wk.Transform"
            )
        return Found(value, True)

    def _function(self, node: Call) -> Any:
        name = node.function
        if node.package is None:
            custom = self.functions.get(name) or self.scope.env.get(name)
            if is_function(custom):
                return self.functions.setdefault(name, custom)
        elif node.package not in PACKAGES:
            raise FormulaError(f"the only packages are {listing(PACKAGES)}; pass your own function in env=")
        if name not in FUNCTIONS:
            if name in ELSEWHERE:
                raise FormulaError(f"unknown function {name!r}; {ELSEWHERE[name]}")
            hint = did_you_mean(name, FUNCTIONS) or "."
            raise FormulaError(f"unknown function {name!r}{hint} Your own functions go in env={{{name!r}: ...}}")
        return FUNCTIONS[name]

    def _pair(self, operands: Sequence[Found]) -> bool:
        """Whether the operands make rows. Nothing is recycled but a single value."""
        vectors = [found.value for found in operands if found.value.shape and not found.per_row]
        if per_row := any(found.per_row for found in operands):
            for vector in vectors:
                self._require_rows(vector, "a vector in it")
        elif len(lengths := {vector.shape[0] for vector in vectors}) > 1:
            raise DataError(f"vectors of lengths {listing(sorted(lengths))} cannot be paired")
        return per_row

    def _require_rows(self, constant: Value, name: str) -> None:
        if not constant.shape:
            raise DataError("it is a single value, not a column of the data")
        if self.phase is not Phase.WHOLE:
            raise DataError(f"{name} is not a column of the data, so it cannot be paired with these rows")
        self.scope.pairing.require(constant.shape[0], name)


class _Lesson:
    """What one node learns, in the order that it asks."""

    def __init__(self, evaluator: Evaluator, node: Node) -> None:
        self.evaluator, self.node, self.asked, self.per_row = evaluator, node, 0, True

    @property
    def is_partitioned(self) -> bool:
        return self.per_row and self.evaluator.phase is Phase.PARTITION

    def __call__(self, digest_rows: Callable[[], Digest[State]]) -> State:
        if not self.per_row:
            return digest_rows().finish()
        evaluator, key = self.evaluator, deparse(self.node, exact=True)
        states = evaluator.states.get(key, ())
        if self.asked == len(states):
            if evaluator.phase is Phase.NEW:
                raise DataError("nothing was learned for it from data of this kind")
            if evaluator.phase is Phase.PARTITION:
                evaluator.digests[key] = digest_rows()
                raise _NotLearnedYetError
            states = evaluator.states[key] = (*states, digest_rows().finish())
        self.asked += 1
        state: State = states[self.asked - 1]
        return state
