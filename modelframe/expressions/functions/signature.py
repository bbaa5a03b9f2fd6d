"""How a built-in function takes its arguments: R's matching rules, and a role for each parameter.

A parameter's annotation is its role, so that a function's body sees only checked Python values.
"""

import enum
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Annotated, Any, get_args

import numpy as np

from ....errors import DataError, FormulaError, listing
from ....grammar.tree import Argument, Call, Name
from ....numerics.arrays import Floats
from ...data.values import Factor, Logical, Numeric, Value, as_logical, as_numeric, as_strings, as_vector
from ..learning import Learn
from .units import shared_unit, with_unit


class Mode(enum.Enum):
    ROWS = enum.auto()
    LABELS = enum.auto()
    """Rows whose type is free, since only their labels are read."""
    SETTING = enum.auto()
    """A constant, such as a degree or a set of knots."""
    CONTRAST = enum.auto()
    """A setting that may also be the bare name of a contrast."""


@dataclass(frozen=True, slots=True)
class Role:
    convert: Callable[[Value], Any]
    mode: Mode = Mode.SETTING


def _finite(value: Value) -> Floats:
    numbers = _numbers(value)
    if not np.isfinite(numbers).all():
        raise DataError("it must be finite")
    return numbers


def _numbers(value: Value) -> Floats:
    if isinstance(value, Factor):
        raise DataError("it must be a number, not text")
    return as_vector(value).reshape(-1)


def _one_finite(value: Value) -> float:
    if len(numbers := _finite(value)) != 1:
        raise DataError("it must be one number")
    return float(numbers[0])


def as_whole(value: Value) -> int:
    numbers = _numbers(value).tolist()
    if len(numbers) != 1 or not numbers[0].is_integer():
        raise DataError("it must be one whole number")
    return int(numbers[0])


def _flag(value: Value) -> bool:
    if isinstance(value, Factor) or value.shape or value.missing:
        raise DataError("it must be TRUE or FALSE")
    return bool(as_logical(value).codes)


def as_string(value: Value) -> str:
    if len(strings := as_strings(value)) != 1:
        raise DataError("it must be one string")
    return strings[0]


AnyRows = Annotated[Value, Role(lambda value: value, Mode.ROWS)]
NumberRows = Annotated[Numeric, Role(as_numeric, Mode.ROWS)]
VectorRows = Annotated[Floats, Role(as_vector, Mode.ROWS)]
TruthRows = Annotated[Logical, Role(as_logical, Mode.ROWS)]
LabelRows = Annotated[Value, Role(lambda value: value, Mode.LABELS)]
Setting = Annotated[Value, Role(lambda value: value)]
ContrastSetting = Annotated[Value, Role(lambda value: value, Mode.CONTRAST)]
Whole = Annotated[int, Role(as_whole)]
Flag = Annotated[bool, Role(_flag)]
Numbers = Annotated[Floats, Role(_numbers)]
FiniteNumber = Annotated[float, Role(_one_finite)]
FiniteNumbers = Annotated[Floats, Role(_finite)]
String = Annotated[str, Role(as_string)]
Strings = Annotated[list[str], Role(as_strings)]


@dataclass(frozen=True, slots=True)
class Slot:
    """Where an argument goes."""

    name: str
    role: Role
    is_rest: bool
    is_required: bool
    by_position: bool
    """Not where R has another argument in that place, as it has mean's trim."""


