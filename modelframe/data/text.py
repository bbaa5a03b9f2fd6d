"""Strings -> integer codes, which is most of the time that a model with a text column takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import AnyArray, Integers, code_type, look_up
from ..parallel import BLOCK_ROWS, map_threads

_Factorized = tuple[Integers, list[Any]]


def listed(index: pd.Index[Any]) -> list[Any]:
    """`index.tolist()`, which for Arrow-backed strings is several times slower than asking Arrow."""
    labels = index.array
    is_arrow = isinstance(labels, pd.arrays.ArrowStringArray)
    found: list[Any] = labels.__arrow_array__().to_pylist() if is_arrow else index.tolist()
    return found


def factorize_strings(column: Any) -> _Factorized:
    """Codes and distinct values of Arrow-backed strings."""
    strings = column.__arrow_array__()
    if len(strings) < 128:
        return _by_value(strings.to_pylist())

    def encode(rows: slice) -> _Factorized:
        encoded = strings[rows].dictionary_encode().combine_chunks()
        codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        return codes.to_numpy(), encoded.dictionary.to_pylist()

    return _in_blocks(encode, len(strings))


def factorize_objects(objects: AnyArray) -> _Factorized:
    """Codes and distinct values of Python objects. A missing value is None."""

    def by_address(rows: slice) -> _Factorized:
        # Repeated strings are usually one object, and addresses can be hashed without the GIL.
        part = objects[rows]
        codes, addresses = pd.factorize(np.frombuffer(part.tobytes(), np.intp), size_hint=1024)
        examples = np.empty(len(addresses), np.intp)
        examples[codes] = np.arange(len(part))
        merged, distinct = _by_value(part[examples].tolist())
        return look_up(merged, codes), distinct

    return _by_value(objects.tolist()) if len(objects) < 1024 else _in_blocks(by_address, len(objects))


def _by_value(cells: list[Any]) -> _Factorized:
    # A dictionary, because pandas compares strings only as far as their first NUL.
    try:
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # Unhashable cells are not text; the caller says what they are.
        return np.arange(len(cells)), cells
    codes = np.fromiter(map(numbers.__getitem__, cells), code_type(len(numbers)), len(cells))
    return codes, [cell if isinstance(cell, str) or pd.isna(cell) is not True else None for cell in numbers]


def _in_blocks(factorize: Callable[[slice], _Factorized], rows: int) -> _Factorized:
    """Factorize blocks on threads, then give all their codes one numbering."""
    blocks = [slice(start, start + 2 * BLOCK_ROWS) for start in range(0, rows, 2 * BLOCK_ROWS)]
    parts = map_threads(factorize, blocks, rows)
    if len(parts) == 1:
        return parts[0]
    numbers: dict[Any, int] = {}
    targets = [
        [numbers.setdefault(cell if isinstance(cell, str | None) else 0, len(numbers)) for cell in distinct]
        for _, distinct in parts
    ]
    codes = np.empty(rows, code_type(len(numbers)))

    def renumber(index: int) -> None:
        codes[blocks[index]] = look_up(np.array([*targets[index], -1], codes.dtype), parts[index][0])

    map_threads(renumber, range(len(blocks)), rows)
    return codes, list(numbers)
