"""The design matrix as a step of a pipeline."""

# ruff: noqa: N803  (scikit-learn passes X by that name)

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ...errors import DataError, FormulaError, listing
from ...formula.formula import Formula, one_sided
from ...modelframe.design.compiling import compile_design
from ...modelframe.expressions.scope import Scope
from ...modelframe.frame.options import Contrasts, Options, Unseen, terms_in
from ...numerics.arrays import AnyArray
from .base import FormulaEstimator


class FormulaTransformer(TransformerMixin, FormulaEstimator):  # type: ignore[misc]
    """The design matrix of a formula: one row for each row of `X`, with NaN where a value is missing.

    A left side only keeps its columns out of `.`. With `drop_intercept`, factors are coded as they are
    beside an intercept but its column is left out, for an estimator that fits its own. `unseen` is as in
    `Design.matrix`, and `full_rank` and `drop_unused_levels` as in `model_matrix`.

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
        unseen: Unseen = "error",
        full_rank: bool = True,
        drop_unused_levels: bool = True,
    ) -> None:
        self.formula = formula
        self.drop_intercept = drop_intercept
        self.sparse = sparse
        self.contrasts = contrasts
        self.env = env
        self.unseen = unseen
        self.full_rank = full_rank
        self.drop_unused_levels = drop_unused_levels

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn `design_`, without building the matrix."""
        scope = Scope.of(self._learn_columns(X), self.env)
        terms = terms_in(one_sided(self.formula), scope)
        if offsets := [offset.label for offset in terms.offsets]:
            raise FormulaError(f"a transformer has nowhere to put {listing(offsets)}; use FormulaRegressor")
        options = Options.given(None, None, None, self.contrasts, "pass", self.full_rank, self.drop_unused_levels)
        self.design_, _ = compile_design(replace(terms, response=None), options, scope)
        return self

    def transform(self, X: Any) -> Any:
        table = self._table(X)
        matrix = self.design_.matrix(table, self.sparse, unseen=self.unseen).X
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
