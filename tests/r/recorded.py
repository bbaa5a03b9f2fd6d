"""R's answers beyond lm, from wider.R, and the data that they are for."""

import json
from pathlib import Path

import pandas as pd

R = json.loads(Path(__file__).with_name("wider.json").read_text(encoding="utf-8"))
DATA = pd.DataFrame(R["data"])
PLOTS = pd.DataFrame(R["plots"])
