"""A design as a record of plain values. The keys are the format's, whatever the code calls things."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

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
from .documents import Record, ordered
from .grouping import Grouping
from .layout import Layout
from .predictors import CodedFactor, Covariate, Predictor
from .random import CodedBar
from .specials import CodedSpecial


def design_record(
    layout: Layout,
    learned: Learned,
    bars: Sequence[CodedBar] = (),
    specials: Sequence[CodedSpecial] = (),
    also: Sequence[Variable] = (),
) -> Record:
    """`also` are further expressions that will be evaluated on new data."""
    inputs = [*layout.inputs, *layout.offsets, *also, *(column for one in specials for column in one.columns)]
    inputs += [variable for bar in bars for variable in (*bar.effects.predictors, *bar.grouping.term)]
    called = {node.function for node in learned.nodes(inputs) if isinstance(node, Call)}
    on_left = {node.function for node in learned.nodes(filter(None, [layout.response])) if isinstance(node, Call)}
    return ordered(
        **_layout_record(layout),
        columns=ordered(**{key: [column.name, column.kind] for key, column in learned.columns.items()}),
        constants=ordered(**{key: _value_record(value) for key, value in learned.constants.items()}),
        states=ordered(**{key: list(states) for key, states in learned.states.items()}),
        functions=sorted(called & set(learned.functions)),
        row_dependent=sorted(learned.row_dependent),
        **_if_any(
            response_functions=sorted(on_left & set(learned.functions) - called),
            bars=[
                ordered(effects=_layout_record(one.effects), group=_grouping_record(one.grouping), split=one.is_split)
                for one in bars
            ],
            specials=[
                [one.variable.text, [[key.text, levels, _numerals(levels)] for key, levels in one.columns.items()]]
                for one in specials
            ],
            zones={key: zone for key, column in learned.columns.items() if (zone := zone_of(column.kind))},
            numerals={
                key: [*map(_numerals, states)] for key, states in learned.states.items() if any(map(_numerals, states))
            },
        ),
    )


def design_from_record(
    record: Record, env: Mapping[str, Any]
) -> tuple[Layout, Learned, tuple[CodedBar, ...], tuple[CodedSpecial, ...]]:
    if absent := [name for name in record["functions"] if not is_function(env.get(name))]:
        raise WilkinsonError(f"the formula calls your own {listing(absent)}; code is not saved, so pass it in env=")
    # One that only the response calls may never be needed, but must not give way to ours of the same name.
    functions = {name: env.get(name) or partial(_not_given, name) for name in record.get("response_functions", ())}
    zones, numerals = record.get("zones", {}), record.get("numerals", {})
    learned = Learned(
        {key: Column(name, _zoned(kind, zones.get(key))) for key, (name, kind) in record["columns"].items()},
        {key: _value_from(value) for key, value in record["constants"].items()},
        {
            key: tuple(map(_marked, states, numerals[key]) if key in numerals else states)
            for key, states in record["states"].items()
        },
        functions | {name: env[name] for name in record["functions"]},
        frozenset(record["row_dependent"]),
    )
    bars = (
        CodedBar(_layout_from(one["effects"]), _grouping_from(one["group"]), one["split"])
        for one in record.get("bars", ())
    )
    specials = (
        CodedSpecial(
            variable_from(text), {variable_from(key): _marked(levels, marks) for key, levels, marks in columns}
        )
        for text, columns in record.get("specials", ())
    )
    return _layout_from(record), learned, tuple(bars), tuple(specials)


def _not_given(name: str, *arguments: object, **keywords: object) -> None:
    raise WilkinsonError(f"{name} is your own, and code is not saved, so pass it to from_json in env=")


def _layout_record(layout: Layout) -> Record:
    terms = layout.expanded
    numbers = {variable: number for number, variable in enumerate(terms.predictors)}
    return ordered(
        response=terms.response and terms.response.text,
        response_names=list(layout.response_names),
        response_levels=layout.response_levels,
        intercept=terms.intercept,
        variables=[_predictor_record(key, layout.predictors[key]) for key in terms.predictors],
        terms=[[numbers[variable] for variable in term] for term in terms.terms],
        offsets=[special.text for special in terms.specials],
        offset_option=option_record(layout.offset),
        **_if_any(one_hot=not layout.full_rank, absorbed=list(map(_grouping_record, layout.absorbed))),
    )


def _apart(pairs: Iterable[tuple[Variable, Predictor]]) -> dict[Variable, Predictor]:
    """In version 1, x and Q("x") were two variables."""
    predictors: dict[Variable, Predictor] = {}
    for variable, predictor in pairs:
        predictors[replace(variable, key=f" {variable.text}") if variable in predictors else variable] = predictor
    return predictors


def _layout_from(record: Record) -> Layout:
    predictors, absorbed = (
        _apart(map(_predictor_from, record["variables"])),
        tuple(map(_grouping_from, record.get("absorbed", ()))),
    )
    variables = tuple(predictors)
    terms = tuple(tuple(variables[number] for number in term) for term in record["terms"])
    response, specials = (
        record["response"] and variable_from(record["response"]),
        tuple(map(variable_from, record["offsets"])),
    )
    expanded = Terms(
        response, terms, bool(record["intercept"]), specials, variables, tuple(one.term for one in absorbed)
    )
    left = tuple(record["response_names"]), record["response_levels"], option_from(record["offset_option"])
    layout = Layout(expanded, predictors, *left, full_rank=not record.get("one_hot"), absorbed=absorbed)
    _ = layout.plan  # Pieces that do not fit together fail here, and not in some later call.
    return layout


def _grouping_record(grouping: Grouping) -> Record:
    keys = [grouping.keys.get_level_values(at).tolist() for at in range(len(grouping.term))]
    return ordered(variables=[variable.text for variable in grouping.term], keys=keys)


def _grouping_from(record: Record) -> Grouping:
    axes = [
        pd.Index(keys, dtype=object if any(isinstance(key, str) for key in keys[:1]) else None)
        for keys in record["keys"]
    ]
    return Grouping(
        tuple(map(variable_from, record["variables"])), pd.MultiIndex.from_arrays(axes) if axes[1:] else axes[0]
    )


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
    marks = _if_any(numerals=_numerals(predictor.levels), base=contrast.base is not None and [contrast.base])
    return ordered(text=variable.text, levels=list(predictor.levels), contrast=saved, **marks)


def _predictor_from(record: Record) -> tuple[Variable, Predictor]:
    variable = variable_from(record["text"])
    if "levels" not in record:
        return variable, Covariate(tuple(record["suffixes"]))
    saved = record["contrast"]
    contrast = Contrast.named(saved) if isinstance(saved, str) else Contrast.of(*saved)
    contrast = replace(contrast, base=record["base"][0]) if "base" in record else contrast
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
