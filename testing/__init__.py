"""Property-based tests for design matrices and least-squares backends. Needs the [testing] extra."""

from ..errors import MissingExtraError

try:
    import hypothesis as _  # noqa: F401
except ImportError as error:
    raise MissingExtraError.of("hypothesis", "testing") from error

from .backend_laws import check_backend
from .design_laws import check_design
from .language_laws import check_parts, check_random
from .strategies import formulas, formulas_with_data, frames

__all__ = ["check_backend", "check_design", "check_parts", "check_random", "formulas", "formulas_with_data", "frames"]
