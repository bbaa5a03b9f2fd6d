"""The one place where a column of any type becomes numeric, logical or a factor."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ...errors import DataError
from ...numerics.arrays import AnyArray, Mask, code_type
from .clocks import zone_name
from .labels import agreed_order
from .objects import cell_label, from_objects
from .text import factorize_arrow, factorize_fixed, listed
from .times import from_periods, from_times
from .values import (
    Factor,
    Logical,
    Numeric,
    Value,
    as_labels,
    as_numeric,
    matrix_of,
    picked,
    recode,
    text_of,
)

_PLAIN_ARROW = ("int", "uint", "float", "halffloat", "double", "bool", "string[", "large_string")


def read_column(column: Any) -> Value:
    """The value may share the column's memory."""
    if type(column) is np.ndarray:
        return _from_numpy(column)
    if isinstance(column, (pd.Series, pd.Index)):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    match column:
        case pd.Categorical():
            return _from_categorical(column)
        case Numeric() | Logical() | Factor():
            return column
        case np.ma.MaskedArray():
            return _from_masked(column)
        case np.ndarray():
            return _from_numpy(np.asarray(column))
        case ExtensionArray():
            return _from_extension(column)
        case pd.DataFrame():
            return _from_frame(column)
        case str():
            return text_of(column)
        case list() | tuple() | range():
            return _from_numpy(np.array(column, dtype=object))
    match type(column).__module__.partition(".")[0]:
        case "polars":
            return _from_polars(column)
        case "pyarrow":
            return _from_extension(pd.arrays.ArrowExtensionArray(column))
    return _from_numpy(np.asarray(column))


def _from_numpy(array: AnyArray, gaps: Mask | None = None) -> Value:
    kind = array.dtype.kind
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    if array.ndim > 2 or (array.ndim == 2 and not array.shape[1]):
        raise DataError(f"an array of shape {array.shape} is neither a column nor a matrix")
    if array.ndim == 2:
        if kind in "iuf":
            return matrix_of(array)
        return _from_numpy(array[:, 0]) if array.shape[1] == 1 else _bound([_from_numpy(part) for part in array.T])
    if kind == "f":
        return Numeric(array if gaps is None else np.where(gaps, np.nan, array))
    if kind in "iu":
        return Numeric(array, gaps)
    if kind == "b":
        return Logical.of(array, gaps)
    if kind in "mM":
        return from_times(array)
    if kind == "U" and array.ndim:
        return Factor.from_labels(*factorize_fixed(array), "text", is_text=True)
    if kind not in "OUST":
        raise DataError(f"values of type {array.dtype} cannot be used in a model")
    value = from_objects(array.astype(object, copy=False).reshape(-1))
    return value if array.ndim else picked(value, 0)


def _from_masked(array: np.ma.MaskedArray[Any, Any]) -> Value:
    data, gaps = np.asarray(array), np.ma.getmaskarray(array)
    if data.dtype.kind in "iufb":
        return _from_numpy(data, gaps.copy()) if data.ndim == 1 else _from_numpy(np.where(gaps, np.nan, data))
    blank = np.array("NaT", data.dtype) if data.dtype.kind in "mM" else np.array(None)
    return _from_numpy(np.where(gaps, blank, data))


def _from_categorical(column: pd.Categorical[Any]) -> Factor:
    labels = listed(column.categories)
    if set(map(type, labels)) <= {str}:
        return Factor(column.codes, tuple(labels), ordered=bool(column.ordered))
    is_float = column.categories.dtype.kind == "f"
    spelled: list[str | None] = as_labels(read_column(column.categories)) if is_float else [*map(cell_label, labels)]
    factor = Factor.from_labels(column.codes, spelled, "declared")
    return replace(factor, ordered=True) if column.ordered else factor


