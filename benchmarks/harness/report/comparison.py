"""All the tools' results on one task."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..records import OURS, Result, Status, Task
from ..store import by_task
from ..tools import TOOLS

_FLOAT = 8


@dataclass(frozen=True, slots=True)
class Comparison:
    task: Task
    results: dict[str, Result]

    def finished(self, tool: str = OURS) -> Result | None:
        result = self.results.get(tool)
        return result if result and result.status is Status.OK else None

    @property
    def fastest_peer(self) -> Result | None:
        """A capped peer counts with its cap, which makes the speed-up a lower bound."""
        peers = [each for each in self.results.values() if TOOLS[each.tool].is_peer and each.seconds]
        return min(peers, key=lambda peer: peer.seconds, default=None)

    @property
    def speedup(self) -> float | None:
        ours, peer = self.finished(), self.fastest_peer
        return peer.seconds / ours.seconds if ours and peer else None

    def time_over(self, tool: str) -> float | None:
        ours, other = self.finished(), self.finished(tool)
        return ours.seconds / other.seconds if ours and other else None

    @property
    def time_over_passes(self) -> float | None:
        """The fit's time over that of only reading its columns as many times as it does."""
        ratio = self.time_over("read")
        return ratio and ratio / self.finished().passes

    @property
    def yardstick_bytes(self) -> int:
        """The size of the matrix; for a fit, of its variables as floats and four more vectors."""
        case = self.task.case
        columns = case.width if self.task.operation == "matrix" else 1 + case.numerics + len(case.levels) + 4
        return _FLOAT * self.task.rows * columns


def compare(results: Sequence[Result]) -> list[Comparison]:
    return [Comparison(task, {each.tool: each for each in group}) for task, group in by_task(results).items()]
