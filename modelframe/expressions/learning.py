"""Learning from the data. A digest of some rows merges with others and finishes as a state of plain values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from ...errors import WilkinsonError, listing
from ...formula.terms import Variable
from ...grammar.deparse import deparse
from ...grammar.parser import parse_expression
from ...grammar.tree import Call, Member, Name, Node, children, quoted_name
from ..data.values import Value

State = TypeVar("State")
_State_co = TypeVar("_State_co", covariant=True)


class Digest(Protocol[_State_co]):
    def merge(self, other: Self) -> Self: ...

    def finish(self) -> _State_co: ...


class Learn(Protocol):
    """Given to a function that learns. It hides whether rows are being learned from, or are new."""

    @property
    def is_partitioned(self) -> bool:
        """Whether digests will be sent away to be merged, and so must be small."""

    def __call__(self, digest_rows: Callable[[], Digest[State]]) -> State:
        """The state that all the training rows give. `digest_rows` is called only if it is not yet known."""


class Column(NamedTuple):
    """A column that the formula reads, and the kind that new data must bring."""

    name: str
    kind: str


@dataclass(frozen=True, slots=True, eq=False)
class Learned:
    """All that evaluation took from the data. Each key is the exact text of a node."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    constants: Mapping[str, Value] = field(default_factory=dict)
    """Values from `env`, and statistics such as mean(x)."""
    states: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    functions: Mapping[str, Any] = field(default_factory=dict)
    """The user's own."""
    row_dependent: frozenset[str] = frozenset()
    """Calls of the user's functions that look at other rows without saying what they learn."""

    def nodes(self, variables: Iterable[Variable]) -> Iterator[Node]:
        """The nodes that new data must evaluate: none below a statistic, which was learned."""
        pending = [variable.node for variable in variables][::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, Call) and (name := quoted_name(node)):
                node = name
            if not (isinstance(node, Call) and deparse(node, exact=True) in self.constants):
                yield node
                pending.extend(reversed(children(node)))

    def column_keys(self, variables: Iterable[Variable]) -> list[str]:
        """The keys in `columns` of what these variables read from new data."""
        keys = (deparse(node) for node in self.nodes(variables) if isinstance(node, Name | Member))
        return [key for key in dict.fromkeys(keys) if key in self.columns]

    def required_columns(self, variables: Iterable[Variable]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns[key].name for key in self.column_keys(variables)))

    def state_of(self, call: Variable) -> Mapping[str, Any]:
        """A copy. Levels are under "levels", and a state that is no mapping is under "state"."""
        states = {Variable.of(parse_expression(text)): states for text, states in self.states.items()}
        if call not in states:
            raise WilkinsonError(f"{call.label} learned nothing here; these did: {listing(self.states) or 'none'}")
        is_own = isinstance(call.node, Call) and call.node.function in self.functions
        found: dict[str, list[Any]] = {}
        for state in deepcopy(states[call]):  # A call on several columns has a state for each.
            for name, value in (state if isinstance(state, dict) else {"state" if is_own else "levels": state}).items():
                found.setdefault(name, []).append(value)
        return MappingProxyType({name: values[0] if len(values) == 1 else values for name, values in found.items()})
