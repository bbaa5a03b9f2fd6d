"""The models that are timed.

Every model has `x1` as a plain term. Its slope has the same name and value in every tool, whatever the tool
calls the other columns or does with aliased ones, so it is the number by which fits are compared.
"""

from dataclasses import dataclass
from enum import Enum, auto

PROBE = "x1"


class Trait(Enum):
    """What sets a case's data apart from independent normal columns and unordered categoricals."""

    TEXT = auto()
    ORDERED = auto()
    MISSING = auto()
    EMPTY_CELLS = auto()
    FAR_FROM_ZERO = auto()
    OUTLIERS = auto()


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    formula: str
    width: int  # columns of the design matrix
    numerics: int  # named x1, x2, ...
    levels: tuple[int, ...] = ()  # of the factors, named A, B, ...
    trait: Trait | None = None
    weights: str | None = None
    subset: str | None = None
    contrasts: str | None = None
    python: str | None = None  # the spelling for formulaic and patsy, where R's means something else
    absorbing: str | None = None  # the spelling for fixest and pyfixest, where a dense matrix is too large
    max_rows: int | None = None

    @property
    def python_formula(self) -> str:
        return self.python or self.formula

    @property
    def has_missing(self) -> bool:
        return self.trait is Trait.MISSING

    @property
    def sample_rows(self) -> int:
        """Rows enough to estimate every coefficient, for warming up and for the fit behind `predict`."""
        return max(2_000, 3 * self.width)


def _numerics(count: int) -> str:
    return " + ".join(f"x{number}" for number in range(1, count + 1))


def _mixed(name: str, **changes) -> Case:
    return Case(name, "y ~ x1 + x2 + x3 + A + B + C", 19, 3, (3, 5, 10), **changes)


def _two_coded(name: str, coding: str, **changes) -> Case:
    python = f"y ~ x1 + C(A, {coding}) + C(B, {coding})"
    return Case(name, "y ~ x1 + A + B", 15, 1, (5, 10), python=python, **changes)


CORE = (
    Case("numeric", f"y ~ {_numerics(20)}", 21, 20),
    _mixed("mixed"),
    Case("interaction", "y ~ x1*A*B", 30, 1, (3, 5)),
    Case("50-levels", "y ~ x1 + x2 + A + B", 61, 2, (50, 10)),
    Case("1000-levels", "y ~ x1 + x2 + A", 1002, 2, (1000,), absorbing="y ~ x1 + x2 | A"),
    Case("text", "y ~ x1 + x2 + A", 12, 2, (10,), Trait.TEXT),
)

OTHER_SHAPES = (
    _mixed("missing", trait=Trait.MISSING),
    _mixed("weights", weights="w"),
    _mixed("subset", subset="x2 > 0"),
    Case("splines", "y ~ x1 + bs(x2, df=5) + bs(x3, df=5)", 12, 3),
    _two_coded("ordered", "Poly", trait=Trait.ORDERED),
    _two_coded("sum-contrasts", "Sum", contrasts="contr.sum"),
    Case("nested", "y ~ x1 + A/B", 21, 1, (4, 5), python="y ~ x1 + A + A:B"),
    Case("empty-cells", "y ~ x1 + A*B", 21, 1, (4, 5), Trait.EMPTY_CELLS),
    Case(
        "large-factors",
        "y ~ x1 + x2 + A + B + C",
        1400,
        2,
        (1000, 300, 100),
        absorbing="y ~ x1 + x2 | A + B + C",
    ),
    Case("500-numeric", f"y ~ {_numerics(500)}", 501, 500, max_rows=50_000),
    Case("far-from-zero", f"y ~ {_numerics(10)}", 11, 10, trait=Trait.FAR_FROM_ZERO),
    Case("six-way", "y ~ x1*x2*x3*A*B*C", 216, 3, (3, 3, 3), max_rows=100_000),
)

MODELS = CORE + OTHER_SHAPES

FIFTEEN_TERMS = Case("15-terms", f"y ~ {_numerics(12)} + A + B + C", 20, 12, (3, 4, 3, 200), Trait.OUTLIERS)
CLUSTER = "D"  # the one factor of FIFTEEN_TERMS that is not in its formula
SMALL_MODEL = Case("small-model", "y ~ x1 + x2 + A", 6, 3, (4, 10))  # x3 and B are left to add and cluster by
FORTY_COLUMNS = Case("40-columns", "y ~ x1 + x2 + x3 + x4 + A + B", 40, 4, (25, 12))

CASES = {case.name: case for case in (*MODELS, FIFTEEN_TERMS, SMALL_MODEL, FORTY_COLUMNS)}
