"""Resident memory as Linux counts it, which sees what C libraries and threads allocate too."""

import ctypes
import gc
import os
import re
from pathlib import Path

_PROCESS = Path("/proc/self")


def physical_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def allowance() -> int:
    """What a peer may allocate, so that it fails by itself before the machine runs short."""
    return physical_bytes() * 3 // 4


def reset_peak() -> int:
    """Forget the peak so far, and return the bytes now in use."""
    gc.collect()
    # Freed pages that the allocator has kept would be reused without showing in the peak.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    (_PROCESS / "clear_refs").write_text("5")
    return peak_bytes()


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", (_PROCESS / "status").read_text())[0])
