"""Property-based tests for design matrices and least-squares backends. Needs the [testing] extra."""

from ..errors import MissingExtraError

try:
    import hypothesis as _  # noqa: F401
except ImportError as error:
    raise MissingExtraError.of("hypothesis", "testing") from error

from .backend_laws import check_backend
from .design_laws import check_design
from .strategies import formulas, formulas_with_data, frames

__all__ = ["check_backend", "check_design", "formulas", "formulas_with_data", "frames"]
