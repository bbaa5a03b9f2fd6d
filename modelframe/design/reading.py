"""A model frame, read as a layout's plan needs it, and as a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import DataError, WilkinsonError, listing
from ...formula.terms import Variable
from ...numerics.arrays import AnyArray, Integers, Mask, refusing_overflow, times
from ..data.levels import codes_among, known_codes
from ..data.values import Numeric, RowError, Value, as_factor, as_numeric
from ..frame.frame import ModelFrame
from ..frame.options import Unseen
from ..matrix.arrays import Arrays
from ..matrix.dense import dense_matrix
from .layout import Layout
from .predictors import Covariate


def arrays_of(layout: Layout, frame: ModelFrame, unseen: Unseen | None = None) -> Arrays:
    """The variables in the order that the plan reads them, and then the codes of any absorbed factors.

    `unseen` is given for new rows, which are checked against what was learned. A variable that the frame lacks is
    blank: it is for columns that are not wanted.
    """
    numbers: list[AnyArray] = []
    codes: list[Integers] = []
    for variable, predictor in layout.predictors.items():
        value = frame.values.get(variable)
        try:
            if isinstance(predictor, Covariate):
                numbers += (
                    _matching_columns(value, predictor) if value else [np.zeros(frame.size)] * len(predictor.suffixes)
                )
            else:
                codes.append(_codes(value, predictor.levels, unseen) if value else np.zeros(frame.size, np.int8))
        except DataError as error:
            raise located(error, variable, frame) from None
    codes += [grouping.codes(frame, "nan" if unseen in (None, "nan") else "error") for grouping in layout.absorbed]
    responses, weights = [] if unseen else responses_of(layout, frame), frame.weights
    if responses and layout.counts_trials:
        trials = np.add(*responses, dtype=np.float64)
        responses = [np.divide(responses[0], trials, out=np.zeros(len(trials)), where=trials > 0)]
        weights = times(weights, trials)
    return Arrays(frame.count, frame.kept, numbers, codes, layout.plan.level_counts, responses, weights, frame.offset)


def located(error: DataError, variable: Variable, frame: ModelFrame) -> WilkinsonError:
    if not isinstance(error, RowError):
        return error.reworded(f"{variable.label}: {error}", column=variable.name)
    pairing, advice = frame.scope.pairing, "; see unseen=" * bool(error.levels)
    message = f"{variable.label}, {pairing.row(error.position)}: {error}{advice}"
    return DataError(message, column=variable.name, row=pairing.label(error.position), levels=error.levels)


def _codes(value: Value, levels: tuple[str, ...], unseen: Unseen | None) -> Integers:
    """Under "zero", a level that was never seen takes the spare one."""
    factor = as_factor(value)
    codes = (known_codes if unseen == "error" else codes_among)(factor, levels)
    return np.where((codes < 0) & (factor.codes >= 0), np.int64(len(levels)), codes) if unseen == "zero" else codes


def responses_of(layout: Layout, frame: ModelFrame, is_new: bool = False) -> list[AnyArray]:
    if layout.response not in frame.values or layout.response is None:
        return []
    value = frame.values[layout.response]
    if layout.response_levels is None:
        columns = as_numeric(value).columns
        return columns if layout.response_column is None else [columns[layout.response_column]]
    codes = (known_codes if is_new else codes_among)(as_factor(value), layout.response_levels)
    return Numeric(codes, codes < 0).columns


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


@refusing_overflow()
def matrix_of(
    layout: Layout, frame: ModelFrame, sparse: bool, unseen: Unseen | None = None, columns: Sequence[int] | None = None
) -> Any:
    """X, or some of its columns, with NaN in the terms that a missing value touches."""
    layout = layout.with_spare_level() if unseen == "zero" else layout
    plan, arrays = layout.plan if columns is None else layout.plan.of_columns(columns), arrays_of(layout, frame, unseen)
    gaps = _gaps(layout, frame, arrays) if frame.keeps_gaps or unseen == "nan" else []
    if gaps:  # Any level will do where the entries are about to be NaN.
        arrays = replace(arrays, codes=[np.maximum(codes, 0) for codes in arrays.codes])
    if columns is not None:
        gaps = [(rows, range(*np.searchsorted(columns, [span.start, span.stop]))) for rows, span in gaps]
    if sparse:
        from ..matrix.sparse import sparse_matrix, with_gaps

        matrix = sparse_matrix(plan, arrays)
        return with_gaps(matrix, gaps) if gaps else matrix
    layout.require_memory(arrays.size * plan.width, f"a dense matrix of {arrays.size:,} rows", "use sparse=True")
    dense = dense_matrix(plan, arrays)
    for rows, span in gaps:
        dense[rows, span.start : span.stop] = np.nan
    return dense


def _gaps(layout: Layout, frame: ModelFrame, arrays: Arrays) -> list[tuple[Integers, range]]:
    """The kept rows in which a term has a missing variable, with the term's columns."""
    masks: dict[Variable, Mask] = {one: frame.gaps[one.label] for one in layout.predictors if one.label in frame.gaps}
    factors = (variable for variable, one in layout.predictors.items() if not isinstance(one, Covariate))
    masks |= {one: codes < 0 for one, codes in zip(factors, arrays.codes, strict=False) if codes.min(initial=0) < 0}
    found = [
        (np.flatnonzero(arrays.kept_rows(np.logical_or.reduce(own))), span)
        for term, span in zip(layout.terms, layout.spans, strict=True)
        if (own := [masks[variable] for variable in term if variable in masks])
    ]
    return [(rows, span) for rows, span in found if len(rows)]
