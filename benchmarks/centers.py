"""Centers against scikit-learn's Nystroem with Ridge, and on files above the memory limit."""

from __future__ import annotations

import resource
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radonfit import RadonRegressor

from .measure import heading, peak, peak_megabytes, race, row

COMMAND = Path(__file__).parent.parent / "target/release/radonfit"
ROWS, TESTED, CENTERS, ALPHA = 200_000, 40_000, 2000, 1e-4
CAP = 10**9


def run() -> None:
    heading(
        f"{CENTERS:,} centers on {ROWS:,} rows",
        *["data", "settings", "fit, s", "times faster", "MB, ours / theirs"],
        "test error, ours / theirs",
    )
    for case in tables():
        compare(*case)
    heading(
        "A CSV file of 10 columns under a cap of 1 GB", "rows", "MB", "s", "µs a row", "peak MB"
    )
    for millions in (1, 10):
        stream(millions)


def tables() -> Iterator[tuple[str, Any, Any]]:
    X, y = make_friedman1(ROWS + TESTED, noise=1, random_state=0)
    yield "Friedman 1, 10 columns", X, y
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS + TESTED, 18)) @ (np.eye(18) + 0.2 * rng.normal(size=(18, 18)))
    f = np.tanh(X @ rng.normal(size=(18, 6)) / 3) @ rng.normal(size=6)
    yield "six ridges, 18 columns", X, f + 0.2 * rng.normal(size=len(X))


def compare(name: str, X: Any, y: Any) -> None:
    dim = X.shape[1]
    gamma = 0.3 / dim
    # Our Gaussian kernel is exp(-(r / length)**2 / 4) over (4 pi length**2)**(dim / 2).
    length, lam = 0.5 / np.sqrt(gamma), ALPHA * (gamma / np.pi) ** (dim / 2)
    features = Nystroem(gamma=gamma, n_components=CENTERS, random_state=0)
    models = {
        "theirs": make_pipeline(StandardScaler(), features, Ridge(ALPHA)),
        "fixed": RadonRegressor(operator="gaussian", length=length, lam=lam, n_centers=CENTERS),
        "automatic": RadonRegressor(),
    }
    fits = [partial(model.fit, X[:ROWS], y[:ROWS]) for model in models.values()]
    results = [
        (seconds, peak_megabytes(fit), np.sqrt(np.mean((model.predict(X[ROWS:]) - y[ROWS:]) ** 2)))
        for fit, (seconds, model) in zip(fits, race(*fits, repeats=2), strict=True)
    ]
    their_time, their_peak, their_error = results[0]
    for settings, (seconds, memory, error) in zip(list(models)[1:], results[1:], strict=True):
        speed = [f"{seconds:.1f}", f"{their_time / seconds:.1f}"]
        row(
            name,
            settings,
            *speed,
            f"{memory:.0f} / {their_peak:.0f}",
            f"{error:.4f} / {their_error:.4f}",
        )


def stream(millions: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        with path.open("wb") as file:
            for part in range(millions):
                X, y = make_friedman1(10**6, noise=1, random_state=part)
                table = pl.DataFrame(X).with_columns(y=y)
                table.write_csv(file, include_header=part == 0, float_precision=8)
        call = [str(COMMAND), "fit", str(path), "--target", "y", "--memory-limit", str(CAP)]
        start = time.perf_counter()
        capped = partial(resource.setrlimit, resource.RLIMIT_AS, (CAP, CAP))
        quiet = subprocess.DEVNULL
        with subprocess.Popen(call, stdout=quiet, stderr=quiet, preexec_fn=capped) as process:
            most = 0.0
            while process.poll() is None:
                most = max(most, peak(process.pid))
                time.sleep(0.1)
        seconds, size = time.perf_counter() - start, path.stat().st_size / 1e6
        outcome = f"{most:.0f}" if process.returncode == 0 else "failed"
        row(
            f"{millions} million",
            f"{size:.0f}",
            f"{seconds:.0f}",
            f"{seconds / millions:.1f}",
            outcome,
        )