def _from_extension(column: Any) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return _from_numpy(np.asarray(column))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(column.tz_convert(None).to_numpy(), zone_name(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype):
        return from_periods(column)
    if isinstance(dtype, pd.ArrowDtype) and not str(dtype).startswith(_PLAIN_ARROW):
        return _from_arrow(column.__arrow_array__())
    if dtype.kind in "iufb":
        plain, gaps = dtype.numpy_dtype, np.array(column.isna())
        if gaps.any():
            return _from_numpy(column.to_numpy(plain, na_value=plain.type(0)), gaps)
        return _from_numpy(column.to_numpy(plain))
    if dtype.type in (str, pd.Interval):
        if dtype.type is str and dtype.storage != "python":
            return Factor.from_labels(*factorize_arrow(column.__arrow_array__()), "text", is_text=True)
        value = from_objects(np.asarray(column))
        return value if isinstance(value, Factor) else Factor(np.full(len(column), -1, np.int8), (), "text", True)
    return _from_numpy(np.asarray(column))


def _from_arrow(column: Any) -> Value:
    """Arrow's other types, by way of their nearest relatives."""
    import pyarrow.compute

    name = str(column.type)
    if name.startswith("string_view"):
        return read_column(column.cast("large_string"))
    if name.startswith("run_end_encoded"):
        return read_column(pyarrow.compute.call_function("run_end_decode", [column]))
    if name.startswith("dictionary"):
        return _from_dictionaries(column)
    if name.startswith("date"):
        return from_times(column.to_numpy().astype("M8[D]"))
    if name.startswith("timestamp"):
        return from_times(column.to_numpy(), zone_name(column.type.tz))
    return read_column(column.to_pandas())


def _from_dictionaries(column: Any) -> Factor:
    """Each chunk has its own. Arrow would join them in the order met, and only if they fit the type of the codes."""
    parts: list[Factor] = []
    dictionary, labels = None, []
    for chunk in column.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary = chunk.dictionary
            labels = [None if pd.isna(label) is True else cell_label(label) for label in dictionary.to_pylist()]
        codes = chunk.indices.cast("int64").fill_null(-1) if chunk.indices.null_count else chunk.indices
        parts.append(
            Factor.from_labels(codes.to_numpy().astype(code_type(len(labels)), copy=False), labels, "declared")
        )
    ordered = column.type.ordered
    if len(parts) == 1:
        return replace(parts[0], ordered=ordered)
    rankings = dict.fromkeys(part.levels for part in parts)
    levels = agreed_order(rankings) if ordered else tuple(dict.fromkeys(chain.from_iterable(rankings)))
    places = {level: at for at, level in enumerate(levels)}
    pieces = [recode(part.codes, [places[level] for level in part.levels]) for part in parts]
    joined = np.concatenate([np.empty(0, np.int8), *pieces], dtype=code_type(len(levels)))
    return Factor(joined, levels, ordered=ordered)


def _from_polars(column: Any) -> Value:
    import polars

    from .from_polars import filled, polars_factor, require_recent

    require_recent(polars.__version__)
    if isinstance(column, polars.DataFrame):
        return _bound([_from_polars(part) for part in column], tuple(column.columns))
    column = column.alias("")  # Polars would take some names for patterns.
    if factor := polars_factor(column):
        return factor
    dtype = column.dtype
    if isinstance(dtype, polars.Datetime):
        return from_times(column.to_numpy(), zone_name(dtype.time_zone))
    if dtype.is_integer() and str(dtype).endswith("128"):
        return read_column(column.to_list())
    if column.has_nulls() and dtype.is_float():  # Several times as fast as leaving the nulls to `to_numpy`.
        return _from_numpy(filled(column, np.nan).to_numpy())
    if column.has_nulls() and (dtype.is_integer() or dtype == polars.Boolean):
        return _from_numpy(filled(column, 0 if dtype.is_integer() else False).to_numpy(), column.is_null().to_numpy())
    return _from_numpy(column.to_numpy())


def _from_frame(frame: pd.DataFrame) -> Value:
    names = None if isinstance(frame.columns, pd.RangeIndex) else tuple(map(str, frame.columns))
    return _bound([read_column(column) for _, column in frame.items()], names)


def _bound(parts: list[Value], names: tuple[str, ...] | None = None) -> Numeric:
    if not parts or any(isinstance(part, Factor) or len(part.shape) != 1 for part in parts):
        raise DataError("a table or matrix that is used as one variable must hold only numbers; see d$x")
    return matrix_of(np.array([as_numeric(part).floats for part in parts]).T, names)
