"""Linear equations in a design's coefficients: as text, as a matrix, or as weights by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...errors import ModelError, did_you_mean, listing, point_at
from ...numerics.arrays import Floats
from ..data.pairing import places_of, row_labels
from ..data.tables import as_table, is_table

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def read_equations(hypothesis: Any, rhs: Any, names: Sequence[str]) -> Floats:
    """A row for each: the coefficients' weights, and then the right side."""
    try:
        hypothesis = _as_frame(hypothesis)
        texts = [hypothesis] if isinstance(hypothesis, str) else hypothesis
        if isinstance(hypothesis, pd.DataFrame):
            equations = _with_zero_sides(_by_position(hypothesis, names))
        elif len(texts) and all(isinstance(text, str) for text in texts):
            equations = np.array([_read(text, names) for text in texts])
        else:
            equations = _with_zero_sides(hypothesis)
        if labels := row_labels(rhs):
            rhs = np.asarray(rhs)[_pairing(labels, row_labels(hypothesis) or texts)]
        equations[:, -1] += np.asarray(rhs, np.float64)
    except ModelError:
        raise
    except (TypeError, ValueError):
        equations = np.empty((0, 0))
    if equations.shape[1] != len(names) + 1 or not np.isfinite(equations).all():
        raise ModelError(
            f"a hypothesis is an equation such as 'x = z', a list of them, or a matrix of {len(names)} columns"
        )
    return equations


def _as_frame(hypothesis: Any) -> Any:
    """Weights that have labels, in whatever shape they come, as a row for each equation."""
    if isinstance(hypothesis, pd.DataFrame):
        return hypothesis
    if is_table(hypothesis):
        columns = as_table(hypothesis).items()
        return pd.DataFrame({name: one if isinstance(one, pd.Series) else np.atleast_1d(one) for name, one in columns})
    rows = hypothesis if isinstance(hypothesis, list | tuple) else [hypothesis]
    if rows and all(isinstance(row, Mapping) or (isinstance(row, pd.Series) and is_numeric_dtype(row)) for row in rows):
        labels = {label: 0 for row in rows for label in dict(row)}
        frame = pd.DataFrame([labels | dict(row) for row in rows])
        return frame if any(isinstance(label, str) for label in labels) else frame.to_numpy()
    return hypothesis


def _with_zero_sides(weights: Any) -> Floats:
    return np.pad(np.atleast_2d(np.asarray(weights, dtype=np.float64)), [(0, 0), (0, 1)])


def _pairing(labels: Sequence[str], equations: Iterable[Any]) -> list[int]:
    """Where each equation's right side is."""
    if (places := places_of(labels, list(map(str, equations)))) is None:
        raise ModelError(f"rhs has the labels {listing(labels)}, which are not the equations'; pass it as a list")
    return places


def _by_position(hypothesis: pd.DataFrame, names: Sequence[str]) -> Any:
    """Each weight goes to the coefficient of its name, and the others get zero."""
    if isinstance(hypothesis.columns, pd.RangeIndex):
        return hypothesis.to_numpy()
    if unknown := [str(label) for label in hypothesis.columns if label not in names]:
        raise ModelError(f"the model has no coefficient {unknown[0]!r}{did_you_mean(unknown[0], names)}")
    return hypothesis.reindex(columns=list(names), fill_value=0).to_numpy()


def _read(text: str, names: Sequence[str]) -> Floats:
    """Coefficients move to the left side, and constants to the right."""
    places = {"".join(name.split()): at for at, name in enumerate(names)} | {name: at for at, name in enumerate(names)}
    equation, side = np.zeros(len(names) + 1), 1
    for addend in _addends(text, names):
        side = -1 if addend["equals"] else side
        sign = -side if addend["sign"] == "-" else side
        if name := addend["name"]:
            equation[places[name if name in places else "".join(name.split())]] += sign * _multiple(addend)
        else:
            equation[-1] -= sign * float(addend["constant"])
    return equation


def _multiple(addend: re.Match[str]) -> float:
    before, after = float(addend["before"] or 1), float(addend["after"] or 1)
    return before / (after or np.nan) if addend["operator"] == "/" else before * after


def _addends(text: str, names: Sequence[str]) -> Iterator[re.Match[str]]:
    """Each with the `=` and the sign that lead it. The first has no `=`, and at most one other has."""
    pattern, at, sides = _addend_pattern(names), 0, 1
    while found := pattern.match(text, at):
        sides += bool(found["equals"])
        is_joined = (found["equals"] or found["sign"]) if at else not found["equals"]
        if not is_joined or sides > 2:
            break
        yield found
        if (at := found.end()) == len(text):
            return
    at = len(text) - len(text[at:].lstrip(" =+-*"))
    word = re.split(r"[\s=+*-]", text[at:])[0]
    message = f"cannot read this as a sum of coefficients and numbers{did_you_mean(word, names)}"
    raise ModelError(point_at(text, at, at + len(word), message))


def _addend_pattern(names: Sequence[str]) -> re.Pattern[str]:
    """Names are matched as they stand, longest first: the grammar cannot read `factor(g)2` or `x > 0TRUE`."""
    spellings = "|".join(re.escape(name).replace(r"\ ", r"\s*") for name in sorted(names, key=len, reverse=True))
    name = rf"(?P<name>{spellings or '(?!)'})(?![\w.])"
    multiple = rf"(?:(?P<before>{_NUMBER})\s*\*?\s*)??{name}(?:\s*(?P<operator>[*/])\s*(?P<after>{_NUMBER}))?"
    return re.compile(rf"\s*(?P<equals>==?)?\s*(?P<sign>[-+])?\s*(?:{multiple}|(?P<constant>{_NUMBER}))\s*")
