"""Linear functions of the coefficients, and the scales on which they are shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....errors import ModelError
from ....formula.formula import terms_of
from ....formula.terms import Variable
from ....grammar.tree import Call, Chain, Group, Member, Name, Node, Number, Unary, quoted_name
from ....modelframe.data.values import as_numeric
from ....modelframe.expressions.evaluate import Evaluator, Phase
from ....modelframe.expressions.learning import Learned
from ....modelframe.expressions.scope import Scope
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
    if _is_column(node) or (model.family and (model.link is not IDENTITY) and not _undoing(model)):
        return model.link
    if model.link is IDENTITY and (found := _undoing(model)):
        return found
    raise ModelError(
        'type="response" can undo a link, or a log, square root or reciprocal of the response, '
        + f"but not {model.formula.response}"
        + " and its link together" * (model.link is not IDENTITY)
    )


def undone_name(model: Model) -> str | None:
    """Of the response's transformation, if `to_response` would undo it."""
    found = _undoing(model)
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


def _undoing(model: Model) -> Link | None:
    match _bare(_response(model)):
        case Chain(operators=("/",), operands=(Number(value=1), inner)):
            function, (name, scale, added) = "inverse", ("inverse", 1.0, 0.0)
        case Call(function=function, arguments=(only,)) if function.removeprefix("np.") in _UNDONE:
            inner, (name, scale, added) = only.value, _UNDONE[function.removeprefix("np.")]
        case _:
            return None
    sign, shift = _sign_and_shift(model.learned, inner)
    is_plain = (scale, sign, shift + added) == (1, 1, 0)
    return LINKS[name] if is_plain else _stretched(LINKS[name], function, scale, sign, shift + added)


def _sign_and_shift(learned: Learned, node: Node) -> tuple[float, float]:
    """With which the node is sign * y + shift, where y has no constant added, however that is written."""
    match node := _bare(node):
        case Unary(operator="+" | "-"):
            addends = [(node.operator, node.operand)]
        case Chain() if {*node.operators} <= {"+", "-"}:
            addends = list(zip(("+", *node.operators), node.operands, strict=True))
        case _:
            return 1.0, 0.0
    evaluator, varying, shift = Evaluator(Scope.of({}), Phase.NEW, learned), [], 0.0
    for operator, operand in addends:
        sign, variable = 1.0 if operator == "+" else -1.0, Variable.of(operand)
        if learned.column_keys([variable]):
            own_sign, own_shift = _sign_and_shift(learned, operand)
            varying.append(sign * own_sign)
            shift += sign * own_shift
        else:
            shift += sign * as_numeric(evaluator.found(variable).value).floats.item()
    return max(varying, default=1.0), shift


_UNDONE = {
    "log": ("log", 1.0, 0.0),
    "log1p": ("log", 1.0, 1.0),
    "log2": ("log", math.log(2), 0.0),
    "log10": ("log", math.log(10), 0.0),
    "sqrt": ("sqrt", 1.0, 0.0),
}


def _stretched(link: Link, name: str, scale: float, sign: float, shift: float) -> Link:
    """For link(sign * y + shift) / scale. Differences are then no longer ratios of y, and the name says so."""
    inner = f"{shift:g} - y" if sign < 0 else f"y {'+-'[shift < 0]} {abs(shift):g}"
    return Link(
        f"{name.removesuffix('1p')}({inner})" if shift or sign < 0 else name,
        lambda mu: link.link(sign * mu + shift) / scale,
        lambda eta: sign * (link.inverse(eta * scale) - shift),
        lambda eta: sign * link.derivative(eta * scale) * scale,
    )
