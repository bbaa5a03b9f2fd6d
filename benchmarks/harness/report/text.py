"""Numbers and tables as text."""

from collections.abc import Iterable, Sequence

from ..records import Result, Status


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{_three_digits(seconds)} s" if seconds >= 1 else f"{_three_digits(seconds * 1000)} ms"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def times(ratio: float) -> str:
    return f"{_three_digits(ratio)}x"


def outcome(result: Result | None) -> str:
    if result is None:
        return ""
    if result.status is Status.CAPPED:
        return f"> {duration(result.seconds)}"
    return duration(result.seconds) if result.status is Status.OK else result.status.value


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
