"""aov: analysis of variance in error strata.

The terms of Error() are absorbed one after another. What each adds to the fit of [X y] is that stratum's part of the
data, which is reduced and solved as any other least-squares problem. No matrix of the strata is built.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import DataError, FormulaError, ModelError
from ...formula.algebra import expand
from ...formula.formula import Formula, terms_of
from ...formula.terms import Term, is_call_of, term_label
from ...grammar import tree
from ...modelframe.data.values import Numeric
from ...modelframe.design.layout import Layout
from ...modelframe.expressions.learning import Learned
from ...modelframe.frame.options import Contrasts, NaAction, Options, RowOption
from ...modelframe.matrix.arrays import Arrays, Block
from ...modelframe.matrix.plan import Plan
from ...numerics.arrays import Floats, Integers
from ...numerics.threads import Crew, serial_blas
from ..inference.strata import StratifiedModel, Stratum
from ..leastsquares.absorbed.absorption import Absorption
from ..leastsquares.absorbed.tables import Tables
from ..leastsquares.absorbed.within import Projection, at_levels
from ..leastsquares.reduction import Reduction
from ..leastsquares.solution import Solution
from ..leastsquares.source import Source
from ..model import Gain, Model, Origin
from ..rows import Chunk
from .calls import Call, data_of, require_feasible, require_in_range
from .linear import Linear, gains_in_order
from .lm import LinearModel

_TOL = 1e-7


def aov(
    formula: str | Formula,
    data: Any = None,
    *,
    subset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> StratifiedModel | LinearModel:
    """Analysis of variance with error strata, as for split plots and repeated measures. Without `Error()` it is `lm`.

    >>> data = {"y": [1, 3, 2, 5, 4, 8], "time": list("ababab"), "id": list("ppqqrr")}
    >>> wk.anova(wk.aov("y ~ time + Error(id)", data))["F value"].round(6)["Within", "time"].item()
    27.0
    """
    formula, data = Formula(formula), data_of(data, env, sys._getframe(1))
    call, terms = (
        Call(formula, data, Options.given(None, subset, None, contrasts, na_action), "auto", _TOL),
        terms_of(formula),
    )
    errors = [term for term in terms.terms if any(is_call_of(one.node, {"Error"}) for one in term)]
    if not errors:
        return LinearModel(Linear.of(call))
    if len(errors) > 1 or len(errors[0]) > 1 or len(formula.parts) > 1 or not terms.intercept:
        raise FormulaError("aov takes an intercept, one part, and one Error() that is added to the other terms")
    fixed, units = terms.with_terms(term for term in terms.terms if term not in errors), _units(errors[0][0].node)
    with Crew(), serial_blas():
        layout, learned, origin = replace(call, formula=Formula(str(replace(fixed, absorbed=units)))).compile("aov")
        require_feasible("aov", layout, origin.rows)
        if layout.response_levels is not None or len(layout.response_names) > 1:
            raise ModelError("aov with Error() needs one response, of numbers")
        strata, has_top = list(_strata(layout, origin)), all({*units[0]} <= {*term} for term in units)
    return StratifiedModel(formula, strata, has_top, partial(_ordinary, formula, layout, learned, origin))


def _units(node: tree.Node) -> tuple[Term, ...]:
    assert isinstance(node, tree.Call)
    if len(node.arguments) != 1 or not (units := expand(tree.Sides(None, node.arguments[0].value))[0].terms):
        raise FormulaError(node.span.point("Error() takes the terms of the strata, as in Error(block/plot)"))
    return units


def _ordinary(formula: Formula, layout: Layout, learned: Learned, origin: Origin) -> Model:
    layout = replace(layout, expanded=replace(layout.expanded, absorbed=()), absorbed=())
    return Linear.estimated(formula, layout, learned, replace(origin, rows=origin.rows.reading(layout)), _TOL)


def _strata(layout: Layout, origin: Origin) -> Iterator[Stratum]:
    plan, counts, rows = layout.plan, layout.absorbed_counts, origin.rows

    def tabulate(chunk: Chunk) -> Tables:
        for variable in (variable for grouping in layout.absorbed for variable in grouping.term):
            if isinstance(chunk.frame.values[variable], Numeric):
                message = f"R would take these numbers for one slope; for units write factor({variable.label})"
                raise DataError(variable.node.span.point(message))
        return Tables.of(plan, chunk.arrays, counts)

    def passes(work: Any, merge: Any) -> Any:
        return rows.reduce(lambda chunk: work(chunk.arrays), merge)

    tables = rows.reduce(tabulate, Tables.merge)
    whole, count = Absorption.of(tables), round(tables.weights[0].sum())
    within = whole.reduction(plan, passes, origin.backend)
    require_in_range(within.sizes, layout)
    removed = whole.removed._replace(varying=np.hypot(whole.removed.varying, within.lengths))
    before, rank = np.zeros(whole.projection.effects.shape), 1
    before[: counts[0]] = tables.sums[0].sum(axis=0) / count
    for number, grouping in enumerate(layout.absorbed, 1):
        absorption = whole if number == len(counts) else Absorption.of(tables.of_first(number))
        effects = np.zeros(before.shape)
        effects[: sum(counts[:number])] = absorption.projection.effects
        reduce = partial(_reduced, replace(whole.projection, effects=effects - before), plan, origin)
        if df := absorption.rank.value - rank:
            reduction = replace(
                passes(reduce, Reduction.merge), examples=np.empty(0), removed=removed._replace(room=df)
            )
            yield _stratum(term_label(grouping.term), layout, reduction, df)
        before, rank = effects, absorption.rank.value
    if count > rank:
        yield _stratum("Within", layout, within, count - rank)


@dataclass(frozen=True, eq=False)
class _Between(Source):
    """The difference of two fits to [X y]."""

    projection: Projection
    given: Arrays

    def read(self, rows: slice | Integers) -> tuple[Block, Floats | None]:
        codes = [own[rows if self.given.kept is None else self.given.kept[rows]] for own in self.given.codes]
        values = np.asfortranarray(at_levels(self.projection.effects, self.projection.counts, codes))
        return Block(len(values), list(values.T), [], ()), None


def _reduced(projection: Projection, plan: Plan, origin: Origin, arrays: Arrays) -> Reduction:
    return Reduction.of(_Between(*projection.within(plan, arrays), True, projection, arrays), origin.backend)


def _stratum(label: str, layout: Layout, reduction: Reduction, df: int) -> Stratum:
    solution = Solution.of(reduction, _TOL)
    gains = [
        (name, gain) for name, gain in zip(layout.labels, gains_in_order(layout, solution), strict=True) if gain.df
    ]
    return Stratum(label, gains, Gain(df - solution.rank, solution.rss), solution.upper)
