"""A new interpreter that imports a package and makes one call."""

import os
import subprocess
import sys

from .trial import Trial, Workload


def trial(package: str, call: str, work: Workload) -> Trial:
    columns = work.data.to_dict("list")
    script = f"import pandas, {package}\ndata = pandas.DataFrame({columns!r})\n{package}."
    script += call.format(formula=work.case.formula)
    # pip compiles what it installs, but an editable install has bytecode only if the warm-up may write it.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return Trial(lambda _: subprocess.run([sys.executable, "-P", "-"], input=script, text=True, check=True, env=env))
