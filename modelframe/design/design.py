"""The public Design, and the matrices that it builds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, Unpack, cast, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from ...errors import WilkinsonError, did_you_mean, listing, require_choice
from ...formula.formula import Formula
from ...formula.terms import Variable, term_label
from ...numerics.arrays import AnyArray, Floats, Integers, Sparse
from ...numerics.threads import Crew
from ..data.pairing import Pairing
from ..data.tables import as_rows, as_table, is_dask
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.learning import Learned
from ..frame.frame import ModelFrame, new_frame
from ..frame.options import Options, Unseen, variable_from
from .documents import from_json, to_json
from .equations import read_equations
from .layout import INTERCEPT, Layout
from .predictors import CodedFactor
from .random import CodedBar, RandomTerm
from .reading import matrix_of, responses_of
from .saving import design_from_record, design_record
from .specials import CodedSpecial, Special

if TYPE_CHECKING:
    from typing_extensions import TypeVar  # Python's own takes a default only from 3.13.

    Matrix = TypeVar("Matrix", bound="Floats | Sparse", default=Floats, covariant=True)
else:
    from typing import TypeVar

    Matrix = TypeVar("Matrix", covariant=True)


class _Choices(TypedDict, total=False):
    unseen: Unseen
    response: bool
    terms: Sequence[str] | None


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
    _bars: tuple[CodedBar, ...] = ()
    _specials: tuple[CodedSpecial, ...] = ()

    @property
    def formula(self) -> Formula:
        """With `.` and every operator multiplied out."""
        terms = self._layout.expanded
        left = next((one.variable for one in self._specials if one.variable not in terms.specials), terms.response)
        return Formula(str(replace(terms, response=left)))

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
        return self._learned.required_columns(self._inputs(None, response=False))

    @property
    def term_variables(self) -> dict[str, tuple[str, ...]]:
        """Each term's variables, spelled as in `variable_columns`, `levels` and `contrasts`."""
        return {term_label(term): tuple(variable.name for variable in term) for term in self._layout.terms}

    @property
    def variable_columns(self) -> dict[str, tuple[str, ...]]:
        """The data columns that each variable reads from new rows."""
        return {variable.name: self._learned.required_columns([variable]) for variable in self._layout.predictors}

    def learned(self, call: str) -> Mapping[str, Any]:
        """What a call such as "poly(x, 2)" or "mean(x)" learned from the data, read-only.

        >>> dict(wk.model_matrix("~ scale(x)", {"x": [1, 2, 3]}).design.learned("scale(x)"))
        {'mean': 2.0, 'n': 3, 'sd': 1.0}
        """
        return self._learned.state_of(variable_from(call))

    def constraints(self, equations: str | Sequence[str] | Any, rhs: ArrayLike = 0) -> tuple[Floats, Floats]:
        """The matrix L and the vector r of L @ coefficients = r, from what `linear_hypothesis` takes.

        >>> wk.model_matrix("~ x + z", {"x": [1, 2], "z": [3, 5]}).design.constraints("x = 2*z + 1")
        (array([[ 0.,  1., -2.]]), array([1.]))
        """
        found = read_equations(equations, rhs, self.columns)
        return found[:, :-1], found[:, -1]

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
    def matrix(
        self, newdata: Any, sparse: Literal[False] = False, **choices: Unpack[_Choices]
    ) -> ModelMatrix[Floats]: ...
    @overload
    def matrix(self, newdata: Any, sparse: Literal[True], **choices: Unpack[_Choices]) -> ModelMatrix[Sparse]: ...
    @overload
    def matrix(self, newdata: Any, sparse: bool, **choices: Unpack[_Choices]) -> ModelMatrix[Floats | Sparse]: ...
    def matrix(
        self,
        newdata: Any,
        sparse: bool = False,
        *,
        unseen: Unseen = "error",
        response: bool = False,
        terms: Sequence[str] | None = None,
    ) -> ModelMatrix[Any]:
        """One row for each new row, with NaN in the terms that a missing value touches.

        - `unseen`: a level that was never seen is an "error", or gives "nan" or "zero" in the terms of its factor.
        - `response`: whether to evaluate the left side too.
        - `terms`: the labels of the only terms to build, which may include "(Intercept)". Only their columns are read.

        The offset is evaluated if `newdata` has its columns. Dask data give a lazy Dask DataFrame.
        """
        require_choice("unseen", unseen, ("error", "nan", "zero"))
        layout, columns = self._layout, None if terms is None else self._columns_of(terms)
        if columns is not None or layout.absorbed:
            layout = replace(layout, absorbed=())
        inputs = self._inputs(terms, response)
        if is_dask(newdata):
            lazily = partial(self.matrix, unseen=unseen, terms=terms)
            return cast(
                "ModelMatrix[Any]",
                _lazy_matrix(lazily, newdata, inputs, sparse or response or bool(self._bars or self._specials)),
            )
        table, offsets = as_table(as_rows(newdata)), layout.offsets
        if layout.offset is True or not (offsets and set(self._learned.required_columns(offsets)) <= set(table)):
            offsets = ()
        with Crew():
            frame = new_frame(self._learned, table, inputs, offsets, Options(na_action="pass"))
            design = self if layout is self._layout else replace(self, _layout=layout)
            return build_matrix(design, frame, sparse, unseen, columns)

    def _inputs(self, terms: Sequence[str] | None, response: bool) -> list[Variable]:
        layout, left = (
            self._layout,
            [one for one in self._specials if one.variable not in self._layout.expanded.specials],
        )
        if response and not (layout.response or left):
            raise WilkinsonError("response=True needs a formula with a left side")
        inputs = [layout.response] if response and layout.response else []
        inputs += [column for one in left * response for column in one.columns]
        if terms is not None:
            return inputs + [one for term in layout.terms if term_label(term) in terms for one in term]
        inputs += layout.predictors
        inputs += [variable for bar in self._bars for variable in (*bar.effects.predictors, *bar.grouping.term)]
        return inputs + [column for one in self._specials if one not in left for column in one.columns]

    def _columns_of(self, terms: Sequence[str]) -> list[int]:
        spans = {INTERCEPT: range(1)} if self.intercept else {}
        spans |= zip(self.terms, self._layout.spans, strict=True)
        if isinstance(terms, str):
            raise WilkinsonError(f"terms is a list of labels, as in terms=[{terms!r}]")
        if unknown := [str(label) for label in terms if label not in spans]:
            hint = did_you_mean(unknown[0], spans) or f"; it has {listing(spans)}"
            raise WilkinsonError(f"the design has no term {unknown[0]!r}{hint}")
        return sorted({column for label in terms for column in spans[label]})

    def to_json(self) -> str:
        """A versioned text that holds no rows and no code, and loses no digit."""
        return to_json("Design", design_record(self._layout, self._learned, self._bars, self._specials))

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
    random: tuple[RandomTerm, ...]
    """The random-effect terms, in the order that they were written."""
    specials: tuple[Special, ...]
    _kept: Integers | None
    _pairing: Pairing
    _chosen: list[int] | None
    """The design's columns that it has, if not all."""

    @property
    def columns(self) -> tuple[str, ...]:
        names = self.design.columns
        return names if self._chosen is None else tuple(names[at] for at in self._chosen)

    @property
    def assign(self) -> Integers:
        return self.design.assign if self._chosen is None else self.design.assign[self._chosen]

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
        columns = columns if self._chosen is None else columns[self._chosen]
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


