"""Hypothesis strategies for formulas, for frames, and for pairs that always compile."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import pandas as pd
from hypothesis import strategies as st

from ..errors import WilkinsonError, require_choice
from .definition import FUNCTIONS, KINDS, OPERATORS, RESPONSE, Expression, Model, Variable, Whole
from .tables import MOST_LEVELS, Layout

_DEPTH = 2
_GROUP_KINDS = ("factor", "text", "ordered")
_MOST_SUMMANDS = 4


def formulas(
    *,
    operators: Collection[str] = OPERATORS,
    functions: Collection[str] = tuple(FUNCTIONS),
    kinds: Collection[str] = tuple(KINDS),
    intercept: bool | None = None,
    response: bool = True,
    full_rank: bool = False,
    max_variables: int = 4,
    parts: int = 1,
    bars: int = 0,
) -> st.SearchStrategy[str]:
    """Formulas over the columns of `frames`. They shrink towards `y ~ x`.

    - `operators`: any of + : * / %in% - ^
    - `functions`: any of I, log, sqrt, scale, poly, bs, factor, C.
    - `kinds`: any of numeric (x, z, w), factor (a, b, c), text (s), ordered (o), logical (p), integer (k).
    - `intercept`: always, never (`- 1`), or either if None.
    - `response`: whether `y` is on the left.
    - `full_rank`: use each column in one way only, and add every term's margins with `+`.
    - `parts`: the most parts, divided by `|`. `bars`: the most random-effect terms, such as `(x | a)`.

    >>> from hypothesis import find
    >>> from wilkinson.testing import formulas
    >>> find(formulas(kinds=["factor"], intercept=False), lambda formula: True)
    'y ~ a - 1'
    """
    language = Language.of(operators, functions, kinds, intercept, response, full_rank, max_variables, parts, bars)
    return st.composite(lambda draw: str(language.draw(draw)[0]))()


def frames(
    columns: Mapping[str, str] | None = None,
    *,
    functions: Collection[str] = tuple(FUNCTIONS),
    kinds: Collection[str] = tuple(KINDS),
    response: bool = True,
    missing: bool = False,
    empty_cells: bool = True,
    max_levels: int = 3,
    max_free_rows: int = 20,
) -> st.SearchStrategy[pd.DataFrame]:
    """Frames on which all `formulas` of the same `functions` and `kinds` compile.

    - `columns`: names of your own, each with its kind, instead of those of `kinds`.
    - `response`: whether there is also a numeric column `y`.
    - `missing`: whether values may be missing. Every level is still seen in some complete row.
    - `empty_cells`: whether combinations of levels may be absent from the complete rows.
    - `max_free_rows`: how many arbitrary rows may join those that the other options call for.

    >>> from hypothesis import find
    >>> from wilkinson.testing import frames
    >>> find(frames({"dose": "numeric", "arm": "text"}, functions=[]), lambda frame: True)
         y  dose arm
    0  1.0   1.0   A
    1  2.0   2.0   B
    """
    named = _columns_of(kinds) if columns is None else columns
    if not named or (response and RESPONSE in named):
        raise WilkinsonError(f"columns must name some predictors, and {RESPONSE!r} only with response=False")
    slots, layout = _uses(named, functions), _layout(missing, empty_cells, False, max_levels, max_free_rows)
    return st.composite(lambda draw: layout.draw(draw, slots, response))()


def formulas_with_data(
    *,
    operators: Collection[str] = OPERATORS,
    functions: Collection[str] = tuple(FUNCTIONS),
    kinds: Collection[str] = tuple(KINDS),
    intercept: bool | None = None,
    response: bool = True,
    missing: bool = False,
    empty_cells: bool = True,
    full_rank: bool = False,
    max_variables: int = 4,
    max_levels: int = 3,
    max_free_rows: int = 20,
    parts: int = 1,
    bars: int = 0,
) -> st.SearchStrategy[tuple[str, pd.DataFrame]]:
    """Pairs of a formula and a frame of just its columns, which always compile.

    The options are those of `formulas` and `frames`. With `full_rank`, the design matrix has full column rank.

    >>> from hypothesis import find
    >>> from wilkinson.testing import formulas_with_data
    >>> pairs = formulas_with_data(kinds=["numeric"], functions=["poly"], max_variables=1, max_free_rows=2)
    >>> formula, frame = find(pairs, lambda pair: "poly" in pair[0])
    >>> formula, frame.shape
    ('y ~ poly(x, 2)', (3, 2))
    """
    language = Language.of(operators, functions, kinds, intercept, response, full_rank, max_variables, parts, bars)
    layout = _layout(missing, empty_cells, full_rank, max_levels, max_free_rows)
    return _cases(language, layout).map(lambda case: (case.formula, case.frame))


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """A pair from `formulas_with_data`, with the formula's meaning still attached."""

    whole: Whole
    frame: pd.DataFrame

    @property
    def model(self) -> Model:
        return self.whole.parts[0]

    @property
    def formula(self) -> str:
        return str(self.whole)

    def __str__(self) -> str:
        return f"{self.formula}\n\n{self.frame.to_string()}"


def cases(options: Mapping[str, object]) -> st.SearchStrategy[Case]:
    """From the options of `formulas_with_data`, whose signature is the one place for their defaults."""
    defaults = formulas_with_data.__kwdefaults__ or {}
    for name in options:
        require_choice("an option", name, defaults)
    given = {**defaults, **options}
    rows = [given.pop(name) for name in ("missing", "empty_cells", "max_levels", "max_free_rows")]
    return _cases(Language.of(**given), _layout(rows[0], rows[1], given["full_rank"], rows[2], rows[3]))


