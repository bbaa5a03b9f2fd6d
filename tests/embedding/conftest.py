import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def answers():
    """What record.R wrote."""
    return json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))


@pytest.fixture
def training(answers):
    return pd.DataFrame(answers["training"])


@pytest.fixture
def new(answers):
    return pd.DataFrame(answers["new"])


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a fresh interpreter, in `tmp_path`, and returns what it prints."""

    def run(code):
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
