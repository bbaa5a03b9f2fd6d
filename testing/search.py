"""A seeded search for the smallest example that breaks a law."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random
from typing import TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

from ..errors import WilkinsonError

Example = TypeVar("Example")


class BrokenLawError(Exception):
    """Its message says which law, and how."""


def require(holds: object, fault: str) -> None:
    # Not `assert`, which python -O would remove.
    if not holds:
        raise BrokenLawError(fault)


def search_each(
    examples: SearchStrategy[Example], judge: Callable[[Example], None], max_examples: int, seed: int
) -> None:
    """As `search`, but it goes on until every law that is broken has its own smallest example."""
    known, reports = set[str](), []

    def judge_anew(example: Example) -> None:
        try:
            judge(example)
        except Exception as error:
            if _law(error) not in known:
                latest[:] = [_law(error)]
                raise

    while True:
        latest: list[str] = []
        try:
            search(examples, judge_anew, max_examples, seed)
        except AssertionError as error:
            known.update(latest)
            reports.append(str(error))
        else:
            break
    if reports:
        raise AssertionError("\n\n".join(f"{number}. {report}" for number, report in enumerate(reports, 1)))


def _law(error: Exception) -> str:
    """A fault's message names its law before any figure."""
    return re.split(r"[:(\d]", str(error))[0] if isinstance(error, BrokenLawError) else type(error).__name__


def search(examples: SearchStrategy[Example], judge: Callable[[Example], None], max_examples: int, seed: int) -> None:
    """Raise AssertionError with the smallest example on which `judge` raises."""
    if not (isinstance(max_examples, int) and max_examples > 0):
        raise WilkinsonError(f"max_examples must be a whole number above 0, not {max_examples!r}")
    faults: list[Exception] = []

    def fails(example: Example) -> bool:
        try:
            judge(example)
        except Exception as error:
            faults[:] = [error]
            return True
        return False

    options = settings(
        max_examples=max_examples,
        database=None,
        deadline=None,
        derandomize=False,  # Hypothesis turns this on under CI, where it would override the seed.
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    try:
        smallest = find(examples, fails, settings=options, random=Random(seed))
    except NoSuchExample:
        return
    (fault,) = faults  # Hypothesis runs the smallest example last.
    if isinstance(fault, BrokenLawError):
        raise AssertionError(f"{fault}\n\n{smallest}")
    raise AssertionError(f"{type(fault).__name__} was raised: {fault}\n\n{smallest}") from fault
