"""model_frame and model_matrix: a formula and data, compiled."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack, overload, runtime_checkable

import pandas as pd

from ...errors import WilkinsonError
from ...formula.formula import Formula
from ...formula.terms import Terms
from ...numerics.arrays import Floats
from ...numerics.threads import Crew
from ..data.copies import to_pandas
from ..data.levels import codes_among
from ..data.values import Factor, Numeric, Value, picked
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.learning import Learned
from ..expressions.scope import Scope
from ..frame.frame import ModelFrame, Survey, whole_frame
from ..frame.options import Contrasts, NaAction, Options, RowOption, terms_in
from .design import Design, ModelMatrix, Sparse, build_matrix
from .layout import Layout
from .margins import made_unique
from .predictors import learn_levels
from .reading import arrays_of


@runtime_checkable
class HasModelMatrix(Protocol):
    def _model_matrix(self, sparse: bool) -> ModelMatrix[Any]: ...


class _Keywords(TypedDict, total=False):
    weights: RowOption
    subset: RowOption
    offset: RowOption
    contrasts: Contrasts
    na_action: NaAction
    env: Mapping[str, Any] | None


def compile_design(terms: Terms, options: Options, scope: Scope) -> tuple[Layout, Learned, ModelFrame]:
    evaluator = Evaluator(scope, Phase.WHOLE)
    frame = whole_frame(evaluator, terms.variables, terms.offsets, options)
    return Layout.learn(terms, options, frame.values, Survey.of(frame)), evaluator.learned(), frame


@overload
def model_matrix(
    formula: str | Formula | HasModelMatrix,
    data: Any = None,
    sparse: Literal[False] = False,
    **options: Unpack[_Keywords],
) -> ModelMatrix[Floats]: ...
@overload
def model_matrix(
    formula: str | Formula | HasModelMatrix, data: Any = None, *, sparse: Literal[True], **options: Unpack[_Keywords]
) -> ModelMatrix[Sparse]: ...
@overload
def model_matrix(
    formula: str | Formula | HasModelMatrix, data: Any = None, sparse: bool = False, **options: Unpack[_Keywords]
) -> ModelMatrix[Floats | Sparse]: ...
def model_matrix(
    formula: str | Formula | HasModelMatrix,
    data: Any = None,
    sparse: bool = False,
    *,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> ModelMatrix[Any]:
    """R's design matrix for a formula, which may be one-sided; or the matrix of a fitted model.

    The options are those of `lm`. With `na_action="pass"`, rows with missing values are kept.

    >>> m = wk.model_matrix("~ x * g", {"x": [1, 2, 3], "g": ["a", "b", "b"]})
    >>> m.columns
    ('(Intercept)', 'x', 'gb', 'x:gb')
    >>> m.X
    array([[1., 1., 0., 0.],
           [1., 2., 1., 2.],
           [1., 3., 1., 3.]])
    """
    if not isinstance(formula, str | Formula) and isinstance(formula, HasModelMatrix):
        if any(option is not None for option in (data, weights, subset, offset, contrasts, env)) or na_action != "omit":
            raise WilkinsonError("a fitted model has its own rows; for other rows, write fit.design.matrix(newdata)")
        return formula._model_matrix(sparse)
    scope = Scope.of(data, env, sys._getframe(1))
    terms, options = terms_in(Formula(formula), scope), Options.given(weights, subset, offset, contrasts, na_action)
    with Crew():
        layout, learned, frame = compile_design(terms, options, scope)
        return build_matrix(Design(layout, learned), frame, arrays_of(layout, frame), sparse)


def model_frame(
    formula: str | Formula,
    data: Any = None,
    *,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The evaluated variables in the rows that a model would use. A matrix takes one column for each of its own.

    >>> wk.model_frame("y ~ log2(x) + g", {"y": [1, 2, 3], "x": [1, None, 4], "g": ["a", "b", "c"]})
         y  log2(x)  g
    0  1.0      0.0  a
    2  3.0      2.0  c
    """
    scope = Scope.of(data, env, sys._getframe(1))
    terms, options = terms_in(Formula(formula), scope), Options.given(weights, subset, offset, contrasts, na_action)
    frame = whole_frame(Evaluator(scope, Phase.WHOLE), terms.variables, terms.offsets, options)
    survey = Survey.of(frame)
    survey.require_rows()
    named: list[tuple[str, Any]] = []
    for variable, value in frame.values.items():
        if isinstance(value, Factor):
            levels = learn_levels(variable, value, survey)
            value = Factor(codes_among(value, levels), levels, ordered=value.ordered)
        named += _frame_columns(variable.name, picked(value, frame.positions))
    for name in ("weights", "offset"):
        if name in frame.options:
            named += _frame_columns(f"({name})", picked(frame.options[name], frame.positions))
    columns = dict(zip(made_unique([name for name, _ in named]), (column for _, column in named), strict=True))
    return pd.DataFrame(columns, scope.pairing.labels(frame.kept), copy=False)


def _frame_columns(name: str, value: Value) -> list[tuple[str, Any]]:
    if not isinstance(value, Numeric):
        return [(name, to_pandas(value))]
    return [(name + suffix, column.astype(float)) for suffix, column in zip(value.suffixes, value.columns, strict=True)]
