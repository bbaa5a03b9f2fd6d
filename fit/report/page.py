"""Cells laid out as text or as HTML. Users' names are escaped in both."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Grid:
    headings: Sequence[str]
    columns: Sequence[Sequence[str]]
    left: frozenset[int] = frozenset()
    """The columns that are labels, and so are flush left."""
    gap: str = " "

    def part(self, rows: Sequence[int]) -> Grid:
        return replace(self, columns=[[column[row] for row in rows] for column in self.columns])

    def _rows(self) -> list[list[str]]:
        return [list(map(visible, row)) for row in (self.headings, *zip(*self.columns, strict=True))]

    def text(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            self.gap.join(
                cell.ljust(widths[at]) if at in self.left else cell.rjust(widths[at]) for at, cell in enumerate(row)
            ).rstrip()
            for row in rows
        )

    def html(self) -> str:
        def line(row: list[str], tag: str) -> str:
            sides = ("left" if at in self.left else "right" for at in range(len(row)))
            cells = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head, *body = self._rows()
        return (
            f"<table><thead>{line(head, 'th')}</thead><tbody>{''.join(line(row, 'td') for row in body)}</tbody></table>"
        )


Page: TypeAlias = Sequence[str | Grid]
"""Lines and grids, from top to bottom."""


def visible(text: str) -> str:
    """Control characters as escapes, so that a name cannot move the cursor or break a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def escape(text: str) -> str:
    # A notebook reads text between dollar signs as mathematics, unless a tag comes between them.
    return html.escape(text).replace("$", "<span>$</span>")


class Printable:
    """Whatever has a page prints it at a prompt, and shows it in a notebook."""

    def _page(self) -> Page:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(part.text() if isinstance(part, Grid) else _line(part) for part in self._page())

    def _repr_html_(self) -> str:
        parts = (
            part.html()
            if isinstance(part, Grid)
            else f'<div style="white-space:pre">{escape(_line(part)) or " "}</div>'
            for part in self._page()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _line(text: str) -> str:
    return "\t".join(map(visible, text.split("\t")))
