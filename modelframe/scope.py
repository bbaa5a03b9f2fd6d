"""Names -> values. A formula can read columns and constants here, and nothing else."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError, did_you_mean, listing
from ..grammar.tree import Member, Name
from .data.columns import read_column
from .data.copies import all_owned, declares_numbers, owned
from .data.objects import MixedColumnError
from .data.pairing import Pairing, row_labels
from .data.tables import DataTable, as_table, detached, is_table
from .values import Logical, Numeric, RowError, Value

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


def checked_env(env: Mapping[str, Any] | None) -> dict[str, Any]:
    if not (env is None or isinstance(env, Mapping)):
        raise DataError(f"env must be a mapping from names to values, but its type is {type(env).__name__}")
    return dict(env or {})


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

    @classmethod
    def of(
        cls, data: Any, env: Mapping[str, Any] | None = None, caller: FrameType | None = None, copies: bool = False
    ) -> Scope:
        env = detached(checked_env(env)) if copies and env else checked_env(env)
        if data is None and caller:
            return cls(as_table({}), env, Pairing(None, None), copies, _caller_data(caller))
        table = as_table(data, detach=copies)
        return cls(table, env, Pairing(table.size, table.index), copies)

    def again(self, caller: FrameType | None = None, env: Mapping[str, Any] | None = None) -> Scope:
        """The same rows for another formula. What was read stays as it was read, unless `env` gives it anew."""
        env = detached(env) if env else {}
        variables = _caller_data(caller) if caller and self.caller is not None else None
        held, settings = (
            {node: found for node, found in known.items() if isinstance(node, Member) or node.text not in env}
            for known in (self.held, self.settings)
        )
        env, pairing = {**self.env, **env}, replace(self.pairing)
        return Scope(self.table, env, pairing, True, variables, held, settings, self.complete)

    def release_caller(self) -> None:
        """A fit must not keep the caller's other variables alive, or pickle them."""
        if self.caller:
            self.caller = {}

    def copy_ahead(self, names: Iterable[Name]) -> None:
        """Copy a large table's numeric columns side by side. Text takes all the threads for itself, in its turn."""
        table = self.table
        wanted = (name for name in names if name.text in table and name.text not in table.repeated)
        columns = {name: table[name.text] for name in wanted if name not in self.held}
        numeric = {name: column for name, column in columns.items() if declares_numbers(column)}
        copies = all_owned([read_column(column) for column in numeric.values()])
        self.held.update((name, Found(value, True)) for name, (value, _) in zip(numeric, copies, strict=True))
        self.complete |= {value for value, is_suspect in copies if not is_suspect}

    def find(self, node: Name | Member, as_setting: bool, as_labels: bool) -> Found:
        """A vector outside a table is a column if it has the rows' length and is not a setting."""
        name = node.text if isinstance(node, Name) else node.column
        in_table = self.table.size is not None and isinstance(node, Name) and name in self.table
        as_setting &= not in_table
        if found := (self.settings if as_setting else self.held).get(node):
            return found
        column = self._member(node) if isinstance(node, Member) else self._named(name)
        if as_setting:
            return self.settings.setdefault(node, Found(_setting(column), False))
        try:
            value = self._read(column if in_table else self.pairing.align(column, repr(name)))
        except MixedColumnError as error:
            if as_labels:
                return Found(error.labels, True)
            raise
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
                raise DataError(name.span.point(str(error))) from None

    def has_constant(self, name: str) -> bool:
        return any(
            name in place for place in (self.env, self.caller or (), self.table if self.table.size is None else ())
        )

    def paired(self, column: Any, option: str) -> Value:
        """An array that was given beside the data, as `weights=` may be."""
        try:
            value = self._read(self.pairing.align(column, option))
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


def _setting(given: Any) -> Value:
    value = owned(read_column(given))
    return replace(value, labels=row_labels(given)) if isinstance(value, Numeric) else value


def _unknown(name: str, known: list[str]) -> DataError:
    hint = did_you_mean(name, known) or (f"; there are {listing(known)}" if known else "")
    return DataError(f"no column {name!r}{hint}")