@st.composite
def _cases(draw: st.DrawFn, language: Language, layout: Layout) -> Case:
    whole, pool = language.draw(draw)
    names = [variable.column for variable in pool]
    slots = [
        [variable for variable in whole.mentioned if variable.column == name and name not in names[:at]]
        for at, name in enumerate(names)
    ]
    return Case(whole, layout.draw(draw, slots, language.response))


@dataclass(frozen=True, slots=True)
class Language:
    """The formulas that may be drawn."""

    operators: tuple[str, ...]
    uses: Sequence[Sequence[Variable]]
    """For each column, the variables that can be made of it."""
    intercept: bool | None
    response: bool
    full_rank: bool
    max_variables: int
    parts: int
    bars: int

    @classmethod
    def of(
        cls,
        operators: Collection[str],
        functions: Collection[str],
        kinds: Collection[str],
        intercept: bool | None,
        response: bool,
        full_rank: bool,
        max_variables: int,
        parts: int,
        bars: int,
    ) -> Language:
        if not kinds:
            raise WilkinsonError("kinds must name at least one kind of variable")
        _require_range("max_variables", max_variables, 1, 8)
        _require_range("parts", parts, 1, 4)
        _require_range("bars", bars, 0, 4)
        if bars and not {*kinds} & {*_GROUP_KINDS}:
            raise WilkinsonError(f"bars need groups, and so one of the kinds {', '.join(_GROUP_KINDS)}")
        uses = _uses(_columns_of(kinds), functions)
        return cls(
            _chosen("operators", operators, OPERATORS), uses, intercept, response, full_rank, max_variables, parts, bars
        )

    def draw(self, draw: st.DrawFn) -> tuple[Whole, list[Variable]]:
        """The model, and the small pool that its variables come from, so that terms overlap as real ones do."""
        pool = [self._variable(draw) for _ in range(self.max_variables)]
        if self.full_rank:
            pool = [next(first for first in pool if first.column == variable.column) for variable in pool]
        parts, bars = [self._model(draw, pool)], {}
        if self.parts > 1:
            parts += [self._model(draw, pool) for _ in range(draw(st.integers(0, self.parts - 1)))]
        if self.bars:
            groups = st.sampled_from([uses[0] for uses in self.uses if uses[0].kind in _GROUP_KINDS])
            for group in draw(st.lists(groups, min_size=1, max_size=self.bars, unique=True)):
                bars[group] = Model(Expression.of([draw(st.sampled_from(pool))]), draw(st.booleans()), False)
        return Whole(parts, bars), [*pool, *bars]

    def _model(self, draw: st.DrawFn, pool: Sequence[Variable]) -> Model:
        summand = _expressions(self.operators, pool, _DEPTH)
        summands = draw(st.lists(summand, min_size=1, max_size=_MOST_SUMMANDS if "+" in self.operators else 1))
        right = _sum(summands)
        if self.full_rank:
            right = _sum([right, *map(Expression.of, right.missing_margins())])
        intercept = draw(st.sampled_from([True, False])) if self.intercept is None else self.intercept
        return Model(right, intercept, self.response)

    def _variable(self, draw: st.DrawFn) -> Variable:
        uses = draw(st.sampled_from(self.uses))
        call = draw(st.integers(0, 2 * len(FUNCTIONS)))  # Bare about half the time.
        return uses[call % len(uses) if call <= len(FUNCTIONS) else 0]


@st.composite
def _expressions(draw: st.DrawFn, operators: Sequence[str], pool: Sequence[Variable], depth: int) -> Expression:
    """A strategy at every node, with the same draws at every depth, so that a node can shrink to its operand."""
    operator = draw(st.sampled_from([None, *operators, None]))
    if operator is None or not depth:
        return Expression.of([draw(st.sampled_from(pool))])
    operands = _expressions(operators, pool, depth - 1)
    left = draw(operands)
    if operator == "^":  # Of one term it is a slip for I(x^2), and earns a warning.
        return left.raised(draw(st.integers(2, 3))) if len(left.terms) > 1 else left
    joined = left.joined(operator, draw(operands))
    return joined if joined.terms else left  # Formula languages disagree about operands with no terms.


def _sum(summands: Sequence[Expression]) -> Expression:
    return reduce(lambda left, right: left.joined("+", right), summands)


def _chosen(option: str, given: Collection[str], choices: Collection[str]) -> tuple[str, ...]:
    """In our order and not the caller's, which for a set would differ from run to run."""
    for one in given:
        require_choice(f"each of {option}", one, choices)
    return tuple(choice for choice in choices if choice in set(given))


def _columns_of(kinds: Collection[str]) -> dict[str, str]:
    return {name: kind for kind in _chosen("kinds", kinds, KINDS) for name in KINDS[kind]}


def _uses(columns: Mapping[str, str], functions: Collection[str]) -> list[list[Variable]]:
    _chosen("kinds", columns.values(), KINDS)
    calls = _chosen("functions", functions, FUNCTIONS)
    return [
        [Variable(name, kind), *(Variable(name, kind, call) for call in calls if kind in FUNCTIONS[call].kinds)]
        for name, kind in columns.items()
    ]


def _layout(missing: bool, empty_cells: bool, full_rank: bool, max_levels: int, max_free_rows: int) -> Layout:
    _require_range("max_levels", max_levels, 2, MOST_LEVELS)
    _require_range("max_free_rows", max_free_rows, 0, 1000)
    return Layout(missing, empty_cells, full_rank, max_levels, max_free_rows)


def _require_range(option: str, given: int, least: int, most: int) -> None:
    if not (isinstance(given, int) and least <= given <= most):
        raise WilkinsonError(f"{option} must be a whole number from {least} to {most}, not {given!r}")
