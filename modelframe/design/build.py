"""model_frame and model_matrix: a formula and data, compiled."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack, overload, runtime_checkable

import pandas as pd

from ...errors import WilkinsonError
from ...formula.formula import Formula, one_sided
from ...formula.terms import Terms
from ...numerics.arrays import Floats, Sparse
from ...numerics.threads import Crew
from ..data.copies import exact_integers, to_pandas
from ..data.levels import codes_among
from ..data.values import Factor, Numeric, Value, picked
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.scope import Scope
from ..frame.frame import Survey, whole_frame
from ..frame.options import Contrasts, NaAction, Options, RowOption, parts_in_scope, terms_in
from .compiling import compile_designs
from .design import ModelMatrix, build_matrix
from .margins import made_unique
from .predictors import learn_levels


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
    random: bool
    specials: Iterable[str]
    full_rank: bool
    drop_unused_levels: bool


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
    random: bool = False,
    specials: Iterable[str] = (),
    full_rank: bool = True,
    drop_unused_levels: bool = True,
) -> ModelMatrix[Any]:
    """R's design matrix for a formula, which may be one-sided; or the matrix of a fitted model.

    The options are those of `lm`. With `na_action="pass"`, rows with missing values are kept.

    - `random`: whether to read terms such as (1 + x | g), which then come in `random`.
    - `specials`: the names of calls, such as "strata", that are to come in `specials` and not as columns.
    - `full_rank`: if not, every factor has all its dummies.
    - `drop_unused_levels`: if not, a factor keeps the levels that it declares.

    >>> m = wk.model_matrix("~ x * g", {"x": [1, 2, 3], "g": ["a", "b", "b"]})
    >>> m.columns
    ('(Intercept)', 'x', 'gb', 'x:gb')
    >>> m.X
    array([[1., 1., 0., 0.],
           [1., 2., 1., 2.],
           [1., 3., 1., 3.]])
    """
    if not isinstance(formula, str | Formula) and isinstance(formula, HasModelMatrix):
        is_default = na_action == "omit" and full_rank and drop_unused_levels and not (random or specials)
        if any(option is not None for option in (data, weights, subset, offset, contrasts, env)) or not is_default:
            raise WilkinsonError("a fitted model has its own rows; for other rows, write fit.design.matrix(newdata)")
        return formula._model_matrix(sparse)
    scope, names = Scope.of(data, env, sys._getframe(1)), _names(specials)
    options = Options.given(weights, subset, offset, contrasts, na_action, full_rank, drop_unused_levels)
    return _matrices([terms_in(one_sided(formula), scope, names, random)], options, scope, names, sparse)[0]


_Formulas: TypeAlias = "str | Formula | Iterable[str | Formula]"


@overload
def model_matrices(
    formulas: _Formulas, data: Any = None, sparse: Literal[False] = False, **options: Unpack[_Keywords]
) -> tuple[ModelMatrix[Floats], ...]: ...
@overload
def model_matrices(
    formulas: _Formulas, data: Any = None, *, sparse: Literal[True], **options: Unpack[_Keywords]
) -> tuple[ModelMatrix[Sparse], ...]: ...
def model_matrices(
    formulas: _Formulas,
    data: Any = None,
    sparse: bool = False,
    *,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
    random: bool = False,
    specials: Iterable[str] = (),
    full_rank: bool = True,
    drop_unused_levels: bool = True,
) -> tuple[ModelMatrix[Any], ...]:
    """A matrix for each part of `y ~ x | z`, or of several formulas, all on the same rows. See `model_matrix`.

    >>> x, z = wk.model_matrices("y ~ x | z", {"y": [1, 2, 3], "x": [4, None, 6], "z": [None, 8, 9]})
    >>> x.X, z.X, z.rows
    (array([[1., 6.]]), array([[1., 9.]]), array([2]))
    """
    scope, names = Scope.of(data, env, sys._getframe(1)), _names(specials)
    options = Options.given(weights, subset, offset, contrasts, na_action, full_rank, drop_unused_levels)
    each = [formulas] if isinstance(formulas, str | Formula) or not isinstance(formulas, Iterable) else formulas
    parts = [terms for formula in each for terms in parts_in_scope(one_sided(formula), scope, names, random)]
    return _matrices(parts, options, scope, names, sparse) if parts else ()


def _names(specials: Iterable[str]) -> tuple[str, ...]:
    return (specials,) if isinstance(specials, str) else tuple(specials)


def _matrices(
    parts: Sequence[Terms], options: Options, scope: Scope, specials: tuple[str, ...], sparse: bool
) -> tuple[ModelMatrix[Any], ...]:
    with Crew():
        return tuple(build_matrix(*found, sparse) for found in compile_designs(parts, options, scope, specials))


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
    terms, options = terms_in(one_sided(formula), scope), Options.given(weights, subset, offset, contrasts, na_action)
    frame = whole_frame(Evaluator(scope, Phase.WHOLE), terms.variables, terms.offsets, options)
    survey = Survey.of(frame, frame.values)
    survey.require_rows()
    named: list[tuple[str, Any]] = []
    for variable, value in frame.values.items():
        if isinstance(value, Factor):
            levels = learn_levels(variable, value, survey, options)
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
    if (ids := exact_integers(value)) is not None:
        return [(name, ids)]
    return [(name + suffix, column.astype(float)) for suffix, column in zip(value.suffixes, value.columns, strict=True)]
