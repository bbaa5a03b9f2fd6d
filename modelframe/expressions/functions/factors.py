"""Functions that make factors, and choose their contrasts."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....errors import DataError, LimitError, listing
from ...data.contrasts import Contrast, indicators, resized, rows_by_label
from ...data.labels import distinct_positions, positions
from ...data.levels import LevelCensus, codes_among, known_codes, positions
from ...data.values import Factor, Numeric, Value, as_factor, as_labels, as_numeric, matrix_of, recode
from ...matrix.coding import indicators
from ..learning import Learn
from .signature import ContrastSetting, Flag, LabelRows, Setting, String, Strings, Whole, as_string, as_whole

MAX_LEVELS_CROSSED = 1_000_000


def settled(learn: Learn, factor: Factor, census: type[LevelCensus] = LevelCensus) -> Factor:
    """The factor on the levels that all the training rows give, so that its codes mean the same everywhere."""
    levels = tuple(learn(lambda: census.of(factor)))
    return replace(factor, codes=known_codes(factor, levels), levels=levels, order="declared", is_text=False)


def factor(
    learn: Learn,
    x: LabelRows,
    levels: Strings | None = None,
    labels: Strings | None = None,
    *,
    ordered: Flag | None = None,
) -> Value:
    given = as_factor(x)
    if levels is None:
        result = Factor(given.codes, given.levels, "used" if given.order == "declared" else given.order)
    elif len(set(levels)) < len(levels):
        raise DataError(f"the levels {listing(levels)} repeat")
    else:
        result = Factor(recode(given.codes, distinct_positions(given.levels, levels)), tuple(levels))
    if labels is not None:
        result = _relabelled(settled(learn, result), labels)
    is_ordered = given.ordered if ordered is None else ordered
    return replace(result, ordered=True) if is_ordered else result


def _relabelled(factor: Factor, labels: list[str]) -> Factor:
    if len(labels) == 1 < len(factor.levels):
        labels = [f"{labels[0]}{number + 1}" for number in range(len(factor.levels))]
    if len(labels) != len(factor.levels):
        raise DataError(f"there are {len(labels)} labels for the levels {listing(factor.levels)}")
    return Factor.from_labels(factor.codes, [*labels], "declared")


def ordered(learn: Learn, x: LabelRows, levels: Strings | None = None, labels: Strings | None = None) -> Value:
    return factor(learn, x, levels, labels, ordered=True)


def to_ordered(learn: Learn, x: LabelRows) -> Value:
    return ordered(learn, x)


def drop_levels(learn: Learn, x: LabelRows) -> Value:
    return factor(learn, x)


def to_factor(x: LabelRows) -> Factor:
    given = as_factor(x)
    return replace(given, is_text=False) if given.is_text else given


def relevel(learn: Learn, x: LabelRows, ref: Setting) -> Value:
    if not isinstance(x, Factor) or x.ordered:
        raise DataError("it needs an unordered factor; write relevel(factor(x, ordered = FALSE), ...)")
    known = settled(learn, x)
    wanted = as_string(ref)
    first = as_whole(ref) - 1 if isinstance(ref, Numeric) else positions([wanted], known.levels)[0]
    if not 0 <= first < len(known.levels):
        raise DataError(f"ref must be one of {listing(known.levels)}, or its position, not {wanted!r}")
    levels = (known.levels[first], *known.levels[:first], *known.levels[first + 1 :])
    return Factor(codes_among(known, levels), levels)


def interaction(learn: Learn, *factors: LabelRows, drop: Flag = False, sep: String = ".") -> Value:
    result = crossed_factors([settled(learn, as_factor(part)) for part in factors], sep, first_fastest=True)
    return replace(result, order="used") if drop else result


def crossed_factors(parts: list[Factor], sep: str, first_fastest: bool) -> Factor:
    if (count := math.prod(len(part.levels) for part in parts)) > MAX_LEVELS_CROSSED:
        raise LimitError(f"it would have {count:,} levels; the limit is {MAX_LEVELS_CROSSED:,}")
    direction = -1 if first_fastest else 1
    codes = np.zeros((), np.int64)
    for part in parts[::direction]:
        codes = np.where((codes < 0) | part.missing, -1, codes * len(part.levels) + part.codes)
    labels = [sep.join(cell[::direction]) for cell in itertools.product(*(part.levels for part in parts[::direction]))]
    if len(set(labels)) < len(labels):
        raise DataError(f"different cells would get one name, since levels contain {sep!r}; see interaction's sep")
    return Factor(codes, tuple(labels))


def with_contrast(
    learn: Learn,
    x: LabelRows,
    contr: ContrastSetting | None = None,
    how_many: Whole | None = None,
    base: Whole | None = None,
) -> Value:
    """R's C()."""
    given = to_factor(x)
    if contr is None and how_many is None and base is None:
        return given
    given = settled(learn, given)
    count = len(given.levels)
    if isinstance(contr, Factor):
        contrast = Contrast.named(as_string(contr))
    elif contr is None:
        contrast = Contrast.named("poly" if given.ordered else "treatment")
    else:
        matrix = as_numeric(contr)
        contrast = Contrast.of(rows_by_label(matrix.floats, matrix.labels, given.levels), matrix.names)
    if base is not None:
        if contrast.name != "contr.treatment":
            raise DataError("only contr.treatment has a base")
        dummies = treatment(Factor(np.arange(count), given.levels), base)
        contrast = Contrast.of(dummies.floats, dummies.names)
    if contrast.matrix is not None or how_many is not None:
        contrast = resized(contrast, given.levels, count - 1 if how_many is None else how_many)
    return replace(given, contrast=contrast)


def _level_names(n: Value) -> tuple[str, ...]:
    """The contr functions take a number of levels, or the levels."""
    labels = [label or "NA" for label in as_labels(n)] if n.shape else None
    count = as_whole(n) if labels is None else len(labels)
    if not 2 <= count <= 1000:
        raise DataError("a contrast matrix has from 2 to 1,000 levels; for more, give the contrast's name alone")
    return tuple(labels or map(str, range(1, count + 1)))


def treatment(n: Setting, base: Whole = 1) -> Numeric:
    levels = _level_names(n)
    if not 1 <= base <= len(levels):
        raise DataError(f"base must be from 1 to {len(levels)}")
    coding = indicators(levels, omit=base - 1)
    return matrix_of(coding.matrix, coding.suffixes)


def contrast_function(name: str) -> Callable[[Value], Value]:
    def function(n: Setting) -> Value:
        coding = Contrast.named(name).coding(_level_names(n))
        return matrix_of(coding.matrix, None if name in ("sum", "helmert") else coding.suffixes)

    return function
