"""Seeded data for a case, kept as raw columns on disk so that Python and R read the same bits."""

import json
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd

from .cases import Case, Firms, Trait

Columns = dict[str, np.ndarray]


def stored(case: Case, rows: int, root: Path) -> Path:
    """Return the folder that holds this data set, writing it on first use."""
    folder = root / f"{case.name}-{rows}"
    if not folder.exists():
        folder.mkdir()
        columns = _generate(case, rows)
        for name, values in columns.items():
            values.tofile(folder / name)
        schema = {name: _labels(name, values) for name, values in columns.items()}
        (folder / "levels.json").write_text(json.dumps(schema))
    return folder


def load(case: Case, folder: Path) -> pd.DataFrame:
    schema = json.loads((folder / "levels.json").read_text())
    return pd.DataFrame({name: _read(case, folder / name, labels) for name, labels in schema.items()})


def _read(case: Case, path: Path, labels: list[str]):
    if not labels:
        return np.fromfile(path, np.float64)
    codes = np.fromfile(path, np.int32)
    if case.trait is Trait.TEXT:
        return pd.Series(labels).array.take(codes)
    return pd.Categorical.from_codes(codes, labels, ordered=case.trait is Trait.ORDERED)


def _labels(name: str, values: np.ndarray) -> list[str]:
    # Zero-padded, so that every tool and locale sorts them alike and picks the same baseline.
    count = values.max() + 1 if values.dtype == np.int32 else 0
    return [f"{name.lower()}{code:06d}" for code in range(count)]


def _generate(case: Case, rows: int) -> Columns:
    rng = np.random.default_rng(rows)
    # Clipping gives the sample and the full data one range: patsy refuses to extrapolate a spline.
    numerics = {f"x{n + 1}": _clipped_normal(rng, rows) for n in range(case.numerics)}
    factors = {ascii_uppercase[n]: _codes(rng, rows, count) for n, count in enumerate(case.levels)}
    if case.firms:
        factors = _panel(rng, rows, case)
        numerics["x1"] += sum(np.sin(codes) for codes in factors.values()) / 2
    columns = {"y": _response(rng, numerics, factors, case), **numerics, **factors}
    if case.weights:
        columns[case.weights] = rng.uniform(0.5, 2, rows)
    if case.trait in _ALTERATIONS:
        columns |= _ALTERATIONS[case.trait](rng, columns)
    return columns


def _clipped_normal(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.standard_normal(rows).clip(-2.5, 2.5)


def _codes(rng: np.random.Generator, rows: int, count: int) -> np.ndarray:
    # Every level occurs, since the tools disagree on whether an unused level gets a column.
    codes = rng.integers(count, size=rows, dtype=np.int32)
    codes[rng.choice(rows, min(rows, count), replace=False)] = np.arange(min(rows, count))
    return codes


def _panel(rng: np.random.Generator, rows: int, case: Case) -> Columns:
    worker, year = np.divmod(np.arange(rows), 10)
    if case.firms in (Firms.FEW_MOVERS, Firms.NEIGHBOURS):
        count, is_near = rows // 100, case.firms is Firms.NEIGHBOURS
        steps = rng.integers(-3, 4, rows) if is_near else rng.integers(count, size=rows)
        steps = np.where(year, steps * (rng.random(rows) < (0.1 if is_near else 0.03)), rng.integers(count, size=rows))
        firm = steps.reshape(-1, 10).cumsum(axis=1).ravel() % count
    else:
        firm = (np.arange(rows) if case.firms is Firms.CHAIN else rng.integers(rows, size=rows)) % (rows // 230 + 1)
    if case.trait is Trait.SKEWED:
        worker, firm = ((codes.max() * rng.random(rows) ** 4).astype(int) for codes in (worker, firm))
    order = rng.permutation(rows) if case.trait is Trait.SHUFFLED else slice(None)
    return {
        name: codes[order].astype(np.int32) for name, codes in {"worker": worker, "year": year, "firm": firm}.items()
    }


def _response(rng: np.random.Generator, numerics: Columns, factors: Columns, case: Case) -> np.ndarray:
    # Numerics after the eighth have no effect, which gives `step` terms to drop.
    signal = sum(list(numerics.values())[:8]) + sum(codes % 3 for codes in factors.values())
    if case.family == "binomial":
        threshold = 6 if case.trait is Trait.RARE else 0.5
        return (signal / 3 + rng.logistic(size=len(signal)) > threshold).astype(np.float64)
    if case.family:
        means = np.exp(signal / 4)
        return rng.poisson(means).astype(np.float64) if case.family == "poisson" else rng.gamma(2, means / 2)
    return signal + rng.standard_normal(len(signal))


def _punch_holes(rng: np.random.Generator, columns: Columns) -> Columns:
    holes = {"y": np.nan, "x2": np.nan, "B": np.int32(-1)}
    rows = len(columns["y"])
    return {name: np.where(rng.random(rows) < 0.02, hole, columns[name]) for name, hole in holes.items()}


def _empty_cells(_: np.random.Generator, columns: Columns) -> Columns:
    first, second = columns["A"], columns["B"]
    return {"B": np.where((first == second) & (first > 0), np.int32(0), second)}


def _move_far_from_zero(rng: np.random.Generator, columns: Columns) -> Columns:
    shared = 1000 + 3 * rng.standard_normal(len(columns["y"]))
    return {name: values + shared for name, values in columns.items() if name != "y"}


def _plant_outliers(rng: np.random.Generator, columns: Columns) -> Columns:
    response = columns["y"].copy()
    response[rng.choice(len(response), 3, replace=False)] += (15, -12, 10)
    return {"y": response}


_ALTERATIONS = {
    Trait.MISSING: _punch_holes,
    Trait.EMPTY_CELLS: _empty_cells,
    Trait.FAR_FROM_ZERO: _move_far_from_zero,
    Trait.OUTLIERS: _plant_outliers,
}
