"""Designs as JSON: plain values only, under a version number and a checksum."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ...errors import WilkinsonError, listing
from ...formula.terms import Terms, Variable
from ...grammar.tree import Call
from ..data.clocks import Clock, zone_of
from ..data.contrasts import Contrast
from ..data.labels import Numeral
from ..data.values import Factor, Logical, Numeric, Value
from ..expressions.functions.custom import is_function
from ..expressions.learning import Column, Learned
from ..frame.options import variable_from
from .layout import Layout
from .predictors import CodedFactor, Covariate, Predictor

VERSION = 1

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
        if document["version"] != VERSION:
            raise WilkinsonError(
                f"this {kind} was saved in format version {document['version']!r}, but this wilkinson reads "
                f"only version {VERSION}; upgrade wilkinson"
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


def design_record(layout: Layout, learned: Learned, also: tuple[Variable, ...] = ()) -> Record:
    """`also` are further expressions that will be evaluated on new data."""
    model = layout.expanded
    numbers = {variable: number for number, variable in enumerate(model.predictors)}
    nodes = learned.nodes([*model.predictors, *layout.offsets, *also])
    called = {node.function for node in nodes if isinstance(node, Call)}
    return ordered(
        response=model.response and model.response.text,
        response_names=list(layout.response_names),
        response_levels=layout.response_levels,
        intercept=model.intercept,
        variables=[_predictor_record(key, layout.predictors[key]) for key in model.predictors],
        terms=[[numbers[variable] for variable in term] for term in model.terms],
        offsets=[offset.text for offset in model.offsets],
        offset_option=option_record(layout.offset),
        columns=ordered(**{key: [column.name, column.kind] for key, column in learned.columns.items()}),
        constants=ordered(**{key: _value_record(value) for key, value in learned.constants.items()}),
        states=ordered(**{key: list(states) for key, states in learned.states.items()}),
        functions=sorted(called & set(learned.functions)),
        row_dependent=sorted(learned.row_dependent),
        **_if_any(
            zones={key: zone for key, column in learned.columns.items() if (zone := zone_of(column.kind))},
            numerals={
                key: [*map(_numerals, states)] for key, states in learned.states.items() if any(map(_numerals, states))
            },
        ),
    )


def design_from_record(record: Record, env: Mapping[str, Any]) -> tuple[Layout, Learned]:
    if absent := [name for name in record["functions"] if not is_function(env.get(name))]:
        raise WilkinsonError(f"the formula calls your own {listing(absent)}; code is not saved, so pass it in env=")
    predictors = dict(map(_predictor_from, record["variables"]))
    variables = tuple(predictors)
    terms = tuple(tuple(variables[number] for number in term) for term in record["terms"])
    response = record["response"] and variable_from(record["response"])
    model = Terms(response, terms, bool(record["intercept"]), tuple(map(variable_from, record["offsets"])), variables)
    zones, numerals = record.get("zones", {}), record.get("numerals", {})
    learned = Learned(
        {key: Column(name, _zoned(kind, zones.get(key))) for key, (name, kind) in record["columns"].items()},
        {key: _value_from(value) for key, value in record["constants"].items()},
        {
            key: tuple(map(_marked, states, numerals[key]) if key in numerals else states)
            for key, states in record["states"].items()
        },
        {name: env[name] for name in record["functions"]},
        frozenset(record["row_dependent"]),
    )
    names, offset = tuple(record["response_names"]), option_from(record["offset_option"])
    layout = Layout(model, predictors, names, record["response_levels"], offset)
    _ = layout.plan  # Parts that do not fit together fail here, and not in some later call.
    return layout, learned


def _if_any(**fields: Any) -> Record:
    """Keys that a file need not have."""
    return {key: value for key, value in fields.items() if value}


def _numerals(labels: Any) -> list[int]:
    """Which labels were stored as numbers. A state that is no list of labels has none."""
    return (
        [at for at, label in enumerate(labels) if isinstance(label, Numeral)]
        if isinstance(labels, list | tuple)
        else []
    )


def _marked(labels: Any, numerals: Sequence[int] | None) -> Any:
    if not numerals:
        return labels
    places = set(numerals)
    return type(labels)(Numeral(label) if at in places else label for at, label in enumerate(labels))


def _zoned(unit: Any, zone: str | None) -> Any:
    return Clock.of(zone) if zone else unit


def option_record(option: Variable | bool) -> str | bool:
    return option.text if isinstance(option, Variable) else option


def option_from(record: str | bool) -> Variable | bool:
    return variable_from(record) if isinstance(record, str) else record


def _predictor_record(variable: Variable, predictor: Predictor) -> Record:
    if isinstance(predictor, Covariate):
        return ordered(text=variable.text, suffixes=list(predictor.suffixes))
    contrast = predictor.contrast
    saved = contrast.name if contrast.matrix is None else [np.array(contrast.matrix), contrast.suffixes]
    marks = _if_any(numerals=_numerals(predictor.levels))
    return ordered(text=variable.text, levels=list(predictor.levels), contrast=saved, **marks)


def _predictor_from(record: Record) -> tuple[Variable, Predictor]:
    variable = variable_from(record["text"])
    if "levels" not in record:
        return variable, Covariate(tuple(record["suffixes"]))
    saved = record["contrast"]
    contrast = Contrast.named(saved) if isinstance(saved, str) else Contrast.of(*saved)
    return variable, CodedFactor(tuple(_marked(record["levels"], record.get("numerals"))), contrast)


def _value_record(value: Value) -> Record:
    match value:
        case Numeric():
            extras = _if_any(labels=value.labels, zone=zone_of(value.unit))
            return ordered(numbers=value.stored, gaps=value.gaps, names=value.names, unit=value.unit, **extras)
        case Logical():
            return ordered(truths=value.codes)
    marks = _if_any(numerals=_numerals(value.levels))
    return ordered(
        codes=value.codes, levels=value.levels, order=value.order, text=value.is_text, ordered=value.ordered, **marks
    )


def _value_from(record: Record) -> Value:
    if "numbers" in record:
        unit = _zoned(record["unit"], record.get("zone"))
        return Numeric(record["numbers"], record["gaps"], record["names"], unit, record.get("labels"))
    if "truths" in record:
        return Logical(record["truths"].astype(np.int8))
    levels = _marked(record["levels"], record.get("numerals"))
    return Factor(record["codes"], levels, record["order"], record["text"], record["ordered"])
