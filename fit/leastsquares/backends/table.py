"""The built-in backends, by name."""

from __future__ import annotations

from ....errors import require_choice
from ..problem import Solver
from .cross_products import auto, cholesky
from .orthogonal import householder, svd

BACKENDS: dict[str, Solver] = {"auto": auto, "qr": householder, "cholesky": cholesky, "svd": svd}


def find_backend(backend: str | Solver) -> Solver:
    if callable(backend):
        return backend
    require_choice("backend, unless it is a function,", backend, BACKENDS)
    return BACKENDS[backend]
