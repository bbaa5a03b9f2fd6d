"""The public Design, and the matrices that it builds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, cast, overload

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from ...errors import WilkinsonError
from ...formula.formula import Formula
from ...numerics.arrays import AnyArray, Floats, Integers, refusing_overflow
from ...numerics.threads import Crew
from ..data.pairing import Pairing
from ..data.tables import as_table, is_dask
from ..expressions.learning import Learned
from ..frame.frame import ModelFrame, new_frame
from ..frame.options import Options
from ..matrix.arrays import Arrays
from ..matrix.dense import dense_matrix
from .layout import Layout
from .predictors import CodedFactor
from .reading import arrays_of, gaps_in
from .saving import design_from_record, design_record, from_json, to_json

if TYPE_CHECKING:
    from scipy.sparse import csc_array
    from typing_extensions import TypeVar  # Python's own takes a default only from 3.13.

    Matrix = TypeVar("Matrix", bound="Floats | Sparse", default=Floats, covariant=True)
else:
    from typing import TypeVar

    Matrix = TypeVar("Matrix", covariant=True)

Sparse: TypeAlias = "csc_array[np.float64]"


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """All that was learned from the data, and no rows. It builds the same columns for any new data.

    >>> design = wk.model_matrix("~ g * scale(x)", {"g": ["a", "b", "b"], "x": [1, 2, 3]}).design
    >>> design.term_columns["g:scale(x)"], design.levels, design.required_columns
    (slice(3, 4, None), {'g': ('a', 'b')}, ('g', 'x'))
    >>> wk.Design.from_json(design.to_json()).matrix({"g": ["b"], "x": [5]}).X
    array([[1., 1., 3., 3.]])
    """

    _layout: Layout
    _learned: Learned

    @property
    def formula(self) -> Formula:
        """With `.` and every operator multiplied out."""
        return Formula(str(self._layout.expanded))

    @property
    def terms(self) -> tuple[str, ...]:
        """Labels as R spells them, without the intercept."""
        return self._layout.labels

    @property
    def intercept(self) -> bool:
        return self._layout.intercept

    @property
    def columns(self) -> tuple[str, ...]:
        return self._layout.columns

    @property
    def assign(self) -> Integers:
        """Each column's term, counted from 1; 0 for the intercept."""
        widths = [int(self.intercept), *map(len, self._layout.spans)]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def term_columns(self) -> dict[str, slice]:
        """Each term's columns, as a slice of `columns` and of the matrix."""
        return {label: slice(span.start, span.stop) for label, span in zip(self.terms, self._layout.spans, strict=True)}

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The data columns that `matrix` needs."""
        return self._learned.required_columns(self._layout.expanded.predictors)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """The levels of each factor, in order."""
        return {name: factor.levels for name, factor in self._factors().items()}

    @property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        """The contrast matrix of each factor, with a row for each level."""
        codings = {name: (one.levels, one.contrasts) for name, one in self._factors().items()}
        return {
            name: pd.DataFrame(coding.matrix.copy(), pd.Index(levels), pd.Index(coding.suffixes))
            for name, (levels, coding) in codings.items()
        }

    @property
    def response_levels(self) -> tuple[str, ...] | None:
        """If the response is a factor, what the codes 0, 1, ... in `y` stand for."""
        return self._layout.response_levels

    def _factors(self) -> dict[str, CodedFactor]:
        return {key.name: one for key, one in self._layout.predictors.items() if isinstance(one, CodedFactor)}

    @overload
    def matrix(self, newdata: Any, sparse: Literal[False] = False) -> ModelMatrix[Floats]: ...
    @overload
    def matrix(self, newdata: Any, sparse: Literal[True]) -> ModelMatrix[Sparse]: ...
    @overload
    def matrix(self, newdata: Any, sparse: bool) -> ModelMatrix[Floats | Sparse]: ...
    def matrix(self, newdata: Any, sparse: bool = False) -> ModelMatrix[Any]:
        """One row for each new row, with NaN in the terms that a missing value touches.

        The offset is evaluated if `newdata` has its columns. Dask data give a lazy Dask DataFrame.
        """
        layout = self._layout
        if is_dask(newdata):
            return cast("ModelMatrix", self._lazy_matrix(newdata, sparse))
        table, offsets = as_table(newdata), layout.offsets
        if layout.offset is True or not (offsets and set(self._learned.required_columns(offsets)) <= set(table)):
            offsets = ()
        with Crew():
            frame = new_frame(self._learned, table, layout.predictors, offsets, Options(na_action="pass"))
            return build_matrix(self, frame, arrays_of(layout, frame, is_new=True), sparse)

    def _lazy_matrix(self, newdata: Any, sparse: bool) -> Any:
        from ..frame.partitions import Partitions

        if sparse:
            raise WilkinsonError("a Dask DataFrame cannot hold a sparse matrix; call matrix on each partition")
        return Partitions.of(newdata, self._layout.predictors).map(lambda part: self.matrix(part).to_pandas())

    def to_json(self) -> str:
        """A versioned text that holds no rows and no code, and loses no digit."""
        return to_json("Design", design_record(self._layout, self._learned))

    @classmethod
    def from_json(cls, text: str | bytes, env: Mapping[str, Any] | None = None) -> Design:
        """Constants were saved; functions of your own must be given again in `env`."""
        return cls(*from_json("Design", text, lambda record: design_from_record(record, env or {})))

    def __repr__(self) -> str:
        return f"<Design of {self._layout.width:,} columns: {self._layout.expanded}>"


@dataclass(frozen=True, eq=False, repr=False)
class ModelMatrix(Generic[Matrix]):
    """A design matrix, with what goes beside it. `X` is a float64 array, or a `csc_array` if sparse.

    >>> m = wk.model_matrix("y ~ g", {"y": [1, 2, None, 4], "g": ["a", "b", "a", "b"]})
    >>> m.to_pandas()
       (Intercept)   gb
    0          1.0  0.0
    1          1.0  1.0
    3          1.0  1.0
    >>> m.y, m.rows, m.assign
    (array([1., 2., 4.]), array([0, 1, 3]), array([0, 1]))
    """

    X: Matrix
    y: Floats | None
    weights: Floats | None
    offset: Floats | None
    design: Design
    _kept: Integers | None
    _pairing: Pairing

    @property
    def columns(self) -> tuple[str, ...]:
        return self.design.columns

    @property
    def assign(self) -> Integers:
        return self.design.assign

    @property
    def rows(self) -> Integers:
        """The positions in the data of the rows that were kept."""
        return np.arange(self.X.shape[0]) if self._kept is None else self._kept.copy()

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    def to_pandas(self) -> pd.DataFrame:
        """`X` on the data's index. A sparse matrix gives sparse columns."""
        index, columns = self._pairing.labels(self._kept), self.design._layout.column_index()
        if isinstance(self.X, np.ndarray):
            return pd.DataFrame(self.X, index, columns, copy=False)
        # Column by column, because pandas fills a whole sparse frame with NaN instead of zero.
        sparse_column: Any = pd.arrays.SparseArray
        matrix: Any = self.X
        return pd.DataFrame(
            {name: sparse_column.from_spmatrix(matrix[:, [at]]) for at, name in enumerate(columns)}, index
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> AnyArray:
        if isinstance(self.X, np.ndarray):
            return np.array(self.X, dtype, copy=copy)
        self.design._layout.require_memory(self.shape[0] * self.shape[1], "a dense copy", "use X as it is")
        return np.asarray(cast("Sparse", self.X).toarray(), dtype)

    def __repr__(self) -> str:
        return f"<ModelMatrix of {self.shape[0]:,} rows and {self.shape[1]:,} columns: {self.design._layout.expanded}>"


def build_matrix(design: Design, frame: ModelFrame, arrays: Arrays, sparse: bool) -> ModelMatrix[Any]:
    def own(column: AnyArray) -> Floats:
        return arrays.kept_rows(column).astype(np.float64, copy=arrays.kept is None)

    matrix = _built(design._layout, arrays, gaps_in(design._layout, frame) if frame.keeps_gaps else [], sparse)
    responses = list(map(own, arrays.responses))
    y = np.array(responses).T if len(responses) > 1 else next(iter(responses), None)
    weights, offset = (None if column is None else own(column) for column in (arrays.weights, arrays.offset))
    return ModelMatrix(matrix, y, weights, offset, design, arrays.kept, frame.scope.pairing)


@refusing_overflow()
def _built(layout: Layout, arrays: Arrays, gaps: list[tuple[Integers, range]], sparse: bool) -> Any:
    plan, finite = layout.plan, arrays
    if gaps:  # Any level will do where the entries are about to be NaN.
        finite = replace(finite, codes=[np.maximum(codes, 0) for codes in finite.codes])
    if sparse:
        from ..matrix.sparse import sparse_matrix, with_gaps

        matrix = sparse_matrix(plan, finite)
        return with_gaps(matrix, gaps) if gaps else matrix
    layout.require_memory(arrays.size * layout.width, f"a dense matrix of {arrays.size:,} rows", "use sparse=True")
    dense = dense_matrix(plan, finite)
    for rows, columns in gaps:
        dense[rows, columns.start : columns.stop] = np.nan
    return dense
