"""What every estimator does with `X`."""

# ruff: noqa: N803  (scikit-learn passes X by that name)

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from ...errors import DataError, listing
from ...modelframe.data.tables import DataTable, as_table, is_dask, is_table


class _CellError(DataError, TypeError):
    """Bad data to us, and by scikit-learn's convention a TypeError."""


class FormulaEstimator(BaseEstimator):  # type: ignore[misc]
    def _forget(self) -> None:
        """So that a fit which fails leaves the estimator unfitted."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "design_")

    def _learn_columns(self, X: Any) -> DataTable:
        self._forget()
        if _has_names(X):
            table = as_table(X.copy(deep=False) if isinstance(X, pd.DataFrame) else X)
            self.feature_names_in_ = np.array(table.columns(), dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)
            return table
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
