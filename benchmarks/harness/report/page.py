"""Writes the full tables, and the manual's chart."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..cases import CASES, Case
from ..records import Result
from ..store import SuiteResults
from ..suites import SUITES, Selection
from . import chart
from .comparison import Comparison, compare
from .sections import SECTIONS
from .targets import TARGETS
from .text import table

_CHART = "images/speed.png"
_METHOD = """\
Each tool runs in its own process, on the same data and cores, with its fastest options, and the answers
must agree. A time is the best of several runs after a warm-up on a few rows; slow calls run once. wilkinson and
the fastest peer then get a second turn each. `>` marks a peer that was stopped at its time cap, and `too dense` one
that would need every dummy column of a large factor. A speed-up is the fastest peer's time over wilkinson's."""


def write(docs: Path, stored: Mapping[str, SuiteResults], names: Sequence[str]) -> None:
    path = docs.parent / "benchmarks" / "results.md"
    page = path.read_text() if path.exists() else "# Benchmark results\n"
    # Suites that were not named, or never run on this machine, keep the text that they have.
    parts = [
        _marked(name, _section(name, stored[name])) if name in names and name in stored else _part(page, name)
        for name in SUITES
    ]
    docs.mkdir(parents=True, exist_ok=True)
    if set(chart.PANELS) <= set(stored) and set(chart.PANELS) & set(names):
        chart.draw({name: _standard(name, stored[name].results) for name in chart.PANELS}, docs / _CHART)
    picture = f"![Speed-up over the fastest peer, by model](../docs/{_CHART})" if (docs / _CHART).exists() else ""
    block = _marked("benchmarks", "\n\n".join(filter(None, [picture, _METHOD, _cases(), *parts])))
    old = _part(page, "benchmarks")
    path.write_text(page.replace(old, block) if old else f"{page}\n{block}\n")


def verdicts(suite: str, results: Sequence[Result]) -> str:
    rows = [
        [verdict.what, verdict.target, verdict.measured, "met" if verdict.met else "**missed**"]
        for verdict in TARGETS[suite](_standard(suite, results))
    ]
    return table(["Figure", "Target", "Measured", "Verdict"], rows) if rows else ""


def _standard(suite: str, results: Sequence[Result]) -> list[Comparison]:
    """The targets speak of the suite's own sizes and inputs, not of those chosen on the command line."""
    tasks = set(SUITES[suite].tasks(Selection()))
    return compare([result for result in results if result.task in tasks])


def _section(name: str, suite: SuiteResults) -> str:
    section = SECTIONS[name]
    paragraphs = [
        f"## {section.title}",
        section.note,
        verdicts(name, suite.results),
        section.layout(compare(suite.results)),
        f"`python benchmarks/run.py {name} --report`. {suite.machine}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _cases() -> str:
    rows = [[case.name, f"`{_abridged(case.formula)}`", f"{case.width:,}", _details(case)] for case in CASES.values()]
    return f"## Cases\n\n{table(['Case', 'Formula', 'Columns', 'Details'], rows)}"


def _abridged(formula: str) -> str:
    return re.sub(r"x1( \+ x\d+){3,} \+ (x\d+)", r"x1 + ... + \2", formula)


def _details(case: Case) -> str:
    details = [
        case.levels and f"levels: {', '.join(map(str, case.levels))}",
        case.trait and case.trait.name.lower().replace("_", " "),
        case.weights and "weights",
        case.subset and f"subset `{case.subset}`",
        case.contrasts,
        case.family,
        case.link,
        case.max_rows and f"run at {case.max_rows:,} rows",
    ]
    return "; ".join(filter(None, details))


def _marked(name: str, text: str) -> str:
    return f"<!-- {name}:start -->\n\n{text}\n\n<!-- {name}:end -->"


def _part(page: str, name: str) -> str:
    found = re.search(f"<!-- {name}:start -->.*?<!-- {name}:end -->", page, re.DOTALL)
    return found[0] if found else ""