def build_matrix(
    design: Design, frame: ModelFrame, sparse: bool, unseen: Unseen | None = None, columns: list[int] | None = None
) -> ModelMatrix[Any]:
    """`unseen` is given for new rows."""

    def own(column: AnyArray) -> Floats:
        return (
            column.astype(np.float64) if frame.kept is None else column.take(frame.kept).astype(np.float64, copy=False)
        )

    layout = design._layout
    matrix, responses = (
        matrix_of(layout, frame, sparse, unseen, columns),
        list(map(own, responses_of(layout, frame, bool(unseen)))),
    )
    y = np.array(responses).T if len(responses) > 1 else next(iter(responses), None)
    weights, offset = (None if column is None else own(column) for column in (frame.weights, frame.offset))
    random = tuple(term for bar in design._bars if columns is None for term in bar.terms(frame, unseen))
    specials = tuple(
        one.on(frame, Evaluator(frame.scope, Phase.NEW, design._learned), unseen)
        for one in design._specials
        if one.columns.keys() <= frame.values.keys()
    )
    return ModelMatrix(matrix, y, weights, offset, design, random, specials, frame.kept, frame.scope.pairing, columns)


def _lazy_matrix(build: Callable[[Any], ModelMatrix[Any]], data: Any, inputs: list[Variable], has_more: bool) -> Any:
    from ..frame.partitions import Partitions

    if has_more:
        raise WilkinsonError(
            "a Dask DataFrame cannot hold a sparse matrix, a response, random effects or specials; "
            "call matrix on each partition"
        )
    return Partitions.of(data, inputs).map(lambda partition: build(partition).to_pandas())
