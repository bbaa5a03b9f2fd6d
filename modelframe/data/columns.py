"""The one place where a column of any type becomes numeric, logical or a factor."""

from __future__ import annotations

import contextlib
import datetime
import enum
import numbers
import uuid
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype

from ...errors import DataError
from ..arrays import AnyArray, Integers, Mask, code_type
from ..parallel import map_threads
from ..values import (
    TRUTH_LEVELS,
    Factor,
    Logical,
    Numeric,
    RowError,
    Unit,
    Value,
    as_factor,
    as_numeric,
    level_label,
    matrix_of,
    picked,
    text_of,
)
from .text import factorize_arrow, factorize_fixed, factorize_objects, listed

_PLAIN_ARROW = ("int", "uint", "float", "halffloat", "double", "bool", "string[", "large_string")
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class MixedColumnError(RowError):
    """Numbers and text in one column. Their labels still serve a function that asks for labels."""

    labels: Factor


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


def declares_numbers(column: Any) -> bool:
    """By the name of its type, which NumPy, pandas, Polars and Arrow spell much alike."""
    name = str(column.dtype if hasattr(column, "dtype") else column.type).lower()
    return (
        getattr(column, "ndim", 1) == 1
        and name.startswith(("float", "double", "int", "uint"))
        and not name.startswith("interval")
    )


def owned(value: Value) -> Value:
    """A value that the user cannot edit."""
    if isinstance(value, Numeric):
        return Numeric(value.stored.copy(order="F"), value.gaps, value.names, value.unit)
    if isinstance(value, Logical):
        return Logical(value.codes.copy())
    return Factor(value.codes.copy(), value.levels, value.order, value.is_text, value.ordered, value.contrast)


def all_owned(values: list[Value]) -> list[Value]:
    """Columns of floats are copied side by side into one allocation, which the system clears in larger pages."""
    floats = {at: one for at, one in enumerate(values) if isinstance(one, Numeric) and one.stored.dtype == np.float64}
    copies = dict(zip(floats, np.empty((len(floats), values[0].shape[0] if values else 0)), strict=True))

    def copy(at: int) -> Value:
        if at not in floats:
            return owned(values[at])
        copies[at][:] = floats[at].stored
        return replace(floats[at], stored=copies[at])

    return map_threads(copy, range(len(values)), sum(one.shape[0] for one in values))


def to_pandas(value: Logical | Factor) -> Any:
    """A copy, in the type that pandas users expect."""
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(value.codes.copy(), pd.Index(value.levels), value.ordered)
    return pd.arrays.BooleanArray(value.codes == 1, value.missing) if value.missing.any() else value.codes == 1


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
        return _from_times(array)
    if kind == "U" and array.ndim:
        return Factor.from_labels(*factorize_fixed(array), "text", is_text=True)
    if kind not in "OUST":
        raise DataError(f"values of type {array.dtype} cannot be used in a model")
    value = _from_objects(array.astype(object, copy=False).reshape(-1))
    return value if array.ndim else picked(value, 0)


def _from_masked(array: np.ma.MaskedArray[Any, Any]) -> Value:
    data, gaps = np.asarray(array), np.ma.getmaskarray(array)
    if data.dtype.kind in "iufb":
        return _from_numpy(data, gaps.copy()) if data.ndim == 1 else _from_numpy(np.where(gaps, np.nan, data))
    blank = np.array("NaT", data.dtype) if data.dtype.kind in "mM" else np.array(None)
    return _from_numpy(np.where(gaps, blank, data))


def _from_times(array: AnyArray) -> Numeric:
    step, multiple = np.datetime_data(array.dtype)
    unit: Unit = "duration" if array.dtype.kind == "m" else "date" if step in ("Y", "M", "W", "D") else "datetime"
    if unit == "duration" and step in ("Y", "M"):
        raise DataError("durations in months or years have no length in seconds; convert them to numbers")
    if step not in _TICKS_A_SECOND or multiple != 1:
        step = "D" if unit == "date" else "s" if step in ("W", "D", "h", "m") else "ns"
        array = array.astype(f"{array.dtype.kind}8[{step}]")
    ticks = _TICKS_A_SECOND.get(step, 1)
    # Whole seconds apart from the fraction, so that every resolution gives the same float.
    whole, fraction = np.divmod(array.view(np.int64), ticks)
    return Numeric(np.where(np.isnat(array), np.nan, whole + fraction / ticks), unit=unit)


def _from_categorical(column: pd.Categorical[Any]) -> Factor:
    labels = listed(column.categories)
    if set(map(type, labels)) <= {str}:
        return Factor(column.codes, tuple(labels), ordered=bool(column.ordered))
    factor = Factor.from_labels(column.codes, list(map(_label, labels)), "declared")
    return replace(factor, ordered=True) if column.ordered else factor


def _from_extension(column: Any) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return _from_numpy(np.asarray(column))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_times(column.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.ArrowDtype) and not str(dtype).startswith(_PLAIN_ARROW):
        return _from_arrow(column.__arrow_array__())
    if dtype.kind in "iufb":
        plain, gaps = dtype.numpy_dtype, np.array(column.isna())
        if gaps.any():
            return _from_numpy(column.to_numpy(plain, na_value=plain.type(0)), gaps)
        return _from_numpy(column.to_numpy(plain))
    if dtype.type is str:
        if dtype.storage != "python":
            return Factor.from_labels(*factorize_arrow(column.__arrow_array__()), "text", is_text=True)
        value = _from_objects(np.asarray(column))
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
        whole = column.combine_chunks()
        labels = [None if pd.isna(label) is True else _label(label) for label in whole.dictionary.to_pylist()]
        codes = whole.indices.cast("int64").fill_null(-1) if whole.indices.null_count else whole.indices
        factor = Factor.from_labels(codes.to_numpy().astype(code_type(len(labels)), copy=False), labels, "declared")
        return replace(factor, ordered=column.type.ordered)
    series = column.to_pandas(date_as_object=False)
    return _from_times(series.to_numpy().astype("M8[D]")) if name.startswith("date") else read_column(series)


