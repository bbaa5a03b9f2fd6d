"""Formulas as scikit-learn estimators. Needs the [sklearn] extra.

`X` is a pandas, Polars or Arrow table, or a mapping, whose columns are found by name; or else an
array, whose columns are called x0, x1, ...
"""

# ruff: noqa: N803  (scikit-learn passes X by that name)

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import DataError, FormulaError, MissingExtraError, listing
from ..fit.leastsquares.problem import Backend
from ..fit.models.lm import lm
from ..formula.formula import Formula, terms_of
from ..grammar.tree import Name
from ..modelframe.data.tables import DataTable, as_table, is_dask, is_table
from ..modelframe.data.values import as_numeric
from ..modelframe.design.compiling import compile_design
from ..modelframe.expressions.scope import Scope
from ..modelframe.frame.frame import new_frame
from ..modelframe.frame.options import Contrasts, Options, terms_in
from ..numerics.arrays import AnyArray, Floats

try:
    from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
    from sklearn.metrics import r2_score
    from sklearn.utils.validation import check_array, check_is_fitted
except ImportError as error:
    raise MissingExtraError.of("scikit-learn", "sklearn") from error

__all__ = ["FormulaRegressor", "FormulaTransformer"]

_TARGET = ...  # A key that no table has, and that is still itself after pickling.


class _CellError(DataError, TypeError):
    """Bad data to us, and by scikit-learn's convention a TypeError."""


