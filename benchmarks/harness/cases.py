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
    RARE = auto()
    SHUFFLED = auto()
    SKEWED = auto()


class Firms(Enum):
    """How the workers of a ten-year panel are joined to firms."""

    NONE = auto()
    RANDOM = auto()
    CHAIN = auto()
    FEW_MOVERS = auto()
    NEIGHBOURS = auto()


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
    family: str | None = None
    link: str | None = None
    firms: Firms | None = None  # for a panel, whose factors are worker, year and firm

    @property
    def columns(self) -> list[str] | None:
        """The predictors, if the formula only adds them. Peers without formulas can fit no other."""
        terms = self.formula.partition("~ ")[2].split(" + ")
        is_plain = all(term.isalnum() for term in terms) and not (self.contrasts or self.subset or self.has_missing)
        return terms if is_plain else None

    @property
    def compared(self) -> list[str]:
        """In a panel, the peers only approximate the degrees of freedom behind a standard error."""
        return ["Estimate"] if self.firms else ["Estimate", "Std. Error"]

    @property
    def python_formula(self) -> str:
        return self.python or self.formula

    @property
    def has_missing(self) -> bool:
        return self.trait is Trait.MISSING

    @property
    def sample_rows(self) -> int:
        """Rows enough to estimate every coefficient, for warming up and for the fit behind `predict`."""
        return max(20_000 if self.trait is Trait.RARE else 2_000, 3 * self.width, 3 * max(self.levels, default=0))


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

GLMS = (
    Case("logistic", f"y ~ {_numerics(20)}", 21, 20, family="binomial"),
    _mixed("logistic-mixed", family="binomial"),
    Case("poisson-50-levels", "y ~ x1 + x2 + A + B", 61, 2, (50, 10), family="poisson"),
    Case("poisson-interaction", "y ~ x1*A*B", 30, 1, (3, 5), family="poisson"),
    _mixed("probit", family="binomial", link="probit"),
    _mixed("gamma", family="Gamma", link="log"),
    _mixed("poisson-weights", family="poisson", weights="w"),
    _mixed("rare-events", family="binomial", trait=Trait.RARE),
)


def _panel(name: str, absorbed: str, firms: Firms = Firms.NONE, numerics: int = 2, **changes) -> Case:
    formula = f"y ~ {_numerics(numerics)} | {absorbed}"
    return Case(name, formula, numerics, numerics, absorbing=formula, firms=firms, **changes)


_ALL_THREE = "worker + year + firm"
PANELS = (
    _panel("worker", "worker"),
    _panel("worker-year", "worker + year"),
    _panel("random-firms", _ALL_THREE, Firms.RANDOM),
    _panel("chained-firms", _ALL_THREE, Firms.CHAIN),
    _panel("few-movers", _ALL_THREE, Firms.FEW_MOVERS),
    _panel("near-movers", _ALL_THREE, Firms.NEIGHBOURS),
    _panel("shuffled", _ALL_THREE, Firms.FEW_MOVERS, trait=Trait.SHUFFLED),
    _panel("skewed", "worker + firm", Firms.RANDOM, trait=Trait.SKEWED),
    _panel("ten-covariates", "worker + year", numerics=10),
    _panel("poisson-panel", "worker + year", family="poisson"),
)

RANDOM_EFFECTS = Case("random-effects", "y ~ x1 + (1 + x1 | A) + (1 | B)", 2, 1, (50_000, 500))
THREE_PARTS = Case("three-parts", "y ~ x1 + x2 + A | x3 + B | x1 + C", 22, 3, (3, 5, 10))

CASES = {
    case.name: case
    for case in (*MODELS, *GLMS, *PANELS, RANDOM_EFFECTS, THREE_PARTS, FIFTEEN_TERMS, SMALL_MODEL, FORTY_COLUMNS)
}
