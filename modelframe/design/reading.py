"""A model frame, read as a layout's plan needs it."""

from __future__ import annotations

import numpy as np

from ...errors import DataError, listing
from ...numerics.arrays import AnyArray, Integers, times
from ..data.levels import codes_among, known_codes
from ..data.values import Numeric, RowError, Value, as_factor, as_numeric
from ..frame.frame import ModelFrame
from ..matrix.arrays import Arrays
from .layout import Layout
from .predictors import Covariate


def arrays_of(layout: Layout, frame: ModelFrame, is_new: bool = False) -> Arrays:
    """The variables in the order that the plan reads it. New rows are checked against what was learned."""
    numbers: list[AnyArray] = []
    codes: list[Integers] = []
    for variable, predictor in layout.predictors.items():
        value = frame.values[variable]
        try:
            if isinstance(predictor, Covariate):
                numbers += _matching_columns(value, predictor)
            else:
                codes.append((known_codes if is_new else codes_among)(as_factor(value), predictor.levels))
        except DataError as error:
            where = f", {frame.scope.pairing.row(error.position)}" if isinstance(error, RowError) else ""
            raise DataError(f"{variable.label}{where}: {error}") from None
    responses = [] if is_new or not layout.response else _responses(layout, frame.values[layout.response])
    weights = frame.weights
    if responses and layout.counts_trials:
        trials = np.add(*responses, dtype=np.float64)
        responses = [np.divide(responses[0], trials, out=np.zeros(len(trials)), where=trials > 0)]
        weights = times(weights, trials)
    return Arrays(frame.count, frame.kept, numbers, codes, layout.plan.level_counts, responses, weights, frame.offset)


def _responses(layout: Layout, value: Value) -> list[AnyArray]:
    if layout.response_levels is None:
        columns = as_numeric(value).columns
        return columns if layout.response_column is None else [columns[layout.response_column]]
    codes = codes_among(as_factor(value), layout.response_levels)
    return Numeric(codes, codes < 0).columns


def gaps_in(layout: Layout, frame: ModelFrame) -> list[tuple[Integers, range]]:
    """The kept rows in which a term has a missing variable, with the term's columns."""
    found = []
    for term, span in zip(layout.terms, layout.spans, strict=True):
        if masks := [frame.gaps[variable.label] for variable in term if variable.label in frame.gaps]:
            missing = np.logical_or.reduce(masks)
            found.append((np.flatnonzero(missing if frame.kept is None else missing[frame.kept]), span))
    return [(rows, span) for rows, span in found if len(rows)]


def _matching_columns(value: Value, predictor: Covariate) -> list[AnyArray]:
    number = as_numeric(value)
    suffixes = number.suffixes
    if len(suffixes) != len(predictor.suffixes):
        raise DataError(f"it had {len(predictor.suffixes)} columns in training, but now has {len(suffixes)}")
    if suffixes == predictor.suffixes:
        return number.columns
    if set(suffixes) == set(predictor.suffixes):
        return [number.columns[suffixes.index(suffix)] for suffix in predictor.suffixes]
    if number.names and not all(suffix.isdigit() for suffix in predictor.suffixes):
        raise DataError(f"its columns were {listing(predictor.suffixes)} in training, but are now {listing(suffixes)}")
    return number.columns
