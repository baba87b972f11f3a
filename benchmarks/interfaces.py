"""The same default fits through Rust, Python and the command line."""

from __future__ import annotations

import subprocess
import sysconfig
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from radonfit import RadonRegressor

from .measure import heading, race, row

CASES = [(2, 100, 3), (2, 5000, 6), (2, 1_000_000, 1), (1, 100, 3), (1, 20_000, 6)]
QUERIES = 100_000
REPEATS = 3
RUST = Path(__file__).parent.parent / "target/release/examples/fit_and_time"
COMMAND = Path(sysconfig.get_path("scripts")) / "radonfit"


def run() -> None:
    columns = [
        f"{step}: {way}" for step in ["fit", "predict"] for way in ["Rust", "Python", "command"]
    ]
    heading("Interfaces, in seconds", "p", "rows × columns", *columns)
    for case in CASES:
        with TemporaryDirectory() as folder:
            compare(*case, Path(folder))


def compare(p: int, n: int, d: int, folder: Path) -> None:
    rng = np.random.default_rng(n)
    X, queries = rng.normal(size=(n, d)), rng.normal(size=(QUERIES, d))
    y = np.tanh(X.sum(1)) + np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=n)
    table, new, saved = folder / "table.csv", folder / "new.csv", folder / "model.radon"
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(table, index=False)
    pd.DataFrame(queries).add_prefix("x").to_csv(new, index=False)

    def call(*arguments: object) -> bytes:
        return subprocess.run(list(map(str, arguments)), check=True, capture_output=True).stdout

    timings = [list(map(float, call(RUST, table, "y", p, new).split())) for _ in range(REPEATS)]
    rust_fit, rust_predict = np.min(timings, axis=0)
    model = RadonRegressor(p=p)
    others = race(
        partial(model.fit, X, y),
        partial(call, COMMAND, "fit", table, "--target", "y", "--p", p, "-o", saved),
        partial(model.predict, queries),
        partial(call, COMMAND, "predict", saved, new),
        repeats=REPEATS,
    )
    fit, command_fit, predict, command_predict = (seconds for seconds, _ in others)
    times = [rust_fit, fit, command_fit, rust_predict, predict, command_predict]
    row(p, f"{n:,} × {d}", *(f"{seconds:.3f}" for seconds in times))
