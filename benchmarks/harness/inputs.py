"""The kinds of table that users bring, each made from the same pandas frame."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandas as pd

DEFAULT_INPUT = "categorical"
PARTITION_ROWS = 1_000_000


@dataclass(frozen=True, slots=True)
class InputKind:
    convert: Callable[[pd.DataFrame], Any]
    package: str = "pandas"


def _recast(frame: pd.DataFrame, factors: Any, numerics: Any = float) -> pd.DataFrame:
    return frame.astype({name: factors if dtype == "category" else numerics for name, dtype in frame.dtypes.items()})


def _mapping(frame: pd.DataFrame) -> dict:
    return {name: column.to_numpy() for name, column in frame.items()}


def _polars_enums(frame: pd.DataFrame) -> Any:
    polars = import_module("polars")
    enums = {name: polars.Enum(list(column.cat.categories)) for name, column in frame.select_dtypes("category").items()}
    return polars.from_pandas(frame).cast(enums)


def _dask(frame: pd.DataFrame) -> Any:
    return import_module("dask.dataframe").from_pandas(frame, chunksize=PARTITION_ROWS // 2)


INPUTS = {
    DEFAULT_INPUT: InputKind(lambda frame: frame),
    "text": InputKind(lambda frame: _recast(frame, "str")),
    "object": InputKind(lambda frame: _recast(frame, object)),
    "nullable": InputKind(lambda frame: _recast(frame, "string", "Float64")),
    "mapping": InputKind(_mapping),
    "polars": InputKind(lambda frame: import_module("polars").from_pandas(frame), "polars"),
    "polars-enum": InputKind(_polars_enums, "polars"),
    "polars-text": InputKind(lambda frame: import_module("polars").from_pandas(_recast(frame, "str")), "polars"),
    "arrow": InputKind(lambda frame: import_module("pyarrow").table(frame), "pyarrow"),
    "dask": InputKind(_dask, "dask"),
}
