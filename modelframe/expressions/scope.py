"""Names -> values. A formula can read columns and constants here, and nothing else."""

from __future__ import annotations

import math
import numbers
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import DataError, did_you_mean, listing
from ...grammar.deparse import deparse
from ...grammar.tree import Member, Name, Node
from ..data.columns import read_column
from ..data.copies import all_owned, declares_numbers, is_same, owned
from ..data.objects import MixedColumnError
from ..data.pairing import Pairing, row_labels
from ..data.tables import DataTable, as_table, is_table, unwrapped
from ..data.values import Logical, Numeric, RowError, Value

_CONSTANTS: dict[str, Value] = {
    **dict.fromkeys(("T", "True"), Logical.of(np.array(True))),
    **dict.fromkeys(("F", "False"), Logical.of(np.array(False))),
    **dict.fromkeys(("pi", "np.pi"), Numeric(np.array(math.pi))),
}
_DATA = (
    np.ndarray,
    pd.Series,
    pd.Index,
    pd.api.extensions.ExtensionArray,
    list,
    tuple,
    range,
    numbers.Number,
    str,
    dict,
    pd.DataFrame,
)


class Found(NamedTuple):
    value: Value
    per_row: bool


def checked_env(env: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not (env is None or isinstance(env, Mapping)):
        raise DataError(f"env must be a mapping from names to values, but its type is {type(env).__name__}")
    return {} if env is None else env


def layered(new: Mapping[str, Any], old: Mapping[str, Any]) -> Mapping[str, Any]:
    """A view of both, so that what the user puts into the old one later shows."""
    maps: list[Any] = [dict(new), *(old.maps if isinstance(old, ChainMap) else [old])]
    return ChainMap(*maps) if new else old


def _caller_data(frame: FrameType) -> dict[str, Any]:
    """The caller's variables that are data. Functions, modules and other objects stay out of reach."""
    return {
        name: value
        for name, value in {**frame.f_globals, **frame.f_locals}.items()
        if isinstance(value, _DATA) or type(value).__module__.startswith(("polars", "pyarrow"))
        if not name.startswith("__") and not callable(value)
    }


@dataclass(slots=True)
class Scope:
    table: DataTable
    env: Mapping[str, Any]
    pairing: Pairing
    copies: bool = False
    """Whether to keep copies, so that the user's later edits change nothing."""
    caller: dict[str, Any] | None = None
    """Only where data were omitted."""
    held: dict[Name | Member, Found] = field(default_factory=dict)
    """Whatever was read, so that it is read once."""
    settings: dict[Name | Member, Found] = field(default_factory=dict)
    complete: frozenset[Value] = frozenset()
    """Copies that are known to have no missing or infinite entry."""

    refusals: dict[Name | Member, MixedColumnError] = field(default_factory=dict)
    """For columns that are held only as labels, why they are nothing else."""
    unchecked: tuple[Name | Member, ...] = ()
    """Columns that an earlier fit copied. No other can be paired with them until they are seen to be unchanged."""

    @classmethod
    def of(
        cls, data: Any, env: Mapping[str, Any] | None = None, caller: FrameType | None = None, copies: bool = False
    ) -> Scope:
        if data is None and caller:
            return cls(as_table({}), checked_env(env), Pairing(None, None), copies, _caller_data(caller))
        table = as_table(data)
        return cls(table, checked_env(env), Pairing(table.size, table.index), copies)

    def again(
        self, fitted: Collection[Node], caller: FrameType | None = None, env: Mapping[str, Any] | None = None
    ) -> Scope:
        """The same rows for another formula.

        The `fitted` names stay as they were read, unless `env` gives them anew. Others are read as they are now.
        """
        table, env = as_table(self.table.source), env or {}
        variables = self.caller if caller is None or self.caller is None else _caller_data(caller)
        kept = [node for node in fitted if isinstance(node, Name | Member) and not _is_given(node, env, table)]
        held, settings = ({node: known[node] for node in kept if node in known} for known in (self.held, self.settings))
        refusals = {node: error for node, error in self.refusals.items() if node in held}
        columns = tuple(node for node, found in held.items() if found.per_row)
        is_replaced = not columns and any(found.per_row and node in fitted for node, found in self.held.items())
        pairing = Pairing(table.size, table.index) if is_replaced else replace(self.pairing)
        scope = Scope(table, layered(env, self.env), pairing, True, variables, complete=self.complete)
        return replace(scope, held=held, settings=settings, refusals=refusals, unchecked=columns)

    def _require_unchanged(self) -> None:
        """Rows that were sorted or edited since the fit must not be paired with those that it copied."""
        fitted, self.unchecked = self.unchecked, ()
        if not fitted:
            return
        old, new = self.pairing.index, self.table.index
        if old is not None and new is not None and not new.equals(old) and len(new) == len(old) and new.isin(old).all():
            raise changed_since_fit("the order of the rows")
        if self.table.size not in (None, self.pairing.size):
            raise changed_since_fit("the number of rows")
        now = Scope(self.table, self.env, replace(self.pairing), caller=self.caller)
        for node in fitted:
            try:
                is_unchanged = is_same(self.held[node].value, now.find(node, False, as_labels=True).value)
            except DataError:  # The variables of another function are out of sight, and that is no sign of a change.
                is_unchanged = self.caller is not None and not now.has_constant(_root(node))
            if not is_unchanged:
                raise changed_since_fit(deparse(node))

    def release_caller(self) -> None:
        """A fit must not keep the caller's other variables alive, or pickle them."""
        if self.caller:
            self.caller = {}

    def copy_ahead(self, names: Iterable[Name]) -> None:
        """Copy a large table's numeric columns side by side. Text takes all the threads for itself, in its turn."""
        table = self.table
        wanted = (name for name in names if name.text in table and name.text not in table.repeated)
        columns = {name: table[name.text] for name in wanted if name not in self.held}
        if columns:
            self._require_unchanged()
        numeric = {name: column for name, column in columns.items() if declares_numbers(column)}
        copies = all_owned([read_column(column) for column in numeric.values()])
        self.held.update((name, Found(value, True)) for name, (value, _) in zip(numeric, copies, strict=True))
        self.complete |= {value for value, is_suspect in copies if not is_suspect}

    def find(self, node: Name | Member, as_setting: bool, as_labels: bool) -> Found:
        """A vector outside a table is a column if it has the rows' length and is not a setting."""
        name = node.text if isinstance(node, Name) else node.column
        in_table = self.table.size is not None and isinstance(node, Name) and name in self.table
        as_setting &= not in_table
        if node in self.refusals and not as_labels:
            raise self.refusals[node]
        if found := (self.settings if as_setting else self.held).get(node):
            return found
        column = self._member(node) if isinstance(node, Member) else self._named(name)
        if as_setting:
            return self.settings.setdefault(node, Found(_setting(column), False))
        if self.unchecked and not np.isscalar(column):
            self._require_unchanged()
        try:
            value = self._read(column if in_table else self.pairing.align(unwrapped(column), repr(name)))
        except MixedColumnError as error:
            if not as_labels:
                raise
            value, self.refusals[node] = owned(error.labels), error.with_traceback(None)
        if value.shape and self.pairing.size is None:
            self.pairing.size = value.shape[0]
        found = self.held[node] = Found(value, value.shape[:1] == (self.pairing.size,))
        return found

    def column(self, node: Name | Member, as_labels: bool) -> Value:
        """A column that was one in training. Neither a constant nor `env` can stand in for it."""
        if isinstance(node, Name) and node.text not in self.table:
            raise _unknown(node.text, list(self.table))
        value = self.find(node, False, as_labels).value
        if not value.shape:
            raise DataError("it must be a column; put a single value in a list")
        self.pairing.require(value.shape[0], "it")
        return value

    def require_known(self, name: Name) -> None:
        if name.text not in self.table and name not in self.held:
            try:
                self._named(name.text)
            except DataError as error:
                raise error.reworded(name.span.point(str(error))) from None

    def has_constant(self, name: str) -> bool:
        return any(
            name in place for place in (self.env, self.caller or (), self.table if self.table.size is None else ())
        )

    def paired(self, column: Any, option: str) -> Value:
        """An array that was given beside the data, as `weights=` may be."""
        try:
            value = self._read(self.pairing.align(unwrapped(column), option))
        except RowError as error:
            raise DataError(f"{option}: {error} (entry {error.position})") from None
        if not value.shape:
            raise DataError(f"{option} must be a string in the formula language, or have one entry for each row")
        self.pairing.require(value.shape[0], option)
        return value

    def _read(self, column: Any) -> Value:
        value = read_column(column)
        return owned(value) if self.copies or not value.shape else value

    def _named(self, name: str) -> Any:
        for place in (self.table, self.env, self.caller or {}, _CONSTANTS):
            if name in place:
                return place[name]
        if self.table.index is not None and name in self.table.index.names:
            raise DataError(f"{name!r} is the data's index, and not a column; see reset_index()")
        if name == ".":
            raise DataError("'.' stands for the other columns of data=, and only as a term")
        raise _unknown(name, list(map(str, [*self.table, *self.env, *(self.caller or ())])))

    def _member(self, node: Member) -> Any:
        if node.table not in self.table and node.table not in self.env and node.column in self.table:
            raise DataError(f"there is no table {node.table!r}; with data= given, write just {node.column}")
        source = self._named(node.table)
        if not is_table(source):
            raise DataError(f"$ reads a column of a table, but {node.table!r} is a {type(source).__name__}")
        if node.column not in (table := as_table(source)):
            raise _unknown(node.column, list(table))
        column = table[node.column]
        return column if table.index is None else pd.Series(column, table.index, copy=False)


def _root(node: Name | Member) -> str:
    return node.text if isinstance(node, Name) else node.table


def _is_given(node: Name | Member, env: Mapping[str, Any], table: DataTable) -> bool:
    return _root(node) in env and _root(node) not in table


def changed_since_fit(what: str) -> DataError:
    return DataError(
        f"{what} has changed since the model was fitted, so no further column can be paired with its rows; "
        "fit it again, as with update(fit, data=...)"
    )


def _setting(given: Any) -> Value:
    value = owned(read_column(given))
    return replace(value, labels=row_labels(given)) if isinstance(value, Numeric) else value


def _unknown(name: str, known: list[str]) -> DataError:
    hint = did_you_mean(name, known) or (f"; there are {listing(known)}" if known else "")
    return DataError(f"no column {name!r}{hint}", column=name)
