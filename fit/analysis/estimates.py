"""Tables of means and of contrasts among them, with their tests, intervals and plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ...errors import ModelError, require_choice
from ...modelframe.design.margins import made_unique
from ...numerics.arrays import Floats, Integers
from ..inference.means.adjustments import ADJUSTMENTS, Adjustment, Comparisons
from ..inference.means.contrasts import Method, Weights, place_of
from ..inference.means.functions import Functions
from ..links import IDENTITY, LINKS, Link, interval_of_means
from ..plots.canvas import GivenAxes
from ..plots.intervals import plot_intervals
from ..report.estimates import EstimateTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RATIOS = {
    "log": "ratio",
    "log2": "ratio",
    "log10": "ratio",
    "np.log2": "ratio",
    "np.log10": "ratio",
    "logit": "odds.ratio",
}


@dataclass(frozen=True, eq=False)
class Estimates:
    """Labelled functions, in families that are adjusted apart."""

    functions: Functions
    labels: Mapping[str, Sequence[str] | Sequence[float]]
    by: Sequence[str]
    families: Integers
    heading: str
    scale: str | None
    """The name of the linear predictor's scale, if it is not the response's."""
    link: Link
    """What to undo for showing them."""
    notes: Sequence[str]
    level: float
    adjustment: Adjustment = "none"
    are_pairs: bool = False

    def adjusted(self, adjust: Adjustment | None, level: float | None = None) -> Estimates:
        """As in emmeans, Tukey's method gives way to Sidak's where the comparisons are not all the pairs."""
        require_choice("adjust", adjust := self.adjustment if adjust is None else adjust, ADJUSTMENTS)
        adjust = "sidak" if adjust == "tukey" and not self.are_pairs else adjust
        return replace(self, adjustment=adjust, level=self.level if level is None else level)

    def _by_family(self, method: Adjustment) -> list[tuple[Integers, Comparisons]]:
        """Functions that are not estimable do not count towards their family."""
        functions, covariance = self.functions, self.functions.own_covariance
        counted = np.flatnonzero(~np.isnan(functions.estimates))
        members = np.split(counted, np.flatnonzero(np.diff(self.families[counted])) + 1)
        return [
            (at, Comparisons(method, replace(covariance, bread=covariance.bread[at]), functions.df[at]))
            for at in members
            if len(at)
        ]

    def _columns(self) -> dict[str, Floats]:
        functions, link = self.functions, self.link
        errors = functions.errors * abs(link.derivative(functions.estimates))
        return {self.heading: link.inverse(functions.estimates), "SE": errors, "df": functions.df}

    def _scale_notes(self, what: str) -> tuple[list[str], list[str]]:
        """To stand before the notes on the method, and after."""
        if self.link is not IDENTITY:
            return [], [f"{what} the {self.scale} scale"]
        return [f"Results are given on the {self.scale} (not the response) scale."] * bool(self.scale), []

    def with_tests(self) -> tuple[dict[str, Floats], list[str]]:
        functions, families = self.functions, self._by_family(self.adjustment)
        with np.errstate(all="ignore"):
            t, p, columns = functions.estimates / functions.errors, np.full(len(self.families), np.nan), self._columns()
            for at, family in families:
                p[at] = family.p_values(t[at])
        null = {} if self.link is IDENTITY else {"null": self.link.inverse(0 * functions.estimates)}
        before, after = self._scale_notes("Tests are performed on")
        notes = [*self.notes, *before, *_adjustment_note("P value", families, "tests", self._has_one_each), *after]
        return columns | null | {"z.ratio" if self._is_asymptotic else "t.ratio": t, "p.value": p}, notes

    def with_intervals(self) -> tuple[dict[str, Floats], list[str]]:
        """Holm's method and the false discovery rate have no intervals, so Bonferroni's stand in."""
        families = self._by_family("bonferroni" if self.adjustment in ("holm", "fdr") else self.adjustment)
        centres, margins = self.functions.estimates, self.functions.errors.copy()
        for at, family in families:
            margins[at] *= family.critical_values(self.level)
        with np.errstate(all="ignore"):
            ends, columns = interval_of_means(self.link, centres, centres - margins, centres + margins), self._columns()
        names = ("asymp.LCL", "asymp.UCL") if self._is_asymptotic else ("lower.CL", "upper.CL")
        before, after = self._scale_notes("Intervals are back-transformed from")
        method = [
            f"Confidence level used: {self.level:g}",
            *_adjustment_note("Conf-level", families, "estimates", self._has_one_each),
        ]
        return columns | dict(zip(names, ends, strict=True)), [*self.notes, *before, *method, *after]

    @property
    def _has_one_each(self) -> bool:
        return bool(np.diff(self.families).all())

    @property
    def _is_asymptotic(self) -> bool:
        return bool(np.isinf(self.functions.covariance.df))


def _adjustment_note(
    what: str, families: Sequence[tuple[Integers, Comparisons]], unit: str, has_one_each: bool
) -> list[str]:
    if not families or families[0][1].method == "none" or has_one_each:
        return []
    method, (first, *others) = families[0][1].method, {family.described(unit) for _, family in families}
    varying = "varying family sizes" if method == "tukey" else f"varying numbers of {unit}"
    return [
        f"{what} adjustment: {method} method {'with' if method == 'scheffe' else 'for'} {varying if others else first}"
    ]


@dataclass(frozen=True, eq=False, repr=False)
class ContrastTable(EstimateTable):
    """What `pairs` and `contrast` return.

    >>> means = wk.emmeans(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")), "sex")
    >>> means.pairs().confint()
     contrast estimate   SE df lower.CL upper.CL
     F - M        -163 72.8 21     -314    -11.6
    <BLANKLINE>
    Confidence level used: 0.95
    """

    _estimates: Estimates

    @classmethod
    def _of(cls, estimates: Estimates, shows_tests: bool, warnings: Sequence[str] = ()) -> Self:
        columns, notes = estimates.with_tests() if shows_tests else estimates.with_intervals()
        return cls(estimates.labels, estimates.by, columns, notes, warnings, estimates)

    def confint(self, level: float | None = None, adjust: Adjustment | None = None) -> Self:
        """With intervals, by default under the same adjustment as the tests."""
        return self._of(self._estimates.adjusted(adjust, level), False)

    def test(self, adjust: Adjustment | None = None) -> Self:
        """With tests of zero, on the scale of the linear predictor."""
        return self._of(self._estimates.adjusted(adjust), True)

    def plot(self, ax: GivenAxes = None) -> Figure:
        """The estimates with their intervals, in a panel for each `by` group."""
        estimates, (columns, notes) = self._estimates, self._estimates.with_intervals()
        shown = [name for name in self._labels if name not in self._by]
        rows = list(map(", ".join, zip(*(self._spelled(name, 4) for name in shown), strict=True)))
        groups = [[f"{name} = {text}" for text in self._spelled(name, 4)] for name in self._by]
        panels = [", ".join(group[at] for group in groups) for at in range(len(rows))]
        model, values = estimates.functions.model, np.array(list(columns.values()))[[0, -2, -1]]
        null = None if isinstance(self, MarginalMeans) else float(estimates.link.inverse(np.zeros(1))[0])
        return plot_intervals(
            values, rows, panels, (estimates.heading, ", ".join(shown)), null, (str(model.written), notes), ax
        )


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(ContrastTable):
    """What `emmeans` and `emtrends` return: a table, and the ways to compare its rows.

    >>> means = wk.emmeans(wk.lm("pulse ~ sex * time", wk.datasets.load("pulse")), "time", by="sex")
    >>> means.pairs().to_pandas().round(3)
             contrast sex  estimate     SE    df  t.ratio  p.value
    0  after - before   F     7.667  4.956  20.0    1.547    0.138
    1  after - before   M     7.000  4.956  20.0    1.412    0.173
    """

    contrasts: ContrastTable | None = None
    """Those that `specs` asked for, as in "pairwise ~ g". They are printed after the means."""

    def _page(self) -> Sequence[Any]:
        return [*super()._page(), "", *self.contrasts._page()] if self.contrasts else super()._page()

    def pairs(self, adjust: Adjustment = "tukey", reverse: bool = False) -> ContrastTable:
        """Every difference within each `by` group."""
        return self.contrast("revpairwise" if reverse else "pairwise", adjust)

    def contrast(
        self,
        method: Method = "eff",
        adjust: Adjustment | None = None,
        ref: str | int | None = None,
        *,
        interaction: Method | Sequence[Method] | None = None,
    ) -> ContrastTable:
        """Contrasts within each `by` group.

        - `method`: "pairwise", "revpairwise", "trt.vs.ctrl", "consec", "poly", "eff", or `{label: weights}`.
        - `adjust`: by default Tukey's for pairs, Dunnett's against a control or the previous level, "fdr" for "eff".
        - `ref`: the control's level, by default the first.
        - `interaction`: in place of `method`, one for each factor, or for all. Their contrasts are crossed.

        Under `type="response"`, differences of logs come back as ratios, and of logits as odds ratios.
        """
        from scipy.sparse import block_diag

        means = self._estimates
        if ref is not None and "trt.vs.ctrl" not in (method, interaction):
            raise ModelError('ref is the control of "trt.vs.ctrl", and of no other method')
        members = np.split(np.arange(len(means.families)), np.flatnonzero(np.diff(means.families)) + 1)
        most = sum(len(at) ** 2 // (2 if "pairwise" in str(method) else len(at)) for at in members)
        layout = means.functions.model.layout
        layout.require_memory(4 * most * layout.width, f"{most:,} contrasts", "narrow at=")
        ratio = None if means.link is IDENTITY else _RATIOS.get(means.link.name)
        found = [self._weights(at, method, ref, interaction, "/" if ratio else "-") for at in members]
        matrix = block_diag([weights.matrix for weights in found], "csr")
        ratio = ratio if abs(matrix.sum(axis=1)).max() < 1e-6 * abs(matrix).max() else None
        firsts = np.repeat([at[0] for at in members], [len(weights.labels) for weights in found])
        headings = made_unique(
            [*self._by, *([f"{name} contrast" for name in self._shown] if interaction else ["contrast"])]
        )
        columns = zip(*(label for weights in found for label in weights.labels), strict=True)
        labels: dict[str, Any] = dict(zip(headings[len(self._by) :], map(list, columns), strict=True))
        labels |= {name: [self._labels[name][at] for at in firsts] for name in self._by}
        link = IDENTITY if ratio is None else LINKS["log"] if ratio == "odds.ratio" else means.link
        scale, adjustment = "log odds ratio" if means.scale == "logit" else means.scale, found[0].adjustment
        shown = ratio or "estimate", scale, link, means.notes, means.level, adjustment, adjustment == "tukey"
        contrasts = Estimates(means.functions.combined(matrix), labels, self._by, means.families[firsts], *shown)
        return ContrastTable._of(contrasts.adjusted(adjust), True)

    @property
    def _shown(self) -> list[str]:
        return [name for name in self._labels if name not in self._by]

    def _weights(
        self, rows: Integers, method: Method, ref: object, interaction: Method | Sequence[Method] | None, minus: str
    ) -> Weights:
        parts = [[names[at] for at in rows] for names in map(self._level_names, self._shown)]
        if interaction is None:
            names = [_enclosed(" ".join(row)) for row in zip(*parts, strict=True)]
            levels = list(
                map(" ".join, zip(*([self._spelled(name)[at] for at in rows] for name in self._shown), strict=True))
            )
            control = None if ref is None else place_of(ref, names if str(ref) in names else levels)
            return Weights.of(method, levels if isinstance(method, Mapping) else names, control, minus)
        methods: Any = [interaction] * len(parts) if isinstance(interaction, str | Mapping) else interaction
        factors = [list(map(_enclosed, dict.fromkeys(names))) for names in parts]
        if ref is not None or len(methods) != len(parts) or np.prod(list(map(len, factors))) != len(rows):
            raise ModelError(
                "interaction needs crossed factors and a method for each; its controls are their first levels"
            )
        return Weights.crossed(
            [Weights.of(one, names, None, minus) for one, names in zip(methods, factors, strict=True)]
        )

    def _level_names(self, name: str) -> list[str]:
        """As in emmeans, a level that is a number follows its factor's name."""
        texts = self._spelled(name)
        return (
            [name + text for text in texts] if pd.to_numeric(pd.Series(texts), errors="coerce").notna().all() else texts
        )


def _enclosed(name: str) -> str:
    return f"({name})" if set(name) & set("-+*/") else name
