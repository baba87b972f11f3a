"""What the sweep times, and how: one feature at one size, through each interface."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[np.float64]
# The folder of the Rust programs. The run without AVX-512 points this at its copies.
PROGRAMS = Path(os.environ.get("SWEEP_PROGRAMS", Path(__file__).parents[2] / "target/release"))


@dataclass
class Case:
    """The ways to do one piece of work. Files are in the working directory."""

    python: Callable[[], Any] | None = None
    # The arguments of the example `time_step`, and of the command.
    rust: Sequence[object] = ()
    command: Sequence[object] = ()
    peer: Callable[[], Any] | None = None
    # With no peer: the arithmetic and the memory traffic that the work needs.
    flops: float = 0.0
    traffic: float = 0.0
    # The test error of what `python` and `peer` return.
    error: Callable[[Any], float] | None = None


@dataclass
class Feature:
    name: str
    # The peer's name; or nothing, for the machine's limit.
    against: str
    # Tiny, usual, and ten times that.
    sizes: tuple[int, int, int]
    case: Callable[[int], Case]


def draw(rows: int, dim: int, noise: float = 0.1, seed: int = 0) -> tuple[Array, Array]:
    """Correlated, skewed inputs and a bumpy target, unlike those of the other suites."""
    rng = np.random.default_rng([rows, dim, seed])
    X = rng.normal(size=(rows, dim))
    X[:, 1:] += 0.3 * X[:, :-1]
    X[:, -1] = rng.gamma(4.0, 0.5, rows) - 2
    y = 2 * np.exp(-((X[:, :2] - 0.5) ** 2).sum(1)) + np.log1p((X[:, -1] + X[:, 0]) ** 2)
    return X, y + noise * rng.normal(size=rows)


def frame(X: Array, y: Array | None = None) -> pl.DataFrame:
    table = pl.DataFrame(X, schema=[f"x{j}" for j in range(X.shape[1])], orient="row")
    return table if y is None else table.with_columns(y=y)


def least(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least seconds of the calls that start within 0.3 s, and the last result."""
    began, best = time.perf_counter(), float("inf")
    while (start := time.perf_counter()) - began < 0.3:
        result = call()
        best = min(best, time.perf_counter() - start)
    return best, result


def execute(*arguments: object) -> bytes:
    done = subprocess.run(list(map(str, arguments)), capture_output=True, check=False)
    # Status 3 is a fit that missed its tolerance, which still took its time.
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{arguments} failed: {done.stderr.decode()}")
    return done.stdout


def measure(case: Case) -> dict[str, float]:
    """The seconds of each way, and the errors of the results."""
    figures = {}
    if case.rust:
        figures["rust"] = float(execute(PROGRAMS / "examples/time_step", *case.rust).split()[0])
    if case.command:
        figures["command"], output = least(lambda: execute(PROGRAMS / "radonfit", *case.command))
        if case.command[0] == "fit":
            figures["rust"] = json.loads(output)["seconds"]
    for way, call in [("python", case.python), ("peer", case.peer)]:
        if call:
            figures[way], result = least(call)
            if case.error:
                figures[f"{way} error"] = case.error(result)
    return figures