@dataclass(frozen=True, eq=False)
class Builtin:
    body: Callable[..., Value]
    is_statistic: bool = False
    """The result is a constant, so new data need not have the arguments."""
    keeps_rows: bool = False
    """The result is numbers that are missing just where an argument is, whatever is learned."""
    keeps_unit: bool = False
    """Of dates, the result is a date; and so for times and durations."""

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.body).parameters)

    @cached_property
    def learns(self) -> bool:
        return "learn" in self._parameters

    @cached_property
    def takes_names(self) -> bool:
        """Whether the body is told what its arguments are called, as cbind is."""
        return "names" in self._parameters

    @cached_property
    def slots(self) -> dict[str, Slot]:
        slots: dict[str, Slot] = {}
        for name, parameter in self._parameters.items():
            if role := _role(parameter.annotation):
                is_rest = parameter.kind is parameter.VAR_POSITIONAL
                is_required = not slots if is_rest else parameter.default is parameter.empty
                slots[name] = Slot(name, role, is_rest, is_required, parameter.kind is not parameter.KEYWORD_ONLY)
        return slots

    def run(self, learn: Learn, given: Sequence[tuple[Slot, tuple[Value, bool]]], call: Call) -> Value:
        """`given` pairs each slot with its value, and with whether that has rows."""
        rest = [_converted(slot, *found) for slot, found in given if slot.is_rest]
        named = {slot.name: _converted(slot, *found) for slot, found in given if not slot.is_rest}
        if self.takes_names:
            named["names"] = tuple(map(_name_of, call.arguments))
        # Python wants whatever stands before *rest by position.
        leading = [named.pop(name) for name in takewhile(named.__contains__, self.slots)] if rest else []
        # Several columns may differ in unit, as in cbind; but breaks, knots and centres must suit theirs.
        unit = shared_unit(value for slot, (value, _) in given if self.keeps_unit or not slot.is_rest)
        result = self.body(*[learn] * self.learns, *leading, *rest, **named)
        return with_unit(result, unit) if self.keeps_unit else result


def _converted(slot: Slot, value: Value, per_row: bool) -> Any:
    if slot.role.mode in (Mode.ROWS, Mode.LABELS):
        return slot.role.convert(value)
    name = "each argument" if slot.is_rest else _spelled(slot.name)
    if per_row:
        raise FormulaError(f"{name} must be a constant, not a column of the data")
    try:
        return slot.role.convert(value)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None


def _spelled(parameter: str) -> str:
    """As R spells it. A trailing underscore only avoids a keyword of Python's."""
    return parameter.rstrip("_").replace("_", ".")


def _name_of(argument: Argument) -> str | None:
    return argument.name or (argument.value.text if isinstance(argument.value, Name) else None)


def _role(annotation: Any) -> Role | None:
    for part in get_args(annotation):
        if role := (part if isinstance(part, Role) else _role(part)):
            return role
    return None


@lru_cache(maxsize=1024)
def match_arguments(builtin: Builtin, names: tuple[str | None, ...]) -> tuple[Slot, ...]:
    """A slot for each argument: by name or the start of one, then by position."""
    free = dict(builtin.slots)
    rest = next((slot for slot in free.values() if slot.is_rest), None)
    named = {at: _claim(name, free, rest if builtin.takes_names else None) for at, name in enumerate(names) if name}
    slots = []
    for at in range(len(names)):
        slot = named.get(at) or next(iter(free.values()), None)
        if slot is None or not (slot.by_position or at in named):
            takes = [_spelled(one.name) + "=" * (not one.by_position) for one in builtin.slots.values()]
            raise FormulaError(f"too many arguments; it takes {listing(takes) or 'none'}")
        if not slot.is_rest:
            free.pop(slot.name, None)
        slots.append(slot)
    if absent := [slot.name for slot in free.values() if slot.is_required and slot not in slots]:
        raise FormulaError("an argument is missing" if free[absent[0]].is_rest else f"{absent[0]} is missing")
    return tuple(slots)


def _claim(name: str, free: dict[str, Slot], otherwise: Slot | None) -> Slot:
    spelled = name.replace(".", "_").lower()
    options = [option for option, slot in free.items() if not slot.is_rest]
    matches = [spelled] if spelled in options else [option for option in options if option.startswith(spelled)]
    if len(matches) == 1:
        return free.pop(matches[0])
    if otherwise:
        return otherwise
    choices = listing(list(map(_spelled, options)))
    raise FormulaError(f"it has no argument {name!r} to fill" + (f"; it takes {choices}" if choices else ""))
