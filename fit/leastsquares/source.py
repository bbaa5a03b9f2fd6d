"""Where a least-squares problem reads its rows. Subclasses weight them anew, and every backend serves all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...modelframe.matrix.arrays import Arrays, Block
from ...modelframe.matrix.plan import Plan, Strip
from ...numerics.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Source:
    plan: Plan
    """Of X."""
    arrays: Arrays
    has_intercept: bool
    is_step = False
    """Whether the solution is only a step of an iteration, whose next step would mend its last digits."""

    @property
    def responses(self) -> int:
        return len(self.arrays.responses)

    def read(self, rows: slice | Integers) -> tuple[Block, Floats | None]:
        """A block whose numbers end with the responses, and what to multiply its rows by."""
        block = response_block(self.arrays, rows)
        return block, block.root_weights

    def total_weight(self) -> float | None:
        """If it is not that of the arrays."""
        return None


@dataclass(frozen=True, eq=False)
class Rescaled(Source):
    """X alone, with other multipliers in place of the roots of its weights."""

    scales: Callable[[slice | Integers], Floats]

    @property
    def responses(self) -> int:
        return 0

    def read(self, rows: slice | Integers) -> tuple[Block, Floats | None]:
        return self.arrays.block(rows), self.scales(rows)


def with_responses(plan: Plan, arrays: Arrays, responses: int, ones: bool = False) -> Plan:
    """The plan of [X y], to be read from `response_block`."""
    first = arrays.number_count
    products = [(first + at,) for at in range(responses)] + [()] * ones
    strips = (Strip(range(column, column + 1), product) for column, product in enumerate(products, plan.width))
    return Plan((*plan.strips, *strips), plan.width + len(products), plan.level_counts)


def response_block(arrays: Arrays, rows: slice | Integers) -> Block:
    return ending_in_responses(arrays.block(rows))


def ending_in_responses(block: Block) -> Block:
    """The same block, with the responses less any offset after its numbers."""
    block.numbers += block.responses if block.offset is None else [y - block.offset for y in block.responses]
    return block
