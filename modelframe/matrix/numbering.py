"""Factors whose codes number the levels in another order than the design does, as those of text do.

Recoding would take a pass over the rows. Shuffling the rows of their codings takes next to nothing.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from ...numerics.threads import BLOCK_ROWS
from ..data.contrasts import Coding
from .arrays import Arrays
from .plan import Plan

_ROWS_AN_ENTRY = 256  # So many rows are recoded in the time that one entry of a shuffled coding may cost.


def as_numbered(plan: Plan, arrays: Arrays) -> tuple[Plan, Arrays]:
    """A plan and a frame that make the same matrix, but need no recoding, if that pays. They go only together."""
    if not arrays.shuffles or arrays.size < BLOCK_ROWS // 2:
        return plan, arrays
    if _ROWS_AN_ENTRY * sum(len(strip.coding.rows) for strip in plan.strips if strip.coding) > arrays.size:
        return plan, arrays

    @cache  # Strips that shared a coding still do.
    def shuffled(factors: tuple[int, ...], coding: Coding) -> Coding:
        counts = [plan.level_counts[factor] for factor in factors]
        codes = [
            np.argsort(arrays.shuffles[factor])[levels] if factor in arrays.shuffles else levels
            for factor, levels in zip(factors, np.unravel_index(coding.rows, counts, order="F"), strict=True)
        ]
        return replace(coding, rows=np.asarray(np.ravel_multi_index(codes, counts, order="F")))

    strips = (strip._replace(coding=strip.coding and shuffled(strip.factors, strip.coding)) for strip in plan.strips)
    return replace(plan, strips=tuple(strips)), replace(arrays, shuffles={})
