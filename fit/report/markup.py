"""Pages as Markdown and as LaTeX. Users' names stay text in both."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from ...errors import did_you_mean
from .page import Grid, Page, Printable, visible

_LATEX = {
    **{letter: "\\" + letter for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # At the start of a row they would belong to the line break.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Tabular(Printable):
    """Whatever holds a table: it converts to pandas, Markdown and LaTeX, and gives its columns by name."""

    def to_pandas(self) -> pd.DataFrame:
        raise NotImplementedError

    def __getitem__(self, column: str) -> pd.Series[Any]:
        if column not in (table := self.to_pandas()):
            raise KeyError(f"there is no column {column!r}{did_you_mean(str(column), table.columns)}")
        return table[column]

    def __iter__(self) -> Iterator[str]:
        return iter(map(str, self.to_pandas().columns))

    def _sheet(self) -> Page:
        """For a paper."""
        return self._page()

    def to_markdown(self) -> str:
        """With the figures as they are printed."""
        return markdown(self._sheet())

    def to_latex(self) -> str:
        """With the figures as they are printed. It needs no package."""
        return latex(self._sheet())


def markdown(page: Page) -> str:
    return _joined(page, _markdown_text, _markdown_grid)


def latex(page: Page) -> str:
    return _joined(page, _latex_text, _latex_grid)


def _joined(page: Page, text: Callable[[str], str], grid: Callable[[list[list[str]], list[bool]], str]) -> str:
    parts = []
    for part in page:
        if isinstance(part, Grid):
            shown = [at for at, column in enumerate(part.columns) if part.headings[at] or any(column)]
            rows = [[text(row[at]) for at in shown] for row in (part.headings, *zip(*part.columns, strict=True))]
            parts.append(grid(rows, [at in part.left for at in shown]))
        elif part.strip(" -"):
            parts.append(text(part))
    return "\n\n".join(parts) + "\n"


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&#~])", r"\\\1", visible(text.expandtabs(1).strip()))


def _markdown_grid(rows: list[list[str]], is_left: list[bool]) -> str:
    rule = [":--" if left else "--:" for left in is_left]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def _latex_text(text: str) -> str:
    escaped = visible(text.expandtabs(1).strip()).translate(str.maketrans(_LATEX))
    return re.sub(r"^(\(?)-(?=\d)", r"\1$-$", escaped)


def _latex_grid(rows: list[list[str]], is_left: list[bool]) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    sides = "".join("l" if left else "r" for left in is_left)
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])
