"""Strings -> integer codes, which is most of the time that a model with a text column takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...numerics import routes
from ...numerics.arrays import AnyArray, Integers, code_type, look_up
from ...numerics.threads import map_threads, split

Factorized: TypeAlias = tuple[Integers, list[Any]]
"""Codes, and the value that each stands for. A missing value is the code -1, or the value None."""

_FEW = 256


def listed(index: pd.Index[Any]) -> list[Any]:
    """`index.tolist()`, which for Arrow-backed strings is several times slower than asking Arrow."""
    labels = None if isinstance(index, pd.MultiIndex) else index.array
    if isinstance(labels, pd.arrays.ArrowStringArray):
        return list(labels.__arrow_array__().to_pylist())
    return index.tolist()


def factorize_arrow(strings: Any) -> Factorized:
    def encode(rows: slice) -> Factorized:
        encoded = strings[rows].dictionary_encode().combine_chunks()
        codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        return codes.to_numpy(), encoded.dictionary.to_pylist()

    return by_value(strings.to_pylist()) if len(strings) < routes.HASHED_TEXT // 4 else in_blocks(encode, len(strings))


def factorize_objects(objects: AnyArray) -> Factorized:
    def by_address(rows: slice) -> Factorized:
        # Repeated strings are usually one object, and addresses can be hashed without the GIL.
        part = objects[rows]
        addresses = np.frombuffer(part.tobytes(), np.intp)
        if len(set(addresses[:_FEW].tolist())) == _FEW:
            return by_value(part.tolist())
        codes, examples = _by_key(addresses)
        merged, distinct = by_value(part[examples].tolist())
        return look_up(merged, codes), distinct

    return by_value(objects.tolist()) if len(objects) < routes.HASHED_TEXT else in_blocks(by_address, len(objects))


def factorize_fixed(strings: AnyArray) -> Factorized:
    """NumPy's strings of one width, by a hash of their characters, so that no Python string is made for a row."""
    mixers = np.random.default_rng(0).integers(2**62, size=strings.itemsize // 4) | 1

    def by_hash(rows: slice) -> Factorized:
        part = np.ascontiguousarray(strings[rows])
        characters = part.view(np.int32).reshape(len(part), -1)
        codes, examples = _by_key(np.einsum("ij,j->i", characters, mixers))
        if not np.array_equal(look_up(characters[examples], codes), characters):
            return by_value(part.tolist())
        return codes, part[examples].tolist()

    return by_value(strings.tolist()) if len(strings) < routes.HASHED_TEXT else in_blocks(by_hash, len(strings))


def _by_key(keys: Integers) -> tuple[Integers, Integers]:
    """Codes, and a row that has each."""
    codes, distinct = pd.factorize(keys, size_hint=1024)
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(keys))
    return codes, examples


def by_value(cells: list[Any]) -> Factorized:
    # A dictionary, because pandas compares strings only as far as their first NUL.
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, cells), code_type(len(cells)), len(cells))
    except TypeError:  # Unhashable cells are not text; the caller says what they are.
        return np.arange(len(cells)), cells
    return codes, [cell if isinstance(cell, str) or pd.isna(cell) is not True else None for cell in numbers]


def in_blocks(factorize: Callable[[slice], Factorized], rows: int) -> Factorized:
    """Factorize blocks on threads, then give all their codes one numbering. Whatever is not text becomes 0."""
    blocks = split(rows, routes.BLOCK_ROWS)
    parts = map_threads(factorize, blocks, rows)
    if len(parts) == 1:
        return parts[0]
    numbers: dict[Any, int] = {}
    targets = [
        [numbers.setdefault(cell if isinstance(cell, str | None) else 0, len(numbers)) for cell in distinct]
        for _, distinct in parts
    ]
    if all(target == list(range(len(target))) for target in targets):
        return np.concatenate([codes for codes, _ in parts], dtype=code_type(len(numbers))), list(numbers)
    codes = np.empty(rows, code_type(len(numbers)))

    def renumber(index: int) -> None:
        codes[blocks[index]] = look_up(np.array([*targets[index], -1], codes.dtype), parts[index][0])

    map_threads(renumber, range(len(blocks)), rows)
    return codes, list(numbers)
