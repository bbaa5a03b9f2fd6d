"""Work that no implementation can avoid, timed to show how much room is left."""

import numpy as np

from . import parquet
from .trial import Trial, Workload


def _fill(work: Workload) -> Trial:
    shape = len(work.subset(work.data).dropna()), work.case.width
    return Trial(lambda _: np.empty(shape, order="F").fill(1.0))


def _read_once(work: Workload) -> Trial:
    folder, columns = parquet.write(work), list(work.data.columns)
    # Dask would answer a plain `len` from the files' metadata.
    return Trial(lambda _: parquet.read(folder, columns).map_partitions(lambda part: len(part)).compute())


TRIALS = {"matrix": _fill, "parquet": _read_once}
