"""Timing, memory and tables."""

from __future__ import annotations

import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# BLAS threads spin for a while after a call, and would slow whatever is timed next.
SETTLE_SECONDS = 0.2


def race(*calls: Callable[[], Any], repeats: int) -> list[tuple[float, Any]]:
    """The least time and the result of each call. They take turns, so they share any noise."""
    best: list[tuple[float, Any]] = [(float("inf"), None)] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            time.sleep(SETTLE_SECONDS)
            start = time.perf_counter()
            result = call()
            best[index] = (min(best[index][0], time.perf_counter() - start), result)
    return best


def peak_megabytes(call: Callable[[], Any]) -> float:
    """How far a call raises the peak resident memory of a fresh process. Needs Linux."""
    if not Path("/proc/self/clear_refs").exists():
        return float("nan")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_growth, (call,))


def peak(process: int | str = "self") -> float:
    """The most megabytes that a process has had resident; 0 once it has ended."""
    status = Path(f"/proc/{process}/status").read_text()
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", status))) * 1024 / 1e6


def _growth(call: Callable[[], Any]) -> float:
    # This resets the peak to what is resident now.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
