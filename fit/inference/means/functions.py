"""Linear functions of the coefficients, and the scales on which they are shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....errors import ModelError
from ....formula.formula import terms_of
from ....grammar.tree import Call, Chain, Group, Member, Name, Node, Number, quoted_name
from ....numerics.arrays import Floats
from ...links import IDENTITY, LINKS, Link
from ...model import Model
from ..covariance import Covariance


@dataclass(frozen=True, eq=False)
class Functions:
    model: Model
    covariance: Covariance
    """Of the coefficients."""
    rows: Floats
    offsets: Floats

    def combined(self, weights: Any) -> Functions:
        """`weights` is sparse, so that a function without an estimate spoils only those that use it."""
        return replace(self, rows=weights @ self.rows, offsets=weights @ self.offsets)

    @cached_property
    def estimates(self) -> Floats:
        return np.where(
            self.model.can_estimate(self.rows), self.rows @ self.model.coefficients[:, 0] + self.offsets, np.nan
        )

    @cached_property
    def own_covariance(self) -> Covariance:
        return self.covariance.of_combinations(np.nan_to_num(self.rows))

    @cached_property
    def errors(self) -> Floats:
        return np.where(np.isnan(self.estimates), np.nan, self.own_covariance.standard_errors())

    @cached_property
    def df(self) -> Floats:
        return np.where(np.isnan(self.estimates), np.nan, self.own_covariance.df_of_each())


def transformation_name(model: Model) -> str | None:
    """Of the link, or else of the function that the formula applies to the response."""
    if model.link is not IDENTITY:
        return model.link.name
    node = _response(model)
    return node.function if isinstance(node, Call) and node.function != "cbind" and not quoted_name(node) else None


def to_response(model: Model) -> Link:
    """What takes the linear predictor to the response's own scale."""
    node = _bare(_response(model))
    if _is_column(node) or (model.family and (model.link is not IDENTITY) and not _undoing(node)):
        return model.link
    if model.link is IDENTITY and (found := _undoing(node)):
        return found
    raise ModelError(
        'type="response" can undo a link, or a log, square root or reciprocal of the response, '
        + f"but not {model.formula.response}"
        + " and its link together" * (model.link is not IDENTITY)
    )


def undone_name(model: Model) -> str | None:
    """Of the response's transformation, if `to_response` would undo it."""
    found = _undoing(_bare(_response(model)))
    return found.name if found else None


def _response(model: Model) -> Node:
    response = terms_of(model.written).response
    assert response
    return response.node


def _bare(node: Node) -> Node:
    if isinstance(node, Call) and node.function == "I" and len(node.arguments) == 1:
        return _bare(node.arguments[0].value)
    return _bare(node.inner) if isinstance(node, Group) else node


def _is_column(node: Node) -> bool:
    return isinstance(node, Name | Member) or bool(quoted_name(node))


def _undoing(node: Node) -> Link | None:
    match node:
        case Chain(operators=("/",), operands=(Number(value=1), _)):
            return LINKS["inverse"]
        case Call(function=function, arguments=(only,)) if function.removeprefix("np.") in _UNDONE:
            (name, scale, shift), inner = _UNDONE[function.removeprefix("np.")], _bare(only.value)
            if isinstance(inner, Chain) and inner.operators == ("+",):
                shift += sum(one.value for one in inner.operands if isinstance(one, Number))
            return LINKS[name] if (scale, shift) == (1, 0) else _stretched(LINKS[name], function, scale, shift)
    return None


_UNDONE = {
    "log": ("log", 1.0, 0.0),
    "log1p": ("log", 1.0, 1.0),
    "log2": ("log", math.log(2), 0.0),
    "log10": ("log", math.log(10), 0.0),
    "sqrt": ("sqrt", 1.0, 0.0),
}


def _stretched(link: Link, name: str, scale: float, shift: float) -> Link:
    """For link(y + shift) / scale. Differences are no longer ratios if there is a shift, and the name says so."""
    return Link(
        f"{name.removesuffix('1p')}(y + {shift:g})" if shift else name,
        lambda mu: link.link(mu + shift) / scale,
        lambda eta: link.inverse(eta * scale) - shift,
        lambda eta: link.derivative(eta * scale) * scale,
    )
