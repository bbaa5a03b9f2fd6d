"""A new interpreter that imports a package and makes one call."""

import subprocess
import sys

from .trial import Trial, Workload


def trial(package: str, call: str, work: Workload) -> Trial:
    columns = work.data.to_dict("list")
    script = f"import pandas, {package}\ndata = pandas.DataFrame({columns!r})\n{package}."
    script += call.format(formula=work.case.formula)
    return Trial(lambda _: subprocess.run([sys.executable, "-P", "-"], input=script, text=True, check=True))
