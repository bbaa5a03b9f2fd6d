"""lm and glm as a regressor and a classifier."""

# ruff: noqa: N803  (scikit-learn passes X by that name)

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ...errors import DataError, FormulaError
from ...fit.families import Family
from ...fit.inference.prediction import Scale
from ...fit.leastsquares.problem import Backend
from ...fit.links import Link
from ...fit.models.glm.call import GeneralizedLinearModel, glm
from ...fit.models.glm.model import Generalized
from ...fit.models.lm import LinearModel, lm
from ...fit.rows import Chunk
from ...formula.formula import Formula, one_sided, terms_of
from ...grammar.tree import Name
from ...modelframe.data.tables import DataTable
from ...modelframe.data.values import Value, as_numeric
from ...modelframe.expressions.learning import Learned
from ...modelframe.frame.frame import new_frame
from ...modelframe.frame.options import Contrasts, Options, Unseen
from ...numerics.arrays import AnyArray, Floats
from .base import FormulaEstimator

_TARGET = ...  # A key that no table has, and that is still itself after pickling.


def _fetch(table: DataTable, target: Floats, key: Any) -> Any:
    return target if key is _TARGET else table.fetch(key)


class _FormulaModel(FormulaEstimator):
    formula: str | Formula
    env: Mapping[str, Any] | None
    unseen: Unseen
    model_: LinearModel | GeneralizedLinearModel

    def _prepared(self, table: DataTable, target: Floats | None) -> tuple[Formula, DataTable]:
        formula = one_sided(self.formula)
        if target is not None:
            return self._with_target(formula, table, target)
        if formula.response is None:
            raise FormulaError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; or name a response left of ~"
            )
        return formula, table

    def _with_target(self, formula: Formula, table: DataTable, target: Floats) -> tuple[Formula, DataTable]:
        """The target becomes a column, under the name on the left of the formula or else a new one."""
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
        keys = {**table.keys_by_name, name: _TARGET}
        table = replace(table, fetch=partial(_fetch, table, target), keys_by_name=keys)
        return formula, replace(table, source=table)  # Columns that are read after the fit must find it too.

    def _keep(self, model: LinearModel | GeneralizedLinearModel) -> Self:
        self.model_, self.design_ = model, model.design
        return self

    def _response(self, table: DataTable, learned: Learned) -> Value:
        if (response := terms_of(one_sided(self.formula)).response) is None:
            raise FormulaError("score needs y, since the formula names no response")
        return new_frame(learned, table, [response], (), Options(na_action="pass")).values[response]

    @property
    def _coefficients(self) -> Floats:
        check_is_fitted(self)
        estimates = np.array(self.model_.coefficients).T
        return np.where(np.isnan(estimates), 0, estimates)

    @property
    def coef_(self) -> Floats:
        """One for each column of the design but the intercept; 0 where `model_` has NaN."""
        return self._coefficients[..., int(self.design_._layout.intercept) :]

    @property
    def intercept_(self) -> Floats | float:
        return self._coefficients.T[0] * 1 if self.design_._layout.intercept else 0.0


