"""What `cluster=` says: one or more ways to divide the rows. It is read as terms, and never as arithmetic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import DataError, FormulaError
from ...formula.formula import Formula
from ...formula.terms import Variable, term_label
from ...grammar.parser import parse_expression, parse_formula
from ...grammar.tree import Chain, Group, Node, Number, Unary
from ...modelframe.data.groups import Groups
from ...modelframe.data.tables import as_table, is_table
from ..rows import Chunk

Cluster: TypeAlias = "str | Formula | ArrayLike | Sequence[str | ArrayLike] | pd.DataFrame | None"
"""A term such as "firm" or "firm:year", or an array with an entry for each row; or a sum or a list of them."""

MAX_WAYS = 8
_NOT_TERMS = frozenset({"-", "*", "/", "%in%", "|", "+", ":", "^"})


@dataclass(frozen=True, slots=True, eq=False)
class Way:
    """One way of clustering: the cells of some variables, or the entries of an array."""

    label: str | None
    columns: tuple[Variable | Any, ...]

    def groups(self, chunk: Chunk) -> Groups:
        """Of the kept rows."""
        return reduce(Groups.crossed, (_kept_groups(chunk, column) for column in self.columns))


def _kept_groups(chunk: Chunk, column: Variable | Any) -> Groups:
    groups = Groups.of(chunk.column(column, "cluster"))
    codes = chunk.arrays.kept_rows(groups.codes)
    if codes.min(initial=0) < 0:
        row = chunk.frame.scope.pairing.row(int(chunk.frame.positions[codes.argmin()]))
        raise DataError(f"cluster is missing in {row}")
    return replace(groups, codes=codes)


def variables_of(ways: Sequence[Way]) -> list[Variable]:
    return [column for way in ways for column in way.columns if isinstance(column, Variable)]


def read_ways(cluster: Any, rows: int | None) -> list[Way]:
    """A list that has an entry for each of the data's `rows` holds labels, and not terms."""
    found = list(_ways(cluster, rows))
    ways = list({frozenset(way.columns) if way.label else way: way for way in found}.values())
    if not 0 < len(ways) <= MAX_WAYS:
        raise DataError(f"cluster must be from 1 to {MAX_WAYS} terms or arrays, or have one entry for each row")
    return ways


def _ways(cluster: Any, rows: int | None) -> Iterator[Way]:
    if isinstance(cluster, str | Formula):
        for node in _operands(_right_side(str(cluster)), "+"):
            term = tuple(dict.fromkeys(map(_variable, _operands(node, ":", "^"))))
            yield Way(term_label(term), term)
    elif isinstance(cluster, list | tuple) and len(cluster) != rows and all(map(_is_way, cluster)):
        for one in cluster[: MAX_WAYS + 1]:
            yield from _ways(one, rows)
    elif isinstance(cluster, pd.DataFrame):
        yield from (Way(None, (column,)) for _, column in cluster.items())
    elif is_table(cluster):
        yield from (Way(None, (column,)) for column in as_table(cluster).values())
    else:
        yield Way(None, (cluster,))


def _is_way(entry: Any) -> bool:
    return isinstance(entry, str | Formula) or np.iterable(entry)


def _right_side(text: str) -> Node:
    return parse_formula(text).right if text.lstrip().startswith("~") else parse_expression(text)


def _operands(node: Node, *operators: str) -> Iterator[Node]:
    if isinstance(node, Group):
        yield from _operands(node.inner, *operators)
    elif isinstance(node, Chain) and set(node.operators) <= set(operators):
        for operand in node.operands:
            yield from _operands(operand, *operators)
    else:
        yield node


def _variable(node: Node) -> Variable:
    operators = node.operators if isinstance(node, Chain) else (node.operator,) if isinstance(node, Unary) else ()
    if isinstance(node, Number) or _NOT_TERMS.intersection(operators):
        message = "cluster takes a:b for the cells of a and b, a + b for two-way clustering, and I() for arithmetic"
        raise FormulaError(node.span.point(message))
    return Variable.of(node)
