"""The tests can be collected on a system, such as Windows, that has neither `resource` nor `fork`."""

import subprocess
import sys
from pathlib import Path

# Dependencies choose by the system's name, which is still this one's, so they are imported before anything is hidden.
COLLECT = """
import multiprocessing, os, sys
import dask.dataframe, distributed, pytest

sys.modules["resource"] = None
for name in ("fork", "forkpty", "register_at_fork"):
    vars(os).pop(name, None)
for name in ("fork", "forkserver"):
    multiprocessing.context._concrete_contexts.pop(name, None)
sys.exit(pytest.main(["--collect-only", "-qq", "-p", "no:cacheprovider"]))
"""


def test_the_tests_are_collected_without_resource_and_fork():
    root = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-P", "-c", COLLECT], cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
