"""The hardware and versions that a figure belongs to."""

import os
import platform
import re
from collections.abc import Iterable
from datetime import date
from importlib.metadata import version
from pathlib import Path

from .memory import physical_bytes
from .tools import TOOLS, tool_version


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe(tools: Iterable[str]) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    hardware = f"{models[0] if models else platform.machine()}, {cores()} cores, {physical_bytes() / 2**30:.0f} GB"
    versions = {
        "Python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "pandas")},
        **{_title(name): tool_version(name) for name in tools},
    }
    software = ", ".join(f"{name} {number}" for name, number in versions.items() if number)
    return f"Measured on {date.today()}: {hardware}; {software}."


def _title(tool: str) -> str:
    return tool if TOOLS[tool].is_peer else TOOLS[tool].module
