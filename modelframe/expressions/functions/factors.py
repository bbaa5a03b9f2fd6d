"""Functions that make factors, and choose their contrasts."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from ....errors import DataError, LimitError, listing
from ...data.contrasts import POLYNOMIAL, TREATMENT, Contrast, polynomial, resized, rows_by_label
from ...data.labels import distinct_positions, positions
from ...data.levels import LevelCensus, codes_among, codes_present, known_codes
from ...data.values import Factor, Numeric, Value, as_factor, as_labels, as_numeric, matrix_of, recode, text_of
from ...matrix.coding import indicators
from ..learning import Learn
from .signature import (
    ContrastSetting,
    FiniteNumbers,
    Flag,
    LabelRows,
    Setting,
    String,
    Strings,
    Whole,
    as_string,
    as_whole,
)

MAX_LEVELS_CROSSED = 1_000_000


def settled(learn: Learn, factor: Factor, census: type[LevelCensus] = LevelCensus) -> Factor:
    """The factor on the levels that all the training rows give, so that its codes mean the same everywhere."""
    levels = tuple(learn(lambda: census.of(factor)))
    return replace(factor, codes=known_codes(factor, levels), levels=levels, order="declared", is_text=False)


def _settled_first(learn: Learn, factor: Factor) -> Factor:
    """As `settled`, but levels that are new come last. Whoever reads the result by label says what they mean."""
    known = learn(lambda: LevelCensus.of(factor))
    new = compress(factor.levels, (at < 0 for at in positions(factor.levels, known)))
    is_present = set(compress(factor.levels, codes_present(factor.codes.reshape(-1), None, len(factor.levels))))
    levels = (*known, *(level for level in new if level in is_present))
    return replace(factor, codes=codes_among(factor, levels), levels=levels, order="declared", is_text=False)


def add_na(learn: Learn, x: LabelRows, ifany: Flag = False) -> Value:
    given = _settled_first(learn, as_factor(x))
    if "NA" in given.levels:
        raise DataError("it has a level 'NA' already, which the missing values would join")
    return replace(
        given, codes=np.where(given.missing, np.int64(len(given.levels)), given.codes), levels=(*given.levels, "NA")
    )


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
    else:
        result = Factor(recode(given.codes, distinct_positions(given.levels, _unrepeated(levels))), tuple(levels))
    if labels is not None:
        result = _relabelled(settled(learn, result), labels)
    is_ordered = given.ordered if ordered is None else ordered
    return replace(result, ordered=True) if is_ordered else result


def _unrepeated(levels: list[str]) -> tuple[str, ...]:
    if len(set(levels)) < len(levels):
        raise DataError(f"the levels {listing(levels)} repeat")
    return tuple(levels)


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
    known = _settled_first(learn, x)
    wanted = as_string(ref)
    first = as_whole(ref) - 1 if isinstance(ref, Numeric) else positions([wanted], known.levels)[0]
    if not 0 <= first < len(known.levels):
        raise DataError(f"ref must be one of {listing(known.levels)}, or its position, not {wanted!r}")
    levels = (known.levels[first], *known.levels[:first], *known.levels[first + 1 :])
    return Factor(codes_among(known, levels), levels)


def interaction(learn: Learn, *factors: LabelRows, drop: Flag = False, sep: String = ".") -> Value:
    result = crossed_factors([_settled_first(learn, as_factor(part)) for part in factors], sep, first_fastest=True)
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
    base: Setting | None = None,
    *,
    levels: Strings | None = None,
) -> Value:
    """R's C(), and patsy's."""
    given = to_factor(x)
    if levels is not None:
        given = replace(given, codes=known_codes(given, _unrepeated(levels)), levels=tuple(levels), order="declared")
    if contr is None and how_many is None and base is None:
        return given
    known = tuple(learn(lambda: LevelCensus.of(given)))
    if ((codes := codes_among(given, known)) < 0).sum() > given.missing.sum():
        return given  # New rows, with a new level. Contrasts are only read from the training rows.
    given, count = replace(given, codes=codes, levels=known, order="declared"), len(known)
    if isinstance(contr, Factor):
        contrast = contr.contrast or Contrast.named(as_string(contr))
    elif contr is None:
        contrast = Contrast.named("poly" if given.ordered else "treatment")
    else:
        matrix = as_numeric(contr)
        contrast = Contrast.of(rows_by_label(matrix.floats, matrix.labels, given.levels), matrix.names)
    if isinstance(contr, Factor) and contr.contrast:
        base = contr if contr.order == "text" else Numeric(np.array(float(as_string(contr))))
    if base is not None:
        if contrast.name != "contr.treatment":
            raise DataError("only contr.treatment has a base")
        contrast = replace(contrast, base=known[_baseline(base, known)])
    if contrast.matrix is not None or how_many is not None:
        contrast = resized(contrast, given.levels, count - 1 if how_many is None else how_many)
    return replace(given, contrast=contrast)


def _baseline(base: Value, levels: tuple[str, ...]) -> int:
    """From a level, or its position counted from 1."""
    at = as_whole(base) - 1 if isinstance(base, Numeric) else positions([as_string(base)], levels)[0]
    if not 0 <= at < len(levels):
        raise DataError(f"the baseline must be one of {listing(levels)}, or its position, not {as_string(base)!r}")
    return at


def _treatment_with(base: Value) -> Factor:
    """For C() to complete, which knows the levels: the baseline as a label, or as a number if it is a position."""
    return Factor(
        np.zeros((), np.int8), (as_string(base),), "number" if isinstance(base, Numeric) else "text", contrast=TREATMENT
    )


def patsy_treatment(reference: Setting | None = None) -> Value:
    """A number is taken for a level. patsy would go on to try it as a position from 0."""
    return text_of("treatment") if reference is None else _treatment_with(as_factor(reference))


def patsy_contrast(name: str) -> Callable[[], Value]:
    return lambda: text_of(name)


def polynomial_contrast(n: Setting, scores: FiniteNumbers | None = None) -> Value:
    POLYNOMIAL.require_levels(levels := _level_names(n))
    if scores is not None and not len(levels) == len(scores) == len(set(scores.tolist())):
        raise DataError(f"scores must be {len(levels)} different numbers")
    coding = polynomial(np.arange(float(len(levels))) if scores is None else scores)
    return matrix_of(coding.matrix, coding.suffixes)


def _level_names(n: Value) -> tuple[str, ...]:
    """The contr functions take a number of levels, or the levels."""
    labels = [label or "NA" for label in as_labels(n)] if n.shape else None
    count = as_whole(n) if labels is None else len(labels)
    if not 2 <= count <= 1000:
        raise DataError("a contrast matrix has from 2 to 1,000 levels; for more, give the contrast's name alone")
    return tuple(labels or map(str, range(1, count + 1)))


def treatment(n: Setting | None = None, base: Setting | None = None) -> Value:
    if n is None:
        return text_of("treatment") if base is None else _treatment_with(base)
    levels = _level_names(n)
    coding = indicators(levels, omit=0 if base is None else _baseline(base, levels))
    return matrix_of(coding.matrix, coding.suffixes)


def contrast_function(name: str) -> Callable[[Value], Value]:
    def function(n: Setting) -> Value:
        coding = Contrast.named(name).coding(_level_names(n))
        return matrix_of(coding.matrix, None if name in ("sum", "helmert") else coding.suffixes)

    return function