class _FormulaEstimator(BaseEstimator):  # type: ignore[misc]
    """What both estimators do with `X`."""

    def _learn_columns(self, X: Any) -> DataTable:
        if _has_names(X):
            table = as_table(X)
            self.feature_names_in_ = np.array(table.columns(), dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)
            return table
        self.__dict__.pop("feature_names_in_", None)  # From an earlier fit.
        unnamed = self._unnamed(X, least_rows=1)
        self.n_features_in_ = unnamed.shape[1]
        return self._named(unnamed)

    def _table(self, X: Any) -> DataTable:
        """Named columns may come in any order, and those that the formula does not read may be absent."""
        check_is_fitted(self)
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return as_table(X)
        unnamed = self._unnamed(X, least_rows=0)
        if unnamed.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {unnamed.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return self._named(unnamed)

    def _input_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)]))

    def _named(self, unnamed: pd.DataFrame) -> DataTable:
        return as_table(unnamed.set_axis(self._input_names(), axis="columns"))

    def _unnamed(self, X: Any, least_rows: int) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):  # Through an array, its columns would lose their types.
            return X
        # Left to itself, NumPy makes text of all the numbers in rows that also hold text.
        rows = np.array(X, dtype=object) if isinstance(X, list) else X
        array = check_array(rows, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows, estimator=self)
        if array.dtype == object and (nested := {dict, list, set, tuple} & set(map(type, array.flat))):
            names = sorted(kind.__name__ for kind in nested)
            raise _CellError(f"each cell of the X argument must be a string or a number, not {listing(names)}")
        return pd.DataFrame(array, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _has_names(X: Any) -> bool:
    """As everywhere in scikit-learn, a DataFrame's default labels are not names."""
    if isinstance(X, pd.DataFrame):
        return any(isinstance(label, str) for label in X.columns)
    if is_dask(X):
        raise DataError("scikit-learn's estimators need their rows in memory; compute() Dask data, or fit them with lm")
    # A sparse matrix in dictionary form is a Mapping too. A lazy table counts, so that it is refused as one.
    is_named = is_table(X) or hasattr(X, "collect_schema") or getattr(getattr(X, "dtype", None), "names", None)
    return bool(is_named) and not hasattr(X, "toarray")


def _fetch(table: DataTable, target: Floats, key: Any) -> Any:
    return target if key is _TARGET else table.fetch(key)


class FormulaTransformer(TransformerMixin, _FormulaEstimator):  # type: ignore[misc]
    """The design matrix of a formula: one row for each row of `X`, with NaN where a value is missing.

    A left side only keeps its columns out of `.`. With `drop_intercept`, factors are coded as they are
    beside an intercept but its column is left out, for an estimator that fits its own.

    >>> from wilkinson.integrations.sklearn import FormulaTransformer
    >>> transformer = FormulaTransformer("~ g + scale(x)").fit(pd.DataFrame({"g": ["a", "b", "b"], "x": [1, 2, 3]}))
    >>> transformer.set_output(transform="pandas").transform(pd.DataFrame({"g": ["b"], "x": [5]}))
       (Intercept)   gb  scale(x)
    0          1.0  1.0       3.0
    """

    def __init__(
        self,
        formula: str | Formula = "~ .",
        *,
        drop_intercept: bool = False,
        sparse: bool = False,
        contrasts: Contrasts = None,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula = formula
        self.drop_intercept = drop_intercept
        self.sparse = sparse
        self.contrasts = contrasts
        self.env = env

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn `design_`, without building the matrix."""
        scope = Scope.of(self._learn_columns(X), self.env)
        terms = terms_in(Formula(self.formula), scope)
        if offsets := [offset.label for offset in terms.offsets]:
            raise FormulaError(f"a transformer has nowhere to put {listing(offsets)}; use FormulaRegressor")
        options = Options.given(None, None, None, self.contrasts, "pass")
        self.design_, _ = compile_design(replace(terms, response=None), options, scope)
        return self

    def transform(self, X: Any) -> Any:
        table = self._table(X)
        matrix = self.design_.matrix(table, self.sparse).X
        return matrix[:, 1:] if self._dropped() else matrix

    def get_feature_names_out(self, input_features: Any = None) -> AnyArray:
        """R's names for the columns. They are spelled as in the formula, whatever `input_features` are."""
        check_is_fitted(self)
        if input_features is not None:
            if hasattr(self, "feature_names_in_") and list(input_features) != self._input_names():
                raise DataError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise DataError(
                    f"input_features should have length equal to number of features ({self.n_features_in_})"
                )
        return np.array(self.design_.columns[self._dropped() :], dtype=object)

    def _dropped(self) -> int:
        return int(self.drop_intercept and self.design_.intercept)


class FormulaRegressor(RegressorMixin, _FormulaEstimator):  # type: ignore[misc]
    """`lm` as a regressor. The response is passed as `y`, or is the left side of the formula, read from `X`.

    `model_` is the `LinearModel`. Rows with missing predictors are not fitted, and are predicted as NaN.

    >>> from wilkinson.integrations.sklearn import FormulaRegressor
    >>> babies = wk.datasets.load("birthweight")
    >>> regressor = FormulaRegressor("weight ~ age + sex").fit(babies)
    >>> round(regressor.score(babies), 2), regressor.model_.df_residual
    (0.64, 21)
    >>> FormulaRegressor("~ I(x0^2)").fit([[1], [2], [3]], [2, 5, 10]).predict([[4]]).round(6)
    array([17.])
    """

    def __init__(
        self,
        formula: str | Formula = "~ .",
        *,
        contrasts: Contrasts = None,
        backend: str | Backend = "auto",
        tol: float = 1e-7,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula = formula
        self.contrasts = contrasts
        self.backend = backend
        self.tol = tol
        self.env = env

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` and `sample_weight` are paired with the rows by position, as everywhere in scikit-learn."""
        table, formula = self._learn_columns(X), Formula(self.formula)
        if y is not None:
            formula, table = self._with_target(formula, table, y)
        elif formula.response is None:
            raise FormulaError(
                "FormulaRegressor requires y to be passed, but the target y is None; or name a response left of ~"
            )
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.model_ = lm(
            formula, table, self.backend, self.tol, weights=weights, contrasts=self.contrasts, env=self.env
        )
        return self

    def predict(self, X: Any) -> Floats:
        table = self._table(X)
        return np.array(self.model_.predict(table))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared. Without `y`, the left side of the formula is evaluated on `X`."""
        predictions, target = self.predict(X), self._response(X) if y is None else y
        try:
            return float(r2_score(target, predictions, sample_weight=sample_weight))
        except ValueError as error:
            raise DataError(f"these rows cannot be scored: {error}") from None

    def _response(self, X: Any) -> Floats:
        table, layout = self._table(X), self.model_.design._layout
        if Formula(self.formula).response is None or (response := layout.response) is None:
            raise FormulaError("score needs y, since the formula names no response")
        frame = new_frame(self.model_.design._learned, table, [response], (), Options(na_action="pass"))
        return as_numeric(frame.values[response]).floats

    def _with_target(self, formula: Formula, table: DataTable, y: Any) -> tuple[Formula, DataTable]:
        """`y` becomes a column, under the name on the left of the formula or else a new one."""
        response = terms_of(formula).response
        if response is None:
            name = "y"
            while name in table or name in (self.env or {}):
                name += "_"
            formula = Formula(f"{name} {formula}")
        elif isinstance(response.node, Name):
            name = response.name
        else:
            # Predictions would be of the left side, and every scorer would compare them with y.
            raise FormulaError(
                f"y was passed, but the formula's response is {response.label}; "
                "pass no y, or leave the left side empty and transform y yourself"
            )
        try:
            target = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        except ValueError as error:
            raise DataError(str(error)) from None
        keys = {**table.keys_by_name, name: _TARGET}
        return formula, replace(table, fetch=partial(_fetch, table, target), keys_by_name=keys)

    @property
    def coef_(self) -> Floats:
        """One for each column of the design, the intercept's included; NaN where aliased. A row for each response."""
        return np.array(self.model_.coefficients).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
