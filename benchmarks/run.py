"""Time wilkinson beside its peers, check that their answers agree, and write the tables."""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import agreement, machine, store, supervisor
from harness.cases import CASES
from harness.inputs import INPUTS
from harness.records import OURS, Result
from harness.report import page
from harness.report.text import outcome
from harness.runner import Runner
from harness.suites import SUITES, Selection, Suite
from harness.tools import TOOLS

HERE = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; all by default")
    add("--case", nargs="+", default=(), choices=CASES, metavar="CASE", help=", ".join(CASES))
    add("--operation", nargs="+", default=(), help="only these, as the progress lines name them")
    add("--rows", nargs="+", default=(), type=lambda text: int(float(text)), help="such as 1e4 1e7")
    add("--input", nargs="+", default=(), choices=INPUTS, metavar="KIND", help=", ".join(INPUTS))
    add("--tool", nargs="+", default=tuple(TOOLS), choices=TOOLS, metavar="TOOL", help=", ".join(TOOLS))
    add("--ours-only", action="store_const", dest="tool", const=(OURS,), help=f"short for --tool {OURS}")
    add("--in-process", action="store_true", help="ours only, in this process, for a profiler")
    add("--cap", type=float, metavar="SECONDS", help="one time cap for every peer")
    add("--results", type=Path, default=HERE / "results.json", metavar="FILE")
    add("--report", action="store_true", help="rewrite these suites' part of results.md")
    add("--report-only", action="store_true", help="do that from the results file, without measuring")
    add("--docs", type=Path, default=HERE.parent / "docs", metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(SUITES)}")
    return arguments


def run_suite(suite: Suite, selection: Selection, runner: Runner) -> list[Result]:
    start, results = time.monotonic(), []
    for task in suite.tasks(selection):
        group = runner.run(suite, task)
        if group:
            print(f"{task} | {' | '.join(f'{each.tool} {outcome(each)}' for each in group)}", flush=True)
        results += group
    for number in range(2, suite.rounds + 1):
        print(f"{suite.name}, round {number} of {suite.rounds}", flush=True)
        results = [runner.again(suite, result) for result in results]
    print(f"{suite.name} took {time.monotonic() - start:.0f} s")
    return results


def measure(suites: list[Suite], arguments: argparse.Namespace) -> list[str]:
    """Run the suites, save those that are sound, and return what went wrong in the others."""
    tools = frozenset([OURS] if arguments.in_process else arguments.tool)
    selection = Selection(arguments.case, arguments.operation, arguments.rows, arguments.input)
    taking_part = tools & {name for suite in suites for name in (OURS, *suite.rivals)}
    supervisor.preload(["pandas", *(TOOLS[name].module for name in taking_part if not TOOLS[name].in_r)])
    all_problems, measured = [], False
    with TemporaryDirectory(prefix="wilkinson-benchmarks-") as scratch:
        runner = Runner(Path(scratch), tools, arguments.cap, arguments.in_process)
        for suite in suites:
            results = run_suite(suite, selection, runner)
            measured |= bool(results)
            all_problems += (problems := list(agreement.problems(results)))
            # A run that leaves tools out would erase their times, so it is only printed.
            if results and not problems and tools >= {OURS, *suite.rivals} and not arguments.in_process:
                description = machine.describe([OURS, *suite.rivals])
                store.update(arguments.results, suite.name, store.SuiteResults(description, results))
                print(page.verdicts(suite.name, results))
    return all_problems if measured else ["nothing in these suites matches the filters"]


def main() -> None:
    arguments = parse_arguments()
    names = arguments.suites or list(SUITES)
    if not arguments.report_only and (problems := measure([SUITES[name] for name in names], arguments)):
        sys.exit("\n".join(["FAILED", *problems]))
    if arguments.report or arguments.report_only:
        page.write(arguments.docs, store.read(arguments.results), names)


if __name__ == "__main__":
    main()
