"""Random-effect terms, and their sparse matrices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...formula.bars import Bar
from ...numerics.arrays import Integers, Mask, Sparse, code_type
from ..frame.frame import ModelFrame, Survey
from ..frame.options import Options, Unseen
from .grouping import Grouping, groups_of, require_ids
from .layout import Layout
from .reading import matrix_of


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """A random-effect term. `Z` is a `csc_array` that has, for each of the `levels` in turn, all the `columns`.

    >>> [term] = wk.model_matrix("~ (x | g)", {"x": [1, 2, 3], "g": ["a", "b", "a"]}, random=True).random
    >>> term.group, term.levels, term.columns
    ('g', ('a', 'b'), ('(Intercept)', 'x'))
    >>> term.Z.toarray()
    array([[1., 1., 0., 0.],
           [0., 0., 1., 2.],
           [1., 3., 0., 0.]])
    """

    group: str
    levels: tuple[str, ...]
    columns: tuple[str, ...]
    Z: Sparse

    def __repr__(self) -> str:
        return f"<RandomTerm ({' + '.join(self.columns)} | {self.group}) of {len(self.levels):,} levels>"


@dataclass(frozen=True, slots=True, eq=False)
class CodedBar:
    effects: Layout
    grouping: Grouping
    is_split: bool

    @classmethod
    def learn(cls, bar: Bar, options: Options, frame: ModelFrame, survey: Survey) -> CodedBar:
        require_ids(bar.group, frame)
        groups = groups_of(bar.group, frame, in_order=True).in_use(frame.kept)
        frame.groups[bar.group] = groups.codes
        return cls(
            Layout.learn(bar.effects, options, frame.values, survey), Grouping(bar.group, groups.keys), bar.is_split
        )

    def terms(self, frame: ModelFrame, unseen: Unseen | None) -> list[RandomTerm]:
        grouping, names = self.grouping, self.effects.columns
        codes = grouping.codes(frame, unseen or "nan")
        codes = codes if frame.kept is None else codes[frame.kept]
        effects = matrix_of(self.effects, frame, sparse=True, unseen=unseen)
        pieces = (
            [(names[at : at + 1], effects[:, [at]]) for at in range(len(names))]
            if self.is_split
            else [(names, effects)]
        )
        count, is_blank = len(grouping.keys), (codes == -1) if unseen == "zero" else (codes < 0)
        return [
            RandomTerm(grouping.label, grouping.levels, columns, _by_group(matrix, codes, count, is_blank))
            for columns, matrix in pieces
        ]


def _by_group(effects: Sparse, codes: Integers, count: int, is_blank: Mask) -> Sparse:
    """The row-wise product with the groups' dummies. A row without a group has a NaN, so that Z @ b does too."""
    from scipy.sparse import csc_array

    (size, width), rows, values = effects.shape, effects.indices, effects.data
    index_type = code_type(max(count * width, len(rows) + size, 2**16))
    columns = codes.astype(index_type).take(rows) * width
    columns += np.repeat(np.arange(width, dtype=index_type), np.diff(effects.indptr))
    if codes.min(initial=0) < 0:
        blank, has_group = np.flatnonzero(is_blank).astype(index_type), columns >= 0
        rows, columns = np.append(rows[has_group], blank), np.append(columns[has_group], 0 * blank)
        values = np.append(values[has_group], np.full(len(blank), np.nan))
    return csc_array((values, (rows, columns)), shape=(size, count * width))
