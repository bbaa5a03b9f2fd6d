"""What each family takes as a response."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....errors import DataError, listing
from ....modelframe.data.values import as_numeric
from ....modelframe.design.layout import Layout
from ....numerics.arrays import Floats, Mask
from ...families import Family, inner_mean, is_binomial
from ...rows import Chunk

_WHOLE = 1e-3  # Proportions are often rounded.


def as_glm_layout(layout: Layout, family: Family) -> Layout:
    assert layout.response
    names, levels, label = layout.response_names, layout.response_levels, layout.response.label
    if levels is not None and not is_binomial(family):
        raise DataError(f"the response {label} is text or a factor, but the {family.name} family needs numbers")
    if levels is not None and len(levels) != 2:
        raise DataError(
            f"a binomial response has two levels, but {label} has {listing(levels)}; "
            f'say which are successes, as in I({label} == "{levels[-1]}")'
        )
    if len(names) == 1:
        return layout
    if len(names) > 2 or not is_binomial(family):
        raise DataError(f"glm takes one response, or for the binomial cbind(successes, failures), not {listing(names)}")
    return replace(layout, response_names=(label,), counts_trials=True)


def counts_of(layout: Layout, chunk: Chunk) -> Floats | None:
    """The successes and failures of the kept rows, if they were given so."""
    if not (layout.counts_trials and layout.response):
        return None
    return as_numeric(chunk.frame.values[layout.response]).floats[chunk.frame.positions]


def require_response(layout: Layout, family: Family, chunk: Chunk, y: Floats) -> None:
    def refuse(bad: Mask, values: Floats, fault: str) -> None:
        if bad.any():
            at = int(bad.argmax())
            row = chunk.frame.scope.pairing.row(int(chunk.frame.positions[at]))
            raise DataError(f"{layout.response_names[0]} has {values[at]:.7g} in {row}, but {fault}")

    (low, high), weights = family.bounds, chunk.weights
    if (counts := counts_of(layout, chunk)) is not None:
        for column in counts.T:
            refuse(column < 0, column, "a count cannot be negative")
            if family.dispersion:
                refuse(_is_fractional(column), column, "binomial counts are whole; see quasibinomial")
        return
    if y.min(initial=np.inf) <= low or y.max(initial=-np.inf) >= high:
        advice = "; for counts write cbind(successes, failures), or proportions with weights=" * is_binomial(family)
        refuse((y < low) | (y > high), y, f"a {family.name} response lies from {low:g} to {high:g}{advice}")
        inside = np.array([inner_mean(family)])
        for bound in filter(np.isfinite, family.bounds):
            with np.errstate(all="ignore"):
                if not np.isfinite(family.deviance(np.array([bound], float), inside)).all():
                    refuse(y == bound, y, f"a {family.name} response cannot be {bound:g}")
    if is_binomial(family) and family.dispersion:
        fault = "its successes there are not whole; give the numbers of trials as weights=, or use quasibinomial"
        refuse(_is_fractional(y if weights is None else y * weights), y, fault)


def _is_fractional(counts: Floats) -> Mask:
    found: Mask = abs(counts - np.rint(counts)) > _WHOLE
    return found
