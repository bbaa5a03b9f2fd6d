"""Finds tools that failed or gave another answer, since the time of a wrong answer means nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .records import Result, Status

# The peers that solve the normal equations, or absorb factors by iteration, keep about six digits.
_TOLERANCE = 1e-5


def problems(results: Sequence[Result]) -> Iterator[str]:
    groups = defaultdict(list)
    for result in results:
        groups[replace(result.task, input_kind="")].append(result)
        if result.status is Status.FAILED:
            yield f"{result.task}: {result.tool} failed: {result.message}"
    for group in groups.values():
        # The warm-up's answer is checked too: it is all that a capped peer leaves.
        yield from _disagreements(group, "sample_answer")
        yield from _disagreements(group, "answer")


def _disagreements(group: list[Result], field: str) -> Iterator[str]:
    answers = [(result, answer) for result in group if (answer := getattr(result, field))]
    for result, answer in answers[1:]:
        first, expected = answers[0]
        if len(answer) != len(expected) or not np.allclose(answer, expected, rtol=_TOLERANCE, atol=0):
            yield f"{result.task}: {field} of {result.tool} is {answer}, but of {first.tool} {expected}"