class FormulaRegressor(RegressorMixin, _FormulaModel):  # type: ignore[misc]
    """`lm` as a regressor, or with `family` `glm`. The response is passed as `y`, or is the formula's left side.

    `model_` is the fit. Rows with missing predictors are not fitted, and are predicted as NaN.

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
        family: str | Family | None = None,
        link: str | Link | None = None,
        contrasts: Contrasts = None,
        backend: str | Backend = "auto",
        tol: float = 1e-7,
        env: Mapping[str, Any] | None = None,
        unseen: Unseen = "error",
    ) -> None:
        self.formula = formula
        self.family = family
        self.link = link
        self.contrasts = contrasts
        self.backend = backend
        self.tol = tol
        self.env = env
        self.unseen = unseen

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` and `sample_weight` are paired with the rows by position, as everywhere in scikit-learn."""
        table = self._learn_columns(X)
        try:
            y = y if y is None else check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        except ValueError as error:
            raise DataError(str(error)) from None
        weights = None if sample_weight is None else np.asarray(sample_weight)
        options: Any = {name: getattr(self, name) for name in ("backend", "tol", "contrasts", "env")} | {
            "weights": weights
        }
        if self.family is None and self.link is None:
            return self._keep(lm(*self._prepared(table, y), **options))
        return self._keep(glm(*self._prepared(table, y), self.family, self.link, **options))

    def predict(self, X: Any) -> Floats:
        table = self._table(X)
        scale: Scale = None if isinstance(self.model_, LinearModel) else "response"
        return np.array(self.model_.predict(table, type=scale, unseen=self.unseen))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared. Without `y`, the left side of the formula is evaluated on `X`."""
        predictions = self.predict(X)
        target = as_numeric(self._response(self._table(X), self.design_._learned)).floats if y is None else y
        try:
            return float(r2_score(target, predictions, sample_weight=sample_weight))
        except ValueError as error:
            raise DataError(f"these rows cannot be scored: {error}") from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.family is None
        return tags


class FormulaClassifier(ClassifierMixin, _FormulaModel):  # type: ignore[misc]
    """A binomial `glm`, without a penalty, as a classifier of two classes. The second of `classes_` is the success.

    An aliased column has no effect, as in R.
    A row that the model leaves open, as one in the gap between separated classes, has a probability of one half.

    >>> from wilkinson.integrations.sklearn import FormulaClassifier
    >>> classifier = FormulaClassifier("~ x0").fit([[0], [0], [0], [1], [1]], ["no", "no", "yes", "no", "yes"])
    >>> classifier.predict_proba([[0]]).round(3), classifier.predict([[0]]).tolist()
    (array([[0.667, 0.333]]), ['no'])
    """

    def __init__(
        self,
        formula: str | Formula = "~ .",
        *,
        link: str | Link | None = None,
        contrasts: Contrasts = None,
        env: Mapping[str, Any] | None = None,
        unseen: Unseen = "error",
    ) -> None:
        self.formula = formula
        self.link = link
        self.contrasts = contrasts
        self.env = env
        self.unseen = unseen

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        table = self._learn_columns(X)
        response = terms_of(one_sided(self.formula)).response
        y = self._labels(table) if y is None and response else y
        classes, target = (None, None) if y is None else _two_classes(y)
        if response and response.name not in table:  # Classes need no transforming back.
            raise FormulaError("the left side must be a column of X, or be left empty for y")
        # Weights are not numbers of trials, and the quasi family does not ask that they be.
        family, weights = ("binomial", None) if sample_weight is None else ("quasibinomial", np.asarray(sample_weight))
        model = glm(
            *self._prepared(table, target), family, self.link, weights=weights, contrasts=self.contrasts, env=self.env
        )
        _require_complete(model.omitted)
        self.classes_ = classes
        return self._keep(model)

    def _labels(self, table: DataTable) -> AnyArray:
        if (response := terms_of(one_sided(self.formula)).response) is None or response.name not in table:
            raise FormulaError("this needs y, or a left side that is a column of X")
        return np.asarray(table[response.name])

    def predict_proba(self, X: Any) -> Floats:
        table, model = self._table(X), cast(Generalized, self.model_._model).with_aliased_at_zero()
        successes = np.array(GeneralizedLinearModel(model).predict(table, type="response", unseen=self.unseen))
        if (is_open := np.isnan(successes)).any():
            frame = Chunk.of_new(model.layout, model.learned, table, Options(), self.unseen).frame
            _require_complete(frame.size - frame.count)
            successes[is_open] = 0.5
        return np.column_stack([1 - successes, successes])

    def predict(self, X: Any) -> AnyArray:
        successes = self.predict_proba(X)[:, 1]
        return np.asarray(self.classes_)[(successes > 0.5).astype(np.intp)]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are classed rightly."""
        found = self.predict(X)
        return float(
            accuracy_score(self._labels(self._table(X)) if y is None else y, found, sample_weight=sample_weight)
        )

    @property
    def _coefficients(self) -> Floats:
        return super()._coefficients[None]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = tags.input_tags.allow_nan = False
        return tags


def _require_complete(incomplete: int) -> None:
    if incomplete:
        raise DataError(f"{incomplete:,} of the rows have NaN, and so no class; drop or impute them, or use addNA(g)")


def _two_classes(y: Any) -> tuple[AnyArray, Floats]:
    try:
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        kind = type_of_target(labels, input_name="y", raise_unknown=True)
    except (TypeError, ValueError) as error:
        raise DataError(str(error)) from None
    if kind != "binary":
        raise DataError(f"Only binary classification is supported. The type of the target is {kind}.")
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise DataError("y has only one class")
    return classes, codes.astype(np.float64)
