"""The layouts in which a suite's measurements are shown."""

from collections.abc import Callable, Iterable

from ..inputs import DEFAULT_INPUT
from ..records import OURS, Status, Task
from .comparison import Comparison
from .text import megabytes, outcome, table, times

Column = Callable[[Comparison], str]


def against_peers(comparisons: list[Comparison]) -> str:
    columns = {**_tool_columns(comparisons), "Fastest peer": _fastest_peer, "Speed-up": _speedup}
    return _per_task(comparisons, columns)


def by_size(comparisons: list[Comparison]) -> str:
    sizes = sorted({each.task.rows for each in comparisons})
    rows: dict[tuple[str, str], dict[int, str]] = {}
    for each in comparisons:
        key = f"`{each.task.operation}`", each.task.input_kind
        rows.setdefault(key, {})[each.task.rows] = outcome(each.results.get(OURS))
    return table(
        ["Work", "Input", *(f"{size:,} rows" for size in sizes)],
        [[*key, *(cells.get(size, "") for size in sizes)] for key, cells in rows.items()],
    )


def memory(comparisons: list[Comparison]) -> str:
    columns = {
        "Peak beyond the input": _ours("extra_bytes", megabytes),
        "Yardstick": lambda each: megabytes(each.yardstick_bytes),
    }
    return _per_task(comparisons, columns)


def on_disk(comparisons: list[Comparison]) -> str:
    columns = {
        **_tool_columns(comparisons),
        "Passes": _ours("passes", str),
        "Time over reading": lambda each: times(ratio) if (ratio := each.time_over_passes) else "",
        "Peak memory": _ours("peak_bytes", megabytes),
    }
    return _per_task(comparisons, columns)


def _per_task(comparisons: list[Comparison], columns: dict[str, Column]) -> str:
    operations = _distinct(each.task.operation for each in comparisons)
    ordered = sorted(comparisons, key=lambda each: operations.index(each.task.operation))
    rows = [[*_identity(each.task), *(column(each) for column in columns.values())] for each in ordered]
    return table(["Work", "Case", "Rows", *columns], rows)


def _identity(task: Task) -> list[str]:
    kind = "" if task.input_kind == DEFAULT_INPUT else f" ({task.input_kind})"
    return [task.operation, task.case_name + kind, f"{task.rows:,}"]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _tool_columns(comparisons: list[Comparison]) -> dict[str, Column]:
    tools = _distinct(tool for each in comparisons for tool in each.results)
    return {tool: lambda each, tool=tool: outcome(each.results.get(tool)) for tool in tools}


def _ours(field: str, show: Callable) -> Column:
    return lambda each: show(getattr(ours, field)) if (ours := each.finished()) else outcome(each.results[OURS])


def _fastest_peer(comparison: Comparison) -> str:
    return peer.tool if (peer := comparison.fastest_peer) else ""


def _speedup(comparison: Comparison) -> str:
    if comparison.speedup is None:
        return ""
    bound = "> " if comparison.fastest_peer.status is Status.CAPPED else ""
    return f"**{bound}{times(comparison.speedup)}**"
