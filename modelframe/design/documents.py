"""The JSON that everything is saved as: plain values only, under a version number and a checksum."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...errors import WilkinsonError

VERSION = 2
"""Version 2 only adds keys, so a file of version 1 is read as one that has none of them."""

Loaded = TypeVar("Loaded")
Record = dict[str, Any]


def to_json(kind: str, record: Record) -> str:
    content = _encoded(record)
    document = {"format": f"wilkinson.{kind}", "version": VERSION, "sha256": _checksum(content), "content": content}
    return json.dumps(document, allow_nan=False)


def from_json(kind: str, text: str | bytes, build: Callable[[Record], Loaded]) -> Loaded:
    try:
        document = json.loads(text)
        if document["format"] != f"wilkinson.{kind}":
            raise WilkinsonError(f"this is a saved {document['format']!r}, not a wilkinson.{kind}")
        if document["version"] not in range(1, VERSION + 1):
            raise WilkinsonError(
                f"this {kind} was saved in format version {document['version']!r}, but this wilkinson reads "
                f"only versions 1 to {VERSION}; upgrade wilkinson"
            )
        if document["sha256"] != _checksum(document["content"]):
            raise WilkinsonError(f"the saved {kind} is damaged: its content does not match its checksum")
        return build(_decoded(document["content"]))
    except WilkinsonError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise WilkinsonError(f"this is not a saved {kind}, or it is damaged ({error!r:.200})") from None


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _encoded(value: Any) -> Any:
    """JSON has no tuples, arrays, NaN or keys but strings. Each becomes an object with a "$" tag."""
    match value:
        case np.ndarray() if value.dtype.kind in "biufUO":
            entries = _encoded(value.ravel().tolist())
            return {"$": "array", "dtype": value.dtype.kind, "shape": list(value.shape), "entries": entries}
        case np.bool_() | np.integer() | np.floating():
            return _encoded(value.item())
        case float() if not math.isfinite(value):
            return {"$": "float", "text": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return list(map(_encoded, value))
        case tuple():
            return {"$": "tuple", "entries": list(map(_encoded, value))}
        case dict() if all(isinstance(key, str) and key != "$" for key in value) and list(value) == sorted(value):
            return {key: _encoded(entry) for key, entry in value.items()}
        case dict():  # As pairs, which keep their order whatever rewrites the file.
            return {"$": "dict", "entries": [[_encoded(key), _encoded(entry)] for key, entry in value.items()]}
    raise WilkinsonError(
        f"a Transform learned a {type(value).__name__}, which cannot be saved; "
        "a state is made of numbers, strings, arrays, lists and dicts"
    )


_DTYPES = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64, "U": np.str_, "O": np.object_}


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return list(map(_decoded, value))
        case {"$": "array"}:
            return np.array(_decoded(value["entries"]), _DTYPES[value["dtype"]]).reshape(value["shape"])
        case {"$": "float"}:
            return float(value["text"])
        case {"$": "tuple"}:
            return tuple(_decoded(value["entries"]))
        case {"$": "dict"}:
            return dict(_decoded(value["entries"]))
        case dict():
            return {key: _decoded(entry) for key, entry in value.items()}
    return value


def ordered(**fields: Any) -> Record:
    """A record whose keys are sorted, and so are saved as a plain JSON object."""
    return dict(sorted(fields.items()))
