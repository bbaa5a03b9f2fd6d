"""Small data sets for the examples."""

from __future__ import annotations

from importlib.resources import files

import pandas as pd

from ..errors import require_choice

NAMES = ("birthweight", "ohm", "pulse")


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set.

    - "birthweight": sex, gestational age in weeks and weight in grams of 24 babies, from Dobson, An
      Introduction to Generalized Linear Models.
    - "ohm": volts across a resistor, and milliamps through it.
    - "pulse": the pulse of six men and six women, before and after a meal.

    >>> wk.datasets.load("birthweight").head(2)
      sex  age  weight
    0   M   40    2968
    1   M   38    2795
    """
    require_choice("the data set", name, NAMES)
    with files(__package__).joinpath(f"{name}.csv").open() as source:
        return pd.read_csv(source)
