"""Sizes on each side of the points where the engine changes its method."""

import pytest


@pytest.fixture(params=[60, 6_000])
def rows(request):
    """Householder QR and plain loops; then cross-products and hashed text."""
    return request.param


@pytest.fixture(params=[60, 6_000, 300_000])
def any_rows(request):
    """Also threads, and several blocks of rows."""
    return request.param


@pytest.fixture(params=[1, 1_000, 50_000])
def copies(request):
    """How often to repeat a small example, which leaves its coefficients as they are."""
    return request.param
