"""Dask DataFrames: one function on each partition, merged in a tree, on whatever scheduler is active."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import pandas as pd
from dask.delayed import delayed

from ...errors import DataError, WilkinsonError
from ...formula.terms import Variable
from ...grammar.tree import Name, quoted_name, walk
from ...numerics.threads import sharing_cores
from ..data.tables import as_table

Result = TypeVar("Result")

_FAN_IN = 8
_THIS_PROCESS = object()  # A task that is sent to another process takes a copy, which is not this object.


@dataclass(frozen=True, slots=True, eq=False)
class Partitions:
    """Some columns of a Dask DataFrame. Selecting them first lets a file format skip the others."""

    frame: Any

    @classmethod
    def of(cls, data: Any, variables: Iterable[Variable]) -> Partitions:
        table = as_table(prototype(data))
        nodes = (quoted_name(node) or node for variable in variables for node in walk(variable.node))
        names = dict.fromkeys(node.text if isinstance(node, Name) else getattr(node, "column", "") for node in nodes)
        keys = [data.columns[table.keys_by_name[name]] for name in table if name in names]
        # With no columns at all, some readers would lose count of the rows.
        return cls(data[keys or list(data.columns[:1])])

    def reduce(
        self, work: Callable[..., Result], merge: Callable[[Result, Result], Result], *beside: Partitions
    ) -> Result:
        """One pass. `work` takes a partition of this frame, and the same one of each frame `beside` it."""
        if any(other.frame.npartitions != self.frame.npartitions for other in beside):
            raise DataError("the Dask DataFrames are partitioned differently, so their rows cannot be paired")
        # Wrapped once, so that the graph holds one copy of what the functions carry.
        on_partition = delayed(partial(_task, _THIS_PROCESS, _naming_partition, work), traverse=False)
        merge_all = delayed(partial(_task, _THIS_PROCESS, _merged, merge), traverse=False)
        # Full optimization may fuse small files, and then partitions would not be those that the user knows.
        partitions = zip(
            *(one.frame.simplify().to_delayed(optimize_graph=False) for one in (self, *beside)), strict=True
        )
        results = [delayed(_call)(on_partition, number, *parts) for number, parts in enumerate(partitions)]
        while len(results) > 1:
            results = [delayed(_call)(merge_all, *results[at : at + _FAN_IN]) for at in range(0, len(results), _FAN_IN)]
        # Held by the caller, because after an error or an interrupt Dask does not wait for the tasks that are running.
        with sharing_cores():
            result: Result = results[0].compute()
        return result

    def map(self, work: Callable[[pd.DataFrame], Any]) -> Any:
        """A lazy Series or DataFrame. `work` is tried on no rows first, for its columns and for early errors."""

        def on_partition(part: pd.DataFrame, partition_info: dict[str, int] | None = None) -> Any:
            with sharing_cores():
                return _naming_partition(work, (partition_info or {}).get("number"), part)

        return self.frame.map_partitions(on_partition, meta=work(prototype(self.frame)))


def prototype(data: Any) -> pd.DataFrame:
    """The columns and their types, with no rows."""
    if not isinstance(meta := getattr(data, "_meta", None), pd.DataFrame):
        raise DataError(f"of Dask's collections only a DataFrame can be data, not a {type(data).__name__}")
    return meta


def _call(function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments)


def _task(origin: object, function: Callable[..., Result], *arguments: Any) -> Result:
    with sharing_cores(as_guest=origin is _THIS_PROCESS):
        return function(*arguments)


def _merged(merge: Callable[[Result, Result], Result], *results: Result) -> Result:
    return reduce(merge, results)


def _naming_partition(work: Callable[..., Result], number: int | None, *parts: pd.DataFrame) -> Result:
    try:
        return work(*parts)
    except WilkinsonError as error:
        raise error.reworded(f"in partition {number}: {error}") from error.__cause__
