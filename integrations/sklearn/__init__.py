"""Formulas as scikit-learn estimators. Needs the [sklearn] extra.

`X` is a pandas, Polars or Arrow table, or a mapping, whose columns are found by name; or else an
array, whose columns are called x0, x1, ...
"""

from ...errors import MissingExtraError

try:
    import sklearn as _  # noqa: F401
except ImportError as error:
    raise MissingExtraError.of("scikit-learn", "sklearn") from error

from .models import FormulaClassifier, FormulaRegressor
from .transformer import FormulaTransformer

__all__ = ["FormulaClassifier", "FormulaRegressor", "FormulaTransformer"]
