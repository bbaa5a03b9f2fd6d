"""How a fit itself prints."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...numerics.arrays import Floats
from . import numbers
from .page import Grid, Page

_LINE = 80


def coefficient_page(names: Sequence[str], responses: Sequence[str], values: Floats) -> Page:
    if not names:
        return ["No coefficients"]
    texts = [text.replace("NaN", "NA") for text in numbers.plain(values.T, 4)]
    if len(responses) == 1:
        return ["Coefficients:", *named_values(names, texts, gap="  ")]
    columns = np.reshape(texts, (len(responses), -1)).tolist()
    headings = [name.ljust(max(map(len, texts))) for name in responses]
    return ["Coefficients:", Grid(["", *headings], [names, *columns], frozenset({0}), gap="  ")]


def named_values(names: Sequence[str], texts: Sequence[str], gap: str = " ") -> list[Grid]:
    """Names over values, in cells of one width, on as many lines as it takes."""
    width = max(map(len, [*names, *texts]))
    count = max(1, _LINE // (width + len(gap)))
    return [
        Grid(
            [name.rjust(width) for name in names[at : at + count]], [[text] for text in texts[at : at + count]], gap=gap
        )
        for at in range(0, len(names), count)
    ]
