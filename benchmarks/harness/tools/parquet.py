"""Data on disk, read through Dask."""

import os
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from .trial import Workload


def write(work: Workload) -> Path:
    """Fill a folder with copies of one partition: as slow to read as distinct ones, and quick to make."""
    count = (work.rows or 0) // len(work.data) or 1
    folder = work.scratch / f"parquet-{count}x{len(work.data)}"
    if not folder.exists():
        folder.mkdir()
        first, *others = (folder / f"{number:04d}.parquet" for number in range(count))
        # A fit that reads more than its own columns pays for this one.
        work.data.assign(unused=work.data["y"]).to_parquet(first, index=False)
        for other in others:
            shutil.copyfile(first, other)
        os.sync()  # Or the system would be writing them out during the first timed run.
    return folder


def read(folder: Path, columns: list[str] | None = None) -> Any:
    return import_module("dask.dataframe").read_parquet(folder, columns=columns)


def passes(consume: Callable[[Any], Any], partition: pd.DataFrame) -> int:
    """Count how often `consume` has a Dask frame's last partition loaded; a peek at the first is no pass."""
    loads = []
    # The categories are unknown beforehand, as with Parquet, where finding them may cost a pass.
    meta = import_module("dask.dataframe.utils").clear_known_categories(partition.iloc[:0])

    def load(number: int) -> pd.DataFrame:
        loads.append(number)
        return partition

    consume(import_module("dask.dataframe").from_map(load, range(3), meta=meta, enforce_metadata=False))
    return loads.count(2)
