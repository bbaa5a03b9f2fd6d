"""A term that only divides the rows: the group of a random effect, or an absorbed factor."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError, listing
from ...formula.terms import Term, term_label
from ...numerics.arrays import Integers, look_up
from ..data.groups import Groups, whole_numbers
from ..data.values import Numeric, picked
from ..frame.frame import ModelFrame
from ..frame.options import Unseen


@dataclass(frozen=True, eq=False)
class Grouping:
    term: Term
    keys: pd.Index[Any]

    @property
    def label(self) -> str:
        return term_label(self.term)

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(_spelled, self.keys))

    @property
    def index(self) -> pd.Index[Any]:
        names = [variable.label for variable in self.term]
        return self.keys.set_names(names if isinstance(self.keys, pd.MultiIndex) else names[0])

    def merge(self, other: Grouping) -> Grouping:
        return Grouping(self.term, self.keys.append(other.keys[self.keys.get_indexer(other.keys) < 0]))

    def codes(self, frame: ModelFrame, unseen: Unseen = "nan") -> Integers:
        """For all the frame's rows; -1 where the group is missing, and -2 where it was never seen."""
        if self.term in frame.groups:
            return frame.groups[self.term]
        groups = groups_of(self.term, frame)
        places = self.keys.get_indexer(groups.keys)
        codes: Integers = look_up(np.append(np.where(places < 0, -2, places), -1), groups.codes)
        if unseen == "error" and (rows := np.flatnonzero(codes[frame.positions] == -2)).size:
            row = int(frame.positions[rows[0]])
            level = _spelled(groups.keys[groups.codes[row]])
            raise DataError(
                f"{self.label}, {frame.scope.pairing.row(row)}: the level {level!r} was never seen; "
                f"the known levels are {listing(self.levels)}; see unseen=",
                row=frame.scope.pairing.label(row),
                levels=(level,),
            )
        return codes


def groups_of(term: Term, frame: ModelFrame, in_order: bool = False) -> Groups:
    groups = (Groups.of(frame.values[variable], in_order) for variable in term)
    return reduce(lambda first, second: first.crossed(second, in_order), groups)


def absorbed_in(frame: ModelFrame, term: Term, only_used: bool = False) -> Grouping:
    """Its keys are in no order. Where no row was dropped they may include some without rows, which saves a pass."""
    require_ids(term, frame)
    groups = groups_of(term, frame)
    groups = groups if frame.kept is None and not only_used else groups.in_use(frame.kept)
    frame.groups[term] = groups.codes
    return Grouping(term, groups.keys)


def require_ids(term: Term, frame: ModelFrame) -> None:
    """A measurement after a bar was meant as an instrument, or as a slope."""
    for variable in term:
        value = frame.values[variable]
        if isinstance(value, Numeric) and not value.unit and value.stored.dtype.kind == "f":
            kept = value if frame.kept is None else picked(value, frame.kept)
            if isinstance(kept, Numeric) and whole_numbers(kept) is None:
                message = (
                    f"{variable.label} has fractional values, but after | it would make a group of each; write "
                    f"factor({variable.label}) if they are codes, or see model_matrices if it is an instrument"
                )
                raise DataError(variable.node.span.point(message))


def _spelled(key: Any) -> str:
    return ":".join(map(str, key)) if isinstance(key, tuple) else str(key)