def _from_polars(column: Any) -> Value:
    import polars

    from .from_polars import polars_factor

    if isinstance(column, polars.DataFrame):
        return _bound([_from_polars(part) for part in column], tuple(column.columns))
    if factor := polars_factor(column):
        return factor
    dtype = column.dtype
    if dtype.is_integer() and str(dtype).endswith("128"):
        return read_column(column.to_list())
    if column.has_nulls() and (dtype.is_integer() or dtype == polars.Boolean):
        return _from_numpy(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())
    return _from_numpy(column.to_numpy())


def _from_frame(frame: pd.DataFrame) -> Value:
    names = None if isinstance(frame.columns, pd.RangeIndex) else tuple(map(str, frame.columns))
    return _bound([read_column(column) for _, column in frame.items()], names)


def _bound(parts: list[Value], names: tuple[str, ...] | None = None) -> Numeric:
    if not parts or any(isinstance(part, Factor) or len(part.shape) != 1 for part in parts):
        raise DataError("a table or matrix that is used as one variable must hold only numbers; see d$x")
    return matrix_of(np.array([as_numeric(part).floats for part in parts]).T, names)


def _from_objects(objects: AnyArray) -> Value:
    if infer_dtype(objects[:64], skipna=True) == "string":
        codes, distinct = factorize_objects(objects)
        if all(label is None or isinstance(label, str) for label in distinct):
            return Factor.from_labels(codes, [label and str.__str__(label) for label in distinct], "text", True)
    if infer_dtype(objects, skipna=False) == "floating":
        return Numeric(objects.astype(np.float64))
    if set(map(type, objects)) & {Decimal, type(np.ma.masked)}:
        objects = np.fromiter(map(_plain, objects), object, len(objects))
    gaps = pd.isna(objects)
    kinds = {_kind(cls) for cls in set(map(type, objects[~gaps]))}
    if kinds <= {"logical"}:
        return Logical.of(np.where(gaps, False, objects).astype(bool), gaps)
    if kinds == {"integer"}:
        return _integers(np.where(gaps, 0, objects), gaps)
    if kinds <= {"logical", "integer", "real"}:
        return Numeric(_floats(np.where(gaps, np.nan, objects)))
    if kinds <= {"date", "datetime"}:
        times = pd.to_datetime(objects, utc=True).tz_convert(None).to_numpy()
        return _from_times(times.astype("M8[D]") if kinds == {"date"} else times)
    if kinds == {"duration"}:
        return _from_times(pd.to_timedelta(objects).to_numpy())
    return _from_labels(objects, gaps, kinds)


def _from_labels(objects: AnyArray, gaps: Mask, kinds: set[str]) -> Factor:
    def first(kind: str) -> int:
        return next(row for row, cell in enumerate(objects) if not gaps[row] and _kind(type(cell)) == kind)

    if "other" in kinds:
        row = first("other")
        raise RowError(f"a value of type {type(objects[row]).__name__} cannot be used in a model", row)
    labels = [None if gap else _label(cell) for cell, gap in zip(objects, gaps.tolist(), strict=True)]
    codes: Integers = np.arange(len(labels))
    factor = Factor.from_labels(codes, labels, "text", is_text=True)
    if kinds == {"text"}:
        return factor
    row = first("text" if "text" in kinds else min(kinds))
    error = MixedColumnError(
        f"it mixes {' and '.join(sorted(kinds))} values, such as {objects[row]!r}; "
        "mend them, or write as.numeric() or factor()",
        row,
    )
    error.labels = factor
    raise error


def _kind(cls: type) -> str:
    kinds: list[tuple[str, Any]] = [
        ("text", str | bytes | pd.Period | pd.Interval | enum.Enum | uuid.UUID | datetime.time),
        ("logical", bool | np.bool_),
        ("duration", datetime.timedelta | np.timedelta64),
        ("integer", numbers.Integral),
        ("real", numbers.Real | Decimal),
        ("datetime", datetime.datetime | np.datetime64),
        ("date", datetime.date),
    ]
    return next((kind for kind, types in kinds if issubclass(cls, types)), "other")


def _plain(cell: Any) -> Any:
    """A whole Decimal is an integer: databases deliver long ids so."""
    if isinstance(cell, Decimal) and cell.is_finite() and cell.adjusted() < 300 and cell == int(cell):
        return int(cell)
    return None if cell is np.ma.masked or (isinstance(cell, Decimal) and cell.is_nan()) else cell


def _integers(objects: AnyArray, gaps: Mask) -> Numeric:
    with contextlib.suppress(OverflowError):
        return Numeric(objects.astype(np.int64), gaps if gaps.any() else None)
    _floats(objects)  # They must fit when they come to be computed with.
    return Numeric(objects, gaps)


def _floats(objects: AnyArray) -> AnyArray:
    try:
        return objects.astype(np.float64)
    except OverflowError:
        raise DataError("it holds a number too large for float64") from None


def _label(cell: Any) -> str:
    match _kind(type(cell)):
        case "logical":
            return TRUTH_LEVELS[bool(cell)]
        case "integer":
            return str(int(cell))
        case "real":
            return level_label(float(cell))
        case "datetime" | "duration":
            return as_factor(read_column([cell])).levels[0]
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
