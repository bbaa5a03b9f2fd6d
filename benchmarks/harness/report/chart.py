"""The speed-up over the fastest peer, for each model and each of the three main calls."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..cases import MODELS, Case
from .comparison import Comparison

PANELS = {"matrix": "model_matrix", "lm": "lm", "predict": "predict"}  # suite, and the function that it times
_BAR, _INK = "#2a6f97", "#444444"


def draw(suites: Mapping[str, list[Comparison]], path: Path) -> None:
    # Imported here so that measuring does not need matplotlib.
    figure = import_module("matplotlib.figure").Figure(figsize=(11, 5.8), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, (suite, title) in zip(panels, PANELS.items(), strict=True):
        _bars(axes, [each for each in suites[suite] if each.task.operation == suite and each.speedup])
        _style(axes, title)
    panels[0].set_yticks(range(len(MODELS)), [_label(case) for case in MODELS])
    panels[0].set_ylim(len(MODELS) - 0.4, -0.6)
    figure.suptitle("Times as fast as the fastest peer (named), at a million rows", x=0.01, ha="left")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def _bars(axes: Any, comparisons: list[Comparison]) -> None:
    positions = [MODELS.index(each.task.case) for each in comparisons]
    bars = axes.barh(positions, [each.speedup for each in comparisons], height=0.66, color=_BAR)
    labels = [f"{each.speedup:.1f}x  {each.fastest_peer.tool}" for each in comparisons]
    axes.bar_label(bars, labels, padding=4, fontsize=8, color=_INK)


def _style(axes: Any, title: str) -> None:
    axes.set_title(title, loc="left", family="monospace", weight="bold")
    axes.axvline(1, color=_INK, linewidth=0.8, linestyle=":")
    axes.margins(x=0.4)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False, labelsize=9, colors=_INK)


def _label(case: Case) -> str:
    return f"{case.name} ({case.max_rows:,} rows)" if case.max_rows else case.name
